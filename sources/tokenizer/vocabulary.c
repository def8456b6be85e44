#include "sources/tokenizer/vocabulary.h"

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
    const cf_token *const x = a;
    const cf_token *const y = b;
    return (x->id > y->id) - (x->id < y->id);
}

static bool is_sorted(const cf_token *tokens, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (tokens[i - 1].id > tokens[i].id)
            return false;
    return true;
}

/* Every byte of a text of up to eight, by loads that may overlap. Most tokens are that short. */
static inline uint64_t short_text(const uint8_t *data, size_t size)
{
    if (size >= 4)
        return cf_load_u32(data) | (uint64_t)cf_load_u32(data + size - 4) << 32;
    return size ? (uint64_t)data[0] << 16 | (uint64_t)data[size / 2] << 8 | data[size - 1] : 0;
}

static inline bool is_same_text(cf_span a, cf_span b)
{
    if (a.size > 8)
        return cf_span_equal(a, b);
    return a.size == b.size && short_text(a.data, a.size) == short_text(b.data, b.size);
}

/* The table's address is the seed, so that no file can be built to collide. */
static inline uint64_t hash_text(const cf_vocabulary *vocabulary, cf_span text)
{
    uint64_t hash = (uintptr_t)vocabulary->slots + (text.size << 56);

    if (text.size <= 8)
        return cf_fmix64(hash ^ short_text(text.data, text.size));
    for (size_t at = 0; text.size - at > 8; at += 8)
        hash = cf_fmix64(hash ^ cf_load_u64(text.data + at));
    return cf_fmix64(hash ^ cf_load_u64(text.data + text.size - 8));
}

/* The slot that holds the text with this hash, or the empty one that would. */
static inline uint32_t *slot_of(const cf_vocabulary *vocabulary, cf_span text, uint64_t hash)
{
    for (;; hash++) {
        uint32_t *const slot = &vocabulary->slots[hash & (vocabulary->slot_count - 1)];

        if (*slot == 0 || is_same_text(vocabulary->tokens[*slot - 1].text, text))
            return slot;
    }
}

/* A large table is not in the cache, so a batch's slots are all asked for before any is read. */
static inline uint64_t hash_ahead(const cf_vocabulary *vocabulary, cf_span text)
{
    const uint64_t hash = hash_text(vocabulary, text);

    __builtin_prefetch(&vocabulary->slots[hash & (vocabulary->slot_count - 1)]);
    return hash;
}

static inline uint32_t id_of(const cf_vocabulary *vocabulary, cf_span text, uint64_t hash)
{
    const uint32_t slot = *slot_of(vocabulary, text, hash);

    return slot ? vocabulary->tokens[slot - 1].id : CF_NO_TOKEN;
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

    for (vocabulary->slot_count = 1; vocabulary->slot_count <= 3 * count;)
        vocabulary->slot_count *= 2;
    vocabulary->slots = cf_alloc_touched(scope, vocabulary->slot_count, sizeof(uint32_t));
    for (size_t first = 0; first < count; first += BATCH) {
        const cf_token *const batch = vocabulary->tokens + first;
        const size_t size = cf_min(BATCH, count - first);
        uint64_t hashes[BATCH];

        for (size_t i = 0; i < size; i++)
            hashes[i] = hash_ahead(vocabulary, batch[i].text);
        for (size_t i = 0; i < size; i++)
            *slot_of(vocabulary, batch[i].text, hashes[i]) = (uint32_t)(first + i + 1);
    }
}

uint32_t cf_vocabulary_find(const cf_vocabulary *vocabulary, cf_span text)
{
    return id_of(vocabulary, text, hash_text(vocabulary, text));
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

static void resolve_batch(const cf_vocabulary *vocabulary, const cf_merge *merges, size_t count,
                          cf_buffer *scratch, uint32_t (*ids)[3])
{
    cf_span texts[3 * BATCH];
    uint64_t hashes[3 * BATCH];
    size_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += merges[i].left.size + merges[i].right.size;
    scratch->size = 0;

    uint8_t *joined = cf_buffer_extend(scratch, bytes);
    for (size_t i = 0; i < count; i++) {
        const cf_span left = merges[i].left, right = merges[i].right;

        texts[3 * i] = left;
        texts[3 * i + 1] = right;
        texts[3 * i + 2] = (cf_span){joined, left.size + right.size};
        joined = mempcpy(mempcpy(joined, left.data, left.size), right.data, right.size);
    }
    for (size_t i = 0; i < 3 * count; i++)
        hashes[i] = hash_ahead(vocabulary, texts[i]);
    for (size_t i = 0; i < 3 * count; i++)
        ids[i / 3][i % 3] = id_of(vocabulary, texts[i], hashes[i]);
}

void cf_vocabulary_resolve(cf_scope *scope, cf_vocabulary *vocabulary)
{
    const size_t count = vocabulary->merge_count;
    cf_buffer scratch = {.scope = scope};

    vocabulary->merge_ids = cf_alloc(scope, count, sizeof *vocabulary->merge_ids);
    for (size_t first = 0; first < count; first += BATCH)
        resolve_batch(vocabulary, vocabulary->merges + first, cf_min(BATCH, count - first), &scratch,
                      vocabulary->merge_ids + first);
}
