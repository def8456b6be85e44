/* JSON in our own source, without the backslashes. */
#ifndef CF_BASE_JSON_LITERAL_H
#define CF_BASE_JSON_LITERAL_H

#include "base/json.h"

/* Puts members, written with ' for " as in "'top_k':2,'name':'x'", into the object. NULL puts none. */
cJSON *cf_json_put_literal(cf_scope *scope, cJSON *object, const char *members);

#endif
