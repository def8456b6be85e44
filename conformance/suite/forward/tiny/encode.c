/* Gives a tiny model's tensors their dtypes. */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/half.h"
#include "base/json_literal.h"
#include "producer/encode/encode.h"
#include "producer/sample_payload.h"

#include <math.h>

/* The last so many values of a payload stand for all of them: the first rows may be zero. */
enum { SURVEYED = 2048 };

typedef struct {
    double mean, rms;
} moments;

static moments survey(const cf_ops *ops, const cf_payload *payload)
{
    const size_t count = cf_min(SURVEYED, payload->rows * payload->cols);
    float values[SURVEYED];
    double sum = 0;
    double squares = 0;

    ops->decode(ops, values, payload, payload->rows * payload->cols - count, count);
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        squares += (double)values[i] * values[i];
    }
    return (moments){sum / (double)count, sqrt(squares / (double)count)};
}

/* A payload that we made is ours to change. */
static uint8_t *half_of(const cf_payload *payload, const cf_half_run *run, uint64_t index)
{
    return (uint8_t *)payload->data + cf_half_at(run, index);
}

static float scale_of(const cf_payload *payload, const cf_half_run *run, uint64_t index)
{
    return cf_f16_to_f32(cf_load_u16(half_of(payload, run, index)));
}

/* Makes each block's minimum this many times its scale. */
static void set_minimums(const cf_payload *payload, const cf_half_run *run, double ratio)
{
    for (uint64_t i = 0; i < 2 * run->count; i += 2)
        cf_store_u16(half_of(payload, run, i + 1), cf_f32_to_f16((float)ratio * scale_of(payload, run, i)));
}

/* Values with a large mean would make every row of the product much the same. The mean is linear in the
 * ratio. */
static void centre(const cf_ops *ops, const cf_payload *payload, const cf_half_run *run)
{
    set_minimums(payload, run, 0);

    const double without = survey(ops, payload).mean;
    set_minimums(payload, run, 1);
    set_minimums(payload, run, without / (without - survey(ops, payload).mean));
}

/* To the nearest quarter of an octave, so that no C library's rounding changes the bytes. */
static void rescale(const cf_payload *payload, const cf_half_run *run, double factor)
{
    static const float quarters[] = {1, 1.1875f, 1.40625f, 1.6875f};
    const double steps = round(4 * log2(factor));
    const double octaves = floor(steps / 4);
    const float rounded = ldexpf(quarters[(int)(steps - 4 * octaves)], (int)octaves);

    for (uint64_t i = 0; i < run->count * run->width; i++) {
        const float old = scale_of(payload, run, i);

        cf_store_u16(
            half_of(payload, run, i),
            cf_f32_to_f16(run->kind == CF_HALF_LADDER_BASE ? old + (float)steps / 4 : old * rounded));
    }
}

static void keep_zero_rows(const cf_payload *payload, const cf_tensor *t)
{
    for (uint64_t first = 0; first < cf_tensor_elements(t); first += payload->cols) {
        const cf_half_run run = payload->dtype->halves(payload, first, payload->cols).runs[0];

        for (uint64_t i = 0; ((const float *)t->payload.data)[first] == 0 && i < run.count * run.width; i++)
            cf_store_u16(half_of(payload, &run, i), cf_f32_to_f16(run.kind == CF_HALF_LADDER_BASE ? -40 : 0));
    }
}

/* Random codes, under scales that make the values about as large as the tensor's own. */
static cf_payload random_codes(const tiny_model *m, const cf_ops *ops, const cf_dtype *dtype,
                               const cf_tensor *t)
{
    cf_random random = tiny_random(m->row, t->name);
    const cf_payload payload = cf_payload_sample(m->scope, dtype, t->payload.rows, t->payload.cols, &random);
    const cf_halves halves = dtype->halves(&payload, 0, cf_tensor_elements(t));
    const double wanted = survey(ops, &t->payload).rms;

    if (halves.runs[0].width == 2)
        centre(ops, &payload, &halves.runs[0]);
    /* Outliers are few, and are stored as they are: they stay several times the rest. */
    if (halves.runs[1].kind == CF_HALF_WEIGHT && halves.runs[1].count)
        rescale(&payload, &halves.runs[1], 1.0 / 8);

    const double factor = wanted / survey(ops, &payload).rms;
    if (dtype == &cmf_blr) { /* three of a path's scales multiply each value */
        for (size_t path = 0; path < CF_COUNT(halves.runs); path++)
            rescale(&payload, &halves.runs[path], cbrt(factor));
        return payload;
    }
    rescale(&payload, &halves.runs[0], factor);
    if (halves.runs[1].kind == CF_HALF_WEIGHT)
        rescale(&payload, &halves.runs[1], factor);
    keep_zero_rows(&payload, t);
    return payload;
}

static cf_payload encoded(const tiny_model *m, const cf_ops *ops, const cf_dtype *dtype, const cf_tensor *t)
{
    if (dtype == &p64_q4_k_soa) {
        const cf_payload plain = random_codes(m, ops, &p64_q4_k, t);

        return cf_encode(m->scope, ops, dtype, &plain, NULL);
    }
    /* Ternary has one f32 scale, and its encoder uses every code. */
    if (dtype->is_quantised && dtype != &p64_ternary &&
        (!cf_has_encoder(dtype) || tiny_has(m, TINY_RANDOM_CODES)))
        return random_codes(m, ops, dtype, t);
    return cf_encode(m->scope, ops, dtype, &t->payload, NULL);
}

bool tiny_can_hold_weights(const cf_dtype *dtype, cf_format format)
{
    /* Random codes are brought to size through their 16-bit scales. */
    return dtype->family == cf_format_row_of(format)->dtypes && dtype->decode && !dtype->is_raw &&
           !dtype->odd_scale_bytes && dtype->id <= cf_format_row_of(format)->editions[0].last_dtype;
}

bool tiny_dtype_suits(const cf_dtype *dtype, uint32_t rank, uint64_t rows, uint64_t cols)
{
    if (!dtype->is_quantised)
        return true;
    if (rank != 2 || rows * cols < CF_GROUP)
        return false;
    if (dtype->shape == CF_SHAPE_GROUPS)
        return cols % CF_GROUP == 0;
    return dtype->shape != CF_SHAPE_ROWS || cols % dtype->block_elements == 0;
}

void tiny_encode_weights(tiny_model *m, const cf_ops *ops)
{
    const cf_dtype_family family = cf_format_row_of(m->format)->dtypes;
    const cJSON *const choices = cf_json_put_literal(m->scope, cf_json_new_object(m->scope), m->row->dtypes);

    for (cf_tensor *t = m->tensors; t < m->tensors + m->count; t++) {
        /* CMF keeps what has one dimension in f16. */
        const cf_dtype *dtype = cf_dtype_by_name(family, t->rank == 1 ? "f16" : "f32");

        CF_EACH_JSON (choice, choices) {
            const cf_dtype *const named =
                strstr(t->name, choice->string) ? cf_dtype_by_name(family, choice->valuestring) : NULL;

            dtype =
                named && tiny_dtype_suits(named, t->rank, t->payload.rows, t->payload.cols) ? named : dtype;
        }
        t->payload = encoded(m, ops, dtype, t);
        t->dtype_id = dtype->id;
    }
}
