/* Holds every container case to our own parsers and clause tables, which were written apart from the cases.
 */
#include "tests/support/cases.h"
#include "base/file.h"
#include "base/random.h"
#include "conformance/formats/repair.h"
#include "conformance/runner/judge.h"
#include "conformance/suite/case.h"
#include "tests/support/test.h"

static const cf_finding *stray_finding(const cf_case *test, const cf_report *report)
{
    /* A valid file must give a strict reader nothing to object to. */
    const bool is_valid = test->expect == CF_EXPECT_ACCEPT && test->profile->is_container;

    for (size_t i = 0; i < report->finding_count; i++) {
        const cf_clause_id clause = report->findings[i].clause;

        if (is_valid ? cf_clauses[clause].severity >= CF_WARNING
                     : cf_clauses[clause].severity == CF_ERROR && !cf_case_tests(test, clause))
            return &report->findings[i];
    }
    return NULL;
}

static bool agrees(const cf_case *test, cf_readers readers)
{
    if (test->expect == CF_EXPECT_REJECT)
        return readers >=
               (test->op == &cf_operation_verify ? CF_READERS_REJECT_ON_VERIFY : CF_READERS_REJECT);
    /* A case may leave unscored what the tables would score, but never the reverse. */
    return test->expect == CF_EXPECT_EITHER ||
           readers <= (test->profile->is_container ? CF_READERS_ACCEPT : CF_READERS_EITHER);
}

static void require_soundness(cf_trial *trial)
{
    const cf_case *const test = trial->test;
    const cf_report *const report = cf_trial_parse(trial, test->edition, CF_DEPTH_VERIFY);
    const cf_finding *const stray = stray_finding(test, report);
    if (stray)
        cf_fail(CF_INVALID, "raises %s", cf_finding_text(trial->scope, stray));
    if (test->expect == CF_EXPECT_REJECT && !report->raised[test->clauses[0]])
        cf_fail(CF_INVALID, "does not raise its clause");
    if (!agrees(test, cf_report_readers(report)))
        cf_fail(CF_INVALID, "is scored more strictly than its findings allow");
}

static bool is_container_case(const cf_case *test)
{
    return cf_is_container_op(test->op);
}

TEST(each_case_breaks_its_own_clause_and_no_other)
{
    test_each_case(scope, is_container_case, require_soundness);
}

TEST(the_base_models_pass_a_strict_check)
{
    static const char *const ids[] = {"p64/plain", "p64/small",     "p64/packed", "cmf/plain",  "cmf/masked",
                                      "cmf/full",  "cmf/defragged", "cmf/moe",    "cmf/skilled"};

    for (size_t i = 0; i < CF_COUNT(ids); i++)
        assert_status(test_conform(scope, "check", "--strict", test_case(scope, ids[i])->file), 0);
}

TEST(repair_mends_any_damage_to_a_tensor_and_survives_any_other)
{
    cf_random random = {1};

    for (cf_format format = CF_P64; format <= CF_CMF; format++) {
        const cf_span sound =
            cf_file_map(scope, test_case(scope, format == CF_P64 ? "p64/small" : "cmf/full")->file);
        const cf_tensors tensors =
            cf_container_load_bytes(scope, &test_fast_ops, sound, CF_DEPTH_VERIFY)->tensors;

        for (size_t turn = 0; turn < 500; turn++) {
            CF_SCRATCH(scratch, scope);
            const cf_tensor *const tensor = &tensors.items[turn % tensors.count];
            uint8_t *const bytes = cf_copy(scratch, sound.data, sound.size);

            bytes[tensor->offset + cf_random_below(&random, tensor->payload.size)] ^= 1;
            cf_repair_checksums(&test_fast_ops, format, bytes, sound.size);
            cf_container_load_bytes(scratch, &test_fast_ops, (cf_span){bytes, sound.size}, CF_DEPTH_VERIFY);
            cf_random_fill(&random, bytes + cf_random_below(&random, turn % 2 ? 128 : 2048), 1 + turn % 8);
            cf_repair_checksums(&test_fast_ops, format, bytes,
                                turn % 3 ? sound.size : cf_random_below(&random, sound.size));
        }
    }
}
