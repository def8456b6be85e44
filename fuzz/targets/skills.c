/* A CMF file's skills: a descriptor that may be routed by is whole and finite, and each skill binds. */
#include "fuzz/properties.h"
#include "reference/model/model.h"

#include <math.h>

enum { MOST_BOUND = 4 };

static void check_descriptor(const cmf_skill *skill, uint64_t hidden)
{
    for (uint64_t i = 0; i < hidden; i++)
        FUZZ_ASSERT(isfinite(skill->mean[i]));
    for (uint64_t i = 0; i < skill->rank * hidden; i++)
        FUZZ_ASSERT(isfinite(skill->basis[i]));
}

static void run(cf_scope *scope, cf_span input)
{
    const cf_container *const file = fuzz_read_container(scope, CF_CMF, input);

    for (size_t i = 0; file->is_accepted && i < file->cmf->skill_count; i++) {
        const cmf_skill *const skill = &file->cmf->skills[i];
        const cf_model_options options = {.skills = &(cf_skill_share){skill->id, 1}, .skill_count = 1};

        FUZZ_ASSERT(cmf_find_skill(file->cmf, skill->id) <= skill);
        if (skill->is_routable)
            check_descriptor(skill, file->cmf->sizes.hidden);
        if (i < MOST_BOUND)
            cf_model_bind(scope, cf_report_new(scope, "input"), file, &options);
    }
}

static void mutate(fuzz_mutator *m, cf_buffer *input)
{
    if (cf_random_below(&m->random, 4) == 0)
        fuzz_mutate_container(m, input);
    else
        fuzz_mutate_section(m, input, CMF_HEADER);
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    (void)scope;
    if (fuzz_sample_cmf(sample) && fuzz_sample_cmf(sample)->skill_count > 0)
        fuzz_add_seed(seeds, sample->bytes);
}

const fuzz_target fuzz_target_skills = {"skills", .may_refuse = true, .run = run, .mutate = mutate,
                                        .seed = seed};
