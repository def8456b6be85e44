#include "conformance/inference/logits.h"

#include "base/text.h"
#include "conformance/case.h"
#include "conformance/inference/tolerance.h"
#include "reference/model/record.h"

#include <math.h>

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, const cf_recording *recording)
{
    const cf_model_request *const r = cf_model_request_read(scope, ops, request);

    cf_infer_recorded(scope, &r->math, r->model, (cf_inference){.tokens = r->tokens, .count = r->count},
                      recording);
}

void cf_serve_logits(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    serve(scope, ops, request,
          &(cf_recording){.logits = cf_request_text(request, "out"), .is_disposable = true});
}

void cf_serve_draft_logits(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    serve(scope, ops, request,
          &(cf_recording){.drafts = cf_request_text(request, "out"), .is_disposable = true});
}

cf_logit_table cf_trial_logits(cf_trial *trial, const cf_model_mistake *mistake)
{
    cf_model_request *const r = cf_model_request_read(trial->scope, trial->ops, trial->request);
    const bool is_draft = trial->test->op == &cf_operation_mtp;

    if (mistake)
        mistake->make(r);
    return (cf_logit_table){
        (is_draft ? cf_draft_logits : cf_logits)(r->scope, &r->math, r->model, r->tokens, r->count),
        r->count - is_draft, r->model->settings.vocab, &r->model->settings};
}

static size_t size_of(cf_logit_table table)
{
    return table.rows * table.vocab;
}

static double tolerance_of(cf_logit_table table, cf_arithmetic arithmetic)
{
    return cf_root_mean_square(table.values, size_of(table)) *
           cf_relative_tolerance(table.settings, arithmetic);
}

static double distance(cf_logit_table table, const float *answer)
{
    return cf_greatest_gap(table.values, answer, size_of(table));
}

bool cf_judge_logits(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_logit_table right = cf_trial_logits(trial, NULL);
    const float *const answer = cf_trial_read_floats(trial, size_of(right));
    const double tolerance = tolerance_of(right, reply->arithmetic);
    size_t first = 0, wrong = 0;

    for (size_t i = size_of(right); i-- > 0;)
        if (!(fabs((double)answer[i] - right.values[i]) <= tolerance)) {
            first = i;
            wrong++;
        }
    if (wrong == 0)
        return true;

    mismatch->expected = cf_sprintf(trial->scope, "at position %zu, logit %zu is %.6g (within %.2g)",
                                    first / right.vocab, first % right.vocab, right.values[first], tolerance);
    mismatch->happened = cf_sprintf(trial->scope, "it is %.6g; %zu of %zu logits differ, by up to %.3g",
                                    answer[first], wrong, size_of(right), distance(right, answer));
    if (trial->test->may_refuse &&
        distance(cf_trial_logits(trial, &cf_keeping_to_the_text), answer) <= tolerance) {
        mismatch->happened =
            cf_sprintf(trial->scope, "%s, so the logits are wrong; it should refuse such a model",
                       cf_keeping_to_the_text.name);
        mismatch->lacks_feature = true;
    }
    return false;
}

const char *cf_name_logit_mistake(cf_trial *trial, const cf_reply *reply)
{
    const cf_logit_table right = cf_trial_logits(trial, NULL);
    const float *const answer = cf_trial_read_floats(trial, size_of(right));
    double least = tolerance_of(right, reply->arithmetic);
    const char *name = NULL;

    for (const cf_model_mistake *const *family = cf_model_mistakes; *family; family++)
        for (const cf_model_mistake *mistake = *family; mistake->name; mistake++) {
            const double gap = distance(cf_trial_logits(trial, mistake), answer);

            if (gap < least) {
                least = gap;
                name = mistake->name;
            }
        }
    return name;
}

void cf_export_logits(cf_trial *trial, cJSON *entry)
{
    const cf_logit_table right = cf_trial_logits(trial, NULL);

    cf_trial_export_floats(trial, entry, right.values, size_of(right));
    cf_export_tolerances(entry, right.settings, cf_root_mean_square(right.values, size_of(right)));
}
