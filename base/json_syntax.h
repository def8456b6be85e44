/* The grammar of RFC 8259, which cJSON does not enforce. For json.c only. */
#ifndef CF_BASE_JSON_SYNTAX_H
#define CF_BASE_JSON_SYNTAX_H

#include "base/buffer.h"
#include "base/json.h"

/* Some valid JSON defeats cJSON: \u0000, lone surrogates, numbers of 64 characters. If the text holds any,
 * and respelled is not NULL, it receives the whole text in a spelling that cJSON reads. */
bool cf_json_scan(cf_span text, cf_buffer *respelled, cf_json_fault *fault);

#endif
