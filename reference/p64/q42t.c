/* §10: the Q42T tokenizer, and the extension record that later upstream puts in the same section.
 *   head      "Q42T", u16 version, u16 flags, u32 bos, u32 eos, u8 add_bos, 3 zeros
 *   string    the pre-tokenizer's name
 *   tokens    u32 count, then that many strings
 *   merges    u32 count, then that many pairs of strings
 *   stops     in version 2 only (R10)
 * §14 only recommends that a reader check it, so a malformed one does not fail the file (R11). */
#include "base/text.h"
#include "reference/p64/parse.h"

enum {
    Q42T_VERSION = 4,
    Q42T_FLAGS = 6,
    Q42T_BOS = 8,
    Q42T_EOS = 12,
    Q42T_ADD_BOS = 16,
    Q42T_HEAD_SIZE = 20
};
enum { Q42T_STOPS = 4, Q42T_TRAILER_SIZE = Q42T_STOPS + 4 * Q42T_MAX_STOPS };

/* After an overrun, which is reported once, every read gives nothing. */
typedef struct {
    cf_report *report;
    cf_span section;
    uint64_t offset, at;
    bool has_failed;
} cursor;

static cf_place here(const cursor *c, const char *field)
{
    return cf_at(c->offset + c->at, field);
}

/* §16: every length in the section is the file's own claim, so it is held to the bytes that remain. */
static bool has_room(cursor *c, uint64_t size, const char *field)
{
    c->has_failed = c->has_failed || !CF_REQUIRE(c->report, P64_TOKENIZER_BOUNDS, here(c, field), size,
                                                 CF_AT_MOST, c->section.size - c->at);
    return !c->has_failed;
}

static cf_span take(cursor *c, uint64_t size, const char *field)
{
    if (!has_room(c, size, field))
        return cf_span_of("");
    c->at += size;
    return cf_slice(c->section, c->at - size, size);
}

static uint32_t take_u32(cursor *c)
{
    const cf_span bytes = take(c, 4, "the size of a tokenizer count");
    return bytes.size ? cf_load_u32(bytes.data) : 0;
}

/* A u32 length, then that many bytes of UTF-8. */
static cf_span take_string(cursor *c)
{
    const cf_place at = here(c, "string");
    const cf_span text = take(c, take_u32(c), "the length of a tokenizer string");

    CF_CHECK(c->report, P64_TOKENIZER_UTF8, at, cf_utf8_prefix(text) == text.size,
             "a tokenizer string is not UTF-8");
    return text;
}

/* Each string takes four bytes at least, which bounds the count before anything is allocated. The limits
 * are those that §10 gives for upstream's reader. */
static cf_span *take_list(cf_scope *scope, cursor *c, size_t *count, size_t strings_each, uint64_t limit)
{
    const cf_place at = here(c, strings_each == 1 ? "the vocabulary count" : "the merge count");

    *count = take_u32(c);
    c->has_failed = !has_room(c, 4 * strings_each * *count, "the least size of a tokenizer list") ||
                    !CF_REQUIRE(c->report, P64_TOKENIZER_LIMITS, at, *count, CF_AT_MOST, limit);
    if (c->has_failed)
        return NULL;

    cf_span *const strings = CF_NEW(scope, cf_span, strings_each * *count);
    for (size_t i = 0; i < strings_each * *count; i++)
        strings[i] = take_string(c);
    return strings;
}

/* u8 count, 3 zeros, u32 ids[8]. */
static void take_stops(cursor *c, q42t_tokenizer *tokenizer)
{
    const cf_place at = here(c, "the stop count");
    const cf_span trailer = take(c, Q42T_TRAILER_SIZE, "the size of the stop list");

    if (c->has_failed)
        return;
    CF_REQUIRE(c->report, P64_TOKENIZER_LIMITS, at, trailer.data[0], CF_AT_MOST, Q42T_MAX_STOPS);
    p64_check_padding(c->report, cf_slice(trailer, 1, Q42T_STOPS - 1), at.offset + 1);
    tokenizer->stop_count = cf_min(trailer.data[0], Q42T_MAX_STOPS);
    memcpy(tokenizer->stops, trailer.data + Q42T_STOPS, sizeof tokenizer->stops);
}

/* §10: the fixed 20 bytes. Under another magic or version, what follows has no known layout. */
static bool take_head(cursor *c, q42t_tokenizer *tokenizer)
{
    cf_report *const r = c->report;
    const cf_place version_at = cf_at(c->offset + Q42T_VERSION, "the tokenizer's version");

    if (!CF_CHECK(r, P64_TOKENIZER_MAGIC, here(c, "magic"), cf_has_prefix(c->section, Q42T_MAGIC, 4),
                  "the tokenizer section does not start with Q42T"))
        return false;

    const uint8_t *const head = take(c, Q42T_HEAD_SIZE, "the size of the tokenizer's head").data;
    if (c->has_failed)
        return false;
    *tokenizer = (q42t_tokenizer){.version = cf_load_u16(head + Q42T_VERSION),
                                  .bos = cf_load_u32(head + Q42T_BOS),
                                  .eos = cf_load_u32(head + Q42T_EOS),
                                  .add_bos = head[Q42T_ADD_BOS] != 0};
    if (!CF_CHECK(r, P64_TOKENIZER_VERSION, version_at, tokenizer->version == 1 || tokenizer->version == 2,
                  "the tokenizer's version is %u, but only 1 and 2 can be read", tokenizer->version))
        return false;
    CF_CHECK(r, P64_TOKENIZER_VERSION_2, version_at, tokenizer->version == 1,
             "the tokenizer is upstream's version 2, with a list of stop tokens");
    CF_REQUIRE(r, P64_TOKENIZER_FLAGS, cf_at(c->offset + Q42T_FLAGS, "the tokenizer's flags field"),
               cf_load_u16(head + Q42T_FLAGS), CF_EQUAL_TO, 0);
    p64_check_padding(r, cf_slice(c->section, Q42T_ADD_BOS + 1, 3), c->offset + Q42T_ADD_BOS + 1);
    return true;
}

/* §10's fields, in the order of its table. NULL if the section cannot be read to its end. */
const q42t_tokenizer *q42t_read(cf_scope *scope, cf_report *report, cf_span section, uint64_t offset)
{
    q42t_tokenizer *const tokenizer = CF_NEW(scope, q42t_tokenizer, 1);
    cursor c = {.report = report, .section = section, .offset = offset};

    if (!take_head(&c, tokenizer))
        return NULL;
    tokenizer->pre_tokenizer = take_string(&c);
    tokenizer->tokens = take_list(scope, &c, &tokenizer->token_count, 1, Q42T_MAX_TOKENS);
    tokenizer->merges = take_list(scope, &c, &tokenizer->merge_count, 2, Q42T_MAX_MERGES);
    if (tokenizer->version == 2)
        take_stops(&c, tokenizer);
    if (c.has_failed)
        return NULL;
    /* The section runs on to the CRC table, and what is left of it is padding. */
    p64_check_padding(report, cf_slice(section, c.at, section.size - c.at), offset + c.at);
    return tokenizer;
}

/* The section is empty if its offset is the CRC table's, which §10 allows in a raw transcode (R11). */
void p64_read_tokenizer(p64_parser *s)
{
    cf_span section = cf_slice(s->p->bytes, s->tokenizer, s->checksums - s->tokenizer);

    if (s->file->has_extension)
        section = p64_check_extension(s, section);
    if (section.size > 0)
        s->file->tokenizer = q42t_read(s->p->scope, s->p->report, section, s->tokenizer);
    else
        CF_CHECK(s->p->report, P64_TOKENIZER_PRESENT, cf_at(P64_HEADER_TOKENIZER, "tokenizer_offset"),
                 s->file->flags & P64_FLAG_RAW,
                 "there is no tokenizer, but the file is not flagged as a raw transcode");
}
