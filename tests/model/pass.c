/* Properties of the forward pass that need no outside values, and upstream's pinned P64 logits. */
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "kernels/math.h"
#include "kernels/schedule.h"
#include "producer/forward/ranking.h"
#include "producer/write/p64.h"
#include "reference/model/infer.h"
#include "reference/model/routing.h"
#include "sources/cmf/arch.h"
#include "sources/p64/origin.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <math.h>

enum { VOCAB = 6 };

/* Between them they have every mixer and every variant of attention. Each also gets an MTP head. */
static const tiny_case hybrids[] = {
    {.arch =
         "'layer_types':['LinearAttention','SlidingAttention'],'sliding_window':7,"
         "'linear_conv_kernel_dim':4,'linear_num_key_heads':2,'linear_num_value_heads':4,"
         "'linear_key_head_dim':8,'linear_value_head_dim':6,'num_loops':2,"
         "'moe':{'num_experts':4,'top_k':2,'moe_intermediate_size':12,'shared_expert_intermediate_size':8}",
     .prompt = 1301},
    {.arch = "'layer_types':['ShortConv','FullAttention'],'linear_conv_kernel_dim':3,'num_attention_heads':2,"
             "'num_kv_heads':2," TINY_LATENT,
     .prompt = 513},
    {.arch = "'num_kv_heads':2," TINY_BOUNDED("v2", 3, ",'group_windows':[2,5]"), .prompt = 513},
    {.features = TINY_SINKS | TINY_HEAD_NORMS | TINY_HEAD_GATE | TINY_BIASES,
     .arch = TINY_WINDOW(7) ",'kv_heads_per_layer':[2,1],'v_head_dim':10,'qk_norm_after_rope':true",
     .prompt = 513},
    {.features = TINY_FOUR_NORMS | TINY_FFN_BESIDE_EXPERTS, .arch = TINY_MOE(6, 2, 12), .prompt = 513},
    {.features = TINY_LAYER_SCALES | TINY_HEAD_NORMS,
     .arch = TINY_WINDOW(7) ",'global_head_dim':12,'num_global_kv_heads':1,'attn_v_norm':true,"
                            "'global_partial_rotary_factor':0.5,'hidden_act':'gelu'",
     .prompt = 513},
};

static cf_trial *hybrid_trial(cf_scope *scope, const tiny_case *row)
{
    return test_tiny_row(
        scope, tiny_merge(scope, *row,
                          &(tiny_case){.id = "cmf/hybrid", .arch = "'vocab_size':6,'mtp':{'num_layers':1}"}));
}

static cf_model_request *hybrid(cf_scope *scope, const tiny_case *row)
{
    cf_model_request *const r = test_tiny_request(hybrid_trial(scope, row));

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
static void compare_schedules(cf_scope *scope, const cf_model_request *r)
{
    const size_t counts[] = {2, 5, r->count};
    const cf_math batched = with_schedule(&cf_batched_schedule);
    const cf_math plain = with_schedule(NULL);
    const uint32_t *const tokens = r->tokens;

    assert_int_equal(largest_batch(r, &r->math, tokens, 6), 1);
    assert_int_equal(largest_batch(r, &batched, tokens, 513), 257);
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

TEST(batches_and_shared_memory_give_the_bits_of_one_token_at_a_time)
{
    for (const tiny_case *row = hybrids; row < hybrids + CF_COUNT(hybrids); row++)
        compare_schedules(scope, hybrid(scope, row));
}

TEST(the_fast_engine_follows_the_reference_from_batch_to_batch)
{
    const cf_math fast = cf_fast_math(2);

    for (const tiny_case *row = hybrids; row < hybrids + CF_COUNT(hybrids); row++) {
        const cf_model_request *const r = hybrid(scope, row);
        const float *const expected = cf_logits(scope, &r->math, r->model, r->tokens, r->count);
        const size_t size = r->count * VOCAB;

        assert_within(expected, cf_logits(scope, &fast, r->model, r->tokens, r->count), size,
                      0.002 * cf_root_mean_square(expected, size), "the fast engine's logits");
    }
}

/* The reference never takes a token back, so its counts of drafts also test the kernels' rewinding. */
static void compare_speculation(cf_scope *scope, const cf_model_request *r)
{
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

TEST(speculation_gives_the_greedy_tokens_with_either_engine)
{
    for (const tiny_case *row = hybrids; row < hybrids + CF_COUNT(hybrids); row++)
        compare_speculation(scope, hybrid(scope, row));
}

typedef struct {
    cf_scope *scope;
    char **files; /* of a trace of the same token, by name */
    size_t count, seen;
} trace_walk;

static void expect_next_file(void *arg, const cf_step_rows *step)
{
    trace_walk *const walk = arg;
    const size_t size = step->width * sizeof(float);

    assert_true(walk->seen < walk->count);

    const cf_span file = cf_file_map(walk->scope, walk->files[walk->seen++]);
    assert_true(file.size > size);
    assert_memory_equal(file.data + file.size - size, step->values, size);
}

/* diff names the first file of two traces that differs, which must be the first step that does. */
TEST(a_traces_files_sort_in_the_order_of_their_steps)
{
    for (const tiny_case *row = hybrids; row < hybrids + CF_COUNT(hybrids); row++) {
        const cf_model_request *const r = hybrid(scope, row);
        const char *const folder = cf_folder_temporary(scope);
        trace_walk walk = {.scope = scope};

        assert_status(test_conform(scope, "forward", r->file->path, "--tokens", "3", "--engine", "reference",
                                   "--trace", folder),
                      0);
        walk.files = cf_folder_list(scope, folder, &walk.count);
        cf_infer(scope, &r->math, r->model,
                 &(cf_inference){(uint32_t[]){3}, 1, {expect_next_file, &walk}, .wants_all_logits = true});
        assert_int_equal(walk.seen, walk.count);
    }
}

TEST(settings_written_out_as_arch_are_the_same_model)
{
    for (const tiny_case *row = hybrids; row < hybrids + CF_COUNT(hybrids); row++) {
        const cf_trial *const trial = hybrid_trial(scope, row);
        const cf_model_request *const r = test_tiny_request(trial);

        cf_json_put_text(trial->request, "file",
                         test_with_arch(trial, cf_settings_to_arch(scope, &r->model->settings)));
        assert_memory_equal(cf_logits(scope, &r->math, r->model, r->tokens, 12),
                            cf_logits(scope, &r->math, test_tiny_request(trial)->model, r->tokens, 12),
                            12 * VOCAB * sizeof(float));
    }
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
    for (int number = 0; number < 2; number++)
        for (size_t i = 0; i < CF_COUNT(layer); i++)
            add_tensor(&parts, cf_sprintf(scope, "blk.%d.%s.weight", number, layer[i].stem), layer[i].in,
                       layer[i].out);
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
