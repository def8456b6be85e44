/* Decoding of any range of elements, bit for bit as the reference does it. */
#ifndef CF_KERNELS_SIMD_DECODE_H
#define CF_KERNELS_SIMD_DECODE_H

#include "kernels/simd/dtypes.h"

/* Elements [at, end) of one line of `length`: a row, or the whole of a tensor whose groups run across rows.
 */
static void decode_line(const quantised_loops *loops, float *out, const cf_payload *payload, size_t line,
                        size_t length, size_t at, size_t end)
{
    while (at < end) {
        const size_t group = at / CF_GROUP, next = (group + 1) * CF_GROUP;
        size_t count = cf_min(end, next) - at;

        if (count == CF_GROUP) {
            loops->decode(out, payload, line, group, end / CF_GROUP);
            count = end / CF_GROUP * CF_GROUP - at;
        } else if (next <= length) {
            float values[CF_GROUP];

            loops->decode(values, payload, line, group, group + 1);
            memcpy(out, values + at % CF_GROUP, count * sizeof *out);
        } else {
            payload->dtype->decode(out, payload, line * length + at, count);
        }
        at += count;
        out += count;
    }
}

static void decode_with(const dtype_kernel *row, float *out, const cf_payload *payload, size_t first,
                        size_t count)
{
    if (row->plain) {
        row->plain->decode(out, payload, first, count);
        return;
    }
    if (row->decode || !row->quantised || payload->size < SMALLEST_PAYLOAD) {
        (row->decode ? row->decode : payload->dtype->decode)(out, payload, first, count);
        return;
    }

    const size_t length =
        payload->dtype->shape == CF_SHAPE_FLAT ? cf_payload_elements(payload) : payload->cols;
    for (size_t done = 0, line = count ? first / length : 0; done < count; line++) {
        const size_t at = first + done - line * length, end = cf_min(length, at + count - done);

        decode_line(row->quantised, out + done, payload, line, length, at, end);
        done += end - at;
    }
    if (row->overlay)
        row->overlay(out, payload, first, count);
}

enum { DECODE_TURN = 1 << 17 }; /* elements */

typedef struct {
    dtype_kernel kernel;
    float *out;
    const cf_payload *payload;
    size_t first, count;
} decoding;

static void decode_turn(void *arg, size_t index, int thread)
{
    const decoding *const job = arg;
    const size_t done = index * DECODE_TURN;

    (void)thread;
    decode_with(&job->kernel, job->out + done, job->payload, job->first + done,
                cf_min(DECODE_TURN, job->count - done));
}

static void decode(const cf_ops *ops, float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    ops->for_each(ops, cf_ceil_div(count, DECODE_TURN), decode_turn,
                  &(decoding){kernel_of(payload->dtype), out, payload, first, count});
}

#endif
