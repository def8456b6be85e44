/* Encoding a tensor. The same input gives the same bytes on every machine and with any number of threads. */
#ifndef CF_PRODUCER_ENCODE_ENCODE_H
#define CF_PRODUCER_ENCODE_ENCODE_H

#include "reference/ops.h"

/* All zero is the default. */
typedef struct {
    const char *tensor_name; /* for messages */
    float mean_bits;         /* vbit's budget: 4.25 */
    bool has_family;       /* vbit: the budget is shared with other tensors, the experts of one projection */
    float family_loudness; /* from cf_loudness, over all of them */
} cf_encoding;

bool cf_has_encoder(const cf_dtype *dtype);
/* Whether cf_encode can write the source's shape (and, for Q4_K_SOA, its dtype) as this dtype. */
bool cf_can_encode(const cf_dtype *dtype, const cf_payload *source);

/* The dtype to write when `wanted` was asked for. In CMF, a tensor of one dimension or under 32 elements is
 * f16 whatever was asked for, a matrix that `wanted` cannot hold is q8_2f, and a tensor of higher rank is
 * f16 in place of a quantised dtype. In P64, what cannot be held in whole blocks keeps the source's dtype. */
const cf_dtype *cf_dtype_for(const cf_dtype *wanted, const cf_payload *source);

/* Encodes any decodable payload (see cf_payload_of_floats), a band of rows at a time on the table's threads.
 * The result is decodable; it is the source's own bytes if the layout is the same. encoding may be NULL.
 * Fails with CF_INVALID if a value is beyond the dtype's range, or is not finite and must be quantised. */
cf_payload cf_encode(cf_scope *scope, const cf_ops *ops, const cf_dtype *dtype, const cf_payload *source,
                     const cf_encoding *encoding);

/* The mean, over all rows of these decodable payloads, of log2 of the row's greatest magnitude. */
float cf_loudness(cf_scope *scope, const cf_ops *ops, const cf_payload *payloads, size_t count);

/* How many elements to take at a time so that none shares a scale with an element of another band. */
uint64_t cf_band_size(const cf_payload *encoded);

#endif
