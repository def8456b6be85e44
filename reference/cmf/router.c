/* C38: the router, which chooses between the backbone and the skills that have a kind. */
#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"

#include <float.h>

/* A descriptor is a subspace, like a skill's selection (§9). Distances compare only if all are taken at one
 * layer. */
static bool suits_router(cf_scope *scope, const cJSON *descriptor, uint64_t layer)
{
    static const cmf_member members[] = {
        {"phi_layer", WHOLE, true}, {"mean", TEXT, true}, {"basis", TEXT, true}, {"rank", WHOLE, true}, {0}};

    return !cmf_member_fault(scope, descriptor, members) && CMF_SAYS(descriptor, "metric", "mse_unit") &&
           cf_json_uint(descriptor, "phi_layer", 0) == layer;
}

/* The router's own descriptors: the backbone's, and those for follow-up and keyless requests. */
static bool has_suitable_descriptors(cf_scope *scope, const cJSON *router, uint64_t layer)
{
    const cJSON *const followup = cf_json_get(router, "followup");
    const cJSON *const followed = cf_json_get(followup, "skills");
    const cJSON *const keyless = cf_json_get(router, "keyless");

    CF_EACH_JSON (descriptor, followed)
        if (!suits_router(scope, descriptor, layer))
            return false;
    return suits_router(scope, cf_json_get(router, "base"), layer) &&
           (!followup || suits_router(scope, cf_json_get(followup, "base"), layer)) &&
           (!keyless || (suits_router(scope, cf_json_get(keyless, "fact"), layer) &&
                         suits_router(scope, cf_json_get(keyless, "chat"), layer)));
}

/* The choice is made at that layer, so a skill may change only later ones. */
static bool has_suitable_skills(cf_scope *scope, const cmf_file *file, uint64_t layer)
{
    for (size_t i = 0; i < file->skill_count; i++) {
        const cJSON *const record = file->skills[i].record;
        const cJSON *const selection = cf_json_get(record, "selection");

        if (selection && cf_json_get(record, "kind") &&
            !(suits_router(scope, selection, layer) &&
              cmf_all_within(cf_json_get(record, "layers"), cf_add(layer, 1), UINT64_MAX)))
            return false;
    }
    return true;
}

static const char *router_fault(cf_scope *scope, const cmf_file *file, const cJSON *router)
{
    const cJSON *const phi = cf_json_get(router, "phi");
    const uint64_t layer = cf_json_uint(phi, "layer", UINT64_MAX);
    const double margin = cf_json_number(router, "margin", -1);
    uint64_t hash;
    const cmf_rule rules[] = {
        {cf_json_uint(router, "version", 0) == 2, "version must be 2"},
        {CMF_SAYS(router, "policy", "backbone_gated"), "policy must be backbone_gated"},
        {CMF_SAYS(router, "granularity", "request"), "granularity must be request"},
        {layer < file->sizes.layers, "phi.layer must be one of the model's layers"},
        {CMF_SAYS(phi, "pool", "span_mean", "key_span"), "phi.pool must be span_mean or key_span"},
        {CMF_SAYS(phi, "norm", "unit"), "phi.norm must be unit"},
        {margin >= 0 && margin <= FLT_MAX, "margin must be a finite number, zero or more"},
        {cmf_parse_hash(cf_json_text(router, "skills_hash"), &hash),
         "skills_hash must be a hash in hexadecimal"},
        {has_suitable_descriptors(scope, router, layer),
         "each descriptor must be whole, with the metric mse_unit and phi.layer as its phi_layer"},
        {has_suitable_skills(scope, file, layer),
         "each skill with a kind must be selected by mse_unit at phi.layer, and change only later layers"},
    };

    return cmf_first_fault(rules, CF_COUNT(rules));
}

/* "router" is the policy, and "routing" the constants that were calibrated for it. */
void cmf_check_router(const cf_parser *p, const cmf_file *file)
{
    static const cmf_member calibration[] = {{"temperature", NUMBER, true},
                                             {"novelty_theta", NUMBER, true},
                                             {"samples", WHOLE, true},
                                             {"target_fpr", NUMBER, true},
                                             {0}};
    const cJSON *const router = cf_json_get(file->header, "router");
    const cJSON *const routing = cf_json_get(file->header, "routing");
    const char *const fault = router ? router_fault(p->scope, file, router) : NULL;
    const char *const routing_fault = routing ? cmf_member_fault(p->scope, routing, calibration) : NULL;

    CF_CHECK(p->report, CMF_ROUTER_RECORD, cmf_in(file, CMF_HEADER, "router"), !fault,
             "the router is unsound: %s", fault);
    CF_CHECK(p->report, CMF_ROUTER_RECORD, cmf_in(file, CMF_HEADER, "routing"), !routing_fault,
             "in routing, %s", routing_fault);
}
