#ifndef CF_TESTS_SUPPORT_ARRAYS_H
#define CF_TESTS_SUPPORT_ARRAYS_H

#include "base/npy.h"

/* A whole array of f32, in the format that the path calls for. */
void test_write_array(cf_scope *scope, const char *path, const float *values, const uint64_t *shape,
                      size_t rank);

#endif
