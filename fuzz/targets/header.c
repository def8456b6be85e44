/* A CMF file's header JSON, and the model settings that are read from it. */
#include "fuzz/properties.h"
#include "validator/runnable.h"

static void run(cf_scope *scope, cf_span input)
{
    const cf_container *const file = fuzz_read_container(scope, CF_CMF, input);
    cf_report *const report = cf_report_new(scope, "input");
    cf_json_fault fault;

    if (!file->is_accepted)
        return;
    FUZZ_ASSERT(cf_json_parse(scope, cf_span_of(cf_json_print(scope, file->cmf->header)), &fault) != NULL);
    cf_check_runnable(scope, report, file, NULL);
    FUZZ_ASSERT(report->totals[CF_ERROR] == 0);
    fuzz_note_clauses(report);
}

static void mutate(fuzz_mutator *m, cf_buffer *input)
{
    fuzz_mutate_section(m, input, CMF_HEADER);
}

const fuzz_target fuzz_target_header = {"header", .run = run, .mutate = mutate, .formats = 1 << CF_CMF};
