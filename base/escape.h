/* Keeps text from files and other programs as text, wherever we write it. The results are valid UTF-8. */
#ifndef CF_BASE_ESCAPE_H
#define CF_BASE_ESCAPE_H

#include "base/scope.h"

/* For one line of a terminal or a log: control and direction characters and stray bytes become \xNN or
 * \uNNNN. So does the last character of what a CI would obey: "##[", "##vso[", and "::" at the start. */
char *cf_escape_terminal(cf_scope *scope, const char *text);
/* For HTML and XML, in content or a quoted attribute: as above, but line feeds and tabs stay. */
char *cf_escape_markup(cf_scope *scope, const char *text);
/* One word of a command that a person will paste into a shell. */
char *cf_escape_shell(cf_scope *scope, const char *word);
/* For printed JSON that may be shown: the same value, with \uNNNN for what a terminal or a CI would obey. */
char *cf_escape_json(cf_scope *scope, const char *json);
/* For a JSON string: stray bytes become U+FFFD. An inner NUL (see text.h) stays, for cf_json_print. */
char *cf_repair_utf8(cf_scope *scope, const char *text);

#endif
