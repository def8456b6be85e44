#include "conformance/gate/compare.h"

#include "conformance/gate/locate.h"

#include <stdlib.h>

enum {
    LEAST_LIKENESS = 6, /* of sixteen, for new wording to count as a change of the old */
    PAIRING_REACH = 64, /* units */
};

typedef struct {
    cf_scope *scope;
    const cf_spec_lock *lock;
    const cf_spec_text *text;
    cf_lock_comparison result;
} comparer;

/* Locked units [low, high) are missing, and words [first, end) stand in their place. */
typedef struct {
    size_t low, high, first, end;
} gap;

static bool is_boundary(const cf_spec_text *text, size_t word)
{
    return word == text->count || text->words[word].starts_unit;
}

/* The gap that ends at the first unit found from `low` on. */
static gap gap_from(const comparer *c, const cf_passage *places, size_t low)
{
    gap g = {low, low, low > 0 ? places[low - 1].first + places[low - 1].count : 0, c->text->count};

    while (g.high < c->lock->count && places[g.high].count == 0)
        g.high++;
    if (g.high < c->lock->count)
        g.end = places[g.high].first;
    return g;
}

/* Words put just before or after a unit, within its sentence or line, change that unit. */
static void release_extended_units(const comparer *c, cf_passage *places)
{
    for (size_t low = 0; low <= c->lock->count;) {
        const gap g = gap_from(c, places, low);
        const bool is_insertion = g.low == g.high && g.first < g.end;

        low = g.high + 1;
        if (is_insertion && g.low > 0 && !is_boundary(c->text, g.first)) {
            places[g.low - 1].count = 0;
        } else if (is_insertion && g.high < c->lock->count && !is_boundary(c->text, g.end)) {
            low = gap_from(c, places, low).high + 1;
            places[g.high].count = 0;
        }
    }
}

static void record(comparer *c, cf_unit_match match)
{
    *CF_PUSH(c->scope, c->result.matches, c->result.count) = match;
}

static void record_removed(comparer *c, size_t low, size_t high, size_t word)
{
    for (size_t i = low; i < high; i++)
        record(c, (cf_unit_match){CF_UNIT_REMOVED, &c->lock->units[i], .passage.first = word});
}

/* The missing unit whose fingerprint is closest to this one, or g.high if none is close. */
static size_t likest_unit(const comparer *c, gap g, const cf_fingerprint *print)
{
    size_t best = g.high;
    int best_likeness = LEAST_LIKENESS - 1;

    for (size_t i = g.low; i < cf_min(g.high, g.low + PAIRING_REACH); i++) {
        const int likeness = cf_fingerprint_likeness(&c->lock->units[i].print, print);

        if (likeness > best_likeness) {
            best = i;
            best_likeness = likeness;
        }
    }
    return best;
}

static void fill_gap(comparer *c, gap g)
{
    const bool stands_for_one = g.high - g.low == 1 && g.first < g.end &&
                                cf_passage_at(c->text, g.first, g.end).count == g.end - g.first;

    while (g.first < g.end) {
        cf_unit_match match = {CF_UNIT_ADDED, .passage = cf_passage_at(c->text, g.first, g.end)};

        match.print = cf_fingerprint_of(c->scope, c->text, match.passage);
        const size_t unit = stands_for_one ? g.low : likest_unit(c, g, &match.print);
        if (unit < g.high) {
            record_removed(c, g.low, unit, g.first);
            match.locked = &c->lock->units[unit];
            match.fate = match.locked->print.hash == match.print.hash ? CF_UNIT_SAME : CF_UNIT_CHANGED;
            g.low = unit + 1;
        }
        record(c, match);
        g.first += match.passage.count;
    }
    record_removed(c, g.low, g.high, g.end);
}

static uint64_t hash_of(const cf_unit_match *match)
{
    return match->fate == CF_UNIT_REMOVED ? match->locked->print.hash : match->print.hash;
}

static int by_hash(const void *left, const void *right)
{
    const cf_unit_match *const a = *(cf_unit_match *const *)left;
    const cf_unit_match *const b = *(cf_unit_match *const *)right;

    return hash_of(a) != hash_of(b) ? (hash_of(a) > hash_of(b) ? 1 : -1) : (a > b) - (a < b);
}

/* A unit that is removed here and added there has moved, and keeps its clauses. */
static void join_moves(comparer *c)
{
    cf_unit_match *const matches = c->result.matches;
    cf_unit_match **const loose = CF_NEW(c->scope, cf_unit_match *, c->result.count);
    size_t count = 0;
    size_t kept = 0;

    for (size_t i = 0; i < c->result.count; i++)
        if (matches[i].fate == CF_UNIT_ADDED || matches[i].fate == CF_UNIT_REMOVED)
            loose[count++] = &matches[i];
    qsort(loose, count, sizeof *loose, by_hash);
    for (size_t i = 0; i + 1 < count; i++) {
        const bool is_added_first = loose[i]->fate == CF_UNIT_ADDED;
        cf_unit_match *const added = loose[i + !is_added_first];
        cf_unit_match *const removed = loose[i + is_added_first];

        if (added->fate != CF_UNIT_ADDED || removed->fate != CF_UNIT_REMOVED ||
            hash_of(added) != hash_of(removed))
            continue;
        added->locked = removed->locked;
        added->fate = removed->fate = CF_UNIT_MOVED;
        i++;
    }
    for (size_t i = 0; i < c->result.count; i++)
        if (matches[i].fate != CF_UNIT_MOVED || matches[i].passage.count > 0)
            matches[kept++] = matches[i];
    c->result.count = kept;
}

cf_lock_comparison cf_compare_with_lock(cf_scope *scope, const cf_spec_lock *lock, const cf_spec_text *text)
{
    comparer c = {scope, lock, text, {0}};
    cf_passage *const places = cf_locate_units(scope, lock, text);

    release_extended_units(&c, places);
    for (size_t low = 0; low <= lock->count;) {
        const gap g = gap_from(&c, places, low);

        fill_gap(&c, g);
        if (g.high < lock->count)
            record(&c, (cf_unit_match){CF_UNIT_SAME, &lock->units[g.high], places[g.high],
                                       cf_fingerprint_of(scope, text, places[g.high])});
        low = g.high + 1;
    }
    join_moves(&c);
    return c.result;
}
