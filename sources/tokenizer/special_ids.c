#include "reference/cmf/file.h"
#include "sources/tokenizer/tokenizer.h"

static void add_stop(cf_scope *scope, cf_special_ids *ids, uint64_t id)
{
    *CF_PUSH(scope, ids->stops, ids->stop_count) = id;
}

static cf_special_ids of_q42t(cf_scope *scope, const q42t_tokenizer *section)
{
    cf_special_ids ids = {.bos = section->bos,
                          .pad = CF_NO_TOKEN,
                          .frame =
                              cf_frame_between(section->add_bos ? section->bos : CF_NO_TOKEN, CF_NO_TOKEN)};

    add_stop(scope, &ids, section->eos);
    for (size_t i = 0; i < section->stop_count; i++)
        if (section->stops[i] != section->eos)
            add_stop(scope, &ids, section->stops[i]);
    return ids;
}

static cf_special_ids of_cmf(cf_scope *scope, const cmf_file *file, const cf_vocabulary *vocabulary)
{
    const cJSON *const bundle = cf_json_get(file->header, "tokenizer_config");
    const cf_frame frame = vocabulary ? cf_frame_of(scope, vocabulary->settings) : (cf_frame){0};
    cf_special_ids ids = {.bos =
                              cf_json_uint(bundle, "bos_token_id", frame.before ? frame.ids[0] : CF_NO_TOKEN),
                          .pad = cf_json_uint(bundle, "pad_token_id", CF_NO_TOKEN),
                          .frame = frame};
    const cJSON *stop;
    uint64_t id;

    /* The tokenizer says whether there is a BOS, and the bundle which it is. */
    if (frame.before > 0 && ids.bos < CF_NO_TOKEN)
        ids.frame.ids[0] = (uint32_t)ids.bos;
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
