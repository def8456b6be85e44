/* The GGUF parser, on a whole file. */
#include "fuzz/properties.h"

static void run(cf_scope *scope, cf_span input)
{
    fuzz_read_container(scope, CF_GGUF, input);
}

const fuzz_target fuzz_target_gguf = {"gguf", .largest = 8192, .run = run, .mutate = fuzz_mutate_container,
                                      .formats = 1 << CF_GGUF};
