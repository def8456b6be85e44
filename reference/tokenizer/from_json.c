/* Reads tokenizer.json. Its vocab and merges run to a million values, whose tree would take most of the time
 * and memory, so those two are walked where they lie, once the text is known to be JSON. */
#include "base/limits.h"
#include "base/text.h"
#include "reference/tokenizer/settings.h"
#include "reference/tokenizer/vocabulary.h"

typedef struct {
    cf_scope *scope;
    const uint8_t *at;
    cf_vocabulary *vocabulary;
    cf_buffer settings;    /* the text so far, without the two lists */
    const uint8_t *copied; /* how far that goes */
} cursor;

static _Noreturn void refuse(const char *reason)
{
    cf_fail(CF_INVALID, "the tokenizer is malformed: %s", reason);
}

/* Passes white space and separators. Inside a value, some other byte always follows. */
static int peek(cursor *c)
{
    while (*c->at <= ' ' || *c->at == ',' || *c->at == ':')
        c->at++;
    return *c->at;
}

static bool take(cursor *c, int expected)
{
    const bool found = peek(c) == expected;

    c->at += found;
    return found;
}

/* Gives whether the string holds an escape. */
static bool skip_string(cursor *c)
{
    bool has_escape = false;

    for (c->at++; *c->at != '"'; c->at++)
        if (*c->at == '\\') {
            has_escape = true;
            c->at++;
        }
    c->at++;
    return has_escape;
}

static void skip_value(cursor *c)
{
    if (peek(c) == '"') {
        skip_string(c);
    } else if (take(c, '[') || take(c, '{')) {
        while (!take(c, ']') && !take(c, '}'))
            skip_value(c);
    } else {
        while (*c->at > ' ' && *c->at != ',' && *c->at != ']' && *c->at != '}')
            c->at++;
    }
}

static cf_span read_string(cursor *c)
{
    if (peek(c) != '"')
        refuse("a merge is neither a string nor a pair of strings");

    const uint8_t *const start = c->at;
    const bool has_escape = skip_string(c);
    const cf_span quoted = {start, (size_t)(c->at - start)};

    if (!has_escape)
        return cf_slice(quoted, 1, quoted.size - 2);
    return cf_text_to_bytes(c->scope, cf_json_parse(c->scope, quoted, &(cf_json_fault){0})->valuestring);
}

static uint32_t read_id(cursor *c)
{
    uint64_t id = 0;
    const int first = peek(c);

    for (; *c->at >= '0' && *c->at <= '9' && id < CF_NO_TOKEN; c->at++)
        id = id * 10 + (uint64_t)(*c->at - '0');
    if (first < '0' || first > '9' || id >= CF_NO_TOKEN || *c->at == '.' || (*c->at | 0x20) == 'e')
        refuse("a token's id is not a whole number of 32 bits");
    return (uint32_t)id;
}

static void read_tokens(cursor *c)
{
    while (!take(c, '}')) {
        cf_token *const token = CF_PUSH(c->scope, c->vocabulary->tokens, c->vocabulary->token_count);

        token->text = read_string(c);
        token->id = read_id(c);
    }
}

/* Older files write "left right", and newer ones ["left", "right"]. */
static void read_merge(cursor *c)
{
    cf_merge merge;

    if (take(c, '[')) {
        merge.left = read_string(c);
        merge.right = read_string(c);
        if (!take(c, ']'))
            refuse("a merge has more than two parts");
    } else {
        const cf_span text = read_string(c);

        if (cf_has_prefix(text, "#version", 8))
            return;
        if (!cf_merge_split(text, &merge) || memchr(merge.right.data, ' ', merge.right.size))
            refuse("a merge is not two tokens with one space between them");
    }
    *CF_PUSH(c->scope, c->vocabulary->merges, c->vocabulary->merge_count) = merge;
}

static void read_merges(cursor *c)
{
    while (!take(c, ']'))
        read_merge(c);
}

static void copy_settings(cursor *c, const uint8_t *end)
{
    cf_buffer_append(&c->settings, (cf_span){c->copied, (size_t)(end - c->copied)});
}

/* Leaves the list's brackets in the settings, with nothing between them. */
static void read_list(cursor *c, void (*read_items)(cursor *))
{
    copy_settings(c, c->at);
    read_items(c);
    c->copied = c->at - 1;
}

static void read_model(cursor *c)
{
    while (!take(c, '}')) {
        const cf_span key = read_string(c);

        if (cf_span_equal(key, cf_span_of("vocab")) && take(c, '{'))
            read_list(c, read_tokens);
        else if (cf_span_equal(key, cf_span_of("merges")) && take(c, '['))
            read_list(c, read_merges);
        else
            skip_value(c);
    }
}

/* Unigram lists [text, score] pairs. We cannot run it, but its ids can still be checked. */
static void read_scored_tokens(cf_scope *scope, cf_vocabulary *vocabulary, const cJSON *list)
{
    const cJSON *pair;

    cJSON_ArrayForEach (pair, list) {
        if (!cJSON_IsString(pair->child))
            refuse("an entry of its vocabulary has no text");

        const cf_token token = {cf_text_to_bytes(scope, pair->child->valuestring),
                                (uint32_t)vocabulary->token_count};
        *CF_PUSH(scope, vocabulary->tokens, vocabulary->token_count) = token;
    }
}

static void read_added_tokens(cf_scope *scope, cf_vocabulary *vocabulary)
{
    const cJSON *entry;

    cJSON_ArrayForEach (entry, cf_json_get(vocabulary->settings, "added_tokens")) {
        const uint64_t id = cf_json_uint(entry, "id", CF_NO_TOKEN);
        const bool special = cf_setting_flag(entry, "special", false);

        if (id >= CF_NO_TOKEN || !cf_json_text(entry, "content"))
            refuse("an added token lacks its id or its content");
        *CF_PUSH(scope, vocabulary->added, vocabulary->added_count) = (cf_added_token){
            .token = {cf_setting_text(scope, entry, "content"), (uint32_t)id},
            .single_word = cf_setting_flag(entry, "single_word", false),
            .lstrip = cf_setting_flag(entry, "lstrip", false),
            .rstrip = cf_setting_flag(entry, "rstrip", false),
            .normalized = cf_setting_flag(entry, "normalized", !special),
            .special = special,
        };
    }
}

cf_vocabulary *cf_vocabulary_from_sound_json(cf_scope *scope, cf_span json)
{
    cf_vocabulary *const vocabulary = CF_NEW(scope, cf_vocabulary, 1);
    cursor c = {scope, json.data, vocabulary, {.scope = scope}, json.data};

    if (!take(&c, '{'))
        refuse("it is not a JSON object");
    while (!take(&c, '}'))
        if (cf_span_equal(read_string(&c), cf_span_of("model")) && take(&c, '{'))
            read_model(&c);
        else
            skip_value(&c);
    copy_settings(&c, c.at);
    vocabulary->settings = cf_json_parse(scope, cf_buffer_span(&c.settings), &(cf_json_fault){0});

    const cJSON *const tokens = cf_json_get(cf_json_get(vocabulary->settings, "model"), "vocab");
    if (!cJSON_IsObject(tokens) && !cJSON_IsArray(tokens))
        refuse("it has no model with a vocab");
    read_scored_tokens(scope, vocabulary, tokens);
    read_added_tokens(scope, vocabulary);
    cf_vocabulary_index(scope, vocabulary);
    return vocabulary;
}

cf_vocabulary *cf_vocabulary_from_json(cf_scope *scope, cf_span json)
{
    cf_json_fault fault;

    cf_limit(json.size, CF_MAX_TOKENIZER_BYTES, "bytes of tokenizer");
    if (!cf_json_check(json, &fault))
        refuse(cf_sprintf(scope, "not JSON at its byte %zu: %s", fault.offset, fault.reason));
    return cf_vocabulary_from_sound_json(scope, json);
}
