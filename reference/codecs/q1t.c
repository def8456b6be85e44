/* CMF §3.2: tiles of {f16 scale, 32 base-3 digits in 7 bytes}, where 0, 1, 2 stand for 0, +scale, -scale.
 * Then u32 row_ptr[rows + 1], and entries of {u16 column, f16 value} that replace elements of their row. */
#include "reference/codecs/codec.h"

static float tile_weight(const uint8_t *tile, unsigned k)
{
    const float scale = cf_load_f16(tile), levels[] = {0, scale, -scale};
    return levels[cf_trit(tile + 2, k)];
}

/* The overlay's two arrays, as offsets. */
typedef struct {
    const uint8_t *data;
    uint64_t pointers, entries;
} overlay;

static overlay overlay_of(const cf_payload *payload)
{
    const uint64_t pointers = cf_blocks_size(payload);
    return (overlay){payload->data, pointers, pointers + 4 * (payload->rows + 1)};
}

static uint64_t row_pointer(overlay o, uint64_t row)
{
    return cf_load_u32(o.data + o.pointers + 4 * row);
}

/* Where a row's entries start. */
static uint64_t row_at(overlay o, uint64_t row)
{
    return o.entries + row_pointer(o, row) * CF_Q1T_ENTRY;
}

/* Row r owns entries [row_ptr[r], row_ptr[r + 1]), so the pointers start at 0 and never fall. */
static bool inspect_pointers(const cf_inspection *in, overlay o)
{
    bool is_sound = CF_REQUIRE(in->report, CMF_Q1T_POINTERS, cf_inside(in, o.pointers, "row_ptr[0]"),
                               row_pointer(o, 0), CF_EQUAL_TO, 0);

    for (uint64_t row = 1; is_sound && row <= in->payload->rows; row++)
        is_sound = CF_REQUIRE(in->report, CMF_Q1T_POINTERS, cf_inside(in, o.pointers + 4 * row, "row_ptr"),
                              row_pointer(o, row), CF_AT_LEAST, row_pointer(o, row - 1));
    return is_sound;
}

/* Each entry's column lies in its row. */
static bool inspect_columns(const cf_inspection *in, overlay o)
{
    bool is_sorted = true;

    for (uint64_t row = 0; row < in->payload->rows; row++) {
        for (uint64_t at = row_at(o, row), next = 0; at < row_at(o, row + 1); at += CF_Q1T_ENTRY) {
            const cf_place place = cf_inside(in, at, "an outlier's column");
            const uint64_t col = cf_load_u16(o.data + at);

            if (!CF_REQUIRE(in->report, CMF_Q1T_COLUMN, place, col, CF_BELOW, in->payload->cols))
                return false;
            is_sorted = is_sorted && CF_REQUIRE(in->report, CMF_OVERLAY_ORDER, place, col, CF_AT_LEAST, next);
            next = col + 1;
        }
    }
    return true;
}

static bool inspect(const cf_inspection *in)
{
    const cf_place shape = {in->record.offset, "shape[1]", in->record.tensor};
    const uint64_t cols = in->payload->cols;
    const overlay o = overlay_of(in->payload);

    if (!CF_REQUIRE(in->report, CMF_Q1T_WIDTH, shape, cols, CF_AT_MOST, CF_Q1T_MAX_COLS + 1))
        return false;
    CF_REQUIRE(in->report, CMF_Q1T_WIDTH_FITS, shape, cols, CF_AT_MOST, CF_Q1T_MAX_COLS);
    return inspect_pointers(in, o) && cf_inspect_size(in, row_at(o, in->payload->rows)) &&
           inspect_columns(in, o);
}

void cf_q1t_overlay(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    const overlay o = overlay_of(payload);

    if (count == 0)
        return;
    for (uint64_t row = first / payload->cols; row * payload->cols < first + count; row++) {
        for (uint64_t at = row_at(o, row), end = row_at(o, row + 1); at < end; at += CF_Q1T_ENTRY) {
            const uint64_t index = row * payload->cols + cf_load_u16(o.data + at);

            if (index >= first && index < first + count)
                out[index - first] = cf_load_f16(o.data + at + CF_Q1T_VALUE_AT);
        }
    }
}

static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    cf_decode_blocks(out, payload, first, count, tile_weight);
    cf_q1t_overlay(out, payload, first, count);
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    const overlay o = overlay_of(payload);
    const uint64_t begin = first / payload->cols, end = cf_ceil_div(first + count, payload->cols);
    cf_halves found = cf_block_halves(payload, first, count);

    found.runs[1] = (cf_half_run){CF_HALF_WEIGHT, row_at(o, begin) + CF_Q1T_VALUE_AT,
                                  row_pointer(o, end) - row_pointer(o, begin), CF_Q1T_ENTRY, 1};
    return found;
}

const cf_dtype cmf_q1t = {
    CF_CMF_GROUPS("q1t", 14, CF_Q1T_TILE),
    .has_inner_structure = true,
    .scale_count = 1,
    .extra_size = &(const cf_extra_size){.once = 4, .per_row = 4},
    .inspect = inspect,
    .decode = decode,
    .halves = halves,
};
