/* The entry points for libFuzzer, which AFL++'s driver calls too. $FUZZ_TARGET names the target. */
#include "fuzz/harness.h"

#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static const fuzz_target *target;
static bool mutates_bytes_only; /* to measure what the structure-aware mutator gains */

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    target = fuzz_chosen_target();
    mutates_bytes_only = getenv("FUZZ_BYTES_ONLY") != NULL;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= fuzz_largest_input(target))
        fuzz_run(target, (cf_span){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (mutates_bytes_only)
        return LLVMFuzzerMutate(data, size, max_size);
    return fuzz_mutate(target, data, size, max_size, seed, LLVMFuzzerMutate);
}
