/* Times the library, and prints one JSON object for each result. It takes every core, or $OMP_NUM_THREADS.
 *
 *   measure limits                   read bandwidth and multiply-add peaks
 *   measure read FILE                read bandwidth, over that file once it is mapped
 *   measure kernels [DTYPE]          each dtype's decoder and products
 *   measure decode FILE TENSOR       decoding on one thread, into a buffer that stays in cache
 *   measure forward FILE PROMPT NEW  a prompt of so many tokens, then so many more */
#include "base/clock.h"
#include "base/file.h"
#include "bench/limits.h"
#include "kernels/math.h"
#include "kernels/ops.h"
#include "producer/sample_payload.h"
#include "reference/codecs/layout.h"
#include "reference/model/infer.h"
#include "sources/source.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void measure_limits(cf_scope *scope)
{
    const cf_isa isa = cf_isa_chosen();
    const cf_ops ops = cf_fast_ops(0);
    const size_t size = 1 << 30;
    const cf_span bytes = {memset(cf_alloc_unset(scope, size, 1), 1, size), size};

    printf("{\"isa\":\"%s\",\"threads\":%d,\"read\":%.4g,\"f32\":%.4g,\"int16\":%.4g}\n", isa.name,
           ops.threads, bench_read_bandwidth(&ops, bytes), bench_multiply_add_peak(&ops, isa, false),
           bench_multiply_add_peak(&ops, isa, true));
}

typedef struct {
    cf_ops ops;
    const cf_payload *payload;
    float *out;
} decoding;

static void decode(void *arg)
{
    const decoding *const job = arg;

    job->ops.decode(&job->ops, job->out, job->payload, 0, cf_payload_elements(job->payload));
}

static double decoding_rate(cf_scope *scope, const cf_payload *payload)
{
    decoding job = {cf_fast_ops(1), payload,
                    cf_alloc_aligned(scope, cf_payload_elements(payload), sizeof(float))};

    return (double)cf_payload_elements(payload) / bench_seconds(decode, &job, 0.05);
}

/* Products with copies of some weights, which lie end to end. */
typedef struct {
    cf_scope *scope;
    cf_math math;
    cf_product *products;
    size_t count;
    cf_span weights;
    double best_rate; /* of multiply-adds */
} multiplying;

static multiplying prepare_products(cf_scope *scope, const cf_payload *weights, size_t tokens,
                                    size_t least_bytes)
{
    const size_t copies = cf_ceil_div(least_bytes, weights->size), stride = cf_round_up(weights->size, 64);
    uint8_t *const bytes = cf_alloc_unset(scope, copies, stride);
    cf_product *const products = CF_NEW(scope, cf_product, copies);
    float *const x = cf_alloc_aligned(scope, tokens * weights->cols, sizeof *x);
    cf_random random = {1};

    for (size_t i = 0; i < tokens * weights->cols; i++)
        x[i] = cf_random_unit(&random);
    for (size_t i = 0; i < copies; i++) {
        cf_payload *const copy = CF_COPY(scope, weights);

        copy->data = memcpy(bytes + i * stride, weights->data, weights->size);
        products[i] =
            (cf_product){copy, x, cf_alloc_aligned(scope, tokens * weights->rows, sizeof *x), tokens, 0};
    }
    return (multiplying){scope, cf_fast_math(0), products, copies, {bytes, copies * stride}, 0};
}

static void multiply(void *arg)
{
    const multiplying *const job = arg;

    job->math.multiply(&job->math, job->scope, job->products, job->count);
}

/* Gives bytes a second. */
static double time_products(void *arg)
{
    multiplying *const job = arg;
    const double seconds = bench_seconds(multiply, job, 0.03);
    const size_t work = job->count * job->products->tokens * cf_payload_elements(job->products->weights);

    job->best_rate = fmax(job->best_rate, (double)work / seconds);
    return (double)job->weights.size / seconds;
}

static void measure_kernels(cf_scope *scope, const cf_dtype *dtype)
{
    cf_random random = {1};
    const cf_payload small = cf_payload_sample(scope, dtype, 64, 1024, &random);
    const cf_payload large = cf_payload_sample(scope, dtype, 2048, 1024, &random);
    multiplying alone = prepare_products(scope, &large, 1, 384 << 20),
                batch = prepare_products(scope, &large, 256, 1);
    const double share = bench_share_of_bandwidth(&alone.math.ops, alone.weights, time_products, &alone);

    time_products(&batch);
    printf("{\"dtype\":\"%s\",\"decode\":%.3g,\"one_token\":%.3g,\"of_bandwidth\":%.3g,\"batch\":%.3g}\n",
           dtype->name, decoding_rate(scope, &small), alone.best_rate, share, batch.best_rate);
}

typedef struct {
    cf_scope *scope;
    cf_math math;
    const cf_container *file;
    const cf_model *model;
    cf_inference job;
    double end_of_prompt, prompt_rate, token_rate; /* the rates are the best so far */
} generating;

static void note_end_of_prompt(void *time, const cf_step_rows *step)
{
    if (step->kind == CF_STEP_LOGITS)
        *(double *)time = cf_seconds();
}

/* Gives bytes a second, as if each new token read the file and nothing else. */
static double time_tokens(void *arg)
{
    generating *const g = arg;
    const double start = cf_seconds();

    cf_infer(g->scope, &g->math, g->model, &g->job);

    const double rate = (double)(g->job.max_new - 1) / (cf_seconds() - g->end_of_prompt);
    g->token_rate = fmax(g->token_rate, rate);
    g->prompt_rate = fmax(g->prompt_rate, (double)g->job.count / (g->end_of_prompt - start));
    return rate * (double)g->file->bytes.size;
}

static void measure_forward(cf_scope *scope, const char *path, size_t prompt, size_t added)
{
    generating g = {scope, .math = cf_fast_math(0)};
    uint32_t *const tokens = CF_NEW(scope, uint32_t, prompt);

    g.file = cf_container_load(scope, &g.math.ops, path, CF_DEPTH_VERIFY);
    g.model = cf_model_load(scope, g.file,
                            &(cf_model_options){.given = cf_given_settings_for(scope, g.file, NULL)});
    /* The first new token comes of the prompt's own logits. */
    g.job = (cf_inference){tokens, prompt, {note_end_of_prompt, &g.end_of_prompt}, .max_new = added + 1};
    for (size_t i = 0; i < prompt; i++)
        tokens[i] = (uint32_t)((i * 7919 + 13) % g.model->settings.vocab);

    const double share = bench_share_of_bandwidth(&g.math.ops, g.file->bytes, time_tokens, &g);
    printf("{\"prompt\":%.1f,\"one_token\":%.1f,\"of_bandwidth\":%.3g}\n", g.prompt_rate, g.token_rate,
           share);
}

static void measure_reading(cf_scope *scope, const char *path)
{
    const cf_ops ops = cf_fast_ops(0);
    const cf_span bytes = cf_file_map(scope, path);

    bench_read_bandwidth(&ops, bytes); /* which maps its pages */
    printf("{\"read\":%.4g}\n", bench_read_bandwidth(&ops, bytes));
}

static void run(cf_scope *scope, void *arg)
{
    char **const words = arg;
    const char *const verb = words[0] ? words[0] : "";

    if (strcmp(verb, "limits") == 0) {
        measure_limits(scope);
    } else if (strcmp(verb, "read") == 0 && words[1]) {
        measure_reading(scope, words[1]);
    } else if (strcmp(verb, "kernels") == 0) {
        for (size_t i = 0; cf_dtype_at(i); i++) {
            CF_SCRATCH(own, scope);

            if (cf_dtype_at(i)->decode && !cf_dtype_at(i)->is_raw &&
                (!words[1] || strcmp(words[1], cf_dtype_at(i)->name) == 0))
                measure_kernels(own, cf_dtype_at(i));
        }
    } else if (strcmp(verb, "decode") == 0 && words[1] && words[2]) {
        const cf_ops ops = cf_fast_ops(1);
        const cf_container *const file = cf_container_load(scope, &ops, words[1], CF_DEPTH_VERIFY);
        const cf_payload *const payload = &cf_tensors_require(scope, &file->tensors, words[2])->payload;

        cf_payload_require_decodable(payload, words[2]);
        printf("{\"decode\":%.4g}\n", decoding_rate(scope, payload));
    } else if (strcmp(verb, "forward") == 0 && words[1] && words[2] && words[3]) {
        measure_forward(scope, words[1], strtoul(words[2], NULL, 10), strtoul(words[3], NULL, 10));
    } else {
        cf_fail(CF_USAGE, "the top of bench/measure.c says what it takes");
    }
}

int main(int argc, char **argv)
{
    cf_error error;

    if (argc > 0 && cf_try(&error, run, argv + 1) != CF_OK) {
        fprintf(stderr, "measure: %s\n", error.message);
        return 2;
    }
    return 0;
}
