/* The standard streams, kept from harming the files that a command writes. */
#ifndef CF_CLI_STREAMS_H
#define CF_CLI_STREAMS_H

#include "cli/command.h"

/* A stream that was closed must not lend its number to a model. Writing to it still fails. */
void cli_reserve_streams(void);
/* Where the command has files to write, a reader that stops early, as `head` does, no longer ends it at once.
 * Where its data, or an output named `-`, goes to standard output, its text goes to standard error. */
void cli_prepare_streams(cf_scope *scope, const cli_args *args);
bool cli_is_output_file(const cli_option *option);
/* Ends the process by SIGPIPE, if that was put off. */
void cli_end_if_pipe_broke(void);

#endif
