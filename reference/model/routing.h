/* CMF §9: which skill a prompt belongs to. */
#ifndef CF_REFERENCE_MODEL_ROUTING_H
#define CF_REFERENCE_MODEL_ROUTING_H

#include "reference/model/model.h"

typedef struct {
    const cmf_skill *skill;
    double error;     /* E: how much of the prompt's phi lies outside the skill's subspace */
    bool is_backbone; /* which a router weighs beside the skills */
} cf_skill_fit;

/* E for a routable skill, given the mean output of its phi_layer. */
double cf_skill_error(const cmf_skill *skill, const float *phi, size_t hidden);

/* The routable skills, best first, with the backbone if the file has a router. backbone has no skill and no
 * mask. Fails with CF_UNSUPPORTED if there is none. */
cf_skill_fit *cf_route(cf_scope *scope, const cf_math *math, const cf_model *backbone, const cmf_file *file,
                       const uint32_t *tokens, size_t token_count, size_t *fit_count);

/* Why the file's router leaves a prompt with these fits to the backbone. NULL if the first of them runs. */
const char *cf_why_backbone(const cmf_file *file, const cf_skill_fit *fits, size_t count);

/* softmax(-E / temperature) over the fits, which are best first. A file with a router has no blends. */
cf_skill_share *cf_soft_shares(cf_scope *scope, const cmf_file *file, const cf_skill_fit *fits, size_t count,
                               double temperature);

#endif
