/* Which skill the tokens belong to (CMF §9), and optionally each skill's error. */
#include "conformance/suite/operation.h"

#include "base/text.h"
#include "conformance/suite/forward/request.h"
#include "conformance/suite/forward/tolerance.h"
#include "reference/model/routing.h"

#include <math.h>

typedef struct {
    const cf_settings *settings;
    const cf_skill_fit *fits;
    size_t count;
    const char *winner;
} ranking;

typedef void skill_mistake(cmf_skill *skill, cf_model_request *request);

static ranking rank(cf_scope *scope, const cf_ops *ops, const cJSON *request, skill_mistake *mistake)
{
    cf_model_request *const r = cf_model_request_read(scope, ops, request);
    ranking result = {.settings = &r->model->settings};

    for (size_t i = 0; mistake && i < r->file->cmf->skill_count; i++)
        mistake(&r->file->cmf->skills[i], r);
    if (mistake && r->file->cmf->backbone)
        mistake(r->file->cmf->backbone, r);
    result.fits = cf_route(scope, &r->math, r->model, r->file->cmf, r->tokens, r->count, &result.count);
    result.winner =
        cf_why_backbone(r->file->cmf, result.fits, result.count) ? CMF_BACKBONE : result.fits[0].skill->id;
    return result;
}

static void put_ranking(cJSON *object, ranking r)
{
    cf_json_put_text(object, "skill", r.winner);

    cJSON *const errors = cf_json_put_object(object, "errors");
    for (size_t i = 0; i < r.count; i++)
        cf_json_append(errors, r.fits[i].skill->id, cJSON_CreateNumber(r.fits[i].error));
}

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    put_ranking(reply, rank(scope, ops, request, NULL));
}

/* E is a ratio of squares of hidden states, and is near 1 unless a skill's mean lies far off. */
static double magnitude(ranking r)
{
    return fmax(1, r.fits[r.count - 1].error);
}

static bool agrees(cf_scope *scope, ranking right, const cf_reply *reply, cf_mismatch *mismatch)
{
    const double tolerance = magnitude(right) * cf_relative_tolerance(right.settings, reply->arithmetic);
    const cJSON *const errors = cf_json_get(reply->body, "errors");
    const char *const winner = cf_json_text(reply->body, "skill");

    for (const cf_skill_fit *fit = right.fits; errors && fit < right.fits + right.count; fit++) {
        const double answer = cf_json_number(errors, fit->skill->id, NAN);

        *mismatch = (cf_mismatch){.expected = cf_sprintf(scope, "the error of %s is %.6g (within %.2g)",
                                                         fit->skill->id, fit->error, tolerance),
                                  .happened = cf_sprintf(scope, "it is %.6g", answer)};
        if (!(fabs(answer - fit->error) <= tolerance))
            return false;
    }
    *mismatch = (cf_mismatch){.expected = cf_sprintf(scope, "the skill %s", right.winner),
                              .happened = winner ? cf_sprintf(scope, "it chose %.80s", winner)
                                                 : "the reply names none"};
    return winner && strcmp(winner, right.winner) == 0;
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    return agrees(trial->scope, rank(trial->scope, trial->ops, trial->request, NULL), reply, mismatch);
}

static void ignore_basis(cmf_skill *skill, cf_model_request *r)
{
    (void)r;
    skill->rank = 0;
}

static void ignore_mean(cmf_skill *skill, cf_model_request *r)
{
    skill->mean = CF_NEW(r->scope, float, r->model->settings.hidden);
}

static void read_a_layer_early(cmf_skill *skill, cf_model_request *r)
{
    (void)r;
    skill->phi_layer -= skill->phi_layer > 0;
}

static const char *name_mistake(cf_trial *trial, const cf_reply *reply)
{
    static const struct {
        const char *name;
        skill_mistake *make;
    } mistakes[] = {
        {"the basis is ignored, so the error is the distance from the mean", ignore_basis},
        {"the skill's mean is not subtracted", ignore_mean},
        {"phi is taken from the input of phi_layer, not its output", read_a_layer_early},
    };
    cf_mismatch unused;

    /* Mistakes are named only if the reply has errors: the winner alone would fit too many of them. */
    for (size_t i = 0; cf_json_get(reply->body, "errors") && i < CF_COUNT(mistakes); i++)
        if (agrees(trial->scope, rank(trial->scope, trial->ops, trial->request, mistakes[i].make), reply,
                   &unused))
            return mistakes[i].name;
    return NULL;
}

static void export(cf_trial *trial, cJSON *entry)
{
    const ranking right = rank(trial->scope, trial->ops, trial->request, NULL);
    double tolerances[CF_ARITHMETIC_COUNT];

    for (size_t i = 0; i < CF_ARITHMETIC_COUNT; i++)
        tolerances[i] = magnitude(right) * cf_relative_tolerance(right.settings, (cf_arithmetic)i);
    put_ranking(cf_json_put_object(entry, "expected"), right);
    cf_export_tolerances(entry, tolerances);
}

const cf_operation cf_operation_route = {
    .name = "route", .serve = serve, .judge = judge, .name_mistake = name_mistake, .export = export};
