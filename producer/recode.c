#include "producer/recode.h"

#include "base/buffer.h"
#include "base/half.h"
#include "base/text.h"
#include "producer/encode/encode.h"

#include <strings.h>

static bool is_copy(const cf_new_tensor *tensor)
{
    return tensor->dtype == tensor->view.stored->payload.dtype && cf_view_is_whole(&tensor->view);
}

cf_span cf_recode(cf_scope *scope, const cf_ops *ops, const cf_new_tensor *tensor)
{
    if (is_copy(tensor))
        return cf_tensor_bytes(tensor->view.stored);

    const cf_payload values = cf_view_payload(scope, ops, &tensor->view);
    cf_encoding encoding = tensor->encoding;
    encoding.tensor_name = tensor->view.name;

    const cf_payload encoded = cf_encode(scope, ops, tensor->dtype, &values, &encoding);
    return (cf_span){encoded.data, encoded.size};
}

cf_tensor cf_new_tensor_describe(const cf_new_tensor *tensor)
{
    const cf_view *const view = &tensor->view;
    cf_tensor described = {.name = view->name, .dtype_id = tensor->dtype->id, .rank = view->rank};

    memcpy(described.dims, view->dims, sizeof described.dims);
    cf_tensor_set_matrix(&described, CF_LAST_DIM_FASTEST);
    described.payload.dtype = tensor->dtype;
    described.payload.size =
        is_copy(tensor) ? view->stored->payload.size : cf_dtype_size(tensor->dtype, view->rows, view->cols);
    return described;
}

/* Small matrices whose errors are magnified: they choose experts, or feed an exponential. */
static bool is_delicate(const char *name)
{
    static const char *const endings[] = {".mlp.gate.weight",        ".shared_expert_gate.weight",
                                          ".g_proj.weight",          ".in_proj_a.weight",
                                          ".in_proj_b.weight",       ".conv1d.weight",
                                          ".short_conv.conv.weight", ".desc.u"};

    for (size_t i = 0; i < CF_COUNT(endings); i++)
        if (cf_ends_with(name, endings[i]))
            return true;
    return false;
}

const cf_dtype *cf_cmf_dtype_for(const cf_view *view, const cf_dtype *wanted)
{
    cf_payload shape = view->stored->payload;

    if (shape.dtype && shape.dtype->is_raw) {
        if (shape.dtype->family != CF_DTYPES_CMF)
            cf_fail(CF_UNSUPPORTED, "CMF has no dtype for %s, which holds %s", view->stored->name,
                    shape.dtype->name);
        return shape.dtype;
    }
    shape.rank = view->rank;
    shape.rows = view->rows;
    shape.cols = view->cols;
    return cf_dtype_for(wanted->is_quantised && is_delicate(view->name) ? &cmf_f16 : wanted, &shape);
}

static bool fits_f16(const cf_ops *ops, const cf_view *view)
{
    const uint64_t elements = cf_view_elements(view);
    float values[256];

    for (uint64_t first = 0; first < elements; first += CF_COUNT(values)) {
        const uint64_t count = cf_min(CF_COUNT(values), elements - first);

        cf_view_read(ops, values, view, first, count);
        for (uint64_t i = 0; i < count; i++)
            if (cf_f16_to_f32(cf_f32_to_f16(values[i])) != values[i])
                return false;
    }
    return true;
}

/* f16 for a vector if that holds it exactly, as §3.2 asks. */
static const cf_dtype *exact_dtype(const cf_ops *ops, const cf_view *view)
{
    const cf_dtype *const stored = cf_view_dtype(view);

    cf_payload_require_decodable(&view->stored->payload, view->stored->name);
    if (cf_cmf_dtype_for(view, &cmf_f32) == &cmf_f16 && fits_f16(ops, view))
        return &cmf_f16;
    if (stored->is_quantised || stored == &p64_f64 || view->values != CF_AS_STORED)
        return &cmf_f32;
    return cf_dtype_by_name(CF_DTYPES_CMF, stored->name);
}

const cf_dtype *cf_cmf_dtype_chosen(const cf_ops *ops, const cf_view *view, const cf_dtype *wanted)
{
    const cf_dtype *const stored = cf_view_dtype(view);
    const cf_dtype *const usual = wanted ? cf_cmf_dtype_for(view, wanted) : NULL;

    if (stored->family == CF_DTYPES_CMF && (!wanted || stored->is_raw))
        return stored;
    /* Whoever asks for f32 does not want the norms rounded. */
    return !wanted || (wanted == &cmf_f32 && usual != wanted) ? exact_dtype(ops, view) : usual;
}

const cf_dtype *cf_dtype_named(cf_scope *scope, cf_dtype_family family, const char *name)
{
    static const struct {
        const char *name;
        const cf_dtype *dtype;
    } aliases[] = {
        {"q8", &cmf_q8_row}, {"q4", &cmf_q4_block}, {"q4t", &cmf_q4_tiled}, {"soa", &p64_q4_k_soa}};
    cf_nearest nearest = {.typed = name};
    cf_buffer names = {.scope = scope};
    const cf_dtype *dtype;

    for (size_t i = 0; i < CF_COUNT(aliases); i++)
        if (aliases[i].dtype->family == family && strcasecmp(name, aliases[i].name) == 0)
            return aliases[i].dtype;
    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (dtype->family != family || !cf_has_encoder(dtype) || dtype->is_raw)
            continue;
        if (strcasecmp(name, dtype->name) == 0)
            return dtype;
        cf_nearest_offer(&nearest, dtype->name);
        cf_buffer_printf(&names, "%s%s", names.size ? ", " : "", dtype->name);
    }
    cf_fail(CF_USAGE, "we write no dtype %s in this format (only %s)%s", name, cf_buffer_text(&names),
            cf_nearest_hint(scope, &nearest));
}
