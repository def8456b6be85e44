#include "tests/support/arrays.h"

void test_write_array(cf_scope *scope, const char *path, const float *values, const uint64_t *shape,
                      size_t rank)
{
    cf_output *const out = cf_array_begin(scope, path, shape, rank);
    size_t size = sizeof *values;

    for (size_t i = 0; i < rank; i++)
        size *= shape[i];
    cf_output_append(out, (cf_span){(const uint8_t *)values, size});
    cf_output_commit(out);
}
