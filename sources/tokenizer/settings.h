/* The parts of tokenizer.json that describe its steps. A missing or mistyped value fails with CF_INVALID. */
#ifndef CF_SOURCES_TOKENIZER_SETTINGS_H
#define CF_SOURCES_TOKENIZER_SETTINGS_H

#include "base/json.h"

typedef enum { CF_NORMALIZERS, CF_PRE_TOKENIZERS, CF_DECODERS, CF_POST_PROCESSORS } cf_stage;

/* A stage's steps in order, with every Sequence flattened. */
const cJSON **cf_settings_steps(cf_scope *scope, const cJSON *settings, cf_stage stage, size_t *count);
/* The position of the step's type among those that we implement. Any other fails with CF_UNSUPPORTED. */
size_t cf_step_kind(const cJSON *step, cf_stage stage, const char *const *types, size_t count);

bool cf_setting_flag(const cJSON *step, const char *key, bool fallback);
cf_span cf_setting_text(cf_scope *scope, const cJSON *step, const char *key);

/* Where a Metaspace step puts its marker in front of a text. */
typedef enum { CF_PREPEND_ALWAYS, CF_PREPEND_FIRST, CF_PREPEND_NEVER } cf_prepend_scheme;
cf_prepend_scheme cf_setting_prepend_scheme(const cJSON *step);

#endif
