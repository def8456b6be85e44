/* The grammar of RFC 8259, which cJSON does not enforce. json.c scans each text before cJSON sees it, and a
 * reader of a text that is too large for a tree walks it with the same steps. */
#ifndef CF_BASE_JSON_SCANNER_H
#define CF_BASE_JSON_SCANNER_H

#include "base/buffer.h"
#include "base/json.h"
#include "base/limits.h"

/* A number that a double may round or overflow, so that cJSON would print another. */
typedef struct {
    size_t ordinal; /* among all the values of the text, from 1 */
    cf_span digits;
} cf_long_number;

/* What cJSON would get wrong in a valid text. */
typedef struct {
    /* \u0000, lone surrogates and numbers of 64 characters defeat it. If there are any, this has the whole
     * text in a spelling that it reads. */
    cf_buffer respelled;
    cf_long_number *numbers;
    size_t number_count;
    bool keeps_all_digits;  /* set by the caller: every number counts as long */
    bool allows_non_finite; /* set by the caller: NaN and the infinities are respelled as strings */
} cf_json_repairs;

/* repairs may be NULL. */
bool cf_json_scan(cf_span text, cf_json_repairs *repairs, cf_json_fault *fault);

enum { CF_JSON_END = -1 };

/* Start it with the text alone, which must be UTF-8. A step that gives false for bad grammar sets reason. */
typedef struct {
    cf_span text;
    size_t at, values;
    const char *reason;
    cf_json_repairs *repairs;
    size_t copied; /* how much of the text is respelled */
} cf_json_scanner;

/* Passes one value, which lies inside `depth` arrays and objects. */
bool cf_json_scan_value(cf_json_scanner *s, size_t depth);
/* Passes what is left of a string, from an escape on. */
bool cf_json_scan_escapes(cf_json_scanner *s);

/* For values that the caller passes by itself. */
static inline void cf_json_count_values(cf_json_scanner *s, size_t count)
{
    cf_limit(s->values += count, CF_MAX_JSON_VALUES, "values in one JSON text");
}

/* Passes white space, and gives the byte after it. */
static inline int cf_json_peek(cf_json_scanner *s)
{
    const uint8_t *const text = s->text.data;
    size_t at = s->at; /* a local stays in a register */

    while (at < s->text.size && (text[at] == ' ' || text[at] == '\n' || text[at] == '\t' || text[at] == '\r'))
        at++;
    s->at = at;
    return at < s->text.size ? text[at] : CF_JSON_END;
}

/* Passes white space, and then this byte if it is there. */
static inline bool cf_json_take(cf_json_scanner *s, int expected)
{
    const bool found = cf_json_peek(s) == expected;

    s->at += found;
    return found;
}

/* The next quote, backslash or control character, or else the end. Eight bytes are tried at a time. */
static inline const uint8_t *cf_json_next_mark(const uint8_t *at, const uint8_t *end)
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

/* Passes the bytes of a string that stand for themselves. True if its closing quote is next, and was passed.
 */
static inline bool cf_json_scan_plain(cf_json_scanner *s)
{
    s->at = (size_t)(cf_json_next_mark(s->text.data + s->at, s->text.data + s->text.size) - s->text.data);

    const bool is_closed = s->at < s->text.size && s->text.data[s->at] == '"';
    s->at += is_closed;
    return is_closed;
}

#endif
