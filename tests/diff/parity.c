#include "validator/parity.h"

#include "base/text.h"
#include "reference/p64/file.h"
#include "tests/support/sources.h"
#include "tests/support/subject.h"

/* The clause is raised, and no error but it. */
static void assert_finding(cf_scope *scope, const cf_container *file, const char *source, cf_clause_id clause)
{
    cf_report *const report = cf_report_new(scope, file->path);

    cf_check_parity(scope, report, &test_reference_ops, file, source);
    if (report->raised[clause] == 0)
        test_fail("%s was not raised", cf_clauses[clause].id);
    assert_int_equal(report->totals[CF_ERROR],
                     cf_clauses[clause].severity == CF_ERROR ? report->raised[clause] : 0);
}

TEST(holds_a_p64_entry_to_its_gguf_tensor)
{
    const char *const source = test_llama_gguf(scope, &p64_q8_0);
    const char *const path = test_convert(scope, source, "m.p64", NULL);
    cf_container *file = test_load(scope, path);

    assert_finding(scope, file, source, P64_PARITY_UNCHECKED);
    file->p64->entries[3].source_offset += 32;
    assert_finding(scope, file, source, P64_PARITY_IDENTITY);
    (file = test_load(scope, path))->p64->entries[3].name_hash ^= (uint64_t)1 << 63;
    assert_finding(scope, file, source, P64_PARITY_IDENTITY);
    (file = test_load(scope, path))->p64->entries[3].name_hash ^= 1;
    assert_finding(scope, file, source, P64_PARITY_TENSORS);
    file->p64->entries[3].name_hash = file->p64->entries[2].name_hash;
    assert_finding(scope, file, source, P64_PARITY_TENSORS);
    (file = test_load(scope, path))->p64->entries[3].role = P64_ROLE_ATTN_K;
    assert_finding(scope, file, source, P64_PARITY_ROLE);
    (file = test_load(scope, path))->tensors.items[3].dims[1]++;
    assert_finding(scope, file, source, P64_PARITY_SHAPE);
    (file = test_load(scope, path))->p64->hparams.rope_freq_base = 10000;
    assert_finding(scope, file, source, P64_PARITY_SETTINGS);
    (file = test_load(scope, path))->p64->tokenizer = NULL;
    assert_finding(scope, file, source, P64_PARITY_TOKENIZER);
}

TEST(holds_p64_to_bytes_or_else_to_values)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const source = test_save_gguf(scope, test_gguf_of(model, &p64_f32));
    const cf_container *const copied = test_load(scope, test_convert(scope, source, "m.p64", NULL));
    const cf_container *const recoded = test_load(scope, test_convert(scope, source, "m.p64", "q4_0"));

    assert_finding(scope, recoded, source, P64_PARITY_RECODED);
    test_values(model, "model.layers.0.mlp.up_proj.weight")[100] += 0.5f;

    const char *const other = test_save_gguf(scope, test_gguf_of(model, &p64_f32));
    assert_finding(scope, copied, other, P64_PARITY_BYTES);
    assert_finding(scope, recoded, other, P64_PARITY_VALUES);
    assert_finding(scope, copied, test_save_folder(model), P64_PARITY_VALUES);
}

TEST(holds_cmf_to_its_source)
{
    test_checkpoint *model = test_llama(scope);
    const char *const folder = test_save_folder(model);
    const cf_container *const file = test_load(scope, test_convert(scope, folder, "m.cmf", "q8"));

    test_values(model, "lm_head.weight")[100] += 0.01f;
    assert_finding(scope, file, test_save_folder(model), CMF_PARITY_VALUES);
    test_add_tensor(model = test_llama(scope), "model.extra.weight", 2, 2);
    assert_finding(scope, file, test_save_folder(model), CMF_PARITY_TENSORS);
    model->tensors.count--;
    model->tensors.items[0].dims[0] *= 2;
    model->tensors.items[0].dims[1] /= 2;
    assert_finding(scope, file, test_save_folder(model), CMF_PARITY_SHAPE);
    cf_json_put_number((model = test_llama(scope))->config, "rope_theta", 5001);
    assert_finding(scope, file, test_save_folder(model), CMF_PARITY_SETTINGS);
    cf_json_put_number((model = test_llama(scope))->config, "eos_token_id", 2);
    assert_finding(scope, file, test_save_folder(model), CMF_PARITY_TOKENIZER);

    const cf_span text = cf_source_of_container(scope, file)->tokenizer_json;
    test_put_file(scope, folder, "tokenizer.json", cf_sprintf(scope, "%.*s\n", (int)text.size, text.data));
    assert_finding(scope, file, folder, CMF_PARITY_VERBATIM);
}

TEST(a_tensor_that_only_a_skill_brings_is_a_note)
{
    const char *const folder = test_llama_folder(scope);
    cf_container *const file = test_load(scope, test_convert(scope, folder, "m.cmf", NULL));
    cf_tensor *const tensors = CF_NEW(scope, cf_tensor, file->tensors.count + 1);
    cf_tensor *const added = tensors + file->tensors.count;

    memcpy(tensors, file->tensors.items, file->tensors.count * sizeof *tensors);
    *added = tensors[0];
    added->name = "skill.s.model.embed_tokens.weight";
    file->tensors = (cf_tensors){tensors, file->tensors.count + 1, NULL};
    assert_finding(scope, file, folder, CMF_PARITY_UNCHECKED);
    added->name = "model.extra.weight";
    assert_finding(scope, file, folder, CMF_PARITY_TENSORS);
}

TEST(holds_a_raw_p64_to_its_safetensors_file)
{
    test_checkpoint *const model = test_llama(scope);

    test_add_tensor(model, "scalar", 1, 0);
    test_tensor(&model->tensors, "scalar")->rank = 0;

    const char *const folder = test_save_folder(model);
    cf_container *const file = test_load(scope, test_convert(scope, folder, "m.p64", NULL));
    assert_finding(scope, file, folder, P64_PARITY_UNCHECKED);
    assert_finding(scope, file, test_llama_gguf(scope, &p64_f16), P64_PARITY_TENSORS);
    test_tensor(&file->tensors, "scalar")->rank = 2;
    assert_finding(scope, file, folder, P64_PARITY_SHAPE);
}

TEST(a_p64_file_of_safetensors_names_must_say_that_it_is_raw)
{
    const char *const folder = test_llama_folder(scope);
    cf_container *const file = test_load(scope, test_convert(scope, folder, "m.p64", NULL));

    file->p64->flags &= (uint16_t)~P64_FLAG_RAW;
    assert_finding(scope, file, folder, P64_PARITY_RAW_FLAG);
}

TEST(a_shorter_blob_is_not_the_sources_bytes)
{
    const char *const source = test_llama_gguf(scope, &p64_f32);
    cf_container *file = test_load(scope, test_convert(scope, source, "m.p64", NULL));

    file->tensors.items[3].payload.size -= 4;
    assert_finding(scope, file, source, P64_PARITY_BYTES);
    (file = test_load(scope, file->path))->p64->entries[3].layer++;
    assert_finding(scope, file, source, P64_PARITY_ROLE);
}

TEST(a_source_that_cannot_be_read_gives_no_verdict)
{
    const char *const path = test_convert(scope, test_llama_folder(scope), "m.cmf", NULL);

    assert_check(scope, path, test_write_text(scope, "m.gguf", "GGUF"), 2, "");
}

TEST(a_source_that_we_cannot_run_gives_no_verdict_unless_a_tensor_differs)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const path = test_convert(scope, test_save_folder(model), "m.cmf", NULL);

    cf_json_put_copy(model->config, "rope_scaling", test_parse_json(scope, "{\"rope_type\":\"dynamic\"}"));

    const char *const source = test_save_folder(model);
    const test_result result = test_conform(scope, "check", path, "--source", source);
    assert_prints(result, 2, "CANNOT TELL");
    assert_contains(result.out, "the source has more than was compared");
    assert_contains(test_conform(scope, "check", path, "--source", source, "--json").out,
                    "\"verdict\":\"none\"");
    assert_diff(scope, source, path, 2, "");
    test_values(model, "lm_head.weight")[0] += 1;
    assert_check(scope, path, test_save_folder(model), 1, "");
    assert_diff(scope, test_save_folder(model), path, 1, "");
}
