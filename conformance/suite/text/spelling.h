/* JSON in spellings that mean the same, and that writers seldom use. */
#ifndef CF_CONFORMANCE_SUITE_TEXT_SPELLING_H
#define CF_CONFORMANCE_SUITE_TEXT_SPELLING_H

#include "base/json.h"

typedef enum {
    CF_SPELL_ESCAPED = 1,  /* each character of each key and string as \uXXXX, or as a surrogate pair */
    CF_SPELL_SPACED = 2,   /* all four kinds of white space between any two tokens */
    CF_SPELL_REVERSED = 4, /* each object's members from last to first */
    /* The root starts and ends with unknown members that hold a copy of it with other values, both as an
     * object and inside a string. Only for documents whose unknown members are ignored. */
    CF_SPELL_DECOYS = 8,
} cf_json_style;

enum { CF_SPELLING_COUNT = 4 };
extern const char *const cf_spelling_names[CF_SPELLING_COUNT]; /* by bit */

/* spellings is a set of cf_json_style. */
cf_span cf_json_respell(cf_scope *scope, const cJSON *tree, unsigned spellings);

#endif
