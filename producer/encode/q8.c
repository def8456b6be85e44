/* q8_row and q8_2f: a row's scale is its peak over 127. */
#include "producer/encode/encoder.h"

CF_WIDE static void encode_row(const cf_encode_job *job, const cf_band *row)
{
    uint8_t *const scale_at = job->out + cf_q8_scale_at(&job->target, row->index);
    const float scale = cf_store_scale(scale_at, cf_peak(row->values, row->count) / 127);

    cf_quantise(job->out + row->first, row->values, row->count, scale, 127, 0);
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
            cf_store_scale(job->out + cf_q8_field_at(&job->target, col), cf_larger(rms, CF_SCALE_FLOOR));
    }
}

CF_WIDE static void encode_2f(const cf_encode_job *job, const cf_band *row)
{
    const field_plan *const plan = job->plan;
    float *const levelled = plan->levelled + (size_t)row->thread * row->count;

    for (uint64_t col = 0; col < row->count; col++)
        levelled[col] = row->values[col] / plan->field[col];
    encode_row(job, &(cf_band){levelled, row->first, row->count, row->index, row->thread});
}

const cf_encoder cf_q8_row_encoder = {.limit = 127 * CF_F16_MAX, .encode_row = encode_row};
const cf_encoder cf_q8_2f_encoder = {.limit = CF_F16_MAX, .plan = plan_field, .encode_row = encode_2f};
