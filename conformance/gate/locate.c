/* Patience diff: units that occur once on each side are anchors, and matches spread out from those. */
#include "conformance/gate/locate.h"

#define NONE SIZE_MAX

/* The units that have one hash, and where the text has it. */
typedef struct {
    uint64_t hash;
    size_t unit_count, occurrences, first_word;
} slot;

typedef struct {
    slot *slots;
    size_t size;
} hash_table;

static slot *slot_of(hash_table table, uint64_t hash)
{
    size_t at = hash & (table.size - 1);

    while (table.slots[at].unit_count > 0 && table.slots[at].hash != hash)
        at = (at + 1) & (table.size - 1);
    return &table.slots[at];
}

static hash_table count_occurrences(cf_scope *scope, const cf_spec_lock *lock, const cf_spec_text *text)
{
    hash_table table = {.size = 1};
    bool is_a_length[CF_MAX_UNIT_WORDS + 1] = {false};

    while (table.size <= 4 * lock->count)
        table.size *= 2;
    table.slots = CF_NEW(scope, slot, table.size);
    for (size_t i = 0; i < lock->count; i++) {
        slot *const entry = slot_of(table, lock->units[i].print.hash);

        entry->hash = lock->units[i].print.hash;
        entry->unit_count++;
        is_a_length[lock->units[i].print.words] = true;
    }
    for (size_t length = 1; length <= CF_MAX_UNIT_WORDS; length++)
        for (size_t first = 0; is_a_length[length] && first + length <= text->count; first++) {
            slot *const entry = slot_of(table, cf_passage_hash(text, (cf_passage){first, length}));

            entry->occurrences += entry->unit_count > 0;
            entry->first_word = first;
        }
    return table;
}

static size_t end_of(cf_passage passage)
{
    return passage.first + passage.count;
}

/* Keeps the longest run of the candidates that is in order and does not overlap. */
static void keep_longest_chain(cf_scope *scope, cf_passage *places, size_t count)
{
    size_t *const tails = CF_NEW(scope, size_t, count);
    size_t *const previous = CF_NEW(scope, size_t, count);
    size_t length = 0;

    for (size_t i = 0; i < count; i++) {
        size_t low = 0;
        size_t high = length;

        if (places[i].count == 0)
            continue;
        while (low < high) {
            const size_t middle = (low + high) / 2;

            if (end_of(places[tails[middle]]) <= places[i].first)
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = low > 0 ? tails[low - 1] : NONE;
        if (low == length || end_of(places[i]) < end_of(places[tails[low]]))
            tails[low] = i;
        length = cf_max(length, low + 1);
    }
    for (size_t i = count, kept = length > 0 ? tails[length - 1] : NONE; i-- > 0;)
        if (i == kept)
            kept = previous[i];
        else
            places[i] = (cf_passage){0};
}

static bool lies_at(const cf_locked_unit *unit, const cf_spec_text *text, size_t first)
{
    return cf_passage_hash(text, (cf_passage){first, unit->print.words}) == unit->print.hash;
}

/* Matches units [low, high) inward from both ends of words [first, end). */
static void spread(const cf_spec_lock *lock, const cf_spec_text *text, cf_passage *places, size_t low,
                   size_t high, size_t first, size_t end)
{
    const cf_locked_unit *const units = lock->units;

    for (; low < high && units[low].print.words <= end - first && lies_at(&units[low], text, first); low++) {
        places[low] = (cf_passage){first, units[low].print.words};
        first += units[low].print.words;
    }
    while (high-- > low && units[high].print.words <= end - first &&
           lies_at(&units[high], text, end - units[high].print.words)) {
        end -= units[high].print.words;
        places[high] = (cf_passage){end, units[high].print.words};
    }
}

cf_passage *cf_locate_units(cf_scope *scope, const cf_spec_lock *lock, const cf_spec_text *text)
{
    cf_passage *const places = CF_NEW(scope, cf_passage, lock->count);
    CF_SCRATCH(work, scope);
    const hash_table table = count_occurrences(work, lock, text);

    for (size_t i = 0; i < lock->count; i++) {
        const cf_locked_unit *const unit = &lock->units[i];
        const slot *const entry = slot_of(table, unit->print.hash);

        if (entry->unit_count == 1 && entry->occurrences == 1 &&
            unit->print.words <= text->count - entry->first_word)
            places[i] = (cf_passage){entry->first_word, unit->print.words};
    }
    keep_longest_chain(work, places, lock->count);
    for (size_t low = 0, high = 0; low <= lock->count; low = ++high) {
        while (high < lock->count && places[high].count == 0)
            high++;
        spread(lock, text, places, low, high, low > 0 ? end_of(places[low - 1]) : 0,
               high < lock->count ? places[high].first : text->count);
    }
    return places;
}
