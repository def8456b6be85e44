/* §5 and §6: the header, the hyperparameters, and the places that they give to the other sections. Both
 * records have 64 bytes. Numbers are little-endian, and offsets count from the start of the file (§3). */
#include "reference/p64/parse.h"

#define EXTENSION_LOCATOR "ETLMDTA" /* with its NUL, eight bytes */
enum { VISION_ROLE_TABLE = 128 };

/* Steps 1 and 2: there is a whole header, and it is that of a P64 file in a version that we read. */
static bool check_identity(p64_parser *s)
{
    cf_report *const r = s->p->report;
    const cf_span bytes = s->p->bytes;

    if (!CF_REQUIRE(r, P64_HEADER_SIZE, cf_at(0, "the file's size"), bytes.size, CF_AT_LEAST,
                    P64_RECORD_SIZE) ||
        !CF_CHECK(r, P64_HEADER_MAGIC, cf_at(0, "magic"), cf_has_prefix(bytes, P64_MAGIC, 4),
                  "the file does not start with p64 and a NUL"))
        return false;

    const cf_place version = cf_at(P64_HEADER_VERSION, "version");
    s->file->version = cf_load_u16(bytes.data + P64_HEADER_VERSION);
    /* R1: the standard names both 3 and 4. Only 4 is right, but 3 has a clause of its own. */
    if (s->file->version != 3)
        return CF_REQUIRE(r, P64_HEADER_VERSION_CLAUSE, version, s->file->version, CF_EQUAL_TO, P64_VERSION);
    CF_RAISE(r, P64_HEADER_VERSION_3, version, "version is 3, but must be 4; the rest was read as version 4");
    return true;
}

/* Steps 2 and 3: the two fields of §5 that say how to read the rest. */
static void check_flags_and_page(p64_parser *s)
{
    cf_report *const r = s->p->report;
    const cf_place flags_at = cf_at(P64_HEADER_FLAGS, "flags");
    const cf_place page_at = cf_at(P64_HEADER_PAGE_SIZE, "page_size");
    const unsigned flags = s->file->flags;
    const uint32_t page = s->file->page_size;

    /* Step 2. §5.1: there is no big-endian form, so bit 0 is always set. */
    CF_CHECK(r, P64_HEADER_LITTLE_ENDIAN, flags_at, flags & P64_FLAG_LITTLE_ENDIAN,
             "flags is 0x%04x, but bit 0 (little-endian) must be set", flags);
    /* §5.1: bits that have no meaning yet are for a writer to leave clear. */
    CF_CHECK(r, P64_HEADER_RESERVED_FLAGS, flags_at, (flags & ~s->p->edition->features) == 0,
             "flags is 0x%04x, but bits 7 to 15 must be clear", flags);
    /* Step 3. Without a sound page size, the blobs' alignment goes unchecked. 0 fails the second test. */
    s->has_page_size = CF_CHECK(r, P64_HEADER_PAGE_SIZE_CLAUSE, page_at, (page & (page - 1)) == 0,
                                "page_size is %" PRIu32 ", but must be a power of two", page) &&
                       CF_REQUIRE(r, P64_HEADER_PAGE_MINIMUM, page_at, page, CF_AT_LEAST, P64_MIN_PAGE);
}

/* §5 and §15: the fields that stay zero. Where upstream is known to use one, the finding says so (R9). */
static void check_unused_fields(p64_parser *s)
{
    cf_report *const r = s->p->report;
    const cf_place role_table = cf_at(P64_HEADER_SCHEDULE, "role_table_offset");
    const cf_place reserved_at = cf_at(P64_HEADER_RESERVED, "reserved");
    const cf_span reserved = p64_record_tail(s, 0, P64_HEADER_RESERVED);

    /* R2: role_table_offset means something only under flag bit 6, when it locates the schedule. */
    if (!(s->file->flags & P64_FLAG_SCHEDULE)) {
        if (s->schedule == VISION_ROLE_TABLE)
            CF_RAISE(r, P64_HEADER_ROLE_TABLE_STRAY, role_table,
                     "role_table_offset is 128 without flag bit 6, but must be 0; it was ignored");
        else
            CF_REQUIRE(r, P64_HEADER_ROLE_TABLE, role_table, s->schedule, CF_EQUAL_TO, 0);
    }
    s->file->has_extension = cf_has_prefix(reserved, EXTENSION_LOCATOR, sizeof EXTENSION_LOCATOR);
    if (s->file->has_extension)
        CF_RAISE(r, P64_HEADER_EXTENSION, reserved_at,
                 "the reserved bytes locate an extension record (ETLMDTA), which is newer than this spec");
    else
        CF_CHECK(r, P64_HEADER_RESERVED_CLAUSE, reserved_at, cf_all_zero(reserved),
                 "header byte %zu is reserved, and must be zero",
                 P64_HEADER_RESERVED + cf_first_nonzero(reserved));
}

/* §5:
 *    0  magic "p64\0"           16  u32 tokenizer_offset      32  u32 manifold_table_offset
 *    4  u16 version, u16 flags  20  u32 hparams_offset        36  u32 tensor_count
 *    8  u32 role_table_offset   24  u32 string_table_offset   40  u32 page_size
 *   12  u32 tensor_table_offset 28  u32 checksum_offset       44  20 reserved bytes */
bool p64_read_header(p64_parser *s)
{
    const uint8_t *const header = s->p->bytes.data;

    if (!check_identity(s))
        return false;
    s->file->flags = cf_load_u16(header + P64_HEADER_FLAGS);
    s->file->page_size = cf_load_u32(header + P64_HEADER_PAGE_SIZE);
    s->hparams = cf_load_u32(header + P64_HEADER_HPARAMS);
    s->schedule = cf_load_u32(header + P64_HEADER_SCHEDULE);
    s->tensors = cf_load_u32(header + P64_HEADER_TENSORS);
    s->strings = cf_load_u32(header + P64_HEADER_STRINGS);
    s->manifold = cf_load_u32(header + P64_HEADER_MANIFOLD);
    s->tokenizer = cf_load_u32(header + P64_HEADER_TOKENIZER);
    s->checksums = cf_load_u32(header + P64_HEADER_CHECKSUMS);
    s->tensor_count = cf_load_u32(header + P64_HEADER_TENSOR_COUNT);
    cf_parser_add_section(s->p, "header", (cf_range){0, P64_RECORD_SIZE});
    cf_parser_add_section(s->p, "hparams", (cf_range){s->hparams, P64_RECORD_SIZE});

    /* §3: a u32 offset can reach no further. */
    CF_REQUIRE(s->p->report, P64_FILE_SIZE, cf_at(CF_NOWHERE, "the file's size"), s->p->bytes.size, CF_BELOW,
               P64_SIZE_LIMIT);
    check_flags_and_page(s);
    check_unused_fields(s);
    return true;
}

/* §6: what the record may hold. §14 asks a reader only to find it inside the file. */
static void check_hparams(const p64_parser *s)
{
    cf_report *const r = s->p->report;
    const p64_hparams *const h = &s->file->hparams;
    const cf_span extended = cf_slice(s->p->bytes, s->hparams + P64_HPARAMS_RESERVED,
                                      P64_HPARAMS_STILL_RESERVED - P64_HPARAMS_RESERVED);

    /* §6 reserves bytes 28 to 63, but upstream has fields in all but the last eight (R8). */
    CF_CHECK(r, P64_HPARAMS_EXTENDED, cf_at(s->hparams + P64_HPARAMS_RESERVED, "reserved"),
             cf_all_zero(extended),
             "reserved hyperparameter bytes hold upstream's fields (architecture %" PRIu32
             ", head_dim %" PRIu32 ")",
             h->architecture, h->head_dim);
    CF_CHECK(r, P64_HPARAMS_RESERVED_CLAUSE, cf_at(s->hparams + P64_HPARAMS_STILL_RESERVED, "reserved"),
             cf_all_zero(p64_record_tail(s, s->hparams, P64_HPARAMS_STILL_RESERVED)),
             "hyperparameter bytes 56 to 63 are reserved, and must be zero");
    /* §5.1 and §6 excuse only a raw transcode from knowing the model's sizes. */
    if (!(s->file->flags & P64_FLAG_RAW))
        CF_CHECK(r, P64_HPARAMS_PRESENT, cf_at(s->hparams, "hparams"),
                 h->n_embd && h->n_head && h->n_kv_head && h->vocab_size,
                 "n_embd, n_head, n_kv_head or vocab_size is zero, but the file is not flagged as a raw "
                 "transcode");
}

/* Step 4. §6, in the order of p64_hparams:
 *   u32 n_layer, n_embd, n_head, n_kv_head, vocab_size; f32 rope_freq_base, rope_scale; 36 reserved bytes */
bool p64_read_hparams(p64_parser *s)
{
    if (!CF_REQUIRE(s->p->report, P64_HPARAMS_BOUNDS, cf_at(P64_HEADER_HPARAMS, "the hyperparameters' end"),
                    s->hparams + P64_RECORD_SIZE, CF_AT_MOST, s->p->bytes.size))
        return false;
    memcpy(&s->file->hparams, s->p->bytes.data + s->hparams, sizeof s->file->hparams);
    return true;
}

/* Steps 5 and 6. Each section starts no earlier than the end of the one that §4 draws before it (R7), so
 * none overlaps another. The strings and the tokenizer have no length of their own, and may be empty. */
static bool sections_are_in_order(const p64_parser *s)
{
    cf_report *const r = s->p->report;

    return CF_REQUIRE(r, P64_SECTIONS_ORDER, cf_at(P64_HEADER_HPARAMS, "hparams_offset"), s->hparams,
                      CF_AT_LEAST, P64_RECORD_SIZE) &&
           CF_REQUIRE(r, P64_SECTIONS_ORDER, cf_at(P64_HEADER_TENSORS, "tensor_table_offset"), s->tensors,
                      CF_AT_LEAST, s->hparams + P64_RECORD_SIZE) &&
           CF_REQUIRE(r, P64_SECTIONS_ORDER, cf_at(P64_HEADER_STRINGS, "string_table_offset"), s->strings,
                      CF_AT_LEAST, p64_tensors_end(s)) &&
           CF_REQUIRE(r, P64_SECTIONS_ORDER, cf_at(P64_HEADER_MANIFOLD, "manifold_table_offset"), s->manifold,
                      CF_AT_LEAST, s->strings) &&
           CF_REQUIRE(r, P64_SECTIONS_ORDER, cf_at(P64_HEADER_TOKENIZER, "tokenizer_offset"), s->tokenizer,
                      CF_AT_LEAST, p64_manifold_end(s)) &&
           CF_REQUIRE(r, P64_SECTIONS_ORDER, cf_at(P64_HEADER_CHECKSUMS, "checksum_offset"), s->checksums,
                      CF_AT_LEAST, s->tokenizer);
}

/* §7.4: a row of 64 bytes for each layer. §4 gives it no place; R3 puts it between the hyperparameters and
 * the tensor table. */
static void place_schedule(p64_parser *s)
{
    cf_report *const r = s->p->report;
    const cf_place at = cf_at(P64_HEADER_SCHEDULE, "role_table_offset");
    const cf_range rows = {s->schedule, P64_RECORD_SIZE * (uint64_t)s->file->hparams.n_layer};

    s->has_schedule =
        CF_REQUIRE(r, P64_SCHEDULE_PLACEMENT, at, rows.offset, CF_MULTIPLE_OF, P64_RECORD_SIZE) &&
        CF_REQUIRE(r, P64_SCHEDULE_PLACEMENT, at, rows.offset, CF_AT_LEAST, s->hparams + P64_RECORD_SIZE) &&
        CF_REQUIRE(r, P64_SCHEDULE_PLACEMENT, cf_at(P64_HEADER_SCHEDULE, "the schedule's end"),
                   cf_range_end(rows), CF_AT_MOST, s->tensors);
    if (s->has_schedule)
        cf_parser_add_section(s->p, "schedule", rows);
}

/* Steps 5 to 7. §4 makes the header's offsets the only guide to where the sections are. False if they cannot
 * be read. */
bool p64_check_sections(p64_parser *s)
{
    cf_parser *const p = s->p;

    /* Step 7. No other metadata section has to be aligned (R7). */
    CF_REQUIRE(p->report, P64_MANIFOLD_ALIGNED, cf_at(P64_HEADER_MANIFOLD, "manifold_table_offset"),
               s->manifold, CF_MULTIPLE_OF, P64_RECORD_SIZE);
    if (!sections_are_in_order(s))
        return false;
    check_hparams(s);
    if (s->file->flags & P64_FLAG_SCHEDULE)
        place_schedule(s);
    /* Three sizes follow from counts (§7, §9, §11). The strings and the tokenizer fill the room that is
     * left. */
    cf_parser_add_section(p, "tensor table", (cf_range){s->tensors, p64_tensors_end(s) - s->tensors});
    cf_parser_add_section(p, "strings", (cf_range){s->strings, s->manifold - s->strings});
    cf_parser_add_section(p, "manifold", (cf_range){s->manifold, p64_manifold_end(s) - s->manifold});
    cf_parser_add_section(p, "tokenizer", (cf_range){s->tokenizer, s->checksums - s->tokenizer});
    cf_parser_add_section(p, "CRC table", (cf_range){s->checksums, p64_checksums_end(s) - s->checksums});
    /* Step 5. The CRC table is the last section, so if it ends inside the file, they all do. */
    return CF_REQUIRE(p->report, P64_SECTIONS_BOUNDS, cf_at(P64_HEADER_CHECKSUMS, "the CRC table's end"),
                      p64_checksums_end(s), CF_AT_MOST, p->bytes.size);
}
