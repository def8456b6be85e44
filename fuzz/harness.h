/* What libFuzzer, AFL++ and the replay program do with a target. */
#ifndef CF_FUZZ_HARNESS_H
#define CF_FUZZ_HARNESS_H

#include "fuzz/target.h"

extern const fuzz_target *const fuzz_targets[]; /* ends with NULL */
extern bool fuzz_reached[CF_CLAUSE_COUNT];

/* Ends the process if there is no such target. */
const fuzz_target *fuzz_target_named(const char *name);
/* The one that $FUZZ_TARGET names. */
const fuzz_target *fuzz_chosen_target(void);

static inline size_t fuzz_largest_input(const fuzz_target *target)
{
    return target->largest ? target->largest : FUZZ_LARGEST_INPUT;
}

/* Also holds the target to time and, under AddressSanitizer, memory in proportion to the input. */
void fuzz_run(const fuzz_target *target, cf_span input);
/* In place, as LLVMFuzzerCustomMutator. mutate_bytes may be NULL. */
size_t fuzz_mutate(const fuzz_target *target, uint8_t *data, size_t size, size_t max_size, uint64_t seed,
                   fuzz_byte_mutator *mutate_bytes);

#endif
