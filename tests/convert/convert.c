#include "base/file.h"
#include "base/text.h"
#include "producer/encode/encode.h"
#include "producer/sample_payload.h"
#include "reference/p64/file.h"
#include "reference/shard_name.h"
#include "tests/support/sources.h"
#include "tests/support/subject.h"

static const cf_dtype *dtype_in(const cf_container *file, const char *name)
{
    return test_tensor(&file->tensors, name)->payload.dtype;
}

static void assert_faithful(cf_scope *scope, const char *source, const char *path)
{
    assert_status(test_conform(scope, "check", "--strict", path, "--source", source), 0);
}

static void assert_refused(cf_scope *scope, const char *source, const char *name, const char *dtype,
                           const char *words)
{
    const char *const path = test_fresh_path(scope, name);
    const test_result result =
        test_conform(scope, "convert", source, "-o", path, dtype ? "--dtype" : NULL, dtype);
    size_t files;

    assert_in_range(result.status, 1, 2);
    assert_contains(result.err, words);
    cf_folder_list(scope, cf_path_folder(scope, path), &files);
    assert_int_equal(files, 0);
}

TEST(writes_cmf_in_every_dtype)
{
    const char *const folder = test_llama_folder(scope);
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (dtype->family != CF_DTYPES_CMF || !cf_has_encoder(dtype) || dtype->is_raw)
            continue;

        const char *const path = test_convert(scope, folder, "m.cmf", dtype->name);
        const cf_container *const file = test_load(scope, path);
        assert_ptr_equal(dtype_in(file, "model.layers.1.mlp.down_proj.weight"),
                         dtype == &cmf_q1g ? &cmf_q8_2f /* its rows are under 128 */ : dtype);
        assert_ptr_equal(dtype_in(file, "model.norm.weight"), dtype == &cmf_f32 ? dtype : &cmf_f16);
        if (dtype != &cmf_q2tp) /* which is newer than the spec, and so a warning */
            assert_faithful(scope, folder, path);
    }
}

TEST(loses_no_precision_unless_asked_to)
{
    test_checkpoint *const model = test_llama(scope);

    test_encode_as(scope, test_tensor(&model->tensors, "model.norm.weight"), &p64_bf16);
    test_encode_as(scope, test_tensor(&model->tensors, "lm_head.weight"), &p64_bf16);

    const char *const folder = test_save_folder(model);
    const char *const path = test_convert(scope, folder, "m.cmf", NULL);
    const cf_container *const file = test_load(scope, path);
    assert_ptr_equal(dtype_in(file, "model.norm.weight"), &cmf_f16);
    assert_ptr_equal(dtype_in(file, "model.layers.0.input_layernorm.weight"), &cmf_f32);
    assert_ptr_equal(dtype_in(file, "lm_head.weight"), &cmf_bf16);
    assert_contains(test_conform(scope, "diff", folder, path).out, "21 with the same values, 0 different");

    const char *const gguf = test_llama_gguf(scope, &p64_q4_0);
    assert_contains(test_conform(scope, "diff", gguf, test_convert(scope, gguf, "m.cmf", NULL)).out,
                    "21 with the same values");
}

TEST(requantizing_to_f32_rounds_no_norm)
{
    const char *const exact = test_convert(scope, test_llama_folder(scope), "m.cmf", NULL);
    const char *const path = test_make(scope, "m.cmf", "edit", "requantize", exact, "--dtype", "f32");

    assert_contains(test_conform(scope, "diff", exact, path).out, "21 with the same values");
}

TEST(gives_gguf_rows_back_in_the_order_of_transformers)
{
    const test_checkpoint *const model = test_llama(scope);
    const char *const gguf = test_save_gguf(scope, test_gguf_of(model, &p64_f32));
    const char *const path = test_convert(scope, gguf, "m.cmf", NULL);
    const cf_container *const file = test_load(scope, path);

    for (const cf_tensor *tensor = model->tensors.items; tensor < model->tensors.items + model->tensors.count;
         tensor++)
        assert_true(cf_span_equal(cf_tensor_bytes(test_tensor(&file->tensors, tensor->name)),
                                  cf_tensor_bytes(tensor)));
    assert_true(cf_json_number(file->cmf->arch, "rms_norm_eps", 0) == 2e-5);
    assert_faithful(scope, gguf, path);
}

static test_checkpoint *mixture(cf_scope *scope)
{
    static const char *const roles[] = {"down", "gate", "up"};
    test_checkpoint *const model = test_llama(scope);

    cf_json_put_text(model->config, "model_type", "mixtral");
    cf_json_put_uint(model->config, "num_experts", 11);
    cf_json_put_uint(model->config, "num_experts_per_tok", 2);
    cf_json_put_uint(model->config, "moe_intermediate_size", 96);
    test_add_tensor(model, "model.layers.0.mlp.gate.weight", 11, 64);
    for (int expert = 0; expert < 11; expert++)
        for (size_t r = 0; r < CF_COUNT(roles); r++) {
            const char *const name =
                cf_sprintf(scope, "model.layers.0.mlp.experts.%d.%s_proj.weight", expert, roles[r]);

            if (expert == 0)
                test_tensor(&model->tensors, cf_sprintf(scope, "model.layers.0.mlp.%s_proj.weight", roles[r]))
                    ->name = name;
            else
                test_add_tensor(model, name, r == 0 ? 64 : 96, r == 0 ? 96 : 64);
        }
    return model;
}

TEST(groups_experts_by_role_and_gives_a_loud_one_more_bits)
{
    test_checkpoint *const model = mixture(scope);
    float *const loud = test_values(model, "model.layers.0.mlp.experts.10.gate_proj.weight");

    for (size_t i = 0; i < 96 * 64; i++)
        loud[i] *= 8;

    const char *const folder = test_save_folder(model);
    const char *const path = test_convert(scope, folder, "m.cmf", "vbit");
    const cf_container *const file = test_load(scope, path);
    const cf_tensor *const first =
        test_tensor(&file->tensors, "model.layers.0.mlp.experts.0.gate_proj.weight");
    assert_string_equal(first[10].name, "model.layers.0.mlp.experts.10.gate_proj.weight");
    assert_string_equal(first[11].name, "model.layers.0.mlp.experts.0.up_proj.weight");
    assert_string_equal(first[22].name, "model.layers.0.mlp.experts.0.down_proj.weight");
    assert_true(first[10].payload.size > first[0].payload.size * 5 / 4);
    assert_ptr_equal(dtype_in(file, "model.layers.0.mlp.gate.weight"), &cmf_f16);
    assert_faithful(scope, folder, path);
}

TEST(splits_into_shards_and_joins_them_again)
{
    const char *const whole = test_convert(scope, test_llama_folder(scope), "m.cmf", NULL);
    const char *const base = test_fresh_path(scope, "m");
    const char *const path = cf_sprintf(scope, "%s.cmf", base);

    for (uint64_t count = 1; count <= 21; count += 10) {
        const char *const last = cf_shard_path(scope, CF_CMF, base, count, count);

        assert_status(test_conform(scope, "convert", whole, "-o", path, "--shards",
                                   cf_sprintf(scope, "%" PRIu64, count)),
                      0);
        assert_faithful(scope, whole, last);
        assert_true(cf_span_equal(test_load(scope, test_convert(scope, last, "m.cmf", NULL))->bytes,
                                  test_load(scope, whole)->bytes));
    }
    assert_status(test_conform(scope, "convert", whole, "-o", path, "--shards", "22"), 2);

    const cJSON *const report = test_parse_json(
        scope, test_conform(scope, "convert", whole, "-o", path, "--shard-size", "70000", "--json").out);
    const cf_container *const set = test_load(scope, cf_json_get(report, "files")->child->valuestring);
    assert_in_range(set->shard_count, 4, 6);
    for (size_t i = 0; i < set->shard_count; i++)
        assert_in_range(set->shards[i]->cmf->sections[CMF_DATA].size, 1, 70000);
}

TEST(refuses_what_cmf_would_turn_into_another_model)
{
    test_checkpoint *model = test_llama(scope);

    cf_json_put_text(cf_json_put_object(model->config, "rope_scaling"), "rope_type", "longrope");
    assert_refused(scope, test_save_folder(model), "m.cmf", NULL, "longrope");

    model = test_llama(scope);
    test_add_tensor(model, "model.layers.0.self_attn.o_proj.bias", 64, 0);
    assert_refused(scope, test_save_folder(model), "m.cmf", NULL, "o_proj.bias");
    model->tensors.count -= 2;
    assert_refused(scope, test_save_folder(model), "m.cmf", NULL, "model.norm.weight");

    model = test_llama(scope);
    test_values(model, "lm_head.weight")[7] = 1e9f;
    assert_refused(scope, test_save_folder(model), "m.cmf", "f16", "lm_head.weight");
    assert_refused(scope, test_save_folder(model), "m.cmf", "q8_rwo", "did you mean q8_row");
    assert_refused(scope, test_save_folder(model), "m.bin", NULL, "--format");
    assert_refused(scope, test_convert(scope, test_save_folder(model), "m.p64", NULL), "m.cmf", NULL,
                   "lacks settings");
    assert_refused(scope, test_convert(scope, test_save_folder(model), "m.cmf", NULL), "m.p64", NULL,
                   "GGUF or safetensors");
}

TEST(refuses_a_tokenizer_that_was_never_downloaded)
{
    const char *const folder = test_llama_folder(scope);

    test_put_file(scope, folder, "tokenizer.json", "version https://git-lfs.github.com/spec/v1");
    assert_refused(scope, folder, "m.cmf", NULL, "not JSON");
    assert_refused(scope, folder, "m.p64", NULL, "JSON");
}

TEST(writes_p64_in_each_profile)
{
    static const struct {
        const char *option;
        const cf_dtype *ffn, *attention;
        uint16_t flags;
    } profiles[] = {{NULL, &p64_q8_0, &p64_q8_0, 0x71},
                    {"ternary", &p64_ternary, &p64_q8_0, 0x75},
                    {"q4_0", &p64_q4_0, &p64_q8_0, 0x71},
                    {"f16", &p64_f16, &p64_f16, 0x71},
                    {"soa", &p64_q8_0, &p64_q8_0, 0x71}};
    const char *const gguf = test_llama_gguf(scope, &p64_q8_0);
    const char *const folder = test_llama_folder(scope);

    for (size_t i = 0; i < CF_COUNT(profiles); i++) {
        const char *const path = test_convert(scope, gguf, "m.p64", profiles[i].option);
        const cf_container *const file = test_load(scope, path);

        assert_int_equal(file->p64->flags, profiles[i].flags);
        assert_ptr_equal(dtype_in(file, "blk.1.ffn_up.weight"), profiles[i].ffn);
        assert_ptr_equal(dtype_in(file, "blk.1.attn_k.weight"), profiles[i].attention);
        assert_ptr_equal(dtype_in(file, "blk.1.attn_norm.weight"), &p64_f32);
        assert_faithful(scope, gguf, path);
    }

    const char *const raw = test_convert(scope, folder, "m.p64", NULL);
    assert_int_equal(test_load(scope, raw)->p64->flags, 0x03);
    assert_int_equal(test_load(scope, raw)->p64->hparams.n_kv_head, 2);
    assert_faithful(scope, folder, raw);
}

TEST(a_source_without_a_tokenizer_gets_none)
{
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);

    test_drop_key(file, "tokenizer.ggml.tokens");

    const char *const gguf = test_save_gguf(scope, file);
    assert_null(test_load(scope, test_convert(scope, gguf, "m.p64", NULL))->p64->tokenizer);
    assert_faithful(scope, gguf, test_convert(scope, gguf, "m.cmf", NULL));
}

TEST(p64_preserves_a_gguf_that_states_no_settings)
{
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);

    test_drop_key(file, "llama.block_count");

    const char *const gguf = test_save_gguf(scope, file);
    const char *const path = test_convert(scope, gguf, "m.p64", NULL);
    assert_int_equal(test_load(scope, path)->p64->hparams.n_layer, 2);
    assert_check(scope, path, gguf, 0, "");
    assert_refused(scope, gguf, "m.cmf", NULL, "block_count");
}

TEST(a_buffer_of_integers_is_kept_by_p64_and_is_only_a_cache_to_cmf)
{
    test_checkpoint *const model = test_llama(scope);
    const cf_dtype *const i32 = cf_dtype_by_name(CF_DTYPES_P64, "I32");

    test_add_tensor(model, "model.position_ids", 1, 8);
    test_tensor(&model->tensors, "model.position_ids")->payload.dtype = i32;

    const char *const folder = test_save_folder(model);
    const char *const raw = test_convert(scope, folder, "m.p64", NULL);
    assert_ptr_equal(dtype_in(test_load(scope, raw), "model.position_ids"), i32);
    assert_check(scope, raw, folder, 0, "");
    assert_faithful(scope, folder, test_convert(scope, folder, "m.cmf", NULL));

    test_tensor(&model->tensors, "model.position_ids")->name = "model.counts";
    assert_refused(scope, test_save_folder(model), "m.cmf", NULL, "model.counts, which holds I32");
    test_tensor(&model->tensors, "model.counts")->payload.dtype = &(cf_dtype){.name = "U32"};
    assert_refused(scope, test_save_folder(model), "m.p64", NULL, "no dtype for model.counts");
}

TEST(p64_preserves_the_types_that_it_cannot_decode)
{
    static const uint8_t bytes[64 * 40];
    static const struct {
        uint32_t id;
        uint64_t size; /* of 16 rows of 128 */
    } types[] = {{9, 64 * 36}, {9, 64 * 40}, {40, 32 * 36}, {41, 16 * 18}};

    for (size_t i = 0; i < CF_COUNT(types); i++) {
        gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);

        *CF_PUSH(scope, file->tensors.items, file->tensors.count) =
            (cf_tensor){.name = "extra",
                        .dtype_id = types[i].id,
                        .rank = 2,
                        .dims = {128, 16},
                        .payload = {.data = bytes, .size = types[i].size}};

        const char *const gguf = test_save_gguf(scope, file);
        const char *const path = test_convert(scope, gguf, "m.p64", NULL);
        const cf_payload kept = test_tensor(&test_load(scope, path)->tensors, "extra")->payload;
        assert_int_equal(kept.size, types[i].size);
        assert_int_equal(cf_dtype_size(kept.dtype, 16, 128), types[i].size);
    }
}

TEST(keeps_a_draft_head_under_the_names_of_the_spec)
{
    test_checkpoint *const model = test_llama(scope);

    for (size_t i = 0, count = model->tensors.count; i < count; i++) {
        const cf_tensor tensor = model->tensors.items[i];

        if (cf_after_prefix(tensor.name, "model.layers.0.") || cf_after_prefix(tensor.name, "model.norm."))
            test_add_tensor(model, cf_sprintf(scope, "mtp%s", strchr(tensor.name, '.')), tensor.dims[0],
                            tensor.dims[1]);
    }
    test_add_tensor(model, "mtp.fc.weight", 64, 128);
    test_add_tensor(model, "mtp.pre_fc_norm_embedding.weight", 64, 0);
    test_add_tensor(model, "mtp.pre_fc_norm_hidden.weight", 64, 0);

    const char *const folder = test_save_folder(model);
    const char *const path = test_convert(scope, folder, "m.cmf", "q8");
    const cf_container *const file = test_load(scope, path);
    assert_int_equal(cf_json_uint(cf_json_get(file->cmf->arch, "mtp"), "num_layers", 0), 1);
    assert_ptr_equal(dtype_in(file, "model.mtp.eh_proj.weight"), &cmf_q8_row);
    assert_faithful(scope, folder, path);
    assert_diff(scope, path, test_llama_gguf(scope, &p64_f32), 0, "");
}

TEST(repacks_q4_k_matrices)
{
    gguf_file *const gguf = test_gguf_of(test_llama(scope), &p64_f32);
    cf_tensor *const matrix = test_tensor(&gguf->tensors, "blk.0.attn_v.weight");

    matrix->payload = cf_payload_sample(scope, &p64_q4_k, 8, 256, &(cf_random){1});
    matrix->dtype_id = p64_q4_k.id;
    matrix->dims[0] = 256;
    matrix->dims[1] = 8;

    const char *const source = test_save_gguf(scope, gguf);
    const char *const path = test_convert(scope, source, "m.p64", "q4_k_soa");
    assert_int_equal(test_load(scope, path)->p64->flags, 0x79);
    assert_ptr_equal(dtype_in(test_load(scope, path), matrix->name), &p64_q4_k_soa);
    assert_diff(scope, source, path, 0, "");
}

TEST(lists_what_p64_loses_and_how_to_restore_it)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const path = test_fresh_path(scope, "m.p64");

    cf_json_put_text(model->config, "model_type", "mistral");
    cf_json_put_uint(model->config, "sliding_window", 4);

    const char *const folder = test_save_folder(model);
    test_put_file(scope, folder, "chat_template.jinja", "{{ messages }}");

    const test_result result = test_conform(scope, "convert", folder, "-o", path, "--page-size", "256");
    assert_prints(result, 0, "sliding_window: 4");
    assert_contains(result.out, "chat template");
    assert_contains(result.out, "--rms-eps 2e-05 --rope half --config config.json");
    assert_int_equal(test_load(scope, path)->p64->page_size, 256);
    assert_status(test_conform(scope, "forward", path, "--tokens", "1"), 2);
}

TEST(refuses_a_p64_of_4_gib_before_it_writes)
{
    const char *const gguf = test_llama_gguf(scope, &p64_f32);
    const char *const path = test_fresh_path(scope, "m.p64");
    assert_complains(test_conform(scope, "convert", gguf, "-o", path, "--page-size", "2147483648"), 2,
                     "under 4 GiB");
    assert_false(cf_path_exists(path));
    assert_status(test_conform(scope, "convert", gguf, "-o", path, "--page-size", "1000"), 2);
    assert_status(test_conform(scope, "convert", gguf, "-o", path, "--shards", "2"), 2);
}

static void assert_logits(cf_scope *scope, const cJSON *sample, const char *path)
{
    const char *const list = cf_json_print(scope, cf_json_get(sample, "tokens"));
    const cf_span expected = cf_file_map(scope, test_sample_path(scope, cf_json_text(sample, "logits")));

    assert_true(test_gap(test_forward(scope, path, list, NULL, NULL), expected) < 2e-4f);
}

TEST(the_samples_keep_their_logits_in_both_formats)
{
    const cJSON *const manifest = cf_json_read_file(scope, test_shared_path(scope, "samples/manifest.json"));

    CF_EACH_JSON (sample, manifest) {
        const char *const source = test_sample_path(scope, cf_json_text(sample, "file"));

        if (cf_json_says(sample, "format", "cmf"))
            continue;
        assert_logits(scope, sample, test_convert(scope, source, "m.cmf", NULL));
        assert_logits(scope, sample, test_convert(scope, source, "m.p64", NULL));
    }
}
