/* What `spec check` and `spec accept` print. */
#ifndef CF_CLI_GATE_REPORT_H
#define CF_CLI_GATE_REPORT_H

#include "cli/command.h"
#include "conformance/gate/gate.h"

/* As JSON with --json; else as text, with GitHub's annotations if `annotates`. Gives the exit status. */
int cli_print_gate_report(cf_scope *scope, const cli_args *args, const cf_gate_report *report,
                          bool annotates);
/* On standard error: what is left to do about the findings. */
void cli_print_gate_advice(cf_scope *scope, const cf_gate_report *report);

#endif
