/* Files that are odd in the ways that real ones are, through the command line. */
#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "producer/write/cmf.h"
#include "producer/write/p64.h"
#include "tests/support/cases.h"
#include "tests/support/plain_file.h"
#include "tests/support/subject.h"
#include "tests/support/test.h"

#include <stdio.h>

static cmf_plan small_model(cf_scope *scope, const char *header_members)
{
    return test_plan_of(scope, test_subject_file(scope, (cf_fixture){0}), header_members);
}

static cf_tensor *tensor_of(const cmf_plan *plan, const char *name)
{
    return test_tensor(&(cf_tensors){(cf_tensor *)plan->tensors, plan->count, NULL}, name);
}

TEST(a_vision_tower_is_not_held_to_the_language_models_sizes)
{
    cmf_plan plan = small_model(scope, NULL);

    cf_tensor *const tensors = CF_NEW(scope, cf_tensor, plan.count + 1);

    plan.tensors = memcpy(tensors, plan.tensors, plan.count * sizeof *tensors);
    tensors[plan.count] = *tensor_of(&plan, "model.layers.0.mlp.up_proj.weight");
    tensors[plan.count++].name = "model.visual.blocks.0.mlp.down_proj.weight";
    assert_prints(test_conform(scope, "check", test_write_cmf(scope, "m.cmf", &plan)), 0, "conforming: yes");
}

TEST(a_merged_set_is_whole_but_a_renamed_shard_is_not)
{
    cmf_plan plan = small_model(scope, "'shard':{'no':1,'count':3}");
    const char *const merged = test_write_cmf(scope, "merged.cmf", &plan);

    assert_prints(test_conform(scope, "check", merged), 0, "cmf.shard.merged");
    assert_status(test_conform(scope, "forward", merged, "--tokens", "1"), 0);
    assert_prints(test_conform(scope, "check", test_write_cmf(scope, "m-00001-of-00003.cmf", &plan)), 1,
                  "are missing");
    assert_prints(test_conform(scope, "check", test_write_cmf(scope, "m-00001-of-00004.cmf", &plan)), 1,
                  "another name");
    plan.count /= 2;
    assert_prints(test_conform(scope, "check", test_write_cmf(scope, "half.cmf", &plan)), 1, "another name");
}

TEST(a_leftover_shard_of_another_build_is_named)
{
    cmf_plan first = small_model(scope, "'shard':{'no':1,'count':2}"),
             second = small_model(scope, "'shard':{'no':2,'count':2},'tokenizer_config':null");

    second.tensors += first.count /= 2;
    second.count -= first.count;
    second.vocab.size = 0;

    const char *const path = test_write_cmf(scope, "m-00001-of-00002.cmf", &first);
    const char *const sibling = cf_sprintf(scope, "%s/m-00002-of-00002.cmf", cf_path_folder(scope, path));
    assert_prints(test_conform(scope, "check", path), 1, "is missing: m-00002-of-00002.cmf");
    assert_prints(test_conform(scope, "check", path), 1, "this shard is a sound container");
    assert_int_equal(rename(test_write_cmf(scope, "m.cmf", &second), sibling), 0);
    assert_prints(test_conform(scope, "check", sibling), 0, "a swap of the same shape cannot be seen");
    cf_json_put_number((cJSON *)cf_json_get(second.header, "arch"), "rope_theta", 7);
    assert_int_equal(rename(test_write_cmf(scope, "m.cmf", &second), sibling), 0);
    assert_prints(test_conform(scope, "check", path), 1, "left over from another build");
}

TEST(a_faulty_configuration_is_no_fault_of_the_model)
{
    cf_buffer bytes = test_plain_file(scope, CF_P64, 1, 1);

    assert_complains(test_conform(scope, "forward", test_write_file(scope, "m.p64", cf_buffer_span(&bytes)),
                                  "--tokens", "1", "--config",
                                  test_write_text(scope, "config.json", "{\"hidden_size\":\"8\"}")),
                     2, "hidden_size is not a whole number");
}

TEST(a_skills_head_is_not_ignored_where_the_backbone_has_none)
{
    cmf_plan plan = small_model(scope, "'skills':[{'id':'s'}]");

    cf_json_put_bool((cJSON *)cf_json_get(plan.header, "arch"), "tie_word_embeddings", true);
    tensor_of(&plan, "lm_head.weight")->name = "skill.s.lm_head.weight";

    const char *const path = test_write_cmf(scope, "m.cmf", &plan);
    assert_status(test_conform(scope, "forward", path, "--tokens", "\xef\xbb\xbf[1, 2]\r\n"), 0);
    assert_complains(test_conform(scope, "forward", path, "--tokens", "1", "--skill", "s"), 2,
                     "skill.s.lm_head");
}

TEST(a_tokenizer_that_does_not_fit_leaves_the_model_in_doubt)
{
    cmf_plan plan = small_model(scope, "'tokenizer_config':{'bos_token_id':0,'eos_token_ids':[9999,5]}");

    plan.vocab = cf_span_of("{\"model\":{\"vocab\":{\"<s>\":0,\"</s>\":9999},\"merges\":[]}}");

    const char *const path = test_write_cmf(scope, "m.cmf", &plan);
    const cJSON *const shown =
        cf_json_get(test_printed(scope, test_conform(scope, "show", "--json", path), "header"), "vocabulary");
    const uint64_t rows = tensor_of(&plan, "model.embed_tokens.weight")->payload.rows;

    assert_prints(test_conform(scope, "check", path), 0, "runnable: doubtful");
    assert_int_equal(cf_json_uint(shown, "token_ids", 0), 10000);
    assert_int_equal(cf_json_uint(shown, "vocab_size", 0), rows);
    assert_int_equal(cf_json_uint(shown, "embedding_rows", 0), rows);
    assert_string_equal(cf_json_text(shown, "bos"), "0 \"<s>\"");
    assert_string_equal(cf_json_text(shown, "stops"), "9999 \"</s>\", 5 (no such token)");
}

TEST(a_section_without_a_hash_is_not_called_intact)
{
    cmf_plan plan = small_model(scope, "'section_hashes':null");

    plan.header_text = cf_span_of(cf_json_print(scope, plan.header));

    const test_result result = test_conform(scope, "check", test_write_cmf(scope, "m.cmf", &plan));
    assert_prints(result, 0, "intact: doubtful");
    assert_contains(result.out, "not checked: sections that have no hash");
}

TEST(a_mask_may_starve_a_layer_in_its_second_pass_alone)
{
    cmf_plan plan = small_model(scope, NULL);
    cJSON *const arch = (cJSON *)cf_json_get(plan.header, "arch");
    const uint64_t layers = cf_json_uint(arch, "num_layers", 0),
                   neurons = cf_json_uint(arch, "intermediate_size", 0);
    const uint64_t stride = cf_ceil_div(neurons, 8);
    uint8_t *const rows = memset(cf_alloc(scope, 2 * layers, stride), 1, (2 * layers - 1) * stride);
    const uint8_t every_layer = (uint8_t)((1 << layers) - 1);

    cf_json_put_uint(arch, "num_loops", 2);
    plan.masks =
        cmf_write_masks(scope, "m",
                        &(cmf_mask){.name = "m",
                                    .neurons = {rows, 2 * layers, neurons},
                                    .heads = {rows, layers, cf_json_uint(arch, "num_attention_heads", 0)},
                                    .gates = {&every_layer, 1, layers}},
                        1);
    assert_prints(test_conform(scope, "check", test_write_cmf(scope, "m.cmf", &plan)), 0,
                  "with no FFN neuron");
}

TEST(a_malformed_tokenizer_is_a_fault_only_for_text)
{
    cf_buffer bytes = {.scope = scope}, bare = test_plain_file(scope, CF_P64, 1, 1);

    p64_write(
        scope, &test_reference_ops, cf_output_memory(&bytes),
        &(p64_plan){.flags = P64_FLAG_LITTLE_ENDIAN, .page_size = 256, .tokenizer = cf_span_of("Q42X")});

    const char *const path = test_write_file(scope, "m.p64", cf_buffer_span(&bytes));
    assert_prints(test_conform(scope, "check", path), 0, "p64.tokenizer.magic");
    assert_complains(test_conform(scope, "tokenize", path, "a"), 1, "malformed");
    assert_complains(
        test_conform(scope, "tokenize", test_write_file(scope, "m.p64", cf_buffer_span(&bare)), "a"), 2,
        "ids only");
}

/* `forward` has more to print than a pipe holds, so it is still at work when its first byte has been read. */
TEST(a_file_cut_short_while_mapped_gives_no_verdict)
{
    static const char script[] = "{ head -c 1; : >\"$1\"; cat; } <\"$2\" >/dev/null & "
                                 "exec \"$0\" forward \"$1\" --tokens 1 --generate 100000 --no-stop >\"$2\"";
    const char *const pipe = test_fresh_path(scope, "output");

    assert_int_equal(mkfifo(pipe, 0600), 0);
    assert_complains(test_shell(scope, script, test_conform_path(),
                                test_case(scope, "p64/model-size/vocab/4133/forward")->file, pipe),
                     2, "cut short");
}
