#include "validator/runnable.h"

#include "reference/model/model.h"
#include "sources/source.h"
#include "validator/format.h"

#include <math.h>

enum { NORM_SAMPLE = 4096, NORMS_READ = 1024 };

typedef struct {
    size_t norms, around_zero, around_one;
} norm_votes;

/* Trained norms drift far from where they began, so only one that has plainly not drifted is evidence. A
 * plain norm with a small mean is common, but hardly any of its weights are negative. */
static void vote(norm_votes *votes, const cf_weight *norm)
{
    const cf_payload *const payload = &norm->tensor->payload;
    const size_t count = cf_min(payload->cols, NORM_SAMPLE);
    float weights[NORM_SAMPLE];
    double mean = 0;
    size_t positive = 0;

    payload->dtype->decode(weights, payload, 0, count);
    for (size_t i = 0; i < count; i++) {
        mean += weights[i] / (double)count;
        positive += weights[i] > 0;
    }
    votes->norms++;
    votes->around_zero += fabs(mean) < 0.3 && 5 * positive <= 4 * count;
    votes->around_one += fabs(mean - 1) < 0.3;
}

static void check_norm_means(cf_report *report, const cf_model *model)
{
    const bool adds_one = model->settings.norm_style == CF_NORM_PLUS_ONE;
    norm_votes votes = {0};

    vote(&votes, &model->norm);
    for (size_t i = 0; i < model->settings.layers && votes.norms < NORMS_READ; i++) {
        vote(&votes, &model->layers[i].mixer_norm);
        vote(&votes, &model->layers[i].ffn_norm);
    }

    const size_t against = adds_one ? votes.around_one : votes.around_zero;
    CF_CHECK(report, MODEL_NORM_MEANS, cf_at(CF_NOWHERE, "norm_style"), 5 * against < 4 * votes.norms,
             "%zu of %zu norms have weights around %s", against, votes.norms,
             adds_one
                 ? "1, yet norm_style gemma adds 1 to them: the one is probably added twice"
                 : "0, yet they are applied as they are: they probably suit norm_style gemma, which adds 1");
}

/* Ids may still be run, but text gives ids that have no row, or none at all. */
static bool fails_on_text(const cf_report *report, const cf_validator_row *row)
{
    const cf_clause_set common = CF_CLAUSE_SET(FILE_TOKENIZER_ROWS, FILE_TOKENIZER_SPECIAL_IDS,
                                               FILE_TOKENIZER_USABLE, FILE_TOKENIZER_MERGES);

    return cf_report_has_any(report, common) || cf_report_has_any(report, row->tokenizer_faults);
}

static cf_runnable judge_model(cf_scope *scope, cf_report *report, const cf_container *file,
                               const cf_model_claims *claims)
{
    /* No format prescribes a set of tensors: only a file that has some of a model's is held to the rest, or
     * one that declares layers and has no tensor that could be of anything else. */
    if (!claims->has_model_tensors && !(file->tensors.count == 0 && claims->layers > 0))
        return CF_NOT_A_MODEL;

    const cf_model *const model = cf_model_bind(
        scope, report, file, &(cf_model_options){.given = cf_given_settings_for(scope, file, NULL)});

    if (model) {
        check_norm_means(report, model);
        for (size_t i = 0; i < model->assumption_count; i++)
            CF_RAISE(report, MODEL_ASSUMED, cf_at(CF_NOWHERE, NULL), "running it assumes that %s",
                     model->assumptions[i]);
        return CF_RUNNABLE;
    }
    if (report->raised[CMF_MODEL_PARTIAL] || claims->is_other_kind)
        return CF_NOT_A_MODEL;
    return cf_obstacle_status(report) == CF_INVALID ? CF_NOT_RUNNABLE : CF_RUNNABLE_UNKNOWN;
}

cf_runnable cf_check_runnable(cf_scope *scope, cf_report *report, const cf_container *file,
                              const cf_early_tokenizer *early)
{
    CF_SCRATCH(scratch, scope);
    const cf_validator_row *const row = cf_validator_row_of(file->format);
    const cf_model_claims claims = row->claims(file);
    const cf_runnable verdict = judge_model(scratch, report, file, &claims);

    if (!report->raised[CMF_MODEL_PARTIAL] || !claims.is_later_shard)
        cf_check_tokenizer(scratch, report, file, claims.embedding_rows, early);
    return verdict == CF_RUNNABLE && fails_on_text(report, row) ? CF_RUNNABLE_ON_IDS : verdict;
}
