/* Profiles that several families add cases to. */
#ifndef CF_CONFORMANCE_SUITE_PROFILES_H
#define CF_CONFORMANCE_SUITE_PROFILES_H

#include "conformance/suite/case.h"

const cf_profile *cf_list_profile(cf_suite *suite, cf_format format);
/* kind is "byte-level", "byte-fallback" or "steps". */
const cf_profile *cf_cmf_tokenizer_profile(cf_suite *suite, const char *kind);

typedef enum { CF_SIZES_OF_FILES, CF_SIZES_OF_TENSORS, CF_SIZES_OF_TOKENIZERS } cf_sizes_topic;

/* An adapter may say "unsupported" to a valid case here, and a command may reject it. */
const cf_profile *cf_sizes_profile(cf_suite *suite, cf_format format, cf_sizes_topic topic);
bool cf_is_sizes_profile(const cf_profile *profile);

#endif
