#include "conformance/fuzz/variant.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/sort.h"
#include "conformance/formats/format.h"
#include "conformance/fuzz/enlarge.h"
#include "conformance/fuzz/mutator.h"
#include "conformance/fuzz/oracle.h"
#include "conformance/fuzz/samples.h"
#include "conformance/suite/profiles.h"
#include "kernels/ops.h"
#include "reference/cmf/file.h"
#include "reference/gguf/file.h"

#include <stdlib.h>

enum { LARGEST_BASE = 128 << 10, ONE_IN_FOR_ENLARGING = 4 };

typedef struct {
    cf_scope *scope;
    const cf_implementation *implementation;
    cf_base_files bases;
} loader;

static bool is_base_case(const void *arg, const cf_case *test)
{
    const loader *const l = arg;

    return test->expect == CF_EXPECT_ACCEPT && !cf_is_sizes_profile(test->profile) &&
           l->implementation->reads[test->format] &&
           (test->op == &cf_operation_open || test->op == &cf_operation_dequantize);
}

static void add_base(cf_scope *scratch, void *arg, const cf_case *test, const char *path)
{
    loader *const l = arg;
    const cf_ops ops = cf_fast_ops(1);
    const cf_span bytes = cf_file_map(scratch, path);

    if (bytes.size > LARGEST_BASE || cf_format_of(bytes) != test->format)
        return;

    /* A shard would need its own name, and its siblings. */
    const cf_oracle oracle =
        cf_oracle_of(scratch, &ops, test->format, l->implementation->editions[test->format], bytes);
    if (oracle.readers != CF_READERS_ACCEPT || (oracle.file->cmf && oracle.file->cmf->shard_count > 0) ||
        (oracle.file->gguf && oracle.file->gguf->shard_count > 0))
        return;
    *CF_PUSH(l->scope, l->bases.files[test->format], l->bases.counts[test->format]) =
        (cf_base_file){test, .bytes = {cf_copy(l->scope, bytes.data, bytes.size), bytes.size}};
}

static int by_size(const void *left, const void *right)
{
    const cf_base_file *const a = left;
    const cf_base_file *const b = right;

    return a->bytes.size != b->bytes.size ? CF_ORDER(a->bytes.size, b->bytes.size)
                                          : strcmp(a->test->id, b->test->id);
}

cf_base_files cf_base_files_load(cf_scope *scope, const cf_suite *suite,
                                 const cf_implementation *implementation)
{
    loader l = {.scope = scope, .implementation = implementation};

    cf_visit_case_files(scope, suite, is_base_case, add_base, &l);
    CF_EACH_TESTED_FORMAT (format) {
        cf_base_file *const files = l.bases.files[format];

        if (!files)
            continue;
        qsort(files, l.bases.counts[format], sizeof *files, by_size);
        for (size_t i = 0; i < l.bases.counts[format]; i++)
            for (size_t k = 0; k < l.bases.counts[format]; k++)
                files[i].kin += files[i].test->clauses[0] == files[k].test->clauses[0];
    }
    return l.bases;
}

/* Three times in four each clause has the same chance, or a record that few cases hold would seldom be met.
 */
static cf_base_file draw_base(const cf_base_file *files, size_t count, cf_random *random)
{
    const bool is_by_clause = cf_random_below(random, 4) != 0;
    const cf_base_file *base;

    do
        base = &files[cf_random_below(random, count)];
    while (is_by_clause && cf_random_below(random, base->kin) != 0);
    return *base;
}

cf_variant cf_variant_draw(const cf_base_files *bases, uint64_t seed, uint64_t index)
{
    static const size_t counts[] = {1, 1, 1, 1, 2, 2, CF_MOST_MUTATIONS};
    cf_random random = {cf_fmix64(cf_fmix64(seed) + index)};
    cf_format format = CF_TESTED_FORMATS - 1 - cf_random_below(&random, CF_TESTED_FORMATS);

    while (bases->counts[format] == 0)
        format = (format + 1) % CF_TESTED_FORMATS;

    cf_variant variant = {.base = draw_base(bases->files[format], bases->counts[format], &random)};

    variant.count = CF_PICK(&random, counts);
    for (size_t i = 0; i < variant.count; i++)
        variant.seeds[i] = cf_random_next(&random);
    return variant;
}

cf_file_attempt cf_variant_make(cf_scope *scope, cf_variant variant)
{
    const cf_ops ops = cf_fast_ops(1);
    cf_file_attempt attempt = {.variant = variant, .is_harmless = true};
    cf_buffer file = cf_buffer_of(scope, variant.base.bytes);

    for (size_t i = 0; i < variant.count; i++) {
        const uint64_t seed = variant.seeds[i];
        const cf_mutation mutation = (seed % ONE_IN_FOR_ENLARGING == 0 ? cf_enlarge : cf_mutate)(
            scope, &ops, variant.base.test->format, &file, seed);

        attempt.steps[i] = mutation.what;
        attempt.is_harmless &= mutation.is_harmless;
    }
    attempt.bytes = cf_buffer_span(&file);
    return attempt;
}

cf_file_attempt cf_variant_try(cf_scope *scope, cf_implementation *implementation, cf_variant variant,
                               bool needs_fresh_process)
{
    const cf_case *const test = variant.base.test;
    cf_file_attempt attempt = cf_variant_make(scope, variant);
    cf_fuzz_input input = {test->format, attempt.bytes, attempt.is_harmless, needs_fresh_process};

    attempt.symptom = cf_examine(scope, implementation, input);

    /* It may lack what an optional profile needs. */
    input.bytes = variant.base.bytes;
    if (attempt.symptom.kind == CF_SYMPTOM_REFUSES && !test->profile->is_container &&
        !cf_examine(scope, implementation, input).is_accepted)
        attempt.symptom.kind = CF_SYMPTOM_NONE;
    return attempt;
}

/* Shrinking drops mutation steps, not bytes, so the result has one fault and is otherwise valid. */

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
