#include "sources/text_parts.h"

#include "base/limits.h"
#include "sources/format.h"
#include "sources/tokenizer/names.h"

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

static uint32_t narrowed(uint64_t id)
{
    return (uint32_t)cf_min(id, CF_NO_TOKEN);
}

/* P64's own writer lists stops by their names, and so does any converter that follows llama.cpp. */
cf_roles cf_container_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    const cf_special_ids ids = cf_special_ids_of(scope, source->container, vocabulary);
    cf_roles roles = {.bos = narrowed(ids.bos),
                      .pad = narrowed(ids.pad),
                      .config_bos = narrowed(ids.bos),
                      .frame = ids.frame,
                      .is_full = ids.is_full};

    for (size_t i = 0; i < ids.stop_count; i++) {
        const bool is_implied = i > 0 && vocabulary && vocabulary->origin != CF_FROM_JSON &&
                                cf_use_of_name(cf_vocabulary_text(vocabulary, ids.stops[i])) >= CF_FILL_PAD;

        cf_add_stop(scope, &roles, narrowed(ids.stops[i]), is_implied ? CF_IMPLIED_STOP : CF_STATED_STOP);
    }
    return roles;
}

cf_vocabulary *cf_source_vocabulary(cf_scope *scope, const cf_source *source)
{
    return cf_source_row_of(source->format)->vocabulary(scope, source);
}

cf_roles cf_source_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    return cf_source_row_of(source->format)->roles(scope, source, vocabulary);
}
