#include "reference/cmf/file.h"
#include "reference/tokenizer/settings.h"
#include "reference/tokenizer/tokenizer.h"

static void add_stop(cf_scope *scope, cf_special_ids *ids, uint64_t id)
{
    *CF_PUSH(scope, ids->stops, ids->stop_count) = id;
}

static cf_special_ids of_q42t(cf_scope *scope, const q42t_tokenizer *section)
{
    cf_special_ids ids = {.bos = section->bos, .pad = CF_NO_TOKEN, .adds_bos = section->add_bos};

    add_stop(scope, &ids, section->eos);
    for (size_t i = 0; i < section->stop_count; i++)
        if (section->stops[i] != section->eos)
            add_stop(scope, &ids, section->stops[i]);
    return ids;
}

/* The token that a TemplateProcessing step puts before a single text. */
static uint64_t leading_token(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    size_t count;
    const cJSON **const steps = cf_settings_steps(scope, vocabulary->settings, CF_POST_PROCESSORS, &count);
    uint64_t id = CF_NO_TOKEN;

    for (size_t i = 0; i < count; i++) {
        const cJSON *const first = cJSON_GetArrayItem(cf_json_get(steps[i], "single"), 0);
        const char *const name = cf_json_text(cf_json_get(first, "SpecialToken"), "id");
        const cJSON *const token = name ? cf_json_get(cf_json_get(steps[i], "special_tokens"), name) : NULL;

        cf_json_as_uint(cJSON_GetArrayItem(cf_json_get(token, "ids"), 0), &id);
    }
    return id;
}

static cf_special_ids of_cmf(cf_scope *scope, const cmf_file *file, const cf_vocabulary *vocabulary)
{
    const cJSON *const bundle = cf_json_get(file->header, "tokenizer_config"), *stop;
    const uint64_t leading = vocabulary ? leading_token(scope, vocabulary) : CF_NO_TOKEN;
    cf_special_ids ids = {.bos = cf_json_uint(bundle, "bos_token_id", leading),
                          .pad = cf_json_uint(bundle, "pad_token_id", CF_NO_TOKEN),
                          .adds_bos = leading != CF_NO_TOKEN};
    uint64_t id;

    cJSON_ArrayForEach (stop, cf_json_get(bundle, "eos_token_ids"))
        if (cf_json_as_uint(stop, &id))
            add_stop(scope, &ids, id);
    return ids;
}

cf_special_ids cf_special_ids_of(cf_scope *scope, const cf_container *file, const cf_vocabulary *vocabulary)
{
    if (file->cmf)
        return of_cmf(scope, file->cmf, vocabulary);
    if (file->p64->tokenizer)
        return of_q42t(scope, file->p64->tokenizer);
    return (cf_special_ids){.bos = CF_NO_TOKEN, .pad = CF_NO_TOKEN};
}
