#include "conformance/gate/review.h"

#include "base/crypto.h"
#include "base/text.h"

/* A digest of what the clause demands, leaving out its section and basis. Empty for NULL. */
static const char *digest_of(cf_scope *scope, const cf_clause *clause)
{
    if (!clause)
        return "";

    const char *const demands =
        cf_sprintf(scope, "%s\n%s\n%s\n%s\n%s\n%s", clause->summary, cf_level_names[clause->level],
                   cf_binds_names[clause->binds], cf_severity_names[clause->severity],
                   cf_readers_names[clause->readers], clause->error_class);
    return cf_sprintf(scope, "%.16s", cf_sha256_hex(scope, cf_span_of(demands)));
}

/* A clause as it is now, set against a lock. */
typedef struct {
    const cf_locked_clause *locked; /* or NULL */
    const char *digest;
    bool is_from_suite;
    bool is_lost; /* the lock had it from a suite, and now it is as built in */
    bool has_changed;
    bool was_waiting;
    uint64_t unit_hash;
} standing;

static standing standing_of(cf_scope *scope, const cf_spec_lock *lock, cf_clause_id clause)
{
    const char *const built_in = digest_of(scope, cf_clause_built_in(clause));
    standing s = {.digest = digest_of(scope, &cf_clauses[clause])};

    for (size_t i = 0; i < lock->clause_count; i++)
        if (strcmp(lock->clauses[i].id, cf_clauses[clause].id) == 0)
            s.locked = &lock->clauses[i];

    const bool differs = strcmp(s.digest, s.locked ? s.locked->digest : built_in) != 0;
    s.is_from_suite = strcmp(s.digest, built_in) != 0;
    s.is_lost = differs && s.locked && s.locked->is_from_suite && !s.is_from_suite;
    s.has_changed = differs && !s.is_lost;
    s.was_waiting = s.locked && s.locked->is_waiting;
    s.unit_hash = s.was_waiting ? s.locked->unit_hash : 0;
    for (const cf_locked_unit *unit = lock->units; unit < lock->units + lock->count; unit++)
        if (unit->needs_review && cf_unit_names(unit, cf_clauses[clause].id)) {
            s.was_waiting = true;
            s.unit_hash = unit->print.hash;
        }
    return s;
}

const char *cf_review_pending(cf_scope *scope, const cf_spec_lock *lock, cf_clause_id clause,
                              uint64_t *unit_hash)
{
    const standing s = standing_of(scope, lock, clause);
    const char *const id = cf_clauses[clause].id;

    *unit_hash = s.unit_hash;
    if (s.is_lost)
        return cf_sprintf(
            scope, "the lock was made with a suite's own %s; give that --suite, or accept with --confirm %s",
            id, id);
    if (s.was_waiting && !s.has_changed)
        return cf_sprintf(
            scope, "the text has changed, but %s still says \"%s\" Change it, or accept with --confirm %s",
            id, cf_clauses[clause].summary, id);
    return NULL;
}

/* A lock holds no text, so only the editor can tell new wording from "<" that became ">", or a lost "not". */
static bool changes_a_rule(const cf_unit_match *match, bool is_reworded)
{
    if (match->fate != CF_UNIT_CHANGED)
        return match->fate == CF_UNIT_ADDED || match->fate == CF_UNIT_REMOVED;
    return !is_reworded || strcmp(match->locked->print.keywords, match->print.keywords) != 0 ||
           strcmp(match->locked->print.numbers, match->print.numbers) != 0;
}

typedef struct {
    bool is_touched; /* by the edit that is being accepted */
    uint64_t unit_hash;
} touch;

static void touch_clauses(cf_scope *scope, const cf_locked_unit *unit, uint64_t hash, touch *touches)
{
    size_t count;
    const cf_clause_id *const clauses = cf_unit_clauses(scope, unit, &count);

    for (size_t i = 0; i < count; i++)
        if (hash != 0 || !touches[clauses[i]].is_touched)
            touches[clauses[i]] = (touch){true, hash};
}

/* If an edited unit's clauses are not all known yet, the unit is marked for review in their place. */
static const touch *mark_units(cf_scope *scope, cf_spec_lock *lock, cf_lock_comparison comparison,
                               bool is_reworded)
{
    touch *const touches = CF_NEW(scope, touch, cf_clause_count);
    cf_locked_unit *unit = lock->units;

    for (const cf_unit_match *match = comparison.matches; match < comparison.matches + comparison.count;
         match++) {
        if (match->fate == CF_UNIT_REMOVED) {
            touch_clauses(scope, match->locked, 0, touches);
            continue;
        }

        const bool was_marked = match->locked && match->locked->needs_review;
        if (cf_unit_fault(scope, unit))
            unit->needs_review = was_marked || changes_a_rule(match, is_reworded);
        else if (changes_a_rule(match, is_reworded) ||
                 (was_marked && strcmp(match->locked->meaning, unit->meaning) != 0))
            touch_clauses(scope, unit, unit->print.hash, touches);
        unit++;
    }
    return touches;
}

static bool is_named(const cf_spec_lock *lock, const char *id)
{
    for (size_t i = 0; i < lock->count; i++)
        if (cf_unit_names(&lock->units[i], id))
            return true;
    return false;
}

void cf_review_record(cf_scope *scope, cf_spec_lock *lock, const cf_spec_lock *old,
                      cf_lock_comparison comparison, const bool *is_confirmed, bool is_reworded)
{
    /* A new lock has no earlier text, so nothing in it awaits review. */
    const touch *const touches = old->count > 0 ? mark_units(scope, lock, comparison, is_reworded)
                                                : CF_NEW(scope, touch, cf_clause_count);

    for (cf_clause_id clause = 0; clause < cf_clause_count; clause++) {
        const standing s = standing_of(scope, old, clause);
        const touch own = touches[clause];
        /* Each edit of the spec's text needs a review, and a change to the clause counts as one. */
        const int unanswered = own.is_touched + s.was_waiting - s.has_changed;
        cf_locked_clause entry = {.id = cf_clauses[clause].id,
                                  .digest = s.digest,
                                  .is_from_suite = s.is_from_suite,
                                  .is_waiting = unanswered > 0 && !is_confirmed[clause],
                                  .unit_hash = own.is_touched ? own.unit_hash : s.unit_hash};

        if (s.is_lost && !is_confirmed[clause]) {
            entry.digest = s.locked->digest;
            entry.is_from_suite = true;
        }
        if (entry.is_waiting || (entry.is_from_suite && is_named(lock, entry.id)))
            *CF_PUSH(scope, lock->clauses, lock->clause_count) = entry;
    }
    /* Keep the entries of clauses from a --suite folder that was not given this time. */
    for (const cf_locked_clause *entry = old->clauses; entry < old->clauses + old->clause_count; entry++)
        if (cf_clause_find(entry->id) == CF_NO_CLAUSE && is_named(lock, entry->id))
            *CF_PUSH(scope, lock->clauses, lock->clause_count) = *entry;
}
