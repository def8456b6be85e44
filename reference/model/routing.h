/* CMF §9: which skill a prompt belongs to. */
#ifndef CF_REFERENCE_MODEL_ROUTING_H
#define CF_REFERENCE_MODEL_ROUTING_H

#include "reference/model/model.h"

typedef struct {
    const cmf_skill *skill;
    double error; /* E: how much of the prompt's phi lies outside the skill's subspace */
} cf_skill_fit;

/* E for a routable skill, given the mean output of its phi_layer. */
double cf_skill_error(const cmf_skill *skill, const float *phi, size_t hidden);

/* The routable skills, best first; ties keep the registry's order. backbone has no skill and no mask.
 * Fails with CF_USAGE if there is none. */
cf_skill_fit *cf_route(cf_scope *scope, const cf_math *math, const cf_model *backbone, const cmf_file *file,
                       const uint32_t *tokens, size_t token_count, size_t *fit_count);

/* softmax(-E / temperature) over the fits, which are best first. */
cf_skill_share *cf_soft_shares(cf_scope *scope, const cf_skill_fit *fits, size_t count, double temperature);

#endif
