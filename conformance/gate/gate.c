#include "conformance/gate/gate.h"

#include "base/file.h"
#include "base/guard.h"
#include "base/output.h"
#include "base/text.h"
#include "conformance/gate/compare.h"
#include "conformance/gate/locate.h"

/* Editions in two languages share their layouts, which come to about a tenth of the words. */
static const double least_resemblance = 0.2;

static const cf_spec_text *read_spec(cf_scope *scope, const char *path)
{
    return cf_spec_text_read(scope, cf_file_read_text(scope, path));
}

/* The share of the text's words that lie in the lock's units. */
static double resemblance(cf_scope *scope, const cf_spec_lock *lock, const cf_spec_text *text)
{
    const cf_passage *const places = cf_locate_units(scope, lock, text);
    size_t words = 0;

    for (size_t i = 0; i < lock->count; i++)
        words += places[i].count;
    return (double)words / (double)cf_max(text->count, 1);
}

/* NULL if the text is like no edition. */
static const cf_spec_lock *recognise(cf_scope *scope, const cf_spec_text *text)
{
    const cf_spec_lock *best = NULL;
    double best_share = least_resemblance;

    for (cf_spec_lock **lock = cf_locks_built_in(scope); *lock; lock++) {
        const char *const source = cf_sprintf(scope, "spec/locks/%s.lock", (*lock)->edition);
        const cf_spec_lock *const candidate = cf_path_exists(source) ? cf_lock_read(scope, source) : *lock;
        const double share = resemblance(scope, candidate, text);

        if (share > best_share) {
            best = candidate;
            best_share = share;
        }
    }
    return best;
}

static const char *path_beside(cf_scope *scope, const char *spec_path)
{
    return cf_sprintf(scope, "%s.lock", spec_path);
}

static const cf_spec_lock *find_lock(cf_scope *scope, const char *spec_path, const cf_spec_text *text)
{
    const char *const beside = path_beside(scope, spec_path);

    return cf_path_exists(beside) ? cf_lock_read(scope, beside) : recognise(scope, text);
}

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
    cf_spec_finding finding = {.kind = kinds[match->fate], .old_text = old_text};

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
    else if (match->locked && match->fate == CF_UNIT_MOVED)
        remark(finding, cf_sprintf(scope, "it was in section %s", match->locked->section));
    else if (match->locked && match->fate == CF_UNIT_SAME)
        remark(finding, cf_unit_fault(scope, match->locked));
}

static cf_gate_report judge(cf_scope *scope, const char *spec_path, const cf_spec_lock *lock,
                            const cf_spec_text *text, const cf_spec_text *base)
{
    const cf_lock_comparison comparison = cf_compare_with_lock(scope, lock, text);
    const cf_passage *const old_places = base ? cf_locate_units(scope, lock, base) : NULL;
    cf_gate_report report = {.spec_path = spec_path, .lock = lock};

    for (size_t i = 0; i < comparison.count; i++) {
        const cf_unit_match *const match = &comparison.matches[i];
        const bool has_lost_text = match->fate == CF_UNIT_CHANGED || match->fate == CF_UNIT_REMOVED;
        const cf_passage old =
            base && has_lost_text ? old_places[match->locked - lock->units] : (cf_passage){0};

        report.unit_count += match->fate != CF_UNIT_REMOVED;
        if (match->fate == CF_UNIT_SAME && !cf_unit_fault(scope, match->locked))
            continue;

        cf_spec_finding *const finding = CF_PUSH(scope, report.findings, report.finding_count);
        *finding = describe(scope, text, match, old.count > 0 ? cf_passage_text(scope, base, old) : NULL);
        add_remarks(scope, finding, match);
    }
    return report;
}

cf_gate_report cf_gate_check(cf_scope *scope, const char *spec_path, const char *base_path,
                             const char *lock_path)
{
    const cf_spec_text *const text = read_spec(scope, spec_path);
    const cf_spec_text *const base = base_path ? read_spec(scope, base_path) : NULL;
    const cf_spec_lock *lock = lock_path ? cf_lock_read(scope, lock_path) : find_lock(scope, spec_path, text);

    if (!lock && base)
        lock = recognise(scope, base);
    if (!lock)
        cf_fail(CF_USAGE,
                "%s is no edition of P64 or CMF that has a lock; name one with --lock, or start one with "
                "`conform spec accept`",
                spec_path);
    return judge(scope, spec_path, lock, text, base);
}

static cf_spec_lock *relock(cf_scope *scope, const cf_spec_lock *old, const cf_spec_text *text,
                            const char *meaning)
{
    const cf_lock_comparison comparison = cf_compare_with_lock(scope, old, text);
    cf_spec_lock *const lock = CF_NEW(scope, cf_spec_lock, 1);

    for (size_t i = 0; i < comparison.count; i++) {
        const cf_unit_match *const match = &comparison.matches[i];
        const bool has_meaning = match->locked && strcmp(match->locked->meaning, CF_UNCLASSIFIED) != 0;

        if (match->fate != CF_UNIT_REMOVED)
            *CF_PUSH(scope, lock->units, lock->count) =
                (cf_locked_unit){.section = text->words[match->passage.first].section,
                                 .print = match->print,
                                 .meaning = has_meaning ? match->locked->meaning : meaning};
    }
    return lock;
}

static void require_sound_meaning(cf_scope *scope, const char *meaning)
{
    const char *const fault =
        strpbrk(meaning, "\r\n")
            ? "it is more than one line"
            : cf_unit_fault(scope, &(cf_locked_unit){.print.keywords = "-", .meaning = meaning});

    if (fault)
        cf_fail(CF_USAGE, "cannot classify units as \"%s\": %s", meaning, fault);
}

cf_gate_report cf_gate_accept(cf_scope *scope, const char *spec_path, const char *lock_path,
                              const char *meaning)
{
    const cf_spec_text *const text = read_spec(scope, spec_path);
    const cf_spec_lock *const old = lock_path && cf_path_exists(lock_path)
                                        ? cf_lock_read(scope, lock_path)
                                        : find_lock(scope, spec_path, text);

    if (text->count == 0)
        cf_fail(CF_USAGE, "%s is empty, so there is nothing to accept", spec_path);
    if (meaning)
        require_sound_meaning(scope, meaning);
    if (!lock_path)
        lock_path = old && old->path ? old->path : path_beside(scope, spec_path);

    cf_spec_lock *const lock =
        relock(scope, old ? old : &(cf_spec_lock){0}, text, meaning ? meaning : CF_UNCLASSIFIED);
    cf_guard_release(lock_path);
    cf_guard_input(spec_path);
    cf_file_write(scope, lock_path, cf_span_of(cf_lock_print(scope, lock)));
    return judge(scope, spec_path, cf_lock_read(scope, lock_path), text, NULL);
}
