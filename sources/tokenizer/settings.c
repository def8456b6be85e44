#include "sources/tokenizer/settings.h"

#include "base/limits.h"
#include "base/text.h"

enum { MAX_STEPS = 256 };

static const struct {
    const char *key, *sequence_key;
} stages[] = {
    [CF_NORMALIZERS] = {"normalizer", "normalizers"},
    [CF_PRE_TOKENIZERS] = {"pre_tokenizer", "pretokenizers"},
    [CF_DECODERS] = {"decoder", "decoders"},
    [CF_POST_PROCESSORS] = {"post_processor", "processors"},
};

static void flatten(const cJSON *step, cf_stage stage, const cJSON **steps, size_t *count)
{
    if (!cf_json_text(step, "type"))
        cf_fail(CF_INVALID, "the tokenizer is malformed: a %s has no type", stages[stage].key);
    if (cf_json_says(step, "type", "Sequence")) {
        CF_EACH_JSON (child, cf_json_get(step, stages[stage].sequence_key))
            flatten(child, stage, steps, count);
    } else {
        cf_limit(*count + 1, MAX_STEPS, "steps in a tokenizer");
        steps[(*count)++] = step;
    }
}

const cJSON **cf_settings_steps(cf_scope *scope, const cJSON *settings, cf_stage stage, size_t *count)
{
    const cJSON **const steps = CF_NEW(scope, const cJSON *, MAX_STEPS);
    const cJSON *const root = cf_json_get(settings, stages[stage].key);

    *count = 0;
    if (root)
        flatten(root, stage, steps, count);
    return steps;
}

size_t cf_step_kind(const cJSON *step, cf_stage stage, const char *const *types, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cf_json_says(step, "type", types[i]))
            return i;
    cf_fail(CF_UNSUPPORTED, "the tokenizer's %s %s is not supported", stages[stage].key,
            cf_json_text(step, "type"));
}

bool cf_setting_flag(const cJSON *step, const char *key, bool fallback)
{
    const cJSON *const value = cf_json_get(step, key);

    if (value && !cJSON_IsBool(value))
        cf_fail(CF_INVALID, "the tokenizer is malformed: %s is neither true nor false", key);
    return value ? cJSON_IsTrue(value) : fallback;
}

cf_span cf_setting_text(cf_scope *scope, const cJSON *step, const char *key)
{
    const char *const text = cf_json_text(step, key);

    if (!text)
        cf_fail(CF_INVALID, "the tokenizer is malformed: a step lacks its %s", key);
    return cf_text_to_bytes(scope, text);
}

cf_prepend_scheme cf_setting_prepend_scheme(const cJSON *step)
{
    const char *const scheme = cf_json_text(step, "prepend_scheme");

    if (!cf_setting_flag(step, "add_prefix_space", true) || (scheme && strcmp(scheme, "never") == 0))
        return CF_PREPEND_NEVER;
    if (!scheme || strcmp(scheme, "always") == 0)
        return CF_PREPEND_ALWAYS;
    if (strcmp(scheme, "first") != 0)
        cf_fail(CF_UNSUPPORTED, "the tokenizer's prepend_scheme %s is not supported", scheme);
    return CF_PREPEND_FIRST;
}
