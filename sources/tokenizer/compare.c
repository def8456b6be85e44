#include "sources/tokenizer/compare.h"

#include "base/text.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/essence.h"
#include "sources/tokenizer/names.h"
#include "sources/tokenizer/witness.h"

static bool is_padding(cf_span text)
{
    return !text.data || (cf_has_prefix(text, "[PAD", 4) && !cf_span_equal(text, cf_span_of("[PAD]")));
}

static const char *quoted(cf_scope *scope, cf_span text)
{
    return text.data ? cf_sprintf(scope, "\"%s\"", cf_text_from_bytes(scope, text)) : "nothing";
}

/* llama.cpp's converter spells an added token's markers as spaces. */
static bool is_unmarked(cf_scope *scope, const cf_vocabulary *vocabulary, uint32_t id, cf_span marked)
{
    const cf_added_token *const added = cf_vocabulary_added(vocabulary, id);
    cf_buffer text = {.scope = scope};

    if (!added || !marked.data || vocabulary->origin == CF_FROM_JSON)
        return false;
    cf_buffer_append_replaced(&text, marked, cf_span_of(CF_METASPACE), cf_span_of(" "));
    return cf_span_equal(added->token.text, cf_buffer_span(&text));
}

/* Compares the two at each id that `listed` has. */
static const char *token_difference(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b,
                                    const cf_vocabulary *listed)
{
    for (size_t i = 0; i < listed->token_count + listed->added_count; i++) {
        const uint32_t id =
            i < listed->token_count ? listed->tokens[i].id : listed->added[i - listed->token_count].token.id;
        const cf_span x = cf_vocabulary_text(a, id), y = cf_vocabulary_text(b, id);

        if (!cf_span_equal(x, y) && !(is_padding(x) && is_padding(y)) && !is_unmarked(scope, a, id, y) &&
            !is_unmarked(scope, b, id, x))
            return cf_sprintf(scope, "token %" PRIu32 " is %s against %s", id, quoted(scope, x),
                              quoted(scope, y));
    }
    return NULL;
}

static const char *merge_difference(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    if (a->merge_count != b->merge_count)
        return cf_sprintf(scope, "%zu merges against %zu", a->merge_count, b->merge_count);
    for (size_t i = 0; i < a->merge_count; i++) {
        const cf_merge x = a->merges[i], y = b->merges[i];

        if (!cf_span_equal(x.left, y.left) || !cf_span_equal(x.right, y.right))
            return cf_sprintf(scope, "merge %zu joins %s and %s against %s and %s", i, quoted(scope, x.left),
                              quoted(scope, x.right), quoted(scope, y.left), quoted(scope, y.right));
    }
    return NULL;
}

static cf_gap graver(cf_gap a, cf_gap b)
{
    return b.kind > a.kind ? b : a;
}

static cf_gap suspicion(bool is_of_format, const char *message)
{
    return (cf_gap){is_of_format ? CF_GAP_OF_FORMAT : CF_GAP_UNPROVEN, message};
}

static bool is_either(const cf_vocabulary *a, const cf_vocabulary *b, cf_vocabulary_origin origin)
{
    return a->origin == origin || b->origin == origin;
}

static bool has_flags_of(const cf_added_token *x, const cf_added_token *y, bool normalizes)
{
    return x->single_word == y->single_word && x->lstrip == y->lstrip && x->rstrip == y->rstrip &&
           (x->normalized == y->normalized || !normalizes);
}

/* Whether llama.cpp, or its converter, makes an added token of this one unasked. */
static bool is_promoted(cf_span text)
{
    return cf_use_of_name(text) != CF_UNKNOWN_NAME || cf_skip_space(text, 0) == text.size;
}

/* Holds each added token of the first against the second. */
static cf_gap added_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    const cf_essence essence = cf_essence_of(scope, a->settings);
    const bool normalizes =
        cf_json_get(a->settings, "normalizer") && (*essence.normalizer || essence.falls_back);
    const bool is_mixed = a->origin != b->origin;
    cf_gap gap = {0};

    for (const cf_added_token *x = a->added; x && x < a->added + a->added_count && gap.kind < CF_GAP_UNPROVEN;
         x++) {
        const cf_added_token *const y = cf_vocabulary_added(b, x->token.id);
        const bool is_of_format = is_mixed && (y || is_either(a, b, CF_FROM_Q42T) ||
                                               (a->origin == CF_FROM_GGUF && is_promoted(x->token.text)));

        if (!is_padding(x->token.text) && (!y || !has_flags_of(x, y, normalizes)) &&
            !(is_of_format && gap.kind))
            gap = suspicion(is_of_format, cf_sprintf(scope,
                                                     y ? "the added token %s has other flags"
                                                       : "%s is an added token in only one",
                                                     quoted(scope, x->token.text)));
    }
    return gap;
}

static const char *or_none(cf_scope *scope, const char *steps)
{
    return *steps ? cf_sprintf(scope, "%.*s", (int)strlen(steps) - 2, steps) : "none";
}

/* GGUF says whether a space is put first, but not how. Q42T does not say at all. */
static cf_gap prefix_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b, const char *x,
                         const char *y)
{
    if (strcmp(x, y) == 0)
        return (cf_gap){0};
    return suspicion(
        a->origin != b->origin && (!*x == !*y || is_either(a, b, CF_FROM_Q42T)),
        cf_sprintf(scope, "the leading space is %s against %s", or_none(scope, x), or_none(scope, y)));
}

static cf_gap settings_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    const cf_essence x = cf_essence_of(scope, a->settings);
    const cf_essence y = cf_essence_of(scope, b->settings);
    const bool is_mixed = a->origin != b->origin;
    cf_gap gap = prefix_gap(scope, a, b, x.prefix, y.prefix);

    if (strcmp(x.words, y.words) != 0)
        gap = graver(gap, suspicion(is_mixed && cf_same_family(scope, a->settings, b->settings),
                                    "they cut text into words differently"));
    if (strcmp(x.normalizer, y.normalizer) != 0) /* most text is in NFC as it is */
        gap = graver(gap, suspicion(is_mixed && strcmp(cf_sprintf(scope, "%s%s", x.normalizer, y.normalizer),
                                                       "NFC; ") == 0,
                                    cf_sprintf(scope, "the normalizer is %s against %s",
                                               or_none(scope, x.normalizer), or_none(scope, y.normalizer))));
    if (x.ignores_merges != y.ignores_merges)
        gap = graver(gap, suspicion(is_mixed, "only one sets ignore_merges"));
    if (strcmp(x.model, y.model) != 0 || x.falls_back != y.falls_back)
        gap = graver(gap, suspicion(false, "their models have other settings"));
    return gap;
}

static bool has_same_ties(const cf_vocabulary *a, const cf_vocabulary *b)
{
    return !a->merge_ranks == !b->merge_ranks &&
           (!a->merge_ranks ||
            memcmp(a->merge_ranks, b->merge_ranks, a->merge_count * sizeof *a->merge_ranks) == 0);
}

/* Whether the one has the other's merges, in the order of their scores but for ties. Scores that mostly tie
 * are no order at all. */
static bool follows_scores(cf_scope *scope, const cf_vocabulary *listed, const cf_vocabulary *scored)
{
    uint32_t *const ranks = CF_NEW(scope, uint32_t, scored->id_count); /* of each result, plus one */
    size_t results = 0;
    size_t distinct = 0;
    uint32_t reached = 0;

    for (size_t i = 0; i < scored->merge_count; i++) {
        results += ranks[scored->merge_ids[i][2]] == 0;
        distinct += i == 0 || scored->merge_ranks[i] != scored->merge_ranks[i - 1];
        ranks[scored->merge_ids[i][2]] = scored->merge_ranks[i] + 1;
    }
    for (size_t i = 0; i < listed->merge_count; i++) {
        const uint32_t result = listed->merge_ids[i][2];
        const uint32_t rank = result < scored->id_count ? ranks[result] : 0;

        if (rank != 0 && rank < reached)
            return false;
        reached = rank ? rank : reached;
    }
    return listed->merge_count >= scored->merge_count &&
           (2 * distinct > results || !merge_difference(scope, listed, scored));
}

/* An added token that is spelled as the text has it is found before any merge. */
static bool is_found_first(const cf_vocabulary *vocabulary, uint32_t id)
{
    const cf_added_token *const added = cf_vocabulary_added(vocabulary, id);

    for (size_t i = 0; added && i < added->token.text.size; i++)
        if (added->token.text.data[i] >= 0x80)
            return false;
    return added && !added->single_word;
}

/* Where only one has such a token, the added tokens differ, which is judged by itself. */
static cf_vocabulary without_bypassed_merges(cf_scope *scope, const cf_vocabulary *own,
                                             const cf_vocabulary *other)
{
    cf_vocabulary kept = *own;

    kept.merges = CF_NEW(scope, cf_merge, own->merge_count);
    kept.merge_ids = cf_alloc(scope, own->merge_count, sizeof *kept.merge_ids);
    kept.merge_ranks = own->merge_ranks ? CF_NEW(scope, uint32_t, own->merge_count) : NULL;
    kept.merge_count = 0;
    for (size_t i = 0; i < own->merge_count; i++) {
        if (is_found_first(own, own->merge_ids[i][2]) || is_found_first(other, own->merge_ids[i][2]))
            continue;
        if (kept.merge_ranks)
            kept.merge_ranks[kept.merge_count] = own->merge_ranks[i];
        memcpy(kept.merge_ids[kept.merge_count], own->merge_ids[i], sizeof *own->merge_ids);
        kept.merges[kept.merge_count++] = own->merges[i];
    }
    return kept;
}

/* The first's settings serve for both, to leave the merges as the only cause. */
static cf_witness witness_of_merges(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    cf_vocabulary hybrid = *b;

    hybrid.settings = a->settings;
    hybrid.added = a->added;
    hybrid.added_count = a->added_count;
    return cf_find_witness(scope, a, &hybrid);
}

/* Many lists of merges stand for one list of scores, so only a text can tell them apart. */
static cf_gap scores_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    if (!merge_difference(scope, a, b) && has_same_ties(a, b))
        return (cf_gap){0};

    const cf_witness witness = witness_of_merges(scope, a, b);
    if (!witness.finding)
        return witness.has_searched ? (cf_gap){0} : suspicion(false, "their merges could not be compared");

    /* Q42T may have no merges. A list of merges cannot tie, so it may be the best there is for the scores. */
    const cf_vocabulary *const scored = a->has_derived_merges ? a : b;
    const bool is_of_format = (a->origin == CF_FROM_Q42T && a->has_derived_merges) ||
                              (b->origin == CF_FROM_Q42T && b->has_derived_merges) ||
                              (a->has_derived_merges != b->has_derived_merges &&
                               follows_scores(scope, scored == a ? b : a, scored));
    return (cf_gap){is_of_format ? CF_GAP_OF_FORMAT : CF_GAP_PROVEN,
                    cf_sprintf(scope, "they merge in another order: %s", witness.finding)};
}

/* Moves past the next run of merges that make one token, and gives that token. */
static uint32_t next_result(const cf_vocabulary *vocabulary, size_t *at)
{
    const uint32_t result = *at < vocabulary->merge_count ? vocabulary->merge_ids[*at][2] : CF_NO_TOKEN;
    while (*at < vocabulary->merge_count && vocabulary->merge_ids[*at][2] == result)
        ++*at;
    return result;
}

static bool makes_tokens_in_one_order(const cf_vocabulary *a, const cf_vocabulary *b)
{
    for (size_t i = 0, k = 0; i < a->merge_count || k < b->merge_count;)
        if (next_result(a, &i) != next_result(b, &k))
            return false;
    return true;
}

/* Each converter from SentencePiece lists a token's ways of being made in an order of its own. */
static cf_gap merges_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    const char *const difference = merge_difference(scope, a, b);

    if (!difference)
        return (cf_gap){0};

    const cf_witness witness = witness_of_merges(scope, a, b);
    if (witness.finding)
        return (cf_gap){CF_GAP_PROVEN, cf_sprintf(scope, "%s: %s", difference, witness.finding)};
    if (!makes_tokens_in_one_order(a, b))
        return (cf_gap){cf_essence_of(scope, a->settings).falls_back ? CF_GAP_UNPROVEN : CF_GAP_PROVEN,
                        difference};
    return witness.has_searched ? (cf_gap){0} : suspicion(false, difference);
}

static cf_gap lists_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    const char *difference = token_difference(scope, a, b, a);

    if (!difference)
        difference = token_difference(scope, a, b, b);
    if (difference)
        return (cf_gap){CF_GAP_PROVEN, difference};

    const cf_vocabulary x = without_bypassed_merges(scope, a, b);
    const cf_vocabulary y = without_bypassed_merges(scope, b, a);
    return x.has_derived_merges || y.has_derived_merges ? scores_gap(scope, &x, &y)
                                                        : merges_gap(scope, &x, &y);
}

static cf_gap unsupported_gap(const cf_vocabulary *a, const cf_vocabulary *b)
{
    if (a->unsupported && b->unsupported && strcmp(a->unsupported, b->unsupported) == 0)
        return (cf_gap){0};
    return suspicion(false, a->unsupported ? a->unsupported : b->unsupported);
}

cf_gap cf_vocabulary_gap(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    const cf_gap of_lists = lists_gap(scope, a, b);

    if (of_lists.kind == CF_GAP_PROVEN)
        return of_lists;

    cf_gap gap = a->unsupported || b->unsupported ? unsupported_gap(a, b) : settings_gap(scope, a, b);
    gap = graver(graver(gap, added_gap(scope, a, b)), added_gap(scope, b, a));

    const char *const finding = gap.kind ? cf_find_witness(scope, a, b).finding : NULL;
    if (finding)
        gap = (cf_gap){gap.kind == CF_GAP_UNPROVEN ? CF_GAP_PROVEN : gap.kind,
                       cf_sprintf(scope, "%s: %s", gap.message, finding)};
    return graver(gap, of_lists);
}
