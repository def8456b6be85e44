#include "producer/write/cmf.h"

#include "base/text.h"
#include "tests/support/subject.h"

static const uint8_t neurons[24] = {[0] = 1, [8] = 0x80, [16] = 2}, heads[] = {0x5, 0x8},
                     gates[] = {0x3, 0x2}, experts[] = {0x3, 0x6};

/* Over two layers of 96 neurons, 4 heads and 3 experts. */
static const cmf_mask masks[] = {
    {.name = "both",
     .task_id = 7,
     .neurons = {neurons, 2, 96},
     .heads = {heads, 2, 4},
     .gates = {gates, 1, 2}},
    {.name = "second",
     .task_id = 9,
     .neurons = {neurons, 2, 96},
     .heads = {heads, 2, 4},
     .gates = {gates + 1, 1, 2},
     .experts = {experts, 2, 3}},
};

TEST(the_index_lists_the_groups_and_heads_of_each_live_layer)
{
    static const uint32_t words[] = {
        3, 0,                                /* entries, reserved */
        7, 0, 2, 2, 0 | 2 << 16, 0 | 2 << 8, /* task, layer, the two counts, groups, heads */
        7, 1, 1, 1, 1 | 3 << 16, 9,          1, 1, 1, 1 | 3 << 16,
    };

    assert_true(
        cf_span_equal(cmf_write_index(scope, masks, 2), (cf_span){(const uint8_t *)words, sizeof words}));
}

static const cJSON *meta_of(cf_scope *scope, cf_span section)
{
    return test_parse_json(scope,
                           cf_text_from_bytes(scope, cf_slice(section, 8, cf_load_u32(section.data + 4))));
}

TEST(a_mask_keeps_its_record_but_for_what_its_bits_decide)
{
    static const uint8_t all[] = {0xff};
    cmf_mask mask = masks[0];

    mask.meta = test_parse_json(
        scope, "{\"sparsity\":0.5,\"priority\":\"Primary\",\"has_expert_fields\":true,\"x\":1}");

    const cJSON *const meta = meta_of(scope, cmf_write_masks(scope, NULL, &mask, 1));
    const cJSON *record = cf_json_get(meta, "masks")->child;
    assert_string_equal(cf_json_text(meta, "default_task"), "both");
    assert_string_equal(cf_json_text(record, "priority"), "Primary");
    assert_true(cf_json_number(record, "sparsity", 0) == 0.5 && cf_json_uint(record, "x", 0) == 1);
    assert_true(cJSON_IsFalse(cf_json_get(record, "has_expert_fields")));

    mask =
        (cmf_mask){.name = "dense", .neurons = {all, 1, 8}, .heads = {all, 1, 8}, .gates = {gates + 1, 1, 2}};
    record = cf_json_get(meta_of(scope, cmf_write_masks(scope, NULL, &mask, 1)), "masks")->child;
    assert_true(cf_json_number(record, "sparsity", 1) == 0);
    assert_string_equal(cf_json_text(meta_of(scope, cmf_write_masks(scope, NULL, NULL, 0)), "default_task"),
                        "general");
}

TEST(a_file_reads_back_whatever_the_order_of_its_sections)
{
    const char *const path = test_convert(scope, test_llama_folder(scope), "m.cmf", "q8_2f");
    cmf_section order[] = {CMF_HEADER, CMF_DIRECTORY, CMF_DATA, CMF_MASKS, CMF_VOCAB, CMF_INDEX};
    cmf_plan plan = test_plan_of(scope, path, NULL);
    cf_random random = {3};

    plan.masks = cmf_write_masks(scope, "second", masks, 2);
    plan.index = cmf_write_index(scope, masks, 2);
    plan.order = order;
    cf_json_put_uint(cf_json_put_object(cJSON_GetObjectItem(plan.header, "arch"), "moe"), "num_experts", 3);
    for (int round = 0; round < 20; round++) {
        const size_t moved = cf_random_below(&random, CMF_SECTION_COUNT);
        const cmf_section first = order[0];
        cf_buffer bytes = {.scope = scope};

        order[0] = order[moved];
        order[moved] = first;
        plan.gap_before[first] = cf_random_below(&random, 5000);
        cmf_write(scope, &test_reference_ops, cf_output_memory(&bytes), &plan);

        const cf_container *const file =
            cf_container_load_bytes(scope, &test_reference_ops, cf_buffer_span(&bytes), CF_DEPTH_VERIFY);
        assert_int_equal(file->cmf->features,
                         CMF_FEATURE_TENSOR_DIR | CMF_FEATURE_MASKS | CMF_FEATURE_QUANT_2F);
        assert_memory_equal(file->cmf->masks[1].experts.data, experts, sizeof experts);
        assert_true(
            cf_span_equal(cf_tensor_bytes(&file->tensors.items[20]), cf_tensor_bytes(&plan.tensors[20])));
        assert_int_equal(cmf_write_masks(scope, "second", file->cmf->masks, 2).size, plan.masks.size);
    }
}

TEST(loops_and_skill_records_bring_their_feature_bits)
{
    const cJSON *const header =
        test_parse_json(scope, "{\"arch\":{\"num_loops\":2},\"skills\":[{},{\"base_dir_hash\":\"0\"}]}");

    assert_int_equal(cmf_features(header, NULL, 0, false), 0x41);
    assert_int_equal(cmf_features(header, NULL, 0, true), 0x63);
}
