/* CMF §3.2. q8_row: int8 q[rows * cols], f16 scale[rows]; w = q * scale[row].
 * q8_2f: the same, then f16 field[cols]; w = q * scale[row] * field[col]. */
#include "reference/codecs/encoder.h"

static uint64_t row_extra_size(uint64_t rows, uint64_t cols)
{
    (void)cols;
    return cf_mul(2, rows);
}

static uint64_t field_extra_size(uint64_t rows, uint64_t cols)
{
    return cf_mul(2, cf_add(rows, cols));
}

static uint64_t scale_at(const cf_payload *payload, uint64_t row)
{
    return payload->rows * payload->cols + 2 * row;
}

static uint64_t field_at(const cf_payload *payload, uint64_t col)
{
    return scale_at(payload, payload->rows) + 2 * col;
}

static void decode_row(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    for (uint64_t i = first; i < first + count; i++)
        *out++ = (float)(int8_t)payload->data[i] *
                 cf_load_f16(payload->data + scale_at(payload, i / payload->cols));
}

static void decode_2f(float *out, const cf_payload *payload, uint64_t first, uint64_t count)
{
    decode_row(out, payload, first, count);
    for (uint64_t i = first; i < first + count; i++)
        *out++ *= cf_load_f16(payload->data + field_at(payload, i % payload->cols));
}

static cf_halves row_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    return (cf_halves){{cf_scale_run(scale_at(payload, 0), payload->cols, first, count)}};
}

static cf_halves field_halves(const cf_payload *payload, uint64_t first, uint64_t count)
{
    cf_halves halves = row_halves(payload, first, count);

    halves.runs[1] = halves.runs[0].count == 1
                         ? cf_scale_run(field_at(payload, 0), 1, first % payload->cols, count)
                         : cf_scale_run(field_at(payload, 0), 1, 0, payload->cols);
    return halves;
}

CF_WIDE static void encode_one_row(const cf_encode_job *job, uint64_t row, const float *values)
{
    const uint64_t cols = job->target.cols;
    const float scale = cf_store_scale(job->out + scale_at(&job->target, row), cf_peak(values, cols) / 127);

    cf_quantise(job->out + row * cols, values, cols, scale, 127, 0);
}

static void encode_rows(const cf_encode_job *job, const cf_band *band)
{
    for (uint64_t i = 0; i < band->count; i += job->target.cols)
        encode_one_row(job, (band->first + i) / job->target.cols, band->values + i);
}

/* The field is each column's root mean square. Rows are summed in a fixed number of stripes, so that the
 * order of the sums does not depend on the threads. */
enum { STRIPES = 8 };

typedef struct {
    uint64_t stripe; /* in bands */
    double *squares; /* [STRIPES][cols] */
    float *field;    /* [cols], as a reader will see it */
    float *levelled; /* [threads][cols] */
} field_plan;

CF_WIDE static void add_squares(const cf_encode_job *job, const cf_band *band)
{
    const field_plan *const plan = job->plan;
    const uint64_t cols = job->target.cols;
    double *const squares = plan->squares + band->index / plan->stripe * cols;

    for (const float *row = band->values; row < band->values + band->count; row += cols)
        for (uint64_t col = 0; col < cols; col++)
            squares[col] += (double)row[col] * row[col];
}

static void plan_field(cf_encode_job *job)
{
    const uint64_t cols = job->target.cols, stripes = cf_min(STRIPES, job->band_count);
    field_plan *const plan = job->plan = CF_NEW(job->scratch, field_plan, 1);

    plan->stripe = cf_ceil_div(job->band_count, stripes);
    plan->squares = CF_NEW(job->scratch, double, stripes *cols);
    plan->field = CF_NEW(job->scratch, float, cols);
    plan->levelled = CF_NEW(job->scratch, float, (size_t)job->ops->threads *cols);
    cf_for_each_band(job, plan->stripe, add_squares);
    cf_encode_allocate(job, 0);
    for (uint64_t col = 0; col < cols; col++) {
        double sum = 0;

        for (uint64_t stripe = 0; stripe < stripes; stripe++)
            sum += plan->squares[stripe * cols + col];

        const float rms = (float)sqrt(sum / (double)job->target.rows);
        plan->field[col] =
            cf_store_scale(job->out + field_at(&job->target, col), cf_larger(rms, CF_SCALE_FLOOR));
    }
}

CF_WIDE static void encode_2f(const cf_encode_job *job, const cf_band *band)
{
    const field_plan *const plan = job->plan;
    const uint64_t cols = job->target.cols;
    float *const levelled = plan->levelled + (size_t)band->thread * cols;

    for (uint64_t i = 0, row = band->first / cols; i < band->count; i += cols, row++) {
        for (uint64_t col = 0; col < cols; col++)
            levelled[col] = band->values[i + col] / plan->field[col];
        encode_one_row(job, row, levelled);
    }
}

static void bound_rows(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    cf_bound_by_peak(bounds, source, encoded->cols, 127, CF_HALF_STEP);
}

/* The same, for rows divided by their field as stored. A field of zero leaves zeros. */
CF_WIDE static void bound_2f(float *bounds, const cf_payload *encoded, const cf_band *source)
{
    const uint64_t cols = encoded->cols;
    const uint8_t *const stored = encoded->data + field_at(encoded, 0);
    float *const field = bounds + source->count - cols; /* until the last row's bounds replace it */

    for (uint64_t col = 0; col < cols; col++)
        field[col] = fabsf(cf_load_f16(stored + 2 * col));
    for (uint64_t i = 0; i < source->count; i += cols) {
        int32_t peak = 0; /* as in cf_peak */

        for (uint64_t col = 0; col < cols; col++) {
            const float levelled = source->values[i + col] / field[col];
            const int32_t bits = (int32_t)cf_f32_bits(levelled) & (field[col] > 0) * INT32_MAX;

            peak = bits > peak ? bits : peak;
        }

        const float bound =
            CF_HALF_STEP * cf_clamp(cf_f32_from_bits((uint32_t)peak) / 127, CF_SCALE_FLOOR, CF_F16_MAX);
        for (uint64_t col = 0; col < cols; col++)
            bounds[i + col] = bound * field[col];
    }
}

static const cf_encoder row_encoder = {.limit = 127 * CF_F16_MAX, .encode = encode_rows};
static const cf_encoder field_encoder = {.limit = CF_F16_MAX, .plan = plan_field, .encode = encode_2f};

#define BYTE_MATRIX(name_, id_)                                                                              \
    .name = (name_), .family = CF_DTYPES_CMF, .id = (id_), .is_quantised = true, .shape = CF_SHAPE_MATRIX,   \
    .block_elements = 1, .block_bytes = 1

const cf_dtype cmf_q8_row = {BYTE_MATRIX("q8_row", 3), .extra_size = row_extra_size, .decode = decode_row,
                             .halves = row_halves,     .bound = bound_rows,          .encoder = &row_encoder};
const cf_dtype cmf_q8_2f = {BYTE_MATRIX("q8_2f", 9), .extra_size = field_extra_size,
                            .decode = decode_2f,     .halves = field_halves,
                            .bound = bound_2f,       .encoder = &field_encoder};
