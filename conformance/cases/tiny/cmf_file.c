/* A tiny model as a CMF file, or a set of shards. */
#include "conformance/cases/tiny/parts.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "reference/cmf/write.h"

enum { SHARDS = 3 };

/* Every bit is set or, with a seed, about half of them: the second always, and the first never. */
static cmf_bits make_bits(cf_scope *scope, uint64_t rows, uint64_t width, const char *seed)
{
    const size_t stride = cf_ceil_div(width, 8);
    uint8_t *const bytes = CF_NEW(scope, uint8_t, rows * stride);
    cf_random random = tiny_random(seed ? seed : "");

    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++)
            if (!seed || i == 1 || (i > 1 && cf_random_below(&random, 2)))
                bytes[row * stride + i / 8] |= (uint8_t)(1 << i % 8);
    return (cmf_bits){bytes, rows, width};
}

static cmf_mask make_mask(const tiny_model *m, const char *name, uint64_t id, unsigned restricted)
{
    const cf_settings *const s = &m->settings;

    return (cmf_mask){
        .name = name,
        .task_id = id,
        .neurons = make_bits(m->scope, s->layers * s->loops, s->intermediate,
                             restricted & TINY_MASK_NEURONS ? name : NULL),
        .heads = make_bits(m->scope, s->layers, s->heads, restricted & TINY_MASK_HEADS ? name : NULL),
        .gates = make_bits(m->scope, 1, s->layers, restricted & TINY_MASK_LAYERS ? name : NULL),
        .experts = make_bits(m->scope, restricted & TINY_MASK_EXPERTS ? s->layers : 0, s->moe.experts, name),
    };
}

static cf_span make_masks(const tiny_model *m)
{
    const cmf_mask masks[] = {make_mask(m, "general", 0, TINY_MASK_NEURONS),
                              make_mask(m, "chosen", 1, m->row->features)};

    return cmf_write_masks(m->scope, "general", masks, CF_COUNT(masks));
}

static cJSON *plain_header(const tiny_model *m)
{
    cJSON *const header = cf_json_put_literal(m->scope, cf_json_new_object(m->scope),
                                              "'format':'cmf','version':2,'quant_type':'F32'");

    cf_json_put_copy(header, "arch", m->arch);
    return header;
}

static const char *write_shard(cf_trial *trial, const tiny_model *m, cmf_plan plan, uint64_t no)
{
    const tiny_sharding sharding = m->row->sharding;
    const char *const name = cmf_shard_path(m->scope, "model", no, SHARDS);
    const size_t first = m->count * (no - 1) / SHARDS;
    cJSON *const header = no == 1 ? cf_json_copy(m->scope, plan.header) : plain_header(m);
    cJSON *const block = cf_json_put_object(header, "shard");

    cf_json_put_uint(block, "no", no + (no == 2 && sharding == TINY_SHARDS_MISNUMBERED));
    cf_json_put_uint(block, "count", SHARDS + (no == SHARDS && sharding == TINY_SHARDS_MISCOUNTED));
    plan.header = header;
    plan.tensors += first;
    plan.count = m->count * no / SHARDS - first;
    plan.masks = no == 1 ? plan.masks : (cf_span){0};
    if (!(no == 2 && sharding == TINY_SHARDS_LESS_MIDDLE) &&
        !(no == SHARDS && sharding == TINY_SHARDS_LESS_LAST))
        cmf_write(m->scope, trial->ops, cf_trial_open_file(trial, name), &plan);
    return cf_trial_path(trial, name);
}

void tiny_write_cmf(cf_trial *trial, const tiny_model *m)
{
    cJSON *const header = cf_json_put_literal(m->scope, plain_header(m), m->row->header);
    cmf_plan plan = {.header = header, .tensors = m->tensors, .count = m->count};

    if (tiny_has(m, TINY_SKILLS))
        tiny_put_skills(m, header);
    if (tiny_has(m, TINY_SKILL_FILE))
        cf_json_put_literal(m->scope, header, "'skills':[{'id':'prose','base_dir_hash':'9f22593eb458bc6e'}]");
    if (tiny_has(m, TINY_MASKS))
        plan.masks = make_masks(m);

    if (m->row->sharding == TINY_ONE_FILE)
        cmf_write(m->scope, trial->ops, cf_trial_open_file(trial, "model.cmf"), &plan);
    for (uint64_t no = 1; m->row->sharding != TINY_ONE_FILE && no <= SHARDS; no++) {
        const char *const path = write_shard(trial, m, plan, no);

        if (m->row->sharding == TINY_SHARDS_BY_LAST_NAME)
            trial->file = path;
    }
}
