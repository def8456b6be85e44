/* Text out. Whatever came from a file or a program goes through cf_escape_terminal first. */
#ifndef CF_CLI_TERMINAL_H
#define CF_CLI_TERMINAL_H

#include "base/json.h"

typedef enum { CLI_PLAIN, CLI_BOLD, CLI_DIM, CLI_RED, CLI_GREEN, CLI_YELLOW, CLI_BLUE } cli_style;

/* The escape sequence for stdout, or "" if that is no terminal or NO_COLOR is set. */
const char *cli_styled(cli_style style);

/* One line on stderr, after "conform: ". The whole line is escaped. */
void cli_complain(cf_scope *scope, const char *format, ...) CF_PRINTF(2);

/* Rewrites one line of stderr, if that is a terminal, at most ten times a second. The text is ours. */
void cli_progress(const char *format, ...) CF_PRINTF(1);
void cli_progress_end(void);

/* An object that holds "schema" and "version". */
cJSON *cli_json_document(cf_scope *scope);
/* One line that is safe to show. */
char *cli_json_text(cf_scope *scope, const cJSON *tree);
void cli_print_json(cf_scope *scope, const cJSON *document);

#endif
