/* §7.1: a tensor is known by its role, or else only by the hash of its source's name. */
#include "reference/model/names.h"
#include "base/sort.h"
#include "base/text.h"
#include "reference/p64/model.h"

#include <stdio.h>

char *p64_name_of_role(cf_scope *scope, const p64_entry *entry)
{
    const char *const stem = p64_role_stem(entry->role);

    if (!stem)
        return NULL;
    return entry->role >= P64_ROLE_TOKEN_EMBD
               ? cf_sprintf(scope, "%s.weight", stem)
               : cf_sprintf(scope, "blk.%" PRIu32 ".%s.weight", entry->layer, stem);
}

typedef struct {
    uint64_t hash; /* the 60 bits that both of P64's conventions keep */
    size_t tensor;
} hashed_name;

typedef struct {
    cf_scope *scope;
    hashed_name *hashed; /* sorted */
    size_t count, found;
    const char **names;
} name_search;

static void try_name(name_search *search, const char *name)
{
    const uint64_t hash = cf_fnv1a(cf_span_of(name)) & P64_SHORT_HASH_MASK;
    const hashed_name *const match = CF_SEARCH_BY(search->hashed, search->count, hash, &hash);

    if (match) {
        search->names[match->tensor] = cf_sprintf(search->scope, "%s", name);
        search->found++;
    }
}

/* A hash cannot be undone, so each name that llama.cpp gives a tensor is hashed and looked for. */
static void try_known_names(name_search *search, const char *prefix, bool is_global)
{
    static const char *const endings[] = {".weight", ".bias"};
    char name[80];

    for (const cf_name_pair *t = cf_name_pairs; t < cf_name_pairs + cf_name_pair_count; t++)
        for (size_t e = 0;
             e < CF_COUNT(endings) && t->is_global == is_global && t->styles & 1u << CF_FOUR_NORMS; e++) {
            stpcpy(stpcpy(stpcpy(name, prefix), t->stems[CF_GGUF_NAME]), endings[e]);
            try_name(search, name);
        }
}

/* §8: where the writer kept only "tensor." and a hash, the name is recovered if it is a usual one. */
const char **p64_source_names(cf_scope *scope, const cf_container *file)
{
    const cf_tensors *const tensors = &file->tensors;
    name_search search = {.scope = scope, .names = CF_NEW(scope, const char *, tensors->count)};

    const uint64_t layers = cf_min(file->p64->hparams.n_layer, tensors->count);

    for (size_t i = 0; i < tensors->count; i++) {
        search.names[i] = tensors->items[i].name;
        if (cf_after_prefix(search.names[i], "tensor."))
            *CF_PUSH(scope, search.hashed, search.count) =
                (hashed_name){file->p64->entries[i].name_hash & P64_SHORT_HASH_MASK, i};
    }
    if (search.count == 0)
        return search.names;

    CF_SORT_BY(search.hashed, search.count, hash);
    try_name(&search, CF_ROPE_DIVISORS_NAME);
    try_known_names(&search, "", true);
    for (uint64_t layer = 0; layer < layers && search.found < search.count; layer++) {
        char prefix[32];

        snprintf(prefix, sizeof prefix, "%s%" PRIu64 ".", CF_GGUF_LAYERS, layer);
        try_known_names(&search, prefix, false);
    }
    return search.names;
}

/* A raw file's roles were guessed from parts of its names, so there a name of transformers' says more. */
static const char *name_by_role(cf_scope *scope, const p64_file *p64, const p64_entry *entry,
                                const char *name)
{
    const bool says_more = p64->flags & P64_FLAG_RAW && cf_after_prefix(name, CF_HF_LAYERS);

    return says_more || !p64_role_stem(entry->role) ? name : p64_name_of_role(scope, entry);
}

/* The tensors under transformers' names. §12 keeps the source's order of dimensions, and GGUF's is the
 * reverse of theirs. */
cf_tensors p64_hf_tensors(cf_scope *scope, const cf_container *file)
{
    const char **const names = p64_source_names(scope, file);
    cf_tensors view = {.items = CF_NEW(scope, cf_tensor, file->tensors.count), .count = file->tensors.count};

    for (size_t i = 0; i < view.count; i++) {
        const cf_tensor *const stored = &file->tensors.items[i];
        const uint32_t rank = (uint32_t)cf_min(stored->rank, P64_MAX_RANK);

        view.items[i] = *stored;
        view.items[i].name = name_by_role(scope, file->p64, &file->p64->entries[i], names[i]);
        for (uint32_t d = 0; d < rank && !(file->p64->flags & P64_FLAG_RAW); d++)
            view.items[i].dims[d] = stored->dims[rank - 1 - d];
    }

    const cf_block_style style = cf_block_style_of(&view);
    for (size_t i = 0; i < view.count; i++) {
        const char *const name = cf_hf_name(scope, view.items[i].name, style);

        if (name)
            view.items[i].name = name;
    }
    cf_tensors_index(scope, &view);
    return view;
}
