#include "conformance/fuzz/random_model.h"

#include "base/buffer.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/runner/editions.h"
#include "conformance/suite/forward/request.h"
#include "conformance/suite/forward/tiny/tiny.h"
#include "reference/model/yarn.h"
#include "validator/check.h"

/* A model that a plain runtime runs in about ten milliseconds. */
enum { MOST_WEIGHTS = 1000000, MOST_OPERATIONS = 12000000 };

/* STRIDE is a prime above any topic's count of cases. */
enum { SIZE_TOPIC = 1, SHARES = 13, STRIDE = 7919 };

static const struct {
    const char *prefix;
    uint64_t share; /* it is in so many of each SHARES models */
} topics[CF_MODEL_TOPICS] = {{"feature/", 7},  {"model-size/", 8}, {"product/", 6},
                             {"numerics/", 4}, {"layout/", 3},     {"sequence/", 5}};

static const char *const roles[] = {"proj",   "mlp",     "self_attn", "q_proj",  "k_proj",    "v_proj",
                                    "o_proj", "up_proj", "gate_proj", "lm_head", "down_proj", "layers.1."};

static const struct {
    const char *noun;
    uint32_t bits; /* of the largest */
} sizes[CF_SIZE_COUNT] = {
    [CF_SIZE_VOCAB] = {"tokens in the vocabulary", 17},
    [CF_SIZE_LAYERS] = {"layers", 8},
    [CF_SIZE_NEURONS] = {"neurons", 15},
    [CF_SIZE_KV_HEADS] = {"KV heads", 6},
    [CF_SIZE_GROUP] = {"query heads to a KV head", 6},
    [CF_SIZE_PAIRS] = {"pairs of channels in a head", 8},
    [CF_SIZE_PROMPT] = {"tokens in the prompt", 11},
    [CF_SIZE_NEW_TOKENS] = {"new tokens", 9},
    [CF_SIZE_WINDOW] = {"positions in the window", 9},
    [CF_SIZE_DECOYS] = {"other masks or skills", 8},
    [CF_SIZE_SHARDS] = {"shards", 5},
};

/* The cases of one format and operation. */
typedef struct {
    const cf_case *base;
    const cf_case **cases[CF_MODEL_TOPICS];
    size_t counts[CF_MODEL_TOPICS];
    const cf_dtype **dtypes;
    size_t dtype_count;
} category;

struct cf_model_pool {
    category *categories;
    size_t count;
};

static void fill(cf_scope *scope, const cf_suite *suite, const cf_implementation *implementation, category *s)
{
    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++)
        for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++)
            if (test->is_stress && test->format == s->base->format && test->op == s->base->op &&
                !cf_is_newer_than_reader(implementation, test) &&
                cf_after_prefix(strchr(test->id, '/') + 1, topics[topic].prefix))
                *CF_PUSH(scope, s->cases[topic], s->counts[topic]) = test;

    const cf_dtype *dtype;
    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++)
        if (tiny_can_hold_weights(dtype, s->base->format))
            *CF_PUSH(scope, s->dtypes, s->dtype_count) = dtype;
}

const cf_model_pool *cf_model_pool_of(cf_scope *scope, const cf_suite *suite,
                                      const cf_implementation *implementation)
{
    cf_model_pool *const pool = CF_NEW(scope, cf_model_pool, 1);

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++)
        if (cf_after_prefix(strchr(test->id, '/'), "/feature/llama/") &&
            implementation->reads[test->format] && cf_implementation_has(implementation, test->op)) {
            category *const s = CF_PUSH(scope, pool->categories, pool->count);

            s->base = test;
            fill(scope, suite, implementation, s);
        }
    return pool->count ? pool : NULL;
}

static uint64_t size_or(const cf_random_model *model, cf_model_size size, uint64_t usual)
{
    return model->sizes[size] ? model->sizes[size] : usual;
}

static void put_size(cf_buffer *members, const char *key, uint64_t size)
{
    if (size)
        cf_buffer_printf(members, "%s'%s':%" PRIu64, members->size ? "," : "", key, size);
}

/* P64 has no field for a head's width: it is the stream's, divided among the heads. */
static const char *arch_of(cf_scope *scope, const cf_random_model *model, const cf_settings *s)
{
    const uint64_t kv_heads = size_or(model, CF_SIZE_KV_HEADS, s->kv_heads);
    const uint64_t heads = kv_heads * size_or(model, CF_SIZE_GROUP, cf_ceil_div(s->heads, s->kv_heads));
    const uint64_t head_dim = 2 * size_or(model, CF_SIZE_PAIRS, s->head_dim / 2);
    const bool is_reshaped = heads * head_dim != s->heads * s->head_dim;
    cf_buffer members = {.scope = scope};

    put_size(&members, "num_kv_heads", kv_heads);
    put_size(&members, "num_attention_heads", heads);
    put_size(&members, "head_dim", head_dim);
    put_size(&members, "hidden_size",
             is_reshaped || cf_suite_format_of(model->base->format)->derives_head_dim ? heads * head_dim : 0);
    put_size(&members, "vocab_size", model->sizes[CF_SIZE_VOCAB]);
    put_size(&members, "num_layers", model->sizes[CF_SIZE_LAYERS]);
    put_size(&members, "intermediate_size", model->sizes[CF_SIZE_NEURONS]);
    put_size(&members, "sliding_window", s->window ? model->sizes[CF_SIZE_WINDOW] : 0);
    return cf_buffer_text(&members);
}

static tiny_case row_of(cf_scope *scope, const cf_random_model *model)
{
    tiny_case row = *(const tiny_case *)model->base->data;

    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++)
        if (model->ingredients[topic])
            row = tiny_merge(scope, row, model->ingredients[topic]->data);

    const cf_settings settings = tiny_settings_of(scope, &row);
    const uint32_t new_tokens = model->sizes[CF_SIZE_NEW_TOKENS];
    return tiny_merge(
        scope, row,
        &(tiny_case){.arch = arch_of(scope, model, &settings),
                     .request = new_tokens ? cf_sprintf(scope, "'max_tokens':%" PRIu32, new_tokens) : NULL,
                     .dtypes = model->dtype ? cf_sprintf(scope, "'%s':'%s'", model->role, model->dtype->name)
                                            : NULL,
                     .prompt = model->sizes[CF_SIZE_PROMPT],
                     .decoys = model->sizes[CF_SIZE_DECOYS],
                     .shards = model->sizes[CF_SIZE_SHARDS] ? model->sizes[CF_SIZE_SHARDS] + 1 : 0,
                     .seed = model->seed});
}

/* Near a power of two, a multiple of a block, or anything below it. */
static uint32_t draw_size(cf_random *random, uint32_t bits)
{
    const uint32_t power = 1u << (1 + cf_random_below(random, bits));

    switch (cf_random_below(random, 4)) {
    case 0:
        return power - 1 + (uint32_t)cf_random_below(random, 3);
    case 1:
        return power + (uint32_t)cf_random_below(random, power / 2);
    case 2:
        return power < CF_GROUP ? power : (uint32_t)cf_round_up(1 + cf_random_below(random, power), CF_GROUP);
    default:
        return 1 + (uint32_t)cf_random_below(random, power);
    }
}

/* Masks, experts and maths beyond the text meet in ways on which the spec and upstream differ. */
static bool stands_alone(cf_scope *scope, const cf_case *test)
{
    const tiny_case *const row = test->data;
    const cf_settings settings = tiny_settings_of(scope, row);

    return test->may_refuse || row->features & (TINY_MASKS | TINY_NARROWED | TINY_WIDENED) ||
           settings.moe.experts || settings.mtp.layers;
}

/* Each topic goes through all its cases, in an order set by the seed, before it repeats one. Where two
 * topics' cases cannot be merged, the topics take turns to come first. */
static void choose_ingredients(cf_scope *scope, const category *s, uint64_t seed, uint64_t turn,
                               cf_random_model *model)
{
    bool has_exclusive = false;

    for (size_t i = 0; i < CF_MODEL_TOPICS; i++) {
        const size_t topic = (turn + i) % CF_MODEL_TOPICS;
        const uint64_t start = cf_fmix64(seed + topic + 1) >> 32;
        const uint64_t steps = start + turn * topics[topic].share;
        const cf_case *const test = s->cases[topic][steps / SHARES * STRIDE % s->counts[topic]];
        const bool is_exclusive = stands_alone(scope, test);

        if (steps % SHARES < topics[topic].share && !(is_exclusive && has_exclusive)) {
            model->ingredients[topic] = test;
            has_exclusive |= is_exclusive;
        }
    }
}

static void choose_sizes(const category *s, cf_random *random, cf_random_model *model)
{
    for (size_t size = 0; size < CF_SIZE_COUNT; size++)
        if (cf_random_below(random, size == CF_SIZE_PROMPT ? 2 : 5) == 0)
            model->sizes[size] = draw_size(random, sizes[size].bits);
    if (cf_random_below(random, 2) == 0) {
        model->dtype = s->dtypes[cf_random_below(random, s->dtype_count)];
        model->role = CF_PICK(random, roles);
    }
}

/* One ingredient at most, at its own sizes. */
static bool is_single(const cf_random_model *model)
{
    size_t count = 0;

    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++)
        count += model->ingredients[topic] != NULL;
    return count <= 1 && cf_all_zero((cf_span){(const uint8_t *)model->sizes, sizeof model->sizes});
}

static bool is_affordable(cf_scope *scope, const cf_random_model *model)
{
    const tiny_case row = row_of(scope, model);
    const cf_settings s = tiny_settings_of(scope, &row);
    const bool generates = model->base->op == &cf_operation_generate;
    const uint64_t tokens = row.prompt + (generates ? size_or(model, CF_SIZE_NEW_TOKENS, 24) : 10);
    const uint64_t width = s.heads * s.head_dim;
    const uint64_t rows =
        2 * s.vocab + s.layers * (4 * width + 3 * (s.intermediate + s.moe.experts * s.moe.intermediate));
    const uint64_t copies = row.skill ? 2 + row.decoys / 2 : 1;

    return rows * s.hidden * copies <= MOST_WEIGHTS &&
           tokens * (rows * s.hidden + tokens * s.layers * (width + 8 * s.heads)) <= MOST_OPERATIONS;
}

cf_random_model cf_random_model_draw(cf_scope *scope, const cf_model_pool *pool, uint64_t seed,
                                     uint64_t number)
{
    const category *const s = &pool->categories[number % pool->count];
    cf_random random = {cf_fmix64(cf_fmix64(seed) + number)};
    cf_random_model model = {.base = s->base, .seed = (uint32_t)cf_random_below(&random, 1u << 20)};

    choose_ingredients(scope, s, seed, number / pool->count, &model);
    if (cf_random_below(&random, 5) < 2)
        choose_sizes(s, &random, &model);
    /* A case that is large by itself is still tried, alone. */
    while (!is_affordable(scope, &model) && !is_single(&model)) {
        const size_t topic = cf_random_below(&random, 3 * CF_MODEL_TOPICS);
        const size_t size = cf_random_below(&random, CF_SIZE_COUNT);

        model.sizes[size] = 0;
        if (topic < CF_MODEL_TOPICS && topic != SIZE_TOPIC)
            model.ingredients[topic] = NULL;
    }
    return model;
}

typedef struct {
    tiny_case row; /* first, for the build of any tiny case */
    void (*build)(cf_trial *trial);
} merged_case;

/* No text says what YaRN does in a CMF file. cortiq leaves the frequencies of latent attention alone, and
 * elsewhere cuts short a ramp that goes past the last pair, where transformers does neither. */
static bool has_disputed_yarn(const cf_settings *s)
{
    const size_t pairs = cf_global_rotary_dims(s) / 2;
    const double last = s->yarn.factor ? cf_yarn_slowing(s, pairs, pairs - 1) : 1;

    return last != 1 && (s->latent.kv_rank || last != 1 / s->yarn.factor);
}

/* Building fails unless the reference can run the model, so no implementation is asked about a bad one. */
static void build(cf_trial *trial)
{
    ((const merged_case *)trial->test->data)->build(trial);
    cf_trial_commit_files(trial);

    cJSON *const request = cf_json_copy(trial->scope, trial->request);
    cf_json_put_text(request, "file", trial->file);

    const cf_model_request *const r = cf_model_request_read(trial->scope, trial->ops, request);
    const uint64_t limit = r->model->settings.max_positions;
    if (limit && r->count + cf_json_uint(request, "max_tokens", 0) > limit)
        cf_fail(CF_USAGE, "the text is longer than the model allows");
    if (trial->test->format == CF_CMF && has_disputed_yarn(&r->model->settings))
        cf_fail(CF_USAGE, "runtimes differ on this YaRN");

    /* A case's large values may be past the range of another case's dtype. */
    const cf_check_options options = {.ops = trial->ops};
    if (cf_check_file(trial->scope, trial->file, &options).answers[CF_ASK_VALUES_SANE] == CF_NO)
        cf_fail(CF_USAGE, "its dtypes cannot hold its weights");
}

const cf_case *cf_random_model_case(cf_scope *scope, const cf_random_model *model)
{
    merged_case *const merged = CF_NEW(scope, merged_case, 1);
    cf_case *const test = CF_NEW(scope, cf_case, 1);

    merged->row = row_of(scope, model);
    *test = tiny_case_of(&merged->row);
    merged->build = test->build;
    test->build = build;
    test->profile = model->base->profile;
    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++)
        test->may_refuse |= model->ingredients[topic] && model->ingredients[topic]->may_refuse;
    return test;
}

void cf_random_model_describe(cf_scope *scope, const cf_random_model *model, cJSON *phrases)
{
    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++)
        if (model->ingredients[topic])
            cf_json_put_text(phrases, NULL,
                             cf_sprintf(scope, "as in %s: %s", model->ingredients[topic]->id,
                                        model->ingredients[topic]->description));
    if (model->dtype)
        cf_json_put_text(phrases, NULL,
                         cf_sprintf(scope,
                                    "tensors with \"%s\" in their names are %s, where that suits their shape",
                                    model->role, model->dtype->name));
    for (size_t size = 0; size < CF_SIZE_COUNT; size++)
        if (model->sizes[size])
            cf_json_put_text(phrases, NULL,
                             cf_sprintf(scope, "%s: %" PRIu32, sizes[size].noun,
                                        model->sizes[size] + (size == CF_SIZE_SHARDS)));
}

const char *cf_random_model_signature(cf_scope *scope, const cf_random_model *model)
{
    cf_buffer text = {.scope = scope};

    cf_buffer_printf(&text, "%s", model->base->op->name);
    for (size_t topic = 0; topic < CF_MODEL_TOPICS; topic++) {
        const char *const id =
            model->ingredients[topic] ? strchr(model->ingredients[topic]->id, '/') + 1 : NULL;
        const char *const name = id ? strchr(id, '/') + 1 : NULL;

        if (id)
            cf_buffer_printf(&text, ", %.*s", (int)(strchr(name, '/') - id), id);
    }
    if (model->dtype)
        cf_buffer_printf(&text, ", %s", model->dtype->name);
    for (size_t size = 0; size < CF_SIZE_COUNT; size++)
        if (model->sizes[size])
            cf_buffer_printf(&text, ", number of %s", sizes[size].noun);
    return cf_buffer_text(&text);
}
