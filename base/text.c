#include "base/text.h"

#include "base/buffer.h"
#include "base/sort.h"
#include "base/wide.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <utf8proc.h>

char *cf_sprintf(cf_scope *scope, const char *format, ...)
{
    return CF_FORMATTED(scope, format);
}

static cf_buffer replace_all(cf_scope *scope, cf_span bytes, cf_span from, cf_span to)
{
    cf_buffer out = {.scope = scope};

    cf_buffer_append_replaced(&out, bytes, from, to);
    return out;
}

static const cf_span nul = {(const uint8_t *)"", 1};

char *cf_text_from_bytes(cf_scope *scope, cf_span bytes)
{
    cf_buffer text = replace_all(scope, bytes, nul, cf_span_of(CF_INNER_NUL));
    return cf_buffer_text(&text);
}

cf_span cf_text_to_bytes(cf_scope *scope, const char *text)
{
    if (!strstr(text, CF_INNER_NUL))
        return cf_span_of(text);

    cf_buffer bytes = replace_all(scope, cf_span_of(text), cf_span_of(CF_INNER_NUL), nul);
    return cf_buffer_span(&bytes);
}

const char *cf_after_prefix(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool cf_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char **cf_split(cf_scope *scope, const char *text, const char *separators, size_t *count)
{
    char **pieces = NULL;
    char *rest = cf_sprintf(scope, "%s", text);

    *count = 0;
    for (char *piece; (piece = strsep(&rest, separators));) {
        while (isspace((unsigned char)*piece))
            piece++;
        for (char *end = piece + strlen(piece); end > piece && isspace((unsigned char)end[-1]);)
            *--end = '\0';
        if (*piece)
            *CF_PUSH(scope, pieces, *count) = piece;
    }
    return pieces;
}

const char *cf_replaced(cf_scope *scope, const char *text, const char *from, const char *to)
{
    const char *const at = strstr(text, from);
    return at ? cf_sprintf(scope, "%.*s%s%s", (int)(at - text), text, to, at + strlen(from)) : NULL;
}

char *cf_replace_all(cf_scope *scope, const char *text, const char *old, const char *with)
{
    cf_buffer result = replace_all(scope, cf_span_of(text), cf_span_of(old), cf_span_of(with));
    return cf_buffer_text(&result);
}

bool cf_take_uint(const char *text, uint64_t *value, const char **rest)
{
    errno = 0;
    *value = strtoull(text, (char **)rest, 10);
    return isdigit((unsigned char)*text) && errno == 0;
}

bool cf_parse_uint(const char *text, uint64_t *value)
{
    const char *rest;
    return cf_take_uint(text, value, &rest) && *rest == '\0';
}

const void *cf_find_named(const void *rows, size_t count, size_t size, size_t offset, const char *text)
{
    for (size_t i = 0; text && i < count; i++) {
        const char *const row = (const char *)rows + i * size;
        const char *const name = *(const char *const *)(const void *)(row + offset);

        if (name && strcmp(name, text) == 0)
            return row;
    }
    return NULL;
}

size_t cf_texts_index(const char *const *texts, size_t count, const char *text)
{
    const char *const *const found = cf_find_named(texts, count, sizeof *texts, 0, text);
    return found ? (size_t)(found - texts) : count;
}

void cf_texts_sort(const char **texts, size_t count)
{
    if (count > 1)
        qsort(texts, count, sizeof *texts, cf_compare_texts);
}

bool cf_texts_contain(const char *const *sorted, size_t count, const char *text)
{
    return count > 0 && bsearch(&text, sorted, count, sizeof *sorted, cf_compare_texts);
}

const char *cf_texts_repeat(const char *const *sorted, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            return sorted[i];
    return NULL;
}

enum { UTF8_LANES = 32, UTF8_BLOCK = 256, UTF8_CONTEXT = 3 };

/* Whether each byte may follow the three before it, by RFC 3629 §4. Without branches, so it is vectorised. */
CF_WIDE static bool continues_utf8(const uint8_t *block, ptrdiff_t size)
{
    uint8_t faults = 0;

    for (ptrdiff_t i = 0; i < (size & -UTF8_LANES); i++) {
        const uint8_t byte = block[i], last = block[i - 1];
        const uint8_t is_owed = (last >= 0xc0) | (block[i - 2] >= 0xe0) | (block[i - 3] >= 0xf0);
        const uint8_t is_low = byte < 0xa0, is_lowest = byte < 0x90;

        faults |= (is_owed ^ ((byte & 0xc0) == 0x80)) | ((byte & 0xfe) == 0xc0) | (byte > 0xf4) |
                  ((last == 0xe0) & is_low) | ((last == 0xed) & (is_low ^ 1)) | ((last == 0xf0) & is_lowest) |
                  ((last == 0xf4) & (is_lowest ^ 1));
    }
    return faults == 0;
}

/* Passes sound characters from `at`, until one ends at or after `end`. */
static size_t pass_characters(cf_span bytes, size_t at, size_t end)
{
    while (at < cf_min(end, bytes.size)) {
        utf8proc_int32_t code;
        const utf8proc_ssize_t length =
            bytes.data[at] < 0x80
                ? 1
                : utf8proc_iterate(bytes.data + at, (utf8proc_ssize_t)(bytes.size - at), &code);

        if (length < 0)
            break;
        at += (size_t)length;
    }
    return at;
}

size_t cf_utf8_prefix(cf_span bytes)
{
    if (bytes.size > 0 && bytes.size < UTF8_LANES) { /* a token, as a rule; the zeros after it show a cut */
        uint8_t padded[UTF8_CONTEXT + UTF8_LANES] = {0};

        if (continues_utf8(memcpy(padded + UTF8_CONTEXT, bytes.data, bytes.size), UTF8_LANES))
            return bytes.size;
    }

    size_t at = pass_characters(bytes, 0, UTF8_CONTEXT);
    if (at < UTF8_CONTEXT)
        return at;
    while (bytes.size - at >= UTF8_BLOCK && continues_utf8(bytes.data + at, UTF8_BLOCK))
        at += UTF8_BLOCK;
    do /* back to the start of the last character, which may not be whole */
        at--;
    while ((bytes.data[at] & 0xc0) == 0x80);
    return pass_characters(bytes, at, bytes.size);
}

/* A count below 128 is all ASCII, which neither mends nor breaks a character. So a run of short texts is
 * checked in one piece, with its counts. */
size_t cf_utf8_counted_prefix(cf_span texts, bool is_big_endian)
{
    for (size_t start = 0, at = 0;;) {
        size_t size = 0;

        for (; at < texts.size; at += 8 + size) {
            size = cf_load_u64(texts.data + at);
            size = is_big_endian ? __builtin_bswap64(size) : size;
            if (size >= 0x80)
                break;
        }

        const size_t sound = start + cf_utf8_prefix(cf_slice(texts, start, at - start));
        if (sound < at || at == texts.size)
            return sound;
        start = at + 8;
        at = start + size;
    }
}

char *cf_hex(cf_scope *scope, cf_span bytes)
{
    cf_buffer text = {.scope = scope};

    for (size_t i = 0; i < bytes.size; i++)
        cf_buffer_printf(&text, "%02x", bytes.data[i]);
    return cf_buffer_text(&text);
}

bool cf_unhex(const char *text, uint8_t *bytes, size_t size)
{
    if (strspn(text, "0123456789abcdefABCDEF") != 2 * size || text[2 * size] != '\0')
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((const char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return true;
}

char *cf_counted(cf_scope *scope, size_t count, const char *noun)
{
    return cf_sprintf(scope, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

char *cf_size_text(cf_scope *scope, uint64_t bytes)
{
    if (bytes < 1024)
        return cf_sprintf(scope, "%" PRIu64 " B", bytes);

    const int power = (63 - __builtin_clzll(bytes)) / 10;
    return cf_sprintf(scope, "%.1f %ciB", (double)bytes / (double)(1ull << 10 * power), "KMGTPE"[power - 1]);
}

enum { LONGEST_COMPARED = 128 };

/* Edit distance, ignoring case. */
static size_t distance(const char *a, const char *b)
{
    const size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= b_length; j++) {
            const size_t replaced =
                diagonal + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));

            diagonal = row[j];
            row[j] = cf_min(replaced, cf_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void cf_nearest_offer(cf_nearest *nearest, const char *candidate)
{
    const size_t length = strlen(nearest->typed);
    /* A name typed in part is as good as one with two slips. */
    const bool is_part = length >= 3 && strstr(candidate, nearest->typed);
    const size_t found = cf_min(distance(nearest->typed, candidate), is_part ? 2 : SIZE_MAX);

    if (found <= cf_max(2, length / 2) && (!nearest->best || found < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = found;
    }
}

const char *cf_nearest_hint(cf_scope *scope, const cf_nearest *nearest)
{
    return nearest->best ? cf_sprintf(scope, "; did you mean %s?", nearest->best) : "";
}

bool cf_has_word(const char *words, const char *word)
{
    for (size_t length; *words; words += length + (words[length] == ' '))
        if ((length = strcspn(words, " ")) == strlen(word) && memcmp(words, word, length) == 0)
            return true;
    return false;
}
