#include "cli/run_report.h"

#include "cli/run_text.h"
#include "cli/terminal.h"
#include "conformance/report/json.h"
#include "conformance/run/known.h"

#include <sys/stat.h>

static const struct {
    const char *option;
    void (*write)(cf_buffer *out, cf_runs runs);
} documents[] = {{"--html", cf_write_html}, {"--markdown", cf_write_markdown}, {"--junit", cf_write_junit}};

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;

    if (!a || !b)
        return false;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return strcmp(a, b) == 0;
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* An output that is never committed leaves no trace. A pipe is left alone: closing it would end it. */
static void require_writable(cf_scope *scope, const char *path)
{
    cf_scope *const trying = cf_scope_new(scope);
    struct stat old;

    if (path && !(stat(path, &old) == 0 && S_ISFIFO(old.st_mode)))
        cf_output_file(trying, path);
    cf_scope_free(trying);
}

void cli_check_outputs(cf_scope *scope, const cli_args *args)
{
    require_writable(scope, cli_value(args, "--write-known-failures"));
    for (size_t d = 0; d < CF_COUNT(documents); d++) {
        const char *const path = cli_value(args, documents[d].option);
        bool is_taken = false;

        for (const cli_setting *other = args->settings; other < args->settings + args->setting_count; other++)
            is_taken |=
                strcmp(other->option->name, documents[d].option) != 0 && is_same_file(path, other->value);
        for (size_t i = 0; i < args->operand_count; i++)
            is_taken |= is_same_file(path, args->operands[i]);
        if (is_taken)
            cf_fail(CF_USAGE, "%s is named twice: choose another file for %s", path, documents[d].option);
        require_writable(scope, path);
    }
}

const cf_run *cli_earlier_run(cf_scope *scope, const cli_args *args, const cf_suite *suite)
{
    const char *const path = cli_value(args, "--compare");

    return path ? cf_run_read(scope, suite, path, CF_DROP_UNKNOWN_CASES) : NULL;
}

void cli_write_documents(cf_scope *scope, const cli_args *args, cf_runs runs)
{
    for (size_t d = 0; d < CF_COUNT(documents); d++) {
        const char *const path = cli_value(args, documents[d].option);
        cf_buffer text = {.scope = scope};

        if (path) {
            documents[d].write(&text, runs);
            cf_file_write(scope, path, cf_buffer_span(&text));
        }
    }
}

int cli_report_run(cf_scope *scope, const cli_args *args, const cf_run *run, const cf_run *earlier)
{
    const cf_comparison *const comparison = earlier ? cf_compare_runs(scope, earlier, run) : NULL;
    const char *const known_path = cli_value(args, "--write-known-failures");

    if (cli_flag(args, "--json")) {
        cJSON *const document = cli_json_document(scope);

        cf_run_to_json(run, document);
        if (comparison)
            cf_comparison_to_json(comparison, cf_json_put_object(document, "comparison"));
        cli_print_json(scope, document);
    } else {
        cli_print_run(scope, run, comparison, cli_flag(args, "--verbose"));
    }
    cli_write_documents(scope, args, (cf_runs){(const cf_run *[]){run}, 1});
    if (known_path)
        cf_known_write(scope, run, known_path);
    return (int)cf_run_verdict(run);
}
