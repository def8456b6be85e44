/* The lists and signs of a Prism model. Seeded weights are as good in one basis as in another, so they stay.
 */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "reference/model/names.h"

/* Not every quantised matrix is rotated. */
static const char unlisted[] = "model.layers.0.self_attn.o_proj.weight";

void tiny_describe_prism(tiny_model *m)
{
    if (!cf_json_get(m->arch, "prism_hadamard"))
        return;

    cJSON *const arch = cf_json_copy(m->scope, m->arch);
    cJSON *const prism =
        cf_json_put_literal(m->scope, cJSON_GetObjectItemCaseSensitive(arch, "prism_hadamard"),
                            "'version':1,'transform':'normalized-sylvester-walsh-hadamard','axis':'input-"
                            "last-dimension','sign_mode':'explicit'");
    cJSON *const affine = cJSON_GetObjectItemCaseSensitive(prism, "affine");
    cJSON *const widths = cf_json_put_array(prism, "widths");
    cJSON *const signs = cf_json_put_array(prism, "signs");
    cJSON *const forward = cf_json_put_array(prism, "forward_weight_names");
    cJSON *const inverse = cf_json_put_array(prism, "inverse_weight_names");
    cJSON *const targets = affine ? cf_json_put_array(affine, "target_names") : NULL;
    cf_random random = tiny_random(m->row, "signs");

    cf_json_put_uint(widths, NULL, m->settings.intermediate);
    cf_json_put_uint(widths, NULL, m->settings.hidden);
    for (uint64_t i = 0; i < m->settings.intermediate + m->settings.hidden; i++)
        cf_json_put_number(signs, NULL, cf_random_below(&random, 2) ? 1 : -1);
    for (const cf_tensor *t = m->tensors; t < m->tensors + m->count; t++) {
        if (!t->payload.dtype->is_quantised || strcmp(t->name, unlisted) == 0)
            continue;
        cf_json_put_text(strcmp(t->name, CF_EMBEDDING_NAME) == 0 ? inverse : forward, NULL,
                         cf_sprintf(m->scope, "language_model.%s", t->name));
        if (affine && t->payload.dtype == &cmf_q2tp)
            cf_json_put_text(targets, NULL, t->name);
    }
    if (affine)
        cf_json_put_literal(m->scope, affine,
                            "'version':1,'profile':'q2tp_affine','group_size':32,'correction_scale':0.5");
    m->arch = arch;
}
