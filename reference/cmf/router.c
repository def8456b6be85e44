/* C38: the router, which chooses between the backbone and the skills that have a kind. */
#include "base/buffer.h"
#include "base/half.h"
#include "base/text.h"
#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"

#include <float.h>
#include <stdlib.h>

/* A descriptor is a subspace, like a skill's selection (§9). Distances compare only if all are taken at one
 * layer. */
static bool suits_router(cf_scope *scope, const cJSON *descriptor, uint64_t layer)
{
    static const cmf_member members[] = {
        {"phi_layer", WHOLE, true}, {"mean", TEXT, true},        {"basis", TEXT, true},
        {"rank", WHOLE, true},      {"err_mean", NUMBER, false}, {"err_std", NUMBER, false},
        {"holdout", TEXT, false},   {"holdout_n", WHOLE, false}, {0}};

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
    static const cmf_member members[] = {
        {"prefix_ids", WHOLES32, false},   {"suffix_ids", WHOLES32, false},    {"key_alpha", NUMBER, false},
        {"followup_alpha", NUMBER, false}, {"followup_margin", NUMBER, false}, {0}};
    const cJSON *const phi = cf_json_get(router, "phi");
    const char *const fault = cmf_member_fault(scope, phi, members);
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
        {!fault, fault},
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

bool cmf_is_router_class(const cJSON *record)
{
    return cf_json_get(record, "kind") && cf_json_get(record, "selection") && cf_json_text(record, "id") &&
           !CMF_SAYS(record, "status", "retired");
}

static void put_text(cf_buffer *out, const char *text)
{
    cf_buffer_append(out, cf_text_to_bytes(out->scope, text ? text : ""));
    cf_buffer_append_uint(out, 0, 1);
}

static void put_class(cf_buffer *out, const char *id, const cJSON *descriptor)
{
    static const char *const moments[] = {"err_mean", "err_std"};

    put_text(out, id);
    put_text(out, cf_json_text(descriptor, "metric"));
    cf_buffer_append_uint(out, cf_json_uint(descriptor, "phi_layer", 0), 8);
    cf_buffer_append_uint(out, cf_json_uint(descriptor, "rank", 0), 8);
    put_text(out, cf_json_text(descriptor, "mean"));
    put_text(out, cf_json_text(descriptor, "basis"));
    for (size_t i = 0; i < CF_COUNT(moments); i++) {
        const cJSON *const moment = cf_json_get(descriptor, moments[i]);

        cf_buffer_append_uint(out, moment != NULL, 1);
        if (moment)
            cf_buffer_append_uint(out, cf_f32_bits((float)moment->valuedouble), 4);
    }
    cf_buffer_append_uint(out, 0x1e, 1);
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(cf_json_text(*(const cJSON *const *)a, "id"), cf_json_text(*(const cJSON *const *)b, "id"));
}

uint64_t cmf_skills_hash(cf_scope *scope, const cf_ops *ops, const cJSON *header)
{
    const cJSON *const skills = cf_json_get(header, "skills");
    CF_SCRATCH(scratch, scope);
    cf_buffer out = {.scope = scratch};
    const cJSON **const classes = CF_NEW(out.scope, const cJSON *, (size_t)cJSON_GetArraySize(skills));
    size_t count = 0;

    CF_EACH_JSON (record, skills)
        if (cmf_is_router_class(record))
            classes[count++] = record;
    qsort(classes, count, sizeof *classes, compare_ids);
    put_text(&out, "cmf-skills-v2");
    put_class(&out, CMF_BACKBONE, cf_json_get(cf_json_get(header, "router"), "base"));
    for (size_t i = 0; i < count; i++)
        put_class(&out, cf_json_text(classes[i], "id"), cf_json_get(classes[i], "selection"));

    return cf_hash64(ops, cf_buffer_span(&out));
}

/* Neither fault keeps the file from opening. Each leaves every prompt to the backbone. */
static void read_classes(const cf_parser *p, cmf_file *file, const cJSON *router)
{
    const uint64_t found = cmf_skills_hash(p->scope, p->reading->ops, file->header);
    uint64_t stated = 0;

    file->backbone = CF_COPY(p->scope, &(cmf_skill){.id = CMF_BACKBONE, .record = router});

    const char *const fault =
        cmf_read_selection(p->scope, &file->sizes, cf_json_get(router, "base"), file->backbone);
    CF_CHECK(p->report, CMF_ROUTER_CURRENT, cmf_in(file, CMF_HEADER, "base"), !fault,
             "the router never chooses a skill, for in the backbone's descriptor %s", fault);
    cmf_parse_hash(cf_json_text(router, "skills_hash"), &stated);
    file->is_router_stale =
        !CF_CHECK(p->report, CMF_ROUTER_CURRENT, cmf_in(file, CMF_HEADER, "skills_hash"), found == stated,
                  "the router never chooses a skill: its descriptors hash to %016" PRIx64 ", not %016" PRIx64
                  ", so they changed after it was fitted",
                  found, stated);
}

/* "router" is the policy, and "routing" the constants that were calibrated for it. */
void cmf_read_router(const cf_parser *p, cmf_file *file)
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
    if (router && !fault)
        read_classes(p, file, router);
}
