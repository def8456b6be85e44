/* Shrinking drops mutation steps, not bytes, so the result has one fault and is otherwise valid. */
#include "conformance/fuzz/shrink.h"

#include "base/clock.h"
#include "conformance/formats/format.h"
#include "kernels/ops.h"

enum { MOST_OTHER_BASES = 8, FEW_TENSORS = 2, MOST_EXCERPT_STARTS = 4 };

typedef struct {
    cf_scope *scope;
    cf_implementation *implementation;
    double deadline;
    cf_file_attempt best;
} shrinker;

static bool improves(shrinker *s, cf_variant variant)
{
    if (cf_seconds() > s->deadline)
        return false;

    const cf_file_attempt attempt = cf_variant_try(s->scope, s->implementation, variant, true);
    if (attempt.symptom.kind != s->best.symptom.kind ||
        strcmp(attempt.symptom.signature, s->best.symptom.signature) != 0)
        return false;
    s->best = attempt;
    return true;
}

static bool improves_with_base(shrinker *s, cf_base_file base)
{
    cf_variant variant = s->best.variant;

    variant.base = base;
    return base.bytes.size < s->best.variant.base.bytes.size && improves(s, variant);
}

static void drop_mutations(shrinker *s)
{
    for (size_t i = s->best.variant.count; i-- > 0;) {
        cf_variant variant = s->best.variant;

        memmove(&variant.seeds[i], &variant.seeds[i + 1], (--variant.count - i) * sizeof *variant.seeds);
        improves(s, variant);
    }
}

static void try_smaller_bases(shrinker *s, const cf_base_files *bases)
{
    const cf_format format = s->best.variant.base.test->format;

    for (size_t i = 0; i < cf_min(bases->counts[format], MOST_OTHER_BASES); i++)
        improves_with_base(s, bases->files[format][i]);
}

static void try_excerpts(shrinker *s)
{
    const cf_ops ops = cf_fast_ops(1);
    const cf_base_file base = s->best.variant.base;
    const cf_container *const file = cf_container_load_bytes(s->scope, &ops, base.bytes, CF_DEPTH_OPEN);

    /* Once an excerpt shows the symptom, the longer ones are not tried. */
    for (size_t count = 1; count <= file->tensors.count; count += cf_ceil_div(count, 3))
        for (size_t first = 0;
             first < (count <= FEW_TENSORS ? MOST_EXCERPT_STARTS : 1) && first + count <= file->tensors.count;
             first++)
            for (int keeps_extras = 0; keeps_extras < 2; keeps_extras++) {
                cf_remake excerpt = cf_remake_of(s->scope, file, first, count);

                excerpt.drops_extras = !keeps_extras;
                improves_with_base(
                    s, (cf_base_file){.test = base.test, .bytes = cf_remake_bytes(s->scope, &ops, &excerpt)});
            }
}

cf_file_attempt cf_shrink(cf_scope *scope, cf_implementation *implementation, const cf_base_files *bases,
                          cf_file_attempt attempt, double deadline)
{
    shrinker s = {scope, implementation, deadline, attempt};

    drop_mutations(&s);
    /* A refusal is a finding only if the suite holds the file to be valid. */
    if (attempt.symptom.kind != CF_SYMPTOM_REFUSES)
        try_excerpts(&s);
    try_smaller_bases(&s, bases);
    drop_mutations(&s); /* a smaller base may need fewer */
    return s.best;
}
