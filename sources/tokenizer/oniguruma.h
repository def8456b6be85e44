/* Oniguruma's patterns in PCRE2's syntax. Only what is known to mean the same is let through. */
#ifndef CF_SOURCES_TOKENIZER_ONIGURUMA_H
#define CF_SOURCES_TOKENIZER_ONIGURUMA_H

#include "base/bytes.h"
#include "base/scope.h"

/* For PCRE2_UTF, PCRE2_UCP and PCRE2_MULTILINE. Anything else fails with CF_UNSUPPORTED. */
cf_span cf_oniguruma_to_pcre2(cf_scope *scope, const char *regex);
_Noreturn void cf_refuse_pattern(const char *regex, const char *construct);

#endif
