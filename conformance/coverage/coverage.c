#include "conformance/coverage/coverage.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/coverage/golden.h"
#include "conformance/coverage/sites.h"
#include "spec/clause_json.h"

#include <fnmatch.h>
#include <stdlib.h>

const char *const cf_why_untestable[CF_MAX_CLAUSES] = {
#define CF_UNTESTABLE(clause, reason) [clause] = (reason),
#include "conformance/coverage/untestable.def"
#undef CF_UNTESTABLE
};

const cf_planted_mistake cf_planted_mistakes[CF_MAX_CLAUSES] = {
#define CF_PLANTED(clause, case_id, mistake) [clause] = {(case_id), (mistake)},
#include "conformance/coverage/planted.def"
#undef CF_PLANTED
};

typedef struct {
    cf_scope *scope;
    const cf_suite *suite;
    const cJSON *mutants; /* NULL if not measured, as are the others */
    const char *lcov;
    char **fuzzed;
    size_t fuzzed_count;
} sources;

static void put_cases(const sources *s, cf_clause_id clause, cJSON *row)
{
    static const char *const keys[] = {
        [CF_EXPECT_ACCEPT] = "accepting", [CF_EXPECT_REJECT] = "rejecting", [CF_EXPECT_EITHER] = "unscored"};
    const bool *const is_its = cf_clause_cases(s->scope, s->suite, clause);
    cJSON *const all = cf_json_put_array(row, "cases");
    cJSON *by_expectation[CF_COUNT(keys)];

    for (size_t i = 0; i < CF_COUNT(keys); i++)
        by_expectation[i] = cf_json_put_array(row, keys[i]);
    for (const cf_case *test = s->suite->cases; test < s->suite->cases + s->suite->count; test++)
        if (is_its[test->index]) {
            cf_json_put_text(all, NULL, test->id);
            cf_json_put_text(by_expectation[test->expect], NULL, test->id);
        }
}

/* A tracefile's record for a source is "SF:PATH", then "DA:LINE,RUNS" for each line, then "end_of_record".
 * A check that spans lines may be counted under any of them, so the first from the site's on is taken. */
static bool was_run(const sources *s, const cf_site *site)
{
    const char *const record = strstr(s->lcov, cf_sprintf(s->scope, "/%s\n", site->file));
    const char *const end = record ? strstr(record, "end_of_record") : NULL;

    for (const char *at = record; end && (at = strstr(at + 1, "\nDA:")) && at < end;) {
        char *runs;

        if (strtoul(at + strlen("\nDA:"), &runs, 10) >= site->line && *runs == ',')
            return strtoull(runs + 1, NULL, 10) > 0;
    }
    return false;
}

static void put_sites(const sources *s, cf_clause_id clause, cJSON *row)
{
    cJSON *const places = cf_json_put_array(row, "enforced_at");
    size_t run = 0;

    for (const cf_site *site = cf_sites; site->file; site++)
        if (site->clause == clause) {
            cf_json_put_text(places, NULL, cf_sprintf(s->scope, "%s:%u", site->file, site->line));
            run += s->lcov && was_run(s, site);
        }
    if (s->lcov)
        cf_json_put_uint(row, "lines_run", run);
}

static size_t count_mutants(const cJSON *row, const char *fate)
{
    size_t count = 0;

    CF_EACH_JSON (mutant, cf_json_get(row, "mutants"))
        count += cf_json_says(mutant, "fate", fate);
    return count;
}

const char *cf_clause_lack_of_cases(const cf_suite *suite, cf_clause_id clause)
{
    const bool must_reject = cf_clauses[clause].readers > CF_READERS_EITHER;
    bool has_any = false;

    if (cf_why_untestable[clause] ||
        (cf_clauses[clause].level != CF_MUST && !must_reject && clause < CF_CLAUSE_COUNT))
        return NULL;
    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (!cf_case_tests(test, clause))
            continue;
        if (!must_reject || test->expect == CF_EXPECT_REJECT)
            return NULL;
        has_any = true;
    }
    return has_any ? "no rejecting case" : "no case";
}

static bool needs_planted_mistake(cf_clause_id clause)
{
    const cf_clause *const built_in = cf_clause_built_in(clause);

    return built_in && built_in->level == CF_MUST && built_in->severity == CF_SILENT &&
           !cf_why_untestable[clause];
}

/* A clause from a user's suite has no check, so nothing of ours raises it. */
static const char *gap_of(const cf_suite *suite, cf_clause_id clause, const cJSON *row)
{
    const bool is_must = cf_clauses[clause].level == CF_MUST;
    const bool is_raised = clause < CF_CLAUSE_COUNT && cf_clause_built_in(clause)->severity != CF_SILENT;
    const char *const lack = cf_clause_lack_of_cases(suite, clause);

    if (cf_why_untestable[clause] || lack)
        return lack;
    if (is_raised && !cf_golden_exists(clause))
        return "no golden report: none of its cases raises it";
    if (is_must && is_raised && cf_coverage_count(row, "accepting") == 0)
        return "no accepting case";
    if (needs_planted_mistake(clause) && !cf_planted_mistakes[clause].case_id)
        return "no planted mistake shows that its cases would catch a breach";
    return count_mutants(row, "survived") > 0 ? "a mutant survives" : NULL;
}

static void put_planted(const sources *s, cf_clause_id clause, cJSON *row)
{
    const cf_planted_mistake *const planted = &cf_planted_mistakes[clause];

    if (!planted->case_id || !cf_suite_find(s->suite, planted->case_id))
        return;

    cJSON *const entry = cf_json_put_object(row, "planted");
    cf_json_put_text(entry, "mistake", planted->mistake);
    cf_json_put_text(entry, "case", planted->case_id);
}

static const char *note_of(cf_clause_id clause)
{
    const cf_clause *const built_in = cf_clause_built_in(clause);

    if (cf_clauses[clause].severity == CF_SILENT)
        return NULL;
    if (!built_in || built_in->severity == CF_SILENT)
        return "conform has no check for it yet; its cases still test other readers";
    return strcmp(built_in->summary, cf_clauses[clause].summary) != 0
               ? "conform's own check still follows the built-in wording"
               : NULL;
}

static void describe(const sources *s, cf_clause_id clause, cJSON *row)
{
    const char *const id = cf_clauses[clause].id;

    cf_clause_describe(&cf_clauses[clause], row);
    put_sites(s, clause, row);
    put_cases(s, clause, row);
    cf_json_put_text(row, "golden",
                     cf_golden_exists(clause) ? cf_sprintf(s->scope, "golden/reports/%s.txt", id) : NULL);
    cf_json_put_text(row, "untestable", cf_why_untestable[clause]);
    put_planted(s, clause, row);
    cf_json_put_text(row, "note", note_of(clause));
    if (cf_json_get(s->mutants, id))
        cf_json_put_copy(row, "mutants", cf_json_get(s->mutants, id));
    else if (s->mutants)
        cf_json_put_array(row, "mutants");
    if (s->fuzzed)
        cf_json_put_bool(row, "fuzzed",
                         cf_texts_index((const char **)s->fuzzed, s->fuzzed_count, id) < s->fuzzed_count);
    cf_json_put_text(row, "gap", gap_of(s->suite, clause, row));
}

static sources read_sources(cf_scope *scope, const cf_suite *suite, const cf_coverage_evidence *evidence)
{
    sources s = {.scope = scope, .suite = suite};

    if (evidence->mutants) {
        s.mutants = cf_json_get(cf_json_read_file(scope, evidence->mutants), "mutants");
        if (!cJSON_IsObject(s.mutants))
            cf_fail(CF_USAGE, "%s is not what `make mutation` writes: it has no mutants", evidence->mutants);
    }
    if (evidence->lcov) {
        s.lcov = cf_replace_all(
            scope, cf_replace_all(scope, cf_file_read_text(scope, evidence->lcov), "\r", ""), "SF:", "SF:/");
        if (!strstr(s.lcov, "SF:"))
            cf_fail(CF_USAGE, "%s is not an lcov tracefile: it names no source", evidence->lcov);
    }
    if (evidence->fuzzed)
        s.fuzzed = cf_split(scope, cf_file_read_text(scope, evidence->fuzzed), "\n", &s.fuzzed_count);
    return s;
}

static void add_to(cJSON *totals, const char *key, size_t more)
{
    cf_json_put_uint(totals, key, cf_json_uint(totals, key, 0) + more);
}

size_t cf_coverage_describe(cf_scope *scope, const cf_suite *suite, const cf_coverage_evidence *evidence,
                            const char *glob, cJSON *document)
{
    const sources s = read_sources(scope, suite, evidence);
    cJSON *const totals = cf_json_put_object(document, "totals");
    cJSON *const rows = cf_json_put_array(document, "clauses");

    for (cf_clause_id clause = 0; clause < cf_clause_count; clause++) {
        if (fnmatch(glob, cf_clauses[clause].id, 0) != 0)
            continue;

        cJSON *const row = cf_json_put_object(rows, NULL);
        describe(&s, clause, row);
        add_to(totals, "clauses", 1);
        add_to(totals, "with_cases", cf_coverage_count(row, "cases") > 0);
        add_to(totals, "with_golden", cf_golden_exists(clause));
        add_to(totals, "untestable", cf_why_untestable[clause] != NULL);
        add_to(totals, "program_musts", needs_planted_mistake(clause));
        add_to(totals, "planted", needs_planted_mistake(clause) && cf_json_get(row, "planted"));
        add_to(totals, "gaps", cf_json_get(row, "gap") != NULL);
        if (s.mutants) {
            add_to(totals, "mutants", (size_t)cf_coverage_count(row, "mutants"));
            add_to(totals, "equivalent", count_mutants(row, "equivalent"));
            add_to(totals, "survived", count_mutants(row, "survived"));
        }
    }
    return cf_json_uint(totals, "gaps", 0);
}

const char *cf_coverage_mutants_text(cf_scope *scope, const cJSON *row)
{
    const size_t killed = count_mutants(row, "killed");
    const size_t all = killed + count_mutants(row, "survived");
    return all > 0 ? cf_sprintf(scope, "%zu/%zu", killed, all) : "-";
}

const char *cf_coverage_lines_text(cf_scope *scope, const cJSON *row)
{
    const int sites = cf_coverage_count(row, "enforced_at");

    if (sites == 0 || !cf_json_get(row, "lines_run"))
        return "-";
    return cf_sprintf(scope, "%" PRIu64 "/%d", cf_json_uint(row, "lines_run", 0), sites);
}

const char *cf_coverage_fuzzed_text(const cJSON *row)
{
    const cJSON *const fuzzed = cf_json_get(row, "fuzzed");
    return !fuzzed || cf_coverage_count(row, "enforced_at") == 0 ? "-" : cJSON_IsTrue(fuzzed) ? "yes" : "no";
}
