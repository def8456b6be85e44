#include "base/buffer.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "reference/p64/file.h"
#include "sources/tokenizer/tokenizer.h"
#include "validator/outline.h"
#include "validator/runnable.h"

enum { STOPS_SHOWN = 16, TOKEN_BYTES_SHOWN = 80 };

static const char *name_bits(cf_scope *scope, uint32_t bits, const char *const *names, size_t count)
{
    cf_buffer text = {.scope = scope};

    cf_buffer_printf(&text, "0x%02" PRIx32, bits);
    for (size_t bit = 0; bit < count; bit++)
        if (bits >> bit & 1)
            cf_buffer_printf(&text, " %s", names[bit]);
    return cf_buffer_text(&text);
}

static void describe_p64(cf_scope *scope, const p64_file *file, cJSON *header)
{
    static const char *const flags[] = {"little-endian", "raw",        "ternary", "soa",
                                        "layer-major",   "layer-pack", "schedule"};
    const p64_hparams *const h = &file->hparams;
    const struct {
        const char *name;
        double value;
        bool is_in_spec;
    } fields[] = {{"page_size", file->page_size, true},
                  {"n_layer", h->n_layer, true},
                  {"n_embd", h->n_embd, true},
                  {"n_head", h->n_head, true},
                  {"n_kv_head", h->n_kv_head, true},
                  {"vocab_size", h->vocab_size, true},
                  {"rope_freq_base", h->rope_freq_base, true},
                  {"rope_scale", h->rope_scale, true},
                  {"head_dim", h->head_dim, false},
                  {"head_dim_swa", h->head_dim_swa, false},
                  {"sliding_window", h->sliding_window, false},
                  {"shared_kv_layers", h->shared_kv_layers, false},
                  {"logit_softcap", h->logit_softcap, false},
                  {"architecture", h->architecture, false},
                  {"arch_flags", h->arch_flags, false}};
    const q42t_tokenizer *const t = file->tokenizer;

    cf_json_put_uint(header, "version", file->version);
    cf_json_put_text(header, "flags", name_bits(scope, file->flags, flags, CF_COUNT(flags)));
    for (size_t i = 0; i < CF_COUNT(fields); i++)
        if (fields[i].is_in_spec || fields[i].value != 0)
            cf_json_put_number(header, fields[i].name, fields[i].value);
    if (t)
        cf_json_put_text(header, "tokenizer",
                         cf_sprintf(scope, "Q42T version %u, pre-tokenizer \"%s\"", t->version,
                                    cf_text_from_bytes(scope, t->pre_tokenizer)));
}

static void describe_cmf(cf_scope *scope, const cmf_file *file, cJSON *header)
{
    static const char *const features[] = {"TENSOR_DIR", "BINARY_MASKS", "QUANT_2F",  "DELTA_MASKS",
                                           "HOT_PACKS",  "LOOP_MASKS",   "SKILL_FILE"};
    static const char *const blocks[] = {"quant_type", "shard", "arch", "tokenizer_config", "provenance"};

    cf_json_put_uint(header, "version", file->version);
    cf_json_put_text(header, "required_features",
                     name_bits(scope, file->features, features, CF_COUNT(features)));
    if (file->default_task)
        cf_json_put_text(header, "default_task", file->default_task);
    for (size_t i = 0; i < CF_COUNT(blocks); i++) {
        const cJSON *const block = cf_json_get(file->header, blocks[i]);

        if (cJSON_IsObject(block))
            cf_json_append(header, blocks[i], cJSON_CreateObjectReference(block->child));
        else if (block)
            cf_json_put_copy(header, blocks[i], block);
    }
}

static const char *token_text(cf_scope *scope, const cf_vocabulary *vocabulary, uint64_t id)
{
    const cf_span text = cf_vocabulary_text(vocabulary, id);

    if (!text.data)
        return cf_sprintf(scope, "%" PRIu64 " (no such token)", id);
    return cf_sprintf(scope, "%" PRIu64 " \"%s\"", id,
                      cf_text_from_bytes(scope, cf_slice(text, 0, cf_min(text.size, TOKEN_BYTES_SHOWN))));
}

typedef struct {
    const cf_container *file;
    cJSON *header;
} description;

/* Nothing ties the three sizes together, and only its text shows that a special id is the wrong one. */
static void describe_vocabulary(cf_scope *scope, void *arg)
{
    const cf_container *const file = ((const description *)arg)->file;
    const cf_vocabulary *const vocabulary =
        cf_format_is_tested(file->format) ? cf_vocabulary_as_stored(scope, file) : NULL;

    if (!vocabulary)
        return;

    const cf_special_ids ids = cf_special_ids_of(scope, file, vocabulary);
    cJSON *const block = cf_json_put_object(((const description *)arg)->header, "vocabulary");
    cf_buffer stops = {.scope = scope};

    cf_json_put_uint(block, "token_ids", vocabulary->id_count);
    cf_json_put_uint(block, "vocab_size", file->cmf ? file->cmf->sizes.vocab : file->p64->hparams.vocab_size);
    if (cf_embedding_rows(file) > 0)
        cf_json_put_uint(block, "embedding_rows", cf_embedding_rows(file));
    cf_json_put_uint(block, "merges", vocabulary->merge_count);
    if (ids.bos != CF_NO_TOKEN)
        cf_json_put_text(block, "bos", token_text(scope, vocabulary, ids.bos));
    if (ids.pad != CF_NO_TOKEN)
        cf_json_put_text(block, "padding", token_text(scope, vocabulary, ids.pad));
    for (size_t i = 0; i < cf_min(ids.stop_count, STOPS_SHOWN); i++)
        cf_buffer_printf(&stops, "%s%s", i ? ", " : "", token_text(scope, vocabulary, ids.stops[i]));
    if (ids.stop_count > 0)
        cf_json_put_text(block, "stops", cf_buffer_text(&stops));
}

static void put_active(cJSON *entry, const char *key, cf_scope *scope, cmf_bits bits)
{
    uint64_t active = 0;

    for (uint64_t i = 0; i < cmf_bits_size(bits); i++)
        active += (uint64_t)__builtin_popcount(bits.data[i]);
    if (bits.rows > 0)
        cf_json_put_text(entry, key,
                         cf_sprintf(scope, "%" PRIu64 "/%" PRIu64, active, bits.rows * bits.width));
}

static void describe_masks(cf_scope *scope, const cmf_file *file, cJSON *list)
{
    uint64_t counted = 0; /* masks that share their rows must not multiply the work */

    for (size_t i = 0; i < file->mask_count; i++) {
        const cmf_mask *const mask = &file->masks[i];
        cJSON *const entry = cf_json_put_object(list, NULL);

        cf_json_put_text(entry, "name", mask->name);
        cf_json_put_uint(entry, "task_id", mask->task_id);
        cf_json_put_bool(entry, "measured", mask->is_measured);
        counted += (uint64_t)(mask->experts.data - mask->neurons.data) + cmf_bits_size(mask->experts);
        if (counted > 2 * file->contents[CMF_MASKS].size)
            continue;
        put_active(entry, "neurons", scope, mask->neurons);
        put_active(entry, "heads", scope, mask->heads);
        put_active(entry, "layers", scope, mask->gates);
        put_active(entry, "experts", scope, mask->experts);
    }
}

static void describe_skills(cf_scope *scope, const cf_container *file, cJSON *list)
{
    for (size_t i = 0; i < file->cmf->skill_count; i++) {
        const cmf_skill *const skill = &file->cmf->skills[i];
        cJSON *const entry = cf_json_put_object(list, NULL);

        cf_json_put_text(entry, "id", skill->id);
        /* The slash is the character after the dot. */
        cf_json_put_uint(
            entry, "tensors",
            file->cmf->is_skill_file
                ? file->tensors.count
                : cf_tensors_lower_bound(&file->tensors, cf_sprintf(scope, "skill.%s/", skill->id)) -
                      cf_tensors_lower_bound(&file->tensors, cf_sprintf(scope, "skill.%s.", skill->id)));
        cf_json_put_bool(entry, "routable", skill->is_routable);
        if (skill->input_mask_task)
            cf_json_put_text(entry, "input_mask_task", skill->input_mask_task);
        if (skill->base_dir_hash)
            cf_json_put_text(entry, "base_dir_hash", skill->base_dir_hash);
    }
}

static void put_place(const cf_outline *outline, cJSON *entry, cf_range range, bool is_damaged)
{
    const cf_stretch state = cf_outline_state(outline, range, is_damaged, CF_LIES_NOTHING);

    cf_json_put_uint(entry, "offset", range.offset);
    cf_json_put_uint(entry, "size", range.size);
    if (state != CF_LIES_NOTHING)
        cf_json_put_text(entry, "state", cf_stretch_names[state]);
}

void cf_outline_describe(cf_scope *scope, const cf_outline *outline, cJSON *document)
{
    const cf_container *const file = outline->file;

    cf_json_put_text(document, "path", file->path);
    cf_json_put_text(document, "format", cf_format_names[file->format]);
    cf_json_put_uint(document, "size", file->bytes.size);
    cf_json_put_uint(document, "errors", outline->report->totals[CF_ERROR]);

    cJSON *const header = cf_json_put_object(document, "header"), *const sections =
                                                                      cf_json_put_array(document, "sections");
    cJSON *const masks = cf_json_put_array(document, "masks"), *const skills =
                                                                   cf_json_put_array(document, "skills");

    for (size_t i = 0; i < file->section_count; i++) {
        cJSON *const entry = cf_json_put_object(sections, NULL);

        cf_json_put_text(entry, "name", file->sections[i].name);
        put_place(outline, entry, file->sections[i].range, file->sections[i].is_damaged);
    }
    if (file->p64)
        describe_p64(scope, file->p64, header);
    if (file->cmf) {
        describe_cmf(scope, file->cmf, header);
        describe_masks(scope, file->cmf, masks);
        describe_skills(scope, file, skills);
    }
    /* A malformed tokenizer is for `check` to report. */
    cf_try_input(CF_NEW(scope, cf_error, 1), describe_vocabulary, &(description){file, header});
}

void cf_outline_describe_tensor(const cf_outline *outline, size_t index, cJSON *entry)
{
    const cf_tensor *const tensor = &outline->file->tensors.items[index];

    cf_json_put_text(entry, "name", tensor->name);
    cf_json_put_text(entry, "dtype", tensor->payload.dtype ? tensor->payload.dtype->name : NULL);
    cf_json_put_uint(entry, "dtype_id", tensor->dtype_id);

    cJSON *const shape = cf_json_put_array(entry, "shape");
    for (uint32_t i = 0; i < cf_min(tensor->rank, CF_MAX_RANK); i++)
        cf_json_put_uint(shape, NULL, tensor->dims[i]);
    put_place(outline, entry, cf_tensor_range(tensor), tensor->is_damaged);
    if (outline->file->p64) {
        cf_json_put_uint(entry, "role", outline->file->p64->entries[index].role);
        cf_json_put_uint(entry, "manifold_idx", outline->file->p64->entries[index].layer);
    }
}
