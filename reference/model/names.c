#include "reference/model/names.h"

#include "base/text.h"
#include "sources/p64/origin.h"

#include <stdio.h>
#include <stdlib.h>

enum { GGUF, HF, SPELLINGS };
enum { TWO = 1 << CF_TWO_NORMS, FOUR = 1 << CF_FOUR_NORMS, ANY = TWO | FOUR };

typedef struct {
    const char *stems[SPELLINGS]; /* a name goes on with ".weight" or ".bias" */
    unsigned styles;
    bool is_global;
} twin;

static const char *const layer_prefixes[SPELLINGS] = {"blk.", "model.layers."};
static const char *const endings[] = {".weight", ".bias"};

static const twin twins[] = {
    {{"token_embd", "model.embed_tokens"}, ANY, true},
    {{"output_norm", "model.norm"}, ANY, true},
    {{"output", "lm_head"}, ANY, true},
    {{"attn_norm", "input_layernorm"}, ANY, false},
    {{"attn_q", "self_attn.q_proj"}, ANY, false},
    {{"attn_k", "self_attn.k_proj"}, ANY, false},
    {{"attn_v", "self_attn.v_proj"}, ANY, false},
    {{"attn_output", "self_attn.o_proj"}, ANY, false},
    {{"attn_q_norm", "self_attn.q_norm"}, ANY, false},
    {{"attn_k_norm", "self_attn.k_norm"}, ANY, false},
    {{"ffn_norm", "post_attention_layernorm"}, TWO, false},
    {{"ffn_norm", "pre_feedforward_layernorm"}, FOUR, false},
    {{"post_attention_norm", "post_attention_layernorm"}, FOUR, false},
    {{"post_ffw_norm", "post_feedforward_layernorm"}, FOUR, false},
    {{"ffn_gate", "mlp.gate_proj"}, ANY, false},
    {{"ffn_up", "mlp.up_proj"}, ANY, false},
    {{"ffn_down", "mlp.down_proj"}, ANY, false},
    {{"ffn_gate_inp", "mlp.gate"}, ANY, false},
    {{"ffn_gate_inp_shexp", "mlp.shared_expert_gate"}, ANY, false},
    {{"ffn_gate_shexp", "mlp.shared_expert.gate_proj"}, ANY, false},
    {{"ffn_up_shexp", "mlp.shared_expert.up_proj"}, ANY, false},
    {{"ffn_down_shexp", "mlp.shared_expert.down_proj"}, ANY, false},
};

static bool marks_four_norms(const char *name)
{
    return cf_ends_with(name, ".post_ffw_norm.weight") ||
           cf_ends_with(name, ".pre_feedforward_layernorm.weight");
}

cf_block_style cf_block_style_of(const cf_tensors *tensors)
{
    for (size_t i = 0; i < tensors->count; i++)
        if (marks_four_norms(tensors->items[i].name))
            return CF_FOUR_NORMS;
    return CF_TWO_NORMS;
}

static char *translate(cf_scope *scope, const char *name, int from, cf_block_style style)
{
    const int to = from == GGUF ? HF : GGUF;
    const char *const number = cf_after_prefix(name, layer_prefixes[from]);
    const int digits = number ? (int)cf_min(strspn(number, "0123456789"), 10) : 0;
    const bool is_global = digits == 0 || number[digits] != '.';

    for (const twin *t = twins; t < twins + CF_COUNT(twins); t++) {
        const char *const ending = cf_after_prefix(is_global ? name : number + digits + 1, t->stems[from]);

        if (!ending || t->is_global != is_global || !(t->styles & 1u << style) ||
            (strcmp(ending, endings[0]) != 0 && strcmp(ending, endings[1]) != 0))
            continue;
        if (is_global)
            return cf_sprintf(scope, "%s%s", t->stems[to], ending);
        return cf_sprintf(scope, "%s%.*s.%s%s", layer_prefixes[to], digits, number, t->stems[to], ending);
    }
    return NULL;
}

char *cf_gguf_name(cf_scope *scope, const char *hf_name, cf_block_style style)
{
    return translate(scope, hf_name, HF, style);
}

char *cf_hf_name(cf_scope *scope, const char *gguf_name, cf_block_style style)
{
    return translate(scope, gguf_name, GGUF, style);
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

static int compare_hashes(const void *left, const void *right)
{
    const hashed_name *const a = left, *const b = right;

    return (a->hash > b->hash) - (a->hash < b->hash);
}

static void try_name(name_search *search, const char *name)
{
    const hashed_name key = {.hash = cf_fnv1a(cf_span_of(name)) & P64_SHORT_HASH_MASK};
    const hashed_name *const match = bsearch(&key, search->hashed, search->count, sizeof key, compare_hashes);

    if (match) {
        search->names[match->tensor] = cf_sprintf(search->scope, "%s", name);
        search->found++;
    }
}

static void try_twins(name_search *search, const char *prefix, bool is_global)
{
    char name[80];

    for (const twin *t = twins; t < twins + CF_COUNT(twins); t++)
        for (size_t e = 0; e < CF_COUNT(endings) && t->is_global == is_global && t->styles != TWO; e++) {
            stpcpy(stpcpy(stpcpy(name, prefix), t->stems[GGUF]), endings[e]);
            try_name(search, name);
        }
}

const char **cf_p64_source_names(cf_scope *scope, const cf_container *file)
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

    qsort(search.hashed, search.count, sizeof *search.hashed, compare_hashes);
    try_name(&search, CF_ROPE_DIVISORS_NAME);
    try_twins(&search, "", true);
    for (uint64_t layer = 0; layer < layers && search.found < search.count; layer++) {
        char prefix[32];

        snprintf(prefix, sizeof prefix, "%s%" PRIu64 ".", layer_prefixes[GGUF], layer);
        try_twins(&search, prefix, false);
    }
    return search.names;
}

/* A raw file's roles were guessed from parts of its names, so there a name of transformers' says more. */
static const char *name_by_role(cf_scope *scope, const p64_file *p64, const p64_entry *entry,
                                const char *name)
{
    const bool says_more = p64->flags & P64_FLAG_RAW && cf_after_prefix(name, layer_prefixes[HF]);

    return says_more || !p64_role_stem(entry->role) ? name : p64_name_of_role(scope, entry);
}

cf_tensors cf_p64_hf_tensors(cf_scope *scope, const cf_container *file)
{
    const char **const names = cf_p64_source_names(scope, file);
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
