/* The geometry of payloads that are made of blocks. */
#include "reference/codecs/codec.h"

static uint64_t blocks_size(const cf_dtype *dtype, uint64_t rows, uint64_t cols)
{
    const uint64_t elements = cf_mul(rows, cols);

    if (dtype->shape != CF_SHAPE_FLAT)
        return cf_mul(cf_mul(rows, cf_ceil_div(cols, dtype->block_elements)), dtype->block_bytes);
    if (elements == UINT64_MAX)
        return UINT64_MAX;
    return cf_mul(cf_ceil_div(elements, dtype->block_elements), dtype->block_bytes);
}

uint64_t cf_blocks_size(const cf_payload *payload)
{
    return blocks_size(payload->dtype, payload->rows, payload->cols);
}

uint64_t cf_dtype_size(const cf_dtype *dtype, uint64_t rows, uint64_t cols)
{
    const cf_extra_size extra = dtype->extra_size ? *dtype->extra_size : (cf_extra_size){0};
    const uint64_t beside_blocks =
        dtype->shape == CF_SHAPE_FLAT
            ? cf_ceil_div(cf_mul(rows, cols), dtype->block_elements) * extra.bits_per_block / 8
            : cf_mul(rows, cf_ceil_div(cols / dtype->block_elements * extra.bits_per_block, 8));

    return cf_add(cf_add(blocks_size(dtype, rows, cols), beside_blocks),
                  cf_add(extra.once, cf_add(cf_mul(rows, extra.per_row), cf_mul(cols, extra.per_column))));
}

uint64_t cf_block_of(const cf_payload *payload, uint64_t element)
{
    const uint64_t block = payload->dtype->block_elements;

    if (payload->dtype->shape == CF_SHAPE_FLAT)
        return element / block;
    return element / payload->cols * cf_ceil_div(payload->cols, block) + element % payload->cols / block;
}

void cf_decode_blocks(float *out, const cf_payload *payload, uint64_t first, uint64_t count,
                      cf_block_formula *formula)
{
    const cf_dtype *const dtype = payload->dtype;

    for (uint64_t i = first; i < first + count;) {
        const uint8_t *const block = payload->data + cf_block_of(payload, i) * dtype->block_bytes;
        const uint64_t col = i % payload->cols, end = cf_min(first + count, i - col + payload->cols);

        for (unsigned k = col % dtype->block_elements; k < dtype->block_elements && i < end; k++, i++)
            *out++ = formula(block, k);
    }
}

cf_halves cf_block_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const cf_dtype *const dtype = payload->dtype;
    const uint64_t begin = cf_block_of(payload, first), end = cf_block_of(payload, first + count - 1) + 1;
    const uint64_t at = begin * dtype->block_bytes + dtype->scale_at;

    if (dtype->odd_scale_bytes) /* an empty run, which only says where the first scale lies */
        return (cf_halves){{{CF_HALF_SCALE, at, 0, dtype->odd_scale_bytes, 1}}};
    return (cf_halves){{{CF_HALF_SCALE, at, end - begin, dtype->block_bytes, dtype->scale_count}}};
}

cf_half_run cf_scale_run(uint64_t offset, uint64_t share, uint64_t first, uint64_t count)
{
    const uint64_t begin = first / share, end = cf_ceil_div(first + count, share);
    return (cf_half_run){CF_HALF_SCALE, offset + 2 * begin, end - begin, 2, 1};
}

cf_halves cf_trailing_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    return (cf_halves){{cf_scale_run(cf_blocks_size(payload), payload->dtype->block_elements, first, count)}};
}
