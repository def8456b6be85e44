/* All of `conform check` on one file: value scan, runnability and diagnosis, with a report that is JSON. */
#include "validator/check.h"
#include "fuzz/properties.h"
#include "kernels/ops.h"

static void run(cf_scope *scope, cf_span input)
{
    const cf_ops ops = cf_fast_ops(1);
    const cf_verdict verdict = cf_check_bytes(scope, "input", input, &(cf_check_options){.ops = &ops});
    cJSON *const entry = cf_json_new_object(scope);
    cf_json_fault fault;

    fuzz_note_clauses(verdict.report);
    FUZZ_ASSERT(verdict.has_passed == (verdict.report->totals[CF_ERROR] == 0));
    FUZZ_ASSERT(!verdict.has_passed || verdict.container->is_accepted);
    cf_verdict_describe(&verdict, entry);
    FUZZ_ASSERT(cf_json_check(cf_span_of(cf_json_print(scope, entry)), &fault));
}

const fuzz_target fuzz_target_check = {"check", .run = run, .mutate = fuzz_mutate_container,
                                       .formats = FUZZ_EVERY_FORMAT};
