/* CMF §3.2. vbit: u8 bits[rows], f16 scale[groups], then each row's codes, most significant bit first;
 * w = (code - (2^(bits - 1) - 1)) * scale. vbit_ro has u32 offset[rows + 1] before the codes. */
#include "reference/codecs/encoder.h"

static const uint8_t widths[] = {3, 4, 5, 6, 8};

static int zero_code(unsigned bits)
{
    return (1 << (bits - 1)) - 1;
}

static uint64_t row_bytes(const cf_payload *payload, unsigned bits)
{
    return payload->cols / 8 * bits;
}

static uint64_t plain_extra_size(uint64_t rows, uint64_t cols)
{
    return cf_mul(rows, 1 + 2 * (cols / CF_GROUP));
}

static uint64_t indexed_extra_size(uint64_t rows, uint64_t cols)
{
    return cf_add(plain_extra_size(rows, cols), cf_mul(4, cf_add(rows, 1)));
}

/* Where each row's codes start, and where the last ends. */
static uint64_t *find_rows(cf_scope *scope, const cf_payload *payload, const uint8_t *bits)
{
    uint64_t *const starts = CF_NEW(scope, uint64_t, payload->rows + 1);

    starts[0] = payload->dtype->extra_size(payload->rows, payload->cols);
    for (uint64_t row = 0; row < payload->rows; row++)
        starts[row + 1] = starts[row] + row_bytes(payload, bits[row]);
    return starts;
}

static uint64_t offset_at(const cf_payload *payload, uint64_t row)
{
    return plain_extra_size(payload->rows, payload->cols) + 4 * row;
}

static bool inspect_plain(const cf_inspection *in)
{
    cf_payload *const payload = in->payload;

    for (uint64_t row = 0; row < payload->rows; row++)
        if (!CF_CHECK(in->report, CMF_VBIT_WIDTH, cf_inside(in, row, "bits"),
                      memchr(widths, payload->data[row], sizeof widths) != NULL,
                      "row %" PRIu64 " has %u bits to a weight, but must have 3, 4, 5, 6 or 8", row,
                      payload->data[row]))
            return false;
    payload->row_starts = find_rows(in->scope, payload, payload->data);
    return cf_inspect_size(in, payload->row_starts[payload->rows]);
}

static bool inspect_indexed(const cf_inspection *in)
{
    const cf_payload *const payload = in->payload;
    bool is_sound = inspect_plain(in);

    for (uint64_t row = 0; is_sound && row <= payload->rows; row++)
        is_sound =
            CF_REQUIRE(in->report, CMF_VBIT_OFFSETS, cf_inside(in, offset_at(payload, row), "row_offsets"),
                       cf_load_u32(payload->data + offset_at(payload, row)), CF_EQUAL_TO,
                       payload->row_starts[row] - payload->row_starts[0]);
    return is_sound;
}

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

        *out++ = (float)(code - zero_code(bits)) *
                 cf_load_f16(payload->data + cf_vbit_scale_at(payload, i / CF_GROUP));
    }
}

static cf_halves halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    return (cf_halves){{cf_scale_run(cf_vbit_scale_at(payload, 0), CF_GROUP, first, count)}};
}

static void write_offsets(uint8_t *bytes, const cf_payload *payload, const uint64_t *starts)
{
    for (uint64_t row = 0; payload->dtype == &cmf_vbit_ro && row <= payload->rows; row++)
        cf_store_u32(bytes + offset_at(payload, row), (uint32_t)(starts[row] - starts[0]));
}

/* Any five rows in a row have every width. */
static void shape_sample(cf_scope *scope, cf_payload *payload, uint8_t *bytes, cf_random *random)
{
    const uint64_t turn = cf_random_below(random, sizeof widths);

    for (uint64_t row = 0; row < payload->rows; row++)
        bytes[row] = widths[(turn + 2 * row) % sizeof widths];

    const uint64_t *const starts = find_rows(scope, payload, bytes),
                          code_bytes = starts[payload->rows] - starts[0];
    write_offsets(bytes, payload, starts);
    cf_random_fill(random, cf_sample_extend(scope, payload, code_bytes) + starts[0], code_bytes);
}

CF_WIDE static void measure_rows(const cf_encode_job *job, const cf_band *band)
{
    const uint64_t cols = job->target.cols;
    float *const loudness = job->plan;

    for (uint64_t i = 0; i < band->count; i += cols)
        loudness[(band->first + i) / cols] = cf_log2(cf_larger(cf_peak(band->values + i, cols), 1e-12f));
}

/* Leaves each row's log2 amplitude as the job's plan, and gives their sum. */
static double measure(cf_encode_job *job)
{
    const uint64_t rows = job->target.cols ? job->target.rows : 0;
    const float *const loudness = job->plan = CF_NEW(job->scratch, float, rows);
    double sum = 0;

    cf_for_each_band(job, 1, measure_rows);
    for (uint64_t row = 0; row < rows; row++)
        sum += loudness[row];
    return sum;
}

float cf_loudness(cf_scope *scope, const cf_ops *ops, const cf_payload *payloads, size_t count)
{
    double sum = 0;
    uint64_t rows = 0;

    for (size_t i = 0; i < count; i++) {
        cf_encode_job job = cf_encode_begin(scope, ops, &cmf_vbit, &payloads[i], NULL);

        sum += measure(&job);
        rows += job.band_count ? payloads[i].rows : 0;
        cf_scope_free(job.scratch);
    }
    return (float)(sum / (double)cf_max(rows, 1));
}

static uint8_t nearest_width(float bits)
{
    size_t i = 0;

    while (i + 1 < sizeof widths && 2 * bits > (float)(widths[i] + widths[i + 1]))
        i++;
    return widths[i];
}

/* Water-filling: a row that is twice as loud as the mean gets one bit more than the budget. */
static void plan(cf_encode_job *job)
{
    const cf_encoding *const encoding = &job->encoding;
    const uint64_t rows = job->target.rows;
    const float own_mean = (float)(measure(job) / (double)rows), *const loudness = job->plan;
    const float mean = encoding->has_family ? encoding->family_loudness : own_mean;
    const float budget = encoding->mean_bits > 0 ? encoding->mean_bits : 4.25f;
    uint8_t *const bits = cf_alloc(job->scratch, rows, 1);

    for (uint64_t row = 0; row < rows; row++)
        bits[row] = nearest_width(budget + (loudness[row] - mean));

    const uint64_t *const starts = job->target.row_starts = find_rows(job->scratch, &job->target, bits);
    cf_encode_allocate(job, starts[rows] - starts[0]);
    memcpy(job->out, bits, rows);
    write_offsets(job->out, &job->target, starts);
}

/* Eight codes fill `bits` bytes. */
static void pack_group(uint8_t *restrict out, const uint8_t *restrict codes, unsigned bits)
{
    for (int k = 0; k < CF_GROUP; k += 8) {
        uint64_t word = 0;

        for (int j = 0; j < 8; j++)
            word = word << bits | codes[k + j];
        for (unsigned byte = bits; byte-- > 0;)
            *out++ = (uint8_t)(word >> 8 * byte);
    }
}

CF_WIDE static void encode_row(const cf_encode_job *job, uint64_t row, const float *values)
{
    const cf_payload *const target = &job->target;
    const unsigned bits = job->out[row];
    const int top = zero_code(bits);
    uint8_t codes[CF_GROUP];

    for (uint64_t col = 0; col < target->cols; col += CF_GROUP) {
        uint8_t *const scale_at = job->out + cf_vbit_scale_at(target, (row * target->cols + col) / CF_GROUP);
        const float scale = cf_store_scale(scale_at, cf_peak(values + col, CF_GROUP) / (float)top);

        cf_quantise(codes, values + col, CF_GROUP, scale, top, top);
        pack_group(job->out + target->row_starts[row] + col / 8 * bits, codes, bits);
    }
}

static void encode(const cf_encode_job *job, const cf_band *band)
{
    for (uint64_t i = 0; i < band->count; i += job->target.cols)
        encode_row(job, (band->first + i) / job->target.cols, band->values + i);
}

static void bound(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    for (uint64_t i = 0; i < source->count; i += encoded->cols) {
        const int top = zero_code(encoded->data[(source->first + i) / encoded->cols]);
        const cf_band row = {.values = source->values + i, .count = encoded->cols, .ops = source->ops};

        cf_bound_by_peak(bounds + i, &row, CF_GROUP, (float)top, CF_HALF_STEP);
    }
}

/* At eight bits a weight, that many elements take vbit_ro's last offset to the end of its range. */
static const cf_encoder encoder = {
    .limit = 3 * CF_F16_MAX, .max_elements = UINT32_MAX, .plan = plan, .encode = encode};

#define VBIT_ROW(name, id, kind)                                                                             \
    {                                                                                                        \
        CF_CMF_GROUPS(name, id, 0), .has_inner_structure = true, .extra_size = kind##_extra_size,            \
                                    .inspect = inspect_##kind, .decode = decode, .halves = halves,           \
                                    .shape_sample = shape_sample, .bound = bound, .encoder = &encoder        \
    }

const cf_dtype cmf_vbit = VBIT_ROW("vbit", 8, plain);
const cf_dtype cmf_vbit_ro = VBIT_ROW("vbit_ro", 10, indexed);
