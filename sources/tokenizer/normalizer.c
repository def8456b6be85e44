#include "sources/tokenizer/normalizer.h"

#include "base/limits.h"
#include "base/sort.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/pattern.h"
#include "sources/tokenizer/settings.h"

#include <stdlib.h>
#include <utf8proc.h>

typedef enum { NFC, NFD, NFKC, NFKD, LOWERCASE, STRIP, STRIP_ACCENTS, REPLACE, PREPEND, BYTE_LEVEL } kind;

static const char *const types[] = {"NFC",   "NFD",          "NFKC",    "NFKD",    "Lowercase",
                                    "Strip", "StripAccents", "Replace", "Prepend", "ByteLevel"};

enum { LONGEST_DECOMPOSITION = 18, MAX_GROWTH = 64 };

typedef struct {
    kind kind;
    const cf_pattern *pattern;
    cf_span text;
    bool strips_left, strips_right;
} step;

struct cf_normalizer {
    step *steps;
    size_t count;
};

static step read_step(cf_scope *scope, const cJSON *json)
{
    step s = {.kind = (kind)cf_step_kind(json, CF_NORMALIZERS, types, CF_COUNT(types)),
              .strips_left = cf_setting_flag(json, "strip_left", false),
              .strips_right = cf_setting_flag(json, "strip_right", false)};

    if (s.kind == REPLACE)
        s.pattern = cf_pattern_of_step(scope, json);
    if (s.kind == REPLACE || s.kind == PREPEND)
        s.text = cf_setting_text(scope, json, s.kind == REPLACE ? "content" : "prepend");
    return s;
}

cf_normalizer *cf_normalizer_new(cf_scope *scope, const cJSON *settings)
{
    cf_normalizer *const normalizer = CF_NEW(scope, cf_normalizer, 1);
    const cJSON **const steps = cf_settings_steps(scope, settings, CF_NORMALIZERS, &normalizer->count);

    normalizer->steps = CF_NEW(scope, step, normalizer->count);
    for (size_t i = 0; i < normalizer->count; i++)
        normalizer->steps[i] = read_step(scope, steps[i]);
    return normalizer;
}

static uint64_t combining_class(utf8proc_int32_t code)
{
    return (uint64_t)utf8proc_get_property(code)->combining_class;
}

/* A stable sort by combining class. utf8proc's own takes quadratic time. */
static void sort_marks(cf_scope *scope, utf8proc_int32_t *marks, size_t count)
{
    uint64_t *const keys = CF_NEW(scope, uint64_t, count);

    for (size_t i = 0; i < count; i++)
        keys[i] = combining_class(marks[i]) << 56 | i << 21 | (uint64_t)marks[i];
    qsort(keys, count, sizeof *keys, cf_compare_numbers);
    for (size_t i = 0; i < count; i++)
        marks[i] = (utf8proc_int32_t)(keys[i] & 0x1fffff);
}

static void order_marks(cf_scope *scope, utf8proc_int32_t *codes, size_t count)
{
    for (size_t begin = 0, end = 0; begin < count; begin = ++end) {
        while (end < count && combining_class(codes[end]) != 0)
            end++;
        if (end - begin > 1)
            sort_marks(scope, codes + begin, end - begin);
    }
}

static void append_in_form(cf_buffer *out, cf_span text, kind form, cf_buffer *scratch)
{
    const utf8proc_option_t composing = form == NFC || form == NFKC ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE;
    const utf8proc_option_t options = UTF8PROC_STABLE | composing | (form >= NFKC ? UTF8PROC_COMPAT : 0);
    utf8proc_int32_t parts[LONGEST_DECOMPOSITION];

    scratch->size = 0;
    for (size_t at = 0; at < text.size;) {
        const utf8proc_ssize_t count = utf8proc_decompose_char((utf8proc_int32_t)cf_next_character(text, &at),
                                                               parts, CF_COUNT(parts), options, NULL);
        cf_buffer_append(scratch, (cf_span){(const uint8_t *)parts, (size_t)count * sizeof *parts});
    }

    utf8proc_int32_t *const codes = (utf8proc_int32_t *)(void *)scratch->data;
    const size_t count = scratch->size / sizeof *codes;

    order_marks(out->scope, codes, count);
    /* This composes, then overwrites the array with UTF-8 and a NUL, for which a buffer always has room. */
    cf_buffer_append(
        out, (cf_span){scratch->data, (size_t)utf8proc_reencode(codes, (utf8proc_ssize_t)count, options)});
}

/* ASCII is in every form already, unless a mark follows it. */
static void append_normal_form(cf_buffer *out, cf_span text, kind form)
{
    cf_buffer scratch = {.scope = out->scope};

    for (size_t done = 0, end = 0; done < text.size; done = end) {
        while (end < text.size && text.data[end] < 0x80)
            end++;

        const size_t begin = end - (end > done);
        while (end < text.size && text.data[end] >= 0x80)
            end++;
        cf_buffer_append(out, cf_slice(text, done, begin - done));
        append_in_form(out, cf_slice(text, begin, end - begin), form, &scratch);
    }
}

static void append_lowercase(cf_buffer *out, cf_span text)
{
    for (size_t at = 0; at < text.size;) {
        const uint32_t code = cf_next_character(text, &at);

        cf_append_character(out, (uint32_t)utf8proc_tolower((utf8proc_int32_t)code));
        if (code == 0x130) /* the one capital that becomes two characters: İ keeps its dot */
            cf_append_character(out, 0x307);
    }
}

static void append_without_marks(cf_buffer *out, cf_span text)
{
    for (size_t at = 0; at < text.size;) {
        const uint32_t code = cf_next_character(text, &at);

        if (!cf_is_mark(code))
            cf_append_character(out, code);
    }
}

static void apply(const step *s, cf_buffer *out, cf_span text)
{
    switch (s->kind) {
    case LOWERCASE:
        append_lowercase(out, text);
        break;
    case STRIP: {
        const size_t begin = s->strips_left ? cf_skip_space(text, 0) : 0;
        const size_t end = s->strips_right ? cf_skip_space_back(text, text.size, begin) : text.size;

        cf_buffer_append(out, cf_slice(text, begin, end - begin));
        break;
    }
    case STRIP_ACCENTS:
        append_without_marks(out, text);
        break;
    case REPLACE:
        cf_pattern_replace(s->pattern, out, text, s->text);
        break;
    case PREPEND:
        cf_buffer_append(out, s->text);
        cf_buffer_append(out, text);
        break;
    case BYTE_LEVEL:
        cf_append_spelled(out, text);
        break;
    default:
        append_normal_form(out, text, s->kind);
    }
}

cf_span cf_normalize(cf_scope *scope, const cf_normalizer *normalizer, cf_span text)
{
    const uint64_t limit = MAX_GROWTH * (text.size + 64);

    for (size_t i = 0; i < normalizer->count && text.size > 0; i++) {
        cf_buffer out = {.scope = scope};

        apply(&normalizer->steps[i], &out, text);
        text = cf_buffer_span(&out);
        cf_limit(text.size, limit, "bytes of normalised text");
    }
    return text;
}
