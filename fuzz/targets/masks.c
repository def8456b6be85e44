/* A CMF file's masks and sparse index: masks that are written out again read back the same. */
#include "fuzz/properties.h"
#include "kernels/ops.h"
#include "producer/write/cmf.h"

static bool same_bits(cmf_bits a, cmf_bits b)
{
    return cf_span_equal((cf_span){a.data, cmf_bits_size(a)}, (cf_span){b.data, cmf_bits_size(b)});
}

static void run(cf_scope *scope, cf_span input)
{
    const cf_container *const file = fuzz_read_container(scope, CF_CMF, input);
    const cf_ops ops = cf_fast_ops(1);
    cf_buffer bytes = {.scope = scope};

    if (!file->is_accepted || file->cmf->mask_count == 0)
        return;

    const cmf_file *const first = file->cmf;
    const cmf_plan plan = {.header = first->header,
                           .masks =
                               cmf_write_masks(scope, first->default_task, first->masks, first->mask_count)};
    cmf_write(scope, &ops, cf_output_memory(&bytes), &plan);

    const cmf_file *const second = fuzz_read_container(scope, CF_CMF, cf_buffer_span(&bytes))->cmf;
    FUZZ_ASSERT(second->mask_count == first->mask_count);
    for (const cmf_mask *a = first->masks, *b = second->masks; a < first->masks + first->mask_count; a++, b++)
        FUZZ_ASSERT(same_bits(a->neurons, b->neurons) && same_bits(a->heads, b->heads) &&
                    same_bits(a->gates, b->gates) && same_bits(a->experts, b->experts));
}

static void mutate(fuzz_mutator *m, cf_buffer *input)
{
    static const cmf_section sections[] = {CMF_MASKS, CMF_MASKS, CMF_INDEX, CMF_HEADER};
    const uint64_t choice = cf_random_below(&m->random, CF_COUNT(sections) + 1);

    if (choice < CF_COUNT(sections))
        fuzz_mutate_section(m, input, sections[choice]);
    else
        fuzz_mutate_container(m, input);
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    if (fuzz_sample_cmf(sample) && fuzz_sample_cmf(sample)->contents[CMF_MASKS].size > 0)
        fuzz_add_seed(seeds, fuzz_excerpt(scope, sample));
}

const fuzz_target fuzz_target_masks = {"masks", .largest = 8192, .run = run, .mutate = mutate, .seed = seed};
