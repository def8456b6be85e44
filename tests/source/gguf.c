#include "base/text.h"
#include "conformance/formats/gguf/parts.h"
#include "sources/text_parts.h"
#include "tests/support/sources.h"

#include <math.h>

static void read_job(cf_scope *scope, void *bytes)
{
    const cf_source *const source = cf_source_of_gguf(scope, gguf_read(scope, "m.gguf", *(cf_span *)bytes));

    cf_source_vocabulary(scope, source);
    cf_source_views(scope, source, NULL);
    if (source->settings_fault.status != CF_OK)
        cf_rethrow(&source->settings_fault);
}

static void assert_refused(cf_scope *scope, const gguf_file *file, cf_status status, const char *words)
{
    assert_job_fails(read_job, (cf_span[]){gguf_write(scope, file, 32)}, status, words);
}

static gguf_file *llama(cf_scope *scope)
{
    return test_gguf_of(test_llama(scope), &p64_q8_0);
}

static const gguf_file *reread(cf_scope *scope, const gguf_file *file)
{
    return gguf_read(scope, "m.gguf", gguf_write(scope, file, 32));
}

/* The same metadata, under another architecture's name. */
static gguf_file *renamed(cf_scope *scope, const char *architecture)
{
    gguf_file *const file = llama(scope);

    test_drop_key(file, "general.architecture");
    for (gguf_value *value = file->values; value < file->values + file->value_count; value++)
        if (cf_after_prefix(value->key, "llama."))
            value->key = cf_sprintf(scope, "%s%s", architecture, strchr(value->key, '.'));
    gguf_add_text(scope, file, "general.architecture", architecture);
    return file;
}

static cf_settings settings_of(cf_scope *scope, const gguf_file *file)
{
    const cf_source *const source = cf_source_of_gguf(scope, reread(scope, file));

    if (source->settings_fault.status != CF_OK)
        test_fail("%s", source->settings_fault.message);
    return source->settings;
}

TEST(finds_the_tensors_in_both_versions_at_any_alignment)
{
    static const uint32_t alignments[] = {1, 8, 24, 32, 4096};
    gguf_file *const file = llama(scope);

    for (size_t a = 0; a < CF_COUNT(alignments); a++) {
        file->version = 2 + a % 2;

        const gguf_file *const read = gguf_read(scope, "m.gguf", gguf_write(scope, file, alignments[a]));
        assert_int_equal(read->tensors.count, file->tensors.count);
        for (size_t i = 0; i < file->tensors.count; i++)
            assert_true(cf_span_equal(cf_tensor_bytes(&read->tensors.items[i]),
                                      cf_tensor_bytes(&file->tensors.items[i])));
    }
}

TEST(reads_numbers_of_every_type_and_skips_nested_arrays)
{
    static const uint8_t minus_two[8] = {0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff},
                         nested[13] = {[4] = 1};
    const double half = 0.5;
    gguf_file file = {.version = 3};

    gguf_add_value(scope, &file, (gguf_value){"nested", GGUF_ARRAY, true, 1, {nested, sizeof nested}});
    gguf_add_value(scope, &file, (gguf_value){"i8", GGUF_I8, false, 1, {minus_two, 1}});
    gguf_add_value(scope, &file, (gguf_value){"i64", GGUF_I64, false, 1, {minus_two, 8}});
    gguf_add_value(scope, &file, (gguf_value){"u16", GGUF_U16, false, 1, {minus_two, 2}});
    gguf_add_value(scope, &file, (gguf_value){"f64", GGUF_F64, false, 1, {(const uint8_t *)&half, 8}});
    gguf_add_f32(scope, &file, "f32", 1e-5f);

    const gguf_file *const read = reread(scope, &file);
    assert_true(gguf_number(read, "i8", 0) == -2 && gguf_number(read, "i64", 0) == -2);
    assert_true(gguf_number(read, "u16", 0) == 65534 && gguf_number(read, "f64", 0) == 0.5);
    assert_true(gguf_number(read, "f32", 0) == 1e-5 && gguf_number(read, "absent", 7) == 7);
}

TEST(refuses_a_file_cut_anywhere)
{
    const cf_span whole = gguf_write(scope, llama(scope), 32);

    for (size_t size = 0; size < whole.size; size += size < 2000 ? 3 : 4001)
        assert_job_fails(read_job, (cf_span[]){cf_slice(whole, 0, size)}, CF_INVALID, "m.gguf");
    assert_job_fails(read_job, (cf_span[]){cf_slice(whole, 0, whole.size - 1)}, CF_INVALID, "cut short");
}

TEST(survives_any_damaged_byte_of_metadata)
{
    const cf_span whole = gguf_write(scope, llama(scope), 32);
    uint8_t *const bytes = (uint8_t *)whole.data;
    cf_random random = {5};
    size_t refused = 0;
    cf_error error;

    for (size_t at = 0; at < 1200; at++) {
        const uint8_t kept = bytes[at];

        bytes[at] ^= (uint8_t)(1 << cf_random_below(&random, 8));
        refused += cf_try(&error, read_job, (void *)&whole) != CF_OK;
        bytes[at] = kept;
    }
    assert_in_range(refused, 400, 1199);
}

TEST(names_what_is_wrong_with_the_layout)
{
    gguf_file *file = llama(scope);

    file->version = 1;
    assert_refused(scope, file, CF_INVALID, "version 1");
    file->version = 3;
    file->tensors.items[0].dtype_id = p64_q4_k.id;
    assert_refused(scope, file, CF_INVALID, "whole Q4_K blocks");
    file->tensors.items[0].rank = 5;
    assert_refused(scope, file, CF_INVALID, "n_dimensions is 5");

    file = llama(scope);
    file->tensors.items[0].name = file->tensors.items[1].name;
    assert_refused(scope, file, CF_INVALID, "has this name too");
    file->tensors.items[0].name = "model.embed_tokens.weight";
    assert_refused(scope, file, CF_INVALID, "two tensors stand for");
    gguf_add_u32(scope, file, "general.alignment", 0);
    assert_refused(scope, file, CF_INVALID, "alignment is 0");
    gguf_add_u32(scope, file, "general.alignment", 32);
    assert_refused(scope, file, CF_INVALID, "comes twice");
}

TEST(names_the_key_that_it_cannot_honour)
{
    static const struct {
        const char *key, *text;
        float number;
        cf_status status;
        const char *words;
    } keys[] = {
        {"llama.attention.max_alibi_bias", NULL, 8, CF_UNSUPPORTED, "max_alibi_bias"},
        {"llama.attention.value_length", NULL, 8, CF_UNSUPPORTED, "value_length"},
        {"llama.attention.causal", NULL, 0, CF_UNSUPPORTED, "causal"},
        {"prism.hadamard.version", NULL, 1, CF_UNSUPPORTED, "hadamard"},
        {"llama.logit_scale", NULL, 2, CF_UNSUPPORTED, "logit_scale"},
        {"llama.embedding_length", NULL, 0, CF_INVALID, "missing or 0"},
        {"llama.attention.head_count", NULL, 0, CF_INVALID, "missing or 0"},
        {"llama.block_count", NULL, -1, CF_INVALID, "a count is needed"},
        {"llama.block_count", NULL, 1e10f, CF_INVALID, "a count is needed"},
        {"llama.rope.freq_base", NULL, -1, CF_INVALID, "freq_base"},
        {"llama.rope.scaling.type", "longrope", 0, CF_UNSUPPORTED, "longrope"},
        {"general.architecture", "mamba", 0, CF_UNSUPPORTED, "mamba"},
        {"split.count", NULL, 2, CF_INVALID, "a shard needs"},
        {"general.architecture", NULL, 1, CF_INVALID, "not a string"},
        {"llama.block_count", "two", 0, CF_INVALID, "not a single number"},
        {"llama.block_count", NULL, 1.5f, CF_INVALID, "a count is needed"},
        {"llama.block_count", NULL, 0, CF_INVALID, "missing or 0"},
        {"llama.block_count", NULL, 1e9f, CF_LIMIT, "layers"},
        {"llama.rope.freq_base", NULL, NAN, CF_INVALID, "freq_base"},
        {"tokenizer.ggml.merges", "a b", 0, CF_INVALID, "array of strings"},
        {"tokenizer.ggml.scores", NULL, 1, CF_INVALID, "array of 5"},
    };

    for (size_t i = 0; i < CF_COUNT(keys); i++) {
        gguf_file *const file = llama(scope);

        gguf_add_f32(scope, file, "llama.rope.scaling.factor", 2);
        test_drop_key(file, keys[i].key);
        if (keys[i].text)
            gguf_add_text(scope, file, keys[i].key, keys[i].text);
        else
            gguf_add_f32(scope, file, keys[i].key, keys[i].number);
        assert_refused(scope, file, keys[i].status, keys[i].words);
    }
}

TEST(reads_or_refuses_the_rarer_keys_of_gemma)
{
    gguf_file *file = renamed(scope, "gemma2");

    gguf_add_u32(scope, file, "gemma2.attention.sliding_window_pattern", 0);
    assert_int_equal(settings_of(scope, file).layer_kinds[1], CF_SLIDING_ATTENTION);
    /* llama.cpp knows the 27B model, whose queries are scaled otherwise, by its layers. */
    test_drop_key(file, "gemma2.block_count");
    gguf_add_u32(scope, file, "gemma2.block_count", 46);

    const cf_settings large = settings_of(scope, file);
    assert_int_equal(large.query_scalar, large.hidden / large.heads);
    gguf_add_f32(scope, file, "gemma2.rope.freq_base_swa", 77);
    gguf_add_f32(scope, file, "gemma2.rope.scaling.factor", 2);
    assert_refused(scope, file, CF_UNSUPPORTED, "beside a RoPE scaling");

    file = renamed(scope, "gemma3");
    gguf_add_u32(scope, file, "gemma3.attention.sliding_window", 4);
    gguf_add_f32(scope, file, "gemma3.rope.scaling.attn_factor", 2);
    assert_refused(scope, file, CF_UNSUPPORTED, "attn_factor");
    gguf_add_array(scope, file, "gemma3.attention.sliding_window_pattern", GGUF_BOOL, "", 0);
    assert_refused(scope, file, CF_UNSUPPORTED, "sliding_window_pattern");
}

TEST(a_key_that_changes_nothing_is_no_obstacle)
{
    gguf_file *const file = renamed(scope, "qwen2");

    gguf_add_u32(scope, file, "qwen2.attention.causal", 1);
    gguf_add_u32(scope, file, "qwen2.attention.sliding_window", 0);
    gguf_add_u32(scope, file, "qwen2.use_parallel_residual", 0);
    assert_int_equal(settings_of(scope, file).window, 0);
    test_drop_key(file, "general.architecture");
    assert_refused(scope, file, CF_INVALID, "general.architecture is missing");
}

TEST(refuses_names_and_arrays_of_the_wrong_kind)
{
    static const uint8_t zeros[40];
    static const struct {
        gguf_value value;
        const char *words;
    } faults[] = {
        {{"general.architecture", GGUF_STRING, true, 1, {zeros, 8}}, "not a string"},
        {{"llama.block_count", GGUF_U32, true, 1, {zeros, 4}}, "not a single number"},
        {{"tokenizer.ggml.merges", GGUF_U32, true, 1, {zeros, 4}}, "not an array of strings"},
        {{"tokenizer.ggml.scores", GGUF_F64, true, 5, {zeros, 40}}, "32-bit floats"},
        {{"tokenizer.ggml.token_type", GGUF_F32, true, 5, {zeros, 20}}, "32-bit integers"},
    };

    for (size_t i = 0; i < CF_COUNT(faults); i++) {
        gguf_file *const file = llama(scope);

        test_drop_key(file, faults[i].value.key);
        gguf_add_value(scope, file, faults[i].value);
        assert_refused(scope, file, CF_INVALID, faults[i].words);
    }
}

TEST(reads_each_kind_of_rope_scaling)
{
    test_checkpoint *const model = test_llama(scope);
    const float *const divisors = test_add_tensor(model, "rope_freqs.weight", 4, 0);
    gguf_file *const file = test_gguf_of(model, &p64_f32);

    gguf_add_u32(scope, file, "llama.rope.dimension_count", 8);
    gguf_add_f32(scope, file, "llama.rope.scaling.factor", 4);
    cf_settings settings = settings_of(scope, file);
    assert_true(settings.rope.position_scale == 4 && settings.rope.fraction == 0.5);
    assert_true(settings.rope.divisors.count == 4 && settings.rope.divisors.items[3] == divisors[3]);

    gguf_add_text(scope, file, "llama.rope.scaling.type", "yarn");
    settings = settings_of(scope, file);
    assert_true(settings.rope.position_scale == 1 && settings.yarn.factor == 4 &&
                settings.yarn.original_positions == 128);
    assert_float_equal(settings.yarn.amplitude, 1.138629, 1e-6);

    test_drop_key(file, "llama.rope.scaling.type");
    gguf_add_text(scope, file, "llama.rope.scaling.type", "none");
    assert_true(settings_of(scope, file).rope.position_scale == 1);
}

TEST(knows_what_an_architecture_implies)
{
    gguf_file *const gemma = renamed(scope, "gemma2");
    gguf_file *const moe = renamed(scope, "qwen2moe");
    gguf_file *const hybrid = renamed(scope, "qwen35");

    gguf_add_f32(scope, gemma, "gemma2.attn_logit_softcapping", 50);
    cf_settings s = settings_of(scope, gemma);
    assert_true(s.norm_style == CF_NORM_PLUS_ONE && s.activation == CF_GELU_TANH && s.embed_multiplier == 8);
    assert_true(s.score_cap == 50 && s.window == 4096 && s.window_pattern == 2 && s.query_scalar == 0);
    assert_true(settings_of(scope, renamed(scope, "gemma")).window == 0);
    assert_true(s.logit_cap == 30 && s.rope.local_theta == 0);

    gguf_file *const gemma3 = renamed(scope, "gemma3");
    assert_int_equal(settings_of(scope, gemma3).window, 0);
    gguf_add_u32(scope, gemma3, "gemma3.attention.sliding_window", 8);
    s = settings_of(scope, gemma3);
    assert_true(s.window == 8 && s.window_pattern == 6 && s.rope.local_theta == 10000);
    gguf_add_array(scope, gemma3, "gemma3.attention.sliding_window_pattern", GGUF_BOOL, (uint8_t[]){0, 1}, 2);
    s = settings_of(scope, gemma3);
    assert_true(cf_layer_kind_of(&s, 0) == CF_FULL_ATTENTION &&
                cf_layer_kind_of(&s, 1) == CF_SLIDING_ATTENTION);

    gguf_file *const mistral = llama(scope); /* llama.cpp gives this architecture no window */
    gguf_add_u32(scope, mistral, "llama.attention.sliding_window", 8);
    assert_int_equal(settings_of(scope, mistral).window, 0);

    gguf_add_u32(scope, moe, "qwen2moe.expert_count", 4);
    s = settings_of(scope, moe);
    assert_true(s.moe.experts == 4 && s.moe.intermediate == 96 && !s.moe.renormalises);

    gguf_add_u32(scope, hybrid, "qwen35.ssm.time_step_rank", 4);
    gguf_add_u32(scope, hybrid, "qwen35.ssm.inner_size", 128);
    test_tensor(&hybrid->tensors, "blk.1.attn_output.weight")->name = "blk.1.ssm_out.weight";
    s = settings_of(scope, hybrid);
    assert_true(s.linear.value_dim == 32 && s.layer_kinds[0] == CF_FULL_ATTENTION &&
                s.layer_kinds[1] == CF_LINEAR_ATTENTION);
}
