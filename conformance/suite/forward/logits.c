#include "conformance/suite/forward/logits.h"

#include "base/text.h"
#include "conformance/suite/forward/tolerance.h"
#include "producer/forward/record.h"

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

    if (mistake)
        cf_make_model_mistake(mistake, r);
    return cf_logit_table_of(r, trial->test->op == &cf_operation_mtp);
}

static size_t size_of(cf_logit_table table)
{
    return table.rows * table.vocab;
}

static double distance(cf_logit_table table, const float *answer)
{
    return cf_greatest_gap(table.values, answer, size_of(table));
}

static void describe(cf_scope *scope, cf_logit_table right, const float *answer, double tolerance,
                     cf_mismatch *mismatch)
{
    size_t first = 0;
    size_t wrong = 0;

    for (size_t i = size_of(right); i-- > 0;)
        if (!(fabs((double)answer[i] - right.values[i]) <= tolerance)) {
            first = i;
            wrong++;
        }
    mismatch->expected = cf_sprintf(scope, "at position %zu, logit %zu is %.6g (within %.2g)",
                                    first / right.vocab, first % right.vocab, right.values[first], tolerance);
    mismatch->happened = cf_sprintf(scope, "it is %.6g; %zu of %zu logits differ, by up to %.3g",
                                    answer[first], wrong, size_of(right), distance(right, answer));
}

typedef struct {
    float *values;
    size_t count;
    double tolerance;
} known_logits;

void cf_leave_logits(cf_trial *trial, cf_logit_table table, size_t rows, cf_arithmetic arithmetic)
{
    table.rows = rows;
    trial->expected = CF_COPY(
        trial->scope, &(known_logits){cf_copy(trial->scope, table.values, size_of(table) * sizeof(float)),
                                      size_of(table), cf_usual_tolerance(&table, arithmetic)});
}

bool cf_judge_logits(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const known_logits *const known = trial->expected;

    if (known && cf_greatest_gap(known->values, cf_trial_read_floats(trial, known->count), known->count) <=
                     known->tolerance)
        return true;

    const cf_logit_table right = cf_trial_logits(trial, NULL);
    const float *const answer = cf_trial_read_floats(trial, size_of(right));
    double *const errors = CF_NEW(trial->scope, double, right.rows);

    for (size_t row = 0; row < right.rows; row++)
        errors[row] =
            cf_greatest_gap(right.values + row * right.vocab, answer + row * right.vocab, right.vocab);

    const cf_logit_verdict verdict = cf_hold_to_logits(trial->test, &right, 0, errors, reply->arithmetic);
    if (!verdict.is_wrong)
        return true;
    describe(trial->scope, right, answer, verdict.tolerance, mismatch);
    mismatch->cannot_tell = verdict.cannot_tell;
    if (trial->test->may_refuse &&
        distance(cf_trial_logits(trial, &cf_keeping_to_the_text), answer) <= verdict.tolerance) {
        mismatch->happened =
            cf_sprintf(trial->scope, "%s, so the logits are wrong; it should refuse such a model",
                       cf_keeping_to_the_text.name);
        mismatch->lacks_feature = true;
    }
    return false;
}

/* Stress cases are skipped: a usual mistake shows on a small case too, where trying them all is quick. */
const char *cf_name_logit_mistake(cf_trial *trial, const cf_reply *reply)
{
    if (trial->test->is_stress)
        return NULL;

    const cf_logit_table right = cf_trial_logits(trial, NULL);
    const float *const answer = cf_trial_read_floats(trial, size_of(right));
    double least = cf_usual_tolerance(&right, reply->arithmetic);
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
    double tolerances[CF_ARITHMETIC_COUNT];

    for (size_t i = 0; i < CF_ARITHMETIC_COUNT; i++)
        tolerances[i] = cf_case_tolerance(trial->test, &right, 0, (cf_arithmetic)i);
    cf_trial_export_floats(trial, entry, right.values, size_of(right));
    cf_export_tolerances(entry, tolerances);
}
