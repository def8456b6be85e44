/* Keeps text from files and other programs as text, wherever we write it. The results are valid UTF-8. */
#ifndef CF_BASE_ESCAPE_H
#define CF_BASE_ESCAPE_H

#include "base/scope.h"

/* For one line of a terminal: control and direction characters and stray bytes become \xNN or \uNNNN. */
char *cf_escape_terminal(cf_scope *scope, const char *text);
/* For HTML and XML, in content or a quoted attribute: as above, but line feeds and tabs stay. */
char *cf_escape_markup(cf_scope *scope, const char *text);
/* One word of a command that a person will paste into a shell. */
char *cf_escape_shell(cf_scope *scope, const char *word);
/* For a JSON string: stray bytes become U+FFFD. An inner NUL (see text.h) stays, for cf_json_print. */
char *cf_repair_utf8(cf_scope *scope, const char *text);

#endif
