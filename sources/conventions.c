/* Brings each format's tensors to the conventions of CMF, which are those of transformers less its fusing. */
#include "base/sort.h"
#include "base/text.h"
#include "reference/model/names.h"
#include "sources/family.h"
#include "sources/format.h"
#include "sources/gguf/meaning.h"
#include "sources/layout.h"
#include "sources/source.h"

typedef struct {
    cf_scope *scope;
    const cf_settings *settings;
    bool is_gguf_style, permutes_heads;
    cf_views views;
} translation;

static const char *usual_spelling(cf_scope *scope, const char *name)
{
    static const char *const prefixes[][2] = {
        {"model.language_model.", "model."},
        {"language_model.", ""},
        {"mtp.", "model.mtp."},
        {"layers.", "model.layers."},
        {"embed_tokens.", "model.embed_tokens."},
        {"norm.", "model.norm."},
        {"model.mtp.fc.", "model.mtp.eh_proj."},
        {"model.mtp.pre_fc_norm_embedding.", "model.mtp.enorm."},
        {"model.mtp.pre_fc_norm_hidden.", "model.mtp.hnorm."},
    };
    static const char *const expert_parts[][2] = {
        {".block_sparse_moe.", ".mlp."},
        {".w1.", ".gate_proj."},
        {".w3.", ".up_proj."},
        {".w2.", ".down_proj."},
        {".shared_experts.", ".shared_expert."},
        {".gate.e_score_correction_bias", ".expert_bias"},
        {".experts.e_score_correction_bias", ".expert_bias"},
        {".e_score_correction_bias", ".expert_bias"},
    };

    for (size_t i = 0; i < CF_COUNT(prefixes); i++)
        if (cf_after_prefix(name, prefixes[i][0]))
            name = cf_replaced(scope, name, prefixes[i][0], prefixes[i][1]);
    for (size_t i = 0; i < CF_COUNT(expert_parts); i++)
        if (strstr(name, expert_parts[i][0]) && (i == 0 || strstr(name, ".mlp.")))
            name = cf_replaced(scope, name, expert_parts[i][0], expert_parts[i][1]);
    return name;
}

/* Past the first `skip` rows (or columns) come tables of [down, across] blocks, each stored transposed. */
static cf_view untransposed(const translation *t, cf_view view, bool by_rows, uint64_t skip, uint64_t down,
                            uint64_t across, uint64_t block)
{
    const uint64_t length = by_rows ? view.rows : view.cols, table = cf_mul(cf_mul(down, across), block);

    if (view.row_map || table == 0 || length < skip || (length - skip) % table != 0)
        return view;

    uint64_t *const map = CF_NEW(t->scope, uint64_t, length);
    for (uint64_t i = 0; i < length; i++) {
        const uint64_t within = (i - skip) % table, cell = within / block;
        map[i] = i < skip ? i : i - within + (cell % across * down + cell / across) * block + within % block;
    }
    *(by_rows ? &view.row_map : &view.col_map) = map;
    return view;
}

/* llama.cpp lists Qwen3.5's value heads by their place in a key head's group, and then by group. */
static cf_view undo_delta_net(const translation *t, cf_view view, const char *part)
{
    const uint64_t groups = t->settings->linear.key_heads, width = t->settings->linear.value_dim;
    const uint64_t ratio = t->settings->linear.value_heads / cf_max(groups, 1);
    const uint64_t keys = cf_mul(cf_mul(2, groups), t->settings->linear.key_dim);
    const struct {
        const char *part;
        bool by_rows;
        uint64_t skip, block;
    } tiled[] = {
        {"in_proj_qkv.weight", true, keys, width},
        {"conv1d.weight", true, keys, width},
        {"in_proj_z.weight", true, 0, width},
        {"in_proj_a.weight", true, 0, 1},
        {"in_proj_b.weight", true, 0, 1},
        {"A_log", false, 0, 1},
        {"dt_bias", false, 0, 1},
        {"out_proj.weight", false, 0, width},
    };
    const bool is_tiled = ratio > 1 && cf_family_has(t->settings->name, CF_GGUF_TILES_VALUE_HEADS);

    for (size_t i = 0; i < CF_COUNT(tiled) && is_tiled; i++)
        if (strcmp(part, tiled[i].part) == 0)
            view = untransposed(t, view, tiled[i].by_rows, tiled[i].skip, groups, ratio, tiled[i].block);
    if (strcmp(part, "A_log") == 0)
        view.values = CF_LOG_OF_NEGATIVE;
    if (strcmp(part, "conv1d.weight") == 0 && view.rank == 2) {
        view.dims[view.rank++] = view.cols;
        view.dims[1] = 1;
    }
    return view;
}

static cf_view undo_gguf(const translation *t, cf_view view)
{
    const char *const mixer = strstr(view.name, ".linear_attn.");

    if (mixer)
        return undo_delta_net(t, view, mixer + strlen(".linear_attn."));
    if (t->permutes_heads && (strstr(view.name, ".q_proj.") || strstr(view.name, ".k_proj.")))
        return untransposed(t, view, view.rank > 1, 0, 2, t->settings->head_dim / 2, 1);
    if (t->settings->norm_style == CF_NORM_PLUS_ONE && cf_ends_with(view.name, "norm.weight"))
        view.values = CF_LESS_ONE;
    if (cf_ends_with(view.name, ".shared_expert_gate.weight"))
        return cf_view_row_range(view, 0, view.rows);
    return view;
}

static cf_view view_of_gguf_tensor(const translation *t, const cf_tensor *tensor, cf_block_style style)
{
    cf_view view = cf_view_of(tensor);

    for (uint32_t d = 0; d < view.rank; d++)
        view.dims[d] = tensor->dims[view.rank - 1 - d];
    view.name = gguf_tensor_meaning(t->scope, tensor->name, style, t->settings);
    return view;
}

/* Buffers that older checkpoints store, and that every runtime works out from the settings. */
static bool is_cache(const char *name)
{
    static const char *const endings[] = {"rotary_emb.inv_freq", "rotary_emb.original_inv_freq",
                                          "rotary_emb.cos_cached", "rotary_emb.sin_cached", "position_ids"};

    for (size_t i = 0; i < CF_COUNT(endings); i++)
        if (cf_ends_with(name, endings[i]))
            return true;
    return false;
}

bool cf_is_idle(const cf_view *view)
{
    const cf_payload *const stored = &view->stored->payload;
    const bool is_factor = cf_ends_with(view->name, ".layer_scalar");
    const float idle = is_factor ? 1 : 0;
    float value = idle;

    if (!(is_factor || cf_ends_with(view->name, "bias")) || cf_ends_with(view->name, ".dt_bias") ||
        !stored->is_decodable || stored->dtype->is_quantised || stored->dtype->is_raw)
        return false;
    for (uint64_t i = 0; i < cf_tensor_elements(view->stored) && value == idle; i++)
        stored->dtype->decode(&value, stored, i, 1);
    return value == idle;
}

static void add_parts(translation *t, cf_view view)
{
    const size_t first = t->views.count;

    cf_add_unfused(t->scope, &t->views, view, t->settings);
    for (size_t i = first; i < t->views.count && t->is_gguf_style && cf_view_has_values(&view); i++)
        t->views.items[i] = undo_gguf(t, t->views.items[i]);
}

/* Of two tied tensors, safetensors keeps either. */
static void name_tied_embedding(cf_views *views)
{
    cf_view *head = NULL;

    for (cf_view *view = views->items; view < views->items + views->count; view++) {
        if (strcmp(view->name, CF_EMBEDDING_NAME) == 0)
            return;
        if (strcmp(view->name, CF_HEAD_NAME) == 0)
            head = view;
    }
    if (head)
        head->name = CF_EMBEDDING_NAME;
}

typedef struct {
    const cf_source *source;
    bool is_trimmed;
} inquiry;

/* Whether it came through GGUF, and has a row for each token and no more. */
static void ask_if_trimmed(cf_scope *scope, void *arg)
{
    inquiry *const asked = arg;
    const cf_vocabulary *const vocabulary = cf_source_vocabulary(scope, asked->source);

    asked->is_trimmed = vocabulary && vocabulary->id_count == asked->source->settings.vocab &&
                        (vocabulary->origin == CF_FROM_GGUF || cf_source_is_gguf_style(asked->source));
}

uint64_t cf_vocab_in_common(const cf_source *source, const cf_source *partner)
{
    inquiry asked = {partner, false};

    if (partner->settings.vocab < source->settings.vocab && source->tokenizer_json.size > 0 &&
        cf_family_has(source->settings.name, CF_GGUF_TRIMS_EMBEDDING))
        cf_try_input(&(cf_error){0}, ask_if_trimmed, &asked);
    return asked.is_trimmed ? partner->settings.vocab : source->settings.vocab;
}

static cf_view trimmed(cf_view view, const cf_source *source, const cf_source *partner)
{
    const bool has_a_row_for_each_token =
        (strcmp(view.name, CF_EMBEDDING_NAME) == 0 || strcmp(view.name, CF_HEAD_NAME) == 0) &&
        view.rank == 2 && view.rows == source->settings.vocab && view.stored->payload.is_decodable;

    return partner && has_a_row_for_each_token
               ? cf_view_row_range(view, 0, cf_vocab_in_common(source, partner))
               : view;
}

static bool has_permuted_heads(const cf_source *described, const cf_source *partner)
{
    const struct cf_copy_conventions *const copy = cf_source_row_of(described->format)->copy;

    return copy ? copy->has_permuted_heads(described, partner)
                : cf_family_has(described->settings.name, CF_GGUF_PERMUTES_HEADS);
}

static bool has_usual_tensors(const cf_source *source)
{
    return cf_source_row_of(source->format)->has_usual_tensors;
}

/* attention_bias gives the output projection a bias, which CMF's runtimes skip. Zeros need no place. */
static bool is_skipped(const cf_view *view, const cf_source *source, const cf_source *partner)
{
    if (cf_ends_with(view->name, ".self_attn.o_proj.bias"))
        return cf_is_idle(view) || (has_usual_tensors(source) && partner && !has_usual_tensors(partner));
    return is_cache(view->name) ||
           (strcmp(view->name, CF_ROPE_DIVISORS_NAME) == 0 && !(partner && cf_source_is_gguf_style(partner)));
}

/* The names that CMF's runtimes take for one another. */
static const char *usual_sink_name(cf_scope *scope, const char *name)
{
    static const char *const others[] = {".self_attn.attention_sink_bias", ".self_attn.softmax_offset"};

    for (size_t i = 0; i < CF_COUNT(others); i++)
        if (cf_ends_with(name, others[i]))
            return cf_replaced(scope, name, others[i], ".self_attn.sinks");
    return name;
}

static cf_views views_of(cf_scope *scope, const cf_source *source, const cf_source *partner, bool keeps_heads)
{
    const cf_source *const described = partner && partner->extent > source->extent ? partner : source;
    const bool is_gguf_style = cf_source_is_gguf_style(source);
    const struct cf_copy_conventions *const copy = cf_source_row_of(source->format)->copy;
    /* A partner of an unknown family does not tell how llama.cpp would have treated its heads. */
    const cf_source *const named = copy && !cf_family_named(described->settings.name) ? source : described;
    const cf_tensors tensors =
        is_gguf_style && copy ? copy->gguf_tensors(scope, source, partner) : source->tensors;
    const cf_block_style style = cf_block_style_of(&tensors);
    const unsigned naming = is_gguf_style ? 0 : described->layout.traits;
    translation t = {scope, &described->settings, is_gguf_style,
                     !keeps_heads && has_permuted_heads(named, partner),
                     .views.items = CF_NEW(scope, cf_view, tensors.count)};

    for (size_t i = 0; i < tensors.count; i++) {
        const cf_tensor *const tensor = &tensors.items[i];
        cf_view view = is_gguf_style ? view_of_gguf_tensor(&t, tensor, style) : cf_view_of(tensor);

        if (is_skipped(&view, source, partner))
            continue;
        view.name = usual_sink_name(scope, view.name);
        if (has_usual_tensors(source)) {
            *CF_PUSH(scope, t.views.items, t.views.count) = trimmed(view, source, partner);
        } else {
            view.name = usual_spelling(scope, cf_layout_name(scope, view.name, naming));
            add_parts(&t, trimmed(view, source, partner));
        }
    }
    /* GGUF and P64 keep a checkpoint's factors apart, as does a copy that has lost its config. */
    if (source->config && (!partner || partner->config || has_usual_tensors(partner)))
        cf_apply_layout(scope, &t.views, &source->layout, &source->settings);
    if (described->config && described->settings.ties_embeddings)
        name_tied_embedding(&t.views);
    CF_SORT_BY(t.views.items, t.views.count, name);
    for (size_t i = 1; i < t.views.count; i++)
        if (strcmp(t.views.items[i - 1].name, t.views.items[i].name) == 0)
            cf_refuse(source->path, "two tensors stand for %s", t.views.items[i].name);
    return t.views;
}

cf_views cf_source_views(cf_scope *scope, const cf_source *source, const cf_source *partner)
{
    return views_of(scope, source, partner, false);
}

cf_views cf_source_views_to_run(cf_scope *scope, const cf_source *source)
{
    return views_of(scope, source, NULL, true);
}

const cf_view *cf_views_find(const cf_views *views, const char *name)
{
    return CF_SEARCH_BY(views->items, views->count, name, &name);
}

bool cf_is_other_modality(const char *name)
{
    static const char *const parts[] = {
        "visual.",       "vision_tower.", "audio_tower.", "multi_modal_projector.",
        "image_newline", "embed_vision.", "embed_audio.", "vis."};
    const char *const inner = cf_after_prefix(name, "model.");

    for (size_t i = 0; i < CF_COUNT(parts); i++)
        if (cf_after_prefix(inner ? inner : name, parts[i]))
            return true;
    return false;
}

uint64_t cf_layer_named(const char *name)
{
    const char *rest = cf_after_prefix(name, "model.layers.");
    uint64_t layer;

    return rest && cf_take_uint(rest, &layer, &rest) ? layer : UINT64_MAX;
}

bool cf_is_foreign_draft(const cf_source *source, const char *name)
{
    const uint64_t layer = cf_layer_named(name);

    return source->layout.traits & CF_OWN_DRAFT_HEAD &&
           (layer == UINT64_MAX ? cf_after_prefix(name, "model.mtp.") != NULL
                                : layer >= source->settings.layers);
}
