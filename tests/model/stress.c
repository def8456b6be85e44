/* Each stress case fails the mistake that it is for. Where the mistake can be made in decoding alone, a case
 * that generates must catch it there. */
#include "base/half.h"
#include "base/text.h"
#include "conformance/suite/forward/mistakes.h"
#include "conformance/suite/forward/reweigh.h"
#include "conformance/suite/tensors.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <fnmatch.h>
#include <math.h>

typedef struct slip slip;

typedef struct {
    const char *ids;               /* of the cases that must catch it */
    const cf_model_mistake *usual; /* one that the suite knows */
    void (*change)(slip *s);
    void (*product)(const slip *s, const cf_product *product);
    void (*attention)(const slip *s, cf_attention *job);
    void (*exponent)(float *scores, size_t count);
    cf_model_mistake in_decoding; /* spares the prompt of a case that generates */
} mistake;

struct slip {
    cf_math math;
    const mistake *mistake;
    cf_trial *trial;
    cf_model_request *r;
    size_t size;  /* the number in the case's id, or 0 */
    size_t bound; /* the greatest power of two below that */
    size_t skipped;
    bool spares_prefill, is_in_prompt;
    bool is_pending; /* in_decoding waits for the prompt to end */
};

static void multiply(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count)
{
    const slip *const s = (const slip *)math;

    s->r->math.multiply(&s->r->math, scope, products, count);
    for (size_t i = 0; s->mistake->product && !(s->spares_prefill && s->is_in_prompt) && i < count; i++)
        s->mistake->product(s, &products[i]);
}

static void attend_by_exponent(const slip *s, const cf_attention *job, size_t token, size_t head,
                               float *scores)
{
    const size_t dim = job->head_dim;
    const size_t start = cf_attention_start(job, job->position + token);
    const size_t seen = job->position + token + 1 - start;
    const size_t cached = (start * job->kv_heads + head / (job->heads / job->kv_heads)) * dim;
    const size_t own = (token * job->heads + head) * dim;
    float total = 0;

    memset(cf_floats(job->out) + own, 0, dim * sizeof(float));
    for (size_t j = 0; j < seen; j++) {
        scores[j] = 0;
        for (size_t i = 0; i < dim; i++)
            scores[j] += cf_floats(job->queries)[own + i] *
                         cf_floats(job->keys)[cached + j * job->kv_heads * dim + i] * job->scale;
    }
    s->mistake->exponent(scores, seen);
    for (size_t j = 0; j < seen; j++) {
        const float weight = expf(scores[j]);

        total += weight;
        for (size_t i = 0; i < dim; i++)
            cf_floats(job->out)[own + i] +=
                weight * cf_floats(job->values)[cached + j * job->kv_heads * dim + i];
    }
    for (size_t i = 0; i < dim; i++)
        cf_floats(job->out)[own + i] /= total;
}

static void attend(const cf_math *math, cf_scope *scope, const cf_attention *given)
{
    slip *const s = (slip *)math;
    cf_attention job = *given;

    s->is_in_prompt = job.position < s->r->count;
    if (s->is_pending && !s->is_in_prompt)
        cf_make_model_mistake(&s->mistake->in_decoding, s->r);
    s->is_pending &= s->is_in_prompt;
    s->r->math.attend(&s->r->math, scope, &job);
    if (s->spares_prefill && s->is_in_prompt)
        return;
    if (s->mistake->attention)
        s->mistake->attention(s, &job);

    float *const scores = s->mistake->exponent ? CF_NEW(scope, float, job.position + job.tokens) : NULL;
    for (size_t i = 0; scores && i < job.tokens * job.heads; i++)
        attend_by_exponent(s, &job, i / job.heads, i % job.heads, scores);
}

/* Mistakes in products. */

static void zero_the_dtype(const slip *s, const cf_product *p)
{
    const char *const stem = cf_sprintf(s->r->scope, "/%s/", p->weights->dtype->name);

    if (strcasestr(s->trial->test->id, stem))
        memset(p->out, 0, p->tokens * p->weights->rows * sizeof(float));
}

static void drop_the_last_column(const slip *s, const cf_product *p)
{
    const size_t rows = p->weights->rows;
    const size_t cols = p->weights->cols;

    for (size_t row = 0; cols % 8 && row < rows; row++) {
        float last;

        s->math.ops.decode(&s->math.ops, &last, p->weights, (row + 1) * cols - 1, 1);
        for (size_t t = 0; t < p->tokens; t++)
            cf_floats(p->out)[t * rows + row] -= last * cf_floats(p->x)[(t + 1) * cols - 1];
    }
}

static void wrap_rows(const slip *s, const cf_product *p)
{
    for (size_t t = 0; t < p->tokens; t++)
        for (size_t row = s->bound; row < p->weights->rows; row++)
            cf_floats(p->out)[t * p->weights->rows + row] =
                cf_floats(p->out)[t * p->weights->rows + row - s->bound];
}

static bool overflows_f16(float x)
{
    return isinf(cf_f16_to_f32(cf_f32_to_f16(x)));
}

static void hold_in_f16(const slip *s, const cf_product *p)
{
    (void)s;
    for (size_t i = 0; i < p->tokens * p->weights->cols; i++)
        cf_floats(p->out)[0] = overflows_f16(cf_floats(p->x)[i]) ? NAN : cf_floats(p->out)[0];
    for (size_t i = 0; i < p->tokens * p->weights->rows; i++)
        cf_floats(p->out)[i] *= overflows_f16(cf_floats(p->out)[i]) ? INFINITY : 1;
}

/* As a ratio of exponentials does. */
static void overflow_exp(const slip *s, const cf_product *p)
{
    (void)s;
    for (size_t i = 0; i < p->tokens * p->weights->rows; i++)
        cf_floats(p->out)[i] = fabsf(cf_floats(p->out)[i]) > 88 ? NAN : cf_floats(p->out)[i];
}

/* As a search for the greatest does that starts from zero, or from a small number. */
static void floor_logits(const slip *s, const cf_product *p)
{
    for (size_t i = 0; p->weights->rows == s->r->model->settings.vocab && i < p->tokens * p->weights->rows;
         i++)
        cf_floats(p->out)[i] = fmaxf(cf_floats(p->out)[i], 1e-3f);
}

/* As scaling a group by its greatest value does. */
static void divide_zeros(const slip *s, const cf_product *p)
{
    (void)s;
    if (cf_floats(p->x)[0] == 0 && cf_floats(p->x)[CF_GROUP - 1] == 0)
        cf_floats(p->out)[0] = NAN;
}

static void square_in_f16(const cf_math *math, const cf_normalisation *job)
{
    ((const slip *)math)->r->math.normalise(math, job);
    for (size_t i = 0; i < job->rows * job->width; i++)
        if (job->x != job->out && overflows_f16(cf_floats(job->x)[i] * cf_floats(job->x)[i]))
            memset(cf_floats(job->out) + i / job->width * job->width, 0, job->width * sizeof(float));
}

/* Mistakes in attention. */

static void rerun(const slip *s, cf_attention job, size_t token, size_t window)
{
    job.queries = cf_floats(job.queries) + token * job.heads * job.head_dim;
    job.out = cf_floats(job.out) + token * job.heads * job.head_dim;
    job.position += token;
    job.tokens = 1;
    job.window = window;
    s->r->math.attend(&s->r->math, s->r->scope, &job);
}

/* Past the last power of two that the text is well beyond, the cache starts again. */
static void wrap_positions(const slip *s, cf_attention *job)
{
    const size_t last = s->r->count - 1 + cf_json_uint(s->trial->request, "max_tokens", 0) * 2 / 3;
    size_t bound = 1;

    while (2 * bound <= last)
        bound *= 2;
    for (size_t t = 0; t < job->tokens; t++)
        if (job->position + t >= bound)
            rerun(s, *job, t, job->position + t - bound + 1);
}

static void misjudge_window(const slip *s, cf_attention *job)
{
    for (size_t t = 0; job->window && t < job->tokens; t++)
        rerun(s, *job, t, job->window > UINT16_MAX ? (uint16_t)job->window : job->window + 1);
}

static void halve_window(const slip *s, cf_attention *job)
{
    if (job->window)
        rerun(s, *job, 0, cf_min(job->window, job->position) / 2);
}

static void silence_late_channels(const slip *s, cf_attention *job)
{
    const size_t width = job->heads * job->head_dim;

    (void)s;
    for (size_t t = 1; t <= job->tokens; t++)
        cf_floats(job->out)[t * width - 1] = cf_floats(job->out)[t * width - 2] = 0;
}

static void without_maximum(float *scores, size_t count)
{
    (void)scores, (void)count;
}

/* Each block's scores are taken from the greatest so far, and the earlier ones are left as they were. */
static void subtract_maximum(float *scores, size_t count, size_t block, float most)
{
    for (size_t first = 0; first < count; first += block) {
        for (size_t i = first; i < cf_min(count, first + block); i++)
            most = fmaxf(most, scores[i]);
        for (size_t i = first; i < cf_min(count, first + block); i++)
            scores[i] -= most;
    }
}

static void maximum_from_zero(float *scores, size_t count)
{
    subtract_maximum(scores, count, count, 0);
}

static void without_rescaling(float *scores, size_t count)
{
    subtract_maximum(scores, count, 64, -INFINITY);
}

/* Mistakes in what is run. */

static void drop_late_layers(slip *s)
{
    s->r->model->settings.layers = s->bound;
}

static void wrap_experts(slip *s)
{
    CF_EACH_LAYER (layer, s->r)
        for (size_t e = s->bound; e < layer->moe.expert_count; e++)
            layer->moe.experts[e] = layer->moe.experts[e - s->bound];
}

static void miscount_top_k(slip *s)
{
    s->r->model->settings.moe.top_k = s->size > 1 ? s->bound : 2;
}

/* The first skill that is listed, and the last mask but one. */
static void take_another_choice(slip *s)
{
    const cmf_file *const cmf = s->r->file->cmf;
    const cf_model_options options = {.skills =
                                          &(cf_skill_share){cmf->skill_count ? cmf->skills[0].id : NULL, 1},
                                      .skill_count = cmf->skill_count > 0,
                                      .task = cmf->mask_count ? cmf->masks[cmf->mask_count - 2].name : NULL};

    s->r->model = cf_model_load(s->r->scope, s->r->file, &options);
}

static void change_rope_base(slip *s)
{
    double *const theta = &s->r->model->settings.rope.theta;

    *theta = *theta == 10000 ? 100 : 10000;
}

static void change_epsilon(slip *s)
{
    s->r->model->settings.rms_eps *= 10;
}

static void take_layers_in_stored_order(slip *s)
{
    cf_layer *const layers = s->r->model->layers;

    cf_swap(layers, layers + s->r->model->settings.layers - 1, sizeof *layers);
}

static void always_tie(slip *s)
{
    s->r->model->head = s->r->model->embedding;
}

static void square_narrowly(slip *s)
{
    s->math.normalise = square_in_f16;
}

/* Mistakes in the later mixers. */

static void turn_every_pair(slip *s)
{
    s->r->model->settings.global.turning_fraction = 1;
}

static void scale_by_global_head_dim(cf_model_request *r)
{
    r->model->settings.query_scalar = (double)r->model->settings.global.head_dim;
}

static void ignore_layer_scalars(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r)
        layer->stream_scale = (cf_weight){0};
}

static void put_values_before_keys(cf_model_request *r)
{
    const size_t plain = r->model->settings.latent.plain_dim;

    CF_EACH_LAYER (layer, r) {
        const size_t rows = cf_weight_rows(&layer->latent.kv_up);
        const size_t each = rows / layer->attention.shape.heads;
        size_t *const order = CF_NEW(r->scope, size_t, rows);

        for (size_t i = 0; i < rows; i++)
            order[i] = i - i % each + (i + each - plain) % each;
        cf_weight_reorder_rows(r->scope, &layer->latent.kv_up, (cf_reordering){0, 1, rows, order});
    }
}

static void reverse_taps(cf_model_request *r)
{
    const size_t taps = r->model->settings.linear.conv_width;

    CF_EACH_LAYER (layer, r)
        cf_weight_reorder_columns(r->scope, &layer->convolution.taps,
                                  (cf_reordering){0, 1, taps, cf_reversed_order(r->scope, taps)});
}

static void give_sinks_to_other_heads(cf_model_request *r)
{
    CF_EACH_LAYER (layer, r) {
        const size_t heads = layer->attention.shape.heads;

        cf_weight_reorder_columns(r->scope, &layer->attention.sinks,
                                  (cf_reordering){0, 1, heads, cf_reversed_order(r->scope, heads)});
    }
}

static void scale_by_value_dim(cf_model_request *r)
{
    r->model->settings.query_scalar = (double)r->model->settings.value_dim;
}

static void widen_bounded_window(cf_model_request *r)
{
    r->model->settings.bounded.window++;
}

static const cJSON *last_earlier(const slip *s)
{
    return cJSON_GetArrayItem(s->trial->earlier, cJSON_GetArraySize(s->trial->earlier) - 1);
}

/* The earlier request's file, settings and tokens serve as far as they go. */
static void answer_from_cache(slip *s)
{
    const cf_model_request *const earlier =
        cf_model_request_read(s->r->scope, s->trial->ops, last_earlier(s));

    s->r->model = earlier->model;
    s->r->file = earlier->file;
    memcpy(s->r->tokens, earlier->tokens, cf_min(earlier->count, s->r->count) * sizeof(uint32_t));
}

static void keep_earlier_positions(slip *s)
{
    const cJSON *const earlier = cf_json_get(last_earlier(s), "tokens");
    const size_t count = (size_t)cJSON_GetArraySize(earlier);
    uint32_t *const tokens = CF_NEW(s->r->scope, uint32_t, count + s->r->count);

    for (size_t i = 0; i < count; i++)
        tokens[i] = (uint32_t)(cJSON_GetArrayItem(earlier, (int)i)->valueint % s->r->model->settings.vocab);
    memcpy(tokens + count, s->r->tokens, s->r->count * sizeof *tokens);
    s->r->tokens = tokens;
    s->r->count += count;
    s->skipped = count;
}

static void miss_the_stop(slip *s)
{
    s->r->file = test_tiny_file(test_case(s->r->scope, "cmf/forward/plain"));
}

/* The first row that matches a case's id counts. */
static const mistake mistakes[] = {
    {"product/*", .product = zero_the_dtype},

    {"model-size/vocab/*", .product = wrap_rows},
    {"model-size/stop-id/*", .change = miss_the_stop},
    {"model-size/hidden-heads/65/*", .product = wrap_rows},
    {"model-size/@(hidden-heads|neurons|stream|expert-neurons)/*", .product = drop_the_last_column},
    {"model-size/@(heads|kv-heads|kv-groups|head-width)/*", .attention = silence_late_channels},
    {"model-size/layers/*", .change = drop_late_layers},
    {"model-size/@(prompt/1/forward|new-tokens/[12]/*)", .change = always_tie},
    {"model-size/@(prompt|new-tokens|positions|last-position|windowed-positions)/*",
     .attention = wrap_positions},
    {"model-size/experts/*", .change = wrap_experts},
    {"model-size/top-k/*", .change = miscount_top_k},
    {"model-size/@(masks|skills)/*", .change = take_another_choice},
    {"model-size/@(mask|skill)-*", .usual = &cf_ignoring_the_choices},
    {"model-size/shards/*", .change = take_layers_in_stored_order},
    {"model-size/window-prompt/*/generate", .attention = halve_window},
    {"model-size/window*", .attention = misjudge_window},

    {"numerics/*scores-low/*", .exponent = maximum_from_zero},
    {"numerics/@(scores-*|biases-large/*)", .exponent = without_maximum},
    {"numerics/logits-@(negative|low|very-low|close)/*", .product = floor_logits},
    {"numerics/@(*-wide|router-*|soft-caps)/*", .product = overflow_exp},
    {"numerics/@(stream-large|stream-huge|massive-channel|quantised-massive)/*", .change = square_narrowly},
    {"numerics/*-huge/*", .product = hold_in_f16},
    {"numerics/@(*-small|epsilon)/*", .change = change_epsilon},
    {"numerics/*zeros/*", .product = divide_zeros},
    {"numerics/rope-base*", .change = change_rope_base},
    {"numerics/*", .attention = wrap_positions},

    {"layout/@(escapes|exponents|spaced|decoy-*)/*", .change = change_rope_base},
    {"layout/@(*-names|skill-first*|masks-*)/*", .change = take_another_choice},
    {"layout/*", .change = take_layers_in_stored_order},

    {"feature/shards-stop*", .change = miss_the_stop},
    {"feature/*-unasked*", .change = take_another_choice},
    {"feature/@(mask|skill|shards-skill)*", .usual = &cf_ignoring_the_choices},
    {"feature/@(window|gemma2|local-rope)*", .attention = misjudge_window},
    {"feature/@(partial-rotation|yarn|loops|rope-factors|multipliers|head-gate|sigmoid-router)*",
     .usual = &cf_keeping_to_the_text},
    {"feature/global-heads/*", .in_decoding.make = scale_by_global_head_dim},
    {"feature/global-rope/*", .change = turn_every_pair},
    {"feature/@(value-norm|gemma4)/*", .in_decoding = {CF_SETS(norms_values, false)}},
    {"feature/layer-scalar/*", .in_decoding.make = ignore_layer_scalars},
    {"feature/latent?(-plain-query)/*", .in_decoding.make = put_values_before_keys},
    {"feature/latent-without-rope/*", .in_decoding = {CF_SETS(latent.skips_rope, false)}},
    {"feature/latent-sharpened/*", .in_decoding = {CF_SETS(yarn.score_growth, 0)}},
    {"feature/convolution*", .in_decoding.make = reverse_taps},
    {"feature/sinks/*", .in_decoding.make = give_sinks_to_other_heads},
    {"feature/kv-geometry*", .in_decoding.make = scale_by_value_dim},
    {"feature/late-norms/*", .in_decoding = {CF_SETS(norms_after_rope, false)}},
    {"feature/exact-gelu/*", .in_decoding = {CF_SETS(activation, CF_SILU)}},
    {"feature/exact-gelu-tail/*", .in_decoding = {CF_SETS(activation, CF_GELU_TANH)}},
    {"feature/sigmoid-gate*", .in_decoding = {CF_SETS(gates_by_sigmoid, false)}},
    {"feature/bounded/*", .in_decoding = {CF_SETS(bounded.sinks, 0)}},
    {"feature/bounded-without-sinks/*", .in_decoding.make = widen_bounded_window},
    {"feature/bounded-groups*", .in_decoding = {CF_SETS(bounded.windows_by_kv_head.count, 0)}},
    {"feature/*-long/forward", .exponent = without_rescaling},
    {"feature/*", .attention = wrap_positions},

    {"sequence/"
     "@(same|prefix|longer|next-turn|*-model|refused|bad-token|skill-twice|route-then-none|*-longer)/*",
     .change = keep_earlier_positions},
    {"sequence/unrelated-shorter/*", .attention = wrap_positions},
    {"sequence/*", .change = answer_from_cache},
};

static const mistake *mistake_for(const char *id)
{
    for (size_t i = 0; i < CF_COUNT(mistakes); i++)
        if (fnmatch(mistakes[i].ids, strchr(id, '/') + 1, FNM_EXTMATCH) == 0)
            return &mistakes[i];
    cf_fail(CF_INVALID, "no mistake is listed for it");
}

static slip slip_of(cf_trial *trial, const mistake *row)
{
    cf_model_request *const r = test_tiny_request(trial);
    slip s = {.math = r->math, .mistake = row, .trial = trial, .r = r, .bound = 1, .is_in_prompt = true};
    const char *digits = trial->test->id;
    uint64_t size = 0;

    while ((digits = strchr(digits + 1, '/')) && !cf_take_uint(digits + 1, &size, &(const char *){NULL})) {
    }
    s.size = size;
    while (2 * s.bound < s.size)
        s.bound *= 2;
    s.is_pending = s.spares_prefill = trial->test->op == &cf_operation_generate;
    s.math.multiply = multiply;
    s.math.attend = attend;
    return s;
}

static void require_failure(cf_trial *trial)
{
    if (trial->test->op == &cf_operation_route)
        return;

    slip s = slip_of(trial, mistake_for(trial->test->id));

    if (s.mistake->usual)
        cf_make_model_mistake(s.mistake->usual, s.r);
    if (s.mistake->change)
        s.mistake->change(&s);
    if (!s.is_pending)
        cf_make_model_mistake(&s.mistake->in_decoding, s.r);

    const cf_result result = test_submit_run(trial, s.r, &s.math, s.skipped, CF_ARITHMETIC_F32);
    if (result.outcome != CF_OUTCOME_FAIL &&
        !(result.outcome == CF_OUTCOME_UNSUPPORTED && trial->test->may_refuse))
        cf_fail(CF_INVALID, "the mistake for %s gives %s", s.mistake->ids, cf_outcome_names[result.outcome]);
}

TEST(each_stress_case_fails_its_mistake)
{
    test_each_stress_case(scope, require_failure);
}

TEST(a_softmax_that_does_not_rescale_between_blocks_fails_the_plain_long_case)
{
    cf_trial *const trial = test_case(scope, "cmf/forward/long");
    slip s = slip_of(trial, &(const mistake){.exponent = without_rescaling});

    assert_int_equal(test_submit_run(trial, s.r, &s.math, 0, CF_ARITHMETIC_INT8).outcome, CF_OUTCOME_FAIL);
}
