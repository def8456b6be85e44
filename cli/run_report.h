/* Shows runs, and writes the documents that the options ask for. */
#ifndef CF_CLI_RUN_REPORT_H
#define CF_CLI_RUN_REPORT_H

#include "cli/command.h"
#include "conformance/report/documents.h"

/* clang-format off */
#define CLI_DOCUMENT_OPTIONS                                                                                 \
    {"--html", "FILE", "write a self-contained HTML report"},                                                \
    {"--markdown", "FILE", "write a Markdown summary"},                                                      \
    {"--junit", "FILE", "write JUnit XML"}
#define CLI_RUN_REPORT_OPTIONS                                                                               \
    CLI_JSON_OPTION,                                                                                         \
    CLI_DOCUMENT_OPTIONS,                                                                                    \
    {"--compare", "FILE", "fail if a case that passed in this report of --json does not"},                    \
    {"--write-known-failures", "FILE", "bring this list of known failures up to date, or make it"},          \
    {"--verbose", NULL, "show every failure, profile and unscored case"}
/* clang-format on */

/* Fails before a long run would: if a file that is to be written cannot be, or is named twice. */
void cli_check_outputs(cf_scope *scope, const cli_args *args);
/* The run that --compare names, or NULL. */
const cf_run *cli_earlier_run(cf_scope *scope, const cli_args *args, const cf_suite *suite);

void cli_write_documents(cf_scope *scope, const cli_args *args, cf_runs runs);
/* Does all that CLI_RUN_REPORT_OPTIONS ask, and gives the exit status. */
int cli_report_run(cf_scope *scope, const cli_args *args, cf_run *run, const cf_run *earlier);

#endif
