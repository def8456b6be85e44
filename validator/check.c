#include "validator/check.h"

#include "base/file.h"
#include "base/text.h"
#include "validator/cmf/skill_base.h"
#include "validator/format.h"
#include "validator/parity.h"
#include "validator/runnable.h"
#include "validator/values.h"

const char *const cf_trait_names[] = {"intact", "conforming", "values sane", "runnable"};
const char *const cf_answer_names[] = {"not checked",         "yes",           "no", "doubtful",
                                       "newer than the spec", "does not apply"};

cf_severity cf_verdict_severity(const cf_verdict *verdict, cf_clause_id clause)
{
    const cf_severity severity = cf_clauses[clause].severity;
    return verdict->is_strict && severity == CF_WARNING ? CF_ERROR : severity;
}

/* The value scan, the gravest thing that it has found, and the tokenizer that is built beside it. */
typedef struct {
    cf_tensor_visitor scan;
    const cf_report *report;
    cf_severity worst;
    cf_early_tokenizer tokenizer;
    bool has_tried_tokenizer;
} watched_scan;

static void begin_scan(void *arg, const cf_container *file)
{
    watched_scan *const w = arg;

    if (!w->has_tried_tokenizer)
        w->tokenizer.file = file;
    w->scan.begin(w->scan.arg, file);
}

static void visit_scan(void *arg, size_t tensor, uint64_t first, uint64_t count, int thread)
{
    watched_scan *const w = arg;

    /* The second thread, if there is one, turns aside, and the others take over its tensors. */
    if (thread == 1 && !w->has_tried_tokenizer) {
        w->has_tried_tokenizer = true;
        cf_build_tokenizer_early(&w->tokenizer);
    }
    w->scan.visit(w->scan.arg, tensor, first, count, thread);
}

static void end_scan(void *arg, const cf_tensors *tensors)
{
    watched_scan *const w = arg;
    const uint64_t warnings = w->report->totals[CF_WARNING], errors = w->report->totals[CF_ERROR];

    w->scan.end(w->scan.arg, tensors);
    if (w->report->totals[CF_ERROR] > errors)
        w->worst = CF_ERROR;
    else if (w->report->totals[CF_WARNING] > warnings && w->worst != CF_ERROR)
        w->worst = CF_WARNING;
}

static void check_signatures(cf_scope *scope, const cf_verdict *v, const uint8_t *key)
{
    const cf_validator_row *const row = cf_validator_row_of(v->container->format);

    if (key && !row->check_signature)
        cf_fail(CF_USAGE, "%s is %s, which has no signatures for --key to check", v->path,
                cf_format_row_of(v->container->format)->title);
    for (size_t i = 0; row->check_signature && i < cf_container_file_count(v->container); i++) {
        v->report->path = cf_container_file(v->container, i)->path;
        row->check_signature(scope, v->report, cf_container_file(v->container, i), key);
    }
    v->report->path = v->container->path;
}

static void check_model(cf_scope *scope, cf_verdict *v, const cf_check_options *options,
                        const cf_early_tokenizer *tokenizer)
{
    static const cf_answer answers[] = {[CF_RUNNABLE] = CF_YES,
                                        [CF_RUNNABLE_ON_IDS] = CF_DOUBTFUL,
                                        [CF_NOT_RUNNABLE] = CF_NO,
                                        [CF_RUNNABLE_UNKNOWN] = CF_NOT_CHECKED,
                                        [CF_NOT_A_MODEL] = CF_NOT_APPLICABLE};
    CF_SCRATCH(scratch, scope);
    const size_t first_finding = v->report->finding_count;

    v->answers[CF_ASK_RUNNABLE] = answers[cf_check_runnable(scratch, v->report, v->container, tokenizer)];
    if (options->source)
        v->is_parity_undecided =
            !cf_check_parity(scratch, v->report, options->ops, v->container, options->source);
    if (options->base)
        cf_check_skill_base(scratch, v->report, options->ops, v->container,
                            cf_container_load(scratch, options->ops, options->base, CF_DEPTH_VERIFY));
    cf_container_attribute(v->container, v->report, first_finding);
}

static void diagnose(cf_scope *scope, cf_verdict *v, const cf_ops *ops)
{
    cf_diagnosis found;

    if (cf_diagnose_set(scope, v->report, v->container, &found))
        *CF_PUSH(scope, v->diagnoses, v->diagnosis_count) = found;
    for (size_t i = 0; i < cf_container_file_count(v->container); i++)
        if (cf_diagnose_file(scope, ops, cf_container_file(v->container, i), &found))
            *CF_PUSH(scope, v->diagnoses, v->diagnosis_count) = found;
    for (size_t i = 0; i < v->diagnosis_count; i++) {
        v->report->path = v->diagnoses[i].path;
        CF_RAISE(v->report, FILE_DIAGNOSIS, cf_at(CF_NOWHERE, NULL), "%s %s", v->diagnoses[i].cause,
                 v->diagnoses[i].remedy);
    }
}

static bool blames(const cf_verdict *v, cf_blame blame)
{
    for (size_t i = 0; i < v->diagnosis_count; i++)
        if (v->diagnoses[i].blame == blame)
            return true;
    return false;
}

static bool has_unhashed_section(const cf_verdict *v)
{
    const cf_validator_row *const row = cf_validator_row_of(v->container->format);

    return row->has_unhashed_section && row->has_unhashed_section(v);
}

static bool has_checksums(const cf_container *file)
{
    return cf_format_row_of(file->format)->checksum != CF_NO_CHECKSUM;
}

static cf_answer judge_intact(const cf_verdict *v)
{
    const cf_container *const c = v->container;

    if (blames(v, CF_BLAME_TRANSFER))
        return CF_NO;
    if (!cf_format_is_tested(c->format))
        return CF_NOT_CHECKED;

    const cf_validator_row *const row = cf_validator_row_of(c->format);
    if (cf_report_has_any(v->report, row->lost_bytes))
        return CF_NO;
    if (v->report->raised[FILE_FORMAT] || (!c->is_accepted && c->tensors.count == 0))
        return CF_NOT_CHECKED;
    if (has_unhashed_section(v) || cf_report_has_any(v->report, row->out_of_bounds))
        return CF_DOUBTFUL;
    return has_checksums(c) ? CF_YES : CF_NOT_CHECKED;
}

static void answer(cf_verdict *v, cf_severity worst_value)
{
    const cf_container *const c = v->container;

    v->answers[CF_ASK_INTACT] = judge_intact(v);
    if (c->is_accepted)
        v->answers[CF_ASK_CONFORMING] = CF_YES;
    else if (v->answers[CF_ASK_INTACT] != CF_NO)
        v->answers[CF_ASK_CONFORMING] = blames(v, CF_BLAME_AGE) ? CF_NEWER : CF_NO;
    if (worst_value == CF_ERROR)
        v->answers[CF_ASK_VALUES_SANE] = CF_NO;
    else if (c->is_accepted)
        v->answers[CF_ASK_VALUES_SANE] = worst_value == CF_WARNING ? CF_DOUBTFUL : CF_YES;
    v->has_failed = v->report->totals[CF_ERROR] > 0 || v->answers[CF_ASK_INTACT] == CF_NO ||
                    (v->is_strict && v->report->totals[CF_WARNING] > 0);
    v->has_passed = !v->has_failed && !v->is_parity_undecided;
}

void cf_verdict_leave_unchecked(cf_verdict *v, bool is_unchecked, const char *phrase)
{
    if (is_unchecked)
        *CF_PUSH(v->report->scope, v->unchecked, v->unchecked_count) = phrase;
}

static void list_unchecked(cf_scope *scope, cf_verdict *v, const cf_check_options *options)
{
    const cf_container *const c = v->container;
    const cf_validator_row *const row = cf_validator_row_of(c->format);
    size_t undecoded = 0;

    for (size_t i = 0; i < c->tensors.count; i++) {
        const cf_tensor *const t = &c->tensors.items[i];
        undecoded += !t->payload.is_decodable && !(t->payload.dtype && t->payload.dtype->is_raw);
    }
    cf_verdict_leave_unchecked(v, !has_checksums(c) && v->answers[CF_ASK_INTACT] != CF_NO,
                               "whether each byte is as it was written (the file is not cut short, but has "
                               "no checksums: compare its SHA-256 with the publisher's)");
    cf_verdict_leave_unchecked(
        v, undecoded > 0,
        cf_sprintf(scope, "the values of %s that cannot be decoded", cf_counted(scope, undecoded, "tensor")));
    cf_verdict_leave_unchecked(v, has_unhashed_section(v), "sections that have no hash");
    if (row->list_unchecked)
        row->list_unchecked(v, options);
    cf_verdict_leave_unchecked(v, !options->source, "parity with its source (--source)");
    cf_verdict_leave_unchecked(v, v->is_parity_undecided,
                               "whether it is the same model as its source (see the notes)");
    cf_verdict_leave_unchecked(v, row->check_signature && !options->key, "who made it (--key)");
}

/* Without bytes, the file is read from its path, with its neighbours. */
static cf_verdict check(cf_scope *scope, const char *path, const cf_span *bytes,
                        const cf_check_options *options)
{
    cf_verdict v = {.path = path, .report = cf_report_new(scope, path), .is_strict = options->is_strict};
    watched_scan values = {cf_value_scan(scope, v.report, options->ops), v.report, CF_SILENT,
                           .tokenizer.scope = cf_scope_new(scope)};
    cf_reading reading = {.ops = options->ops,
                          .depth = CF_DEPTH_VERIFY,
                          .visitor = &(cf_tensor_visitor){begin_scan, visit_scan, end_scan, &values}};

    CF_EACH_TESTED_FORMAT (format)
        reading.editions[format] = cf_edition_named(format, options->edition);
    if (bytes || options->is_alone)
        v.container = cf_container_read(scope, v.report, CF_NO_FORMAT,
                                        bytes ? *bytes : cf_file_map(scope, path), &reading);
    else
        v.container = cf_container_read_set(scope, v.report, &reading);
    if (v.container->is_accepted && !bytes)
        check_signatures(scope, &v, options->key);
    if (v.container->is_accepted)
        check_model(scope, &v, options, &values.tokenizer);
    diagnose(scope, &v, options->ops);
    answer(&v, values.worst);
    if (v.container->is_accepted)
        list_unchecked(scope, &v, options);
    if ((v.answers[CF_ASK_CONFORMING] == CF_YES || v.answers[CF_ASK_CONFORMING] == CF_NEWER) &&
        cf_validator_row_of(v.container->format)->find_oldest_release)
        cf_validator_row_of(v.container->format)->find_oldest_release(&v);
    return v;
}

cf_verdict cf_check_file(cf_scope *scope, const char *path, const cf_check_options *options)
{
    return check(scope, path, NULL, options);
}

cf_verdict cf_check_bytes(cf_scope *scope, const char *name, cf_span bytes, const cf_check_options *options)
{
    return check(scope, name, &bytes, options);
}
