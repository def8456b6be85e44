/* The targets' mutators as a library for $AFL_CUSTOM_MUTATOR_LIBRARY. AFL++ runs its own beside them. */
#include "fuzz/harness.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void *afl_custom_init(void *afl, unsigned seed);
EXPORTED size_t afl_custom_fuzz(void *state, const uint8_t *input, size_t size, uint8_t **output,
                                const uint8_t *other, size_t other_size, size_t max_size);
EXPORTED void afl_custom_deinit(void *state);

typedef struct {
    const fuzz_target *target;
    cf_random random;
    uint8_t bytes[1 << 20]; /* the largest input that AFL++ takes */
} mutator;

void *afl_custom_init(void *afl, unsigned seed)
{
    static mutator only;

    (void)afl;
    only.target = fuzz_chosen_target();
    only.random.state = seed;
    return &only;
}

size_t afl_custom_fuzz(void *state, const uint8_t *input, size_t size, uint8_t **output, const uint8_t *other,
                       size_t other_size, size_t max_size)
{
    mutator *const m = state;

    (void)other;
    (void)other_size;
    max_size = cf_min(max_size, sizeof m->bytes);
    size = cf_min(size, max_size);
    *output = memcpy(m->bytes, input, size);
    return fuzz_mutate(m->target, m->bytes, size, max_size, cf_random_next(&m->random), NULL);
}

void afl_custom_deinit(void *state)
{
    (void)state;
}
