/* What `tokenizers` and jinja2 answered: see golden/make_text.py. */
#ifndef CF_CONFORMANCE_SUITE_TEXT_GOLDEN_H
#define CF_CONFORMANCE_SUITE_TEXT_GOLDEN_H

#include "base/json.h"

const cJSON *cf_tokenize_golden(cf_scope *scope);
const cJSON *cf_chat_golden(cf_scope *scope);

/* The tokenizer.json of one of the golden's tokenizers. The one named gpt2 has its merges as strings. */
cf_span cf_golden_tokenizer(cf_scope *scope, const cJSON *golden, const char *name);

#endif
