#include "sources/tokenizer/characters.h"

#include "base/text.h"

#include <utf8proc.h>

void cf_append_character(cf_buffer *out, uint32_t code)
{
    uint8_t bytes[4];

    cf_buffer_append(out, (cf_span){bytes, (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes)});
}

/* Whether some character starts with these two or three bytes. */
static bool starts_character(const uint8_t *bytes, size_t size)
{
    uint8_t completed[4] = {0x80, 0x80, 0x80, 0x80};

    memcpy(completed, bytes, size);
    return cf_utf8_prefix((cf_span){completed, sizeof completed}) > size;
}

void cf_append_lossy(cf_buffer *out, cf_span bytes)
{
    while (bytes.size > 0) {
        const size_t sound = cf_utf8_prefix(bytes);
        size_t broken = sound < bytes.size;

        while (broken && broken < 3 && sound + broken < bytes.size &&
               starts_character(bytes.data + sound, broken + 1))
            broken++;
        cf_buffer_append(out, cf_slice(bytes, 0, sound));
        cf_buffer_append(out, cf_span_of(broken ? CF_REPLACEMENT_CHARACTER : ""));
        bytes = cf_slice(bytes, sound + broken, bytes.size - sound - broken);
    }
}

static bool is_in_categories(uint32_t code, utf8proc_category_t first, utf8proc_category_t last)
{
    const utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return category >= first && category <= last;
}

bool cf_is_mark(uint32_t code)
{
    return is_in_categories(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

/* Letters, marks, digits and letter numbers are neighbours in the list of categories. */
bool cf_is_word_character(uint32_t code)
{
    const bool is_joiner = code == 0x200c || code == 0x200d, is_circled = code >= 0x24b6 && code <= 0x24e9;

    return is_in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           is_in_categories(code, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PC) || is_joiner || is_circled;
}

static bool is_space(uint32_t code)
{
    return (code >= '\t' && code <= '\r') || code == 0x85 ||
           is_in_categories(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

size_t cf_skip_space(cf_span text, size_t at)
{
    for (size_t next = at; at < text.size && is_space(cf_next_character(text, &next));)
        at = next;
    return at;
}

size_t cf_skip_space_back(cf_span text, size_t at, size_t floor)
{
    for (size_t before = at; at > floor && is_space(cf_previous_character(text, &before));)
        at = before;
    return at;
}

/* Printable Latin-1 stands for itself. The other 68 bytes take U+0100 onward, in order. */
static uint32_t spelling_of(uint8_t byte)
{
    if (byte <= ' ')
        return 0x100u + byte;
    if (byte >= 0x7f && byte <= 0xa0)
        return 0x121u + byte - 0x7f;
    return byte == 0xad ? 0x143 : byte;
}

static uint8_t byte_spelled_as(uint32_t code)
{
    return (uint8_t)(code == 0x143 ? 0xad : code >= 0x121 ? code - 0x121 + 0x7f : code);
}

void cf_append_spelled(cf_buffer *out, cf_span bytes)
{
    uint8_t *at = cf_buffer_extend(out, 2 * bytes.size);

    for (size_t i = 0; i < bytes.size; i++) {
        const uint32_t code = spelling_of(bytes.data[i]);

        if (code >= 0x80)
            *at++ = (uint8_t)(0xc0 | code >> 6);
        *at++ = (uint8_t)(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
    }
    out->size = (size_t)(at - out->data);
}

bool cf_append_unspelled(cf_buffer *out, cf_span text)
{
    const size_t old_size = out->size;
    uint8_t *next = cf_buffer_extend(out, text.size);

    for (size_t at = 0; at < text.size; next++) {
        const uint32_t code = cf_next_character(text, &at);

        *next = byte_spelled_as(code);
        if (spelling_of(*next) != code) {
            out->size = old_size;
            return false;
        }
    }
    out->size = (size_t)(next - out->data);
    return true;
}

int cf_fallback_byte(cf_span token)
{
    uint8_t byte;

    if (token.size != 6 || !cf_has_prefix(token, "<0x", 3) || token.data[5] != '>')
        return -1;
    return cf_unhex((const char[]){(char)token.data[3], (char)token.data[4], '\0'}, &byte, 1) ? byte : -1;
}
