/* Times the library, and prints one JSON object for each result. It takes every core, or $OMP_NUM_THREADS.
 *
 *   measure limits                   read bandwidth and multiply-add peaks
 *   measure kernels [DTYPE]          each dtype's decoder and products
 *   measure decode FILE TENSOR       decoding on one thread, into a buffer that stays in cache
 *   measure forward FILE PROMPT NEW  a prompt of so many tokens, then so many more */
#include "base/clock.h"
#include "bench/limits.h"
#include "kernels/math.h"
#include "kernels/ops.h"
#include "reference/codecs/layout.h"
#include "reference/model/infer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void measure_limits(cf_scope *scope)
{
    const cf_isa isa = cf_isa_chosen();
    const cf_ops ops = cf_fast_ops(0);

    printf("{\"isa\":\"%s\",\"threads\":%d,\"read\":%.4g,\"f32\":%.4g,\"int16\":%.4g}\n", isa.name,
           ops.threads, bench_read_bandwidth(scope, &ops), bench_multiply_add_peak(&ops, isa, false),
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

typedef struct {
    cf_scope *scope;
    cf_math math;
    cf_product *products;
    size_t count;
} multiplying;

static void multiply(void *arg)
{
    const multiplying *const job = arg;

    job->math.multiply(&job->math, job->scope, job->products, job->count);
}

/* Multiply-adds a second against copies of the weights that together fill at least this many bytes. */
static double product_rate(cf_scope *scope, const cf_payload *weights, size_t tokens, size_t bytes)
{
    const size_t copies = cf_ceil_div(bytes, weights->size);
    multiplying job = {scope, cf_fast_math(0), CF_NEW(scope, cf_product, copies), copies};
    float *const x = cf_alloc_aligned(scope, tokens * weights->cols, sizeof *x);
    cf_random random = {1};

    for (size_t i = 0; i < tokens * weights->cols; i++)
        x[i] = cf_random_unit(&random);
    for (size_t i = 0; i < copies; i++) {
        cf_payload *const copy = memcpy(CF_NEW(scope, cf_payload, 1), weights, sizeof *weights);

        copy->data = memcpy(cf_alloc_aligned(scope, weights->size, 1), weights->data, weights->size);
        job.products[i] =
            (cf_product){copy, x, cf_alloc_aligned(scope, tokens * weights->rows, sizeof *x), tokens};
    }
    return (double)(copies * tokens * cf_payload_elements(weights)) / bench_seconds(multiply, &job, 0.1);
}

static void measure_kernels(cf_scope *scope, const cf_dtype *dtype)
{
    cf_random random = {1};
    const cf_payload small = cf_payload_sample(scope, dtype, 64, 1024, &random);
    const cf_payload large = cf_payload_sample(scope, dtype, 2048, 1024, &random);
    const double alone = product_rate(scope, &large, 1, 384 << 20);

    printf("{\"dtype\":\"%s\",\"decode\":%.3g,\"one_token\":%.3g,\"one_token_bytes\":%.3g,\"batch\":%.3g}\n",
           dtype->name, decoding_rate(scope, &small), alone,
           alone * (double)large.size / (double)cf_payload_elements(&large),
           product_rate(scope, &large, 256, 1));
}

static void note_end_of_prompt(void *time, const cf_step *step)
{
    if (step->kind == CF_STEP_LOGITS)
        *(double *)time = cf_seconds();
}

static void measure_forward(cf_scope *scope, const char *path, size_t prompt, size_t added)
{
    const cf_math math = cf_fast_math(0);
    const cf_model *const model = cf_model_load(
        scope, cf_container_load(scope, &math.ops, path, CF_DEPTH_VERIFY), &(cf_model_options){0});
    uint32_t *const tokens = CF_NEW(scope, uint32_t, prompt);
    double middle = 0, prompt_rate = 0, token_rate = 0;
    /* The first new token comes of the prompt's own logits. */
    const cf_inference job = {tokens, prompt, {note_end_of_prompt, &middle}, .max_new = added + 1};

    for (size_t i = 0; i < prompt; i++)
        tokens[i] = (uint32_t)((i * 7919 + 13) % model->settings.vocab);
    for (int run = 0; run < 3; run++) {
        const double start = cf_seconds();

        cf_infer(scope, &math, model, &job);
        token_rate = fmax(token_rate, (double)added / (cf_seconds() - middle));
        prompt_rate = fmax(prompt_rate, (double)prompt / (middle - start));
    }
    printf("{\"prompt\":%.1f,\"one_token\":%.1f}\n", prompt_rate, token_rate);
}

static void run(cf_scope *scope, void *arg)
{
    char **const words = arg;
    const char *const verb = words[0] ? words[0] : "";

    if (strcmp(verb, "limits") == 0) {
        measure_limits(scope);
    } else if (strcmp(verb, "kernels") == 0) {
        for (size_t i = 0; cf_dtype_at(i); i++) {
            cf_scope *const own = cf_scope_new(scope);

            if (cf_dtype_at(i)->decode && (!words[1] || strcmp(words[1], cf_dtype_at(i)->name) == 0))
                measure_kernels(own, cf_dtype_at(i));
            cf_scope_free(own);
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
