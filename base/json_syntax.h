/* The grammar of RFC 8259, which cJSON does not enforce. For json.c only. */
#ifndef CF_BASE_JSON_SYNTAX_H
#define CF_BASE_JSON_SYNTAX_H

#include "base/buffer.h"
#include "base/json.h"

/* A number that a double may round or overflow, so that cJSON would print another. */
typedef struct {
    size_t ordinal; /* among all the values of the text, from 1 */
    cf_span digits;
} cf_long_number;

/* What cJSON would get wrong in a valid text. */
typedef struct {
    /* \u0000, lone surrogates and numbers of 64 characters defeat it. If there are any, this has the whole
     * text in a spelling that it reads. */
    cf_buffer respelled;
    cf_long_number *numbers;
    size_t number_count;
    bool allows_non_finite; /* set by the caller: NaN and the infinities are respelled as strings */
} cf_json_snags;

/* snags may be NULL. */
bool cf_json_scan(cf_span text, cf_json_snags *snags, cf_json_fault *fault);

#endif
