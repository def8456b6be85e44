/* Small aids for the text of reports. */
#ifndef CF_BASE_WORDING_H
#define CF_BASE_WORDING_H

#include "base/json.h"
#include "base/text.h"

char *cf_replace_all(cf_scope *scope, const char *text, const char *old, const char *with);
/* "1 case", "2 cases". */
char *cf_counted(cf_scope *scope, size_t count, const char *noun);
/* Whether the array holds this string. */
bool cf_json_lists(const cJSON *names, const char *name);

#endif
