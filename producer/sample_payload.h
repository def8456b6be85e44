/* Random payloads for the suite, the tests and the benchmarks: any codes, under scales of a modest size. */
#ifndef CF_PRODUCER_SAMPLE_PAYLOAD_H
#define CF_PRODUCER_SAMPLE_PAYLOAD_H

#include "base/random.h"
#include "reference/codecs/dtype.h"

/* A seeded, decodable payload of finite values that raises no finding. */
cf_payload cf_payload_sample(cf_scope *scope, const cf_dtype *dtype, uint64_t rows, uint64_t cols,
                             cf_random *random);

/* A copy of a sample's bytes with room for `more` after them, which becomes the payload. */
uint8_t *cf_sample_extend(cf_scope *scope, cf_payload *payload, uint64_t more);

/* Raises a shape to the nearest that the dtype allows. */
void cf_grow_to_fit(const cf_dtype *dtype, uint64_t *rows, uint64_t *cols);

#endif
