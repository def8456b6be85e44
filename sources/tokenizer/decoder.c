#include "sources/tokenizer/decoder.h"

#include "base/limits.h"
#include "base/text.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/pattern.h"
#include "sources/tokenizer/settings.h"

typedef enum { BYTE_LEVEL, BYTE_FALLBACK, FUSE, REPLACE, STRIP, METASPACE } kind;

static const char *const types[] = {"ByteLevel", "ByteFallback", "Fuse", "Replace", "Strip", "Metaspace"};

typedef struct {
    kind kind;
    const cf_pattern *pattern;
    cf_span text;
    uint64_t start, stop; /* how often Strip removes its text from each end */
    bool drops_first_marker;
} step;

struct cf_decoding {
    step *steps;
    size_t count;
};

static step read_step(cf_scope *scope, const cJSON *json)
{
    step s = {.kind = (kind)cf_step_kind(json, CF_DECODERS, types, CF_COUNT(types)),
              .start = cf_json_uint(json, "start", 0),
              .stop = cf_json_uint(json, "stop", 0)};

    if (s.kind == REPLACE)
        s.pattern = cf_pattern_of_step(scope, json);
    if (s.kind >= REPLACE)
        s.text = cf_setting_text(scope, json, s.kind == METASPACE ? "replacement" : "content");
    s.drops_first_marker = s.kind == METASPACE && cf_setting_prepend_scheme(json) != CF_PREPEND_NEVER;
    return s;
}

cf_decoding *cf_decoding_new(cf_scope *scope, const cJSON *settings)
{
    cf_decoding *const decoding = CF_NEW(scope, cf_decoding, 1);
    const cJSON **const steps = cf_settings_steps(scope, settings, CF_DECODERS, &decoding->count);

    decoding->steps = CF_NEW(scope, step, decoding->count);
    for (size_t i = 0; i < decoding->count; i++)
        decoding->steps[i] = read_step(scope, steps[i]);
    return decoding;
}

static cf_span join(cf_scope *scope, const cf_span *tokens, size_t count, const char *separator)
{
    cf_buffer out = {.scope = scope};

    for (size_t i = 0; i < count; i++) {
        cf_buffer_append(&out, cf_span_of(i > 0 ? separator : ""));
        cf_buffer_append(&out, tokens[i]);
    }
    return cf_buffer_span(&out);
}

static void unspell(cf_buffer *out, const cf_span *tokens, size_t count, bool repairs)
{
    cf_buffer bytes = {.scope = out->scope};

    for (size_t i = 0; i < count; i++)
        if (!cf_append_unspelled(&bytes, tokens[i]))
            cf_buffer_append(&bytes, tokens[i]);
    (repairs ? cf_append_lossy : cf_buffer_append)(out, cf_buffer_span(&bytes));
}

/* Joins a run of <0x0A> tokens, and gives its length; any other token is a run by itself. */
static size_t join_bytes(cf_buffer *out, const cf_span *tokens, size_t count, bool repairs)
{
    size_t run = 0;

    for (; run < count && cf_fallback_byte(tokens[run]) >= 0; run++)
        cf_buffer_append_uint(out, (uint64_t)cf_fallback_byte(tokens[run]), 1);
    if (run == 0) {
        cf_buffer_append(out, tokens[0]);
        return 1;
    }
    if (repairs && cf_utf8_prefix(cf_buffer_span(out)) < run) {
        out->size = 0;
        for (size_t i = 0; i < run; i++)
            cf_buffer_append(out, cf_span_of(CF_REPLACEMENT_CHARACTER));
    }
    return run;
}

static cf_span strip(const step *s, cf_span token)
{
    const size_t size = s->text.size;

    for (uint64_t i = 0; size && i < s->start && cf_has_prefix(token, s->text.data, size); i++)
        token = cf_slice(token, size, token.size - size);
    for (uint64_t i = 0; size && i < s->stop && token.size >= size; i++) {
        if (!cf_span_equal(cf_slice(token, token.size - size, size), s->text))
            break;
        token.size -= size;
    }
    return token;
}

/* Makes one token out of the first few, and gives how many it used. */
static size_t apply(const step *s, cf_buffer *out, const cf_span *tokens, size_t count, bool is_first,
                    bool is_whole_text)
{
    switch (s->kind) {
    case BYTE_LEVEL:
        unspell(out, tokens, count, is_whole_text);
        return count;
    case BYTE_FALLBACK:
        return join_bytes(out, tokens, count, is_whole_text);
    case FUSE:
        cf_buffer_append(out, join(out->scope, tokens, count, ""));
        return count;
    case REPLACE: /* patterns need whole characters */
        if (cf_utf8_prefix(tokens[0]) < tokens[0].size)
            cf_buffer_append(out, tokens[0]);
        else
            cf_pattern_replace(s->pattern, out, tokens[0], s->text);
        return 1;
    case STRIP:
        cf_buffer_append(out, is_whole_text ? strip(s, tokens[0]) : tokens[0]);
        return 1;
    default:
        cf_buffer_append_replaced(out, tokens[0], s->text,
                                  cf_span_of(is_first && is_whole_text && s->drops_first_marker ? "" : " "));
        return 1;
    }
}

cf_span cf_decode_tokens(cf_scope *scope, const cf_decoding *decoding, cf_span *tokens, size_t count,
                         bool is_whole_text)
{
    const cf_span spaced = join(scope, tokens, count, " ");

    if (decoding->count == 0)
        return spaced;
    for (size_t i = 0; i < decoding->count; i++) {
        size_t made = 0;

        for (size_t used = 0; used < count;) {
            cf_buffer out = {.scope = scope};

            used += apply(&decoding->steps[i], &out, tokens + used, count - used, used == 0, is_whole_text);
            cf_limit(out.size, 16 * (spaced.size + 64), "bytes of decoded text");
            tokens[made++] = cf_buffer_span(&out);
        }
        count = made;
    }
    return join(scope, tokens, count, "");
}
