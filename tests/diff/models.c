#include "base/text.h"
#include "producer/encode/encode.h"
#include "producer/write/cmf.h"
#include "sources/hf/safetensors.h"
#include "tests/support/sources.h"
#include "tests/support/subject.h"

#include <math.h>

#define QUERIES "model.layers.1.self_attn.q_proj.weight"

enum { SIDE = 64 };

static void assert_change(const test_checkpoint *changed, const char *words)
{
    assert_diff(changed->scope, test_llama_folder(changed->scope), test_save_folder(changed), 1, words);
}

static void swap_rows(float *matrix, size_t first, size_t second)
{
    for (size_t i = 0; i < SIDE; i++) {
        const float kept = matrix[first * SIDE + i];

        matrix[first * SIDE + i] = matrix[second * SIDE + i];
        matrix[second * SIDE + i] = kept;
    }
}

TEST(one_model_is_the_same_in_all_four_formats)
{
    const test_checkpoint *const model = test_llama(scope);
    const char *const folder = test_save_folder(model);
    const char *const gguf = test_save_gguf(scope, test_gguf_of(model, &p64_f32));
    const char *const paths[] = {folder,
                                 gguf,
                                 test_save_gguf(scope, test_gguf_of(model, &p64_q8_0)),
                                 test_convert(scope, gguf, "m.p64", "q4_0"),
                                 test_convert(scope, folder, "m.p64", NULL),
                                 test_convert(scope, folder, "m.cmf", "q4_tiled"),
                                 test_convert(scope, gguf, "m.cmf", "bf16")};

    for (size_t a = 0; a < CF_COUNT(paths); a++)
        for (size_t b = 0; b < CF_COUNT(paths); b++)
            assert_diff(scope, paths[a], paths[b], 0, "\nthe same model");
}

TEST(a_p64_file_keeps_its_order_of_heads_beside_a_family_that_we_do_not_know)
{
    test_checkpoint *const model = test_llama(scope);
    gguf_file *const gguf = test_gguf_of(model, &p64_f32);
    const char *const p64 = test_convert(scope, test_save_gguf(scope, gguf), "m.p64", NULL);

    for (int status = 0; status < 2; status++) {
        const char *const cmf = test_convert(scope, test_save_folder(model), "m.cmf", "f32");

        assert_diff(scope, p64, test_copy_with_arch(scope, cmf, "'arch_name':'mine'"), status,
                    status ? "interleaved" : "\nthe same model");
        test_tensor(&model->tensors, QUERIES)->payload =
            test_tensor(&gguf->tensors, "blk.1.attn_q.weight")->payload;
    }
}

TEST(two_swapped_rows_show_through_every_dtype)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const honest = test_save_folder(model);
    const cf_dtype *dtype;

    swap_rows(test_values(model, QUERIES), 3, 40);

    const char *const swapped = test_save_folder(model);
    assert_diff(scope, honest, swapped, 1, "row 3 of A is row 40 of B");
    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++)
        if (dtype->family == CF_DTYPES_CMF && cf_has_encoder(dtype) && !dtype->is_raw) {
            const char *const path = test_convert(scope, honest, "m.cmf", dtype->name);

            assert_diff(scope, honest, path, 0, " 0 different");
            assert_diff(scope, swapped, path, 1, " 1 different");
        }
}

TEST(two_coarse_files_agree_only_if_their_sources_do)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const folder = test_save_folder(model);
    const char *const binary = test_convert(scope, folder, "m.cmf", "q1");
    const char *const ternary = test_convert(scope, folder, "m.cmf", "q1t");
    const char *const fine = test_convert(scope, folder, "m.cmf", "vbit");

    assert_diff(scope, binary, ternary, 0, "\nthe same model");
    assert_diff(scope, binary, fine, 0, "\nthe same model");
    assert_diff(scope, fine, ternary, 0, "\nthe same model");
    for (size_t row = 0; row < SIDE / 2; row++)
        swap_rows(test_values(model, QUERIES), row, row + SIDE / 2);
    assert_diff(scope, ternary, test_convert(scope, test_save_folder(model), "m.cmf", "q1"), 1,
                " 1 different");
    assert_diff(scope, binary, test_convert(scope, test_save_folder(model), "m.cmf", "q1"), 1,
                " 1 different");
}

static char *with_scaled(cf_scope *scope, size_t count, float factor)
{
    test_checkpoint *const model = test_llama(scope);

    for (size_t i = 0; i < count; i++)
        test_values(model, "model.layers.0.mlp.up_proj.weight")[i] *= factor;
    return test_save_folder(model);
}

TEST(a_scaled_tensor_and_a_lost_row_show_through_coarse_dtypes)
{
    static const char *const dtypes[] = {"q1", "q1s", "q1t", "q2tp"};
    static const float factors[] = {0, 0.4f, 2.5f};
    const char *const honest = test_llama_folder(scope);
    const char *const holed = with_scaled(scope, SIDE, 0);
    const char *const fine = test_convert(scope, honest, "m.cmf", "q8_row");

    for (size_t f = 0; f < CF_COUNT(factors); f++) {
        const char *const scaled = with_scaled(scope, 96 * SIDE, factors[f]);

        for (size_t i = 0; i < CF_COUNT(dtypes); i++)
            assert_diff(scope, test_convert(scope, scaled, "m.cmf", dtypes[i]), fine, 1, " 1 different");
        assert_diff(scope, fine, test_convert(scope, scaled, "m.p64", "ternary"), 1, " 1 different");
    }
    assert_diff(scope, honest, test_convert(scope, with_scaled(scope, 96 * SIDE, 0.5f), "m.cmf", "q1t"), 1,
                "scaled by more than the dtypes explain");
    assert_diff(scope, honest, test_convert(scope, holed, "m.cmf", "q1t"), 1, "at row 0");
}

TEST(quiet_and_loud_rows_are_no_fault_of_a_coarse_dtype)
{
    const char *const sources[] = {with_scaled(scope, SIDE, 0), with_scaled(scope, SIDE, 0.01f),
                                   with_scaled(scope, SIDE, 200), with_scaled(scope, 96 * SIDE, 1e-9f)};

    for (size_t i = 0; i < CF_COUNT(sources); i++) {
        assert_diff(scope, sources[i], test_convert(scope, sources[i], "m.p64", "ternary"), 0,
                    " 0 different");
        assert_diff(scope, sources[i], test_convert(scope, sources[i], "m.cmf", "q1t"), 0, " 0 different");
    }
}

TEST(a_huge_weight_shows_between_two_files_with_outliers)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const honest = test_convert(scope, test_save_folder(model), "m.cmf", "q1s");

    test_values(model, QUERIES)[100] = 60000;
    assert_diff(scope, honest, test_convert(scope, test_save_folder(model), "m.cmf", "q1s"), 1,
                " 1 different");
}

TEST(what_calibration_could_explain_gives_no_verdict)
{
    const char *const folder = test_llama_folder(scope);
    const char *const twice =
        test_convert(scope, test_convert(scope, folder, "m.cmf", "q4"), "m.cmf", "q4tp");

    assert_diff(scope, folder, twice, 2, " in doubt, 0 different");
    assert_status(test_conform(scope, "check", twice, "--source", folder), 2);
}

TEST(one_changed_value_shows)
{
    test_checkpoint *const model = test_llama(scope);
    float *const value = &test_values(model, QUERIES)[5 * SIDE + 9];

    *value = nextafterf(*value, 1);
    assert_change(model,
                  "1 of 4096 values differ by more than the dtypes explain; the first, at row 5, column 9");
    *value = NAN;
    assert_change(model, "nan in B");
    assert_diff(scope, test_save_folder(model), test_save_gguf(scope, test_gguf_of(model, &p64_f16)), 0,
                "\nthe same model");
}

TEST(one_step_of_one_code_shows_between_twins)
{
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_q8_0);
    const char *const honest = test_save_gguf(scope, file);

    ((uint8_t *)test_tensor(&file->tensors, "blk.1.attn_k.weight")->payload.data)[7] ^= 1;
    assert_diff(scope, honest, test_save_gguf(scope, file), 1, "row 0, column 5");
}

TEST(a_p64_file_is_held_tightly_to_the_gguf_that_it_names)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const gguf = test_save_gguf(scope, test_gguf_of(model, &p64_q8_0));
    const char *const ternary = test_convert(scope, gguf, "m.p64", "ternary");

    assert_diff(scope, ternary, gguf, 0, "\nthe same model");
    assert_diff(scope, ternary, test_save_folder(model), 0, "\nthe same model");
    for (float *value = test_values(model, "model.layers.0.mlp.up_proj.weight");; value++)
        if (fabsf(*value) < 0.01f) {
            *value = 0.07f; /* near the scale, where the file holds a zero */
            break;
        }
    assert_diff(scope, ternary, test_save_gguf(scope, test_gguf_of(model, &p64_q8_0)), 1, "1 of 6144 values");
}

TEST(names_the_usual_mistakes)
{
    test_checkpoint *model = test_llama(scope);
    float *values = test_values(model, "model.norm.weight");

    for (size_t i = 0; i < SIDE; i++)
        values[i] -= 1;
    assert_change(model, "off by one: B is A minus 1");

    values = test_values(model = test_llama(scope), QUERIES);
    for (size_t i = 0; i < SIDE * SIDE; i++)
        values[i] *= 0.25f;
    assert_change(model, "B is A times 0.25");

    values = test_values(model = test_llama(scope), QUERIES);
    for (size_t i = 0; i < SIDE * SIDE; i++)
        cf_store_u32(&values[i], __builtin_bswap32(cf_load_u32(&values[i])));
    assert_change(model, "the values of B are in big-endian order");

    model = test_llama(scope);
    test_tensor(&model->tensors, QUERIES)->payload =
        test_tensor(&test_gguf_of(model, &p64_f32)->tensors, "blk.1.attn_q.weight")->payload;
    assert_change(model, "B has the halves of each 16-row head interleaved");
}

static test_checkpoint *with_transposed(cf_scope *scope, const char *name)
{
    test_checkpoint *const model = test_llama(scope);
    cf_tensor *const tensor = test_tensor(&model->tensors, name);
    const float *const original = test_values(test_llama(scope), name);
    const uint64_t rows = tensor->dims[0], cols = tensor->dims[1];

    for (uint64_t i = 0; i < rows * cols; i++)
        test_values(model, name)[i % cols * rows + i / cols] = original[i];
    tensor->dims[0] = cols;
    tensor->dims[1] = rows;
    return model;
}

TEST(names_a_transpose_and_other_shapes)
{
    test_checkpoint *const model = test_llama(scope);
    uint64_t *const dims = test_tensor(&model->tensors, "lm_head.weight")->dims;

    assert_change(with_transposed(scope, QUERIES), "transposed: the rows of A are the columns of B");
    assert_change(with_transposed(scope, "lm_head.weight"), "[40, 64] in A and [64, 40] in B: transposed");
    dims[0] = 64;
    dims[1] = 40;
    assert_change(model, "the dimensions are in reverse order");
    test_tensor(&model->tensors, QUERIES)->name = "model.layers.1.self_attn.q.weight";
    assert_change(model, QUERIES ": only in A");
    assert_change(model, "q.weight: only in B");
}

TEST(a_tied_head_and_an_image_encoder_may_be_left_out)
{
    test_checkpoint *const model = test_llama(scope);

    test_tensor(&model->tensors, "lm_head.weight")->payload =
        test_tensor(&model->tensors, "model.embed_tokens.weight")->payload;

    const char *const with_head = test_save_folder(model);
    test_tensor(&model->tensors, "lm_head.weight")->name = "model.visual.patches.weight";
    cf_json_put_bool(model->config, "tie_word_embeddings", true);

    const char *const with_eyes = test_save_folder(model);
    const char *const tied = test_convert(scope, with_eyes, "m.cmf", NULL);
    assert_diff(scope, with_eyes, tied, 0, "1 left out by convention");
    assert_diff(scope, with_head, tied, 0, "21 with the same values");
    assert_diff(scope, test_llama_folder(scope), tied, 1, "lm_head.weight");
}

TEST(reports_settings_tokens_and_templates)
{
    static const char *const changes[][3] = {
        {"rms_norm_eps", "2.1e-5", "rms_norm_eps is 2e-05 in A and 2.1e-05 in B"},
        {"max_position_embeddings", "64", "max_position_embeddings is 128 in A"},
        {"rope_scaling", "{\"rope_type\":\"linear\",\"factor\":2}", "rope_freq_factors is null in A"},
        {"bos_token_id", "2", "the BOS token is 0 in A and 2 in B"},
        {"eos_token_id", "2", "only A has the stop token 1"},
        {"eos_token_id", "[1,2]", "only B has the stop token 2"},
    };
    const char *const plain = test_llama_folder(scope);
    const char *const other = test_llama_folder(scope);

    for (size_t i = 0; i < CF_COUNT(changes); i++) {
        test_checkpoint *const model = test_llama(scope);

        cf_json_put_copy(model->config, changes[i][0], test_parse_json(scope, changes[i][1]));
        assert_change(model, changes[i][2]);
    }
    test_put_file(scope, other, "chat_template.jinja", "{{ a }}");
    assert_diff(scope, plain, other, 0, "A has no template");
    assert_diff(scope, test_convert(scope, plain, "m.cmf", NULL), other, 1, "A has no template");
    test_put_file(scope, plain, "chat_template.jinja", "{{ b }}");
    assert_diff(scope, plain, other, 1, "the templates differ from byte 3 on");
    test_put_file(scope, other, "tokenizer.json",
                  "{\"model\":{\"type\":\"BPE\",\"vocab\":{\"x\":0},\"merges\":[]}}");
    assert_diff(scope, plain, other, 1, "differs  tokenizer");
    test_put_file(scope, other, "tokenizer.json", "[]");
    assert_diff(scope, plain, other, 1, "that of B cannot be read");
}

TEST(reports_what_differs_between_gguf_files_and_their_p64)
{
    static const struct {
        const char *key;
        uint32_t a, b;
        const char *words, *p64_words;
    } changes[] = {
        {"tokenizer.ggml.add_bos_token", 0, 1, "only B starts a text with BOS",
         "only B starts a text with BOS"},
        {"tokenizer.ggml.padding_token_id", 2, 3, "the padding token is 2 in A", "\nthe same model"},
        {"llama.rope.scale_linear", 2, 4, "rope_freq_factors[0] is 2 in A",
         "rope_scale is 2 in A and 4 in B"},
    };

    for (size_t i = 0; i < CF_COUNT(changes); i++) {
        const char *paths[2];

        for (size_t side = 0; side < 2; side++) {
            gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);

            gguf_add_u32(scope, file, changes[i].key, side == 0 ? changes[i].a : changes[i].b);
            paths[side] = test_save_gguf(scope, file);
        }

        const char *const p64 = test_convert(scope, paths[0], "m.p64", NULL);
        assert_diff(scope, paths[0], paths[1], 1, changes[i].words);
        assert_contains(test_conform(scope, "diff", p64, paths[1]).out, changes[i].p64_words);
        assert_contains(test_conform(scope, "diff", p64, test_convert(scope, paths[1], "m.p64", NULL)).out,
                        changes[i].p64_words);
        assert_diff(scope, test_convert(scope, paths[0], "m.cmf", NULL), p64, 0, "\nthe same model");
    }
}

static char *olmo_folder(cf_scope *scope, const char *key, double value)
{
    test_checkpoint *const model = test_llama(scope);

    cf_json_put_text(model->config, "model_type", "olmo");
    cf_json_put_number(model->config, key, value);
    return test_save_folder(model);
}

static char *gguf_with(cf_scope *scope, gguf_value value)
{
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);

    gguf_add_value(scope, file, value);
    return test_save_gguf(scope, file);
}

TEST(settings_that_we_cannot_run_are_compared_as_they_are_spelt)
{
    static const uint8_t bytes[2][9] = {{1, [8] = 'a'}, {1, [8] = 'b'}};
    const gguf_value values[][2] = {
        {{"llama.odd", GGUF_U8, false, 1, {bytes[0] + 8, 1}},
         {"llama.odd", GGUF_U8, false, 1, {bytes[1] + 8, 1}}},
        {{"llama.odd", GGUF_U8, true, 9, {bytes[0], 9}}, {"llama.odd", GGUF_U8, true, 9, {bytes[1], 9}}},
        {{"llama.odd", GGUF_STRING, false, 1, {bytes[0], 9}},
         {"llama.odd", GGUF_STRING, false, 1, {bytes[1], 9}}},
    };

    assert_diff(scope, olmo_folder(scope, "clip_qkv", 8), olmo_folder(scope, "clip_qkv", 6), 1,
                "clip_qkv is 8 in A");
    assert_diff(scope, olmo_folder(scope, "transformers_version", 4),
                olmo_folder(scope, "transformers_version", 5), 0, "\nthe same model");
    assert_diff(scope, olmo_folder(scope, "clip_qkv", 8), gguf_with(scope, values[0][0]), 2,
                "more than was compared");
    for (size_t i = 0; i < CF_COUNT(values); i++) {
        assert_diff(scope, gguf_with(scope, values[i][0]), gguf_with(scope, values[i][0]), 0,
                    "\nthe same model");
        assert_diff(scope, gguf_with(scope, values[i][0]), gguf_with(scope, values[i][1]), 1,
                    "llama.odd is ");
    }
}

TEST(a_gguf_that_has_lost_its_tokenizer_differs_from_one_that_has_not)
{
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);
    const char *const whole = test_save_gguf(scope, file);

    test_drop_key(file, "tokenizer.ggml.tokens");
    assert_diff(scope, whole, test_save_gguf(scope, file), 1, "differs  tokenizer: B has none");
    assert_diff(scope, test_save_gguf(scope, file), test_llama_folder(scope), 0, "A has none");
}

TEST(a_window_is_the_same_however_it_is_spelt)
{
    test_checkpoint *const model = test_llama(scope);

    cf_json_put_uint(model->config, "sliding_window", 8);
    assert_diff(scope, test_llama_folder(scope), test_save_folder(model), 0, "\nthe same model");
    cf_json_put_text(model->config, "model_type", "mistral");
    assert_change(model, "layer_types[0] is \"FullAttention\" in A and \"SlidingAttention\" in B");

    const char *const by_family = test_save_folder(model);
    cf_json_put_copy(model->config, "layer_types",
                     test_parse_json(scope, "[\"sliding_attention\",\"sliding_attention\"]"));
    assert_diff(scope, by_family, test_save_folder(model), 0, "\nthe same model");
}

TEST(loose_weights_are_compared_by_their_tensors_alone)
{
    const test_checkpoint *const model = test_llama(scope);
    const char *const loose =
        test_write_file(scope, "w", safetensors_write(scope, model->tensors.items, model->tensors.count));
    const char *const gguf = test_save_gguf(scope, test_gguf_of(model, &p64_f16));

    assert_diff(scope, loose, gguf, 0, "A states none");
    assert_diff(scope, gguf, test_convert(scope, loose, "m.p64", NULL), 0, "B has none");
}

/* The file with a mask that leaves out these heads of layer 0, and with more in its header and arch. */
static char *decorated(cf_scope *scope, const char *path, uint8_t heads, const char *skills, double clusters)
{
    static const uint8_t neurons[24] = {1, [12] = 1}, gates = 3;
    const uint8_t head_bits[] = {0xf & ~heads, 0xf};
    const cmf_mask mask = {
        .name = "m", .neurons = {neurons, 2, 96}, .heads = {head_bits, 2, 4}, .gates = {&gates, 1, 2}};
    cmf_plan plan = test_plan_of(scope, path, cf_sprintf(scope, "'skills':%s", skills));

    cf_json_put_number(cJSON_GetObjectItem(plan.header, "arch"), "head_clusters", clusters);
    plan.masks = cmf_write_masks(scope, NULL, &mask, 1);
    return test_write_cmf(scope, "m.cmf", &plan);
}

TEST(reports_masks_skills_and_settings_that_we_cannot_run)
{
    const char *const plain = test_convert(scope, test_llama_folder(scope), "m.cmf", "q8");
    const char *const masked = decorated(scope, plain, 1, "[]", 0);

    assert_diff(scope, plain, masked, 1, "masks: only B has m");
    assert_diff(scope, masked, decorated(scope, plain, 2, "[]", 0), 1, "m.heads");
    assert_diff(scope, masked, decorated(scope, plain, 1, "[{\"id\":\"s\"}]", 0), 0, "\nthe same model");
    assert_diff(scope, masked, decorated(scope, plain, 1, "[{\"id\":\"s\",\"input_mask_task\":\"m\"}]", 0), 1,
                "skills: only B has s");
    assert_diff(scope, decorated(scope, plain, 1, "[]", 1), decorated(scope, plain, 1, "[]", 2), 1,
                "head_clusters is 1 in A");
    assert_diff(scope, masked, test_convert(scope, masked, "m.cmf", "f32"), 0, "\nthe same model");
}

static char *with_opaque_head(cf_scope *scope, uint8_t byte)
{
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f32);
    cf_tensor *const head = test_tensor(&file->tensors, "output.weight");
    const cf_dtype *const dtype = cf_dtype_by_name(CF_DTYPES_P64, "Q8_1");

    head->dtype_id = dtype->id;
    head->payload.size = cf_dtype_size(dtype, 40, 64);
    memset((uint8_t *)head->payload.data, byte, head->payload.size);
    return test_save_gguf(scope, file);
}

TEST(bytes_that_cannot_be_decoded_are_equal_or_give_no_verdict)
{
    const char *const opaque = with_opaque_head(scope, 1);

    assert_diff(scope, opaque, test_convert(scope, opaque, "m.p64", NULL), 0, "\nthe same model");
    assert_diff(scope, opaque, with_opaque_head(scope, 2), 1, "cannot decode this Q8_1 tensor");
    assert_diff(scope, test_llama_folder(scope), opaque, 2, "no verdict");
}

TEST(json_holds_a_row_for_each_tensor)
{
    const char *const folder = test_llama_folder(scope);
    const char *const path = test_convert(scope, folder, "m.cmf", "q4");
    const cJSON *const report =
        test_parse_json(scope, test_conform(scope, "diff", folder, path, "--json").out);
    const cJSON *const head = cf_json_get(report, "tensors")->child;

    assert_true(cJSON_IsTrue(cf_json_get(report, "same")));
    assert_string_equal(cf_json_text(head, "verdict"), "within-bound");
    assert_string_equal(cf_json_text(cf_json_get(head, "b"), "dtype"), "q4_block");
    assert_float_equal(cf_json_number(head, "bound_used", 0), 0.95, 0.05);
    assert_contains(test_conform(scope, "diff", folder, path, "--all").out, "bound used");
}

TEST(the_samples_that_other_tools_made_of_one_model_agree)
{
    static const char *const pairs[][2] = {
        {"gguf/llama-f16.gguf", "gguf/llama-q4_k_m.gguf"},
        {"gguf/llama-bf16.gguf", "gguf/llama-q5_0.gguf"},
        {"gguf/llama-q8_0.gguf", "gguf/llama-q4_0.gguf"},
        {"gguf/llama-q4_0.gguf", "p64/llama-q4_0-ternary.p64"},
        {"gguf/llama-f16.gguf", "p64/llama-q4_k_m-soa.p64"},
        {"gguf/qwen2-q8_0.gguf", "p64/qwen2-q8_0-packed.p64"},
        {"safetensors/llama-bf16", "p64/llama-bf16-raw.p64"},
        {"cmf/llama-f32.cmf", "cmf/llama-vbit.cmf"},
        {"cmf/llama-q8_2f.cmf", "cmf/llama-sharded-00002-of-00003.cmf"},
    };

    for (size_t i = 0; i < CF_COUNT(pairs); i++)
        assert_diff(scope, test_sample_path(scope, pairs[i][0]), test_sample_path(scope, pairs[i][1]), 0,
                    "\nthe same model");
}
