#include "cli/reports.h"
#include "cli/selection.h"
#include "cli/terminal.h"

static const char *confirmed_clauses(cf_scope *scope, const cli_args *args)
{
    cf_buffer ids = {.scope = scope};
    size_t count;
    const char **const lists = cli_values(scope, args, "--confirm", &count);

    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(&ids, "%s,", lists[i]);
    return cf_buffer_text(&ids);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_gate_report report =
        cf_gate_accept(scope, cli_suite(scope, args), args->operands[0], cli_value(args, "--lock"),
                       (cf_acceptance){cli_value(args, "--as"), confirmed_clauses(scope, args),
                                       cli_flag(args, "--reworded")});

    if (cli_print_gate_report(scope, args, &report, false) != CLI_ALL_WELL) {
        cli_complain(scope, "%s is written, but `conform spec check` still fails", report.lock->path);
        cli_print_gate_advice(scope, &report);
    }
    return CLI_ALL_WELL;
}

const cli_command cli_command_spec_accept = {
    .name = "spec accept",
    .operands = "SPEC.md",
    .summary = "update a spec's lock to its present text",
    .details =
        "Changed and moved units keep their clauses. New ones are listed, for you to classify in the lock.\n"
        "Where a rule is added, removed or changed, `spec check` goes on failing\n"
        "until its clause is changed too, or is confirmed.\n"
        "The lock is SPEC.md.lock or, in conform's own source, that spec's file in spec/locks/.",
    .examples = "conform spec accept CMF_V2_SPEC.md\n"
                "conform spec accept CMF_V2_SPEC.md --as informative",
    .options =
        (const cli_option[]){
            {"--lock", "FILE", "update this lock, or start it"},
            {"--as", "MEANING", "classify new units: clause ids, or informative[: REASON]"},
            {"--confirm", "CLAUSE", "this clause is right for the new text as it is (may be repeated)"},
            {"--reworded", NULL, "changed units mean what they did, unless a number or keyword changed"},
            CLI_SUITE_OPTION,
            CLI_JSON_OPTION,
            {0}},
    .run = run,
};
