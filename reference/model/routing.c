#include "reference/model/routing.h"

#include "reference/cmf/members.h"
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
    /* §9 keeps the registry's order. Of a router's classes, the backbone comes first, and then each by id. */
    if (a->is_backbone || b->is_backbone)
        return b->is_backbone - a->is_backbone;
    return cf_json_get(a->skill->record, "kind") ? strcmp(a->skill->id, b->skill->id)
           : a->skill < b->skill                 ? -1
                                                 : 1;
}

/* C38: a router puts its prefix_ids before the message, and takes phi over the message alone. Its suffix_ids
 * come after that, and so change nothing. */
static const float *phis_of(cf_scope *scope, const cf_math *math, const cf_model *backbone,
                            const cmf_file *file, const uint32_t *message, size_t count, size_t visits)
{
    const cJSON *const phi = cf_json_get(cf_json_get(file->header, "router"), "phi");
    const cJSON *const prefix = cf_json_get(phi, "prefix_ids");
    const size_t first = (size_t)cJSON_GetArraySize(prefix);
    uint32_t *const tokens = CF_NEW(scope, uint32_t, first + count);
    size_t at = 0;

    if (CMF_SAYS(phi, "pool", "key_span"))
        cf_fail(CF_UNSUPPORTED, "a router whose phi.pool is key_span is unsupported: name the skill instead");
    if (count == 0)
        cf_fail(CF_USAGE, "there are no tokens to route");
    CF_EACH_JSON (id, prefix)
        tokens[at++] = (uint32_t)id->valuedouble;
    memcpy(tokens + first, message, count * sizeof *tokens);
    return cf_mean_outputs(scope, math, backbone, tokens, first, first + count, visits);
}

cf_skill_fit *cf_route(cf_scope *scope, const cf_math *math, const cf_model *backbone, const cmf_file *file,
                       const uint32_t *tokens, size_t token_count, size_t *fit_count)
{
    const size_t hidden = backbone->settings.hidden;
    cf_skill_fit *fits = NULL;
    size_t count = 0;
    size_t visits = 0;

    if (file && file->backbone && file->backbone->has_descriptor) {
        *CF_PUSH(scope, fits, count) = (cf_skill_fit){.skill = file->backbone, .is_backbone = true};
        visits = file->backbone->phi_layer + 1;
    }
    for (size_t i = 0; file && i < file->skill_count; i++)
        if (file->skills[i].is_routable) {
            CF_PUSH(scope, fits, count)->skill = &file->skills[i];
            visits = cf_max(visits, file->skills[i].phi_layer + 1);
        }
    if (count == 0)
        cf_fail(CF_UNSUPPORTED, "the file has no skill with a selection descriptor to route by");

    const float *const phis = phis_of(scope, math, backbone, file, tokens, token_count, visits);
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

/* C38: how unlike the best class's own prompts this one is, from 0 to 1. There are at least two fits. */
static double novelty(const cf_skill_fit *fits, size_t count, double temperature)
{
    const double z = (fits[0].error - fits[0].skill->error_mean) / fmax(fits[0].skill->error_deviation, 1e-4);
    const double lead = 1 / (1 + fits[0].error) - 1 / (1 + fits[1].error);
    double sum = 0; /* the best class's share of the softmax is its inverse */

    for (size_t i = 0; i < count; i++)
        sum += exp((fits[0].error - fits[i].error) / fmax(temperature, 1e-3));
    return 0.5 / (1 + exp(-z)) + 0.25 / (1 + 8 * lead) + 0.25 * (1 - 1 / sum);
}

const char *cf_why_backbone(const cmf_file *file, const cf_skill_fit *fits, size_t count)
{
    const cJSON *const calibration = cf_json_get(file->header, "routing");
    const cJSON *const best = fits[0].skill->record;
    const cf_skill_fit *backbone = fits;

    if (!file->backbone)
        return NULL;
    if (file->is_router_stale || !file->backbone->has_descriptor || !calibration)
        return "the router is not fitted to this file's skills";
    while (!backbone->is_backbone)
        backbone++;
    if (backbone == fits)
        return "it fits best";

    const cmf_rule rules[] = {
        {CMF_SAYS(best, "status", "active"), "the skill that fits best is not active"},
        {CMF_SAYS(cf_json_get(best, "gate"), "status", "measured"),
         "the skill that fits best has no measured gate"},
        {novelty(fits, count, cf_json_number(calibration, "temperature", 1)) <=
             cf_json_number(calibration, "novelty_theta", 0),
         "the prompt is unlike those that the router was fitted to"},
        {fits[0].error + cf_json_number(file->backbone->record, "margin", 0) < backbone->error,
         "no skill beats it by the router's margin"},
    };
    return cmf_first_fault(rules, CF_COUNT(rules));
}

cf_skill_share *cf_soft_shares(cf_scope *scope, const cmf_file *file, const cf_skill_fit *fits, size_t count,
                               double temperature)
{
    if (file->backbone)
        cf_fail(CF_UNSUPPORTED, "the file's router chooses one skill or none: it makes no blends");

    cf_skill_share *const shares = CF_NEW(scope, cf_skill_share, count);
    float *const merits = CF_NEW(scope, float, count);

    for (size_t i = 0; i < count; i++)
        merits[i] = (float)((fits[0].error - fits[i].error) / temperature);
    cf_softmax(merits, count);
    for (size_t i = 0; i < count; i++)
        shares[i] = (cf_skill_share){fits[i].skill->id, merits[i]};
    return shares;
}
