/* vbit and vbit_ro: louder rows get more bits. */
#include "producer/encode/encoder.h"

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

    while (i + 1 < sizeof cf_vbit_widths && 2 * bits > (float)(cf_vbit_widths[i] + cf_vbit_widths[i + 1]))
        i++;
    return cf_vbit_widths[i];
}

/* Water-filling: a row that is twice as loud as the mean gets one bit more than the budget. */
static void plan(cf_encode_job *job)
{
    const cf_encoding *const encoding = &job->encoding;
    const uint64_t rows = job->target.rows;
    const float own_mean = (float)(measure(job) / (double)rows);
    const float *const loudness = job->plan;
    const float mean = encoding->has_family ? encoding->family_loudness : own_mean;
    const float budget = encoding->mean_bits > 0 ? encoding->mean_bits : 4.25f;
    uint8_t *const bits = cf_alloc(job->scratch, rows, 1);

    for (uint64_t row = 0; row < rows; row++)
        bits[row] = nearest_width(budget + (loudness[row] - mean));

    const uint64_t *const starts = job->target.row_starts =
        cf_vbit_row_starts(job->scratch, &job->target, bits);
    cf_encode_allocate(job, starts[rows] - starts[0]);
    memcpy(job->out, bits, rows);
    cf_vbit_store_offsets(job->out, &job->target, starts);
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

CF_WIDE static void encode_row(const cf_encode_job *job, const cf_band *row)
{
    const cf_payload *const target = &job->target;
    const unsigned bits = job->out[row->index];
    const int top = cf_vbit_zero(bits);
    uint8_t codes[CF_GROUP];

    for (uint64_t col = 0; col < target->cols; col += CF_GROUP) {
        uint8_t *const scale_at = job->out + cf_vbit_scale_at(target, (row->first + col) / CF_GROUP);
        const float scale = cf_store_scale(scale_at, cf_peak(row->values + col, CF_GROUP) / (float)top);

        cf_quantise(codes, row->values + col, CF_GROUP, scale, top, top);
        pack_group(job->out + target->row_starts[row->index] + col / 8 * bits, codes, bits);
    }
}

/* At eight bits a weight, that many elements take vbit_ro's last offset to the end of its range. */
const cf_encoder cf_vbit_encoder = {
    .limit = 3 * CF_F16_MAX, .max_elements = UINT32_MAX, .plan = plan, .encode_row = encode_row};
