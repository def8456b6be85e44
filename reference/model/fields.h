/* The table of settings, which serves both JSON spellings: CMF's `arch` and a transformers config.json. */
#ifndef CF_REFERENCE_MODEL_FIELDS_H
#define CF_REFERENCE_MODEL_FIELDS_H

#include "reference/model/settings.h"

typedef enum { CF_ARCH_KEYS, CF_CONFIG_KEYS } cf_spelling;

typedef enum {
    CF_A_COUNT,
    CF_A_NUMBER,
    CF_A_FLAG,
    CF_A_LIST,
    CF_A_NORM_STYLE,
    CF_AN_ACTIVATION
} cf_field_type;

typedef struct {
    const char *keys[2]; /* by cf_spelling; NULL where that spelling has none */
    cf_field_type type;
    uint32_t offset;
    bool is_always_written; /* if its block is */
} cf_field;

typedef struct {
    char block[32]; /* "" for a key at the top */
    const char *member;
} cf_key_path;

extern const cf_field cf_fields[];
extern const size_t cf_field_count;
extern const size_t cf_field_sizes[]; /* by type */
extern const char *const cf_norm_styles[];
extern const char *const cf_activations[];

cf_key_path cf_split_key(const char *key);

/* Reads each setting that the object has a key for. */
void cf_fields_read(cf_scope *scope, cf_report *report, cf_settings *settings, const cJSON *object,
                    cf_spelling spelling);
bool cf_fields_know(const char *arch_key);

/* A key that switches on maths that we lack, unless it is null, false, empty or zero. */
typedef struct {
    const char *key, *feature;
} cf_foreign_key;

/* keys ends with {0}. A key may be a path: "moe.top_k". */
void cf_refuse_foreign_keys(cf_report *report, const cJSON *object, const cf_foreign_key *keys);
/* From layer_types, whose values are these names: one for each cf_layer_kind, or NULL. */
void cf_layer_kinds_read(cf_scope *scope, cf_report *report, cf_settings *settings, const cJSON *object,
                         const char *const *names);

#endif
