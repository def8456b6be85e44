#include "conformance/gate/gate.h"

#include "base/file.h"
#include "base/guard.h"
#include "base/output.h"
#include "base/text.h"
#include "conformance/gate/compare.h"
#include "conformance/gate/findings.h"
#include "conformance/gate/locate.h"
#include "conformance/gate/review.h"
#include "conformance/suite/container/recipe.h"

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

cf_locked_spec cf_locked_spec_read(cf_scope *scope, const char *spec_path, const char *lock_path,
                                   const cf_spec_text *base)
{
    const cf_spec_text *const text = read_spec(scope, spec_path);
    const cf_spec_lock *lock = lock_path ? cf_lock_read(scope, lock_path) : find_lock(scope, spec_path, text);

    if (!lock && base)
        lock = recognise(scope, base);
    if (!lock)
        cf_fail(
            CF_USAGE,
            "%s is no edition of P64, CMF or GGUF that has a lock; name one with --lock, or start one with "
            "`conform spec accept`",
            spec_path);
    return (cf_locked_spec){spec_path, text, lock};
}

cf_gate_report cf_gate_check(cf_scope *scope, const cf_suite *suite, const char *spec_path,
                             const char *base_path, const char *lock_path)
{
    const cf_spec_text *const base = base_path ? read_spec(scope, base_path) : NULL;

    return cf_gate_findings(scope, suite, cf_locked_spec_read(scope, spec_path, lock_path, base), base);
}

static const bool *confirmations(cf_scope *scope, const char *confirmed)
{
    bool *const is_confirmed = CF_NEW(scope, bool, cf_clause_count);
    size_t count;
    char **const ids = cf_split(scope, confirmed ? confirmed : "", ", ", &count);

    for (size_t i = 0; i < count; i++)
        is_confirmed[cf_recipe_clause(scope, "--confirm", ids[i])] = true;
    return is_confirmed;
}

/* The reason why a unit was informative does not cover a MUST that it gains. */
static bool keeps_meaning(const cf_unit_match *match)
{
    const cf_locked_unit *const unit = match->locked;

    return unit && strcmp(unit->meaning, CF_UNCLASSIFIED) != 0 &&
           (cf_unit_has_clauses(unit) || !cf_fingerprint_has_must(&match->print) ||
            strcmp(unit->print.keywords, match->print.keywords) == 0);
}

static cf_spec_lock *relock(cf_scope *scope, const cf_spec_lock *old, const cf_spec_text *text,
                            cf_acceptance said)
{
    const char *const meaning = said.meaning ? said.meaning : CF_UNCLASSIFIED;
    const cf_lock_comparison comparison = cf_compare_with_lock(scope, old, text);
    cf_spec_lock *const lock = CF_NEW(scope, cf_spec_lock, 1);

    for (size_t i = 0; i < comparison.count; i++) {
        const cf_unit_match *const match = &comparison.matches[i];

        if (match->fate != CF_UNIT_REMOVED)
            *CF_PUSH(scope, lock->units, lock->count) =
                (cf_locked_unit){.section = text->words[match->passage.first].section,
                                 .print = match->print,
                                 .meaning = keeps_meaning(match) ? match->locked->meaning : meaning};
    }
    cf_review_record(scope, lock, old, comparison, confirmations(scope, said.confirmed), said.is_reworded);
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

cf_gate_report cf_gate_accept(cf_scope *scope, const cf_suite *suite, const char *spec_path,
                              const char *lock_path, cf_acceptance said)
{
    const cf_spec_text *const text = read_spec(scope, spec_path);
    const cf_spec_lock *const old = lock_path && cf_path_exists(lock_path)
                                        ? cf_lock_read(scope, lock_path)
                                        : find_lock(scope, spec_path, text);

    if (text->count == 0)
        cf_fail(CF_USAGE, "%s is empty, so there is nothing to accept", spec_path);
    if (said.meaning)
        require_sound_meaning(scope, said.meaning);
    if (!lock_path)
        lock_path = old && old->path ? old->path : path_beside(scope, spec_path);

    cf_spec_lock *const lock = relock(scope, old ? old : &(cf_spec_lock){0}, text, said);
    cf_guard_release(lock_path);
    cf_guard_input(spec_path);
    cf_file_write(scope, lock_path, cf_span_of(cf_lock_print(scope, lock)));
    return cf_gate_findings(scope, suite, (cf_locked_spec){spec_path, text, cf_lock_read(scope, lock_path)},
                            NULL);
}
