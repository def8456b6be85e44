#include "base/file.h"
#include "base/text.h"
#include "reference/model/routing.h"
#include "tests/support/subject.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#define CALLS "WWWWSES" /* two tensors, the directory and the header, and only then the envelope */

static cf_span contents(cf_scope *scope, const char *path)
{
    cf_buffer copy = cf_buffer_of(scope, cf_file_map(scope, path));

    return cf_buffer_span(&copy);
}

static void assert_only_grew(cf_span before, cf_span after)
{
    assert_true(after.size >= before.size);
    assert_memory_equal(before.data + CMF_ENVELOPE_SIZE, after.data + CMF_ENVELOPE_SIZE,
                        before.size - CMF_ENVELOPE_SIZE);
}

TEST(a_skill_moves_no_earlier_byte_and_runs_as_its_donor)
{
    const char *const model = test_subject_file(scope, (cf_fixture){.has_masks = true});
    const char *const donors[] = {test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED}),
                                  test_subject_file(scope, (cf_fixture){.tuning = CF_ROWS_SWAPPED})};
    const char *const ids[] = {"first", "second"};

    for (size_t i = 0; i < CF_COUNT(ids); i++) {
        const cf_span before = contents(scope, model);
        const test_result added =
            test_conform(scope, "edit", "skill", model, "--id", ids[i], "--from", donors[i]);

        assert_contains(added.out, "replaces 2 tensors");
        assert_only_grew(before, contents(scope, model));
        test_assert_clean(scope, model);
        assert_true(test_logit_gap(scope, model, "--skill", ids[i], donors[i]) == 0);
        assert_true(test_logit_gap(scope, model, NULL, NULL, donors[i]) > 0.01);
    }

    const char *const compacted = test_fresh_path(scope, "compact.cmf");
    assert_contains(test_conform(scope, "edit", "compact", model, "-o", compacted).out, "smaller");
    assert_status(test_conform(scope, "diff", model, compacted), 0);
}

TEST(prompts_route_to_the_skill_that_was_fitted_to_them)
{
    static const char *const prompts[] = {"1,2,3,4\r\n\r\n 2, 3, 4, 5 \r\n1,3,5,2\r\n",
                                          "300,301,302\n303,301,300\n302,302,304\n"};
    const char *const model = test_subject_file(scope, (cf_fixture){0}), *const ids[] = {"low", "high"};
    const char *const donor = test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED});
    const cf_math math = cf_reference_math();

    for (size_t i = 0; i < CF_COUNT(ids); i++) {
        const char *const samples = test_write_text(scope, "prompts", prompts[i]);

        assert_contains(test_conform(scope, "edit", "skill", model, "--id", ids[i], "--from", donor,
                                     "--dtype", "q8_2f", "--tensors", "*.mlp.*", "--prompts", samples,
                                     "--measure", samples, "--ids")
                            .out,
                        "perplexity is");
    }
    test_assert_clean(scope, model);

    const cf_container *const file = test_load(scope, model);
    size_t count;
    const cf_skill_fit *const fits =
        cf_route(scope, &math, cf_model_load(scope, file, &(cf_model_options){0}), file->cmf,
                 (const uint32_t[]){303, 301, 300}, 3, &count);
    assert_int_equal(count, 2);
    assert_string_equal(fits[0].skill->id, "high");
    assert_int_equal(fits[0].skill->rank, 2);                 /* three points span a plane, */
    assert_true(fits[0].error < 2e-3 && fits[1].error > 0.1); /* and this is one of them */
    assert_non_null(cf_json_get(cf_json_get(fits[0].skill->record, "quality"), "overlaid"));
}

static test_result add_with_fault(cf_scope *scope, const char *model, const char *donor, const char *fault)
{
    const char *const faulty = CF_BUILD_DIR "/faulty";

    return test_program(scope, "env", cf_sprintf(scope, "FAULT=%s", fault), faulty, "edit", "skill", model,
                        "--id", "x", "--from", donor);
}

TEST(a_full_disk_or_a_kill_at_any_call_leaves_a_whole_model)
{
    const char *const donor = test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED});
    const cf_span original = contents(scope, test_subject_file(scope, (cf_fixture){.has_masks = true}));

    assert_string_equal(
        add_with_fault(scope, test_write_file(scope, "m.cmf", original), donor, "full 99").err, CALLS);
    for (size_t call = 1; call <= strlen(CALLS); call++)
        for (int kills = 0; kills < 2; kills++) {
            const char *const model = test_write_file(scope, "model.cmf", original);
            const test_result ended = add_with_fault(
                scope, model, donor, cf_sprintf(scope, "%s %zu", kills ? "kill" : "full", call));
            const bool is_committed = call == strlen(CALLS);

            assert_status(ended, kills ? 128 + SIGKILL : 2);
            assert_only_grew(original, contents(scope, model));
            if (!kills && call < strlen(CALLS) - 1)
                assert_true(cf_span_equal(original, contents(scope, model)));
            assert_int_equal(test_load(scope, model)->cmf->skill_count, is_committed);
            assert_status(test_conform(scope, "edit", "skill", model, "--id", "again", "--from", donor), 0);
            test_assert_clean(scope, model);
        }
}

TEST(a_refusal_changes_nothing)
{
    const char *const model = test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED, .holds_skill = true});
    const char *const tuned = test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED});
    const char *const untuned = test_subject_file(scope, (cf_fixture){0});
    const cf_span before = contents(scope, model);
    const char *const rows[][5] = {
        {"already has a skill", CF_FIXTURE_SKILL, tuned},
        {"without a dot", "a.b", tuned},
        {"no chosen tensor", "x", untuned},
        {"no chosen tensor", "x", tuned, "--tensors", "lm_head.*"},
        {"the backbone has no", "x", test_subject_file(scope, (cf_fixture){.is_qwen = true})},
        {"but the backbone's is", "x", test_subject_file(scope, (cf_fixture){.is_pruned = true})},
        {"no mask named", "x", tuned, "--task", "code"},
        {"holds no sample", "x", tuned, "--prompts", test_write_text(scope, "blank", " \n\n")},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        assert_contains(test_conform(scope, "edit", "skill", model, "--id", rows[i][1], "--from", rows[i][2],
                                     rows[i][3], rows[i][4])
                            .err,
                        rows[i][0]);
        assert_true(cf_span_equal(before, contents(scope, model)));
    }

    const int fd = open(model, O_RDONLY | O_CLOEXEC);
    assert_int_equal(flock(fd, LOCK_EX), 0);
    assert_contains(test_conform(scope, "edit", "skill", model, "--id", "x", "--from", tuned).err,
                    "another program");
    close(fd);
}
