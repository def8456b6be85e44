/* The CMF parser, on a whole file. */
#include "fuzz/properties.h"

static void run(cf_scope *scope, cf_span input)
{
    fuzz_read_container(scope, CF_CMF, input);
}

const fuzz_target fuzz_target_cmf = {"cmf", .largest = 8192, .run = run, .mutate = fuzz_mutate_container,
                                     .formats = 1 << CF_CMF};
