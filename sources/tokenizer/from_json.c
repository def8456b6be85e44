/* Reads tokenizer.json. Its vocab and merges run to a million values, whose tree would take most of the time
 * and memory. So those two lists are read where they lie, in one pass that also holds them to JSON's grammar.
 * The rest is only skimmed on the way, and left to the JSON parser. */
#include "base/limits.h"
#include "base/text.h"
#include "sources/tokenizer/settings.h"
#include "sources/tokenizer/vocabulary.h"

enum { END = -1 };

typedef struct {
    cf_scope *scope;
    cf_span json;
    const uint8_t *at, *end;
    cf_vocabulary *vocabulary;
    uint64_t values;       /* in the two lists */
    cf_buffer settings;    /* the text so far, without them */
    const uint8_t *copied; /* how far that goes */
} cursor;

/* A fault of syntax, wherever it lies, comes before any other reason. */
static _Noreturn void refuse(const cursor *c, const char *reason)
{
    cf_json_fault fault;

    if (!cf_json_check(c->json, &fault))
        cf_fail(CF_INVALID, "the tokenizer is malformed: not JSON at its byte %zu: %s", fault.offset,
                fault.reason);
    cf_fail(CF_INVALID, "the tokenizer is malformed: %s", reason);
}

/* Passes white space. */
static inline int peek(cursor *c)
{
    const uint8_t *at = c->at; /* a local stays in a register */

    while (at < c->end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
        at++;
    c->at = at;
    return at < c->end ? *at : END;
}

static inline bool take(cursor *c, int expected)
{
    const bool found = peek(c) == expected;

    c->at += found;
    return found;
}

static inline void expect(cursor *c, int expected, const char *otherwise)
{
    if (!take(c, expected))
        refuse(c, otherwise);
}

/* The next quote, backslash or control character, or else the end. Eight bytes are tried at a time. */
static inline const uint8_t *next_mark(const uint8_t *at, const uint8_t *end)
{
    const uint64_t ones = UINT64_MAX / 255;

    for (; end - at >= 8; at += 8) {
        const uint64_t word = cf_load_u64(at);
        const uint64_t borrows =
            ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ');
        const uint64_t marks = borrows & ~word & ones << 7;

        if (marks)
            return at + __builtin_ctzll(marks) / 8;
    }
    while (at < end && *at != '"' && *at != '\\' && *at >= ' ')
        at++;
    return at;
}

/* Passes a string from within, to where its closing quote is due. */
static const uint8_t *past_escapes(const uint8_t *at, const uint8_t *end)
{
    while (end - at >= 2 && *at == '\\')
        at = next_mark(at + 2, end);
    return at;
}

static cf_span unescape(const cursor *c, cf_span quoted)
{
    cf_scope *const scratch = cf_scope_new(c->scope);
    const cJSON *const string = cf_json_parse(scratch, quoted, &(cf_json_fault){0});

    if (!string)
        refuse(c, "a string holds a bad escape");

    const cf_span text = cf_text_to_bytes(scratch, string->valuestring);
    const cf_span kept = {memcpy(cf_alloc(c->scope, text.size, 1), text.data, text.size), text.size};
    cf_scope_free(scratch);
    return kept;
}

static inline cf_span read_string(cursor *c)
{
    expect(c, '"', "a merge is neither a string nor a pair of strings");

    const uint8_t *const start = c->at, *const mark = next_mark(start, c->end),
                         *const close = past_escapes(mark, c->end);
    const size_t size = (size_t)(close - start);

    if (close == c->end || *close != '"')
        refuse(c, "a string does not end");
    c->at = close + 1;
    return close == mark ? (cf_span){start, size} : unescape(c, (cf_span){start - 1, size + 2});
}

/* Goes on to the comma or brace that ends this member of an object. */
static void skim_value(cursor *c)
{
    size_t depth = 0;

    for (int next; (next = peek(c)) != END && (depth > 0 || (next != ',' && next != '}'));) {
        c->at++;
        depth += next == '[' || next == '{';
        depth -= depth > 0 && (next == ']' || next == '}');
        if (next == '"') {
            c->at = past_escapes(next_mark(c->at, c->end), c->end);
            expect(c, '"', "a string does not end");
        }
    }
}

static void read_token(cursor *c)
{
    static const char no_id[] = "a token's id is not a whole number of 32 bits";
    const cf_span text = read_string(c);
    uint64_t id = 0;

    expect(c, ':', no_id);

    const int first = peek(c);
    const uint8_t *at = c->at;
    for (; at < c->end && *at >= '0' && *at <= '9' && id < CF_NO_TOKEN; at++)
        id = id * 10 + (uint64_t)(*at - '0');
    if (at == c->at || (first == '0' && at > c->at + 1) || id >= CF_NO_TOKEN)
        refuse(c, no_id);
    c->at = at;
    if (peek(c) != ',' && peek(c) != '}')
        refuse(c, no_id);
    *CF_PUSH(c->scope, c->vocabulary->tokens, c->vocabulary->token_count) = (cf_token){text, (uint32_t)id};
}

/* Older files write "left right", and newer ones ["left", "right"]. */
static void read_merge(cursor *c)
{
    cf_merge merge;

    if (take(c, '[')) {
        merge.left = read_string(c);
        expect(c, ',', "a merge is neither a string nor a pair of strings");
        merge.right = read_string(c);
        expect(c, ']', "a merge has more than two parts");
        c->values += 2;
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
    if (take(c, closer))
        return;
    do {
        read_item(c);
        cf_limit(++c->values, CF_MAX_JSON_VALUES, "values in one JSON text");
    } while (take(c, ','));
    expect(c, closer, "a list does not end");
}

static void copy_settings(cursor *c, const uint8_t *end)
{
    cf_buffer_append(&c->settings, (cf_span){c->copied, (size_t)(end - c->copied)});
}

/* Leaves the list's brackets in the settings, with nothing between them. */
static inline void read_list(cursor *c, void (*read_item)(cursor *), int closer)
{
    copy_settings(c, c->at);
    read_items(c, read_item, closer);
    c->copied = c->at - 1;
}

static cf_span read_key(cursor *c)
{
    const cf_span key = read_string(c);

    expect(c, ':', "a key has no value");
    return key;
}

static void read_model_member(cursor *c)
{
    const cf_span key = read_key(c);

    if (cf_span_equal(key, cf_span_of("vocab")) && take(c, '{'))
        read_list(c, read_token, '}');
    else if (cf_span_equal(key, cf_span_of("merges")) && take(c, '['))
        read_list(c, read_merge, ']');
    else
        skim_value(c);
}

static void read_root_member(cursor *c)
{
    if (cf_span_equal(read_key(c), cf_span_of("model")) && take(c, '{'))
        read_items(c, read_model_member, '}');
    else
        skim_value(c);
}

/* Unigram lists [text, score] pairs. We cannot run it, but its ids can still be checked. */
static void read_scored_tokens(const cursor *c, const cJSON *list)
{
    cf_vocabulary *const vocabulary = c->vocabulary;
    const cJSON *pair;

    cJSON_ArrayForEach (pair, list) {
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
    const cJSON *entry;

    cJSON_ArrayForEach (entry, cf_json_get(vocabulary->settings, "added_tokens")) {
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
    cursor c = {scope, json, json.data, json.data + json.size, vocabulary, 0, {.scope = scope}, json.data};

    cf_limit(json.size, CF_MAX_TOKENIZER_BYTES, "bytes of tokenizer");
    if (cf_utf8_prefix(json) < json.size)
        refuse(&c, "it is not UTF-8");
    expect(&c, '{', "it is not a JSON object");
    read_items(&c, read_root_member, '}');
    copy_settings(&c, c.end);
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
