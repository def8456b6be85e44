/* Holds every container case to our own parsers and clause tables, which were written apart from the cases.
 */
#include "base/file.h"
#include "base/parallel.h"
#include "base/random.h"
#include "base/text.h"
#include "conformance/formats/repair.h"
#include "conformance/runner/judge.h"
#include "conformance/suite/case.h"
#include "kernels/ops.h"
#include "tests/support/test.h"

#include <stdatomic.h>

typedef struct {
    const cf_suite *suite;
    atomic_size_t faults;
} survey;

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

static const char *fault_of(cf_trial *trial)
{
    const cf_case *const test = trial->test;
    cf_report *const report = cf_report_new(trial->scope, trial->file);
    const cf_reading reading = cf_case_reading(trial->test, trial->ops, CF_DEPTH_VERIFY);

    cf_container_read(trial->scope, report, test->format, cf_file_map(trial->scope, trial->file), &reading);

    const cf_finding *const stray = stray_finding(test, report);
    if (test->expect == CF_EXPECT_REJECT && !report->raised[test->clauses[0]])
        return stray ? cf_sprintf(trial->scope, "raises not its clause but %s",
                                  cf_finding_text(trial->scope, stray))
                     : "does not raise its clause";
    if (stray)
        return cf_sprintf(trial->scope, "also raises %s", cf_finding_text(trial->scope, stray));
    return agrees(test, cf_report_readers(report)) ? NULL : "is scored more strictly than its findings allow";
}

static void require_soundness(cf_scope *scope, void *test)
{
    const char *const fault = fault_of(cf_trial_build(scope, test, cf_folder_temporary(scope)));

    if (fault)
        cf_fail(CF_INVALID, "%s", fault);
}

static void examine(cf_scope *scratch, void *arg, size_t index)
{
    survey *const s = arg;
    cf_case *const test = &s->suite->cases[index];
    cf_error error;

    (void)scratch;
    if (cf_is_container_op(test->op) && cf_try(&error, require_soundness, test) != CF_OK) {
        print_error("%s: %s\n", test->id, error.message);
        s->faults++;
    }
}

TEST(each_case_breaks_its_own_clause_and_no_other)
{
    survey s = {.suite = cf_suite_load(scope)};

    cf_parallel(scope, cf_core_count(), s.suite->count, examine, &s);
    assert_int_equal(s.faults, 0);
}

static const char *build_case(cf_scope *scope, const cf_suite *suite, const char *id)
{
    return cf_trial_build(scope, cf_suite_find(suite, id), cf_folder_temporary(scope))->file;
}

TEST(the_base_models_pass_a_strict_check)
{
    static const char *const ids[] = {"p64/plain", "p64/small",     "p64/packed", "cmf/plain",  "cmf/masked",
                                      "cmf/full",  "cmf/defragged", "cmf/moe",    "cmf/skilled"};
    const cf_suite *const suite = cf_suite_load(scope);

    for (size_t i = 0; i < CF_COUNT(ids); i++)
        assert_status(test_conform(scope, "check", "--strict", build_case(scope, suite, ids[i])), 0);
}

TEST(repair_mends_any_damage_to_a_tensor_and_survives_any_other)
{
    const cf_suite *const suite = cf_suite_load(scope);
    const cf_ops ops = cf_fast_ops(1);
    cf_random random = {1};

    for (cf_format format = CF_P64; format <= CF_CMF; format++) {
        const cf_span sound =
            cf_file_map(scope, build_case(scope, suite, format == CF_P64 ? "p64/small" : "cmf/full"));
        const cf_tensors tensors = cf_container_load_bytes(scope, &ops, sound, CF_DEPTH_VERIFY)->tensors;

        for (size_t turn = 0; turn < 500; turn++) {
            cf_scope *const scratch = cf_scope_new(scope);
            const cf_tensor *const tensor = &tensors.items[turn % tensors.count];
            uint8_t *const bytes = memcpy(cf_alloc(scratch, sound.size, 1), sound.data, sound.size);

            bytes[tensor->offset + cf_random_below(&random, tensor->payload.size)] ^= 1;
            cf_repair_checksums(&ops, format, bytes, sound.size);
            cf_container_load_bytes(scratch, &ops, (cf_span){bytes, sound.size}, CF_DEPTH_VERIFY);
            cf_random_fill(&random, bytes + cf_random_below(&random, turn % 2 ? 128 : 2048), 1 + turn % 8);
            cf_repair_checksums(&ops, format, bytes,
                                turn % 3 ? sound.size : cf_random_below(&random, sound.size));
            cf_scope_free(scratch);
        }
    }
}
