#include "producer/edit/samples.h"

#include "base/file.h"
#include "base/half.h"
#include "base/random.h"
#include "base/text.h"
#include "reference/model/infer.h"
#include "sources/tokenizer/id_list.h"
#include "sources/tokenizer/tokenizer.h"

#include <math.h>

enum { LONGEST_SAMPLE = 1024, POWER_ITERATIONS = 64 };

cf_samples cf_samples_read(cf_scope *scope, const cf_container *model, cf_sample_file file)
{
    const char *const text = cf_file_read_text(scope, file.path);
    const cf_tokenizer *const tokenizer = file.holds_ids ? NULL : cf_tokenizer_of(scope, model);
    cf_samples samples = {.sha256 = cf_sha256_hex(scope, cf_span_of(text))};
    size_t line_count;
    char **const lines = cf_split(scope, text, "\r\n", &line_count);

    for (size_t i = 0; i < line_count; i++) {
        cf_sample line;

        if (tokenizer)
            line.tokens = cf_tokenizer_encode(scope, tokenizer, cf_span_of(lines[i]), &line.count);
        else
            line.tokens = cf_id_list_parse(scope, file.path, lines[i], &line.count);
        for (size_t at = 0; at < line.count; at += LONGEST_SAMPLE)
            *CF_PUSH(scope, samples.items, samples.count) =
                (cf_sample){line.tokens + at, cf_min(LONGEST_SAMPLE, line.count - at)};
    }
    if (samples.count == 0)
        cf_fail(CF_USAGE, "%s holds no sample: write one on each line", file.path);
    return samples;
}

static void show_progress(const cf_edit *edit, size_t done, size_t total)
{
    if (edit->progress)
        edit->progress(done, total);
}

typedef struct {
    cf_sample sample; /* the one that is running */
    double surprise;
    size_t predictions;
    uint64_t layers, **counts; /* [layers][experts] */
} tally;

static void run_samples(const cf_edit *edit, const cf_model *model, const cf_samples *samples,
                        cf_inference job)
{
    tally *const t = job.observer.arg;

    for (size_t i = 0; i < samples->count; i++) {
        CF_SCRATCH(scratch, edit->scope);

        show_progress(edit, i, samples->count);
        t->sample = samples->items[i];
        job.tokens = t->sample.tokens;
        job.count = t->sample.count;
        cf_infer(scratch, edit->math, model, &job);
    }
}

static void see_logits(void *arg, const cf_step_rows *step)
{
    tally *const t = arg;

    for (size_t row = 0; step->kind == CF_STEP_LOGITS && row < step->rows; row++) {
        const float *const logits = step->values + row * step->width;
        const float peak = logits[cf_argmax(logits, step->width)];
        const size_t next = step->position + row + 1;
        double sum = 0;

        if (next == t->sample.count || t->sample.tokens[next] >= step->width)
            continue;
        for (size_t i = 0; i < step->width; i++)
            sum += expf(logits[i] - peak);
        t->surprise += log(sum) + peak - logits[t->sample.tokens[next]];
        t->predictions++;
    }
}

double cf_perplexity(const cf_edit *edit, const cf_model *model, const cf_samples *samples)
{
    tally t = {0};

    run_samples(edit, model, samples, (cf_inference){.observer = {see_logits, &t}, .wants_all_logits = true});
    if (t.predictions == 0)
        cf_fail(CF_USAGE, "quality cannot be measured: no sample has a second token to predict");

    const double perplexity = exp(t.surprise / (double)t.predictions);
    if (!isfinite(perplexity))
        cf_fail(CF_INVALID, "quality cannot be measured: the model's perplexity is not finite");
    return perplexity;
}

static void see_experts(void *arg, const cf_step_rows *step)
{
    const tally *const t = arg;

    for (size_t i = 0; step->kind == CF_STEP_EXPERT_SHARES && i < step->rows * step->width; i++)
        t->counts[step->visit % t->layers][i % step->width] += step->values[i] != 0;
}

const cJSON *cf_routing_counts(const cf_edit *edit, const cf_model *model, const cf_samples *samples)
{
    tally t = {.layers = model->settings.layers,
               .counts = CF_NEW(edit->scope, uint64_t *, model->settings.layers)};
    cJSON *const counts = cf_json_new_object(edit->scope);

    for (uint64_t layer = 0; layer < t.layers; layer++)
        t.counts[layer] = CF_NEW(edit->scope, uint64_t, model->layers[layer].moe.expert_count);
    run_samples(edit, model, samples, (cf_inference){.observer = {see_experts, &t}});
    for (uint64_t layer = 0; layer < t.layers; layer++) {
        const char *const key = cf_sprintf(edit->scope, "%" PRIu64, layer);
        cJSON *const row = cf_json_append(counts, key, cJSON_CreateArray());

        for (uint64_t expert = 0; expert < model->layers[layer].moe.expert_count; expert++)
            cf_json_put_uint(row, NULL, t.counts[layer][expert]);
    }
    return counts;
}

static double dot(const double *a, const double *b, size_t width)
{
    double sum = 0;

    for (size_t i = 0; i < width; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_scaled(double *sum, const double *x, double factor, size_t width)
{
    for (size_t i = 0; i < width; i++)
        sum[i] += factor * x[i];
}

/* Finds the direction in which the rows spread most, by power iteration, and takes it out of them.
 * Gives false if they spread by less than `least`. */
static bool extract_axis(cf_scope *scope, double *rows, size_t count, size_t width, double least,
                         double *axis)
{
    double *const next = CF_NEW(scope, double, width);
    cf_random random = {1};

    for (size_t i = 0; i < width; i++)
        axis[i] = cf_random_unit(&random);
    for (int iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        memset(next, 0, width * sizeof *next);
        for (size_t r = 0; r < count; r++)
            add_scaled(next, rows + r * width, dot(rows + r * width, axis, width), width);

        const double spread = sqrt(dot(next, next, width));
        if (!(spread > least))
            return false;
        for (size_t i = 0; i < width; i++)
            axis[i] = next[i] / spread;
    }
    for (size_t r = 0; r < count; r++)
        add_scaled(rows + r * width, axis, -dot(rows + r * width, axis, width), width);
    return true;
}

static const char *halves_base64(cf_scope *scope, const double *values, size_t count)
{
    uint16_t *const halves = CF_NEW(scope, uint16_t, count);

    for (size_t i = 0; i < count; i++) {
        halves[i] = cf_f32_to_f16((float)values[i]);
        if (!isfinite(cf_f16_to_f32(halves[i])))
            cf_fail(CF_USAGE,
                    "that layer's output does not fit the descriptor's f16: choose an earlier phi layer");
    }
    return cf_base64(scope, (cf_span){(const uint8_t *)halves, count * sizeof *halves});
}

static double *phi_of_each(const cf_edit *edit, const cf_model *backbone, const cf_samples *samples,
                           uint64_t phi_layer)
{
    const size_t width = backbone->settings.hidden;
    double *const rows = CF_NEW(edit->scope, double, samples->count *width);

    for (size_t r = 0; r < samples->count; r++) {
        CF_SCRATCH(scratch, edit->scope);
        const float *const means = cf_mean_outputs(scratch, edit->math, backbone, samples->items[r].tokens, 0,
                                                   samples->items[r].count, phi_layer + 1);

        for (size_t i = 0; i < width; i++)
            rows[r * width + i] = means[phi_layer * width + i];
        show_progress(edit, r, samples->count);
    }
    return rows;
}

void cf_put_selection(const cf_edit *edit, cJSON *record, const cf_model *backbone, const cf_samples *samples,
                      uint64_t phi_layer, uint64_t rank)
{
    const size_t width = backbone->settings.hidden, count = samples->count,
                 most = cf_min(rank, cf_min(count, width));
    double *const rows = phi_of_each(edit, backbone, samples, phi_layer);
    double *const mean = CF_NEW(edit->scope, double, width);
    double *const basis = CF_NEW(edit->scope, double, most *width);
    const double rounding = 1e-12 * dot(rows, rows, count * width);
    size_t found = 0;

    for (size_t r = 0; r < count; r++)
        add_scaled(mean, rows + r * width, 1 / (double)count, width);
    for (size_t r = 0; r < count; r++)
        add_scaled(rows + r * width, mean, -1, width);
    while (found < most && extract_axis(edit->scope, rows, count, width, rounding, basis + found * width))
        found++;

    cJSON *const selection = cf_json_put_object(record, "selection");
    cf_json_put_text(selection, "metric", "mse");
    cf_json_put_uint(selection, "phi_layer", phi_layer);
    cf_json_put_uint(selection, "rank", found);
    cf_json_put_text(selection, "mean", halves_base64(edit->scope, mean, width));
    cf_json_put_text(selection, "basis", halves_base64(edit->scope, basis, found * width));
}
