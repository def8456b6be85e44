#include "sources/tokenizer/added.h"

#include "sources/tokenizer/characters.h"

#include <stdlib.h>

/* These keep the search for overlaps linear. Published tokenizers stay within both. */
enum { MOST_RIVALS = 64, LONGEST_RIVAL = 128 };

struct cf_added_set {
    cf_added_token *tokens; /* in byte order, so that those with one prefix are neighbours */
    size_t count;
    bool starts_token[256];
};

static int compare_texts(const void *a, const void *b)
{
    const cf_span x = ((const cf_added_token *)a)->token.text, y = ((const cf_added_token *)b)->token.text;
    const int order = memcmp(x.data, y.data, cf_min(x.size, y.size));

    return order ? order : (x.size > y.size) - (x.size < y.size);
}

cf_added_set *cf_added_set_new(cf_scope *scope, const cf_vocabulary *vocabulary,
                               const cf_normalizer *normalizer)
{
    cf_added_set *const set = CF_NEW(scope, cf_added_set, 1);

    set->tokens = CF_NEW(scope, cf_added_token, vocabulary->added_count);
    for (size_t i = 0; i < vocabulary->added_count; i++) {
        cf_added_token added = vocabulary->added[i];

        if (added.normalized != (normalizer != NULL))
            continue;
        if (normalizer)
            added.token.text = cf_normalize(scope, normalizer, added.token.text);
        if (added.token.text.size > 0) {
            set->starts_token[added.token.text.data[0]] = true;
            set->tokens[set->count++] = added;
        }
    }
    qsort(set->tokens, set->count, sizeof *set->tokens, compare_texts);
    return set;
}

/* Among tokens that agree up to depth, the first that goes on with this byte or a higher one. */
static size_t first_from(const cf_added_set *set, size_t low, size_t high, size_t depth, unsigned byte)
{
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const cf_span text = set->tokens[middle].token.text;

        if (text.size <= depth || text.data[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const cf_added_token *longest_at(const cf_added_set *set, cf_span text, size_t at)
{
    const cf_added_token *longest = NULL;

    for (size_t low = 0, high = set->count, depth = 0; low < high && at + depth < text.size; depth++) {
        low = first_from(set, low, high, depth, text.data[at + depth]);
        high = first_from(set, low, high, depth, text.data[at + depth] + 1u);
        if (low < high && set->tokens[low].token.text.size == depth + 1)
            longest = &set->tokens[low];
    }
    return longest;
}

/* Tries the tokens that begin with the first's bytes from `cut` on. */
static cf_span overlap_at(const cf_added_set *set, cf_span first, size_t cut, cf_buffer *text)
{
    const size_t shared = first.size - cut;
    size_t low = 0;
    size_t high = set->count;

    for (size_t depth = 0; depth < shared && low < high; depth++) {
        low = first_from(set, low, high, depth, first.data[cut + depth]);
        high = first_from(set, low, high, depth, first.data[cut + depth] + 1u);
    }
    for (size_t i = low; i < cf_min(high, low + MOST_RIVALS); i++) {
        const cf_span later = set->tokens[i].token.text;

        if (later.size <= first.size)
            continue;
        text->size = 0;
        cf_buffer_append(text, cf_slice(first, 0, cut));
        cf_buffer_append(text, later);
        if (longest_at(set, cf_buffer_span(text), 0)->token.text.size < later.size)
            return cf_buffer_span(text);
    }
    return (cf_span){0};
}

cf_span cf_added_overlap(cf_scope *scope, const cf_added_set *set)
{
    cf_buffer text = {.scope = scope};
    cf_span found = {0};

    for (size_t i = 0; i < set->count && !found.data; i++) {
        const cf_span first = set->tokens[i].token.text;

        for (size_t cut = 1; first.size <= LONGEST_RIVAL && cut < first.size && !found.data; cut++)
            found = overlap_at(set, first, cut, &text);
    }
    return found;
}

static bool stands_alone(cf_span text, size_t begin, size_t end)
{
    return (begin == 0 || !cf_is_word_character(cf_previous_character(text, &begin))) &&
           (end == text.size || !cf_is_word_character(cf_next_character(text, &end)));
}

static void hand_out(cf_added_search *search, size_t begin, size_t end, uint32_t id)
{
    search->plain =
        cf_slice(search->text, search->consumed, cf_max(begin, search->consumed) - search->consumed);
    search->id = id;
    search->consumed = end;
}

bool cf_added_next(const cf_added_set *set, cf_added_search *search)
{
    const cf_span text = search->text;

    while (search->searched < text.size) {
        const size_t begin = search->searched;
        const cf_added_token *const added =
            set->starts_token[text.data[begin]] ? longest_at(set, text, begin) : NULL;
        const size_t end = begin + (added ? added->token.text.size : 1);

        search->searched = end;
        if (added && (!added->single_word || stands_alone(text, begin, end))) {
            hand_out(search, added->lstrip ? cf_skip_space_back(text, begin, search->consumed) : begin,
                     added->rstrip ? cf_skip_space(text, cf_max(end, search->consumed)) : end,
                     added->token.id);
            return true;
        }
    }
    hand_out(search, text.size, text.size, CF_NO_TOKEN);
    return search->plain.size > 0;
}
