/* CMF §3.2. q8_row: int8 q[rows * cols], f16 scale[rows]; w = q * scale[row].
 * q8_2f: the same, then f16 field[cols]; w = q * scale[row] * field[col]. */
#include "reference/codecs/codec.h"

static void decode_row(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = first; i < first + count; i++)
        *out++ = (float)(int8_t)payload->data[i] *
                 cf_load_f16(payload->data + cf_q8_scale_at(payload, i / payload->cols));
}

static void decode_2f(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    decode_row(out, payload, first, count);
    for (uint64_t i = first; i < first + count; i++)
        *out++ *= cf_load_f16(payload->data + cf_q8_field_at(payload, i % payload->cols));
}

static cf_halves row_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    return (cf_halves){{cf_scale_run(cf_q8_scale_at(payload, 0), payload->cols, first, count)}};
}

static cf_halves field_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    cf_halves halves = row_halves(payload, first, count);

    halves.runs[1] = halves.runs[0].count == 1
                         ? cf_scale_run(cf_q8_field_at(payload, 0), 1, first % payload->cols, count)
                         : cf_scale_run(cf_q8_field_at(payload, 0), 1, 0, payload->cols);
    return halves;
}

#define BYTE_MATRIX(name_, id_)                                                                              \
    .name = (name_), .family = CF_DTYPES_CMF, .id = (id_), .is_quantised = true, .shape = CF_SHAPE_MATRIX,   \
    .block_elements = 1, .block_bytes = 1

const cf_dtype cmf_q8_row = {BYTE_MATRIX("q8_row", 3), .extra_size = &(const cf_extra_size){.per_row = 2},
                             .decode = decode_row, .halves = row_halves};
const cf_dtype cmf_q8_2f = {BYTE_MATRIX("q8_2f", 9),
                            .extra_size = &(const cf_extra_size){.per_row = 2, .per_column = 2},
                            .decode = decode_2f, .halves = field_halves};
