/* CMF as a source: transformers' names and tokenizer.json, with settings of its own. */
#include "sources/format.h"

#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/model.h"
#include "reference/model/fields.h"
#include "sources/hf/config.h"

static cf_vocabulary *stored_vocabulary(cf_scope *scope, const cf_container *file, bool is_to_run)
{
    const cf_span json = file->cmf->contents[CMF_VOCAB];

    (void)is_to_run;
    return json.size > 0 ? cf_vocabulary_from_json(scope, json) : NULL;
}

/* The tokenizer.json is no original if the provenance says that it was rebuilt from GGUF. */
static cf_vocabulary *source_vocabulary(cf_scope *scope, const cf_source *source)
{
    const cJSON *const provenance = cf_json_get(source->container->cmf->header, "provenance");
    const char *const origin =
        cf_json_text(provenance, cf_json_get(provenance, "source_format") ? "source_format" : "tool");
    cf_vocabulary *const vocabulary = stored_vocabulary(scope, source->container, true);

    if (vocabulary && origin && cf_ends_with(origin, "gguf"))
        vocabulary->origin = CF_FROM_GGUF;
    return vocabulary;
}

static cf_special_ids special_ids(cf_scope *scope, const cf_container *file, const cf_vocabulary *vocabulary)
{
    const cJSON *const bundle = cf_json_get(file->cmf->header, "tokenizer_config");
    const cf_frame frame = vocabulary ? cf_frame_of(scope, vocabulary->settings) : (cf_frame){0};
    cf_special_ids ids = {.bos =
                              cf_json_uint(bundle, "bos_token_id", frame.before ? frame.ids[0] : CF_NO_TOKEN),
                          .pad = cf_json_uint(bundle, "pad_token_id", CF_NO_TOKEN),
                          .frame = frame};
    uint64_t id;

    /* The tokenizer says whether there is a BOS, and the bundle which it is. */
    if (frame.before > 0 && ids.bos < CF_NO_TOKEN)
        ids.frame.ids[0] = (uint32_t)ids.bos;
    CF_EACH_JSON (stop, cf_json_get(bundle, "eos_token_ids"))
        if (cf_json_as_uint(stop, &id))
            *CF_PUSH(scope, ids.stops, ids.stop_count) = id;
    return ids;
}

/* The maths of a pipeline's text encoder is in the encoder's own config, which is stored as a tensor. */
static const cf_given_settings *given_settings(cf_scope *scope, const cf_container *file, const cJSON *config)
{
    const cf_tensor *const stored = cf_tensors_find(&file->tensors, "te.config_json");

    if (config)
        cf_fail(CF_USAGE, "a CMF file states its own settings: a config.json is for P64");
    if (!file->cmf->is_pipeline || !stored)
        return NULL;
    cf_limit(stored->payload.size, CF_MAX_JSON_BYTES, "bytes in te.config_json");

    const cJSON *const json = cf_json_parse(scope, cf_tensor_bytes(stored), &(cf_json_fault){0});
    if (!json)
        return NULL;

    cf_report *const faults = cf_report_new(scope, file->path);
    cf_given_settings *const given = CF_NEW(scope, cf_given_settings, 1);
    given->settings = cf_settings_from_config(scope, faults, json);
    return cf_report_is_runnable(faults) ? given : NULL;
}

static void read_text(cf_source *source)
{
    const cmf_file *const file = source->container->cmf;

    source->tokenizer_json = file->contents[CMF_VOCAB];
    source->chat_template = cf_json_text(cf_json_get(file->header, "tokenizer_config"), "chat_template");
}

static void read_settings(cf_scope *scope, cf_report *report, cf_source *source)
{
    /* The settings cannot say this, and the tensors mean nothing without it. */
    static const cf_foreign_key foreign[] = {{"prism_hadamard", "rotated weights"}, {0}};
    const cJSON *const arch = source->container->cmf->arch;

    source->settings = cf_settings_from_arch(scope, report, arch);
    cf_refuse_foreign_keys(report, arch, foreign);
    if (!cJSON_IsObject(arch))
        return;

    cmf_unknown_keys unknown = {0};
    cmf_list_unknown_keys(scope, arch, "", "g3n", &unknown);
    source->has_unknown_settings = unknown.count > 0;
    if (cf_json_get(arch, "g3n") && report->raised[MODEL_SETTING] + report->raised[MODEL_UNSUPPORTED] == 1) {
        cJSON *const other_maths = cf_json_new_object(scope);

        cf_json_put_copy(other_maths, "g3n", cf_json_get(arch, "g3n"));
        source->other_maths = other_maths;
    }
}

static const cJSON *stated_settings(cf_scope *unused, const cf_source *source)
{
    (void)unused;
    return source->container->cmf->arch;
}

const cf_source_row cmf_source = {
    .open = cf_source_open_container,
    .container = {stored_vocabulary, special_ids, given_settings, read_text},
    .read_settings = read_settings,
    .extent = CF_ALL_SETTINGS,
    .stated_settings = stated_settings,
    .has_explicit_settings = true,
    .vocabulary = source_vocabulary,
    .roles = cf_container_roles,
    .holds_tokenizer = true,
    .holds_template = true,
    .holds_stops_apart = true,
    .has_usual_tensors = true,
};
