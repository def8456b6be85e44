#include "tests/support/trial.h"

#include "base/half.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

void trial_everything(cf_scope *scope, cf_isa isa)
{
    static void (*const trials[])(trial *) = {trial_checksums, trial_decoders, trial_errors,
                                              trial_products,  trial_steps,    trial_attention,
                                              trial_recurrence};

    for (size_t i = 0; i < CF_COUNT(trials); i++) {
        trial t = {cf_scope_new(scope),
                   isa,
                   cf_isa_math(cf_isa_at(CF_ISA_COUNT - 1), 1),
                   cf_isa_math(isa, 1),
                   cf_isa_math(isa, 3),
                   {i},
                   ""};

        trials[i](&t);
        cf_scope_free(t.scope);
    }
}

static void unmap(void *mapping)
{
    const cf_span *const pages = mapping;

    munmap((void *)pages->data, pages->size);
}

void *trial_guarded(trial *t, const void *bytes, size_t size, trial_guard guard)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = cf_round_up(size, page);
    cf_span *const pages = CF_NEW(t->scope, cf_span, 1);
    uint8_t *const start = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start == MAP_FAILED || mprotect(start + page, usable, PROT_READ | PROT_WRITE) != 0)
        cf_fail_memory();
    *pages = (cf_span){start, usable + 2 * page};
    cf_defer(t->scope, unmap, pages);
    return memcpy(start + page + (guard == GUARD_AFTER ? usable - size : 0), bytes, size);
}

float *trial_floats(trial *t, size_t count, float scale)
{
    float *const values = CF_NEW(t->scope, float, count);

    for (size_t i = 0; i < count; i++)
        values[i] = scale * cf_random_unit(&t->random);
    return trial_guarded(t, values, count * sizeof *values, GUARD_AFTER);
}

float *trial_fractions(trial *t, size_t count)
{
    float *const values = trial_floats(t, count, 1);

    for (size_t i = 0; i < count; i++)
        values[i] = fabsf(values[i]);
    return values;
}

void trial_expect_same(const trial *t, const float *expected, const float *got, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (cf_f32_bits(expected[i]) != cf_f32_bits(got[i]) && !(isnan(expected[i]) && isnan(got[i])))
            cf_fail(CF_INVALID, "%s, %s: element %zu is %a, not %a", t->isa.name, t->subject, i, got[i],
                    expected[i]);
}

void trial_expect_near(const trial *t, size_t index, double expected, double got, double bound)
{
    if (!(fabs(got - expected) <= bound))
        cf_fail(CF_INVALID, "%s, %s: element %zu is %.9g, not within %.3g of %.9g", t->isa.name, t->subject,
                index, got, bound, expected);
}
