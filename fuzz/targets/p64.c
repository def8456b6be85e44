/* The P64 parser, on a whole file. */
#include "fuzz/properties.h"

static void run(cf_scope *scope, cf_span input)
{
    fuzz_read_container(scope, CF_P64, input);
}

const fuzz_target fuzz_target_p64 = {"p64", .largest = 4096, .run = run, .mutate = fuzz_mutate_container,
                                     .formats = 1 << CF_P64};
