#include "conformance/suite/writers/output.h"

#include "base/file.h"
#include "conformance/formats/format.h"
#include "validator/check.h"
#include "validator/diff/rows.h"

cf_edit *cf_request_edit(cf_scope *scope, const cf_ops *ops, const cJSON *request)
{
    return CF_COPY(scope, &(cf_edit){.scope = scope, .ops = ops, .out = cf_request_text(request, "out")});
}

void cf_require_written(const char *path)
{
    struct stat info;

    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        cf_fail(CF_INVALID, "it wrote no file named %s", cf_path_name(path));
}

/* A converter gets its very source and no samples here, so neither calibration nor an unseen step excuses a
 * value that is beyond the bound of a fine dtype. */
static void require_plain_rounding(const cf_trial *trial, const cf_container *written, const char *source)
{
    cf_diff diff = {.scope = trial->scope,
                    .a = cf_source_open(trial->scope, trial->ops, source, CF_DEPTH_OPEN),
                    .b = cf_source_of_container(trial->scope, written),
                    .kinship = CF_B_FROM_A,
                    .labels = {"the source", "the file"}};

    cf_diff_tensors(&diff, trial->ops);
    for (const cf_tensor_pair *pair = diff.tensors; pair < diff.tensors + diff.tensor_count; pair++)
        if (pair->verdict == CF_IN_DOUBT && cf_row_rule_for(pair) == CF_FINE)
            cf_fail(CF_INVALID,
                    "what it wrote is at fault: %" PRIu64 " values of %s are beyond the bound of %s (%s)",
                    pair->errors.beyond, pair->name, cf_view_dtype(pair->b)->name,
                    cf_clauses[cf_suite_format_of(written->format)->clauses.parity_values].id);
}

const cf_container *cf_written_file(cf_trial *trial, const char *path, const char *source)
{
    cf_require_written(path);

    const cf_verdict verdict =
        cf_check_file(trial->scope, path, &(cf_check_options){.ops = trial->ops, .source = source});
    if (verdict.has_failed) {
        const cf_finding *const worst = cf_report_worst(verdict.report);

        trial->broken = &cf_clauses[worst->clause];
        cf_fail(CF_INVALID, "what it wrote is at fault: %s", cf_finding_text(trial->scope, worst));
    }
    if (verdict.container->format != trial->test->format)
        cf_fail(CF_INVALID, "it wrote a %s file", cf_format_names[verdict.container->format]);
    if (!verdict.has_passed) {
        require_plain_rounding(trial, verdict.container, source);
        cf_fail(CF_UNSUPPORTED, "it is not known whether what it wrote is the same model as the source");
    }
    return verdict.container;
}

void cf_require_answer(const cf_trial *trial, const cf_container *written, cf_weight_rule rule)
{
    const cf_edit_answer *const answer = trial->expected;
    cf_scope *const scope = trial->scope;
    cf_diff diff = {.scope = scope,
                    .a = cf_source_of_container(
                        scope, cf_container_load_bytes(scope, trial->ops, answer->model, CF_DEPTH_OPEN)),
                    .b = cf_source_of_container(scope, written),
                    .labels = {"the right answer", "what it wrote"}};

    cf_diff_tensors(&diff, trial->ops);
    for (const cf_tensor_pair *pair = diff.tensors; pair < diff.tensors + diff.tensor_count; pair++) {
        if (pair->verdict > CF_WITHIN_BOUND)
            cf_fail(CF_INVALID, "%s: %s", pair->name, pair->description);
        if (pair->verdict == CF_WITHIN_BOUND && (rule == CF_SAME_WEIGHTS || !strstr(pair->name, ".mlp.")))
            cf_fail(CF_INVALID, "%s was quantised again, and should have been copied", pair->name);
    }
    cf_diff_metadata(&diff);
    for (const cf_remark *remark = diff.remarks; remark < diff.remarks + diff.remark_count; remark++)
        if (remark->bearing == CF_DIFFERENT &&
            remark->aspect != CF_SKILLS) /* a record's keys are mostly informative */
            cf_fail(CF_INVALID, "%s: %s", cf_aspect_names[remark->aspect], remark->message);
    for (size_t i = 0; i < diff.a->container->cmf->skill_count; i++)
        cf_require_record(written, diff.a->container->cmf->skills[i].id);
    if (written->cmf->is_skill_file)
        cf_fail(CF_INVALID, "what it wrote is marked as a skill file, and so cannot be run");
}

const cmf_skill *cf_require_record(const cf_container *written, const char *id)
{
    const cmf_skill *const skill = cmf_find_skill(written->cmf, id);

    if (!skill)
        cf_fail(CF_INVALID, "the registry has no record of the skill %s", id);
    return skill;
}

bool cf_judge_same_model(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    (void)reply, (void)mismatch;
    cf_require_answer(trial, cf_written_file(trial, trial->out, NULL), CF_SAME_WEIGHTS);
    return true;
}

void cf_export_answer(cf_trial *trial, cJSON *entry)
{
    const cf_edit_answer *const answer = trial->expected;

    cf_json_put_text(entry, "expected", cf_trial_put_file(trial, "expected.cmf", answer->model));
}
