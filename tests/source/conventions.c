/* Each element holds its own index, so a view's values say where they came from. */
#include "base/text.h"
#include "tests/support/sources.h"
#include "validator/diff/diff.h"

#include <math.h>

static cf_source *source_of(cf_scope *scope, cf_format format, const char *family)
{
    cf_source *const source = CF_NEW(scope, cf_source, 1);

    *source = (cf_source){
        .format = format, .path = "m", .extent = CF_ALL_SETTINGS, .settings = cf_settings_default()};
    source->settings.name = family;
    source->settings.heads = 2;
    source->settings.kv_heads = 1;
    source->settings.head_dim = 4;
    source->settings.linear.key_heads = 2;
    source->settings.linear.value_heads = 4;
    source->settings.linear.key_dim = source->settings.linear.value_dim = 1;
    return source;
}

/* The dimensions are as the format stores them, and end with 0. */
static float *add(cf_scope *scope, cf_source *source, const char *name, uint64_t d0, uint64_t d1, uint64_t d2)
{
    cf_tensor *const tensor = CF_PUSH(scope, source->tensors.items, source->tensors.count);
    const uint64_t count = d0 * cf_max(d1, 1) * cf_max(d2, 1);
    float *const values = CF_NEW(scope, float, count);

    for (uint64_t i = 0; i < count; i++)
        values[i] = (float)i;
    *tensor = (cf_tensor){.name = name, .rank = 1 + (d1 > 0) + (d2 > 0), .dims = {d0, d1, d2}};
    tensor->payload = cf_payload_of_floats(values, 1, count);
    cf_tensor_set_matrix(tensor, source->format == CF_GGUF ? CF_FIRST_DIM_FASTEST : CF_LAST_DIM_FASTEST);
    return values;
}

static void assert_view(cf_scope *scope, const cf_source *source, const char *name, const char *expected)
{
    const cf_views views = cf_source_views(scope, source, NULL);
    const cf_view *const view = cf_views_find(&views, name);
    float values[64];

    if (!view)
        test_fail("there is no %s", name);

    const cf_payload payload = cf_view_payload(scope, &test_reference_ops, view);
    const char *text = cf_view_shape_text(scope, view);
    test_reference_ops.decode(&test_reference_ops, values, &payload, 0, cf_view_elements(view));
    for (uint64_t i = 0; i < cf_view_elements(view); i++)
        text = cf_sprintf(scope, "%s %.3g", text, (double)values[i]);
    assert_string_equal(text, expected);
}

TEST(takes_fused_experts_apart)
{
    cf_source *const source = source_of(scope, CF_SAFETENSORS, "qwen3_moe");

    add(scope, source, "model.layers.0.mlp.experts.gate_up_proj", 2, 4, 2);
    add(scope, source, "mtp.layers.0.mlp.experts.down_proj", 2, 1, 3);
    assert_view(scope, source, "model.layers.0.mlp.experts.0.up_proj.weight", "[2, 2] 4 5 6 7");
    assert_view(scope, source, "model.layers.0.mlp.experts.1.gate_proj.weight", "[2, 2] 8 9 10 11");
    assert_view(scope, source, "model.mtp.layers.0.mlp.experts.1.down_proj.weight", "[1, 3] 3 4 5");
}

TEST(takes_fused_projections_apart)
{
    cf_source *const source = source_of(scope, CF_SAFETENSORS, "qwen3_next");

    add(scope, source, "l.in_proj_qkvz.weight", 12, 1, 0); /* twice: q, k, v, v, z, z */
    add(scope, source, "l.in_proj_ba.weight", 8, 1, 0);
    add(scope, source, "l.qkv_proj.weight", 16, 1, 0);
    add(scope, source, "l.gate_up_proj.weight", 4, 1, 0);
    add(scope, source, "odd.in_proj_ba.weight", 3, 1, 0);
    assert_view(scope, source, "l.in_proj_qkv.weight", "[8, 1] 0 6 1 7 2 3 8 9");
    assert_view(scope, source, "l.in_proj_z.weight", "[4, 1] 4 5 10 11");
    assert_view(scope, source, "l.in_proj_b.weight", "[4, 1] 0 1 4 5");
    assert_view(scope, source, "l.in_proj_a.weight", "[4, 1] 2 3 6 7");
    assert_view(scope, source, "l.k_proj.weight", "[4, 1] 8 9 10 11");
    assert_view(scope, source, "l.up_proj.weight", "[2, 1] 2 3");
    assert_view(scope, source, "odd.in_proj_ba.weight", "[3, 1] 0 1 2");
}

TEST(spells_names_as_cmf_does)
{
    static const char *const names[][2] = {
        {"model.language_model.norm.weight", "model.norm.weight"},
        {"language_model.lm_head.weight", "lm_head.weight"},
        {"mtp.fc.weight", "model.mtp.eh_proj.weight"},
        {"layers.0.block_sparse_moe.experts.3.w3.weight", "model.layers.0.mlp.experts.3.up_proj.weight"},
        {"dit.feed_forward.w1.weight", "dit.feed_forward.w1.weight"},
    };
    cf_source *const source = source_of(scope, CF_SAFETENSORS, "llama");

    add(scope, source, "model.layers.0.self_attn.rotary_emb.inv_freq", 1, 0, 0);
    for (size_t i = 0; i < CF_COUNT(names); i++) {
        add(scope, source, names[i][0], 1, 0, 0);
        assert_view(scope, source, names[i][1], "[1] 0");
    }
    assert_int_equal(cf_source_views(scope, source, NULL).count, CF_COUNT(names));
}

TEST(undoes_the_permutation_of_llama_heads_only)
{
    cf_source *const source = source_of(scope, CF_GGUF, "llama");

    add(scope, source, "blk.0.attn_q.weight", 1, 8, 0);
    add(scope, source, "blk.0.attn_k.bias", 4, 0, 0);
    add(scope, source, "blk.0.attn_v.weight", 1, 4, 0);
    add(scope, source, "blk.1.attn_k.weight", 1, 3, 0);
    assert_view(scope, source, "model.layers.0.self_attn.q_proj.weight", "[8, 1] 0 2 1 3 4 6 5 7");
    assert_view(scope, source, "model.layers.0.self_attn.k_proj.bias", "[4] 0 2 1 3");
    assert_view(scope, source, "model.layers.0.self_attn.v_proj.weight", "[4, 1] 0 1 2 3");
    assert_view(scope, source, "model.layers.1.self_attn.k_proj.weight", "[3, 1] 0 1 2");
    source->settings.name = "qwen2";
    assert_view(scope, source, "model.layers.0.self_attn.k_proj.bias", "[4] 0 1 2 3");
}

TEST(undoes_what_gguf_does_to_a_hybrid_model)
{
    cf_source *const source = source_of(scope, CF_GGUF, "qwen3_5_moe_text");
    float *const decay = add(scope, source, "blk.0.ssm_a", 4, 0, 0);

    source->settings.norm_style = CF_NORM_PLUS_ONE;
    for (int i = 0; i < 4; i++)
        decay[i] = -expf(decay[i]);
    add(scope, source, "blk.0.ssm_conv1d.weight", 1, 8, 0);
    add(scope, source, "blk.0.ssm_out.weight", 4, 2, 0);
    add(scope, source, "blk.0.ssm_norm.weight", 2, 0, 0);
    add(scope, source, "blk.0.post_attention_norm.weight", 2, 0, 0);
    add(scope, source, "blk.0.ffn_up_exps.weight", 2, 1, 3);
    add(scope, source, "blk.0.ffn_gate_inp_shexp.weight", 2, 0, 0);
    assert_view(scope, source, "model.layers.0.linear_attn.A_log", "[4] 0 2 1 3");
    assert_view(scope, source, "model.layers.0.linear_attn.conv1d.weight", "[8, 1, 1] 0 1 2 3 4 6 5 7");
    assert_view(scope, source, "model.layers.0.linear_attn.out_proj.weight", "[2, 4] 0 2 1 3 4 6 5 7");
    assert_view(scope, source, "model.layers.0.linear_attn.norm.weight", "[2] 0 1");
    assert_view(scope, source, "model.layers.0.post_attention_layernorm.weight", "[2] -1 0");
    assert_view(scope, source, "model.layers.0.mlp.experts.2.up_proj.weight", "[1, 2] 4 5");
    assert_view(scope, source, "model.layers.0.mlp.shared_expert_gate.weight", "[1, 2] 0 1");
    source->settings.name = "qwen3_next";
    assert_view(scope, source, "model.layers.0.linear_attn.A_log", "[4] 0 1 2 3");
}

TEST(diff_follows_moved_columns_and_changed_values_through_quantisation)
{
    cf_source *const gguf = source_of(scope, CF_GGUF, "qwen3_5_text");
    cf_source *const plain = source_of(scope, CF_SAFETENSORS, "qwen3_5_text");
    float *const tiled = add(scope, gguf, "blk.0.ssm_out.weight", 128, 2, 0);
    float *const decay = add(scope, gguf, "blk.0.ssm_a", 4, 0, 0);
    float *const grouped = add(scope, plain, "model.layers.0.linear_attn.out_proj.weight", 2, 128, 0);
    static const int heads[] = {0, 2, 1, 3};
    cf_diff diff = {.scope = scope, .a = gguf, .b = plain, .labels = {"A", "B"}};

    add(scope, plain, "model.layers.0.linear_attn.A_log", 4, 0, 0);
    gguf->settings.linear.value_dim = 32;
    for (int i = 0; i < 4; i++)
        decay[i] = -expf((float)heads[i]);
    for (int i = 0; i < 256; i++) /* each head on a scale of its own */
        grouped[i] = ldexpf(sinf((float)i), 4 * (i / 32 % 4));
    for (int i = 0; i < 256; i++)
        tiled[i] = grouped[i / 128 * 128 + heads[i / 32 % 4] * 32 + i % 32];
    test_encode_as(scope, &gguf->tensors.items[0], &p64_q8_0);
    grouped[40] += 0.5f; /* less than a step of the head that is stored in its place */

    cf_diff_tensors(&diff, &test_reference_ops);
    assert_false(cf_is_difference(diff.tensors[0].verdict));
    assert_int_equal(diff.tensors[1].errors.beyond, 1);
    assert_int_equal(diff.tensors[1].errors.first_beyond, 40);
}
