#ifndef CF_CLI_EDITION_H
#define CF_CLI_EDITION_H

#include "cli/command.h"

/* The value of --edition, or NULL. Fails unless some format has an edition of that name. */
const char *cli_edition(cf_scope *scope, const cli_args *args);

#endif
