/* The added tokens of a folder. `tokenizers` takes stated ids only as an order: a token that the model lacks
 * gets the next free id. */
#include "base/sort.h"
#include "base/text.h"
#include "sources/hf/folder_text.h"
#include "sources/source.h"

#include <stdlib.h>

/* A token that some file asks for. Later requests win, unless they give no more than a name. */
typedef struct {
    cf_added_token added;
    size_t order;
    bool only_names;
} request;

typedef struct {
    cf_scope *scope;
    const cf_source *source;
    request *items;
    size_t count;
} requests;

const char *cf_token_content(const cf_source *source, const cJSON *token)
{
    const char *const content =
        cJSON_IsObject(token) ? cf_json_text(token, "content") : cJSON_GetStringValue(token);

    if (token && !cJSON_IsNull(token) && !content)
        cf_refuse(source->folder_text->folder, "the token %s of its tokenizer's settings has no text",
                  token->string ? token->string : "in a list");
    return content;
}

uint32_t cf_id_of_content(cf_scope *scope, const cf_vocabulary *vocabulary, const char *content)
{
    const cf_span text = cf_text_to_bytes(scope, content);

    for (size_t i = 0; i < vocabulary->added_count; i++)
        if (cf_span_equal(vocabulary->added[i].token.text, text))
            return vocabulary->added[i].token.id;
    return cf_vocabulary_find(vocabulary, text);
}

static void ask(requests *r, cf_added_token added, bool only_names)
{
    const request item = {added, r->count, only_names};

    if (added.token.text.size > 0)
        *CF_PUSH(r->scope, r->items, r->count) = item;
}

static void ask_for_json(requests *r, const cJSON *token, uint32_t id, bool only_names)
{
    const char *const content = cf_token_content(r->source, token);

    if (content)
        ask(r, cf_added_token_of(token, (cf_token){cf_text_to_bytes(r->scope, content), id}, only_names),
            only_names);
}

static int by_order(const void *a, const void *b)
{
    return CF_ORDER(((const request *)a)->order, ((const request *)b)->order);
}

static int by_id(const void *a, const void *b)
{
    const int order = CF_ORDER(((const request *)a)->added.token.id, ((const request *)b)->added.token.id);
    return order ? order : by_order(a, b);
}

static int by_text(const void *a, const void *b)
{
    const cf_span x = ((const request *)a)->added.token.text;
    const cf_span y = ((const request *)b)->added.token.text;
    const int order = x.size == y.size ? memcmp(x.data, y.data, x.size) : CF_ORDER(x.size, y.size);

    return order ? order : by_order(a, b);
}

static uint32_t stated_id(const requests *r, const char *text, const cJSON *number)
{
    uint64_t id;

    if (!(number ? cf_json_as_uint(number, &id) : cf_parse_uint(text, &id)) || id >= CF_NO_TOKEN)
        cf_refuse(r->source->folder_text->folder, "the added token \"%s\" has no id", text);
    return (uint32_t)id;
}

static bool is_named_special(const requests *r, const char *content)
{
    CF_EACH_JSON (member, r->source->folder_text->settings)
        if (cf_ends_with(member->string, "_token") && cJSON_IsString(member) &&
            strcmp(member->valuestring, content) == 0)
            return true;
    return false;
}

/* added_tokens_decoder or, in older folders, added_tokens.json for the ids that tokenizer.json lacks. */
static void ask_for_numbered(requests *r, const cf_vocabulary *vocabulary)
{
    const cf_folder_text *const text = r->source->folder_text;
    const size_t first = r->count;

    CF_EACH_JSON (token, cf_json_get(text->settings, "added_tokens_decoder"))
        ask_for_json(r, token, stated_id(r, token->string ? token->string : "", NULL), false);
    CF_EACH_JSON (token, text->legacy_added) {
        const uint32_t id = stated_id(r, token->string, token);
        const bool special = is_named_special(r, token->string);

        if (!cf_vocabulary_added(vocabulary, id))
            ask(r,
                (cf_added_token){{cf_text_to_bytes(r->scope, token->string), id},
                                 .normalized = !special,
                                 .special = special},
                false);
    }
    if (r->count > first)
        qsort(r->items + first, r->count - first, sizeof *r->items, by_id);
    for (size_t i = first; i < r->count; i++)
        r->items[i].order = i;
}

static void ask_for_named(requests *r)
{
    static const char *const roles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                        "pad_token", "cls_token", "mask_token"};
    const cJSON *const settings = r->source->folder_text->settings;
    const cJSON *const extra = cf_json_get(settings, "extra_special_tokens");

    for (size_t i = 0; i < CF_COUNT(roles); i++)
        ask_for_json(r, cf_json_get(settings, roles[i]), CF_NO_TOKEN, true);
    CF_EACH_JSON (token, settings)
        if (cf_ends_with(token->string, "_token") &&
            (cJSON_IsString(token) || cf_json_text(token, "content")))
            ask_for_json(r, token, CF_NO_TOKEN, true);
    CF_EACH_JSON (token, extra)
        ask_for_json(r, token, CF_NO_TOKEN, true);
    if (!cJSON_IsArray(extra))
        CF_EACH_JSON (token, cf_json_get(settings, "additional_special_tokens"))
            ask_for_json(r, token, CF_NO_TOKEN, true);
}

/* Leaves one request for each text, in the place of its first and with the flags of its last. */
static void settle(requests *r)
{
    size_t kept = 0;

    if (r->count == 0)
        return;
    qsort(r->items, r->count, sizeof *r->items, by_text);
    for (size_t i = 0; i < r->count; i++) {
        const request next = r->items[i];

        if (kept == 0 || !cf_span_equal(next.added.token.text, r->items[kept - 1].added.token.text))
            r->items[kept++] = next;
        else if (!next.only_names)
            r->items[kept - 1].added = next.added;
    }
    r->count = kept;
    qsort(r->items, r->count, sizeof *r->items, by_order);
}

static bool is_same_token(const cf_added_token *a, const cf_added_token *b)
{
    return b && cf_span_equal(a->token.text, b->token.text) && a->single_word == b->single_word &&
           a->lstrip == b->lstrip && a->rstrip == b->rstrip && a->normalized == b->normalized;
}

static uint64_t rows_of(const cf_source *source)
{
    return source->settings.vocab ? source->settings.vocab : CF_NO_TOKEN;
}

static requests requests_of(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    requests r = {.scope = scope, .source = source};

    for (size_t i = 0; i < vocabulary->added_count; i++)
        ask(&r, vocabulary->added[i], false);
    ask_for_numbered(&r, vocabulary);
    ask_for_named(&r);
    settle(&r);
    return r;
}

cf_vocabulary *cf_folder_vocabulary(cf_scope *scope, const cf_source *source)
{
    if (source->tokenizer_json.size == 0)
        return NULL;

    cf_vocabulary *const stored = cf_vocabulary_from_json(scope, source->tokenizer_json);
    const requests r = requests_of(scope, source, stored);
    cf_vocabulary amended = *stored;
    uint64_t next = stored->token_count;

    amended.added = CF_NEW(scope, cf_added_token, r.count);
    amended.added_count = 0;
    for (size_t i = 0; i < r.count; i++) {
        cf_added_token added = r.items[i].added;

        added.token.id = cf_vocabulary_find(stored, added.token.text);
        if (added.token.id == CF_NO_TOKEN && next >= rows_of(source) &&
            r.items[i].order >= stored->added_count)
            continue;
        if (added.token.id == CF_NO_TOKEN)
            added.token.id = (uint32_t)next;
        next = cf_max(next, added.token.id + 1ull);
        amended.added[amended.added_count++] = added;
        amended.is_amended |= !is_same_token(&added, cf_vocabulary_added(stored, added.token.id));
    }
    if (amended.is_amended) {
        *stored = amended;
        cf_vocabulary_index(scope, stored);
    }
    return stored;
}

const char *cf_rowless_token(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    const requests r = requests_of(scope, source, vocabulary);
    const request *const last = r.count ? &r.items[r.count - 1] : NULL;

    return last && last->order >= vocabulary->added_count ? cf_text_from_bytes(scope, last->added.token.text)
                                                          : NULL;
}
