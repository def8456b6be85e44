#include "conformance/gate/findings.h"

#include "base/text.h"
#include "conformance/gate/duty.h"
#include "conformance/gate/locate.h"
#include "conformance/gate/review.h"

static void remark(cf_spec_finding *finding, const char *text)
{
    if (text)
        finding->remarks[finding->remark_count++] = text;
}

static cf_spec_finding describe(cf_scope *scope, const cf_spec_text *text, const cf_unit_match *match,
                                const char *old_text)
{
    static const char *const kinds[] = {"unclassified", "changed", "added", "removed", "moved"};
    const cf_passage passage = match->passage;
    cf_spec_finding finding = {
        .kind = kinds[match->fate], .old_text = old_text, .is_an_edit = match->fate != CF_UNIT_SAME};

    finding.line = finding.last_line =
        text->count > 0 ? text->words[cf_min(passage.first, text->count - 1)].line : 1;
    if (match->locked) {
        finding.section = match->locked->section;
        finding.lock_line = match->locked->line;
        finding.clauses = cf_unit_clauses(scope, match->locked, &finding.clause_count);
    }
    if (passage.count > 0) {
        finding.section = text->words[passage.first].section;
        finding.last_line = text->words[passage.first + passage.count - 1].line;
        finding.text = cf_passage_text(scope, text, passage);
    }
    return finding;
}

static void add_remarks(cf_scope *scope, cf_spec_finding *finding, const cf_unit_match *match)
{
    static const cf_fingerprint nothing = {.keywords = "-", .numbers = "-"};
    const cf_fingerprint *const before = match->locked ? &match->locked->print : &nothing;

    remark(finding, cf_keyword_change(scope, before, finding->text ? &match->print : &nothing));
    if (match->fate == CF_UNIT_CHANGED)
        remark(finding, cf_number_change(scope, before, finding->old_text, &match->print, finding->text));
}

typedef struct {
    cf_scope *scope;
    const cf_suite *suite;
    cf_locked_spec spec;
    const cf_spec_text *base; /* or NULL */
    cf_lock_comparison comparison;
    cf_gate_report report;
} judging;

static cf_spec_finding *add_finding(judging *j, const cf_unit_match *match, const char *old_text)
{
    cf_spec_finding *const finding = CF_PUSH(j->scope, j->report.findings, j->report.finding_count);

    *finding = describe(j->scope, j->spec.text, match, old_text);
    return finding;
}

static void object(judging *j, const cf_unit_match *match, const char *kind, const char *why)
{
    if (!why)
        return;

    cf_spec_finding *const finding = add_finding(j, match, NULL);
    finding->kind = kind;
    remark(finding, why);
}

static void judge_meaning(judging *j, const cf_unit_match *match)
{
    const char *const fault = cf_unit_fault(j->scope, match->locked);

    object(j, match, "unclassified", fault);
    if (fault)
        return;
    object(j, match, "misclassified",
           cf_unit_misbinding(j->scope, j->spec.text, match->passage, match->locked));
    object(j, match, "untested", cf_unit_lack_of_cases(j->scope, j->suite, match->locked));
}

/* How many units, from this one on, have moved together. */
static size_t length_of_move(const judging *j, const cf_unit_match *first)
{
    const cf_unit_match *const end = j->comparison.matches + j->comparison.count;
    size_t count = 1;

    while (first + count < end && first[count].fate == CF_UNIT_MOVED &&
           first[count].locked == first->locked + count)
        count++;
    return count;
}

static const char *former_place(const judging *j, const cf_locked_unit *first, size_t count,
                                cf_passage in_base)
{
    const cf_spec_lock *const lock = j->spec.lock;
    const bool is_last = first + count == lock->units + lock->count;
    cf_buffer place = {.scope = j->scope};

    cf_buffer_printf(&place, "it was in section %s", first->section);
    if (first > lock->units && strcmp(first[-1].section, first->section) != 0)
        cf_buffer_printf(&place, ", after section %s", first[-1].section);
    if (!is_last && strcmp(first[count].section, first->section) != 0)
        cf_buffer_printf(&place, ", before section %s", first[count].section);
    if (j->base && in_base.count > 0)
        cf_buffer_printf(&place, ", at line %zu", j->base->words[in_base.first].line);
    return cf_buffer_text(&place);
}

static void report_move(judging *j, const cf_unit_match *first, size_t count, cf_passage in_base)
{
    cf_spec_finding *const finding = add_finding(j, first, NULL);
    const cf_passage last = first[count - 1].passage;
    bool is_named[CF_MAX_CLAUSES] = {false};

    finding->last_line = j->spec.text->words[last.first + last.count - 1].line;
    finding->clauses = NULL;
    finding->clause_count = 0;
    for (const cf_unit_match *match = first; match < first + count; match++) {
        size_t own_count;
        const cf_clause_id *const own = cf_unit_clauses(j->scope, match->locked, &own_count);

        for (size_t i = 0; i < own_count; i++) {
            if (!is_named[own[i]])
                *CF_PUSH(j->scope, finding->clauses, finding->clause_count) = own[i];
            is_named[own[i]] = true;
        }
    }
    if (count > 1)
        remark(finding, cf_sprintf(j->scope, "%zu units, now lines %zu to %zu", count, finding->line,
                                   finding->last_line));
    remark(finding, former_place(j, first->locked, count, in_base));
}

/* The edited unit for which the clause awaits review, or else the first unit that names the clause. NULL if
 * the text has neither. */
static const cf_unit_match *unit_of_clause(const judging *j, cf_clause_id clause, uint64_t hash)
{
    const cf_unit_match *found = NULL;

    for (size_t i = j->comparison.count; i-- > 0;) {
        const cf_unit_match *const match = &j->comparison.matches[i];

        if (match->locked && match->locked->print.hash == hash)
            return match;
        if (match->locked && cf_unit_names(match->locked, cf_clauses[clause].id))
            found = match;
    }
    return found;
}

static void judge_clause(judging *j, cf_clause_id clause)
{
    uint64_t hash;
    const char *const why = cf_review_pending(j->scope, j->spec.lock, clause, &hash);

    if (!why)
        return;

    const cf_unit_match *const match = unit_of_clause(j, clause, hash);
    cf_spec_finding *const finding = add_finding(j, match ? match : &(cf_unit_match){0}, NULL);
    finding->kind = "unconfirmed";
    finding->section = match ? finding->section : "-";
    finding->clauses = CF_COPY(j->scope, &clause);
    finding->clause_count = 1;
    remark(finding, why);
}

cf_gate_report cf_gate_findings(cf_scope *scope, const cf_suite *suite, cf_locked_spec spec,
                                const cf_spec_text *base)
{
    const cf_passage *const old_places = base ? cf_locate_units(scope, spec.lock, base) : NULL;
    judging j = {scope,
                 suite,
                 spec,
                 base,
                 cf_compare_with_lock(scope, spec.lock, spec.text),
                 {.suite = suite, .spec_path = spec.path, .lock = spec.lock}};

    for (size_t i = 0, count; i < j.comparison.count; i += count) {
        const cf_unit_match *const match = &j.comparison.matches[i];
        const cf_passage old =
            base && match->locked ? old_places[match->locked - spec.lock->units] : (cf_passage){0};

        count = match->fate == CF_UNIT_MOVED ? length_of_move(&j, match) : 1;
        j.report.unit_count += match->fate != CF_UNIT_REMOVED ? count : 0;
        if (match->locked && match->fate == CF_UNIT_SAME)
            judge_meaning(&j, match);
        else if (match->locked && match->fate == CF_UNIT_MOVED)
            report_move(&j, match, count, old);
        else
            add_remarks(scope,
                        add_finding(&j, match, old.count > 0 ? cf_passage_text(scope, base, old) : NULL),
                        match);
    }
    for (cf_clause_id clause = 0; clause < cf_clause_count; clause++)
        judge_clause(&j, clause);
    return j.report;
}
