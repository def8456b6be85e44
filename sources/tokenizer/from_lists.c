/* GGUF and Q42T both hold a tokenizer as bare lists. Q42T has lost the scores, the types and the model's
 * name, so those are inferred from the tokens. */
#include "base/text.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/families.h"
#include "sources/tokenizer/names.h"
#include "sources/tokenizer/settings.h"
#include "sources/tokenizer/translate.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { LONGEST_PIECE = 2048 }; /* SentencePiece allows 512 characters */

static cf_vocabulary *new_vocabulary(cf_scope *scope, cf_vocabulary_origin origin, const cf_span *tokens,
                                     size_t count)
{
    cf_vocabulary *const vocabulary = CF_NEW(scope, cf_vocabulary, 1);

    vocabulary->origin = origin;
    vocabulary->tokens = CF_NEW(scope, cf_token, count);
    vocabulary->token_count = count;
    for (size_t i = 0; i < count; i++)
        vocabulary->tokens[i] = (cf_token){tokens[i].data ? tokens[i] : cf_span_of(""), (uint32_t)i};
    cf_vocabulary_index(scope, vocabulary);
    return vocabulary;
}

static bool has_token(const cf_vocabulary *vocabulary, const char *text)
{
    return cf_vocabulary_find(vocabulary, cf_span_of(text)) != CF_NO_TOKEN;
}

static void mark_added(cf_scope *scope, cf_vocabulary *vocabulary, size_t id, bool special)
{
    const cf_token token = vocabulary->tokens[id];

    if (cf_utf8_prefix(token.text) == token.text.size)
        *CF_PUSH(scope, vocabulary->added, vocabulary->added_count) =
            (cf_added_token){token, .special = special};
}

typedef struct {
    double score;
    cf_token token;
} piece;

/* Of pieces that tie the leftmost is made first. Where only an order can be kept, putting the longer first
 * comes closest, since a run of spaces then grows from its left end. */
static int compare_pieces(const void *a, const void *b)
{
    const piece *const x = a;
    const piece *const y = b;

    if (x->score != y->score)
        return x->score < y->score ? 1 : -1;
    if (x->token.text.size != y->token.text.size)
        return x->token.text.size < y->token.text.size ? 1 : -1;
    return (x->token.id > y->token.id) - (x->token.id < y->token.id);
}

static void add_merges_into(cf_scope *scope, cf_vocabulary *vocabulary, cf_span text)
{
    for (size_t cut = text.size; cut-- > 1;) {
        const cf_merge merge = {cf_slice(text, 0, cut), cf_slice(text, cut, text.size - cut)};

        if (!cf_is_continuation(text.data[cut]) &&
            cf_vocabulary_find(vocabulary, merge.left) != CF_NO_TOKEN &&
            cf_vocabulary_find(vocabulary, merge.right) != CF_NO_TOKEN)
            *CF_PUSH(scope, vocabulary->merges, vocabulary->merge_count) = merge;
    }
}

static bool holds(cf_span text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* An added token is found before any merge, unless the text has a space where the token has a marker. */
static bool can_be_merged(const cf_vocabulary *vocabulary, cf_token token)
{
    return token.text.size <= LONGEST_PIECE &&
           (!cf_vocabulary_added(vocabulary, token.id) || holds(token.text, CF_METASPACE));
}

/* SentencePiece joins the two neighbours that make the token of highest score. Q42T has lost the scores, but
 * ids give the order in which tokens were learned. */
static void derive_merges(cf_scope *scope, cf_vocabulary *vocabulary, const float *scores)
{
    piece *const pieces = CF_NEW(scope, piece, vocabulary->token_count);
    size_t count = 0;
    size_t ranked = 0;

    for (uint32_t id = 0; id < vocabulary->token_count; id++) {
        const double score = vocabulary->origin == CF_FROM_Q42T ? -(double)id
                             : scores && !isnan(scores[id])     ? scores[id]
                                                                : 0;

        if (can_be_merged(vocabulary, vocabulary->tokens[id]))
            pieces[count++] = (piece){score, vocabulary->tokens[id]};
    }
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    for (uint32_t i = 0, rank = 0; i < count; i++) {
        rank += i > 0 && pieces[i].score != pieces[i - 1].score;
        add_merges_into(scope, vocabulary, pieces[i].token.text);
        while (ranked < vocabulary->merge_count)
            *CF_PUSH(scope, vocabulary->merge_ranks, ranked) = rank;
    }
    vocabulary->has_derived_merges = true;
}

static cJSON *byte_level_settings(cf_scope *scope, cf_vocabulary *vocabulary, const char *pre,
                                  cf_family_reading reading)
{
    cJSON *const settings = cf_byte_level_settings(scope, pre, reading);

    if (settings)
        return settings;
    vocabulary->unsupported = cf_sprintf(scope, "the pre-tokenizer %s is not supported", pre);
    return cf_json_new_object(scope);
}

static void put_unknown(cf_scope *scope, cJSON *settings, cf_span token)
{
    if (token.data)
        cf_json_put_text(cJSON_GetObjectItemCaseSensitive(settings, "model"), "unk_token",
                         cf_text_from_bytes(scope, token));
}

/* Such as <|im_end|>, </think> or [INST], but not <0x0A>, [PAD7] or <=>. */
static bool looks_like_markup(cf_span text)
{
    bool has_letter = false;

    if (text.size < 3 || cf_fallback_byte(text) >= 0 || cf_has_prefix(text, "[PAD", 4))
        return false;
    for (size_t i = 0; i < text.size; i++)
        has_letter |= text.data[i] < 0x80 && isalpha(text.data[i]);

    const uint8_t first = text.data[0], last = text.data[text.size - 1];
    return has_letter && ((first == '<' && last == '>') || (first == '[' && last == ']'));
}

/* Spaces are marked before any merge, so a token that holds a real one is out of their reach. Gemma's runs of
 * line feeds and tabs are added too. */
static bool is_beyond_merges(cf_span text)
{
    return text.size > 1 && (holds(text, " ") || (text.data[0] < ' ' && cf_skip_space(text, 0) == text.size));
}

/* A token must have been added if no merge makes it, and it is markup or not spelled as the others are.
 * llama.cpp adds those that it knows by name in any case. */
static void infer_added(cf_scope *scope, cf_vocabulary *vocabulary, bool is_byte_level,
                        cf_family_reading reading)
{
    bool *const is_merged = CF_NEW(scope, bool, vocabulary->token_count);
    const bool has_metaspace = has_token(vocabulary, CF_METASPACE);
    cf_buffer scratch = {.scope = scope};

    for (size_t i = 0; i < vocabulary->merge_count; i++)
        if (vocabulary->merge_ids[i][2] != CF_NO_TOKEN)
            is_merged[vocabulary->merge_ids[i][2]] = true;
    for (size_t id = 0; id < vocabulary->token_count; id++) {
        const cf_span text = vocabulary->tokens[id].text;

        scratch.size = 0;
        if (reading == CF_AS_LLAMA_CPP && cf_use_of_name(text) != CF_UNKNOWN_NAME)
            mark_added(scope, vocabulary, id, true);
        else if (!is_merged[id] &&
                 (looks_like_markup(text) || (is_byte_level ? !cf_append_unspelled(&scratch, text)
                                                            : has_metaspace && is_beyond_merges(text))))
            mark_added(scope, vocabulary, id, looks_like_markup(text));
    }
}

static cJSON *read_gguf_model(cf_scope *scope, cf_vocabulary *vocabulary, const cf_gguf_vocabulary *gguf)
{
    const char *const model = gguf->model ? gguf->model : "without a name";
    cf_merge merge;

    if (strcmp(model, "llama") == 0) {
        cJSON *const settings = cf_byte_fallback_settings(scope, true, gguf->add_space_prefix);

        put_unknown(scope, settings, cf_vocabulary_text(vocabulary, gguf->unknown));
        derive_merges(scope, vocabulary, gguf->scores);
        return settings;
    }
    vocabulary->merges = CF_NEW(scope, cf_merge, gguf->merge_count);
    for (size_t i = 0; i < gguf->merge_count; i++)
        if (cf_merge_split(gguf->merges[i], &merge))
            *CF_PUSH(scope, vocabulary->merges, vocabulary->merge_count) = merge;
    if (strcmp(model, "gpt2") == 0)
        return byte_level_settings(scope, vocabulary, gguf->pre ? gguf->pre : "", CF_AS_LLAMA_CPP);
    vocabulary->unsupported = cf_sprintf(scope, "the tokenizer model %s is not supported", model);
    return cf_json_new_object(scope);
}

cf_vocabulary *cf_vocabulary_from_gguf(cf_scope *scope, const cf_gguf_vocabulary *gguf)
{
    cf_vocabulary *const vocabulary = new_vocabulary(scope, CF_FROM_GGUF, gguf->tokens, gguf->token_count);

    for (size_t id = 0; gguf->types && id < gguf->token_count; id++)
        if (gguf->types[id] >= GGUF_UNKNOWN && gguf->types[id] <= GGUF_USER_DEFINED)
            mark_added(scope, vocabulary, id, gguf->types[id] != GGUF_USER_DEFINED);

    cJSON *const settings = read_gguf_model(scope, vocabulary, gguf);
    cf_vocabulary_resolve(scope, vocabulary);
    cf_frame_put(scope, settings, vocabulary, gguf->frame);
    vocabulary->settings = settings;
    return vocabulary;
}

/* Of the SentencePiece models, only Gemma's puts no space before a text. */
static cJSON *infer_byte_fallback(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    const bool has_metaspace = has_token(vocabulary, CF_METASPACE);
    cJSON *const settings = cf_byte_fallback_settings(
        scope, has_metaspace, has_metaspace && !has_token(vocabulary, "<start_of_turn>"));

    if (has_token(vocabulary, "<unk>"))
        put_unknown(scope, settings, cf_span_of("<unk>"));
    return settings;
}

cf_vocabulary *cf_vocabulary_stored_in_q42t(cf_scope *scope, const q42t_tokenizer *section,
                                            cf_family_reading reading)
{
    cf_vocabulary *const vocabulary =
        new_vocabulary(scope, CF_FROM_Q42T, section->tokens, section->token_count);
    const char *const pre = cf_text_from_bytes(scope, section->pre_tokenizer);
    const bool names_family = *pre && strcmp(pre, "default") != 0;
    const bool is_byte_level =
        names_family || !(has_token(vocabulary, "<0x0A>") || has_token(vocabulary, CF_METASPACE));

    vocabulary->merges = CF_NEW(scope, cf_merge, section->merge_count);
    vocabulary->merge_count = section->merge_count;
    for (size_t i = 0; i < section->merge_count; i++)
        vocabulary->merges[i] = (cf_merge){section->merges[2 * i], section->merges[2 * i + 1]};
    cf_vocabulary_resolve(scope, vocabulary);
    infer_added(scope, vocabulary, is_byte_level, reading);
    vocabulary->settings = is_byte_level ? byte_level_settings(scope, vocabulary, pre, reading)
                                         : infer_byte_fallback(scope, vocabulary);
    return vocabulary;
}

cf_vocabulary *cf_vocabulary_from_q42t(cf_scope *scope, const q42t_tokenizer *section,
                                       cf_family_reading reading)
{
    cf_vocabulary *const vocabulary = cf_vocabulary_stored_in_q42t(scope, section, reading);

    if (vocabulary->merge_count == 0 &&
        cf_setting_flag(cf_json_get(vocabulary->settings, "model"), "byte_fallback", false)) {
        derive_merges(scope, vocabulary, NULL);
        cf_vocabulary_resolve(scope, vocabulary);
    }
    return vocabulary;
}
