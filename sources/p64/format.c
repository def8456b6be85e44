/* P64 as a source: a copy of the tensors of GGUF or safetensors, with a few sizes and a Q42T tokenizer. */
#include "sources/format.h"

#include "sources/family.h"
#include "sources/p64/config.h"
#include "sources/p64/origin.h"

static cf_vocabulary *stored_vocabulary(cf_scope *scope, const cf_container *file, bool is_to_run)
{
    const cf_family_reading reading = file->p64->flags & P64_FLAG_RAW ? CF_AS_PUBLISHED : CF_AS_LLAMA_CPP;

    if (!file->p64->tokenizer)
        return NULL;
    return (is_to_run ? cf_vocabulary_from_q42t : cf_vocabulary_stored_in_q42t)(scope, file->p64->tokenizer,
                                                                                reading);
}

static cf_vocabulary *source_vocabulary(cf_scope *scope, const cf_source *source)
{
    return stored_vocabulary(scope, source->container, true);
}

static cf_special_ids special_ids(cf_scope *scope, const cf_container *file, const cf_vocabulary *unused)
{
    const q42t_tokenizer *const section = file->p64->tokenizer;

    (void)unused;
    if (!section)
        return (cf_special_ids){.bos = CF_NO_TOKEN, .pad = CF_NO_TOKEN};

    cf_special_ids ids = {.bos = section->bos,
                          .pad = CF_NO_TOKEN,
                          .frame =
                              cf_frame_between(section->add_bos ? section->bos : CF_NO_TOKEN, CF_NO_TOKEN),
                          .is_full = section->version == 1 || section->stop_count == Q42T_MAX_STOPS};

    *CF_PUSH(scope, ids.stops, ids.stop_count) = section->eos;
    for (size_t i = 0; i < section->stop_count; i++)
        if (section->stops[i] != section->eos)
            *CF_PUSH(scope, ids.stops, ids.stop_count) = section->stops[i];
    return ids;
}

static void read_settings(cf_scope *unused, cf_report *report, cf_source *source)
{
    (void)unused;
    source->settings = cf_settings_from_hparams(report, &source->container->p64->hparams);
    source->states_settings = source->settings.hidden > 0;
}

static bool is_gguf_style(const cf_source *source)
{
    return !(source->container->p64->flags & P64_FLAG_RAW);
}

/* A runtime goes by role, and so do we. */
static cf_tensors gguf_tensors(cf_scope *scope, const cf_source *copy, const cf_source *partner)
{
    const cf_container *const file = copy->container;
    const char **const names = p64_source_names(scope, file);
    const cf_tensor **const origins =
        partner && partner->gguf ? p64_origins(scope, file, &partner->tensors) : NULL;
    cf_tensors tensors = {CF_NEW(scope, cf_tensor, file->tensors.count), file->tensors.count, NULL};

    for (size_t i = 0; i < tensors.count; i++) {
        const char *const by_role = p64_name_of_role(scope, &file->p64->entries[i]);

        tensors.items[i] = file->tensors.items[i];
        tensors.items[i].name = by_role ? by_role : origins && origins[i] ? origins[i]->name : names[i];
    }
    cf_tensors_index(scope, &tensors);
    return tensors;
}

static uint32_t architecture_of(const cf_source *source)
{
    return source->container->p64->hparams.architecture;
}

/* Two P64 files must be read alike, though only one may name its architecture. */
static bool has_permuted_heads(const cf_source *copy, const cf_source *partner)
{
    return architecture_of(copy) <= P64_ARCHITECTURE_LLAMA &&
           (!partner || partner->format != CF_P64 || has_permuted_heads(partner, NULL));
}

static bool can_undo_gguf(const cf_source *copy, const cf_source *partner)
{
    const bool is_plain = p64_is_plain_architecture(architecture_of(copy));

    if (partner->format == CF_P64)
        return is_plain && p64_is_plain_architecture(architecture_of(partner));

    const cf_family *const family = cf_family_named(partner->settings.name);
    if (!family && partner->config && architecture_of(copy) == P64_ARCHITECTURE_UNKNOWN)
        return false;
    return is_plain || !family || family->gguf.architecture || family->traits & CF_GGUF_PERMUTES_HEADS;
}

/* P64 records where each tensor lay in its source, and converters change only some dtypes (§13.2). */
static bool is_made_from(cf_scope *scope, const cf_source *p64, const cf_source *source)
{
    if (source->container)
        return false;

    const cf_tensor **const origins = p64_origins(scope, p64->container, &source->tensors);
    for (size_t i = 0; i < p64->tensors.count; i++) {
        const p64_entry *const entry = &p64->container->p64->entries[i];
        const cf_dtype *const dtype = p64->tensors.items[i].payload.dtype;

        if (!origins[i] || origins[i]->offset != entry->source_offset)
            return false;
        if (dtype != origins[i]->payload.dtype && dtype != &p64_q4_k_soa && !p64_is_ffn(entry->role))
            return false;
    }
    return true;
}

const cf_source_row p64_source = {
    .open = cf_source_open_container,
    .container = {stored_vocabulary, special_ids, p64_given_settings, NULL},
    .read_settings = read_settings,
    .extent = CF_SIZES_ONLY,
    .vocabulary = source_vocabulary,
    .roles = cf_container_roles,
    .must_name_bos_and_eos = true,
    .is_gguf_style = is_gguf_style,
    .copy =
        &(const struct cf_copy_conventions){gguf_tensors, has_permuted_heads, can_undo_gguf, is_made_from},
};
