/* The forward pass on whatever model an accepted file holds: both engines stay in bounds, and agree. */
#include "fuzz/properties.h"
#include "kernels/math.h"
#include "reference/model/infer.h"

#include <math.h>

/* Past this, or where experts tie, rounding alone can take the two engines far apart. */
static const float tame_limit = 64, tolerance = 0.1f;

static void watch(void *is_tame, const cf_step_rows *step)
{
    for (size_t i = 0; i < step->rows * step->width; i++)
        if (!(fabsf(step->values[i]) < tame_limit) || step->kind == CF_STEP_EXPERT_SHARES)
            *(bool *)is_tame = false;
}

static void run(cf_scope *scope, cf_span input)
{
    const cf_container *const file = fuzz_read_container(scope, CF_NO_FORMAT, input);

    if (!file->is_accepted)
        return;

    const bool has_mask = file->cmf && file->cmf->mask_count > 0;
    const cf_model_options options = {.task = has_mask ? file->cmf->masks[0].name : NULL};
    const cf_model *const model = cf_model_bind(scope, cf_report_new(scope, "input"), file, &options);
    if (!model)
        return;

    const cf_math reference = cf_reference_math();
    const cf_math fast = cf_fast_math(1);
    const uint32_t tokens[] = {0, (uint32_t)model->settings.vocab - 1, 0};
    bool is_tame = true;
    const cf_inference job = {
        tokens, CF_COUNT(tokens), {watch, &is_tame}, .wants_drafts = model->mtp != NULL};
    const float *const want = cf_infer(scope, &reference, model, &job).last_logits;
    const float *const got = cf_infer(scope, &fast, model, &job).last_logits;

    for (uint64_t i = 0; is_tame && i < model->settings.vocab; i++)
        FUZZ_ASSERT(fabsf(want[i] - got[i]) <= tolerance);
}

static void mutate(fuzz_mutator *m, cf_buffer *input)
{
    if (cf_format_of(cf_buffer_span(input)) == CF_CMF && cf_random_below(&m->random, 2))
        fuzz_mutate_section(m, input, CMF_HEADER);
    else
        fuzz_mutate_container(m, input);
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    if (sample->container && sample->container->is_accepted &&
        cf_model_bind(scope, cf_report_new(scope, sample->path), sample->container, &(cf_model_options){0}))
        fuzz_add_seed(seeds, sample->bytes);
}

const fuzz_target fuzz_target_forward = {"forward", .may_refuse = true, .run = run, .mutate = mutate,
                                         .seed = seed};
