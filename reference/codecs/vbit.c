/* CMF §3.2. vbit: u8 bits[rows], f16 scale[groups], then each row's codes, most significant bit first;
 * w = (code - (2^(bits - 1) - 1)) * scale. vbit_ro has u32 offset[rows + 1] before the codes. */
#include "reference/codecs/codec.h"

const uint8_t cf_vbit_widths[] = {3, 4, 5, 6, 8};

static uint64_t row_bytes(const cf_payload *payload, unsigned bits)
{
    return payload->cols / 8 * bits;
}

uint64_t *cf_vbit_row_starts(cf_scope *scope, const cf_payload *payload, const uint8_t *bits)
{
    uint64_t *const starts = CF_NEW(scope, uint64_t, payload->rows + 1);

    starts[0] = cf_dtype_size(payload->dtype, payload->rows, payload->cols);
    for (uint64_t row = 0; row < payload->rows; row++)
        starts[row + 1] = starts[row] + row_bytes(payload, bits[row]);
    return starts;
}

uint64_t cf_vbit_offset_at(const cf_payload *payload, uint64_t row)
{
    return cf_vbit_scale_at(payload, cf_payload_elements(payload) / CF_GROUP) + 4 * row;
}

/* Each row has one of the five widths (C28), and the widths give the exact size. */
static bool inspect_plain(const cf_inspection *in)
{
    cf_payload *const payload = in->payload;

    for (uint64_t row = 0; row < payload->rows; row++)
        if (!CF_CHECK(in->report, CMF_VBIT_WIDTH, cf_inside(in, row, "bits"),
                      memchr(cf_vbit_widths, payload->data[row], sizeof cf_vbit_widths) != NULL,
                      "row %" PRIu64 " has %u bits to a weight, but must have 3, 4, 5, 6 or 8", row,
                      payload->data[row]))
            return false;
    payload->row_starts = cf_vbit_row_starts(in->scope, payload, payload->data);
    return cf_inspect_size(in, payload->row_starts[payload->rows]);
}

/* vbit_ro's offsets count from the first row's codes, and only repeat what the widths imply. */
static bool inspect_indexed(const cf_inspection *in)
{
    const cf_payload *const payload = in->payload;
    bool is_sound = inspect_plain(in);

    for (uint64_t row = 0; is_sound && row <= payload->rows; row++)
        is_sound = CF_REQUIRE(in->report, CMF_VBIT_OFFSETS,
                              cf_inside(in, cf_vbit_offset_at(payload, row), "row_offsets"),
                              cf_load_u32(payload->data + cf_vbit_offset_at(payload, row)), CF_EQUAL_TO,
                              payload->row_starts[row] - payload->row_starts[0]);
    return is_sound;
}

/* A code may straddle two bytes. Its most significant bit comes first. */
static int code_at(const uint8_t *codes, uint64_t col, unsigned bits)
{
    const uint8_t *const at = codes + col * bits / 8;
    const unsigned end = col * bits % 8 + bits;

    return (at[0] << 8 | (end > 8 ? at[1] : 0)) >> (16 - end) & ((1 << bits) - 1);
}

static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = first; i < first + count; i++) {
        const uint64_t row = i / payload->cols;
        const unsigned bits = payload->data[row];
        const int code = code_at(payload->data + payload->row_starts[row], i % payload->cols, bits);

        *out++ = (float)(code - cf_vbit_zero(bits)) *
                 cf_load_f16(payload->data + cf_vbit_scale_at(payload, i / CF_GROUP));
    }
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    return (cf_halves){{cf_scale_run(cf_vbit_scale_at(payload, 0), CF_GROUP, first, count)}};
}

#define VBIT .has_inner_structure = true, .decode = decode, .halves = halves

const cf_dtype cmf_vbit = {CF_CMF_GROUPS("vbit", 8, 0), VBIT,
                           .extra_size = &(const cf_extra_size){.per_row = 1, .bits_per_block = 16},
                           .inspect = inspect_plain};
const cf_dtype cmf_vbit_ro = {CF_CMF_GROUPS("vbit_ro", 10, 0), VBIT,
                              .extra_size =
                                  &(const cf_extra_size){.once = 4, .per_row = 1 + 4, .bits_per_block = 16},
                              .inspect = inspect_indexed};
