#include "reference/model/routing.h"

#include "reference/model/infer.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_ENERGY 1e-12

/* §9: E = |r - B'Br|^2 / |phi|^2. With r = phi - mean and orthonormal rows B, the numerator is |r|^2 -
 * |Br|^2. */
double cf_skill_error(const cmf_skill *skill, const float *phi, size_t hidden)
{
    double energy = 0;
    double residue = 0;

    for (size_t i = 0; i < hidden; i++)
        energy += (double)phi[i] * phi[i];
    energy = fmax(energy, LEAST_ENERGY);

    const double scale = skill->scales_phi ? 1 / sqrt(energy) : 1;
    for (size_t i = 0; i < hidden; i++)
        residue += pow(scale * phi[i] - skill->mean[i], 2);
    for (uint64_t k = 0; k < skill->rank; k++) {
        double along = 0;

        for (size_t i = 0; i < hidden; i++)
            along += skill->basis[k * hidden + i] * (scale * phi[i] - skill->mean[i]);
        residue -= along * along;
    }
    return (residue < 0 ? 0 : residue) / (scale * scale * energy);
}

static int compare_fits(const void *left, const void *right)
{
    const cf_skill_fit *const a = left;
    const cf_skill_fit *const b = right;

    if (a->error != b->error)
        return a->error < b->error ? -1 : 1;
    return a->skill < b->skill ? -1 : 1;
}

cf_skill_fit *cf_route(cf_scope *scope, const cf_math *math, const cf_model *backbone, const cmf_file *file,
                       const uint32_t *tokens, size_t token_count, size_t *fit_count)
{
    const size_t hidden = backbone->settings.hidden;
    cf_skill_fit *fits = NULL;
    size_t count = 0;
    size_t visits = 0;

    if (file && file->features & CMF_FEATURE_ROUTER)
        cf_fail(CF_UNSUPPORTED, "the file's router is unsupported: name the skill instead");
    for (size_t i = 0; file && i < file->skill_count; i++)
        if (file->skills[i].is_routable) {
            CF_PUSH(scope, fits, count)->skill = &file->skills[i];
            visits = cf_max(visits, file->skills[i].phi_layer + 1);
        }
    if (count == 0)
        cf_fail(CF_UNSUPPORTED, "the file has no skill with a selection descriptor to route by");

    const float *const phis = cf_mean_outputs(scope, math, backbone, tokens, token_count, visits);
    for (size_t i = 0; i < count; i++) {
        fits[i].error = cf_skill_error(fits[i].skill, phis + fits[i].skill->phi_layer * hidden, hidden);
        if (!isfinite(fits[i].error))
            cf_fail(CF_INVALID, "routing failed: layer %" PRIu64 " gives values that are not finite",
                    fits[i].skill->phi_layer);
    }
    qsort(fits, count, sizeof *fits, compare_fits);
    *fit_count = count;
    return fits;
}

cf_skill_share *cf_soft_shares(cf_scope *scope, const cf_skill_fit *fits, size_t count, double temperature)
{
    cf_skill_share *const shares = CF_NEW(scope, cf_skill_share, count);
    float *const merits = CF_NEW(scope, float, count);

    for (size_t i = 0; i < count; i++)
        merits[i] = (float)((fits[0].error - fits[i].error) / temperature);
    cf_softmax(merits, count);
    for (size_t i = 0; i < count; i++)
        shares[i] = (cf_skill_share){fits[i].skill->id, merits[i]};
    return shares;
}
