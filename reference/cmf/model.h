/* The model that a CMF file holds (§2). */
#ifndef CF_REFERENCE_CMF_MODEL_H
#define CF_REFERENCE_CMF_MODEL_H

#include "reference/cmf/file.h"
#include "reference/model/settings.h"

#define CMF_DELTA_NET "gated_delta_net"

/* As layer_types spells them. */
extern const char *const cmf_layer_names[CF_LAYER_KIND_COUNT];

cf_settings cf_settings_from_arch(cf_scope *scope, cf_report *report, const cJSON *arch);
bool cmf_bind(cf_binder *binder);

typedef struct {
    const char *names[10];
    size_t count;
} cmf_unknown_keys;

/* The first keys of `arch` whose effect we do not know; prefix starts as "". Known blocks, such as moe, are
 * searched too, but not the key `except`, which may be NULL. */
void cmf_list_unknown_keys(cf_scope *scope, const cJSON *block, const char *prefix, const char *except,
                           cmf_unknown_keys *keys);

typedef struct {
    const char **names; /* sorted */
    size_t count;
} cmf_name_set;

/* A list in prism_hadamard, as the directory spells its names. */
cmf_name_set cmf_prism_names(cf_scope *scope, const cJSON *block, const char *key);
bool cmf_name_set_holds(cmf_name_set set, const char *name);

#endif
