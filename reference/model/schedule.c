/* The reference's schedule: one token, one product and one expert at a time, with an allocation for each
 * array. It never has to undo anything. */
#include "reference/model/pass.h"

static void begin(cf_pass *pass)
{
    pass->batch_size = 1;
    pass->schedule_state = cf_scope_new(pass->scope); /* it holds the scratch */
}

static size_t one(const cf_pass *pass, size_t count)
{
    (void)pass, (void)count;
    return 1;
}

static void *new_cache(cf_pass *pass, size_t width)
{
    return cf_alloc(pass->scope, cf_mul(pass->capacity, width), cf_value_size(pass->math));
}

static void *scratch(cf_pass *pass, size_t count)
{
    return cf_alloc(pass->schedule_state, count, cf_value_size(pass->math));
}

static void free_scratch(cf_pass *pass)
{
    cf_scope_free(pass->schedule_state);
    pass->schedule_state = cf_scope_new(pass->scope);
}

static void project(cf_pass *pass, const cf_projection *projections, size_t count)
{
    for (const cf_projection *p = projections; p < projections + count; p++)
        cf_multiply_weight(pass, p->weight, (cf_product){.x = p->x, .out = p->out, .tokens = p->tokens});
}

static void add_experts(cf_pass *pass, void *out, const void *x, const cf_expert_choice *choices,
                        size_t count)
{
    for (const cf_expert_choice *c = choices; c < choices + count; c++) {
        const void *const y = cf_project(pass, &c->expert->down, cf_run_neurons(pass, c->expert, x, 1), 1);

        pass->math->add(pass->math, out, y, c->share, pass->settings->hidden);
    }
}

static uint32_t run_token(cf_pass *pass, uint32_t *sequence, size_t at)
{
    cf_advance(pass, sequence + at, at, 1);
    sequence[at + 1] = cf_best_token(pass, CF_STEP_LOGITS, 0);
    cf_advance_draft(pass, sequence + at + 1, at, 1);
    return sequence[at + 1];
}

/* CMF §2.1: speculation must give what plain greedy decoding does. Here it is plain greedy decoding. */
static size_t check_draft(cf_pass *pass, uint32_t *sequence, size_t at)
{
    const uint32_t draft = sequence[at + 1];

    if (run_token(pass, sequence, at) != draft)
        return 1;
    run_token(pass, sequence, at + 1);
    return 2;
}

const cf_pass_schedule cf_reference_schedule = {
    .begin = begin,
    .prompt_batch = one,
    .logit_batch = one,
    .allocate = cf_alloc,
    .new_cache = new_cache,
    .scratch = scratch,
    .free_scratch = free_scratch,
    .project = project,
    .add_experts = add_experts,
    .check_draft = check_draft,
};
