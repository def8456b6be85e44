/* The page is whole without its script, which only hides rows. */
#include "base/escape.h"
#include "base/text.h"
#include "conformance/report/changed_bytes.h"
#include "conformance/report/documents.h"
#include "conformance/report/page.h"

static const char style[] =
#include "conformance/report/html.css.inc"
    ;
static const char script[] =
#include "conformance/report/html.js.inc"
    ;

static const char *const outcome_classes[CF_OUTCOME_COUNT] = {"good", "bad", "bad", "bad",
                                                              "warn", "",    "",    "warn"};
static const char *const profile_classes[] = {"good", "good", "bad", "warn", "", ""};
static const char *const verdict_classes[] = {"good", "bad", "warn"};

typedef struct {
    cf_buffer *out;
    cf_scope *scope;
    cf_runs runs;
    const cf_suite *suite;
    const char *folder; /* for building cases again */
} page;

static const char *text(const page *p, const char *raw)
{
    return cf_escape_markup(p->scope, raw);
}

static const char *run_label(const page *p, size_t index)
{
    const char *const title = text(p, cf_run_title(p->scope, p->runs.items[index]));

    return p->runs.count > 1 ? cf_sprintf(p->scope, "<span class=\"number\">%zu.</span> %s", index + 1, title)
                             : title;
}

static void write_pill(const page *p, const char *kind, const char *words)
{
    cf_buffer_printf(p->out, "<span class=\"pill %s\">%s</span>", kind, words);
}

static void write_card(const page *p, size_t index)
{
    const cf_run *const run = p->runs.items[index];
    const cf_tally tally = cf_tally_of(run, NULL);
    size_t count;
    const char **const remarks = cf_run_remarks(p->scope, run, &count);

    cf_buffer_printf(p->out, "<section class=\"card\"><h3>%s ", run_label(p, index));
    write_pill(p, verdict_classes[cf_run_verdict(run)], cf_conclusion_names[cf_run_verdict(run)]);
    cf_buffer_printf(p->out, "</h3><small>%s: <code>%s</code></small><div class=\"bar\">",
                     run->is_adapter
                         ? cf_sprintf(p->scope, "adapter, %s", cf_arithmetic_names[run->arithmetic])
                         : "file mode",
                     text(p, run->command));
    for (size_t i = 0; i < CF_OUTCOME_COUNT; i++)
        if (tally.outcomes[i])
            cf_buffer_printf(p->out, "<span class=\"%s\" style=\"flex:%zu\"></span>", outcome_classes[i],
                             tally.outcomes[i]);
    cf_buffer_printf(p->out, "</div>%s", cf_tally_text(p->scope, &tally));
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(p->out, "<p><small>%s</small></p>", text(p, remarks[i]));
    cf_buffer_printf(p->out, "</section>\n");
}

static void write_profile_row(const page *p, const cf_profile *profile)
{
    cf_buffer_printf(p->out, "<tr><th><a href=\"#by-clause\">%s</a><small>%s</small></th>", profile->name,
                     text(p, profile->description));
    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_tally tally = cf_tally_of(p->runs.items[r], profile);
        const cf_profile_status status = cf_profile_status_of(p->runs.items[r], profile, &tally);

        cf_buffer_printf(p->out, "<td title=\"%s\">", cf_tally_text(p->scope, &tally));
        write_pill(p, profile_classes[status], cf_profile_status_names[status]);
        if (tally.outcomes[CF_OUTCOME_PASS] || tally.failures)
            cf_buffer_printf(p->out, " <span class=\"faint\">%zu/%zu</span>", tally.outcomes[CF_OUTCOME_PASS],
                             tally.total - tally.outcomes[CF_OUTCOME_UNSCORED]);
        cf_buffer_printf(p->out, "</td>");
    }
    cf_buffer_printf(p->out, "</tr>\n");
}

static bool needs_attention(const page *p, const cf_profile *profile)
{
    bool needs = false;

    for (size_t r = 0; r < p->runs.count; r++)
        needs |=
            cf_run_requires(p->runs.items[r], profile) || cf_tally_of(p->runs.items[r], profile).failures;
    return needs;
}

static void write_profile_table(const page *p, bool is_prominent)
{
    cf_buffer_printf(p->out, "<div class=\"scroll\"><table><thead><tr><th>Profile</th>");
    for (size_t r = 0; r < p->runs.count; r++)
        cf_buffer_printf(p->out, "<th>%s</th>", run_label(p, r));
    cf_buffer_printf(p->out, "</tr></thead><tbody>\n");
    for (const cf_profile **profile = p->suite->profiles;
         profile < p->suite->profiles + p->suite->profile_count; profile++)
        if (cf_runs_have_profile(p->runs, *profile) && needs_attention(p, *profile) == is_prominent)
            write_profile_row(p, *profile);
    cf_buffer_printf(p->out, "</tbody></table></div>\n");
}

static void write_profiles(const page *p)
{
    size_t counts[2] = {0};

    for (size_t i = 0; i < p->suite->profile_count; i++)
        if (cf_runs_have_profile(p->runs, p->suite->profiles[i]))
            counts[needs_attention(p, p->suite->profiles[i])]++;
    cf_buffer_printf(p->out, "<section id=\"profiles\"><h2>Profiles</h2>\n");
    if (counts[true])
        write_profile_table(p, true);
    if (counts[false]) {
        cf_buffer_printf(p->out, "<details%s><summary>Optional profiles with no failure (%zu)</summary>\n",
                         counts[true] ? "" : " open", counts[false]);
        write_profile_table(p, false);
        cf_buffer_printf(p->out, "</details>");
    }
    cf_buffer_printf(p->out, "</section>\n");
}

static void write_filters(const page *p)
{
    bool has_failures = false;

    for (size_t r = 0; r < p->runs.count; r++)
        has_failures |= cf_tally_of(p->runs.items[r], NULL).failures > 0;
    cf_buffer_printf(
        p->out,
        "<div class=\"filters\"><input id=\"search\" type=\"search\" aria-label=\"Search\" "
        "placeholder=\"Search clauses, cases and messages\"><select id=\"show\" aria-label=\"Outcome\">"
        "<option value=\"\">All cases<option value=\"failure\"%s>Failures%s",
        has_failures ? " selected" : "",
        p->runs.count > 1 ? "<option value=\"disputed\">Where they differ" : "");
    for (size_t i = 0; i < CF_OUTCOME_COUNT; i++)
        cf_buffer_printf(p->out, "<option>%s", cf_outcome_names[i]);
    cf_buffer_printf(
        p->out, "</select><select id=\"profile\" aria-label=\"Profile\"><option value=\"\">All profiles");
    for (size_t i = 0; i < p->suite->profile_count; i++)
        if (cf_runs_have_profile(p->runs, p->suite->profiles[i]))
            cf_buffer_printf(p->out, "<option>%s", p->suite->profiles[i]->name);
    cf_buffer_printf(p->out, "</select><span id=\"count\" class=\"faint\" role=\"status\"></span></div>\n");
}

static void write_failure(const page *p, size_t run_index, const cf_result *result)
{
    cf_fact facts[CF_MAX_FACTS];
    const size_t count = cf_result_facts(p->scope, result, facts);

    cf_buffer_printf(p->out, "<dl>");
    if (p->runs.count > 1)
        cf_buffer_printf(p->out, "<dt>by</dt><dd><b>%s</b></dd>", run_label(p, run_index));
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(p->out, "<dt>%s</dt><dd>%s%s%s</dd>", facts[i].label,
                         facts[i].is_verbatim ? "<pre>" : "", text(p, facts[i].text),
                         facts[i].is_verbatim ? "</pre>" : "");
    cf_buffer_printf(p->out, "</dl>");
}

static void write_outcome(const page *p, const cf_result *result)
{
    if (!result) {
        write_pill(p, "", "not run");
        return;
    }

    const char *const choice = result->is_refusal ? "rejected" : "accepted";
    cf_buffer_printf(p->out, "<span title=\"%s\">", text(p, result->happened ? result->happened : ""));
    write_pill(p, outcome_classes[result->outcome], cf_outcome_names[result->outcome]);
    if (result->is_known || result->has_traceback || result->outcome == CF_OUTCOME_UNSCORED)
        cf_buffer_printf(p->out, "<small>%s</small>",
                         result->is_known        ? "listed as known"
                         : result->has_traceback ? "traceback"
                                                 : choice);
    cf_buffer_printf(p->out, "</span>");
}

/* The words that the outcome filter looks for; NULL if no run has the case. */
static const char *filter_words(const page *p, const cf_case *test)
{
    cf_buffer words = {.scope = p->scope};
    const cf_result *previous = NULL;

    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_result *const result = cf_run_find(p->runs.items[r], test);

        if (!result)
            continue;
        cf_buffer_printf(&words, "%s%s ", cf_outcome_names[result->outcome],
                         cf_is_failure(result) ? " failure" : "");
        if (result->outcome == CF_OUTCOME_UNSUPPORTED)
            continue;
        if (previous && (previous->outcome != result->outcome || previous->is_refusal != result->is_refusal))
            cf_buffer_printf(&words, "disputed ");
        previous = result;
    }
    return words.size ? cf_buffer_text(&words) : NULL;
}

static void write_case(const page *p, const cf_case *test, const char *words)
{
    cf_buffer_printf(p->out,
                     "<div class=\"case row\" data-is=\"%s\" data-profile=\"%s\"><div><code>%s</code>"
                     "<small>%s</small></div><div class=\"marks\">",
                     words, test->profile->name, text(p, test->id), text(p, test->description));
    for (size_t r = 0; r < p->runs.count; r++)
        write_outcome(p, cf_run_find(p->runs.items[r], test));
    cf_buffer_printf(p->out, "</div>");
    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_result *const result = cf_run_find(p->runs.items[r], test);

        if (result && cf_is_failure(result))
            write_failure(p, r, result);
    }
    if (test->twin && strstr(words, "failure")) {
        cf_buffer_printf(p->out,
                         "<details open><summary>Changed bytes, against <code>%s</code></summary>"
                         "<pre class=\"bytes\">",
                         text(p, test->twin->id));
        cf_write_changed_bytes(p->out, test, p->folder);
        cf_buffer_printf(p->out, "</pre></details>");
    }
    cf_buffer_printf(p->out, "</div>\n");
}

static void write_clause_mark(const page *p, const cf_run *run, cf_clause_id clause)
{
    cf_tally tally = {0};

    for (size_t i = 0; i < run->count; i++)
        if (run->results[i].test->clauses[0] == clause)
            cf_tally_add(&tally, run, &run->results[i]);

    const size_t passes = tally.outcomes[CF_OUTCOME_PASS];
    const size_t scored = tally.total - tally.outcomes[CF_OUTCOME_UNSCORED];
    if (tally.failures)
        write_pill(p, "bad", cf_sprintf(p->scope, "%zu failed", tally.failures));
    else if (tally.total == 0)
        write_pill(p, "", "not run");
    else if (scored == tally.outcomes[CF_OUTCOME_UNSUPPORTED])
        write_pill(p, "", scored ? "unsupported" : "unscored");
    else
        write_pill(p, passes == scored ? "good" : "warn", cf_sprintf(p->scope, "%zu/%zu", passes, scored));
}

static void write_clause(const page *whole, cf_clause_id id)
{
    const cf_clause *const clause = &cf_clauses[id];
    page part = *whole;
    cf_buffer cases = {.scope = part.scope = cf_scope_new(whole->scope)};

    part.out = &cases;
    for (const cf_case *test = part.suite->cases; test < part.suite->cases + part.suite->count; test++) {
        const char *const words = test->clauses[0] == id ? filter_words(&part, test) : NULL;

        if (words)
            write_case(&part, test, words);
    }
    part.out = whole->out;
    if (cases.size > 0) {
        cf_buffer_printf(part.out,
                         "<details class=\"clause\" id=\"%s\"><summary class=\"row\"><span><code>%s</code> "
                         "<span class=\"faint\">%s</span><small>%s</small></span><span class=\"marks\">",
                         clause->id, clause->id, text(&part, cf_clause_source(part.scope, clause)),
                         text(&part, clause->summary));
        for (size_t r = 0; r < part.runs.count; r++)
            write_clause_mark(&part, part.runs.items[r], id);
        cf_buffer_printf(part.out, "</span></summary>\n%s</details>\n", cf_buffer_text(&cases));
    }
    cf_scope_free(part.scope);
}

static void write_clauses(const page *p)
{
    cf_buffer_printf(p->out, "<h2 id=\"by-clause\">Clause by clause</h2>\n");
    write_filters(p);
    cf_buffer_printf(p->out,
                     "<div id=\"clauses\" style=\"--runs:%zu\"><div class=\"row head\"><span>Clause</span>"
                     "<span class=\"marks\">",
                     p->runs.count);
    for (size_t r = 0; r < p->runs.count; r++)
        cf_buffer_printf(p->out, "<span>%s</span>", p->runs.count > 1 ? run_label(p, r) : "Outcome");
    cf_buffer_printf(p->out, "</span></div>\n");
    for (cf_clause_id id = 0; id < cf_clause_count; id++)
        write_clause(p, id);
    cf_buffer_printf(p->out, "<p id=\"nothing\" hidden>No case fits these filters.</p></div>\n");
}

void cf_write_html(cf_buffer *out, cf_runs runs)
{
    cf_scope *const scope = cf_scope_new(out->scope);
    const page p = {out, scope, runs, runs.items[0]->suite, cf_supervise(scope)};

    cf_page_begin(out, "Conformance report", style);
    cf_buffer_printf(out, "<div class=\"cards\">\n");
    for (size_t r = 0; r < runs.count; r++)
        write_card(&p, r);
    cf_buffer_printf(out, "</div>\n");
    write_profiles(&p);
    write_clauses(&p);
    cf_page_end(out, script);
    cf_scope_free(scope);
}
