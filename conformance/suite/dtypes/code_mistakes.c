/* Mistakes in unpacking codes: their order, their signs, and where they lie. */
#include "conformance/suite/dtypes/mistakes.h"
#include "reference/codecs/codec.h"

static void reverse_in_bytes(uint8_t *field, size_t size, int bits)
{
    for (size_t i = 0; i < size; i++) {
        int reversed = 0;

        for (int k = 0; k < 8 / bits; k++)
            reversed = reversed << bits | cf_code(field + i, (uint64_t)k, (unsigned)bits);
        field[i] = (uint8_t)reversed;
    }
}

static void flip_bits(uint8_t *field, size_t size, int mask)
{
    for (size_t i = 0; i < size; i++)
        field[i] ^= (uint8_t)mask;
}

/* GGML pairs elements `run` apart in a byte, where CMF pairs neighbours. */
static void read_as_neighbours(uint8_t *field, size_t size, int run)
{
    for (uint8_t old[32]; size > 0; size -= (size_t)run, field += run) {
        memcpy(old, field, (size_t)run);
        for (int k = 0; k < run; k++)
            field[k] =
                (uint8_t)(cf_code(old, (uint64_t)k, 4) | cf_code(old, (uint64_t)k + (uint64_t)run, 4) << 4);
    }
}

static void read_as_halves(uint8_t *field, size_t size, int run)
{
    uint8_t old[16];

    memcpy(old, field, size);
    for (int k = 0; k < 2 * run; k += 2) {
        const int shift = k < run ? 0 : 4;
        field[k / 2] = (uint8_t)((old[k % run] >> shift & 0x0f) | old[k % run + 1] >> shift << 4);
    }
}

static void keep_bits(uint8_t *field, size_t size, int mask)
{
    for (size_t i = 0; i < size; i++)
        field[i] &= (uint8_t)mask;
}

static void mask_sub_scales(cf_mistaken_decoding *a)
{
    for (uint64_t at = 0; at < a->payload.size; at += a->payload.dtype->block_bytes)
        keep_bits(a->bytes + at + 4, 8, 63);
}

/* Digit d becomes the d-th decimal digit of `map`, from the right. A map of 0 reverses the order instead. */
static void map_trits(uint8_t *field, size_t size, int map)
{
    const int images[] = {map % 10, map / 10 % 10, map / 100};

    for (size_t i = 0; i < size; i++) {
        int mapped = 0;

        for (uint64_t k = 5; k-- > 0;)
            mapped = 3 * mapped + (map ? images[cf_trit(field + i, k)] : cf_trit(field + i, 4 - k));
        field[i] = (uint8_t)mapped;
    }
}

/* Rewrites fields of `bits` bits, so that reading them in one bit order gives what the other order gave. */
static void swap_bit_order(uint8_t *bytes, uint64_t size, unsigned bits)
{
    reverse_in_bytes(bytes, size, 1);
    for (uint64_t at = 0; at + bits <= 8 * size; at += bits) {
        for (uint64_t low = at, high = at + bits - 1; low < high; low++, high--) {
            const int differ = (bytes[low / 8] >> (7 - low % 8) ^ bytes[high / 8] >> (7 - high % 8)) & 1;

            bytes[low / 8] ^= (uint8_t)(differ << (7 - low % 8));
            bytes[high / 8] ^= (uint8_t)(differ << (7 - high % 8));
        }
    }
}

static void read_vbit_low_first(cf_mistaken_decoding *a)
{
    const uint64_t *const starts = a->payload.row_starts;

    for (uint64_t row = 0; row < a->payload.rows; row++)
        swap_bit_order(a->bytes + starts[row], starts[row + 1] - starts[row], a->bytes[row]);
}

static void read_rungs_high_first(cf_mistaken_decoding *a)
{
    const uint64_t size = cf_rung_bytes(a->payload.cols);

    for (uint64_t row = 0; row < a->payload.rows; row++) {
        uint8_t *const rungs = a->bytes + cf_rungs_at(&a->payload, row);

        reverse_in_bytes(rungs, size, 1);
        swap_bit_order(rungs, size, CF_RUNG_BITS);
        reverse_in_bytes(rungs, size, 1);
    }
}

/* From the last bit down, since each moves up. */
static void run_rungs_across_rows(cf_mistaken_decoding *a)
{
    const uint64_t used = a->payload.cols / CF_GROUP * CF_RUNG_BITS;
    const uint64_t stride = 8 * cf_rung_bytes(a->payload.cols);
    uint8_t *const rungs = a->bytes + cf_rungs_at(&a->payload, 0);

    for (uint64_t from = a->payload.rows * used; from-- > 0;) {
        const uint64_t to = from / used * stride + from % used;
        rungs[to / 8] ^= (uint8_t)((cf_code(rungs, from, 1) ^ cf_code(rungs, to, 1)) << to % 8);
    }
}

static void interleave_soa_scales(cf_mistaken_decoding *a)
{
    for (uint64_t at = p64_q4_k_soa.scale_at; at < a->payload.size; at += p64_q4_k_soa.block_bytes) {
        uint16_t old[16];

        memcpy(old, a->bytes + at, sizeof old);
        for (uint64_t k = 0; k < CF_COUNT(old); k++)
            cf_store_u16(a->bytes + at + 2 * k, old[k % 8 * 2 + k / 8]);
    }
}

/* Each of these needs no more bytes than the real dtype has. */
static void read_as_sibling(cf_mistaken_decoding *a)
{
    static const cf_dtype *const pairs[][2] = {
        {&cmf_q4_tiled, &cmf_q4_block}, {&cmf_q8_2f, &cmf_q8_row}, {&cmf_q1s, &cmf_q1},
        {&p64_q4_k_soa, &p64_q4_k},     {&cmf_f16, &cmf_bf16},     {&cmf_bf16, &cmf_f16},
        {&p64_f16, &p64_bf16},          {&p64_bf16, &p64_f16}};
    size_t i = 0;

    while (pairs[i][0] != a->payload.dtype)
        i++;
    a->payload.dtype = pairs[i][1];
}

static void read_blocks_as_tiles(cf_mistaken_decoding *a)
{
    a->payload.dtype = &cmf_q4_tiled;
    a->payload.cols *= a->payload.rows;
    a->payload.rows = 1;
}

static void read_offsets_as_codes(cf_mistaken_decoding *a)
{
    uint64_t *const starts = CF_NEW(a->scope, uint64_t, a->payload.rows + 1);

    for (uint64_t row = 0; row <= a->payload.rows; row++)
        starts[row] = a->payload.row_starts[row] - 4 * (a->payload.rows + 1);
    a->payload.row_starts = starts;
}

static void ignore_row_outliers(cf_mistaken_decoding *a)
{
    memset(a->bytes + cf_blocks_size(&a->payload), 0, 4 * (a->payload.rows + 1));
}

#define GGML_32_NIBBLES &p64_q4_0, &p64_q4_1, &p64_q5_0, &p64_q5_1
#define GGML_256_NIBBLES &p64_q4_k, &p64_q5_k, &p64_q4_k_soa
#define CMF_NIBBLES &cmf_q4_block, &cmf_q4_tiled, &cmf_q4tp
#define HIGH_BITS &p64_q5_0, &p64_q5_1, &p64_q5_k

const cf_mistake cf_code_mistakes[] = {
    {"the two nibbles of a byte are swapped",
     {GGML_32_NIBBLES, GGML_256_NIBBLES, &p64_q6_k, CMF_NIBBLES},
     4,
     .codes = reverse_in_bytes},
    {"a byte's nibbles are taken as neighbours, as in CMF, but here they are 16 elements apart",
     {GGML_32_NIBBLES},
     16,
     .codes = read_as_neighbours},
    {"a byte's nibbles are taken as neighbours, as in CMF, but here they are 32 elements apart",
     {GGML_256_NIBBLES},
     32,
     .codes = read_as_neighbours},
    {"a byte's nibbles are taken as 16 elements apart, as in GGML, but here they are neighbours",
     {CMF_NIBBLES},
     16,
     .codes = read_as_halves},
    {"nibbles are read as two's complement, but they are offset by 8",
     {&p64_q4_0, CMF_NIBBLES},
     0x88,
     .codes = flip_bits},
    {"the two-bit codes of a byte are read from the top down", {&cmf_q2tp}, 2, .codes = reverse_in_bytes},
    {"sign bits are read most significant first", {&cmf_q1, &cmf_q1s}, 1, .codes = reverse_in_bytes},
    {"a set bit is taken as negative", {&cmf_q1, &cmf_q1s}, 0xff, .codes = flip_bits},
    {"bytes are read as offset by 128, but they are two's complement",
     {&cmf_q8_row, &cmf_q8_2f},
     0x80,
     .codes = flip_bits},
    {"the codes' high bits (qh) are ignored", {HIGH_BITS, &p64_q6_k}, 0, .high_bits = keep_bits},
    {"the codes' high bits (qh) are read most significant first",
     {HIGH_BITS},
     1,
     .high_bits = reverse_in_bytes},
    {"the codes' high bit pairs (qh) are read from the top down",
     {&p64_q6_k},
     2,
     .high_bits = reverse_in_bytes},
    {"the last four sub-scales and minimums lack their top two bits",
     {&p64_q4_k, &p64_q5_k},
     .payload = mask_sub_scales},
    {"digits 0, 1, 2 are taken as 0, +1, -1, as in CMF's q1t, but here they are -1, 0, +1",
     {&p64_ternary},
     21,
     .codes = map_trits},
    {"digits 0, 1, 2 are taken as -1, 0, +1, as in P64's ternary, but here they are 0, +1, -1",
     {&cmf_q1t},
     102,
     .codes = map_trits},
    {"base-3 digits are read most significant first", {&p64_ternary, &cmf_q1t}, 0, .codes = map_trits},
    {"codes are read least significant bit first", {&cmf_vbit, &cmf_vbit_ro}, .payload = read_vbit_low_first},
    {"rung codes are read most significant bit first",
     {&cmf_q4tp, &cmf_q2tp},
     .payload = read_rungs_high_first},
    {"rung codes run on across rows, but each row starts on a byte",
     {&cmf_q4tp, &cmf_q2tp},
     .payload = run_rungs_across_rows},
    {"scales and minimums are read as pairs, but all eight scales come first",
     {&p64_q4_k_soa},
     .payload = interleave_soa_scales},
    {"the blocks are read as plain Q4_K", {&p64_q4_k_soa}, .payload = read_as_sibling},
    {"the tiles are read as q4_block, with the scales at the end",
     {&cmf_q4_tiled},
     .payload = read_as_sibling},
    {"the bytes are read as q4_tiled, but here the scales come last",
     {&cmf_q4_block},
     .payload = read_blocks_as_tiles},
    {"the column field is ignored", {&cmf_q8_2f}, .payload = read_as_sibling},
    {"the table of row offsets is read as codes, as if this were vbit",
     {&cmf_vbit_ro},
     .payload = read_offsets_as_codes},
    {"the outliers are ignored", {&cmf_q1s}, .payload = read_as_sibling},
    {"the rows' outliers are ignored", {&cmf_q1t}, .payload = ignore_row_outliers},
    {"f16 is read as bf16", {&p64_f16, &cmf_f16}, .payload = read_as_sibling},
    {"bf16 is read as f16", {&p64_bf16, &cmf_bf16}, .payload = read_as_sibling},
    {0},
};
