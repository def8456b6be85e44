#include "sources/p64/origin.h"

#include "base/sort.h"
#include "base/text.h"
#include "reference/model/names.h"
#include "sources/family.h"

#include <stdlib.h>

/* The number that later P64 writers give this model_type. */
static uint32_t p64_architecture_of(const char *model_type)
{
    const cf_family *const family = cf_family_named(model_type);

    return family && family->p64_architecture ? family->p64_architecture : P64_OTHER_ARCHITECTURE;
}

p64_hparams p64_hparams_for(const cf_settings *settings)
{
    const bool is_llama = cf_family_has(settings->name, CF_GGUF_PERMUTES_HEADS);

    return (p64_hparams){
        .n_layer = (uint32_t)settings->layers,
        .n_embd = (uint32_t)settings->hidden,
        .n_head = (uint32_t)settings->heads,
        .n_kv_head = (uint32_t)settings->kv_heads,
        .vocab_size = (uint32_t)settings->vocab,
        .rope_freq_base = (float)settings->rope.theta,
        .rope_scale = (float)settings->rope.position_scale,
        .head_dim =
            settings->heads * settings->head_dim == settings->hidden ? 0 : (uint32_t)settings->head_dim,
        .architecture = is_llama ? 0 : p64_architecture_of(settings->name),
    };
}

p64_entry p64_entry_for(cf_scope *scope, const cf_tensor *source, bool is_raw, uint32_t n_layer)
{
    CF_SCRATCH(scratch, scope);
    const uint64_t hash = cf_fnv1a(cf_span_of(source->name));
    const char *const translated = is_raw ? cf_gguf_name(scratch, source->name, CF_TWO_NORMS) : NULL;
    const char *const name = translated ? translated : source->name;
    const char *const number = cf_after_prefix(name, "blk.");
    const uint64_t layer = number ? strtoull(number, NULL, 10) : n_layer;
    p64_entry entry = {P64_ROLE_UNKNOWN, n_layer, source->offset, is_raw ? hash & P64_SHORT_HASH_MASK : hash};

    for (p64_entry guess = {.layer = (uint32_t)layer}; guess.role < P64_ROLE_COUNT; guess.role++)
        if ((!number || layer < n_layer) && strstr(name, p64_role_stem(guess.role)) &&
            strcmp(name, p64_name_of_role(scratch, &guess)) == 0) {
            entry.role = guess.role;
            entry.layer = guess.layer;
        }
    return entry;
}

typedef struct {
    uint64_t hash;
    const cf_tensor *tensor;
} hashed_name;

const cf_tensor **p64_origins(cf_scope *scope, const cf_container *file, const cf_tensors *source)
{
    const cf_tensor **const origins = CF_NEW(scope, const cf_tensor *, file->tensors.count);
    hashed_name *const names = CF_NEW(scope, hashed_name, source->count);

    for (size_t i = 0; i < source->count; i++)
        names[i] = (hashed_name){cf_fnv1a(cf_span_of(source->items[i].name)) & P64_SHORT_HASH_MASK,
                                 &source->items[i]};
    CF_SORT_BY(names, source->count, hash);
    for (size_t i = 0; i < file->tensors.count; i++) {
        const uint64_t wanted = file->p64->entries[i].name_hash & P64_SHORT_HASH_MASK;
        const hashed_name *const found = CF_SEARCH_BY(names, source->count, hash, &wanted);

        origins[i] = found ? found->tensor : NULL;
    }
    return origins;
}
