/* Runs as one page: the verdicts, the profiles, and then every case under its clause. */
#include "base/escape.h"
#include "base/text.h"
#include "conformance/report/changed_bytes.h"
#include "conformance/report/documents.h"
#include "conformance/report/page.h"

static const char style[] =
#include "conformance/report/html.css.inc"
    ;

static const cf_term glossary[] = {
    {"clause", "One rule of a spec. A ruling settles what the spec leaves unclear."},
    {"case", "One small file, and one request about it, that tests a clause."},
    {"twin", "The valid file from which an invalid case was made. Rejecting the case earns a pass only if "
             "its twin is "
             "accepted; otherwise it is <i>inconclusive</i>."},
    {"unscored",
     "The spec lets a reader accept or reject this file. The answer is shown, and only a crash or a hang "
     "fails."},
    {"unsupported",
     "The implementation lacks the operation or the feature. That is no failure, unless the profile is "
     "required."},
    {"profile", "The cases of one ability, such as a dtype. A format's container profile is always required; "
                "<code>--require</code> adds others."},
    {"met 12/12",
     "12 cases passed, of the profile's 12 that are scored. It is <i>failed</i> if an answer was wrong, "
     "<i>not met</i> if none was but some are missing, and <i>partly run</i> if only some cases were "
     "selected."},
    {"problem",
     "A failure, or anything else that counts against the run: a required case that is unsupported, a pass "
     "lost since <code>--compare</code>'s run, or a known failure that no longer fails."},
    {0},
};

enum { REASONS_NAMED = 3, CHANGES_OPENED = 20 };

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

    return p->runs.count > 1 ? cf_sprintf(p->scope, "%zu. %s", index + 1, title) : title;
}

/* A run's cell, which has to name its run where the screen is too narrow for columns. */
static void begin_cell(const page *p, const char *tag, size_t index, const char *tip)
{
    cf_buffer_printf(p->out, "<%s title=\"%s\"", tag, text(p, tip ? tip : ""));
    if (p->runs.count > 1)
        cf_buffer_printf(p->out, " data-label=\"%s\"", run_label(p, index));
    cf_buffer_printf(p->out, ">");
}

static void write_pill(const page *p, const char *kind, const char *words)
{
    cf_buffer_printf(p->out, "<span class=\"pill %s\">%s</span>", kind, words);
}

static const char *profile_link(const page *p, const cf_profile *profile)
{
    const char *const name = text(p, profile->name);

    return cf_sprintf(p->scope, "<a href=\"#profile=%s\">%s</a>", name, name);
}

/* The profiles whose cases count against the run, and how. */
static void write_reasons(const page *p, const cf_run *run)
{
    size_t count = 0;

    for (size_t i = 0; i < p->suite->profile_count; i++) {
        const cf_profile *const profile = p->suite->profiles[i];
        cf_tally against = {0};

        for (const cf_result *result = run->results; result < run->results + run->count; result++)
            if (result->test->profile == profile && cf_counts_against(run, result))
                cf_tally_add(&against, run, result);
        if (against.total && count++ < REASONS_NAMED)
            cf_buffer_printf(p->out, "<p class=reason>%s%s counts against it: %s.</p>",
                             profile_link(p, profile),
                             cf_run_requires(run, profile) ? ", which is required," : "",
                             cf_tally_text(p->scope, &against));
    }
    if (count > REASONS_NAMED)
        cf_buffer_printf(p->out, "<p><a href=#show=problem>And %s.</a></p>",
                         cf_counted(p->scope, count - REASONS_NAMED, "more profile"));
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
    write_reasons(p, run);
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(p->out, "<p><small>%s</small></p>", text(p, remarks[i]));
    cf_buffer_printf(p->out, "</section>\n");
}

static void write_changes(const page *p, const cf_run_comparison *comparison)
{
    cf_buffer_printf(p->out, "<section id=changes><h2>Since the earlier run</h2>\n");
    for (size_t kind = 0; kind < CF_CHANGE_KINDS; kind++) {
        cf_buffer_printf(p->out, "<details%s><summary>%zu %s</summary><ul>\n",
                         kind == CF_REGRESSED && comparison->counts[kind] <= CHANGES_OPENED ? " open" : "",
                         comparison->counts[kind], cf_change_names[kind]);
        for (size_t i = 0; i < comparison->counts[kind]; i++) {
            const cf_result_change *const change = &comparison->changes[kind][i];
            const char *const id = text(p, change->after->test->id);

            cf_buffer_printf(p->out, "<li><a href=\"#search=%s\"><code>%s</code></a>: %s, now %s\n", id, id,
                             cf_change_before(change), cf_outcome_names[change->after->outcome]);
        }
        cf_buffer_printf(p->out, "</ul></details>\n");
    }
    cf_buffer_printf(p->out, "</section>\n");
}

static void write_profile_row(const page *p, const cf_profile *profile)
{
    cf_buffer_printf(p->out, "<tr><th>%s<small>%s</small></th>", profile_link(p, profile),
                     text(p, profile->description));
    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_run *const run = p->runs.items[r];
        const cf_tally tally = cf_tally_of(run, profile);
        const cf_profile_status status = cf_profile_status_of(run, profile, &tally);

        begin_cell(p, "td", r, cf_tally_text(p->scope, &tally));
        write_pill(p, tally.against ? "bad" : profile_classes[status], cf_profile_status_names[status]);
        if (tally.scored)
            cf_buffer_printf(p->out, " <span class=\"faint\">%zu/%zu</span>", tally.outcomes[CF_OUTCOME_PASS],
                             tally.scored);
        cf_buffer_printf(p->out, "%s</td>",
                         tally.total && cf_run_requires(run, profile) ? "<small>required</small>" : "");
    }
    cf_buffer_printf(p->out, "</tr>\n");
}

typedef enum { DECISIVE, DISPUTED, ALIKE, ABSENT } profile_group;

static profile_group group_of(const page *p, const cf_profile *profile)
{
    profile_group group = ABSENT;
    cf_profile_status previous = CF_PROFILE_NOT_RUN;

    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_run *const run = p->runs.items[r];
        const cf_tally tally = cf_tally_of(run, profile);
        const cf_profile_status status = cf_profile_status_of(run, profile, &tally);

        if (tally.total == 0)
            continue;
        if (cf_run_requires(run, profile) || tally.failures || tally.against)
            return DECISIVE;
        group = group == ABSENT ? ALIKE : status != previous ? DISPUTED : group;
        previous = status;
    }
    return group;
}

static void write_profiles(const page *p)
{
    const char *const titles[] = {"Required, or with a problem", "Optional, where the runs differ",
                                  p->runs.count > 1 ? "Optional, where the runs agree" : "Optional"};
    bool is_first = true;

    cf_buffer_printf(p->out, "<section id=\"profiles\"><h2>Profiles</h2>\n");
    for (profile_group group = DECISIVE; group < ABSENT; group++) {
        page rows = *p;
        size_t count = 0;

        rows.out = &(cf_buffer){.scope = p->scope};
        for (size_t i = 0; i < p->suite->profile_count; i++)
            if (group_of(p, p->suite->profiles[i]) == group) {
                write_profile_row(&rows, p->suite->profiles[i]);
                count++;
            }
        if (count == 0)
            continue;
        cf_buffer_printf(
            p->out, "<details%s><summary>%s (%zu)</summary><div class=scroll><table><thead><tr><th>Profile",
            is_first || group != ALIKE ? " open" : "", titles[group], count);
        for (size_t r = 0; r < p->runs.count; r++)
            cf_buffer_printf(p->out, "<th>%s", run_label(p, r));
        cf_buffer_printf(p->out, "<tbody>\n%s</table></div></details>\n", cf_buffer_text(rows.out));
        is_first = false;
    }
    cf_buffer_printf(p->out, "</section>\n");
}

static const char *filter_lists(const page *p)
{
    cf_buffer lists = {.scope = p->scope};
    bool has_problems = false;

    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_tally tally = cf_tally_of(p->runs.items[r], NULL);

        has_problems |= tally.failures || tally.against;
    }
    cf_buffer_printf(&lists,
                     "<select id=show autocomplete=off aria-label=Outcome><option value=\"\">All cases"
                     "<option value=problem%s>Problems%s",
                     has_problems ? " selected" : "",
                     p->runs.count > 1 ? "<option value=disputed>Where they differ" : "");
    for (size_t i = 0; i < CF_OUTCOME_COUNT; i++)
        cf_buffer_printf(&lists, "<option>%s", cf_outcome_names[i]);
    cf_buffer_printf(
        &lists,
        "</select><select id=profile autocomplete=off aria-label=Profile><option value=\"\">All profiles");
    for (size_t i = 0; i < p->suite->profile_count; i++)
        if (cf_runs_have_profile(p->runs, p->suite->profiles[i]))
            cf_buffer_printf(&lists, "<option>%s", text(p, p->suite->profiles[i]->name));
    cf_buffer_printf(&lists, "</select>");
    return cf_buffer_text(&lists);
}

static bool is_problem(const cf_run *run, const cf_result *result)
{
    return result && (cf_is_failure(result) || cf_counts_against(run, result));
}

/* What the outcome alone does not say. */
static const char *why_it_counts(const cf_run *run, const cf_result *result)
{
    if (result->is_lost)
        return "it passed in the earlier run";
    if (cf_is_stale(run, result))
        return "it is listed as a known failure, and no longer fails: take it off the list";
    return !cf_is_failure(result) && cf_run_requires(run, result->test->profile) ? "its profile is required"
                                                                                 : NULL;
}

static void write_problem(const page *p, size_t run_index, const cf_result *result)
{
    const char *const why = why_it_counts(p->runs.items[run_index], result);

    cf_buffer_printf(p->out, "<dl>");
    if (p->runs.count > 1)
        cf_buffer_printf(p->out, "<dt>by</dt><dd><b>%s</b></dd>", run_label(p, run_index));
    if (why)
        cf_buffer_printf(p->out, "<dt>counts since</dt><dd>%s</dd>", why);
    for (const cf_fact *fact = cf_result_facts(p->scope, result); fact->label; fact++)
        cf_buffer_printf(p->out, "<dt>%s</dt><dd>%s%s%s</dd>", fact->label, fact->is_verbatim ? "<pre>" : "",
                         text(p, fact->text), fact->is_verbatim ? "</pre>" : "");
    cf_buffer_printf(p->out, "</dl>");
}

static void write_outcome(const page *p, size_t run_index, const cf_result *result)
{
    begin_cell(p, "span", run_index, result ? result->happened : NULL);
    write_pill(p, result ? outcome_classes[result->outcome] : "",
               result ? cf_outcome_names[result->outcome] : "not run");
    if (result && (result->is_known || result->has_traceback || result->outcome == CF_OUTCOME_UNSCORED))
        cf_buffer_printf(p->out, "<small>%s</small>",
                         result->is_known        ? "listed as known"
                         : result->has_traceback ? "traceback"
                         : result->is_refusal    ? "rejected"
                                                 : "accepted");
    cf_buffer_printf(p->out, "</span>");
}

/* The tags that the filters look for; NULL if no run has the case. */
static const char *tags_of(const page *p, const cf_case *test)
{
    cf_buffer tags = {.scope = p->scope};
    const cf_result *previous = NULL;

    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_result *const result = cf_run_find(p->runs.items[r], test);

        if (!result)
            continue;
        cf_buffer_printf(&tags, "%s%s ", cf_outcome_names[result->outcome],
                         is_problem(p->runs.items[r], result) ? " problem" : "");
        /* On an unscored case, "unsupported" is no disagreement with the other runs. */
        if (result->outcome == CF_OUTCOME_UNSUPPORTED && !cf_is_scored(result))
            continue;
        if (previous &&
            (previous->outcome != result->outcome ||
             (result->outcome == CF_OUTCOME_UNSCORED && previous->is_refusal != result->is_refusal)))
            cf_buffer_printf(&tags, "disputed ");
        previous = result;
    }
    return tags.size ? cf_buffer_text(&tags) : NULL;
}

/* Where a valid file's values are asked for, the twin is only a plainer model, with other bytes throughout.
 */
static bool is_edit_of_twin(const cf_case *test)
{
    return test->twin && (test->expect != CF_EXPECT_ACCEPT || !test->op->judge);
}

static void write_case(const page *p, const cf_case *test, const char *tags)
{
    bool has_failed = false;

    cf_buffer_printf(p->out,
                     "<div class=\"case row\" data-is=\"%s%s\"><div><code>%s</code>"
                     "<small>%s <span hidden>%s</span></small></div><div class=\"marks\">",
                     tags, text(p, test->profile->name), text(p, test->id), text(p, test->description),
                     text(p, test->profile->name));
    for (size_t r = 0; r < p->runs.count; r++)
        write_outcome(p, r, cf_run_find(p->runs.items[r], test));
    cf_buffer_printf(p->out, "</div>");
    for (size_t r = 0; r < p->runs.count; r++) {
        const cf_result *const result = cf_run_find(p->runs.items[r], test);

        if (is_problem(p->runs.items[r], result))
            write_problem(p, r, result);
        has_failed |= result && cf_is_failure(result);
    }
    if (has_failed && is_edit_of_twin(test)) {
        cf_buffer_printf(
            p->out,
            "<details open><summary>Changed bytes, against its valid twin <code>%s</code></summary>"
            "<pre class=\"bytes\">",
            text(p, test->twin->id));
        cf_write_changed_bytes(p->out, test, p->folder);
        cf_buffer_printf(p->out, "</pre></details>");
    }
    cf_buffer_printf(p->out, "</div>\n");
}

static void write_clause_mark(const page *p, size_t run_index, cf_clause_id clause)
{
    const cf_run *const run = p->runs.items[run_index];
    cf_tally tally = {0};

    for (size_t i = 0; i < run->count; i++)
        if (run->results[i].test->clauses[0] == clause)
            cf_tally_add(&tally, run, &run->results[i]);

    const size_t passes = tally.outcomes[CF_OUTCOME_PASS];
    begin_cell(p, "span", run_index, cf_tally_text(p->scope, &tally));
    if (tally.failures)
        write_pill(p, "bad", cf_sprintf(p->scope, "%zu failed", tally.failures));
    else if (tally.total == 0)
        write_pill(p, "", "not run");
    else if (tally.total == tally.outcomes[CF_OUTCOME_UNSUPPORTED] || tally.scored == 0)
        write_pill(p, tally.against ? "bad" : "",
                   tally.outcomes[CF_OUTCOME_UNSCORED] ? "unscored" : "unsupported");
    else
        write_pill(p,
                   tally.against            ? "bad"
                   : passes == tally.scored ? "good"
                                            : "warn",
                   cf_sprintf(p->scope, "%zu/%zu", passes, tally.scored));
    cf_buffer_printf(p->out, "</span>");
}

static void write_clause(const page *whole, cf_clause_id id)
{
    const cf_clause *const clause = &cf_clauses[id];
    page part = *whole;
    cf_buffer cases = {.scope = part.scope = cf_scope_new(whole->scope)};

    part.out = &cases;
    for (const cf_case *test = part.suite->cases; test < part.suite->cases + part.suite->count; test++) {
        const char *const tags = test->clauses[0] == id ? tags_of(&part, test) : NULL;

        if (tags)
            write_case(&part, test, tags);
    }
    part.out = whole->out;
    if (cases.size > 0) {
        cf_buffer_printf(part.out,
                         "<details class=\"clause\" id=\"%s\"><summary class=\"row\"><span><code>%s</code> "
                         "<span class=\"faint\">%s</span><small>%s</small></span><span class=\"marks\">",
                         clause->id, clause->id, text(&part, cf_clause_source(part.scope, clause)),
                         text(&part, clause->summary));
        for (size_t r = 0; r < part.runs.count; r++)
            write_clause_mark(&part, r, id);
        cf_buffer_printf(part.out, "</span></summary>\n%s</details>\n", cf_buffer_text(&cases));
    }
    cf_scope_free(part.scope);
}

static void write_clauses(const page *p)
{
    const cf_clause_list list = {"case", filter_lists(p), CF_NEW(p->scope, const char *, p->runs.count),
                                 p->runs.count};

    for (size_t r = 0; r < p->runs.count; r++)
        list.labels[r] = p->runs.count > 1 ? run_label(p, r) : "Outcome";
    cf_buffer_printf(p->out, "<h2>Clause by clause</h2>\n");
    cf_clause_list_begin(p->out, &list);
    for (cf_clause_id id = 0; id < cf_clause_count; id++)
        write_clause(p, id);
    cf_clause_list_end(p->out, &list);
}

/* "Conformance of a 1.0: failed", or "Conformance of a 1.0, b 2.0 and c". */
static const char *title_of(const page *p)
{
    cf_buffer title = {.scope = p->scope};

    for (size_t r = 0; r < p->runs.count; r++)
        cf_buffer_printf(&title, "%s%s",
                         r == 0                  ? "Conformance of "
                         : r + 1 < p->runs.count ? ", "
                                                 : " and ",
                         cf_run_title(p->scope, p->runs.items[r]));
    if (p->runs.count == 1)
        cf_buffer_printf(&title, ": %s", cf_conclusion_names[cf_run_verdict(p->runs.items[0])]);
    return cf_buffer_text(&title);
}

void cf_write_html(cf_buffer *out, cf_runs runs)
{
    CF_SCRATCH(scope, out->scope);
    const page p = {out, scope, runs, runs.items[0]->suite, cf_supervise(scope)};

    cf_page_begin(out, title_of(&p), style);
    cf_buffer_printf(out, "<div class=\"cards\">\n");
    for (size_t r = 0; r < runs.count; r++)
        write_card(&p, r);
    cf_buffer_printf(out, "</div>\n");
    cf_page_glossary(out, glossary);
    if (runs.comparison)
        write_changes(&p, runs.comparison);
    write_profiles(&p);
    write_clauses(&p);
    cf_page_end(out);
}
