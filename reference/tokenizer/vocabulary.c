#include "reference/tokenizer/vocabulary.h"

#include "reference/cmf/file.h"

#include <stdlib.h>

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
    const cf_token *const x = a, *const y = b;
    return (x->id > y->id) - (x->id < y->id);
}

static bool is_sorted(const cf_token *tokens, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (tokens[i - 1].id > tokens[i].id)
            return false;
    return true;
}

/* The table's address is the seed, so that no file can be built to collide. */
static uint64_t hash_text(const cf_vocabulary *vocabulary, cf_span text)
{
    uint64_t hash = (uintptr_t)vocabulary->slots + text.size, tail = 0;
    size_t at = 0;

    for (; text.size - at > 8; at += 8)
        hash = cf_fmix64(hash ^ cf_load_u64(text.data + at));
    for (; at < text.size; at++)
        tail = tail << 8 | text.data[at];
    return cf_fmix64(hash ^ tail);
}

/* The slot that holds this text, or the empty one that would. */
static uint32_t *slot_of(const cf_vocabulary *vocabulary, cf_span text)
{
    for (uint64_t at = hash_text(vocabulary, text);; at++) {
        uint32_t *const slot = &vocabulary->slots[at & (vocabulary->slot_count - 1)];

        if (*slot == 0 || cf_span_equal(vocabulary->tokens[*slot - 1].text, text))
            return slot;
    }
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
    vocabulary->slots = CF_NEW(scope, uint32_t, vocabulary->slot_count);
    for (size_t i = 0; i < count; i++)
        *slot_of(vocabulary, vocabulary->tokens[i].text) = (uint32_t)i + 1;
}

uint32_t cf_vocabulary_find(const cf_vocabulary *vocabulary, cf_span text)
{
    const uint32_t slot = *slot_of(vocabulary, text);
    return slot ? vocabulary->tokens[slot - 1].id : CF_NO_TOKEN;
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

bool cf_vocabulary_resolve(const cf_vocabulary *vocabulary, cf_merge merge, cf_buffer *scratch,
                           uint32_t ids[3])
{
    scratch->size = 0;
    uint8_t *const joined = cf_buffer_extend(scratch, merge.left.size + merge.right.size);

    memcpy(joined, merge.left.data, merge.left.size);
    memcpy(joined + merge.left.size, merge.right.data, merge.right.size);
    ids[0] = cf_vocabulary_find(vocabulary, merge.left);
    ids[1] = cf_vocabulary_find(vocabulary, merge.right);
    ids[2] = cf_vocabulary_find(vocabulary, (cf_span){joined, scratch->size});
    return ids[0] != CF_NO_TOKEN && ids[1] != CF_NO_TOKEN && ids[2] != CF_NO_TOKEN;
}

cf_vocabulary *cf_vocabulary_of(cf_scope *scope, const cf_container *file)
{
    if (file->p64 && file->p64->tokenizer)
        return cf_vocabulary_from_q42t(scope, file->p64->tokenizer);
    if (file->cmf && file->cmf->has_json_vocab)
        return cf_vocabulary_from_sound_json(scope, file->cmf->contents[CMF_VOCAB]);
    if (file->cmf && file->cmf->contents[CMF_VOCAB].size > 0)
        return cf_vocabulary_from_json(scope, file->cmf->contents[CMF_VOCAB]);
    return NULL;
}
