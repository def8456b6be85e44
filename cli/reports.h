/* What the commands print of their results. Each is in a file of its own. */
#ifndef CF_CLI_REPORTS_H
#define CF_CLI_REPORTS_H

#include "cli/command.h"
#include "conformance/gate/gate.h"
#include "conformance/report/comparison.h"
#include "validator/check.h"
#include "validator/diff/errors.h"

/* Unless verbose, a clause shows only its first findings, and the consequences of damage are folded. */
void cli_print_verdict(cf_scope *scope, const cf_verdict *verdict, bool is_verbose);

/* `diff` on two trace folders. */
int cli_diff_traces(cf_scope *scope, const cli_args *args);
void cli_put_errors(cJSON *object, const cf_errors *errors);

/* The failures by cause, then the profiles, then the verdict. comparison may be NULL. */
void cli_print_run(cf_scope *scope, const cf_run *run, const cf_run_comparison *comparison, bool is_verbose);

/* For `fuzz` and `fuzz merge`: as it is with --json, else as text. Gives the exit status. */
int cli_print_fuzz_report(cf_scope *scope, const cli_args *args, const cJSON *report);

/* For `spec check` and `spec accept`: as JSON with --json; else as text, with GitHub's annotations if
 * `annotates`. Gives the exit status. */
int cli_print_gate_report(cf_scope *scope, const cli_args *args, const cf_gate_report *report,
                          bool annotates);
/* On standard error: what is left to do about the findings. */
void cli_print_gate_advice(cf_scope *scope, const cf_gate_report *report);

#endif
