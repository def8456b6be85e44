/* C38, Prism. With D the signs for a vector's width, and T the Sylvester-Hadamard transform of each block
 * over the root of its length, a listed matrix W gives W * T(D * x), and a row z of the embedding means D *
 * T(z). */
#include "base/half.h"
#include "reference/cmf/model.h"
#include "reference/model/binder.h"
#include "reference/model/names.h"
#include "reference/model/pass.h"

#include <math.h>

struct cf_prism {
    cmf_name_set forward, inverse, affine;
    uint64_t *widths;
    cf_rotated_basis *bases; /* one for each width */
    size_t count;
};

/* The parser has found the block sound. */
void cf_read_prism(cf_binder *b, const cJSON *block)
{
    cf_prism *const prism = CF_NEW(b->scope, cf_prism, 1);
    const cJSON *const widths = cf_json_get(block, "widths");
    float *signs = NULL;
    size_t count = 0;

    CF_EACH_JSON (item, cf_json_get(block, "signs"))
        *CF_PUSH(b->scope, signs, count) = (float)item->valuedouble;
    *prism = (cf_prism){cmf_prism_names(b->scope, block, "forward_weight_names"),
                        cmf_prism_names(b->scope, block, "inverse_weight_names"),
                        cmf_prism_names(b->scope, cf_json_get(block, "affine"), "target_names"),
                        CF_NEW(b->scope, uint64_t, (size_t)cJSON_GetArraySize(widths)),
                        CF_NEW(b->scope, cf_rotated_basis, (size_t)cJSON_GetArraySize(widths)),
                        0};
    CF_EACH_JSON (item, widths) {
        prism->bases[prism->count] = (cf_rotated_basis){signs, cf_json_uint(block, "block_size", 1)};
        signs += prism->widths[prism->count++] = (uint64_t)item->valuedouble;
    }
    b->prism = prism;
    b->model->settings.rounds_rotated_inputs = cJSON_IsTrue(cf_json_get(block, "activation_f16"));
}

static const cf_rotated_basis *basis_for(cf_binder *b, const cf_tensor *tensor)
{
    size_t i = 0;

    while (i < b->prism->count && b->prism->widths[i] != tensor->payload.cols)
        i++;
    if (CF_CHECK(b->report, MODEL_SETTING, ((cf_place){CF_NOWHERE, NULL, tensor->name}), i < b->prism->count,
                 "the model cannot run: prism_hadamard has no signs for rows of %" PRIu64,
                 tensor->payload.cols))
        return &b->prism->bases[i];
    b->fault_count++;
    return NULL;
}

/* The embedding is rotated whether or not it is listed. */
cf_weight cf_with_prism(cf_binder *b, cf_weight weight)
{
    if (!b->prism)
        return weight;

    const char *const name = weight.tensor->name;
    const cf_place place = {CF_NOWHERE, NULL, name};
    const bool is_embedding = strcmp(name, CF_EMBEDDING_NAME) == 0;
    const bool is_forward = cmf_name_set_holds(b->prism->forward, name);

    CF_CHECK(b->report, MODEL_UNSUPPORTED, place,
             is_embedding || !cmf_name_set_holds(b->prism->inverse, name),
             "an inverse rotation of any tensor but the embedding is unsupported");
    if (!is_embedding && !is_forward)
        return weight;
    CF_CHECK(b->report, MODEL_UNSUPPORTED, place, !weight.terms && weight.tensor->rank == 2,
             "rotating a blend of skills, or what is no matrix, is unsupported");
    if (!weight.tensor->payload.dtype || !weight.tensor->payload.dtype->is_quantised)
        cf_assume(b, "%.200s is rotated, as the header says, though upstream rotates only what is quantised",
                  name);
    weight.basis = basis_for(b, weight.tensor);
    if (cmf_name_set_holds(b->prism->affine, name)) {
        cf_tensor *const shifted = CF_COPY(b->scope, weight.tensor);

        shifted->payload.dtype = &cmf_q2tp_affine;
        weight.tensor = shifted;
    }
    return weight;
}

static void change_signs(const cf_math *math, const cf_rotated_basis *basis, void *x, size_t width)
{
    for (size_t i = 0; i < width; i++)
        cf_set(math, x, i, cf_get(math, x, i) * basis->signs[i]);
}

/* Sylvester's matrix of order 2n is [H H; H -H], where H is that of order n. */
static void transform(const cf_math *math, const cf_rotated_basis *basis, void *x, size_t width)
{
    const double scale = 1 / sqrt((double)basis->block);

    for (size_t half = 1; half < basis->block; half *= 2)
        for (size_t start = 0; start < width; start += 2 * half)
            for (size_t i = start; i < start + half; i++) {
                const double upper = cf_get(math, x, i);
                const double lower = cf_get(math, x, i + half);

                cf_set(math, x, i, upper + lower);
                cf_set(math, x, i + half, upper - lower);
            }
    for (size_t i = 0; i < width; i++)
        cf_set(math, x, i, cf_get(math, x, i) * scale);
}

static void round_if_asked(const cf_pass *pass, void *x, size_t width)
{
    for (size_t i = 0; pass->settings->rounds_rotated_inputs && i < width; i++)
        cf_set(pass->math, x, i, cf_f16_to_f32(cf_f32_to_f16((float)cf_get(pass->math, x, i))));
}

void cf_rotate_inputs(const cf_pass *pass, const cf_weight *weight, void *x, size_t rows)
{
    const size_t width = weight->tensor->payload.cols;

    for (size_t t = 0; t < rows; t++) {
        void *const row = cf_value_at(pass->math, x, t * width);

        change_signs(pass->math, weight->basis, row, width);
        transform(pass->math, weight->basis, row, width);
        round_if_asked(pass, row, width);
    }
}

void cf_unrotate_row(const cf_pass *pass, const cf_weight *weight, void *row)
{
    const size_t width = weight->tensor->payload.cols;

    round_if_asked(pass, row, width);
    transform(pass->math, weight->basis, row, width);
    change_signs(pass->math, weight->basis, row, width);
    round_if_asked(pass, row, width);
}
