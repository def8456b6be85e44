/* A tokenizer's search patterns. They are written for Oniguruma, and run here on PCRE2. */
#ifndef CF_SOURCES_TOKENIZER_PATTERN_H
#define CF_SOURCES_TOKENIZER_PATTERN_H

#include "base/buffer.h"
#include "base/json.h"

typedef struct cf_pattern cf_pattern;

/* Syntax that PCRE2 lacks, or reads in another way, fails with CF_UNSUPPORTED. */
cf_pattern *cf_pattern_regex(cf_scope *scope, const char *regex);
cf_pattern *cf_pattern_literal(cf_scope *scope, cf_span literal);
/* From a step's {"Regex": ...} or {"String": ...}. */
cf_pattern *cf_pattern_of_step(cf_scope *scope, const cJSON *step);

/* Start one as {.text = text}. */
typedef struct {
    cf_span text;
    size_t begin, end; /* of the latest match */
    bool has_matched;
} cf_search;

/* Moves to the next match, which may be empty. False if there is none. */
bool cf_pattern_next(const cf_pattern *pattern, cf_search *search);
void cf_pattern_replace(const cf_pattern *pattern, cf_buffer *out, cf_span text, cf_span replacement);

#endif
