#include "sources/tokenizer/bpe.h"

#include "base/limits.h"
#include "base/text.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/settings.h"

#include <stdio.h>

enum { JOINT_BITS = 20 };

typedef struct {
    uint32_t left, right, result;
    uint32_t rank; /* from 1; 0 in an empty slot */
} rule;

typedef struct {
    uint32_t id;
    int32_t previous, next;
    const rule *merge; /* of this symbol and the next; NULL in the last, and once absorbed */
} symbol;

struct cf_bpe {
    cf_scope *scope;
    const cf_vocabulary *vocabulary;
    bool ignores_merges, fuses_unknown;
    uint32_t unknown, byte_ids[256]; /* or CF_NO_TOKEN */
    rule *rules;                     /* a hash table of the merges */
    size_t rule_slots;
    /* A filter of the pairs of characters that some merge joins. Between any other two a word falls apart,
     * which keeps the time linear where the whole text is one word. */
    uint8_t joints[1 << JOINT_BITS >> 3];

    /* The part of a word that is being gathered, and a heap of its possible merges, as rank << 32 | position.
     */
    symbol *symbols;
    uint64_t *heap;
    size_t symbol_count, heap_size, capacity;
    uint32_t last_character;
};

static rule *rule_for(const cf_bpe *bpe, uint32_t left, uint32_t right)
{
    for (uint64_t at = cf_fmix64(((uint64_t)left << 32 | right) ^ (uintptr_t)bpe);; at++) {
        rule *const r = &bpe->rules[at & (bpe->rule_slots - 1)];

        if (r->rank == 0 || (r->left == left && r->right == right))
            return r;
    }
}

static uint32_t first_character(cf_span text)
{
    return text.size ? cf_next_character(text, &(size_t){0}) : 0;
}

static uint32_t last_character(cf_span text)
{
    return text.size ? cf_previous_character(text, &(size_t){text.size}) : 0;
}

static uint32_t joint_of(uint32_t before, uint32_t after)
{
    return (uint32_t)(((uint64_t)before << 21 | after) * 0x9e3779b97f4a7c15 >> (64 - JOINT_BITS));
}

static void require_known_tokens(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    static const char *const parts[] = {"the first", "the second", "the result"};

    for (size_t i = 0; i < vocabulary->merge_count; i++)
        for (size_t part = 0; part < CF_COUNT(parts); part++)
            if (vocabulary->merge_ids[i][part] == CF_NO_TOKEN)
                cf_fail(CF_INVALID,
                        "the tokenizer is malformed: merge %zu joins \"%s\" and \"%s\", but the vocabulary "
                        "lacks %s",
                        i, cf_text_from_bytes(scope, vocabulary->merges[i].left),
                        cf_text_from_bytes(scope, vocabulary->merges[i].right), parts[part]);
}

/* Left until there is a word to encode, since `check` has none. */
static void index_rules(cf_bpe *bpe)
{
    const cf_vocabulary *const vocabulary = bpe->vocabulary;

    for (bpe->rule_slots = 1; 2 * bpe->rule_slots <= 3 * vocabulary->merge_count;)
        bpe->rule_slots *= 2;
    bpe->rules = cf_alloc_touched(bpe->scope, bpe->rule_slots, sizeof(rule));
    for (size_t i = 0; i < vocabulary->merge_count; i++) {
        const cf_merge merge = vocabulary->merges[i];
        const uint32_t joint = joint_of(last_character(merge.left), first_character(merge.right));
        const uint32_t *const ids = vocabulary->merge_ids[i];
        const uint32_t rank = vocabulary->merge_ranks ? vocabulary->merge_ranks[i] : (uint32_t)i;

        *rule_for(bpe, ids[0], ids[1]) = (rule){ids[0], ids[1], ids[2], rank + 1};
        bpe->joints[joint / 8] |= (uint8_t)(1 << joint % 8);
    }
}

static void require_plain_bpe(const cJSON *model)
{
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    const char *const type = cf_json_text(model, "type"); /* older files have none */

    if (type ? strcmp(type, "BPE") != 0 : !cf_json_get(model, "merges"))
        cf_fail(CF_UNSUPPORTED, "the tokenizer's model %s is not supported, only BPE",
                type ? type : "without merges");
    if (cf_json_number(model, "dropout", 0) != 0)
        cf_fail(CF_UNSUPPORTED, "the tokenizer's dropout is not supported");
    for (size_t i = 0; i < CF_COUNT(affixes); i++)
        if (cf_json_text(model, affixes[i]) && *cf_json_text(model, affixes[i]))
            cf_fail(CF_UNSUPPORTED, "the tokenizer's %s is not supported", affixes[i]);
}

cf_bpe *cf_bpe_new(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    const cJSON *const model = cf_json_get(vocabulary->settings, "model");
    const bool falls_back = cf_setting_flag(model, "byte_fallback", false);
    cf_bpe *const bpe = CF_NEW(scope, cf_bpe, 1);

    require_plain_bpe(model);
    bpe->scope = scope;
    bpe->vocabulary = vocabulary;
    bpe->ignores_merges = cf_setting_flag(model, "ignore_merges", false);
    bpe->fuses_unknown = cf_setting_flag(model, "fuse_unk", false);
    bpe->unknown = cf_json_get(model, "unk_token")
                       ? cf_vocabulary_find(vocabulary, cf_setting_text(scope, model, "unk_token"))
                       : CF_NO_TOKEN;
    for (unsigned byte = 0; byte < 256; byte++) {
        char name[8];

        snprintf(name, sizeof name, "<0x%02X>", byte);
        bpe->byte_ids[byte] = falls_back ? cf_vocabulary_find(vocabulary, cf_span_of(name)) : CF_NO_TOKEN;
    }
    require_known_tokens(scope, vocabulary);
    return bpe;
}

static void heap_push(cf_bpe *bpe, uint64_t entry)
{
    size_t at = bpe->heap_size++;

    for (; at > 0 && bpe->heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        bpe->heap[at] = bpe->heap[(at - 1) / 2];
    bpe->heap[at] = entry;
}

static uint64_t heap_pop(cf_bpe *bpe)
{
    uint64_t *const heap = bpe->heap;
    const uint64_t least = heap[0], moved = heap[--bpe->heap_size];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < bpe->heap_size; at = child) {
        child += heap[child + 1] < heap[child]; /* past the end lies `moved`, which stops the loop */
        if (heap[child] >= moved)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return least;
}

static void offer_merge(cf_bpe *bpe, int32_t at)
{
    symbol *const s = &bpe->symbols[at];

    s->merge = (size_t)s->next < bpe->symbol_count ? rule_for(bpe, s->id, bpe->symbols[s->next].id) : NULL;
    if (s->merge && s->merge->rank != 0)
        heap_push(bpe, (uint64_t)s->merge->rank << 32 | (uint32_t)at);
}

static void merge_at(cf_bpe *bpe, int32_t at)
{
    symbol *const s = &bpe->symbols[at];
    symbol *const absorbed = &bpe->symbols[s->next];

    s->id = s->merge->result;
    s->next = absorbed->next;
    absorbed->merge = NULL;
    if ((size_t)s->next < bpe->symbol_count)
        bpe->symbols[s->next].previous = at;
    if (s->previous >= 0)
        offer_merge(bpe, s->previous);
    offer_merge(bpe, at);
}

static void merge_gathered(cf_bpe *bpe, cf_buffer *ids)
{
    for (size_t i = 0; i < bpe->symbol_count; i++)
        offer_merge(bpe, (int32_t)i);
    while (bpe->heap_size > 0) {
        const uint64_t entry = heap_pop(bpe);
        const rule *const current = bpe->symbols[(uint32_t)entry].merge;

        if (current && current->rank == entry >> 32) /* or else a neighbour has merged since */
            merge_at(bpe, (int32_t)(uint32_t)entry);
    }
    for (size_t at = 0; at < bpe->symbol_count; at = (size_t)bpe->symbols[at].next)
        cf_store_u32(cf_buffer_extend(ids, 4), bpe->symbols[at].id);
    bpe->symbol_count = 0;
}

static void gather(cf_bpe *bpe, uint32_t id, cf_span text, cf_buffer *ids)
{
    const uint32_t joint = joint_of(bpe->last_character, first_character(text));

    if (!(bpe->joints[joint / 8] >> joint % 8 & 1))
        merge_gathered(bpe, ids);
    if (bpe->symbol_count ==
        bpe->capacity) { /* each merge takes one entry off the heap, and adds up to two */
        cf_limit(bpe->capacity, 1 << 30, "characters in one word");
        bpe->symbols = cf_grow(bpe->scope, bpe->symbols, bpe->capacity, 64, sizeof *bpe->symbols);
        bpe->heap = cf_grow(bpe->scope, bpe->heap, 2 * bpe->capacity, 2 * 64, sizeof *bpe->heap);
        bpe->capacity += 64;
    }

    const int32_t at = (int32_t)bpe->symbol_count++;
    bpe->symbols[at] = (symbol){id, at - 1, at + 1, NULL};
    bpe->last_character = last_character(text);
}

static bool gather_bytes(cf_bpe *bpe, cf_span character, cf_buffer *ids)
{
    for (size_t i = 0; i < character.size; i++)
        if (bpe->byte_ids[character.data[i]] == CF_NO_TOKEN)
            return false;
    for (size_t i = 0; i < character.size; i++)
        gather(bpe, bpe->byte_ids[character.data[i]], cf_span_of("<>"), ids); /* the ends of <0x0A> */
    return true;
}

/* Without an unknown token, a character that has no token is dropped. */
static void gather_unknown(cf_bpe *bpe, cf_buffer *ids)
{
    if (bpe->unknown != CF_NO_TOKEN)
        gather(bpe, bpe->unknown, cf_vocabulary_text(bpe->vocabulary, bpe->unknown), ids);
}

void cf_bpe_encode(cf_bpe *bpe, cf_span word, cf_buffer *ids)
{
    const uint32_t whole = bpe->ignores_merges ? cf_vocabulary_find(bpe->vocabulary, word) : CF_NO_TOKEN;
    bool owes_unknown = false;

    if (whole != CF_NO_TOKEN) {
        cf_buffer_append_uint(ids, whole, 4);
        return;
    }
    if (!bpe->rules)
        index_rules(bpe);
    bpe->symbol_count = 0;
    for (size_t begin = 0, end = 0; begin < word.size; begin = end) {
        cf_next_character(word, &end);
        const cf_span character = cf_slice(word, begin, end - begin);
        const uint32_t id = cf_vocabulary_find(bpe->vocabulary, character);

        if (id == CF_NO_TOKEN && gather_bytes(bpe, character, ids))
            continue;
        if (owes_unknown && (id != CF_NO_TOKEN || !bpe->fuses_unknown))
            gather_unknown(bpe, ids);
        owes_unknown = id == CF_NO_TOKEN;
        if (!owes_unknown)
            gather(bpe, id, character, ids);
    }
    if (owes_unknown)
        gather_unknown(bpe, ids);
    merge_gathered(bpe, ids);
}
