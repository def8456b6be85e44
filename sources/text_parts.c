#include "sources/text_parts.h"

#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "sources/gguf/text.h"
#include "sources/hf/folder_text.h"
#include "sources/tokenizer/names.h"
#include "sources/tokenizer/tokenizer.h"

enum { MAX_STOPS = 4096 };

const cf_stop *cf_find_stop(const cf_roles *roles, uint32_t id)
{
    for (size_t i = 0; i < roles->stop_count; i++)
        if (roles->stops[i].id == id)
            return &roles->stops[i];
    return NULL;
}

void cf_add_stop(cf_scope *scope, cf_roles *roles, uint32_t id, cf_stop_kind kind)
{
    if (id == CF_NO_TOKEN || cf_find_stop(roles, id))
        return;
    cf_limit(roles->stop_count + 1, MAX_STOPS, "stop tokens");
    *CF_PUSH(scope, roles->stops, roles->stop_count) = (cf_stop){id, kind};
}

void cf_read_container_text(cf_scope *scope, cf_source *source)
{
    const cmf_file *const file = source->container->cmf;

    (void)scope;
    if (!file)
        return;
    source->tokenizer_json = file->contents[CMF_VOCAB];
    source->chat_template = cf_json_text(cf_json_get(file->header, "tokenizer_config"), "chat_template");
}

static uint32_t narrowed(uint64_t id)
{
    return (uint32_t)cf_min(id, CF_NO_TOKEN);
}

/* P64's own writer lists stops by their names, and so does any converter that follows llama.cpp. */
static cf_roles container_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    const cf_special_ids ids = cf_special_ids_of(scope, source->container, vocabulary);
    cf_roles roles = {.bos = narrowed(ids.bos),
                      .pad = narrowed(ids.pad),
                      .config_bos = narrowed(ids.bos),
                      .frame = ids.frame};

    for (size_t i = 0; i < ids.stop_count; i++) {
        const bool is_implied = i > 0 && vocabulary && vocabulary->origin != CF_FROM_JSON &&
                                cf_use_of_name(cf_vocabulary_text(vocabulary, ids.stops[i])) >= CF_FILL_PAD;

        cf_add_stop(scope, &roles, narrowed(ids.stops[i]), is_implied ? CF_IMPLIED_STOP : CF_STATED_STOP);
    }
    return roles;
}

/* A CMF file's tokenizer.json is no original if its provenance says that it was rebuilt from GGUF. */
static cf_vocabulary *container_vocabulary(cf_scope *scope, const cf_container *file)
{
    const cJSON *const provenance = file->cmf ? cf_json_get(file->cmf->header, "provenance") : NULL;
    const char *const origin =
        cf_json_text(provenance, cf_json_get(provenance, "source_format") ? "source_format" : "tool");
    cf_vocabulary *const vocabulary = cf_vocabulary_of(scope, file);

    if (vocabulary && origin && cf_ends_with(origin, "gguf"))
        vocabulary->origin = CF_FROM_GGUF;
    return vocabulary;
}

cf_vocabulary *cf_source_vocabulary(cf_scope *scope, const cf_source *source)
{
    if (source->gguf)
        return gguf_vocabulary(scope, source->gguf);
    return source->folder_text ? cf_folder_vocabulary(scope, source)
                               : container_vocabulary(scope, source->container);
}

cf_roles cf_source_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    if (source->gguf)
        return gguf_roles(scope, source->gguf);
    return source->folder_text ? cf_folder_roles(scope, source, vocabulary)
                               : container_roles(scope, source, vocabulary);
}
