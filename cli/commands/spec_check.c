#include "cli/reports.h"
#include "cli/selection.h"

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_gate_report report = cf_gate_check(scope, cli_suite(scope, args), args->operands[0],
                                                cli_value(args, "--base"), cli_value(args, "--lock"));
    const int status = cli_print_gate_report(scope, args, &report, cli_flag(args, "--github"));

    if (status != CLI_ALL_WELL && !cli_flag(args, "--json"))
        cli_print_gate_advice(scope, &report);
    return status;
}

const cli_command cli_command_spec_check = {
    .name = "spec check",
    .operands = "SPEC.md",
    .summary = "find what an edit of a spec's text touches",
    .details =
        "Compares each heading, sentence, table row and layout line with the spec's lock, and fails if\n"
        "one is changed, added, removed, moved or unclassified. How lines are wrapped does not matter.\n"
        "It also fails while a MUST has no case, or a clause has not followed a change of its text.\n"
        "The lock is SPEC.md.lock if that exists, or else conform's own for that spec.",
    .examples = "conform spec check CMF_V2_SPEC.md\n"
                "conform spec check CMF_V2_SPEC.md --base <(git show main:CMF_V2_SPEC.md)",
    .options = (const cli_option[]){{"--base", "OLD.md", "the text before the edit, to show the old wording"},
                                    {"--lock", "FILE", "compare with this lock"},
                                    {"--github", NULL, "print findings as GitHub annotations"},
                                    CLI_SUITE_OPTION,
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
