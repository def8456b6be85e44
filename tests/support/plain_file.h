#ifndef CF_TESTS_SUPPORT_PLAIN_FILE_H
#define CF_TESTS_SUPPORT_PLAIN_FILE_H

#include "base/buffer.h"
#include "reference/container.h"

/* A sound container of seeded f32 matrices "t0", "t1"..., each of `rows` rows of 256. It is no model. */
cf_buffer test_plain_file(cf_scope *scope, cf_format format, size_t tensor_count, uint64_t rows);

#endif
