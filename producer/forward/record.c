#include "producer/forward/record.h"

#include "base/npy.h"
#include "producer/forward/trace.h"

typedef struct {
    cf_output *logits, *drafts;
    cf_trace *trace;
    cf_observer callers;
} recorder;

static void record(void *arg, const cf_step_rows *step)
{
    const recorder *const r = arg;

    if (r->logits && step->kind == CF_STEP_LOGITS)
        cf_output_append(r->logits, cf_step_bytes(step));
    if (step->kind == CF_STEP_DRAFT_LOGITS)
        cf_output_append(r->drafts, cf_step_bytes(step));
    if (r->trace)
        cf_trace_record(r->trace, step);
    if (r->callers.see)
        r->callers.see(r->callers.arg, step);
}

static cf_output *begin_table(cf_scope *scope, const cf_recording *to, const char *path, uint64_t rows,
                              uint64_t vocab)
{
    return to->is_disposable ? cf_output_scratch(scope, path)
                             : cf_array_begin(scope, path, (uint64_t[]){rows, vocab}, 2);
}

cf_inferred cf_infer_recorded(cf_scope *scope, const cf_math *math, const cf_model *model, cf_inference job,
                              const cf_recording *to)
{
    void (*const commit)(cf_output *) = to->is_disposable ? cf_output_commit_unsynced : cf_output_commit;
    recorder r = {.callers = job.observer};

    job.observer = (cf_observer){record, &r};
    job.wants_all_logits = to->logits || to->trace;
    job.wants_drafts = to->drafts;
    cf_require_feasible(model, &job); /* before an earlier trace is cleared away */
    if (to->logits)
        r.logits = begin_table(scope, to, to->logits, job.count, model->settings.vocab);
    if (to->drafts)
        r.drafts = begin_table(scope, to, to->drafts, job.count - 1, model->settings.vocab);
    if (to->trace)
        r.trace = cf_trace_new(scope, to->trace, model, job.count);

    const cf_inferred result = cf_infer(scope, math, model, &job);
    if (r.logits)
        commit(r.logits);
    if (r.drafts)
        commit(r.drafts);
    return result;
}
