#include "base/file.h"
#include "base/text.h"
#include "tests/support/subject.h"

#include <math.h>

static const char *with_mask(cf_scope *scope, const char *model, const char *rules)
{
    const char *const out = test_make(scope, "masked.cmf", "edit", "mask", model, "--name", "mine", "--rules",
                                      test_write_text(scope, "rules", rules));

    test_assert_clean(scope, out);
    return out;
}

static const char *defragged(cf_scope *scope, const char *model, const char *option, const char *value)
{
    const char *const out = test_make(scope, "cut.cmf", "edit", "defrag", model, option, value);

    test_assert_clean(scope, out);
    return out;
}

static const char *hex_of(cf_scope *scope, cmf_bits bits)
{
    return cf_hex(scope, (cf_span){bits.data, cmf_bits_size(bits)});
}

TEST(rules_are_read_as_people_type_them)
{
    static const char *const spellings[] = {
        "keep neurons 0-7, 12 in layer 1\nkeep neurons 95 in layer 1\ndrop neuron 1\ndrop heads 0,2 in "
        "layers 1\ndrop layer 0\n",
        "\xef\xbb\xbf# mine\r\n\r\n Drop  Neurons 1 in layers ALL \r\n\tKEEP neurons 0 - 7 12, 95, in layer "
        "1 # why\r\n"
        "drop head 0 2 in layer 1..1\rkeep layers 1",
    };
    const char *const model = test_subject_file(scope, (cf_fixture){.has_masks = true});

    for (size_t i = 0; i < CF_COUNT(spellings); i++) {
        const cmf_file *const file = test_load(scope, with_mask(scope, model, spellings[i]))->cmf;
        const cmf_mask *const mask = cmf_find_mask(file, "mine");

        assert_int_equal(file->mask_count, 3);
        assert_string_equal(file->default_task, "general");
        assert_string_equal(hex_of(scope, mask->neurons), "fdffffffffffffffffffffff"
                                                          "fd1000000000000000000080");
        assert_string_equal(hex_of(scope, mask->heads), "0f0a");
        assert_string_equal(hex_of(scope, mask->gates), "02");
        assert_false(mask->is_measured);
    }
}

TEST(a_bad_rule_is_named_with_its_line)
{
    static const char *const rows[][2] = {
        {"# nothing", "holds no rule"},
        {"\nkepe neurons 1", ":2: expected keep or drop"},
        {"drop nerons 1", "expected neurons, heads"},
        {"drop heads", "expected a number before the end"},
        {"drop heads 3-1", "ends before it starts"},
        {"drop heads 1.5", "expected the end of the rule"},
        {"drop heads 4", "there is no head 4"},
        {"drop heads 1 in layer 99999999999999999999", "there is no layer"},
        {"drop heads 1 in pass 0", "for neurons"},
        {"drop neurons 1 in pass 1", "there is no pass 1"},
        {"drop experts 1", "has experts"},
        {"drop heads all in layer 1", "leaves layer 1 with no head"},
    };
    const char *const model = test_subject_file(scope, (cf_fixture){0});
    const char *const out = test_fresh_path(scope, "out.cmf");

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_contains(
            test_conform(scope, "edit", "mask", model, "--name", "x", "--rule", rows[i][0], "-o", out).err,
            rows[i][1]);
    assert_false(cf_path_exists(out));
}

TEST(quality_is_the_ratio_of_measured_perplexities)
{
    const char *const model = test_subject_file(scope, (cf_fixture){0});
    const char *const out =
        test_make(scope, "out.cmf", "edit", "mask", model, "--name", "x", "--rule", "drop layer 1", "--ids",
                  "--measure", test_write_text(scope, "held-out", "5 9\n"));
    const cf_span row =
        cf_file_map(scope, test_make(scope, "logits", "forward", out, "--task", "x", "--tokens", "5"));
    const cJSON *const quality = cf_json_get(test_load(scope, out)->cmf->masks[0].meta, "quality");
    double masked = 0;
    for (size_t at = 0; at < row.size; at += sizeof(float))
        masked += exp((double)cf_load_f32(row.data + at) - cf_load_f32(row.data + 9 * sizeof(float)));
    assert_float_equal(
        cf_json_number(quality, "baseline_dense", 0) / cf_json_number(quality, "value", 0) / masked, 1, 1e-3);
    assert_true(cf_json_number(quality, "value", 1) != 1);
}

TEST(masked_equals_defragged)
{
    static const struct {
        cf_fixture subject;
        float tolerance; /* rounding; or, of logits near 1, what eight bits lose */
    } rows[] = {
        {{.has_masks = true}, 1e-5f},
        {{.has_masks = true, .tuning = CF_TUNED, .holds_skill = true}, 1e-5f},
        {{.has_masks = true, .has_experts = true}, 1e-5f},
        {{.has_masks = true, .has_experts = true, .dtype = &cmf_q4_tiled}, 1e-5f},
        {{.has_masks = true, .dtype = &cmf_q8_row}, 0.1f},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const model = test_subject_file(scope, rows[i].subject);
        const char *const cut = defragged(scope, model, "--task", CF_FIXTURE_TASK);

        assert_true(test_logit_gap(scope, model, "--task", CF_FIXTURE_TASK, cut) <= rows[i].tolerance);
        assert_true(test_logit_gap(scope, model, NULL, NULL, cut) > 0.5f);
    }
}

TEST(a_narrowed_down_proj_falls_back_to_q8_2f)
{
    static const cf_dtype *const dtypes[] = {&cmf_q4_block, &cmf_q4_tiled, &cmf_vbit_ro};

    for (size_t i = 0; i < CF_COUNT(dtypes); i++) {
        const char *const model =
            test_subject_file(scope, (cf_fixture){.has_masks = true, .dtype = dtypes[i]});
        const cf_tensors *const cut =
            &test_load(scope, defragged(scope, model, "--task", CF_FIXTURE_TASK))->tensors;

        assert_ptr_equal(cf_tensors_find(cut, "model.layers.0.mlp.down_proj.weight")->payload.dtype,
                         dtypes[i]);
        assert_ptr_equal(cf_tensors_find(cut, "model.layers.1.mlp.down_proj.weight")->payload.dtype,
                         &cmf_q8_2f);
    }
}

TEST(experts_that_a_text_never_uses_can_go_without_a_change)
{
    const char *const model = test_subject_file(scope, (cf_fixture){.has_experts = true});
    const char *const out = test_fresh_path(scope, "out.cmf");

    assert_contains(test_conform(scope, "edit", "defrag", model, "--ids", "--calibrate",
                                 test_write_text(scope, "ids", "7"), "--cover", "1", "-o", out)
                        .out,
                    "kept 4 of 12 experts");
    assert_true(test_gap(test_forward(scope, model, "7", "--engine", "fast"),
                         test_forward(scope, out, "7", "--engine", "fast")) <= 1e-5);
}

TEST(bad_counts_are_refused)
{
    static const char *const rows[][2] = {
        {"{\"0\":[1,2,3]}", "has 6 experts"},
        {"{\"2\":[1,2,3,4,5,6]}", "has 2 layers"},
        {"{\"first\":[]}", "not the number of a layer"},
        {"{\"0\":[],\"0\":[]}", "twice"},
        {"[[1,2,3,4,5,-6]]", "expert 5 in layer 0"},
        {"[[0,0,0,0,0,0],[]]", "counts nothing"},
        {"{\n\"0\": 1 2 3}", ":2: not JSON"},
    };
    const char *const model = test_subject_file(scope, (cf_fixture){.has_experts = true});

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_contains(test_try_making(scope, "out.cmf", "edit", "defrag", model, "--counts",
                                        test_write_text(scope, "counts", rows[i][0]))
                            .err,
                        rows[i][1]);
}

TEST(what_shapes_cannot_express_is_refused)
{
    const char *const looped =
        test_copy_with_arch(scope, test_subject_file(scope, (cf_fixture){0}), "'num_loops':2");
    const char *const out = test_fresh_path(scope, "out.cmf");
    static const char *const rows[][2] = {{"drop neurons 3 in pass 1", "between the passes"},
                                          {"drop head 1 in layer 0", "some of its heads"},
                                          {"keep layers all", "nothing to cut"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_contains(test_conform(scope, "edit", "defrag", with_mask(scope, looped, rows[i][0]), "--task",
                                     "mine", "-o", out)
                            .err,
                        rows[i][1]);

    const char *const cut = defragged(scope, looped, "--rule", "drop neurons 3");
    assert_true(test_logit_gap(scope, with_mask(scope, looped, "drop neurons 3"), "--task", "mine", cut) <=
                1e-5f);
    assert_contains(
        test_conform(scope, "edit", "mask", cut, "--name", "x", "--rule", "drop layer 0", "-o", out).err,
        "no masks");
}
