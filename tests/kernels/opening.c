#include "kernels/opening.h"

#include "base/random.h"
#include "tests/support/test.h"

static size_t length_by_definition(const uint32_t *tokens, size_t count)
{
    uint32_t seen = 0;

    for (size_t i = 0; i < count; i++) {
        seen |= 1U << tokens[i];
        if (__builtin_popcount(seen) > CF_OPENING_TOKENS)
            return i;
    }
    return count;
}

/* Speculation takes a batch's last token back, and puts another in its place. */
TEST(it_depends_on_the_text_alone_however_that_is_fed)
{
    enum { LONGEST = 60, BATCH = 5 };
    cf_random random = {1};

    for (uint64_t round = 0; round < 400; round++) {
        uint32_t tokens[LONGEST + BATCH];
        cf_opening opening = {0};

        for (size_t at = 0; at < LONGEST; at -= cf_random_below(&random, 2)) {
            const size_t count = 1 + cf_random_below(&random, BATCH);

            for (size_t i = at; i < at + count; i++)
                tokens[i] = (uint32_t)cf_random_below(&random, 1 + round % 20);
            cf_opening_extend(&opening, tokens + at, at, count);
            at += count;
            assert_int_equal(opening.length, length_by_definition(tokens, at));
        }
    }
}
