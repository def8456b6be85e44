/* A genome, its skills with a kind, and the router that a row's header may start. */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/buffer.h"
#include "base/crypto.h"
#include "base/half.h"
#include "base/json_literal.h"
#include "base/text.h"
#include "reference/cmf/file.h"

#include <math.h>

#define LAST_FFN "model.layers.1.mlp."
#define MEASURED "'gate':{'status':'measured'}"

enum { BACKBONES_TOKEN = 40, FAR = 64 };

/* Each replaces the last FFN, and is at home with two tokens. */
static const struct {
    const char *id, *state;
    uint64_t first_token;
} replacing[] = {{"prose", "'status':'active'," MEASURED, 10},
                 {"code", "'status':'active','gate':{'status':'draft'}", 20},
                 {"maths", "'status':'quarantine'," MEASURED, 30},
                 {"old", "'status':'retired'," MEASURED, 10}};

/* Each adds an expert to the first layer. Only "grown" is ever chosen, in place of the trunk's first. */
static const struct {
    const char *id, *state;
    float bias, shell;
} appending[] = {{"untried", "'status':'quarantine'", FAR, FAR *FAR},
                 {"grown", "'status':'active'", 0, FAR *FAR},
                 {"narrow", "'status':'active'", FAR, 1}};

void tiny_add_skills_with_kinds(tiny_model *m)
{
    for (size_t i = 0; m->row->later & TINY_REPLACING && i < CF_COUNT(replacing); i++) {
        const tiny_model other = tiny_reseeded(m, 1 + (uint32_t)i);

        for (const cf_tensor *t = other.tensors; t < other.tensors + other.count; t++)
            if (cf_after_prefix(t->name, LAST_FFN))
                tiny_add_copy(m, cf_sprintf(m->scope, "skill.%s.", replacing[i].id), t);
    }
    for (size_t i = 0; m->row->later & TINY_APPENDING && i < CF_COUNT(appending); i++) {
        const char *const prefix = cf_sprintf(m->scope, "skill.%s.model.layers.0.mlp.experts.%" PRIu64 ".",
                                              appending[i].id, m->settings.moe.experts + i);

        tiny_add_resonant_expert(m, prefix, 0, appending[i].bias);
        tiny_add_scalar(m, prefix, "desc.shell", appending[i].shell);
    }
}

/* Its mean is the direction of two tokens' embeddings, and its basis the first channel. */
static void put_descriptor(const tiny_model *m, cJSON *descriptor, uint64_t first_token)
{
    const size_t hidden = m->settings.hidden;
    const float *const home = m->embedding + first_token * hidden;
    cf_buffer mean = {.scope = m->scope};
    cf_buffer basis = {.scope = m->scope};
    float energy = 0;

    for (size_t i = 0; i < hidden; i++)
        energy += (home[i] + home[hidden + i]) * (home[i] + home[hidden + i]);
    for (size_t i = 0; i < hidden; i++) {
        cf_buffer_append_uint(&mean, cf_f32_to_f16((home[i] + home[hidden + i]) / sqrtf(energy)), 2);
        cf_buffer_append_uint(&basis, cf_f32_to_f16(i == 0 ? 1 : 0), 2);
    }
    cf_json_put_literal(m->scope, descriptor,
                        "'metric':'mse_unit','phi_layer':0,'rank':1,'err_mean':1.25,'err_std':0.5");
    cf_json_put_text(descriptor, "mean", cf_base64(m->scope, cf_buffer_span(&mean)));
    cf_json_put_text(descriptor, "basis", cf_base64(m->scope, cf_buffer_span(&basis)));
}

static cJSON *put_record(const tiny_model *m, cJSON *registry, const char *id, const char *state,
                         unsigned layer)
{
    return cf_json_put_literal(
        m->scope, cf_json_put_object(registry, NULL),
        cf_sprintf(
            m->scope,
            "'id':'%s',%s,'layers':[%u],'bound':{'genome_id':'tiny','generation':0,'master_trunk_hash':'1'},"
            "'state_effect':{'first_affected_layer':%u,'switch':'sequence_start','state_bytes_added':0}",
            id, state, layer, layer));
}

static void put_overrides(const tiny_model *m, const cf_ops *ops, cJSON *overrides)
{
    for (const cf_tensor *t = m->tensors; t < m->tensors + m->count; t++) {
        if (!cf_after_prefix(t->name, LAST_FFN))
            continue;

        cJSON *const entry = cf_json_put_object(overrides, NULL);
        cf_json_put_text(entry, "name", t->name);
        cf_json_put_text(entry, "base_hash",
                         cf_sprintf(m->scope, "%016" PRIx64, cf_hash64(ops, cf_tensor_bytes(t))));
    }
}

static void finish_router(const tiny_model *m, const cf_ops *ops, cJSON *header, cJSON *router)
{
    cf_json_put_literal(m->scope, router, "'version':2,'policy':'backbone_gated','granularity':'request'");
    put_descriptor(m, cf_json_put_object(router, "base"), BACKBONES_TOKEN);
    if (!cf_json_get(router, "skills_hash"))
        cf_json_put_text(router, "skills_hash",
                         cf_sprintf(m->scope, "%016" PRIx64, cmf_skills_hash(m->scope, ops, header)));
}

void tiny_put_genome(const tiny_model *m, const cf_ops *ops, cJSON *header)
{
    cJSON *const router = cJSON_GetObjectItemCaseSensitive(header, "router");
    cJSON *const registry = cf_json_put_array(header, "skills");

    cf_json_put_literal(
        m->scope, header,
        "'genome':{'id':'tiny','generation':0,'status':'sealed','encoding':'f16','master_trunk_hash':'1'}");
    for (size_t i = 0; m->row->later & TINY_REPLACING && i < CF_COUNT(replacing); i++) {
        cJSON *const record = put_record(m, registry, replacing[i].id, replacing[i].state, 1);

        cf_json_put_text(record, "kind", "ffn_replace");
        put_overrides(m, ops, cf_json_put_array(record, "overrides"));
        if (router)
            put_descriptor(m, cf_json_put_object(record, "selection"), replacing[i].first_token);
    }
    for (size_t i = 0; m->row->later & TINY_APPENDING && i < CF_COUNT(appending); i++)
        cf_json_put_literal(m->scope, put_record(m, registry, appending[i].id, appending[i].state, 0),
                            "'kind':'expert_append','experts':{'count':1,'shell_quantile':0.5,'rank':2}");
    if (router)
        finish_router(m, ops, header, router);
}
