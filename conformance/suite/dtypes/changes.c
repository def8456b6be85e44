#include "conformance/suite/dtypes/changes.h"

void cf_map_halves(const cf_payload *payload, cf_half_map *map, int64_t argument)
{
    const cf_halves halves = payload->dtype->halves(payload, 0, cf_payload_elements(payload));

    for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++) {
        for (uint64_t i = 0; i < run->count * run->width; i++) {
            uint8_t *const at = (uint8_t *)payload->data + cf_half_at(run, i);
            cf_store_u16(at, map(cf_load_u16(at), run->kind, i, argument));
        }
    }
}

void cf_resize_probe(cf_tensor *tensor, int64_t argument)
{
    tensor->payload.size += (uint64_t)argument;
}

void cf_drop_outliers(cf_tensor *tensor, int64_t argument)
{
    cf_payload *const payload = &tensor->payload;

    (void)argument;
    payload->size = cf_dtype_size(payload->dtype, payload->rows, payload->cols);
    memset(cf_probe_bytes(tensor) + cf_blocks_size(payload), 0, payload->size - cf_blocks_size(payload));
}

/* Where the codes lie, with any scales among them. */
static cf_range code_region(const cf_payload *payload)
{
    if (payload->row_starts)
        return (cf_range){payload->row_starts[0], payload->size - payload->row_starts[0]};
    return (cf_range){payload->dtype == &p64_ternary ? CF_TERNARY_DIGITS_AT : 0, cf_blocks_size(payload)};
}

void cf_count_through_codes(cf_tensor *tensor, int64_t argument)
{
    const cf_dtype *const dtype = tensor->payload.dtype;
    const cf_range region = code_region(&tensor->payload);
    const uint64_t block_size = cf_max(dtype->block_bytes, 1);

    for (uint64_t i = 0; i < region.size; i++) {
        const uint64_t k = i % block_size;
        const unsigned values = dtype == &p64_ternary ? cf_trit_values(5)
                                : dtype == &cmf_q1t   ? cf_trit_values(CF_GROUP + 10 - 5 * k)
                                                      : 256;

        if (k < dtype->scale_at || k >= dtype->scale_at + 2 * dtype->scale_count + dtype->odd_scale_bytes)
            cf_probe_bytes(tensor)[region.offset + i] = (uint8_t)((i / block_size + 37 * k) % values);
    }
    if (dtype == &cmf_q1t) /* whose outliers would now lie over digits other than 0 */
        cf_drop_outliers(tensor, argument);
}

static uint16_t subnormal_scale(uint16_t half, cf_half_kind kind, uint64_t index, int64_t argument)
{
    const uint16_t edges[] = {0x0001, 0x03ff, 0x0200, (uint16_t)(half & 0x03ff)};

    (void)argument;
    return kind == CF_HALF_SCALE ? edges[cf_min(index % 7, 3)] : half & 0x83ff;
}

void cf_make_scales_subnormal(cf_tensor *tensor, int64_t argument)
{
    cf_map_halves(&tensor->payload, subnormal_scale, argument);
}

static uint16_t extreme_scale(uint16_t half, cf_half_kind kind, uint64_t index, int64_t has_signs)
{
    const uint16_t edges[] = {0x7bff, 0x0000, 0x0400, half, 0x3c00};

    (void)kind;
    return (uint16_t)(edges[index % CF_COUNT(edges)] | (has_signs && index % 3 == 1 ? 0x8000 : 0));
}

void cf_make_scales_extreme(cf_tensor *tensor, int64_t argument)
{
    cf_map_halves(&tensor->payload, extreme_scale, argument);
}

/* Counts through the positive patterns of one kind, then the negative ones. */
static uint16_t pattern(uint16_t half, cf_half_kind kind, uint64_t index, int64_t is_infinite)
{
    const unsigned infinity = kind == CF_HALF_UPPER ? 0x7f80 : 0x7c00;
    const unsigned first = is_infinite ? infinity : 0;
    const unsigned count = is_infinite ? 0x8000 - infinity : infinity;

    (void)half;
    return (uint16_t)((first + index % count) | (index / count % 2) << 15);
}

void cf_list_patterns(cf_tensor *tensor, int64_t argument)
{
    static const uint16_t lower_halves[] = {0x0000, 0x0001, 0xffff};
    const cf_payload *const payload = &tensor->payload;

    cf_map_halves(payload, pattern, argument);
    for (uint64_t i = 0; payload->dtype->block_bytes == 4 && i < cf_payload_elements(payload); i++)
        cf_store_u16(cf_probe_bytes(tensor) + 4 * i, lower_halves[i % CF_COUNT(lower_halves)]);
}

void cf_set_ladders(cf_tensor *tensor, int64_t argument)
{
    for (uint64_t row = 0; row < tensor->payload.rows; row++)
        cf_store_u32(cf_probe_bytes(tensor) + cf_ladder_at(&tensor->payload, row), (uint32_t)argument);
}
