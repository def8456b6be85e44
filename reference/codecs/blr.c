/* blr (C38): a sum of one or two paths, each a product of two matrices of signs.
 *   head  u8 0x4c, u8 version 1, u8 paths, u8 0, u32 rank, u32 rows, u32 cols
 *   path  f16 h[rows], f16 g[cols], f16 l[rank], bits U[rows, rank], bits V[rank, cols]
 * A path gives W[i, j] = h[i] * sum over k of (U[i, k] * l[k]) * (V[k, j] * g[j]). A set bit is +1. */
#include "reference/codecs/codec.h"

enum { MARK = 0x4c, VERSION = 1, PATHS_AT = 2, RANK_AT = 4, ROWS_AT = 8, COLS_AT = 12, HEAD_SIZE = 16 };

uint64_t cf_blr_size(uint64_t rows, uint64_t cols, uint64_t rank, uint64_t paths)
{
    const uint64_t sides = cf_add(rows, cols);

    return cf_add(HEAD_SIZE, cf_mul(paths, cf_add(cf_mul(2, cf_add(sides, rank)), cf_mul(rank / 8, sides))));
}

void cf_blr_store_head(uint8_t *head, const cf_payload *payload, uint32_t rank, uint8_t paths)
{
    cf_store_u32(head, MARK | VERSION << 8 | (uint32_t)paths << 16);
    cf_store_u32(head + RANK_AT, rank);
    cf_store_u32(head + ROWS_AT, (uint32_t)payload->rows);
    cf_store_u32(head + COLS_AT, (uint32_t)payload->cols);
}

size_t cf_blr_paths(const cf_payload *payload, cf_blr_path paths[CF_BLR_MOST_PATHS])
{
    const uint64_t rank = cf_load_u32(payload->data + RANK_AT);
    const size_t count = payload->data[PATHS_AT];

    for (size_t p = 0; p < count; p++) {
        const uint8_t *const h = payload->data + cf_blr_size(payload->rows, payload->cols, rank, p);
        const uint8_t *const l = h + 2 * (payload->rows + payload->cols);

        paths[p] = (cf_blr_path){
            rank, h, h + 2 * payload->rows, l, l + 2 * rank, l + 2 * rank + payload->rows * (rank / 8)};
    }
    return count;
}

/* One path, of the least rank. */
static const cf_extra_size least_size = {
    .once = HEAD_SIZE + 2 * CF_BLR_UNIT, .per_row = 2 + CF_BLR_UNIT / 8, .per_column = 2 + CF_BLR_UNIT / 8};

static bool inspect(const cf_inspection *in)
{
    const cf_payload *const payload = in->payload;
    const uint8_t *const head = payload->data;
    const uint32_t rank = cf_load_u32(head + RANK_AT);
    const uint8_t paths = head[PATHS_AT];
    uint8_t due[HEAD_SIZE];

    cf_blr_store_head(due, payload, rank, paths);
    return CF_CHECK(in->report, CMF_BLR_HEAD, cf_inside(in, 0, "head"), memcmp(head, due, sizeof due) == 0,
                    "the head is not of version 1, or does not repeat the tensor's shape") &&
           CF_CHECK(in->report, CMF_BLR_HEAD, cf_inside(in, PATHS_AT, "paths"),
                    paths > 0 && paths <= CF_BLR_MOST_PATHS, "there are %u paths, but must be 1 or 2",
                    paths) &&
           CF_CHECK(in->report, CMF_BLR_HEAD, cf_inside(in, RANK_AT, "rank"),
                    rank > 0 && rank % CF_BLR_UNIT == 0 && rank <= cf_min(payload->rows, payload->cols),
                    "the rank is %" PRIu32
                    ", but must be a positive multiple of 8 that neither dimension is below",
                    rank) &&
           cf_inspect_size(in, cf_blr_size(payload->rows, payload->cols, rank, paths));
}

static float signed_half(const uint8_t *bits, uint64_t bit, const uint8_t *half)
{
    return cf_code(bits, bit, 1) ? cf_load_f16(half) : -cf_load_f16(half);
}

/* The order of these sums decides the last bits. */
static void decode(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    cf_blr_path paths[CF_BLR_MOST_PATHS];
    const size_t path_count = cf_blr_paths(payload, paths);

    for (uint64_t at = first; at < first + count; at++) {
        const uint64_t i = at / payload->cols;
        const uint64_t j = at % payload->cols;
        float weight = 0;

        for (const cf_blr_path *p = paths; p < paths + path_count; p++) {
            float sum = 0;

            for (uint64_t k = 0; k < p->rank; k++)
                sum += signed_half(p->u, i * p->rank + k, p->l + 2 * k) *
                       signed_half(p->v, k * payload->cols + j, p->g + 2 * j);
            weight += cf_load_f16(p->h + 2 * i) * sum;
        }
        *out++ = weight;
    }
}

/* All of h, g and l, whatever the range. */
static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    cf_blr_path paths[CF_BLR_MOST_PATHS];
    const size_t path_count = cf_blr_paths(payload, paths);
    cf_halves found = {0};

    (void)first, (void)count;
    for (size_t p = 0; p < path_count; p++)
        found.runs[p] = (cf_half_run){CF_HALF_SCALE, (uint64_t)(paths[p].h - payload->data),
                                      payload->rows + payload->cols + paths[p].rank, 2, 1};
    return found;
}

const cf_dtype cmf_blr = {
    .name = "blr",
    .family = CF_DTYPES_CMF,
    .id = 19,
    .is_quantised = true,
    .has_inner_structure = true,
    .shape = CF_SHAPE_GROUPS,
    .block_elements = CF_BLR_UNIT,
    .extra_size = &least_size,
    .inspect = inspect,
    .decode = decode,
    .halves = halves,
};
