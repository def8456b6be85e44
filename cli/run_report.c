#include "cli/run_report.h"

#include "base/guard.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "conformance/report/json.h"
#include "conformance/runner/known.h"

#include <sys/stat.h>

static const struct {
    const char *option;
    void (*write)(cf_buffer *out, cf_runs runs);
} documents[] = {{"--html", cf_write_html}, {"--markdown", cf_write_markdown}, {"--junit", cf_write_junit}};

/* An output that is never committed leaves no trace. A pipe is left alone: closing it would end it. */
static void try_output(cf_scope *trying, const char *path)
{
    struct stat old;

    if (path && !(stat(path, &old) == 0 && S_ISFIFO(old.st_mode)))
        cf_output_file(trying, path);
}

void cli_check_outputs(cf_scope *scope, const cli_args *args)
{
    const char *const known = cli_value(args, "--write-known-failures");
    CF_SCRATCH(trying, scope);

    if (known)
        cf_guard_release(known); /* it may be the list that --known-failures has read */
    for (size_t i = 0; i < args->operand_count; i++)
        cf_guard_input(args->operands[i]);
    if (cli_value(args, "--compare"))
        cf_guard_input(cli_value(args, "--compare"));
    try_output(trying, known);
    for (size_t d = 0; d < CF_COUNT(documents); d++)
        try_output(trying, cli_value(args, documents[d].option));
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

int cli_report_run(cf_scope *scope, const cli_args *args, cf_run *run, const cf_run *earlier)
{
    const cf_run_comparison *const comparison = earlier ? cf_compare_runs(scope, earlier, run) : NULL;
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
    cli_write_documents(scope, args, (cf_runs){(const cf_run *[]){run}, 1, comparison});
    if (known_path)
        cf_known_write(scope, run, known_path);
    return (int)cf_run_verdict(run);
}
