#ifndef CF_SOURCES_SETTINGS_DIFFERENCE_H
#define CF_SOURCES_SETTINGS_DIFFERENCE_H

#include "reference/model/settings.h"

typedef struct {
    const char *key;   /* as in CMF's arch: "rms_norm_eps", "moe.top_k" */
    const char *a, *b; /* the values, as JSON; "null" where the feature is off */
} cf_setting_pair;

typedef struct {
    cf_setting_pair *items;
    size_t count;
} cf_setting_pairs;

/* Where two models' maths differs. Two spellings of one thing agree, as do numbers that are one in f32.
 * Left out are the family's name, the RoPE pairing, and what only repeats what the tensors say. */
cf_setting_pairs cf_settings_difference(cf_scope *scope, const cf_settings *a, const cf_settings *b);
/* The same for any two JSON values, member by member. An absent member equals null. */
void cf_json_difference(cf_scope *scope, cf_setting_pairs *pairs, const char *key, const cJSON *a,
                        const cJSON *b);

#endif
