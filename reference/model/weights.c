/* Reading weights. A blend is linear, so its terms are applied one by one, straight from the file. */
#include "reference/model/pass.h"

static cf_product product_of(const cf_pass *pass, const cf_projection *p, const cf_tensor *tensor, float *out)
{
    const size_t precise = pass->opening.length - cf_min(pass->position, pass->opening.length);

    return (cf_product){&tensor->payload, p->x, out, p->tokens, p->is_selection ? 0 : precise};
}

static void project_blend(cf_pass *pass, const cf_projection *p)
{
    const size_t count = p->tokens * cf_weight_rows(p->weight);
    float *const part = cf_scratch(pass, count);

    memset(p->out, 0, count * sizeof(float));
    for (const cf_blend_term *term = p->weight->terms; term->tensor; term++) {
        const cf_product product = product_of(pass, p, term->tensor, part);

        pass->math->multiply(pass->math, pass->scope, &product, 1);
        pass->math->add(pass->math, p->out, part, term->share, count);
    }
    pass->slots_taken--;
}

void cf_project(cf_pass *pass, const cf_projection *projections, size_t count)
{
    cf_product products[64];
    size_t ready = 0;

    for (const cf_projection *p = projections; p < projections + count; p++) {
        const cf_tensor *const tensor = p->weight->tensor;

        if (tensor && cf_tensor_elements(tensor) == 0) /* a layer may be pruned to nothing */
            memset(p->out, 0, p->tokens * tensor->payload.rows * sizeof(float));
        else if (p->weight->terms)
            project_blend(pass, p);
        else if (tensor)
            products[ready++] = product_of(pass, p, tensor, p->out);

        if (ready == CF_COUNT(products) || (ready && p + 1 == projections + count)) {
            pass->math->multiply(pass->math, pass->scope, products, ready);
            ready = 0;
        }
    }
}

float *cf_project_one(cf_pass *pass, const cf_weight *weight, const float *x)
{
    float *const out = cf_scratch(pass, pass->tokens * cf_weight_rows(weight));

    cf_project(pass, &(cf_projection){weight, x, out, .tokens = pass->tokens}, 1);
    return out;
}

static void read_elements(cf_pass *pass, float *out, const cf_weight *weight, uint64_t first, uint64_t count)
{
    const cf_ops *const ops = &pass->math->ops;

    if (!weight->terms) {
        ops->decode(ops, out, &weight->tensor->payload, first, count);
        return;
    }

    float *const part = cf_scratch(pass, count);
    memset(out, 0, count * sizeof(float));
    for (const cf_blend_term *term = weight->terms; term->tensor; term++) {
        ops->decode(ops, part, &term->tensor->payload, first, count);
        pass->math->add(pass->math, out, part, term->share, count);
    }
    pass->slots_taken--;
}

void cf_read_row(cf_pass *pass, float *out, const cf_weight *weight, uint64_t row)
{
    read_elements(pass, out, weight, row * weight->tensor->payload.cols, weight->tensor->payload.cols);
}

float *cf_read_all(cf_pass *pass, const cf_weight *weight)
{
    float *const values = cf_scratch(pass, cf_tensor_elements(weight->tensor));

    read_elements(pass, values, weight, 0, cf_tensor_elements(weight->tensor));
    return values;
}

void cf_add_bias(cf_pass *pass, float *x, const cf_weight *bias)
{
    if (!bias->tensor)
        return;

    const size_t width = bias->tensor->payload.cols;
    const float *const values = cf_read_all(pass, bias);
    for (size_t t = 0; t < pass->tokens; t++)
        pass->math->add(pass->math, x + t * width, values, 1, width);
    pass->slots_taken--;
}

void cf_normalise(cf_pass *pass, float *out, const float *x, size_t rows, const cf_weight *weight,
                  cf_norm_style style)
{
    const size_t width = weight->tensor->payload.cols;
    float *const scales = cf_read_all(pass, weight);

    for (size_t i = 0; style == CF_NORM_PLUS_ONE && i < width; i++)
        scales[i] += 1;
    pass->math->normalise(pass->math,
                          &(cf_normalisation){x, out, scales, rows, width, (float)pass->settings->rms_eps});
    pass->slots_taken--;
}
