#ifndef CF_CLI_HELP_H
#define CF_CLI_HELP_H

#include "cli/command.h"

extern const cli_command *const cli_commands[]; /* ends with NULL */

/* Lists the commands whose names start with prefix. */
void cli_print_commands(const char *prefix);
void cli_print_help(cf_scope *scope, const cli_command *command);

#endif
