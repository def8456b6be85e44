/* Sources that the sweep cannot make: older layouts, and what we cannot run. */
#include "base/file.h"
#include "base/text.h"
#include "sources/hf/safetensors.h"
#include "tests/support/sources.h"

#include <math.h>
#include <stdio.h>

static gguf_file *golden_gguf(cf_scope *scope, const char *name)
{
    const char *const path = cf_sprintf(scope, "golden/sources/%s.gguf", name);

    return gguf_read(scope, path, cf_file_map(scope, path));
}

TEST(an_early_mixtral_has_a_tensor_for_each_expert)
{
    gguf_file *const file = golden_gguf(scope, "mixtral");
    const cf_tensors stacked = file->tensors;

    file->tensors = (cf_tensors){0};
    for (const cf_tensor *stack = stacked.items; stack < stacked.items + stacked.count; stack++) {
        const char *const ending = strstr(stack->name, "_exps.");

        for (uint64_t e = 0; e < (ending ? stack->dims[2] : 1); e++) {
            cf_tensor *const tensor = CF_PUSH(scope, file->tensors.items, file->tensors.count);

            *tensor = *stack;
            if (!ending)
                continue;
            tensor->name =
                cf_sprintf(scope, "%.*s.%" PRIu64 ".weight", (int)(ending - stack->name), stack->name, e);
            tensor->rank = 2;
            tensor->payload.size /= stack->dims[2];
            tensor->payload.data += e * tensor->payload.size;
        }
    }
    assert_true(file->tensors.count > stacked.count);
    assert_verdict(scope, test_convert(scope, test_save_gguf(scope, file), "m.cmf", NULL),
                   "golden/sources/mixtral.gguf", 0, "");
}

TEST(a_draft_block_of_a_gguf_becomes_the_mtp_head)
{
    const char *const path = test_convert(scope, "golden/sources/qwen3_5_text.gguf", "m.cmf", NULL);

    assert_status(
        test_conform(scope, "forward", path, "--tokens", "1,2,3", "--mtp", test_fresh_path(scope, "d.npy")),
        0);
}

TEST(a_pattern_of_windows_is_the_same_as_its_tags)
{
    static const uint8_t flags[] = {1, 0, 1};
    gguf_file *const file = golden_gguf(scope, "gemma2");

    gguf_add_value(scope, file,
                   (gguf_value){"gemma2.attention.sliding_window_pattern", GGUF_BOOL, true, 3, {flags, 3}});
    gguf_add_f32(scope, file, "gemma2.rope.freq_base_swa", 10000);
    assert_verdict(scope, test_save_gguf(scope, file), "golden/sources/gemma2.gguf", 0, "");
    test_drop_key(file, "gemma2.attention.sliding_window_pattern");
    gguf_add_u32(scope, file, "gemma2.attention.sliding_window_pattern", 3);
    assert_verdict(scope, test_save_gguf(scope, file), "golden/sources/gemma2.gguf", 1, "");
}

TEST(the_converter_adds_one_to_an_f16_norm_in_f16)
{
    test_checkpoint *const plain = test_llama(scope);
    test_checkpoint *const shifted = test_llama(scope);

    plain->tensors.count = shifted->tensors.count = 0;
    float *const weights = test_add_tensor(plain, "model.norm.weight", 64, 0);
    float *const sums = test_add_tensor(shifted, "model.norm.weight", 64, 0);
    for (int i = 0; i < 64; i++) {
        weights[i] = (float)(i - 32) / 4096; /* exact in f16, where 1 + w has steps of 1/1024 */
        sums[i] = 1 + weights[i];
    }
    test_encode_as(scope, plain->tensors.items, &p64_f16);
    test_encode_as(scope, shifted->tensors.items, &p64_f16);
    test_reference_ops.decode(&test_reference_ops, sums, &shifted->tensors.items->payload, 0, 64);

    gguf_file *const file = golden_gguf(scope, "gemma");
    cf_tensor norm = {.name = "output_norm.weight", .dtype_id = p64_f32.id, .rank = 1, .dims = {64}};
    norm.payload = cf_payload_of_floats(sums, 1, 64);
    file->tensors = (cf_tensors){.items = &norm, .count = 1};

    const char *const loose = test_write_file(scope, "w", safetensors_write(scope, plain->tensors.items, 1));
    assert_verdict(scope, loose, test_save_gguf(scope, file), 0, "");
    sums[5] += 1.0f / 512;
    assert_verdict(scope, loose, test_save_gguf(scope, file), 1, "");
}

/* The first `rows` rows of the embedding, and this many tokens. */
static const char *gemma3_with(cf_scope *scope, uint64_t rows, size_t token_count)
{
    gguf_file *const file = golden_gguf(scope, "gemma3_text");
    cf_tensor *const embedding = test_tensor(&file->tensors, "token_embd.weight");
    cf_span *const tokens = CF_NEW(scope, cf_span, token_count);

    for (size_t i = 0; i < token_count; i++)
        tokens[i] = cf_span_of(cf_sprintf(scope, "%c", (int)('a' + i)));
    gguf_add_text(scope, file, "tokenizer.ggml.model", "gpt2");
    gguf_add_text(scope, file, "tokenizer.ggml.pre", "gpt-2");
    gguf_add_texts(scope, file, "tokenizer.ggml.tokens", tokens, token_count);
    embedding->payload.size = embedding->payload.size / embedding->dims[1] * rows;
    embedding->dims[1] = rows;
    return test_save_gguf(scope, file);
}

TEST(gemma_3_loses_its_spare_rows_in_gguf)
{
    const char *const whole = test_convert(scope, gemma3_with(scope, 12, 10), "m.cmf", NULL);

    assert_verdict(scope, whole, gemma3_with(scope, 10, 10), 0, "rows past its 10 tokens");
    assert_verdict(scope, whole, test_convert(scope, gemma3_with(scope, 10, 10), "m.cmf", NULL), 0, "");
    assert_verdict(scope, whole, test_convert(scope, gemma3_with(scope, 10, 10), "m.p64", NULL), 0, "");
    assert_verdict(scope, whole, test_convert(scope, gemma3_with(scope, 9, 9), "m.p64", NULL), 1, "");
    assert_verdict(scope, whole, gemma3_with(scope, 9, 10), 1, "");
    assert_verdict(scope, whole, gemma3_with(scope, 9, 9), 1, "");
}

TEST(two_p64_files_that_hide_their_conventions_get_no_verdict)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const from_gguf =
        test_convert(scope, test_save_gguf(scope, test_gguf_of(model, &p64_f32)), "m.p64", NULL);

    cf_json_put_text(model->config, "model_type", "mistral");
    cf_json_put_uint(model->config, "sliding_window", 4);

    const test_result result =
        test_conform(scope, "diff", from_gguf, test_convert(scope, test_save_folder(model), "m.p64", NULL));
    assert_contains(result.out, "we do not know this family's conventions");
    assert_contains(result.out, " 0 different");
}

TEST(a_file_with_a_nan_setting_is_the_same_as_itself)
{
    gguf_file *const file = golden_gguf(scope, "llama");

    test_drop_key(file, "llama.rope.freq_base");
    gguf_add_f32(scope, file, "llama.rope.freq_base", NAN);

    const char *const path = test_save_gguf(scope, file);
    assert_verdict(scope, path, path, 0, "");
    assert_verdict(scope, path, "golden/sources/llama.gguf", 2, "");
}

TEST(a_family_that_we_cannot_run_gets_no_verdict_across_formats)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const cmf = test_convert(scope, test_save_folder(model), "m.cmf", NULL);

    cf_json_put_text(model->config, "model_type", "olmo");
    const char *const folder = test_save_folder(model);
    assert_verdict(scope, folder, cmf, 2, "olmo");
    assert_check(scope, cmf, folder, 2, "");
    assert_check(scope, test_convert(scope, folder, "m.p64", NULL), folder, 0, "");
    assert_verdict(scope, folder, folder, 0, "");

    cf_json_put_number(model->config, "clip_qkv", 8); /* which may be its default */
    assert_verdict(scope, folder, test_save_folder(model), 2, "");
    test_values(model, "model.norm.weight")[0] *= 2; /* which its converter may have done */
    assert_verdict(scope, test_save_folder(model), cmf, 2, "");
    assert_verdict(scope, test_save_folder(model), folder, 1, "");
}

static void put_shard(cf_scope *scope, const char *folder, const cf_tensors *all, size_t number)
{
    const size_t half = all->count / 2;

    test_put_bytes(scope, folder, cf_sprintf(scope, "model-0000%zu-of-00002.safetensors", number),
                   number == 1 ? safetensors_write(scope, all->items, half)
                               : safetensors_write(scope, all->items + half, all->count - half));
}

static test_result convert_with_index(cf_scope *scope, const char *folder, const char *weight_map)
{
    test_put_file(scope, folder, "model.safetensors.index.json",
                  cf_sprintf(scope, "{\"weight_map\":{%s}}", weight_map));
    return test_try_making(scope, "m.cmf", "convert", folder);
}

TEST(a_whole_numbered_set_outranks_an_index_of_another_build)
{
    static const char stale[] = "\"model.norm.weight\":\"model-00005-of-00005.safetensors\"";
    const test_checkpoint *const model = test_llama(scope);
    const char *const folder = cf_folder_temporary(scope);

    test_put_file(scope, folder, "config.json", cf_json_print(scope, model->config));
    put_shard(scope, folder, &model->tensors, 1);
    assert_contains(convert_with_index(scope, folder, stale).err, "the index names model-00005-of-00005");
    put_shard(scope, folder, &model->tensors, 2);
    assert_status(convert_with_index(scope, folder, stale), 0);
    assert_contains(convert_with_index(scope, folder, "\"other\":\"old.safetensors\"").err,
                    "another build's");
    assert_contains(
        convert_with_index(
            scope, folder,
            cf_sprintf(scope, "%s,\"lm_head.weight\":\"model-00001-of-00002.safetensors\"", stale))
            .err,
        "incomplete");
    assert_int_equal(remove(cf_sprintf(scope, "%s/model.safetensors.index.json", folder)), 0);
    assert_verdict(scope, folder, test_save_folder(model), 0, "");
}
