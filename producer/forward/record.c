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
        r.logits = cf_array_begin(scope, to->logits, (uint64_t[]){job.count, model->settings.vocab}, 2);
    if (to->drafts)
        r.drafts = cf_array_begin(scope, to->drafts, (uint64_t[]){job.count - 1, model->settings.vocab}, 2);
    if (to->trace)
        r.trace = cf_trace_new(scope, to->trace, model, job.count);

    const cf_inferred result = cf_infer(scope, math, model, &job);
    if (r.logits)
        commit(r.logits);
    if (r.drafts)
        commit(r.drafts);
    return result;
}
