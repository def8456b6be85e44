/* The option that adds a user's own clauses, rulings and cases. */
#ifndef CF_CLI_SUITE_H
#define CF_CLI_SUITE_H

#include "cli/command.h"
#include "conformance/suite/case.h"

/* clang-format off */
#define CLI_SUITE_OPTION {"--suite", "DIR", "add or override clauses and cases from DIR's .txt files (may be repeated)"}
/* clang-format on */

const cf_suite *cli_suite(cf_scope *scope, const cli_args *args);

#endif
