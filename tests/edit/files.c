#include "base/file.h"
#include "base/text.h"
#include "producer/write/cmf.h"
#include "reference/shard_name.h"
#include "tests/support/subject.h"

#define UNKNOWN_VALUE "{\"a\":[0.1,\"\\u0000\",null]}"

static void assert_unknown_keys(cf_scope *scope, const char *path)
{
    test_assert_clean(scope, path);
    assert_string_equal(
        cf_json_print(scope, cf_json_get(test_load(scope, path)->cmf->header, "from_the_future")),
        UNKNOWN_VALUE);
}

static const char *model_with_unknown_keys(cf_scope *scope, cf_fixture subject)
{
    const cmf_plan plan =
        test_plan_of(scope, test_subject_file(scope, subject), "'from_the_future':" UNKNOWN_VALUE);

    return test_make(scope, "changed.cmf", "edit", "compact", test_write_cmf(scope, "m.cmf", &plan));
}

TEST(sharded_equals_unsharded)
{
    const char *const model =
        model_with_unknown_keys(scope, (cf_fixture){.dtype = &cmf_q8_2f, .has_masks = true});
    const char *const stem = test_fresh_path(scope, "part");
    const char *const second = cf_shard_path(scope, CF_CMF, stem, 2, 3);
    const char *const donor = test_subject_file(scope, (cf_fixture){.dtype = &cmf_q8_2f, .tuning = CF_TUNED});

    assert_status(test_conform(scope, "edit", "split", model, "--shards", "3", "-o", stem), 0);
    assert_unknown_keys(scope, second);
    assert_true(test_logit_gap(scope, second, NULL, NULL, model) == 0);
    const char *const merged = test_make(scope, "merged.cmf", "edit", "merge", second);
    assert_true(cf_span_equal(cf_file_map(scope, merged), cf_file_map(scope, model)));

    assert_status(test_conform(scope, "edit", "skill", second, "--id", "x", "--from", donor), 0);
    assert_unknown_keys(scope, second);
    assert_true(test_logit_gap(scope, second, "--skill", "x", donor) == 0);
}

TEST(every_rewrite_keeps_unknown_keys)
{
    static const char *const rows[][5] = {{"compact"},
                                          {"requantize", "--dtype", "q4tp"},
                                          {"mask", "--name", "x", "--rule", "drop head 0"},
                                          {"defrag", "--task", CF_FIXTURE_TASK}};
    const char *const model = model_with_unknown_keys(scope, (cf_fixture){.has_masks = true});

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_unknown_keys(scope, test_make(scope, "out.cmf", "edit", rows[i][0], model, rows[i][1],
                                             rows[i][2], rows[i][3], rows[i][4]));
}

TEST(no_rewrite_keeps_a_key_that_describes_the_old_bytes)
{
    const cmf_plan plan =
        test_plan_of(scope, test_subject_file(scope, (cf_fixture){0}),
                     "'segments':[{'kind':'base','id':'b','data_start':0,'data_end':4096}],"
                     "'lineage':[{'seq':0,'event':'birth','ts':'','detail':{'data':[0,64]}}],"
                     "'provenance':{'weight_quant':'f32'}");
    const char *const out = test_make(scope, "out.cmf", "edit", "requantize",
                                      test_write_cmf(scope, "m.cmf", &plan), "--dtype", "q8");
    const cJSON *const written = test_load(scope, out)->cmf->header;

    assert_null(cf_json_get(written, "segments"));
    assert_string_equal(cf_json_print(scope, cf_json_get(written, "lineage")),
                        "[{\"seq\":0,\"event\":\"birth\",\"ts\":\"\",\"detail\":{}}]");
    assert_string_equal(cf_json_print(scope, cf_json_get(written, "provenance")), "{}");
}

TEST(layers_without_tensors_are_no_model)
{
    const cf_container *const model = test_load(scope, test_subject_file(scope, (cf_fixture){0}));
    const char *const empty = test_write_cmf(scope, "m.cmf", &(cmf_plan){.header = model->cmf->header});

    assert_prints(test_conform(scope, "check", "--strict", empty), 1, "runnable: no");
}

TEST(requantizing_changes_only_what_was_chosen)
{
    const char *const model = test_subject_file(scope, (cf_fixture){0});
    const char *const out = test_fresh_path(scope, "out.cmf");

    assert_contains(
        test_conform(scope, "edit", "requantize", model, "--dtype", "q8", "--tensors", "*.mlp.*", "-o", out)
            .out,
        "6 of 21");
    assert_status(test_conform(scope, "check", "--strict", "--source", model, out), 0);
    assert_contains(
        test_conform(scope, "edit", "requantize", model, "--dtype", "q8", "--tensors", "mlp", "-o", out).err,
        "matches mlp");
}

TEST(damage_is_never_given_a_fresh_hash)
{
    const cf_container *const sound = test_load(scope, test_subject_file(scope, (cf_fixture){0}));
    const char *const out = test_fresh_path(scope, "out.cmf");
    cf_buffer damaged = cf_buffer_of(scope, sound->bytes);

    damaged.data[sound->tensors.items[3].offset] ^= 1;
    assert_status(test_conform(scope, "edit", "compact",
                               test_write_file(scope, "m.cmf", cf_buffer_span(&damaged)), "-o", out),
                  1);
    assert_false(cf_path_exists(out));
    assert_contains(test_conform(scope, "edit", "compact", sound->path, "-o", sound->path).err,
                    "also an input");
}

static const char *exported(cf_scope *scope, const char *specialist, const char *base)
{
    const char *const skill =
        test_make(scope, "skill.cmf", "edit", "export", specialist, "--base", base, "--id", "x");

    assert_status(test_conform(scope, "check", "--strict", "--base", base, skill), 0);
    return skill;
}

TEST(apply_after_export_is_the_specialist)
{
    static const cf_fixture specialists[] = {
        {.tuning = CF_ROWS_SWAPPED, .has_masks = true}, {.is_pruned = true}, {.has_masks = true}};
    const char *const base = model_with_unknown_keys(scope, (cf_fixture){0});

    for (size_t i = 0; i < CF_COUNT(specialists); i++) {
        const cf_container *const specialist = test_load(scope, test_subject_file(scope, specialists[i]));
        const char *const out =
            test_make(scope, "out.cmf", "edit", "apply", base, exported(scope, specialist->path, base));

        assert_unknown_keys(scope, out);

        const cmf_file *const applied = test_load(scope, out)->cmf;
        for (cmf_section section = CMF_DIRECTORY; section < CMF_SECTION_COUNT; section++)
            assert_true(cf_span_equal(applied->contents[section], specialist->cmf->contents[section]));
        assert_true(cJSON_Compare(applied->arch, specialist->cmf->arch, true));
    }
}

TEST(a_wrong_base_is_refused_unless_forced)
{
    const char *const base = test_subject_file(scope, (cf_fixture){0});
    const char *const out = test_fresh_path(scope, "out.cmf");
    const char *const specialist = test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED});
    const char *const skill = exported(scope, specialist, base);
    const char *const renamed = test_copy_with_arch(scope, base, "'arch_name':'other'");
    const char *const other = test_subject_file(scope, (cf_fixture){.tuning = CF_ONE_WEIGHT});
    const char *const experts = test_subject_file(scope, (cf_fixture){.has_experts = true});

    assert_status(test_conform(scope, "edit", "apply", other, skill, "-o", out), 1);
    assert_contains(test_conform(scope, "edit", "apply", experts, skill, "--force", "-o", out).err,
                    "even by force");
    assert_false(cf_path_exists(out));
    assert_contains(test_conform(scope, "edit", "apply", other, skill, "--force", "-o", out).out,
                    "outside the spec");
    assert_true(test_logit_gap(scope, out, NULL, NULL, specialist) == 0);

    assert_contains(test_conform(scope, "check", "--base", other, skill).out, "cmf.base.key");
    assert_contains(test_conform(scope, "check", "--base", experts, skill).out, "cmf.base.tensor");
    assert_contains(test_conform(scope, "check", "--base", renamed, skill).out, "cmf.base.arch");
    assert_status(test_conform(scope, "check", "--base", skill, skill), 2);
    assert_contains(test_conform(scope, "edit", "apply", base, base, "-o", out).err, "not a skill file");
    assert_contains(test_conform(scope, "edit", "export", base, "--base", base, "--id", "x", "-o", out).err,
                    "no skill to export");
    assert_contains(
        test_conform(scope, "edit", "export", renamed, "--base", base, "--id", "x", "-o", out).err,
        "arch.arch_name");
}

TEST(a_key_is_private_and_its_signature_can_be_pinned)
{
    const char *const model = test_subject_file(scope, (cf_fixture){0});
    const char *const key = test_fresh_path(scope, "key");
    const char *const made = test_conform(scope, "edit", "keygen", key).out;
    const char *const seed = cf_file_read_text(scope, key);
    const char *const public_key =
        cf_sprintf(scope, "%.64s", strstr(made, "public key ") + strlen("public key "));
    struct stat info;

    assert_int_equal(stat(key, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
    assert_status(test_conform(scope, "edit", "keygen", key), 2);
    assert_status(test_conform(scope, "edit", "sign", model, "--key", key, "-o", key), 2);
    assert_string_equal(cf_file_read_text(scope, key), seed);

    assert_contains(test_conform(scope, "edit", "sign", model, "--key", key).out, public_key);
    const char *const spellings[] = {public_key, cf_sprintf(scope, "%s.sig", model),
                                     test_write_text(scope, "pub",
                                                     cf_sprintf(scope, "\xef\xbb\xbf 0x%.32s\r\n%s \r\n\r\n",
                                                                public_key, public_key + 32))};
    for (size_t i = 0; i < CF_COUNT(spellings); i++)
        assert_status(test_conform(scope, "check", "--strict", "--key", spellings[i], model), 0);
    assert_status(test_conform(scope, "check", "--key", cf_sprintf(scope, "%064d", 1), model), 1);
    assert_contains(test_conform(scope, "check", "--key", "abc", model).err, "neither 64 hex digits");

    const char *const junk = test_write_text(scope, "junk", "abc");
    assert_contains(test_conform(scope, "check", "--key", junk, model).err, "no public key");
    assert_contains(test_conform(scope, "edit", "sign", model, "--key", junk).err, "no signing key");
    assert_contains(test_conform(scope, "edit", "skill", model, "--id", "x", "--from",
                                 test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED}))
                        .out,
                    "stale");
}

static void put_file(cf_scope *scope, const char *root, const char *folder, const char *name, cf_span bytes)
{
    cf_folder_make(scope, cf_sprintf(scope, "%s/%s", root, folder));
    cf_file_write(scope, cf_sprintf(scope, "%s/%s/%s", root, folder, name), bytes);
}

TEST(a_pipeline_packs_into_three_namespaces)
{
    static const char *const folders[] = {"text_encoder", "transformer", "vae"};
    const cf_fixture subject = {.tokenizer = test_tokenizer(scope, "gemma")};
    const char *const root = cf_folder_temporary(scope);
    const char *const out = test_fresh_path(scope, "out.cmf");

    put_file(scope, root, "tokenizer", "tokenizer.json", subject.tokenizer);
    for (size_t i = 0; i < CF_COUNT(folders); i++) {
        put_file(scope, root, folders[i], "config.json",
                 cf_span_of(cf_json_print(scope, cf_fixture_config(scope, &subject))));
        put_file(scope, root, folders[i], "diffusion_pytorch_model.safetensors",
                 cf_fixture_safetensors(scope, &test_reference_ops, &subject, &p64_bf16));
    }
    assert_contains(test_conform(scope, "edit", "pack", root, "--dtype", "q4_tiled", "-o", out).out,
                    "left out 1 tensors");

    const cf_container *const packed = test_load(scope, out);
    assert_true(packed->cmf->is_pipeline);
    assert_ptr_equal(cf_tensors_find(&packed->tensors, "te.layers.0.mlp.up_proj.weight")->payload.dtype,
                     &cmf_q4_tiled);
    assert_ptr_equal(cf_tensors_find(&packed->tensors, "te.embed_tokens.weight")->payload.dtype, &cmf_q8_row);
    assert_ptr_equal(cf_tensors_find(&packed->tensors, "vae.lm_head.weight")->payload.dtype, &cmf_bf16);
    assert_ptr_equal(cf_tensors_find(&packed->tensors, "dit.config_json")->payload.dtype, &cmf_u8);

    put_file(scope, root, "transformer", "config.json",
             cf_span_of("{\"_class_name\":\"FluxTransformer2DModel\"}"));
    assert_contains(test_try_making(scope, "out.cmf", "edit", "pack", root).err, "Flux");
}
