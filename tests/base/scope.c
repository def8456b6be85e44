#include "base/random.h"
#include "tests/support/test.h"

/* Small arrays lie side by side in slabs, and move out as they grow. */
TEST(arrays_that_grow_by_turns_keep_their_contents)
{
    enum { ARRAYS = 200, STEPS = 5000 };
    uint8_t *arrays[ARRAYS] = {NULL};
    size_t sizes[ARRAYS] = {0};
    cf_random random = {1};

    for (size_t step = 0; step < STEPS; step++) {
        const size_t i = cf_random_below(&random, ARRAYS), more = cf_random_below(&random, i + 1);

        arrays[i] = cf_grow(scope, arrays[i], sizes[i], more, 1);
        assert_int_equal((uintptr_t)arrays[i] % _Alignof(max_align_t), 0);
        assert_true(cf_all_zero((cf_span){arrays[i] + sizes[i], more}));
        memset(arrays[i] + sizes[i], (int)i + 1, more);
        sizes[i] += more;
    }
    for (size_t i = 0; i < ARRAYS; i++)
        for (size_t at = 0; at < sizes[i]; at++)
            assert_int_equal(arrays[i][at], i + 1);
}
