#include "producer/sample_payload.h"

#include "base/wide.h"
#include "producer/encode/rounding.h"

uint8_t *cf_sample_extend(cf_scope *scope, cf_payload *payload, uint64_t more)
{
    uint8_t *const bytes = cf_alloc(scope, payload->size + more, 1);

    memcpy(bytes, payload->data, payload->size);
    payload->data = bytes;
    payload->size += more;
    return bytes;
}

/* Where the outlier lies in a group: at the very start of the first, and the end of the last. */
static unsigned outlier_in(uint64_t group, uint64_t groups, cf_random *random)
{
    if (group == 0)
        return 0;
    return group == groups - 1 ? CF_GROUP - 1 : (unsigned)cf_random_below(random, CF_GROUP);
}

/* The spare bits after a row's last rung are zero. */
static void finish_ladder(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const unsigned used = cf_rung_bits_in_last_byte(payload->cols);

    (void)scope, (void)random;
    for (uint64_t row = 0; used > 0 && row < payload->rows; row++)
        bytes[cf_rungs_at(payload, row + 1) - 1] &= (uint8_t)((1 << used) - 1);
}

/* One outlier in each group, with the tensor's first and last elements among them. */
static void finish_q1s(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t groups = cf_payload_elements(payload) / CF_GROUP;

    cf_store_u32(bytes + cf_blocks_size(payload), (uint32_t)groups);

    uint8_t *const entries =
        cf_sample_extend(scope, payload, groups * CF_Q1S_ENTRY) + cf_q1s_entries_at(payload);
    for (uint64_t group = 0; group < groups; group++)
        cf_store_u32(entries + group * CF_Q1S_ENTRY,
                     (uint32_t)(group * CF_GROUP + outlier_in(group, groups, random)));
}

/* One outlier in each group, but none in the second row of three or more. Each has digit 0 beneath it, as
 * upstream writes them: its kernels add an outlier where its decoder replaces, and only then do both agree.
 */
static void finish_q1t(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t per_row = payload->cols / CF_GROUP, groups = payload->rows * per_row;
    const uint64_t pointers = cf_blocks_size(payload), entries = payload->size;
    uint32_t kept = 0;

    bytes = cf_sample_extend(scope, payload, groups * CF_Q1T_ENTRY);
    memset(bytes + pointers, 0, entries - pointers);
    for (uint64_t group = 0; group < groups; group++) {
        const uint64_t row = group / per_row;
        uint8_t digits[CF_GROUP];

        for (int k = 0; k < CF_GROUP; k++)
            digits[k] = (uint8_t)cf_random_below(random, 3);
        if (row != 1 || payload->rows < 3) {
            const unsigned k = outlier_in(group, groups, random);

            digits[k] = 0;
            cf_store_u16(bytes + entries + kept++ * CF_Q1T_ENTRY, (uint16_t)(group % per_row * CF_GROUP + k));
        }
        cf_pack_trits(bytes + group * CF_Q1T_TILE + 2, digits, CF_GROUP);
        cf_store_u32(bytes + pointers + 4 * (row + 1), kept);
    }
    payload->size = entries + kept * CF_Q1T_ENTRY;
}

/* Each byte holds digits that exist, and no more. */
static void finish_ternary(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t elements = cf_payload_elements(payload);

    (void)scope;
    cf_store_f32(bytes, 1 + cf_random_unit(random) / 2);
    for (uint64_t i = 0; i < elements; i += 5)
        bytes[CF_TERNARY_DIGITS_AT + i / 5] %= cf_trit_values(elements - i);
}

/* The last group is padded with weights of zero. */
static void finish_q4_block(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    (void)scope, (void)random;
    for (uint64_t i = cf_payload_elements(payload); i % CF_GROUP != 0; i++)
        bytes[i / 2] = (uint8_t)(i % 2 ? 0x80 | (bytes[i / 2] & 0x0f) : 8);
}

/* Any five consecutive rows have every width. */
static void finish_vbit(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t turn = cf_random_below(random, sizeof cf_vbit_widths);

    for (uint64_t row = 0; row < payload->rows; row++)
        bytes[row] = cf_vbit_widths[(turn + 2 * row) % sizeof cf_vbit_widths];

    const uint64_t *const starts = cf_vbit_row_starts(scope, payload, bytes);
    const uint64_t code_bytes = starts[payload->rows] - starts[0];
    cf_vbit_store_offsets(bytes, payload, starts);
    cf_random_fill(random, cf_sample_extend(scope, payload, code_bytes) + starts[0], code_bytes);
}

/* Two paths, of rank 24 if there is room. */
static void finish_blr(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t rank =
        CF_BLR_UNIT * cf_max(1, cf_min(3, cf_min(payload->rows, payload->cols) / CF_BLR_UNIT));

    (void)bytes;
    uint8_t *const whole = cf_sample_extend(
        scope, payload, cf_blr_size(payload->rows, payload->cols, rank, CF_BLR_MOST_PATHS) - payload->size);
    cf_random_fill(random, whole, payload->size);
    cf_blr_store_head(whole, payload, (uint32_t)rank, CF_BLR_MOST_PATHS);
}

/* Scales from 2^-9 to 2^-2. */
static void finish_mxfp4(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    (void)scope, (void)random;
    for (uint64_t at = cf_blocks_size(payload); at < payload->size; at++)
        bytes[at] = 118 + bytes[at] % 8;
}

static void finish_ggml_mxfp4(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    (void)scope, (void)random;
    for (uint64_t at = 0; at < payload->size; at += p64_mxfp4.block_bytes)
        bytes[at] = 118 + bytes[at] % 8;
}

/* An f32 scale, and after the codes the sum of each 16. */
static void finish_q8_k(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    (void)scope;
    for (uint8_t *block = bytes; block < bytes + payload->size; block += p64_q8_k.block_bytes) {
        int16_t sums[16] = {0};

        cf_store_f32(block, (cf_random_unit(random) + 1.5f) / 64);
        for (int k = 0; k < 256; k++)
            sums[k / 16] = (int16_t)(sums[k / 16] + (int8_t)block[4 + k]);
        memcpy(block + 260, sums, sizeof sums);
    }
}

/* Values with more digits than f32 has. */
static void finish_f64(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    (void)scope;
    for (uint64_t at = 0; at < payload->size; at += sizeof(double))
        memcpy(bytes + at, &(double){(double)cf_random_unit(random) / 3}, sizeof(double));
}

/* The dtypes in which random bytes are not yet a sound payload, even with their scales set. */
static const struct {
    const cf_dtype *dtype;
    void (*finish)(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random);
} structured[] = {
    {&p64_ternary, finish_ternary}, {&cmf_q4_block, finish_q4_block}, {&cmf_vbit, finish_vbit},
    {&cmf_vbit_ro, finish_vbit},    {&cmf_q1s, finish_q1s},           {&cmf_q1t, finish_q1t},
    {&cmf_q4tp, finish_ladder},     {&cmf_q2tp, finish_ladder},       {&cmf_blr, finish_blr},
    {&cmf_mxfp4, finish_mxfp4},     {&p64_mxfp4, finish_ggml_mxfp4},  {&p64_q8_k, finish_q8_k},
    {&p64_f64, finish_f64},
};

CF_WIDE static void draw_halves(uint16_t *halves, size_t count, cf_half_kind kind, cf_random *random)
{
    static const struct {
        float centre, factor;
    } ranges[] = {[CF_HALF_SCALE] = {1.5f, 0x1p-6f},
                  [CF_HALF_WEIGHT] = {0, 1},
                  [CF_HALF_UPPER] = {0, 1},
                  [CF_HALF_LADDER_BASE] = {-7, 1},
                  [CF_HALF_LADDER_STEP] = {2, 0x1p-5f}};
    const float centre = ranges[kind].centre, factor = ranges[kind].factor;
    cf_random own = *random;

    for (size_t i = 0; kind == CF_HALF_UPPER && i < count; i++)
        halves[i] = cf_f32_to_bf16(cf_random_unit(&own));
    for (size_t i = 0; kind != CF_HALF_UPPER && i < count; i++)
        halves[i] = cf_f32_to_f16((cf_random_unit(&own) + centre) * factor);
    *random = own;
}

static void set_halves(cf_scope *scope, const cf_payload *payload, cf_random *random)
{
    const cf_halves halves = payload->dtype->halves(payload, 0, cf_payload_elements(payload));
    uint8_t *const bytes = (uint8_t *)payload->data; /* our own */

    for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++) {
        CF_SCRATCH(scratch, scope);
        uint16_t *const drawn = cf_reserve(scratch, run->count * run->width, sizeof *drawn);

        draw_halves(drawn, run->count * run->width, run->kind, random);
        for (uint64_t k = 0; k < run->width; k++)
            for (uint64_t i = 0; i < run->count; i++)
                cf_store_u16(bytes + run->offset + i * run->stride + 2 * k, drawn[i * run->width + k]);
    }
}

/* With a bit of each byte clear, no odd scale is infinite or NaN. */
static void tame_scales(const cf_payload *payload, uint8_t *bytes)
{
    const cf_dtype *const dtype = payload->dtype;

    for (uint64_t at = dtype->scale_at; dtype->odd_scale_bytes && at < payload->size;
         at += dtype->block_bytes)
        for (uint32_t k = 0; k < dtype->odd_scale_bytes; k++)
            bytes[at + k] &= 0xbf;
}

void cf_grow_to_fit(const cf_dtype *dtype, uint64_t *rows, uint64_t *cols)
{
    if (dtype->shape == CF_SHAPE_GROUPS)
        *cols = cf_round_up(*cols, dtype->block_elements);
    if (dtype == &cmf_blr)
        *rows = cf_max(*rows, CF_BLR_UNIT);
}

cf_payload cf_payload_sample(cf_scope *scope, const cf_dtype *dtype, uint64_t rows, uint64_t cols,
                             cf_random *random)
{
    const uint64_t size = cf_dtype_size(dtype, rows, cols);
    uint8_t *const bytes = cf_alloc(scope, size, 1);
    cf_payload payload = {.dtype = dtype, .data = bytes, .size = size, .rows = rows, .cols = cols, .rank = 2};

    cf_random_fill(random, bytes, size);
    tame_scales(&payload, bytes);
    for (size_t i = 0; i < CF_COUNT(structured); i++)
        if (structured[i].dtype == dtype)
            structured[i].finish(scope, &payload, bytes, random);
    cf_payload_index(scope, &payload);
    if (cf_payload_is_scannable(&payload) && dtype->halves && cf_payload_elements(&payload) > 0)
        set_halves(scope, &payload, random);
    return payload;
}
