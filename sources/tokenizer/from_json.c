/* Reads tokenizer.json. Its vocab and merges run to a million values, whose tree would take most of the time
 * and memory. So those two lists are read where they lie, in one pass that also holds them to JSON's grammar.
 * The rest is passed over on the way, and left to cJSON. */
#include "base/json_scanner.h"
#include "base/text.h"
#include "sources/tokenizer/settings.h"
#include "sources/tokenizer/vocabulary.h"

enum { IN_ROOT = 1, IN_MODEL }; /* depths */

typedef struct {
    cf_scope *scope;
    cf_json_scanner json;
    cf_vocabulary *vocabulary;
    cf_buffer settings; /* the text so far, without the two lists */
    size_t copied;      /* how far that goes */
} cursor;

/* A fault of syntax, wherever it lies, comes before any other reason. */
static _Noreturn void refuse(const cursor *c, const char *reason)
{
    cf_json_fault fault;

    if (!cf_json_check(c->json.text, &fault))
        cf_fail(CF_INVALID, "the tokenizer is malformed: not JSON at its byte %zu: %s", fault.offset,
                fault.reason);
    cf_fail(CF_INVALID, "the tokenizer is malformed: %s", reason);
}

static inline void expect(cursor *c, int expected, const char *otherwise)
{
    if (!cf_json_take(&c->json, expected))
        refuse(c, otherwise);
}

static cf_span unescape(const cursor *c, cf_span quoted)
{
    CF_SCRATCH(scratch, c->scope);
    const cJSON *const string = cf_json_parse(scratch, quoted, &(cf_json_fault){0});
    const cf_span text = cf_text_to_bytes(scratch, string->valuestring);

    return (cf_span){cf_copy(c->scope, text.data, text.size), text.size};
}

static inline __attribute__((always_inline)) cf_span read_string(cursor *c)
{
    expect(c, '"', "a merge is neither a string nor a pair of strings");

    const size_t start = c->json.at;
    if (cf_json_scan_plain(&c->json))
        return (cf_span){c->json.text.data + start, c->json.at - 1 - start};
    if (!cf_json_scan_escapes(&c->json))
        refuse(c, c->json.reason);
    return unescape(c, cf_slice(c->json.text, start - 1, c->json.at - (start - 1)));
}

static void skip_value(cursor *c, size_t depth)
{
    if (!cf_json_scan_value(&c->json, depth))
        refuse(c, c->json.reason);
}

static inline __attribute__((always_inline)) cf_span read_key(cursor *c)
{
    const cf_span key = read_string(c);

    expect(c, ':', "a key has no value");
    return key;
}

static void read_token(cursor *c)
{
    const cf_span text = read_key(c);
    uint64_t id = 0;

    cf_json_peek(&c->json);
    cf_json_count_values(&c->json, 1);

    const cf_span json = c->json.text;
    const size_t start = c->json.at;
    size_t at = start;
    for (; at < json.size && json.data[at] - (unsigned)'0' <= 9 && id < CF_NO_TOKEN; at++)
        id = id * 10 + json.data[at] - '0';
    c->json.at = at;

    const int next = cf_json_peek(&c->json);
    if (at == start || id >= CF_NO_TOKEN || (json.data[start] == '0' && at > start + 1) ||
        (next != ',' && next != '}'))
        refuse(c, "a token's id is not a whole number of 32 bits");
    *CF_PUSH(c->scope, c->vocabulary->tokens, c->vocabulary->token_count) = (cf_token){text, (uint32_t)id};
}

/* Older files write "left right", and newer ones ["left", "right"]. */
static void read_merge(cursor *c)
{
    cf_merge merge;

    cf_json_count_values(&c->json, 1);
    if (cf_json_take(&c->json, '[')) {
        merge.left = read_string(c);
        expect(c, ',', "a merge is neither a string nor a pair of strings");
        merge.right = read_string(c);
        expect(c, ']', "a merge has more than two parts");
        cf_json_count_values(&c->json, 2);
    } else {
        const cf_span text = read_string(c);

        if (cf_has_prefix(text, "#version", 8))
            return;
        if (!cf_merge_split(text, &merge) || memchr(merge.right.data, ' ', merge.right.size))
            refuse(c, "a merge is not two tokens with one space between them");
    }
    *CF_PUSH(c->scope, c->vocabulary->merges, c->vocabulary->merge_count) = merge;
}

/* What follows an opening bracket, and the closing one. */
static inline void read_items(cursor *c, void (*read_item)(cursor *), int closer)
{
    if (cf_json_take(&c->json, closer))
        return;
    do
        read_item(c);
    while (cf_json_take(&c->json, ','));
    expect(c, closer, "a list does not end");
}

static void copy_settings(cursor *c, size_t end)
{
    cf_buffer_append(&c->settings, cf_slice(c->json.text, c->copied, end - c->copied));
}

/* Leaves the list's brackets in the settings, with nothing between them. */
static inline void read_list(cursor *c, void (*read_item)(cursor *), int closer)
{
    copy_settings(c, c->json.at);
    read_items(c, read_item, closer);
    c->copied = c->json.at - 1;
}

static void read_model_member(cursor *c)
{
    const cf_span key = read_key(c);

    if (cf_span_equal(key, cf_span_of("vocab")) && cf_json_take(&c->json, '{'))
        read_list(c, read_token, '}');
    else if (cf_span_equal(key, cf_span_of("merges")) && cf_json_take(&c->json, '['))
        read_list(c, read_merge, ']');
    else
        skip_value(c, IN_MODEL);
}

static void read_root_member(cursor *c)
{
    if (cf_span_equal(read_key(c), cf_span_of("model")) && cf_json_take(&c->json, '{'))
        read_items(c, read_model_member, '}');
    else
        skip_value(c, IN_ROOT);
}

/* Unigram lists [text, score] pairs. We cannot run it, but its ids can still be checked. */
static void read_scored_tokens(const cursor *c, const cJSON *list)
{
    cf_vocabulary *const vocabulary = c->vocabulary;

    CF_EACH_JSON (pair, list) {
        if (!cJSON_IsString(pair->child))
            refuse(c, "an entry of its vocabulary has no text");

        const cf_token token = {cf_text_to_bytes(c->scope, pair->child->valuestring),
                                (uint32_t)vocabulary->token_count};
        *CF_PUSH(c->scope, vocabulary->tokens, vocabulary->token_count) = token;
    }
}

cf_added_token cf_added_token_of(const cJSON *entry, cf_token token, bool is_usually_special)
{
    const bool special = cf_setting_flag(entry, "special", is_usually_special);

    return (cf_added_token){
        .token = token,
        .single_word = cf_setting_flag(entry, "single_word", false),
        .lstrip = cf_setting_flag(entry, "lstrip", false),
        .rstrip = cf_setting_flag(entry, "rstrip", false),
        .normalized = cf_setting_flag(entry, "normalized", !special),
        .special = special,
    };
}

static void read_added_tokens(const cursor *c)
{
    cf_vocabulary *const vocabulary = c->vocabulary;

    CF_EACH_JSON (entry, cf_json_get(vocabulary->settings, "added_tokens")) {
        const uint64_t id = cf_json_uint(entry, "id", CF_NO_TOKEN);

        if (id >= CF_NO_TOKEN || !cf_json_text(entry, "content"))
            refuse(c, "an added token lacks its id or its content");
        *CF_PUSH(c->scope, vocabulary->added, vocabulary->added_count) = cf_added_token_of(
            entry, (cf_token){cf_setting_text(c->scope, entry, "content"), (uint32_t)id}, false);
    }
}

cf_vocabulary *cf_vocabulary_from_json(cf_scope *scope, cf_span json)
{
    cf_vocabulary *const vocabulary = CF_NEW(scope, cf_vocabulary, 1);
    cursor c = {.scope = scope, .json.text = json, .vocabulary = vocabulary, .settings.scope = scope};

    cf_limit(json.size, CF_MAX_TOKENIZER_BYTES, "bytes of tokenizer");
    if (cf_utf8_prefix(json) < json.size)
        refuse(&c, "it is not UTF-8");
    /* Each list takes about half the text's bytes, in the tokenizers that are published. */
    vocabulary->tokens = cf_reserve(scope, json.size / 2, 1);
    vocabulary->merges = cf_reserve(scope, json.size / 2, 1);
    expect(&c, '{', "it is not a JSON object");
    read_items(&c, read_root_member, '}');
    copy_settings(&c, json.size);
    vocabulary->settings = cf_json_parse(scope, cf_buffer_span(&c.settings), &(cf_json_fault){0});

    const cJSON *const tokens = cf_json_get(cf_json_get(vocabulary->settings, "model"), "vocab");
    if (!cJSON_IsObject(tokens) && !cJSON_IsArray(tokens))
        refuse(&c, "it has no model with a vocab");
    read_scored_tokens(&c, tokens);
    read_added_tokens(&c);
    cf_vocabulary_index(scope, vocabulary);
    cf_vocabulary_resolve(scope, vocabulary);
    return vocabulary;
}
