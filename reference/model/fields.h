/* The table of settings, which serves both JSON spellings: CMF's `arch` and a transformers config.json. */
#ifndef CF_REFERENCE_MODEL_FIELDS_H
#define CF_REFERENCE_MODEL_FIELDS_H

#include "reference/model/settings.h"

typedef enum { CF_ARCH_KEYS, CF_CONFIG_KEYS } cf_spelling;

/* Reads each setting that the object has a key for. */
void cf_fields_read(cf_scope *scope, cf_report *report, cf_settings *settings, const cJSON *object,
                    cf_spelling spelling);
/* Adds to `arch` each setting that is required, or is not at its default. */
void cf_fields_write(const cf_settings *settings, cJSON *arch);
bool cf_fields_know(const char *arch_key);

/* A key that switches on maths that we lack, unless it is null, false, empty or has its neutral value. */
typedef struct {
    const char *key, *feature;
    double neutral;
} cf_foreign_key;

/* keys ends with {0}. A key may be a path: "moe.top_k". */
void cf_refuse_foreign_keys(cf_report *report, const cJSON *object, const cf_foreign_key *keys);
/* From layer_types, whose values are the three names, in the order of cf_layer_kind. */
void cf_layer_kinds_read(cf_scope *scope, cf_report *report, cf_settings *settings, const cJSON *object,
                         const char *const *names);

#endif
