#include "validator/check.h"

#include "base/file.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "validator/parity.h"
#include "validator/runnable.h"
#include "validator/skill_base.h"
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
    if (key && v->container->format == CF_P64)
        cf_fail(CF_USAGE, "%s is P64, which has no signatures for --key to check", v->path);
    for (size_t i = 0; v->container->format == CF_CMF && i < cf_container_file_count(v->container); i++) {
        const cf_container *const file = cf_container_file(v->container, i);
        const char *const path = cf_sprintf(scope, "%s.sig", file->path);

        v->report->path = file->path;
        if (cf_path_exists(path))
            cmf_signature_check(scope, v->report, file->bytes, cf_file_map(scope, path), key);
        else
            CF_CHECK(v->report, CMF_SIGNATURE_KEY, cf_at(CF_NOWHERE, ".sig"), !key,
                     "a key is pinned, but there is no %s", cf_path_name(path));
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
    cf_scope *const scratch = cf_scope_new(scope);
    const size_t first_finding = v->report->finding_count;

    v->answers[CF_ASK_RUNNABLE] = answers[cf_check_runnable(scratch, v->report, v->container, tokenizer)];
    if (options->source)
        v->is_parity_undecided =
            !cf_check_parity(scratch, v->report, options->ops, v->container, options->source);
    if (options->base)
        cf_check_skill_base(scratch, v->report, options->ops, v->container,
                            cf_container_load(scratch, options->ops, options->base, CF_DEPTH_VERIFY));
    cf_container_attribute(v->container, v->report, first_finding);
    cf_scope_free(scratch);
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
    const cmf_file *const cmf = v->container->cmf;

    for (cmf_section section = CMF_MASKS; cmf && section < CMF_SECTION_COUNT; section++)
        if (cmf->sections[section].size > 0 &&
            !cf_json_get(cf_json_get(cmf->header, "section_hashes"), cmf_section_names[section]))
            return true;
    return v->report->raised[CMF_HASH_ABSENT] || v->report->raised[CMF_HASH_SECTION_ZERO];
}

static void answer(cf_verdict *v, cf_severity worst_value)
{
    const cf_container *const c = v->container;
    const uint64_t *const raised = v->report->raised;
    const bool has_lost_bytes =
        blames(v, CF_BLAME_TRANSFER) || raised[P64_CHECKSUM_METADATA] || raised[P64_CHECKSUM_TENSOR];
    const bool is_unread = raised[FILE_FORMAT] || (!c->is_accepted && c->tensors.count == 0);

    if (has_lost_bytes)
        v->answers[CF_ASK_INTACT] = CF_NO;
    else if (!is_unread)
        v->answers[CF_ASK_INTACT] = has_unhashed_section(v) || raised[CMF_SECTION_BOUNDS] ||
                                            raised[CMF_TENSOR_BOUNDS] || raised[P64_BLOB_IN_FILE]
                                        ? CF_DOUBTFUL
                                        : CF_YES;
    if (c->is_accepted)
        v->answers[CF_ASK_CONFORMING] = CF_YES;
    else if (!has_lost_bytes)
        v->answers[CF_ASK_CONFORMING] = blames(v, CF_BLAME_AGE) ? CF_NEWER : CF_NO;
    if (worst_value == CF_ERROR)
        v->answers[CF_ASK_VALUES_SANE] = CF_NO;
    else if (c->is_accepted)
        v->answers[CF_ASK_VALUES_SANE] = worst_value == CF_WARNING ? CF_DOUBTFUL : CF_YES;
    v->has_failed = v->report->totals[CF_ERROR] > 0 || (v->is_strict && v->report->totals[CF_WARNING] > 0);
    v->has_passed = !v->has_failed && !v->is_parity_undecided;
}

static void list_unchecked(cf_scope *scope, cf_verdict *v, const cf_check_options *options)
{
    const cf_container *const c = v->container;
    size_t undecoded = 0;

    if (!c->is_accepted)
        return;
    for (size_t i = 0; i < c->tensors.count; i++) {
        const cf_tensor *const t = &c->tensors.items[i];
        undecoded += !t->payload.is_decodable && !(t->payload.dtype && t->payload.dtype->is_raw);
    }

    const char *const phrases[] = {
        undecoded ? cf_sprintf(scope, "the values of %zu tensors that cannot be decoded", undecoded) : NULL,
        has_unhashed_section(v) ? "sections that have no hash" : NULL,
        c->cmf && c->cmf->shard_count > 1 && c->shard_count == 0 ? "the other shards" : NULL,
        c->cmf && c->shard_count > 1 && !c->cmf->shard_set
            ? "that the shards are of one build (a swap of the same shape cannot be seen)"
            : NULL,
        c->cmf && c->cmf->is_skill_file && !options->base ? "that it fits its base (--base)" : NULL,
        options->source ? NULL : "parity with its source (--source)",
        v->is_parity_undecided ? "whether it is the same model as its source (see the notes)" : NULL,
        c->cmf && !options->key ? "who made it (--key)" : NULL,
    };
    for (size_t i = 0; i < CF_COUNT(phrases); i++)
        if (phrases[i])
            *CF_PUSH(scope, v->unchecked, v->unchecked_count) = phrases[i];
}

/* Without bytes, the file is read from its path, with its neighbours. */
static cf_verdict check(cf_scope *scope, const char *path, const cf_span *bytes,
                        const cf_check_options *options)
{
    cf_verdict v = {.path = path, .report = cf_report_new(scope, path), .is_strict = options->is_strict};
    watched_scan values = {cf_value_scan(scope, v.report, options->ops), v.report, CF_SILENT,
                           .tokenizer.scope = cf_scope_new(scope)};
    const cf_reading reading = {.ops = options->ops,
                                .depth = CF_DEPTH_VERIFY,
                                .visitor = &(cf_tensor_visitor){begin_scan, visit_scan, end_scan, &values}};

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
    list_unchecked(scope, &v, options);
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
