#include "cli/reports.h"

#include "base/escape.h"
#include "base/text.h"
#include "cli/terminal.h"

#include <stdio.h>

enum { MESSAGE_LINES = 4 };

static void print_row(cf_scope *scope, const char *label, const char *text)
{
    if (text)
        printf("  %-10s %s\n", label, cf_escape_terminal(scope, text));
}

static void print_finding(cf_scope *scope, const cJSON *finding)
{
    const char *const message = cf_json_text(finding, "message");
    const uint64_t files = cf_json_uint(finding, "count", 1);
    size_t line_count;
    char **const lines = cf_split(scope, message ? message : "", "\n", &line_count);

    printf("%s%s%s (%" PRIu64 " file%s)\n", cli_styled(CLI_RED),
           cf_escape_terminal(scope, cf_json_text(finding, "cause")), cli_styled(CLI_PLAIN), files,
           files == 1 ? "" : "s");
    print_row(scope, "made from", cf_json_text(finding, "base"));
    CF_EACH_JSON (step, cf_json_get(finding, "mutations"))
        print_row(scope, "change", cJSON_GetStringValue(step));
    print_row(scope, "reference", cf_json_text(finding, "reference"));
    print_row(scope, "asked to", cf_json_text(finding, "op"));
    print_row(scope, "happened", cf_json_text(finding, "happened"));
    for (size_t i = 0; i < cf_min(line_count, MESSAGE_LINES); i++)
        print_row(scope, i == 0 ? "it said" : "", lines[i]);
    if (cJSON_IsFalse(cf_json_get(finding, "repeats")))
        print_row(scope, "note", "a fresh process did not repeat it");
    print_row(scope, "file", cf_json_text(finding, "file"));
    print_row(scope, "replay", cf_json_text(finding, "replay"));
    print_row(scope, "trace", cf_json_text(finding, "trace"));
    putchar('\n');
}

int cli_print_fuzz_report(cf_scope *scope, const cli_args *args, const cJSON *report)
{
    const cJSON *const findings = cf_json_get(report, "findings");
    const int count = cJSON_GetArraySize(findings);
    const uint64_t files = cf_json_uint(report, "files", 0);

    cli_progress_end();
    if (cli_flag(args, "--json")) {
        cli_print_json(scope, report);
    } else {
        CF_EACH_JSON (finding, findings)
            print_finding(scope, finding);
        printf("%s: %d finding%s in %" PRIu64 " file%s",
               cf_escape_terminal(scope, cf_json_text(report, "implementation")), count,
               count == 1 ? "" : "s", files, files == 1 ? "" : "s");
        if (cf_json_get(report, "seed"))
            printf(" and %g s, with --seed %s", cf_json_number(report, "seconds", 0),
                   cli_json_text(scope, cf_json_get(report, "seed")));
        putchar('\n');
    }
    fflush(stdout); /* after Ctrl-C, the process ends with the scope */
    return count > 0 ? CLI_AT_FAULT : files > 0 ? CLI_ALL_WELL : CLI_NO_VERDICT;
}
