#include "tests/support/test.h"

#include "base/random.h"
#include "kernels/isa.h"
#include "kernels/ops.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static void choose(cf_scope *scope, void *isa)
{
    (void)scope;
    *(cf_isa *)isa = cf_isa_chosen();
}

static cf_status choose_under(const char *cap, cf_isa *isa, cf_error *error)
{
    setenv("CONFORM_ISA", cap, 1);
    cf_try(error, choose, isa);
    unsetenv("CONFORM_ISA");
    return error->status;
}

TEST(a_cap_gives_that_instruction_set_or_a_slower_one)
{
    const char *expected = NULL;
    cf_error error;
    cf_isa isa;

    for (size_t i = CF_ISA_COUNT; i-- > 0;) {
        expected = cf_isa_at(i).runs_here ? cf_isa_at(i).name : expected;
        assert_int_equal(choose_under(cf_isa_at(i).name, &isa, &error), CF_OK);
        assert_string_equal(isa.name, expected);
    }
    assert_int_equal(choose_under("", &isa, &error), CF_OK);
    assert_string_equal(isa.name, expected);
    assert_int_equal(choose_under("sse9", &isa, &error), CF_USAGE);
    assert_contains(error.message, "avx2");
}

TEST(crc32c_matches_the_reference_and_continues)
{
    const cf_ops fast = cf_fast_ops(1), reference = cf_reference_ops();
    uint8_t bytes[5000];

    cf_random_fill(&(cf_random){1}, bytes, sizeof bytes);
    assert_int_equal(fast.crc32c(0, (const uint8_t *)"123456789", 9), 0xe3069283);
    for (size_t size = 0; size < sizeof bytes - 8; size += 1 + size / 8)
        assert_int_equal(fast.crc32c((uint32_t)size, bytes + size % 8, size),
                         reference.crc32c((uint32_t)size, bytes + size % 8, size));
}

enum { OUTER = 40, INNER = 5 };

typedef struct {
    cf_ops ops;
    atomic_int visits[OUTER][INNER], strays;
} tally;

static void visit_inner(void *visits, size_t index, int thread)
{
    (void)thread;
    ((atomic_int *)visits)[index]++;
}

/* Some turns are slow enough to count as a stall, so the loops also run while the team rests. */
static void visit_outer(void *arg, size_t index, int thread)
{
    tally *const seen = arg;

    seen->strays += thread < 0 || thread >= seen->ops.threads;
    usleep(thread > 0 && index > OUTER / 2 ? 3000 : 20);
    seen->ops.for_each(&seen->ops, INNER, visit_inner, seen->visits[index]);
}

TEST(nested_loops_visit_each_index_once)
{
    tally seen = {.ops = cf_fast_ops(3)};

    for (int round = 1; round <= 5; round++) {
        seen.ops.for_each(&seen.ops, OUTER, visit_outer, &seen);
        for (size_t i = 0; i < OUTER * INNER; i++)
            assert_int_equal(seen.visits[i / INNER][i % INNER], round);
    }
    assert_int_equal(seen.strays, 0);
}
