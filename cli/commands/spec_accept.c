#include "cli/gate_report.h"
#include "cli/terminal.h"

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_gate_report report =
        cf_gate_accept(scope, args->operands[0], cli_value(args, "--lock"), cli_value(args, "--as"));

    if (cli_print_gate_report(scope, args, &report, false) != CLI_ALL_WELL)
        cli_complain(scope,
                     "the lock is written, but `spec check` fails until these units are classified in %s",
                     report.lock->path);
    return CLI_ALL_WELL;
}

const cli_command cli_command_spec_accept = {
    .name = "spec accept",
    .operands = "SPEC.md",
    .summary = "update a spec's lock to its present text",
    .details =
        "Changed and moved units keep their clauses. New ones are listed, for you to classify in the lock.\n"
        "The lock is SPEC.md.lock or, in conform's own source, the edition's file in spec/locks/.",
    .examples = "conform spec accept CMF_V2_SPEC.md\n"
                "conform spec accept CMF_V2_SPEC.md --as informative",
    .options =
        (const cli_option[]){{"--lock", "FILE", "update this lock, or start it"},
                             {"--as", "MEANING", "classify new units: clause ids, or informative[: REASON]"},
                             CLI_JSON_OPTION,
                             {0}},
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
