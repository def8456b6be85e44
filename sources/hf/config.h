/* A config.json, old or new, read as transformers reads it. */
#ifndef CF_SOURCES_HF_CONFIG_H
#define CF_SOURCES_HF_CONFIG_H

#include "reference/model/settings.h"
#include "sources/family.h"

typedef struct {
    cf_scope *scope;
    cf_report *report;
    const cf_family *family; /* NULL if we cannot run it */
    const cJSON *keys;       /* those that the family obeys, with its defaults */
    cf_settings settings;    /* of a family that we cannot run, only the name and the stated sizes */
} cf_config;

/* Reports what is malformed or unsupported. Llama 3's RoPE scaling becomes divisors. */
cf_config cf_config_read(cf_scope *scope, cf_report *report, const cJSON *json);
cf_settings cf_settings_from_config(cf_scope *scope, cf_report *report, const cJSON *json);

/* For config.c and config_rope.c. A config.json is in neither format, so its faults are not checks that a
 * case could show. */
bool cf_config_holds(const cf_config *config, cf_clause_id clause, bool truth, const char *complaint);
void cf_config_read_rope(cf_config *config);

#endif
