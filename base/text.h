/* Strings. One that comes from a file holds each NUL as the bytes C0 80, so that it is never cut short. */
#ifndef CF_BASE_TEXT_H
#define CF_BASE_TEXT_H

#include "base/buffer.h"

#define CF_INNER_NUL "\xc0\x80"

char *cf_sprintf(cf_scope *scope, const char *format, ...) CF_PRINTF(2);
/* The same, inside a function whose own parameters end with `format, ...`. */
#define CF_FORMATTED(owner, format)                                                                          \
    __extension__({                                                                                          \
        cf_buffer formatted_ = {.scope = (owner)};                                                           \
        va_list args_;                                                                                       \
        va_start(args_, format);                                                                             \
        cf_buffer_vprintf(&formatted_, format, args_);                                                       \
        va_end(args_);                                                                                       \
        cf_buffer_text(&formatted_);                                                                         \
    })
char *cf_text_from_bytes(cf_scope *scope, cf_span bytes);
cf_span cf_text_to_bytes(cf_scope *scope, const char *text);

/* What follows prefix in text, or NULL. */
const char *cf_after_prefix(const char *text, const char *prefix);
bool cf_ends_with(const char *text, const char *suffix);
/* words are separated by spaces. */
bool cf_has_word(const char *words, const char *word);
/* text with the first `from` in it replaced; NULL if there is none. */
const char *cf_replaced(cf_scope *scope, const char *text, const char *from, const char *to);
/* The same for each `old`, which is not empty. */
char *cf_replace_all(cf_scope *scope, const char *text, const char *old, const char *with);
/* Whether text starts with decimal digits. If so, rest is what follows them. */
bool cf_take_uint(const char *text, uint64_t *value, const char **rest);
/* Cuts text at any of the separators, trims white space, and drops empty pieces. */
char **cf_split(cf_scope *scope, const char *text, const char *separators, size_t *count);
/* Decimal digits and nothing else. */
bool cf_parse_uint(const char *text, uint64_t *value);

/* The position of text among the texts, or count. NULL matches nothing. */
size_t cf_texts_index(const char *const *texts, size_t count, const char *text);
/* The first of count rows whose member is this text, or NULL. */
#define CF_FIND_NAMED(rows, count, member, text)                                                             \
    ((__typeof__(&(rows)[0]))cf_find_named(rows, count, sizeof *(rows),                                      \
                                           offsetof(__typeof__(*(rows)), member), text))
const void *cf_find_named(const void *rows, size_t count, size_t size, size_t offset, const char *text);

/* In byte order. */
void cf_texts_sort(const char **texts, size_t count);
bool cf_texts_contain(const char *const *sorted, size_t count, const char *text);
/* One that is there twice, or NULL. */
const char *cf_texts_repeat(const char *const *sorted, size_t count);

/* The length of the longest prefix that is UTF-8. */
size_t cf_utf8_prefix(cf_span bytes);
/* The same of texts that each follow a u64 count of their bytes. The last must end where the span does. */
size_t cf_utf8_counted_prefix(cf_span texts, bool is_big_endian);

char *cf_hex(cf_scope *scope, cf_span bytes);
/* Exactly 2 * size digits, in either case. */
bool cf_unhex(const char *text, uint8_t *bytes, size_t size);
/* "1 case", "2 cases". */
char *cf_counted(cf_scope *scope, size_t count, const char *noun);
/* "512 B", "1.5 GiB". */
char *cf_size_text(cf_scope *scope, uint64_t bytes);

/* Finds what a mistyped name stood for: start as {.typed = name}, offer each candidate, then ask. */
typedef struct {
    const char *typed, *best;
    size_t distance;
} cf_nearest;

void cf_nearest_offer(cf_nearest *nearest, const char *candidate);
/* "; did you mean X?", or "" when nothing came close. */
const char *cf_nearest_hint(cf_scope *scope, const cf_nearest *nearest);

#endif
