#include "sources/layout.h"

#include "base/limits.h"
#include "base/text.h"

typedef struct {
    cf_scope *scope;
    const cf_settings *settings;
    cf_views *views;
} splitter;

static void add(const splitter *t, cf_view view, const char *name)
{
    cf_limit(t->views->count + 1, CF_MAX_TENSORS, "tensors");
    view.name = name;
    *CF_PUSH(t->scope, t->views->items, t->views->count) = view;
}

/* A stack [experts, rows, cols], where each expert's rows are those of one projection or of two. */
static bool add_experts(const splitter *t, cf_view view)
{
    static const struct {
        const char *ending, *projections[2];
    } stacks[] = {
        {".experts.gate_up_proj", {"gate_proj", "up_proj"}},
        {".experts.gate_proj", {"gate_proj"}},
        {".experts.up_proj", {"up_proj"}},
        {".experts.down_proj", {"down_proj"}},
    };

    for (size_t s = 0; s < CF_COUNT(stacks); s++) {
        const uint64_t parts = stacks[s].projections[1] ? 2 : 1, rows = view.dims[1] / parts;
        const int stem = (int)(strlen(view.name) - strlen(stacks[s].ending));

        if (view.rank != 3 || !cf_ends_with(view.name, stacks[s].ending) || view.dims[1] % parts != 0)
            continue;
        for (uint64_t i = 0; i < view.dims[0] * parts; i++)
            add(t, cf_view_row_range(view, i * rows, rows),
                cf_sprintf(t->scope, "%.*s.experts.%" PRIu64 ".%s.weight", stem, view.name, i / parts,
                           stacks[s].projections[i % parts]));
        return true;
    }
    return false;
}

/* A matrix whose rows come in groups, each with a piece of every part. A part with no name continues the
 * matrix of the part before it. */
typedef struct {
    const char *name;
    uint64_t groups; /* 0 if the parts simply follow one another */
    struct {
        const char *name;
        uint64_t rows;
    } parts[4];
} fusion;

/* Part of a vector, as a tensor of its own: a view's columns are all of the stored ones. */
static cf_view vector_range(cf_scope *scope, cf_view view, uint64_t first, uint64_t count)
{
    cf_tensor *const part = CF_COPY(scope, view.stored);

    part->offset += cf_dtype_size(part->payload.dtype, 1, first);
    part->payload.data += cf_dtype_size(part->payload.dtype, 1, first);
    part->payload.size = cf_dtype_size(part->payload.dtype, 1, count);
    part->dims[0] = part->payload.cols = count;
    return cf_view_of(part);
}

static void add_ranges(const splitter *t, cf_view view, const fusion *fused)
{
    uint64_t start = 0;

    for (size_t p = 0; p < CF_COUNT(fused->parts) && fused->parts[p].name; start += fused->parts[p++].rows)
        add(t,
            view.rank == 1 ? vector_range(t->scope, view, start, fused->parts[p].rows)
                           : cf_view_row_range(view, start, fused->parts[p].rows),
            cf_replaced(t->scope, view.name, fused->name, fused->parts[p].name));
}

static void add_interleaved(const splitter *t, cf_view view, const fusion *fused)
{
    const uint64_t group_rows = view.rows / fused->groups;
    uint64_t *next = CF_NEW(t->scope, uint64_t, view.rows);
    uint64_t start = 0;

    for (size_t p = 0; p < CF_COUNT(fused->parts); start += fused->parts[p++].rows) {
        if (fused->parts[p].name)
            add(t, cf_view_rows(view, next, 0),
                cf_replaced(t->scope, view.name, fused->name, fused->parts[p].name));
        for (uint64_t group = 0; group < fused->groups; group++)
            for (uint64_t row = 0; row < fused->parts[p].rows; row++)
                *next++ = group * group_rows + start + row;

        cf_view *const part = &t->views->items[t->views->count - 1];
        part->rows = part->dims[0] = (uint64_t)(next - part->row_map);
    }
}

static bool fits(cf_view view, const fusion *fused)
{
    const bool is_bias = view.rank == 1 && fused->groups == 0 && !cf_view_dtype(&view)->is_quantised;
    uint64_t group_rows = 0;

    for (size_t p = 0; p < CF_COUNT(fused->parts); p++) {
        if (fused->parts[p].name && fused->parts[p].rows == 0)
            return false;
        group_rows = cf_add(group_rows, fused->parts[p].rows);
    }
    return (view.rank == 2 || is_bias) && strstr(view.name, fused->name) &&
           cf_mul(cf_max(fused->groups, 1), group_rows) == view.dims[0];
}

static bool add_projections(const splitter *t, cf_view view)
{
    const cf_settings *const s = t->settings;
    const uint64_t groups = cf_max(s->linear.key_heads, 1), ratio = s->linear.value_heads / groups;
    const uint64_t keys = s->linear.key_dim, values = cf_mul(ratio, s->linear.value_dim);
    const uint64_t q = cf_mul(s->heads, s->head_dim), kv = cf_mul(s->kv_heads, s->head_dim);
    const uint64_t z = cf_mul(groups, values), half = view.dims[0] / 2;
    const fusion fusions[] = {
        {".in_proj_qkvz.",
         groups,
         {{".in_proj_qkv.", keys}, {NULL, keys}, {NULL, values}, {".in_proj_z.", values}}},
        {".in_proj_ba.", groups, {{".in_proj_b.", ratio}, {".in_proj_a.", ratio}}},
        {".in_proj_qkv_z.", 0, {{".in_proj_qkv.", cf_add(cf_mul(2 * groups, keys), z)}, {".in_proj_z.", z}}},
        {".in_proj_b_a.", 0, {{".in_proj_b.", half}, {".in_proj_a.", half}}},
        {".qkv_proj.", 0, {{".q_proj.", q}, {".k_proj.", kv}, {".v_proj.", kv}}},
        {".qkv_proj.", 0, {{".q_proj.", cf_mul(2, q)}, {".k_proj.", kv}, {".v_proj.", kv}}}, /* with a gate */
        {".gate_up_proj.", 0, {{".gate_proj.", half}, {".up_proj.", half}}},
    };

    for (const fusion *fused = fusions; fused < fusions + CF_COUNT(fusions); fused++)
        if (fits(view, fused)) {
            (fused->groups ? add_interleaved : add_ranges)(t, view, fused);
            return true;
        }
    return false;
}

void cf_add_unfused(cf_scope *scope, cf_views *views, cf_view view, const cf_settings *settings)
{
    const splitter t = {scope, settings, views};

    if (!cf_view_has_values(&view) || (!add_experts(&t, view) && !add_projections(&t, view)))
        add(&t, view, view.name);
}
