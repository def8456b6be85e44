/* The options that choose cases, formats and editions. */
#ifndef CF_CLI_SELECTION_H
#define CF_CLI_SELECTION_H

#include "cli/command.h"
#include "conformance/runner/selection.h"

/* clang-format off */
#define CLI_FORMAT_OPTION {"--format", "p64|cmf|gguf", "this format only"}
#define CLI_SELECTION_OPTIONS                                                                                \
    {"--only", "GLOB", "only cases with such an id (this and the next three may be repeated)"},              \
    {"--skip", "GLOB", "leave out cases with such an id"},                                                   \
    {"--clause", "GLOB", "only cases of such a clause"},                                                     \
    {"--profile", "GLOB", "only cases of such a profile"},                                                   \
    {"--no-huge", NULL, "leave out sparse files of several GiB, and prompts of over 2,000 tokens"}
#define CLI_SUITE_OPTION {"--suite", "DIR", "add or override clauses and cases from DIR's .txt files (may be repeated)"}
/* clang-format on */

/* With the user's own clauses, rulings and cases. */
const cf_suite *cli_suite(cf_scope *scope, const cli_args *args);
/* The value of --edition, or NULL. Fails unless some format has an edition of that name. */
const char *cli_edition(cf_scope *scope, const cli_args *args);
cf_format cli_format(cf_scope *scope, const cli_args *args);
/* Each value of the option, cut at commas. */
cf_globs cli_globs(cf_scope *scope, const cli_args *args, const char *name);
/* Without sharding. */
cf_selection cli_selection(cf_scope *scope, const cli_args *args);

#endif
