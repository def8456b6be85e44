/* Properties of the forward pass that need no outside values, and upstream's pinned P64 logits. */
#include "base/random.h"
#include "base/text.h"
#include "kernels/math.h"
#include "kernels/schedule.h"
#include "producer/forward/ranking.h"
#include "producer/write/p64.h"
#include "reference/model/infer.h"
#include "reference/model/routing.h"
#include "sources/p64/origin.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <math.h>

#define HYBRID_WITH_MTP                                                                                      \
    "'layer_types':['LinearAttention','SlidingAttention'],'sliding_window':7,'vocab_size':6,"                \
    "'linear_conv_kernel_dim':4,'linear_num_key_heads':2,'linear_num_value_heads':4,"                        \
    "'linear_key_head_dim':8,'linear_value_head_dim':6,'num_loops':2,'mtp':{'num_layers':1},"                \
    "'moe':{'num_experts':4,'top_k':2,'moe_intermediate_size':12,'shared_expert_intermediate_size':8}"

enum { VOCAB = 6 };

static cf_model_request *hybrid(cf_scope *scope)
{
    cf_model_request *const r = test_tiny_request(test_tiny_row(
        scope, (tiny_case){.id = "cmf/hybrid", .arch = HYBRID_WITH_MTP, .request = "'tokens':[0]"}));

    r->math = cf_reference_math();
    return r;
}

static uint32_t *random_tokens(cf_scope *scope, uint64_t seed, size_t count, uint64_t vocab)
{
    uint32_t *const tokens = CF_NEW(scope, uint32_t, count);
    cf_random random = {seed};

    for (size_t i = 0; i < count; i++)
        tokens[i] = (uint32_t)cf_random_below(&random, vocab);
    return tokens;
}

/* The reference's operations, on f32 values. */
static cf_math with_schedule(const cf_pass_schedule *schedule)
{
    cf_math math = cf_reference_math();

    math.is_f64 = false;
    math.schedule = schedule;
    return math;
}

static void watch_batches(void *most_rows, const cf_step_rows *step)
{
    *(size_t *)most_rows = cf_max(*(size_t *)most_rows, step->rows);
}

static size_t largest_batch(const cf_model_request *r, const cf_math *math, const uint32_t *tokens,
                            size_t count)
{
    size_t most_rows = 0;

    cf_infer(r->scope, math, r->model,
             &(cf_inference){tokens, count, {watch_batches, &most_rows}, .wants_all_logits = true});
    return most_rows;
}

/* With the reference's operations on both sides, only the schedules differ, and so no bit may. The longest
 * prompt takes three batches, and has caches long enough to share a block. */
TEST(batches_and_shared_memory_give_the_bits_of_one_token_at_a_time)
{
    static const size_t counts[] = {2, 5, 513, 1301};
    const cf_model_request *const r = hybrid(scope);
    const cf_math batched = with_schedule(&cf_batched_schedule);
    const cf_math plain = with_schedule(NULL);
    const uint32_t *const tokens = random_tokens(scope, 1, 1301, VOCAB);

    assert_int_equal(largest_batch(r, &r->math, tokens, 600), 1);
    assert_int_equal(largest_batch(r, &batched, tokens, 600), 300);
    for (size_t i = 0; i < CF_COUNT(counts); i++) {
        const size_t count = counts[i];
        const cf_inference job = {.tokens = tokens, .count = count};
        const float *const expected = cf_logits(scope, &plain, r->model, tokens, count);

        assert_memory_equal(expected, cf_logits(scope, &batched, r->model, tokens, count),
                            count * VOCAB * sizeof(float));
        assert_memory_equal(cf_draft_logits(scope, &plain, r->model, tokens, count),
                            cf_draft_logits(scope, &batched, r->model, tokens, count),
                            (count - 1) * VOCAB * sizeof(float));
        assert_memory_equal(expected + (count - 1) * VOCAB,
                            cf_infer(scope, &batched, r->model, &job).last_logits, VOCAB * sizeof(float));
    }
}

TEST(the_fast_engine_follows_the_reference_from_batch_to_batch)
{
    enum { COUNT = 1301 };
    const cf_model_request *const r = hybrid(scope);
    const cf_math fast = cf_fast_math(2);
    const uint32_t *const tokens = random_tokens(scope, 2, COUNT, VOCAB);
    const float *const expected = cf_logits(scope, &r->math, r->model, tokens, COUNT);
    const size_t size = (size_t)COUNT * VOCAB;

    assert_within(expected, cf_logits(scope, &fast, r->model, tokens, COUNT), size,
                  0.002 * cf_root_mean_square(expected, size), "the fast engine's logits");
}

/* The reference never takes a token back, so its counts of drafts also test the kernels' rewinding. */
TEST(speculation_gives_the_greedy_tokens_with_either_engine)
{
    const cf_model_request *const r = hybrid(scope);
    const cf_math engines[] = {cf_reference_math(), cf_fast_math(1)};
    const uint64_t stop = 4;
    size_t drafts = 0;
    size_t accepted = 0;

    for (uint64_t seed = 0; seed < 40; seed++) {
        cf_inference job = {.tokens = random_tokens(scope, seed, 5, VOCAB),
                            .count = 1 + seed % 5,
                            .max_new = 1 + seed % 13,
                            .stops = &stop,
                            .stop_count = seed % 3 == 0};
        const cf_inferred plain = cf_infer(scope, &engines[seed % 2], r->model, &job);
        cf_inferred results[CF_COUNT(engines)];

        job.speculates = true;
        for (size_t e = 0; e < CF_COUNT(engines); e++) {
            results[e] = cf_infer(scope, &engines[e], r->model, &job);
            assert_int_equal(results[e].added_count, plain.added_count);
            assert_memory_equal(results[e].added, plain.added, plain.added_count * sizeof(uint32_t));
        }
        assert_int_equal(results[1].drafts, results[0].drafts);
        assert_int_equal(results[1].accepted_drafts, results[0].accepted_drafts);
        drafts += results[0].drafts;
        accepted += results[0].accepted_drafts;
    }
    assert_in_range(accepted, 10, drafts - 10);
}

TEST(the_likeliest_tokens_are_in_order_and_ties_go_to_the_lowest_id)
{
    const float logits[] = {0, logf(3), logf(3), logf(2), -50, 0};
    cf_candidate best[8];

    assert_int_equal(cf_likeliest(logits, CF_COUNT(logits), best, 4), 4);
    assert_true(best[0].id == 1 && best[1].id == 2 && best[2].id == 3 && best[3].id == 0);
    assert_true(fabs(best[0].probability - 0.3) < 1e-6);
    assert_int_equal(cf_likeliest(logits, CF_COUNT(logits), best, 8), 6);
    assert_int_equal(best[5].id, 4);
}

TEST(a_layer_may_be_pruned_to_no_neurons)
{
    const cf_model_request *const pruned = test_tiny_request(test_tiny_row(
        scope, (tiny_case){.id = "cmf/x", .features = TINY_NARROWED, .arch = "'intermediate_size':17"}));
    const float *const logits = cf_logits(scope, &pruned->math, pruned->model, pruned->tokens, pruned->count);

    assert_int_equal(cf_weight_rows(&pruned->model->layers[1].ffn.gate), 0);
    assert_true(fabs(cf_root_mean_square(logits, pruned->count * 48) - 2) < 1);
}

TEST(a_skills_error_is_what_its_subspace_leaves_of_phi)
{
    const float phi[] = {3, 4}, mean[] = {0, 0.5f}, basis[] = {1, 0};
    cmf_skill skill = {.rank = 1, .mean = mean, .basis = basis};

    assert_true(fabs(cf_skill_error(&skill, phi, 2) - 3.5 * 3.5 / 25) < 1e-9);
    skill.scales_phi = true;
    assert_true(fabs(cf_skill_error(&skill, phi, 2) - 0.3 * 0.3) < 1e-9);
}

typedef struct {
    cf_scope *scope;
    cf_tensor tensors[22];
    p64_entry entries[22];
    size_t count;
} p64_parts;

static float *add_tensor(p64_parts *p, const char *name, uint64_t in, uint64_t out)
{
    float *const values = CF_NEW(p->scope, float, in *cf_max(out, 1));
    const size_t number = ++p->count;

    for (size_t i = 0; i < in * cf_max(out, 1); i++)
        values[i] = out ? (float)((int)((7 * i + 3 * number) % 19) - 9) / 16 : 0.75f + (float)(i % 4) / 8;
    p->tensors[number - 1] = (cf_tensor){.name = name,
                                         .rank = out ? 2 : 1,
                                         .dims = {in, out},
                                         .payload = cf_payload_of_floats(values, cf_max(out, 1), in)};
    p->entries[number - 1] = p64_entry_for(p->scope, &p->tensors[number - 1], false, 2);
    return values;
}

/* The model whose logits upstream's tests pin. */
static p64_parts pinned_parts(cf_scope *scope)
{
    static const struct {
        const char *stem;
        uint64_t in, out;
    } layer[] = {{"attn_norm", 4, 0}, {"attn_q", 4, 4},      {"attn_k", 4, 2},
                 {"attn_v", 4, 2},    {"attn_output", 4, 4}, {"ffn_norm", 4, 0},
                 {"ffn_gate", 4, 6},  {"ffn_up", 4, 6},      {"ffn_down", 6, 4}};
    p64_parts parts = {.scope = scope};

    add_tensor(&parts, "token_embd.weight", 4, 5);
    for (size_t i = 0; i < 2 * CF_COUNT(layer); i++)
        add_tensor(
            &parts,
            cf_sprintf(scope, "blk.%zu.%s.weight", i / CF_COUNT(layer), layer[i % CF_COUNT(layer)].stem),
            layer[i % CF_COUNT(layer)].in, layer[i % CF_COUNT(layer)].out);
    add_tensor(&parts, "output_norm.weight", 4, 0);
    add_tensor(&parts, "output.weight", 4, 5);
    return parts;
}

static const float *p64_logits(const p64_parts *p, float rope_scale)
{
    const cf_math math = cf_reference_math();
    cf_buffer bytes = {.scope = p->scope};

    p64_write(p->scope, &math.ops, cf_output_memory(&bytes),
              &(p64_plan){.flags = P64_FLAG_LITTLE_ENDIAN,
                          .page_size = P64_MIN_PAGE,
                          .tensors = p->tensors,
                          .entries = p->entries,
                          .count = p->count,
                          .hparams = {.n_layer = 2,
                                      .n_embd = 4,
                                      .n_head = 2,
                                      .n_kv_head = 1,
                                      .vocab_size = 5,
                                      .rope_freq_base = 100000,
                                      .rope_scale = rope_scale}});

    const cf_container *const file =
        cf_container_load_bytes(p->scope, &math.ops, cf_buffer_span(&bytes), CF_DEPTH_OPEN);
    const cf_model *const model = cf_model_load(p->scope, file, &(cf_model_options){0});
    float *const logits = cf_logits(p->scope, &math, model, (uint32_t[]){1, 3, 2}, 3);
    return memcpy(logits, cf_logits(p->scope, &math, model, (uint32_t[]){0}, 1), 5 * sizeof(float));
}

TEST(upstreams_pinned_p64_logits)
{
    /* After the tokens 0; 1, 3; and 1, 3, 2. */
    static const uint32_t bits[] = {0x3f4c05c2, 0xbf170d9a, 0x3f5e60dd, 0xbf04b281, 0xbda93ab4,
                                    0xbed4fee0, 0x3ddc2824, 0xbf0c3edf, 0xbcc74d40, 0x3e0017d2,
                                    0x3f5709cc, 0xbf9ed102, 0x3f6ac128, 0xbf94f554, 0x3e30135b};
    const p64_parts parts = pinned_parts(scope);
    float expected[CF_COUNT(bits)];

    memcpy(expected, bits, sizeof bits);
    assert_within(expected, p64_logits(&parts, 1), CF_COUNT(bits), 1e-6, "the pinned logits");
    assert_within(expected, p64_logits(&parts, 0), CF_COUNT(bits), 1e-6, "a rope_scale of 0");
}

TEST(rope_freqs_is_found_by_its_hash_and_divides_the_frequencies)
{
    p64_parts parts = pinned_parts(scope);
    const float *const plain = p64_logits(&parts, 1);
    const float *const scaled = p64_logits(&parts, 4);

    *add_tensor(&parts, "rope_freqs.weight", 1, 0) = 4;
    parts.tensors[21].name = cf_sprintf(scope, "tensor.%016" PRIx64, parts.entries[21].name_hash);
    assert_within(scaled, p64_logits(&parts, 1), 15, 0, "rope_freqs");
    assert_true(cf_greatest_gap(plain, scaled, 15) > 1e-3);
}
