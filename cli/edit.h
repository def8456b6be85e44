/* What the `edit` commands share. */
#ifndef CF_CLI_EDIT_H
#define CF_CLI_EDIT_H

#include "cli/command.h"
#include "producer/edit/prune.h"

/* clang-format off */
#define CLI_OUTPUT_OPTION {"-o", "OUT", "the file to write (required)"}
#define CLI_EDIT_OPTIONS CLI_THREADS_OPTION, CLI_JSON_OPTION
#define CLI_IDS_OPTION {"--ids", NULL, "the samples are lines of token ids, not of text"}
#define CLI_PRUNING_OPTIONS \
    {"--rules", "FILE", "keep and drop rules, one on each line"}, \
    {"--rule", "TEXT", "one rule; may be repeated"}, \
    {"--counts", "FILE", "choose experts by routing counts: {\"LAYER\": [count, ...]}"}, \
    {"--calibrate", "FILE", "or count the routing on these samples, one on each line"}, \
    {"--cover", "FRACTION", "keep the fewest experts that make up this much of it (default 0.95)"}
/* clang-format on */

cf_edit *cli_edit_begin(cf_scope *scope, const cli_args *args, const char *out);
/* Prints what was written, and gives the exit status. */
int cli_edit_end(const cli_args *args, const cf_edit *edit);

/* `edit merge` is `edit compact` under another name. */
int cli_edit_compact(cf_scope *scope, const cli_args *args);

cf_sample_file cli_sample_file(const cli_args *args, const char *option);
cf_tensor_choice cli_tensor_choice(cf_scope *scope, const cli_args *args);
/* From --dtype; NULL without it. */
const cf_dtype *cli_cmf_dtype(cf_scope *scope, const cli_args *args);
/* From CLI_PRUNING_OPTIONS. False if none of them was given. */
bool cli_pruning(cf_scope *scope, const cli_args *args, cf_pruning *pruning);

#endif
