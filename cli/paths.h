/* `-` and pipes, where a command's help names a file or a folder. */
#ifndef CF_CLI_PATHS_H
#define CF_CLI_PATHS_H

#include "cli/command.h"

/* Turns an input's `-` into /dev/stdin, and saves an input that is a pipe in a temporary file. So all other
 * code reads only regular files, and can refuse whatever else it finds in a folder. */
void cli_prepare_inputs(cf_scope *scope, const cli_args *args);
/* The option's value, or standard input if that is `-`. NULL if it was not given. */
const char *cli_value_or_input(cf_scope *scope, const cli_args *args, const char *name);

#endif
