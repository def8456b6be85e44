/* A test suite for each profile. A test is red exactly if it counts against the run. */
#include "base/escape.h"
#include "base/text.h"
#include "conformance/report/documents.h"

typedef enum { PASSED, FAILURE, ERROR, SKIPPED, MARKS } mark;

static const char *const elements[MARKS] = {NULL, "failure", "error", "skipped"};

static mark mark_of(const cf_run *run, const cf_result *result)
{
    if (cf_counts_against(run, result))
        return result->outcome == CF_OUTCOME_CRASH || result->outcome == CF_OUTCOME_TIMEOUT ? ERROR : FAILURE;
    return result->outcome == CF_OUTCOME_PASS ? PASSED : SKIPPED;
}

static void write_case(cf_buffer *out, cf_scope *scope, const cf_run *run, const cf_result *result)
{
    const cf_clause *const clause = &cf_clauses[result->test->clauses[0]];
    const mark marked = mark_of(run, result);
    const char *const message =
        cf_is_stale(run, result)
            ? "listed as a known failure, but no longer fails"
            : cf_sprintf(scope, "%s%s: %s",
                         result->is_lost    ? "passed earlier, now "
                         : result->is_known ? "known "
                                            : "",
                         cf_outcome_names[result->outcome], result->happened ? result->happened : "");

    cf_buffer_printf(out, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.4f\"", clause->id,
                     cf_escape_markup(scope, result->test->id), result->seconds);
    if (marked == PASSED) {
        cf_buffer_printf(out, "/>\n");
        return;
    }
    cf_buffer_printf(out, ">\n      <%s message=\"%s\"", elements[marked], cf_escape_markup(scope, message));
    if (marked == SKIPPED) {
        cf_buffer_printf(out, "/>\n    </testcase>\n");
        return;
    }

    const char *const about =
        cf_sprintf(scope, "%s (%s): %s\ncase: %s", clause->id, cf_clause_source(scope, clause),
                   clause->summary, result->test->description);
    cf_buffer_printf(out, " type=\"%s\">%s", cf_outcome_names[result->outcome],
                     cf_escape_markup(scope, about));
    for (const cf_fact *fact = cf_result_facts(scope, result); fact->label; fact++)
        cf_buffer_printf(out, "\n%s: %s", fact->label, cf_escape_markup(scope, fact->text));
    cf_buffer_printf(out, "</%s>\n    </testcase>\n", elements[marked]);
}

static void write_suite(cf_buffer *out, const cf_run *run, const cf_profile *profile)
{
    CF_SCRATCH(scope, out->scope);
    cf_buffer cases = {.scope = scope};
    size_t marks[MARKS] = {0};
    size_t total = 0;
    double seconds = 0;

    for (const cf_result *result = run->results; result < run->results + run->count; result++)
        if (result->test->profile == profile) {
            write_case(&cases, scope, run, result);
            marks[mark_of(run, result)]++;
            seconds += result->seconds;
            total++;
        }
    if (total > 0)
        cf_buffer_printf(
            out,
            "  <testsuite name=\"%s\" package=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
            "skipped=\"%zu\" time=\"%.3f\">\n%s  </testsuite>\n",
            profile->name, cf_escape_markup(scope, cf_run_title(scope, run)), total, marks[FAILURE],
            marks[ERROR], marks[SKIPPED], seconds, cf_buffer_text(&cases));
}

void cf_write_junit(cf_buffer *out, cf_runs runs)
{
    cf_buffer_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"conform\">\n");
    for (size_t r = 0; r < runs.count; r++)
        for (size_t p = 0; p < runs.items[r]->suite->profile_count; p++)
            write_suite(out, runs.items[r], runs.items[r]->suite->profiles[p]);
    cf_buffer_printf(out, "</testsuites>\n");
}
