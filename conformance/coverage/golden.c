#include "conformance/coverage/golden.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "conformance/runner/judge.h"
#include "conformance/suite/case.h"
#include "validator/check.h"
#include "validator/key.h"

bool *cf_clause_cases(cf_scope *scope, const cf_suite *suite, cf_clause_id clause)
{
    bool *const is_its = CF_NEW(scope, bool, suite->count);

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++)
        if (cf_case_tests(test, clause)) {
            is_its[test->index] = true;
            is_its[test->twin ? test->twin->index : test->index] = true;
        }
    return is_its;
}

const bool *cf_golden_cases(cf_scope *scope, const cf_suite *suite, cf_clause_id clause)
{
    bool *const is_its = cf_clause_cases(scope, suite, clause);

    CF_EACH_TESTED_FORMAT (format)
        is_its[suite->plain[format]->index] = true;
    return is_its;
}

const cf_report *cf_case_findings(cf_trial *trial)
{
    const char *const pinned = cf_json_text(trial->request, "key");
    uint8_t key[CF_ED25519_KEY_SIZE];

    if (cf_path_is_folder(trial->file)) /* a converter's input */
        return cf_report_new(trial->scope, trial->file);
    if (pinned)
        cf_public_key_read(trial->scope, pinned, key);

    const cf_check_options options = {.ops = trial->ops,
                                      .is_alone = cf_is_container_op(trial->test->op),
                                      .source = cf_json_text(trial->request, "source"),
                                      .base = cf_json_text(trial->request, "base"),
                                      .key = pinned ? key : NULL,
                                      .edition = trial->test->edition->name};
    const cf_verdict verdict = cf_check_file(trial->scope, trial->file, &options);

    /* `check` goes by content, so it cannot say which format's magic a file lacks. */
    if (verdict.report->raised[FILE_FORMAT])
        cf_container_read(trial->scope, verdict.report, trial->test->format, verdict.container->bytes,
                          &(cf_reading){.ops = trial->ops, .depth = CF_DEPTH_VERIFY});
    return verdict.report;
}

const char *cf_golden_entry(const cf_trial *trial, const cf_report *findings, cf_clause_id clause)
{
    const uint64_t count = findings->raised[clause];
    const cf_finding *first = findings->findings;

    if (count == 0)
        return "";
    while (first->clause != clause)
        first++;

    const char *const text =
        cf_replace_all(trial->scope, cf_finding_text(trial->scope, first), cf_trial_path(trial, ""), "");
    return cf_sprintf(trial->scope, "%s\n    %s: %s%s\n", trial->test->id,
                      cf_severity_names[cf_clauses[clause].severity], cf_escape_terminal(trial->scope, text),
                      count > 1 ? cf_sprintf(trial->scope, " and %" PRIu64 " more", count - 1) : "");
}

typedef struct {
    cf_scope *scope;
    const cf_suite *suite;
    const bool *is_of[CF_CLAUSE_COUNT];    /* NULL for a clause that no file can break */
    const char **entries[CF_CLAUSE_COUNT]; /* by case */
    pthread_mutex_t mutex;
} collection;

static void collect(cf_scope *scratch, void *arg, size_t index)
{
    collection *const c = arg;
    bool is_wanted = false;

    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        is_wanted |= c->is_of[clause] && c->is_of[clause][index];
    if (!is_wanted)
        return;

    cf_trial *const trial = cf_trial_build(scratch, &c->suite->cases[index], cf_folder_temporary(scratch));
    const cf_report *const findings = cf_case_findings(trial);

    cf_lock(scratch, &c->mutex);
    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        if (c->is_of[clause] && c->is_of[clause][index])
            c->entries[clause][index] = cf_sprintf(c->scope, "%s", cf_golden_entry(trial, findings, clause));
}

void cf_golden_write(cf_scope *scope, const cf_suite *suite, const char *folder)
{
    collection c = {.scope = cf_scope_new(scope), .suite = suite, .mutex = PTHREAD_MUTEX_INITIALIZER};

    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        if (cf_clauses[clause].severity != CF_SILENT) {
            c.is_of[clause] = cf_golden_cases(c.scope, suite, clause);
            c.entries[clause] = CF_NEW(c.scope, const char *, suite->count);
        }
    cf_folder_make(scope, folder);
    cf_parallel(scope, cf_core_count(), suite->count, collect, &c);

    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++) {
        cf_buffer report = {.scope = c.scope};

        for (size_t i = 0; c.entries[clause] && i < suite->count; i++)
            cf_buffer_printf(&report, "%s", c.entries[clause][i] ? c.entries[clause][i] : "");
        if (report.size > 0)

            cf_file_write_unsynced(c.scope, cf_sprintf(c.scope, "%s/%s.txt", folder, cf_clauses[clause].id),
                                   cf_buffer_span(&report));
    }
    cf_scope_free(c.scope);
}

bool cf_golden_exists(cf_clause_id clause)
{
    static const char *const ids[] = {
#include "golden_reports.inc"
        NULL};

    return cf_texts_index(ids, CF_COUNT(ids), cf_clauses[clause].id) < CF_COUNT(ids);
}
