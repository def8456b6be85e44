/* The options that say how to talk to an implementation, for the commands that run one. */
#ifndef CF_CLI_IMPLEMENTATION_H
#define CF_CLI_IMPLEMENTATION_H

#include "cli/selection.h"
#include "conformance/runner/driver/implementation.h"

/* clang-format off */
#define CLI_IMPLEMENTATION_OPTIONS                                                                           \
    {"--adapter", NULL, "talk JSON lines to one process, instead of starting IMPL for each file"},           \
    CLI_FORMAT_OPTION,                                                                                       \
    {"--op", "open|verify", "file mode: open if IMPL skips CMF's hashes (default verify)"},                  \
    {"--reject-exit", "N,...", "file mode: the exit statuses that reject (default 1)"},                      \
    {"--edition", "NAME", "the edition that IMPL reads, such as 0.5.63 (default: find out)"},                \
    {"--timeout", "SECONDS", "for each answer (default 10)"},                                                \
    {"--memory", "SIZE", "stop IMPL once it holds this much, such as 2GiB (default: about a third of RAM)"}, \
    {"--jobs", "N", "processes of IMPL at once (default: every core; 1 for most adapters)"},                        \
    {"--shard", "I/N", "do only the Ith of N parts, from 1"}
/* clang-format on */

cf_command cli_implementation(cf_scope *scope, const cli_args *args);
/* Those of the options that decide an answer, as given and quoted, each after a space: for replay commands.
 */
const char *cli_implementation_options_text(cf_scope *scope, const cli_args *args);
/* 1 of 1 without --shard. */
void cli_shard(cf_scope *scope, const cli_args *args, uint64_t *index, uint64_t *count);

#endif
