/* Runs a dtype's encoder over a source, a band at a time. */
#include "producer/encode/encoder.h"

/* A multiple of every block's length, and small enough to stay in cache. */
enum { BAND_ELEMENTS = 5 * 4096 };

static const struct {
    const cf_dtype *dtype;
    const cf_encoder *encoder;
} encoders[] = {
    {&p64_f32, &cf_f32_encoder},           {&p64_f16, &cf_f16_encoder},
    {&p64_bf16, &cf_bf16_encoder},         {&p64_q4_0, &cf_q4_0_encoder},
    {&p64_q5_0, &cf_q5_0_encoder},         {&p64_q8_0, &cf_q8_0_encoder},
    {&p64_q4_k_soa, &cf_soa_encoder},      {&p64_ternary, &cf_ternary_encoder},
    {&cmf_f32, &cf_f32_encoder},           {&cmf_f16, &cf_f16_encoder},
    {&cmf_bf16, &cf_bf16_encoder},         {&cmf_q8_row, &cf_q8_row_encoder},
    {&cmf_q8_2f, &cf_q8_2f_encoder},       {&cmf_q4_block, &cf_q4_block_encoder},
    {&cmf_q4_tiled, &cf_q4_tiled_encoder}, {&cmf_vbit, &cf_vbit_encoder},
    {&cmf_vbit_ro, &cf_vbit_encoder},      {&cmf_q1, &cf_q1_encoder},
    {&cmf_q1s, &cf_q1s_encoder},           {&cmf_q1t, &cf_q1t_encoder},
    {&cmf_q4tp, &cf_ladder_encoder},       {&cmf_q2tp, &cf_ladder_encoder},
    {&cmf_q1g, &cf_q1g_encoder},           {&cmf_mxfp4, &cf_mxfp4_encoder},
};

static const cf_encoder *encoder_of(const cf_dtype *dtype)
{
    for (size_t i = 0; i < CF_COUNT(encoders); i++)
        if (encoders[i].dtype == dtype)
            return encoders[i].encoder;
    return NULL;
}

bool cf_has_encoder(const cf_dtype *dtype)
{
    return encoder_of(dtype) != NULL;
}

static bool is_matrix_dtype(const cf_dtype *dtype)
{
    return dtype->shape == CF_SHAPE_MATRIX || dtype->shape == CF_SHAPE_GROUPS;
}

uint64_t cf_band_size(const cf_payload *encoded)
{
    const uint64_t cols = cf_max(encoded->cols, 1);
    return is_matrix_dtype(encoded->dtype) ? cf_max(BAND_ELEMENTS / cols, 1) * cols : BAND_ELEMENTS;
}

bool cf_can_encode(const cf_dtype *dtype, const cf_payload *source)
{
    const cf_encoder *const encoder = encoder_of(dtype);
    const uint64_t elements = cf_payload_elements(source);

    if (!encoder || cf_has_ragged_rows(dtype, source->cols))
        return false;
    if (is_matrix_dtype(dtype) && (source->rank != 2 || elements == 0))
        return false;
    return (!encoder->only_from || encoder->only_from == source->dtype) &&
           (!encoder->max_cols || source->cols <= encoder->max_cols) &&
           (!encoder->max_elements || elements <= encoder->max_elements);
}

const cf_dtype *cf_dtype_for(const cf_dtype *wanted, const cf_payload *source)
{
    if (wanted->family == CF_DTYPES_P64)
        return cf_can_encode(wanted, source) ? wanted : source->dtype;
    if (source->rank < 2 || cf_payload_elements(source) < CF_GROUP)
        return &cmf_f16;
    if (source->rank > 2 && wanted->is_quantised)
        return &cmf_f16;
    return cf_can_encode(wanted, source) ? wanted : &cmf_q8_2f;
}

typedef struct {
    uint64_t index;
    float value;
} misfit;

typedef struct {
    const cf_encode_job *job;
    uint64_t stripe, buffer_size;
    cf_band_body *body;
    float *buffers;  /* for each thread */
    misfit *misfits; /* likewise: the first value that the dtype cannot hold */
} pass;

/* Infinities and NaNs fit a float type, since they stay what they were. */
static bool fits(float value, float limit, bool is_quantised)
{
    return (fabsf(value) <= limit) | (!is_quantised & !(fabsf(value) < INFINITY));
}

CF_WIDE static bool band_fits(const cf_encode_job *job, const cf_band *band, misfit *first)
{
    const float limit = job->encoder->limit;
    int beyond = 0;

    for (uint64_t i = 0; i < band->count; i++)
        beyond |= !(fabsf(band->values[i]) <= limit);
    for (uint64_t i = 0; beyond && i < band->count; i++) {
        if (fits(band->values[i], limit, job->target.dtype->is_quantised))
            continue;
        if (band->first + i < first->index)
            *first = (misfit){band->first + i, band->values[i]};
        return false;
    }
    return true;
}

static void run_stripe(void *arg, size_t stripe, int thread)
{
    const pass *const p = arg;
    const cf_encode_job *const job = p->job;
    float *const values = p->buffers + (size_t)thread * p->buffer_size;

    for (size_t i = stripe * p->stripe; i < cf_min((stripe + 1) * p->stripe, job->band_count); i++) {
        const uint64_t first = i * job->band_size;
        const uint64_t count = cf_min(job->band_size, cf_payload_elements(job->source) - first);
        const cf_band band = {values, first, count, i, thread};

        job->ops->decode(job->ops, values, job->source, band.first, band.count);
        memset(values + band.count, 0, CF_GROUP * sizeof *values);
        if (band_fits(job, &band, &p->misfits[thread]))
            p->body(job, &band);
    }
}

void cf_for_each_band(const cf_encode_job *job, uint64_t stripe, cf_band_body *body)
{
    const size_t threads = (size_t)job->ops->threads;
    const uint64_t longest = cf_min(job->band_size, cf_payload_elements(job->source));
    pass p = {.job = job, .stripe = stripe, .buffer_size = cf_round_up(longest + CF_GROUP, 16), .body = body};
    misfit first = {UINT64_MAX, 0};

    p.buffers = cf_alloc_aligned(job->scratch, threads * p.buffer_size, sizeof *p.buffers);
    p.misfits = CF_NEW(job->scratch, misfit, threads);
    for (size_t i = 0; i < threads; i++)
        p.misfits[i] = first;
    job->ops->for_each(job->ops, cf_ceil_div(job->band_count, stripe), run_stripe, &p);
    for (size_t i = 0; i < threads; i++)
        first = p.misfits[i].index < first.index ? p.misfits[i] : first;
    if (first.index != UINT64_MAX)
        cf_fail(CF_INVALID, "%s: element %" PRIu64 " is %g, which %s cannot hold", job->encoding.tensor_name,
                first.index, (double)first.value, job->target.dtype->name);
}

static void encode_band(const cf_encode_job *job, const cf_band *band)
{
    const cf_encoder *const encoder = job->encoder;
    const uint64_t cols = job->target.cols, tile_size = job->target.dtype->block_bytes;

    if (encoder->encode_tile)
        for (uint64_t i = 0; i < band->count; i += CF_GROUP)
            encoder->encode_tile(job->out + (band->first + i) / CF_GROUP * tile_size, band->values + i);
    else if (encoder->encode_row)
        for (uint64_t i = 0, at = band->first; i < band->count; i += cols, at += cols)
            encoder->encode_row(job, &(cf_band){band->values + i, at, cols, at / cols, band->thread});
    else
        encoder->encode(job, band);
}

void cf_encode_allocate(cf_encode_job *job, uint64_t more)
{
    job->target.size = cf_dtype_size(job->target.dtype, job->target.rows, job->target.cols) + more;
    job->target.data = job->out = cf_alloc(job->scope, job->target.size, 1);
}

cf_encode_job cf_encode_begin(cf_scope *scope, const cf_ops *ops, const cf_dtype *dtype,
                              const cf_payload *source, const cf_encoding *encoding)
{
    cf_encode_job job = {.scope = scope, .scratch = cf_scope_new(scope), .ops = ops, .source = source};

    job.encoder = encoder_of(dtype);
    job.encoding = encoding ? *encoding : (cf_encoding){0};
    if (!job.encoding.tensor_name)
        job.encoding.tensor_name = "the tensor";
    cf_payload_require_decodable(source, job.encoding.tensor_name);
    job.target =
        (cf_payload){.dtype = dtype, .rows = source->rows, .cols = source->cols, .rank = source->rank};
    job.band_size = cf_band_size(&job.target);
    job.band_count = cf_ceil_div(cf_payload_elements(source), job.band_size);
    return job;
}

cf_payload cf_encode(cf_scope *scope, const cf_ops *ops, const cf_dtype *dtype, const cf_payload *source,
                     const cf_encoding *encoding)
{
    cf_encode_job job = cf_encode_begin(scope, ops, dtype, source, encoding);

    if (dtype == source->dtype || (!dtype->is_quantised && dtype->decode == source->dtype->decode)) {
        job.target.data = source->data;
        job.target.size = source->size;
    } else if (cf_can_encode(dtype, source)) {
        if (job.encoder->plan)
            job.encoder->plan(&job);
        else
            cf_encode_allocate(&job, 0);
        cf_for_each_band(&job, 1, encode_band);
    } else {
        cf_fail(CF_UNSUPPORTED, "cannot write %s (%s, %u dimensions, rows of %" PRIu64 ") as %s",
                job.encoding.tensor_name, source->dtype->name, source->rank, source->cols, dtype->name);
    }
    cf_scope_free(job.scratch);
    cf_payload_index(scope, &job.target);
    return job.target;
}
