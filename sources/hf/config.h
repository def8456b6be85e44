/* A config.json, old or new, read as transformers reads it. */
#ifndef CF_SOURCES_HF_CONFIG_H
#define CF_SOURCES_HF_CONFIG_H

#include "reference/model/settings.h"
#include "sources/family.h"

typedef struct {
    cf_scope *scope;
    cf_report *report;
    const cf_family *family; /* NULL if we do not know it */
    const cJSON *stated;     /* the config, or a wrapper's text_config */
    cJSON *keys;             /* those that the family obeys, with its defaults */
    cf_settings settings;    /* of an unknown family, only the name and the stated sizes */
    cf_layout layout;
    bool has_foreign_layout; /* it has tensors that the layout does not account for */
    cJSON *other_maths;      /* see cf_source. Each member is reported as unsupported, too */
} cf_config;

/* Reports what is malformed or unsupported. Llama 3's RoPE scaling becomes divisors. */
cf_config cf_config_read(cf_scope *scope, cf_report *report, const cJSON *json);
cf_settings cf_settings_from_config(cf_scope *scope, cf_report *report, const cJSON *json);

/* The rest is for config*.c. */
enum { CF_MAX_HEAD_DIM = 1 << 16 }; /* arrays are sized by it before any shape is seen */

extern const char *const cf_config_layer_names[CF_LAYER_KIND_COUNT];

/* A config.json is in neither format, so its faults are not checks that a case could show. */
bool cf_config_holds(const cf_config *config, cf_clause_id clause, bool truth, const char *complaint);
/* Whether the family has the key, whatever its value. */
bool cf_config_obeys(const cf_config *config, const char *key);
/* Each gives fallback for a key that is absent or null, and reports one that is malformed. */
uint64_t cf_config_count(const cf_config *config, const char *key, uint64_t fallback);
double cf_config_factor(const cf_config *config, const char *key, double fallback);

/* In this order. */
void cf_config_read_factors(cf_config *config);
void cf_config_read_layers(cf_config *config);
void cf_config_read_rope(cf_config *config);
void cf_config_read_other_maths(cf_config *config);

#endif
