#include "sources/tokenizer/vocabulary.h"
#include "base/sort.h"

#include <stdlib.h>

enum { BATCH = 32 };

bool cf_merge_split(cf_span text, cf_merge *merge)
{
    const uint8_t *const space = memchr(text.data, ' ', text.size);

    if (!space)
        return false;
    merge->left = cf_slice(text, 0, (size_t)(space - text.data));
    merge->right = cf_slice(text, merge->left.size + 1, text.size - merge->left.size - 1);
    return true;
}

/* Serves added tokens too, which start with a cf_token. */
static int compare_ids(const void *a, const void *b)
{
    return CF_ORDER(((const cf_token *)a)->id, ((const cf_token *)b)->id);
}

static bool is_sorted(const cf_token *tokens, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (tokens[i - 1].id > tokens[i].id)
            return false;
    return true;
}

struct cf_token_slot {
    uint64_t key; /* 0 in an empty slot */
    uint32_t id, position;
};

enum { KEY_BYTES = 7 };

/* The size plus one, over the text itself if that fits, as most parts of merges do. Then a search reads
 * nothing but the table. A longer text has a hash there. The table's address is the seed, here and for the
 * slot, so that no file can be built to collide. */
static inline uint64_t key_of(const cf_vocabulary *vocabulary, cf_span text)
{
    static const uint8_t zeros[4];
    const size_t size = text.size;

    if (size > KEY_BYTES) {
        uint64_t hash = (uintptr_t)vocabulary->slots + size;

        for (size_t at = 8; at + 8 < size; at += 8)
            hash = cf_fmix64(hash ^ cf_load_u64(text.data + at));
        hash = cf_fmix64(hash ^ cf_load_u64(text.data)) ^ cf_load_u64(text.data + size - 8);
        return cf_fmix64(hash) | (uint64_t)UINT8_MAX << 56;
    }
    if (size == 0)
        return (uint64_t)1 << 56;

    /* By loads that may overlap, and without a branch, which could not be foreseen. */
    const uint8_t *const sources[] = {zeros, text.data}, *const words = sources[size / 4];
    const size_t last = size / 4 * (size % 4);
    return (uint64_t)(size + 1) << 56 | cf_load_u32(words) | (uint64_t)cf_load_u32(words + last) << 8 * last |
           text.data[0] | (uint64_t)text.data[size / 2] << size / 2 * 8 |
           (uint64_t)text.data[size - 1] << (size - 1) * 8;
}

typedef struct {
    cf_span text;
    uint64_t key;
    size_t home; /* the first slot to try */
} search;

/* A large table is not in the cache, so a batch's searches are all begun before any is ended. */
static inline __attribute__((always_inline)) search begin_search(const cf_vocabulary *vocabulary,
                                                                 cf_span text)
{
    const uint64_t key = key_of(vocabulary, text);
    const size_t home = cf_fmix64(key ^ (uintptr_t)vocabulary->slots) & (vocabulary->slot_count - 1);

    __builtin_prefetch(&vocabulary->slots[home]);
    return (search){text, key, home};
}

/* The slot that holds the text, or the empty one that would. */
static inline cf_token_slot *end_search(const cf_vocabulary *vocabulary, const search *s)
{
    for (size_t at = s->home;; at++) {
        cf_token_slot *const slot = &vocabulary->slots[at & (vocabulary->slot_count - 1)];

        if (slot->key == 0 ||
            (slot->key == s->key &&
             (s->text.size <= KEY_BYTES || cf_span_equal(vocabulary->tokens[slot->position].text, s->text))))
            return slot;
    }
}

static inline uint32_t id_found(const cf_vocabulary *vocabulary, const search *s)
{
    const cf_token_slot *const slot = end_search(vocabulary, s);

    return slot->key ? slot->id : CF_NO_TOKEN;
}

void cf_vocabulary_index(cf_scope *scope, cf_vocabulary *vocabulary)
{
    const size_t count = vocabulary->token_count, added = vocabulary->added_count;

    if (!is_sorted(vocabulary->tokens, count))
        qsort(vocabulary->tokens, count, sizeof(cf_token), compare_ids);
    if (added > 0)
        qsort(vocabulary->added, added, sizeof(cf_added_token), compare_ids);
    vocabulary->id_count = cf_max(count ? vocabulary->tokens[count - 1].id + 1 : 0,
                                  added ? vocabulary->added[added - 1].token.id + 1 : 0);

    for (vocabulary->slot_count = 1; 2 * vocabulary->slot_count <= 3 * count;)
        vocabulary->slot_count *= 2;
    vocabulary->slots = cf_alloc_touched(scope, vocabulary->slot_count, sizeof(cf_token_slot));
    for (size_t first = 0; first < count; first += BATCH) {
        const cf_token *const batch = vocabulary->tokens + first;
        const size_t size = cf_min(BATCH, count - first);
        search searches[BATCH];

        for (size_t i = 0; i < size; i++)
            searches[i] = begin_search(vocabulary, batch[i].text);
        for (size_t i = 0; i < size; i++) {
            cf_token_slot *const slot = end_search(vocabulary, &searches[i]);

            vocabulary->has_repeated_text |= slot->key != 0;
            *slot = (cf_token_slot){searches[i].key, batch[i].id, (uint32_t)(first + i)};
        }
    }
}

uint32_t cf_vocabulary_find(const cf_vocabulary *vocabulary, cf_span text)
{
    const search s = begin_search(vocabulary, text);

    return id_found(vocabulary, &s);
}

static const void *find_id(const void *tokens, size_t count, size_t size, uint64_t id)
{
    const cf_token key = {.id = (uint32_t)cf_min(id, CF_NO_TOKEN)};
    return count > 0 ? bsearch(&key, tokens, count, size, compare_ids) : NULL;
}

const cf_added_token *cf_vocabulary_added(const cf_vocabulary *vocabulary, uint64_t id)
{
    return find_id(vocabulary->added, vocabulary->added_count, sizeof(cf_added_token), id);
}

cf_span cf_vocabulary_text(const cf_vocabulary *vocabulary, uint64_t id)
{
    const cf_added_token *const added = cf_vocabulary_added(vocabulary, id);
    const cf_token *const found =
        added ? &added->token : find_id(vocabulary->tokens, vocabulary->token_count, sizeof(cf_token), id);

    return found ? found->text : (cf_span){0};
}

static inline bool is_result_at(const cf_vocabulary *vocabulary, size_t position, cf_merge merge)
{
    if (position >= vocabulary->token_count || vocabulary->has_repeated_text)
        return false;

    const cf_span text = vocabulary->tokens[position].text;
    return text.size == merge.left.size + merge.right.size &&
           memcmp(text.data, merge.left.data, merge.left.size) == 0 &&
           memcmp(text.data + merge.left.size, merge.right.data, merge.right.size) == 0;
}

/* Tokens are numbered as merges make them, so a result nearly always follows the last one, or is the same. */
static inline uint32_t find_result(const cf_vocabulary *vocabulary, cf_merge merge, size_t *last,
                                   cf_buffer *joined)
{
    if (is_result_at(vocabulary, *last + 1, merge))
        return vocabulary->tokens[++*last].id;
    if (is_result_at(vocabulary, *last, merge))
        return vocabulary->tokens[*last].id;
    joined->size = 0;
    cf_buffer_append(joined, merge.left);
    cf_buffer_append(joined, merge.right);

    const search s = begin_search(vocabulary, cf_buffer_span(joined));
    *last = end_search(vocabulary, &s)->position;
    return id_found(vocabulary, &s);
}

void cf_vocabulary_resolve(cf_scope *scope, cf_vocabulary *vocabulary)
{
    const size_t count = vocabulary->merge_count;
    cf_buffer joined = {.scope = scope};
    size_t last = 0;

    vocabulary->merge_ids = cf_alloc_unset(scope, count, sizeof *vocabulary->merge_ids);
    for (size_t first = 0; first < count; first += BATCH) {
        const cf_merge *const batch = vocabulary->merges + first;
        uint32_t(*const ids)[3] = vocabulary->merge_ids + first;
        const size_t size = cf_min(BATCH, count - first);
        search parts[BATCH][2];

        for (size_t i = 0; i < size; i++) {
            parts[i][0] = begin_search(vocabulary, batch[i].left);
            parts[i][1] = begin_search(vocabulary, batch[i].right);
            ids[i][2] = find_result(vocabulary, batch[i], &last, &joined);
        }
        for (size_t i = 0; i < size; i++) {
            ids[i][0] = id_found(vocabulary, &parts[i][0]);
            ids[i][1] = id_found(vocabulary, &parts[i][1]);
        }
    }
}
