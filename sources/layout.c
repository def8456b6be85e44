#include "sources/layout.h"

#include "base/text.h"

const char *cf_layout_name(cf_scope *scope, const char *name, unsigned traits)
{
    /* The first that fits. With four norms, the one before the FFN yields its name to that after attention.
     */
    static const struct {
        const char *own, *usual;
        unsigned traits;
    } names[] = {
        {".query_layernorm.", ".q_norm.", CF_OWN_LAYOUT},
        {".key_layernorm.", ".k_norm.", CF_OWN_LAYOUT},
        {".mlp.router.gate.", ".mlp.gate.", CF_OWN_LAYOUT},
        {".mlp.shared_mlp.", ".mlp.shared_expert.", CF_OWN_LAYOUT},

        {".post_self_attn_layernorm.", ".post_attention_layernorm.", CF_GLM_NAMES},
        {".post_attention_layernorm.", ".pre_feedforward_layernorm.", CF_GLM_NAMES},
        {".post_mlp_layernorm.", ".post_feedforward_layernorm.", CF_GLM_NAMES},

        {"embedding_norm.", "norm.", CF_LFM_NAMES},
        {".operator_norm.", ".input_layernorm.", CF_LFM_NAMES},
        {".post_operator_norm.", ".post_attention_layernorm.", CF_LFM_NAMES | CF_OUTPUT_NORMS},
        {".ffn_norm.", ".pre_feedforward_layernorm.", CF_LFM_NAMES | CF_OUTPUT_NORMS},
        {".post_ffn_norm.", ".post_feedforward_layernorm.", CF_LFM_NAMES | CF_OUTPUT_NORMS},
        {".ffn_norm.", ".post_attention_layernorm.", CF_LFM_NAMES},
        {".feed_forward.", ".mlp.", CF_LFM_NAMES},
        {".conv.", ".short_conv.", CF_LFM_NAMES},
        {".self_attn.out_proj.", ".self_attn.o_proj.", CF_LFM_NAMES},
        {".self_attn.gate_proj.", ".self_attn.g_proj.", CF_LFM_NAMES},
        {".q_layernorm.", ".q_norm.", CF_LFM_NAMES},
        {".k_layernorm.", ".k_norm.", CF_LFM_NAMES},
    };

    for (size_t i = 0; i < CF_COUNT(names); i++)
        if ((traits & names[i].traits) == names[i].traits && strstr(name, names[i].own))
            return cf_replaced(scope, name, names[i].own, names[i].usual);
    return name;
}

/* The elements of a head that RoPE turns. */
typedef struct {
    uint64_t head, count; /* the size of a head, and how many of its elements turn */
    uint64_t stored_at;   /* where those begin in the checkpoint */
    bool stay;            /* or else they move to the front of the head */
} rotary_part;

/* CMF pairs element j of the rotary part with j + count / 2, so neighbours that turn together are parted. */
static cf_view with_rotary_part(cf_scope *scope, cf_view view, rotary_part part, bool is_adjacent)
{
    const uint64_t length = view.dims[0], half = part.count / 2, at = part.stay ? part.stored_at : 0;

    if (view.rank == 0 || view.rank > 2 || view.row_map || part.count % 2 != 0 || part.count == 0 ||
        part.count > part.head || length % part.head != 0)
        return view;

    uint64_t *const map = CF_NEW(scope, uint64_t, length);
    for (uint64_t i = 0; i < length; i++) {
        const uint64_t within = i % part.head, j = within - at;

        if (within >= at && j < part.count)
            map[i] = i - within + part.stored_at + (is_adjacent ? j % half * 2 + j / half : j);
        else
            map[i] = part.stay ? i : i - part.count;
    }
    return (view.rank == 2 ? cf_view_rows : cf_view_cols)(view, map, length);
}

static cf_view reordered(cf_scope *scope, cf_view view, const cf_layout *layout, const cf_settings *s)
{
    const bool is_adjacent = layout->traits & CF_ADJACENT_ROPE;
    const bool is_query = strstr(view.name, ".q_proj.") || strstr(view.name, ".q_b_proj.");
    const uint64_t turning = s->latent.rope_dim, plain = s->latent.plain_dim, rank = s->latent.kv_rank;

    if (rank && is_query)
        return with_rotary_part(scope, view, (rotary_part){plain + turning, turning, plain, false},
                                is_adjacent);
    if (is_adjacent && strstr(view.name, ".kv_a_proj_with_mqa."))
        return with_rotary_part(scope, view, (rotary_part){rank + turning, turning, rank, true}, true);
    if (is_adjacent && (is_query || strstr(view.name, ".k_proj.")))
        return with_rotary_part(
            scope, view, (rotary_part){s->head_dim, cf_rotary_dims(s->head_dim, s->rope.fraction), 0, true},
            true);
    return view;
}

static cf_view scaled(cf_view view, const cf_layout *layout)
{
    const double factor = strstr(view.name, ".o_proj.") || strstr(view.name, ".down_proj.")
                              ? layout->branch_factor
                          : strstr(view.name, ".v_proj.") ? layout->value_factor
                                                          : 0;

    if (factor != 0) {
        view.values = CF_SCALED;
        view.factor = (float)factor;
    }
    return view;
}

static bool stands_for_values(const cf_view *view, const cf_layout *layout, const cf_settings *s)
{
    const uint64_t layer = cf_layer_named(view->name);

    return layout->keys_are_values && strstr(view->name, ".k_proj.") && layer < s->layers &&
           cf_layer_kind_of(s, layer) == CF_FULL_ATTENTION;
}

void cf_apply_layout(cf_scope *scope, cf_views *views, const cf_layout *layout, const cf_settings *settings)
{
    const size_t count = views->count;

    for (size_t i = 0; i < count; i++) {
        cf_view view = views->items[i];

        if (cf_layer_named(view.name) >= settings->layers || !cf_view_has_values(&view))
            continue;
        views->items[i] = scaled(reordered(scope, view, layout, settings), layout);
        if (stands_for_values(&view, layout, settings)) {
            view.name = cf_replaced(scope, view.name, ".k_proj.", ".v_proj.");
            *CF_PUSH(scope, views->items, views->count) = view;
        }
    }
}

bool cf_layout_changes_values(const cf_layout *layout, const cf_settings *settings)
{
    return layout->traits & CF_ADJACENT_ROPE || settings->latent.kv_rank || layout->branch_factor ||
           layout->value_factor || layout->keys_are_values;
}
