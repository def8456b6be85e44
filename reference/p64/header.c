/* §5 and §6: the header, the hyperparameters, and the places that they give to the other sections. */
#include "reference/p64/parse.h"

#define EXTENSION_LOCATOR "ETLMDTA" /* with its NUL, eight bytes */
enum { VISION_ROLE_TABLE = 128 };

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
    if (s->file->version != 3)
        return CF_REQUIRE(r, P64_HEADER_VERSION_CLAUSE, version, s->file->version, CF_EQUAL_TO, P64_VERSION);
    CF_RAISE(r, P64_HEADER_VERSION_3, version, "version is 3, but must be 4; the rest was read as version 4");
    return true;
}

static void check_flags_and_page(p64_parser *s)
{
    cf_report *const r = s->p->report;
    const cf_place flags_at = cf_at(P64_HEADER_FLAGS, "flags"),
                   page_at = cf_at(P64_HEADER_PAGE_SIZE, "page_size");
    const unsigned flags = s->file->flags;
    const uint32_t page = s->file->page_size;

    CF_CHECK(r, P64_HEADER_LITTLE_ENDIAN, flags_at, flags & P64_FLAG_LITTLE_ENDIAN,
             "flags is 0x%04x, but bit 0 (little-endian) must be set", flags);
    CF_CHECK(r, P64_HEADER_RESERVED_FLAGS, flags_at, (flags & ~s->p->edition->features) == 0,
             "flags is 0x%04x, but bits 7 to 15 must be clear", flags);
    s->has_page_size = CF_CHECK(r, P64_HEADER_PAGE_SIZE_CLAUSE, page_at, (page & (page - 1)) == 0,
                                "page_size is %" PRIu32 ", but must be a power of two", page) &&
                       CF_REQUIRE(r, P64_HEADER_PAGE_MINIMUM, page_at, page, CF_AT_LEAST, P64_MIN_PAGE);
}

static void check_unused_fields(p64_parser *s)
{
    cf_report *const r = s->p->report;
    const cf_place role_table = cf_at(P64_HEADER_SCHEDULE, "role_table_offset");
    const cf_place reserved_at = cf_at(P64_HEADER_RESERVED, "reserved");
    const cf_span reserved = p64_record_tail(s, 0, P64_HEADER_RESERVED);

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

    CF_REQUIRE(s->p->report, P64_FILE_SIZE, cf_at(CF_NOWHERE, "the file's size"), s->p->bytes.size, CF_BELOW,
               P64_SIZE_LIMIT);
    check_flags_and_page(s);
    check_unused_fields(s);
    return true;
}

static void check_hparams(const p64_parser *s)
{
    cf_report *const r = s->p->report;
    const p64_hparams *const h = &s->file->hparams;
    const cf_span extended = cf_slice(s->p->bytes, s->hparams + P64_HPARAMS_RESERVED,
                                      P64_HPARAMS_STILL_RESERVED - P64_HPARAMS_RESERVED);

    CF_CHECK(r, P64_HPARAMS_EXTENDED, cf_at(s->hparams + P64_HPARAMS_RESERVED, "reserved"),
             cf_all_zero(extended),
             "reserved hyperparameter bytes hold upstream's fields (architecture %" PRIu32
             ", head_dim %" PRIu32 ")",
             h->architecture, h->head_dim);
    CF_CHECK(r, P64_HPARAMS_RESERVED_CLAUSE, cf_at(s->hparams + P64_HPARAMS_STILL_RESERVED, "reserved"),
             cf_all_zero(p64_record_tail(s, s->hparams, P64_HPARAMS_STILL_RESERVED)),
             "hyperparameter bytes 56 to 63 are reserved, and must be zero");
    if (!(s->file->flags & P64_FLAG_RAW))
        CF_CHECK(r, P64_HPARAMS_PRESENT, cf_at(s->hparams, "hparams"),
                 h->n_embd && h->n_head && h->n_kv_head && h->vocab_size,
                 "n_embd, n_head, n_kv_head or vocab_size is zero, but the file is not flagged as a raw "
                 "transcode");
}

bool p64_read_hparams(p64_parser *s)
{
    if (!CF_REQUIRE(s->p->report, P64_HPARAMS_BOUNDS, cf_at(P64_HEADER_HPARAMS, "the hyperparameters' end"),
                    s->hparams + P64_RECORD_SIZE, CF_AT_MOST, s->p->bytes.size))
        return false;
    memcpy(&s->file->hparams, s->p->bytes.data + s->hparams, sizeof s->file->hparams);
    return true;
}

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

bool p64_check_sections(p64_parser *s)
{
    cf_parser *const p = s->p;

    CF_REQUIRE(p->report, P64_MANIFOLD_ALIGNED, cf_at(P64_HEADER_MANIFOLD, "manifold_table_offset"),
               s->manifold, CF_MULTIPLE_OF, P64_RECORD_SIZE);
    if (!sections_are_in_order(s))
        return false;
    check_hparams(s);
    if (s->file->flags & P64_FLAG_SCHEDULE)
        place_schedule(s);
    cf_parser_add_section(p, "tensor table", (cf_range){s->tensors, p64_tensors_end(s) - s->tensors});
    cf_parser_add_section(p, "strings", (cf_range){s->strings, s->manifold - s->strings});
    cf_parser_add_section(p, "manifold", (cf_range){s->manifold, p64_manifold_end(s) - s->manifold});
    cf_parser_add_section(p, "tokenizer", (cf_range){s->tokenizer, s->checksums - s->tokenizer});
    cf_parser_add_section(p, "CRC table", (cf_range){s->checksums, p64_checksums_end(s) - s->checksums});
    return CF_REQUIRE(p->report, P64_SECTIONS_BOUNDS, cf_at(P64_HEADER_CHECKSUMS, "the CRC table's end"),
                      p64_checksums_end(s), CF_AT_MOST, p->bytes.size);
}
