#include "sources/tokenizer/translate.h"

#include "base/text.h"
#include "sources/tokenizer/families.h"
#include "sources/tokenizer/names.h"

static bool has_space(cf_span text)
{
    return memchr(text.data, ' ', text.size) != NULL;
}

static void put_added(cf_scope *scope, cJSON *list, const cf_added_token *added)
{
    cJSON *const entry = cf_json_put_object(list, NULL);

    cf_json_put_uint(entry, "id", added->token.id);
    cf_json_put_text(entry, "content", cf_text_from_bytes(scope, added->token.text));
    cf_json_put_bool(entry, "single_word", added->single_word);
    cf_json_put_bool(entry, "lstrip", added->lstrip);
    cf_json_put_bool(entry, "rstrip", added->rstrip);
    cf_json_put_bool(entry, "normalized", added->normalized);
    cf_json_put_bool(entry, "special", added->special);
}

/* Every reader knows "left right", so pairs are kept for tokens that hold a space. */
static void put_merges(cf_scope *scope, cJSON *list, const cf_vocabulary *vocabulary)
{
    bool needs_pairs = false;

    for (size_t i = 0; i < vocabulary->merge_count; i++)
        needs_pairs |= has_space(vocabulary->merges[i].left) || has_space(vocabulary->merges[i].right) ||
                       cf_has_prefix(vocabulary->merges[i].left, "#version", 8);
    for (size_t i = 0; i < vocabulary->merge_count; i++) {
        CF_SCRATCH(scratch, scope);
        const char *const left = cf_text_from_bytes(scratch, vocabulary->merges[i].left);
        const char *const right = cf_text_from_bytes(scratch, vocabulary->merges[i].right);

        if (needs_pairs)
            cf_json_append(list, NULL, cJSON_CreateStringArray((const char *const[]){left, right}, 2));
        else
            cf_json_put_text(list, NULL, cf_sprintf(scratch, "%s %s", left, right));
    }
}

static void put_tokens(cf_scope *scope, cJSON *object, const cf_vocabulary *vocabulary)
{
    for (size_t i = 0; i < vocabulary->token_count; i++) {
        const cf_token token = vocabulary->tokens[i];

        if (cf_vocabulary_find(vocabulary, token.text) == token.id) /* an object holds each text once */
            cf_json_append(object, cf_text_from_bytes(scope, token.text), cJSON_CreateNumber(token.id));
    }
}

cf_span cf_vocabulary_json(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    if (vocabulary->unsupported)
        cf_fail(CF_UNSUPPORTED, "%s", vocabulary->unsupported);

    CF_SCRATCH(scratch, scope);
    cJSON *const root = cf_json_copy(scratch, vocabulary->settings);
    cJSON *const model = cJSON_GetObjectItemCaseSensitive(root, "model");
    cJSON *const added = cf_json_put_array(root, "added_tokens");

    for (size_t i = 0; i < vocabulary->added_count; i++)
        put_added(scratch, added, &vocabulary->added[i]);
    if (!cJSON_IsArray(cf_json_get(model, "vocab"))) /* Unigram's list stays among the settings */
        put_tokens(scratch, cf_json_put_object(model, "vocab"), vocabulary);
    if (vocabulary->origin != CF_FROM_JSON || cf_json_get(model, "merges"))
        put_merges(scratch, cf_json_put_array(model, "merges"), vocabulary);

    return cf_span_of(cf_json_print(scope, root));
}

/* llama.cpp's name for an id that only fills a row of the embedding. */
static cf_span padding_token(cf_scope *scope, uint64_t id)
{
    return cf_span_of(cf_sprintf(scope, "[PAD%" PRIu64 "]", id));
}

static void add_stops(q42t_tokenizer *section)
{
    section->stops[section->stop_count++] = section->eos;
    for (uint32_t id = 0; id < section->token_count; id++)
        if (id != section->eos && section->stop_count < Q42T_MAX_STOPS &&
            cf_use_of_name(section->tokens[id]) >= CF_ENDS_TEXT)
            section->stops[section->stop_count++] = id;
}

q42t_tokenizer cf_vocabulary_q42t(cf_scope *scope, const cf_vocabulary *vocabulary, const char *pre,
                                  uint32_t bos, uint32_t eos, bool add_bos)
{
    if (vocabulary->id_count > Q42T_MAX_TOKENS || vocabulary->merge_count > Q42T_MAX_MERGES)
        cf_fail(CF_UNSUPPORTED, "P64 holds at most %d tokens and %d merges", Q42T_MAX_TOKENS,
                Q42T_MAX_MERGES);
    if (!pre && !vocabulary->unsupported)
        pre = cf_family_name(scope, vocabulary->settings);

    /* The section must name both ids, so one stands in for the other. */
    const uint32_t known = eos != CF_NO_TOKEN ? eos : bos != CF_NO_TOKEN ? bos : 0;
    q42t_tokenizer section = {.version = 2,
                              .bos = bos != CF_NO_TOKEN ? bos : known,
                              .eos = known,
                              .add_bos = add_bos && bos != CF_NO_TOKEN,
                              .pre_tokenizer = cf_span_of(pre ? pre : "unknown"),
                              .tokens = CF_NEW(scope, cf_span, vocabulary->id_count),
                              .token_count = vocabulary->id_count,
                              .merges = CF_NEW(scope, cf_span, 2 * vocabulary->merge_count),
                              .merge_count = vocabulary->merge_count};

    for (size_t id = 0; id < section.token_count; id++) {
        const cf_span text = cf_vocabulary_text(vocabulary, id);

        section.tokens[id] = text.data && cf_utf8_prefix(text) == text.size ? text : padding_token(scope, id);
    }
    for (size_t i = 0; i < section.merge_count; i++) {
        section.merges[2 * i] = vocabulary->merges[i].left;
        section.merges[2 * i + 1] = vocabulary->merges[i].right;
    }
    add_stops(&section);
    return section;
}
