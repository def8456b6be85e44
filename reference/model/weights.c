/* Reading weights. CMF §9 blends skills as a weighted sum of their tensors, and assembles no model. The sum
 * is linear, so its terms are applied one by one, straight from the file. */
#include "reference/model/pass.h"

/* The product's own weights are not yet set. */
void cf_multiply_weight(cf_pass *pass, const cf_weight *weight, cf_product product)
{
    const cf_math *const math = pass->math;
    const size_t count = product.tokens * cf_weight_rows(weight);
    void *const out = product.out;

    cf_clear_values(math, out, count);
    if (cf_tensor_elements(weight->tensor) == 0) /* §11: a layer may be pruned to no neurons */
        return;
    if (weight->basis) {
        const size_t size = product.tokens * weight->tensor->payload.cols;
        void *const rotated = cf_scratch(pass, size);

        cf_copy_values(math, rotated, product.x, size);
        cf_rotate_inputs(pass, weight, rotated, product.tokens);
        product.x = rotated;
    }
    if (!weight->terms) {
        product.weights = &weight->tensor->payload;
        math->multiply(math, pass->scope, &product, 1);
        return;
    }

    CF_SCRATCH(scope, pass->scope);
    product.out = cf_alloc(scope, count, cf_value_size(math));
    for (const cf_blend_term *term = weight->terms; term->tensor; term++) {
        product.weights = &term->tensor->payload;
        math->multiply(math, pass->scope, &product, 1);
        math->add(math, out, product.out, term->share, count);
    }
}

void *cf_project(cf_pass *pass, const cf_weight *weight, const void *x, size_t tokens)
{
    void *const out = cf_scratch(pass, tokens * cf_weight_rows(weight));

    pass->schedule->project(pass, &(cf_projection){weight, x, out, tokens}, 1);
    return out;
}

/* Every dtype decodes to f32. */
static void decode(cf_pass *pass, void *out, const cf_tensor *tensor, uint64_t first, uint64_t count)
{
    const cf_math *const math = pass->math;
    float *const floats = math->is_f64 ? cf_scratch(pass, count) : out;

    math->ops.decode(&math->ops, floats, &tensor->payload, first, count);
    for (size_t i = 0; floats != out && i < count; i++)
        cf_set(math, out, i, floats[i]);
}

static void read_elements(cf_pass *pass, void *out, const cf_weight *weight, uint64_t first, uint64_t count)
{
    if (!weight->terms) {
        decode(pass, out, weight->tensor, first, count);
        return;
    }

    void *const part = cf_scratch(pass, count);
    cf_clear_values(pass->math, out, count);
    for (const cf_blend_term *term = weight->terms; term->tensor; term++) {
        decode(pass, part, term->tensor, first, count);
        pass->math->add(pass->math, out, part, term->share, count);
    }
}

void cf_read_row(cf_pass *pass, void *out, const cf_weight *weight, uint64_t row)
{
    read_elements(pass, out, weight, row * weight->tensor->payload.cols, weight->tensor->payload.cols);
    if (weight->basis)
        cf_unrotate_row(pass, weight, out);
}

void *cf_read_all(cf_pass *pass, const cf_weight *weight)
{
    void *const values = cf_scratch(pass, cf_tensor_elements(weight->tensor));

    read_elements(pass, values, weight, 0, cf_tensor_elements(weight->tensor));
    return values;
}

void cf_add_bias(cf_pass *pass, void *x, const cf_weight *bias)
{
    if (!bias->tensor)
        return;

    const size_t width = bias->tensor->payload.cols;
    const void *const values = cf_read_all(pass, bias);
    for (size_t t = 0; t < pass->tokens; t++)
        pass->math->add(pass->math, cf_value_at(pass->math, x, t * width), values, 1, width);
}

/* §2, norm_style: "qwen" scales by w, and "gemma" by 1 + w. */
void cf_normalise(cf_pass *pass, void *out, const void *x, size_t rows, const cf_weight *weight,
                  cf_norm_style style)
{
    const size_t width = weight->tensor->payload.cols;
    void *const scales = cf_read_all(pass, weight);

    for (size_t i = 0; style == CF_NORM_PLUS_ONE && i < width; i++)
        cf_set(pass->math, scales, i, 1 + cf_get(pass->math, scales, i));
    pass->math->normalise(pass->math,
                          &(cf_normalisation){x, out, scales, rows, width, (float)pass->settings->rms_eps});
}

void cf_normalise_unweighted(cf_pass *pass, void *out, const void *x, size_t rows, size_t width)
{
    void *const ones = cf_scratch(pass, width);

    for (size_t i = 0; i < width; i++)
        cf_set(pass->math, ones, i, 1);
    pass->math->normalise(pass->math,
                          &(cf_normalisation){x, out, ones, rows, width, (float)pass->settings->rms_eps});
}
