/* Characters as tokenizers see them. Text is UTF-8 unless a comment says otherwise. */
#ifndef CF_SOURCES_TOKENIZER_CHARACTERS_H
#define CF_SOURCES_TOKENIZER_CHARACTERS_H

#include "base/buffer.h"

#define CF_METASPACE "\xe2\x96\x81" /* SentencePiece's spelling of a space */
#define CF_REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static inline bool cf_is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Reads the character at *at, and moves past it. Stray bytes give some value, and are never read beyond. */
static inline uint32_t cf_next_character(cf_span text, size_t *at)
{
    const uint8_t lead = text.data[(*at)++];

    if (lead < 0xc0)
        return lead;

    int more = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t code = lead & 0x3fu >> more;
    for (; more > 0 && *at < text.size; more--)
        code = code << 6 | (text.data[(*at)++] & 0x3fu);
    return code;
}

/* Reads the character that ends at *at, and moves before it. */
static inline uint32_t cf_previous_character(cf_span text, size_t *at)
{
    do
        --*at;
    while (*at > 0 && cf_is_continuation(text.data[*at]));
    return cf_next_character(text, &(size_t){*at});
}

void cf_append_character(cf_buffer *out, uint32_t code);
/* Appends bytes, with U+FFFD for each stretch that is not a character. */
void cf_append_lossy(cf_buffer *out, cf_span bytes);

bool cf_is_mark(uint32_t code);
bool cf_is_word_character(uint32_t code);
/* Where the white space ends that starts at `at`; and where that starts which ends there, but not before
 * floor. */
size_t cf_skip_space(cf_span text, size_t at);
size_t cf_skip_space_back(cf_span text, size_t at, size_t floor);

/* Byte-level BPE spells each byte as a printable character. The second appends nothing, and gives false,
 * if the text holds any other character. */
void cf_append_spelled(cf_buffer *out, cf_span bytes);
bool cf_append_unspelled(cf_buffer *out, cf_span text);

/* The byte that a token such as <0x0A> stands for, or -1. */
int cf_fallback_byte(cf_span token);

#endif
