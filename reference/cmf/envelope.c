/* §1: the envelope, which is the first 128 bytes. Numbers are little-endian.
 *   0x00  magic "CMF\x01"
 *   0x04  u32 version, flags, required_features
 *   0x10  {u64 offset, u64 length} of the header, directory, data, masks, vocab and index
 *   0x70  u64 hash of the header, and of the directory (§8.1) */
#include "base/buffer.h"
#include "reference/cmf/parse.h"

/* The set bits, with the names that cortiq 0.8 has for them. */
static const char *describe_features(cf_scope *scope, uint32_t features)
{
    cf_buffer text = {.scope = scope};

    for (int bit = 0; bit < 32; bit++)
        if (features >> bit & 1)
            cf_buffer_printf(&text, cmf_later_features[bit].name ? "%s%d (%s)" : "%s%d",
                             text.size ? ", " : "", bit, cmf_later_features[bit].name);
    return cf_buffer_text(&text);
}

/* §1.1: each set bit is something that a reader has to understand, or else refuse the file (§1.2). */
static void check_features(const cf_parser *p, const cmf_file *file)
{
    cf_report *const r = p->report;
    const cf_place at = cmf_features_field();
    const uint32_t unknown = file->features & ~(p->edition->features | CMF_RESERVED_FEATURES);
    const uint32_t reserved = file->features & CMF_RESERVED_FEATURES;
    const bool has_masks = file->sections[CMF_MASKS].size > 0;

    CF_CHECK(r, CMF_FEATURES_UNKNOWN, at, unknown == 0,
             "the file requires feature bit %s, which is newer than this spec",
             describe_features(p->scope, unknown));
    /* C7: bits 3 and 4 have names but no definition, so they count as unknown. */
    CF_CHECK(r, CMF_FEATURES_RESERVED, at, reserved == 0,
             "the file requires feature bit %s, which is reserved", describe_features(p->scope, reserved));
    /* Bit 0 is in every file (C8), and bit 1 goes with the masks section (C5). Bits 2, 5 and 6 are
     * compared with the directory, the masks and the skills as those are read. */
    CF_CHECK(r, CMF_FEATURES_TENSOR_DIR, at, file->features & CMF_FEATURE_TENSOR_DIR,
             "feature bit 0 (TENSOR_DIR) is clear, but must always be set");
    CF_CHECK(r, CMF_FEATURES_MASKS, at, has_masks == !!(file->features & CMF_FEATURE_MASKS),
             "feature bit 1 (BINARY_MASKS) is %s masks section",
             has_masks ? "clear, but there is a" : "set, but there is no");
    CF_CHECK(r, CMF_FEATURES_OPTIONAL, at,
             !(file->features & (CMF_FEATURE_LOOP_MASKS | CMF_FEATURE_SKILL_FILE)),
             "the file requires %s, which older readers refuse",
             file->features & CMF_FEATURE_SKILL_FILE ? "SKILL_FILE" : "LOOP_MASKS");
}

/* Leaves the section's contents empty unless they lie inside the file. */
static void read_section(cf_parser *p, cmf_file *file, cmf_section section)
{
    static const char *const fields[][2] = {
        {"header_off", "header_off + header_len"}, {"dir_off", "dir_off + dir_len"},
        {"data_off", "data_off + data_len"},       {"masks_off", "masks_off + masks_len"},
        {"vocab_off", "vocab_off + vocab_len"},    {"index_off", "index_off + index_len"}};
    cf_report *const r = p->report;
    const cf_range range = file->sections[section];
    const cf_place offset_at = cf_at(CMF_ENVELOPE_OFFSET(section), fields[section][0]);
    const bool is_optional = section > CMF_DATA;

    /* C11: §1 marks an absent section by its offset, but the length is what upstream goes by. */
    if (range.size == 0) {
        CF_REQUIRE(r, CMF_SECTION_LENGTH_ZERO, offset_at, range.offset, CF_AT_MOST,
                   is_optional ? 0 : p->bytes.size);
        return;
    }

    /* §1: the offset 0 says that there is no such section, which a length contradicts. */
    const bool is_placed =
        CF_CHECK(r, CMF_SECTION_OFFSET_ZERO, offset_at, range.offset != 0,
                 "%s is 0, which means absent, but the length is %" PRIu64, offset_at.field, range.size);
    if (is_optional && !is_placed)
        return;
    cf_parser_add_section(p, cmf_section_names[section], range);
    /* §1.2: no section runs past the end of the file. The sum sticks at UINT64_MAX, and so cannot wrap. */
    if (CF_REQUIRE(r, CMF_SECTION_BOUNDS, cf_at(CMF_ENVELOPE_LENGTH(section), fields[section][1]),
                   cf_range_end(range), CF_AT_MOST, p->bytes.size) &&
        is_placed)
        file->contents[section] = cf_slice(p->bytes, range.offset, range.size);
}

/* False if this is no CMF v2 file at all. After any other fault, the sections that are in bounds can still
 * be read. */
bool cmf_read_envelope(cf_parser *p, cmf_file *file)
{
    cf_report *const r = p->report;
    const uint8_t *const envelope = p->bytes.data;

    /* §1.2: under another magic or version, the remaining fields mean nothing. */
    if (!CF_REQUIRE(r, CMF_ENVELOPE_SIZE_CLAUSE, cf_at(0, "the file's size"), p->bytes.size, CF_AT_LEAST,
                    CMF_ENVELOPE_SIZE) ||
        !CF_CHECK(r, CMF_ENVELOPE_MAGIC, cf_at(0, "magic"), cf_has_prefix(p->bytes, CMF_MAGIC, 4),
                  "the file does not start with CMF and 01"))
        return false;
    file->version = cf_load_u32(envelope + CMF_ENVELOPE_VERSION);
    if (!CF_REQUIRE(r, CMF_ENVELOPE_VERSION_CLAUSE, cf_at(CMF_ENVELOPE_VERSION, "version"), file->version,
                    CF_EQUAL_TO, CMF_VERSION))
        return false;
    file->flags = cf_load_u32(envelope + CMF_ENVELOPE_FLAGS);
    file->features = cf_load_u32(envelope + CMF_ENVELOPE_FEATURES);
    for (cmf_section s = 0; s < CMF_SECTION_COUNT; s++)
        file->sections[s] = (cf_range){cf_load_u64(envelope + CMF_ENVELOPE_OFFSET(s)),
                                       cf_load_u64(envelope + CMF_ENVELOPE_LENGTH(s))};

    check_features(p, file);
    cf_parser_add_section(p, "envelope", (cf_range){0, CMF_ENVELOPE_SIZE});
    for (cmf_section s = 0; s < CMF_SECTION_COUNT; s++)
        read_section(p, file, s);
    /* §1.2 and §4: the data starts on a page, so that it can be mapped. */
    CF_REQUIRE(r, CMF_SECTION_DATA_ALIGNED, cf_at(CMF_ENVELOPE_OFFSET(CMF_DATA), "data_off"),
               file->sections[CMF_DATA].offset, CF_MULTIPLE_OF, CMF_DATA_ALIGNMENT);
    /* §1 fixes both of these, but an append (§9) has to move the header (C8). */
    CF_REQUIRE(r, CMF_ENVELOPE_FLAGS_CLAUSE, cf_at(CMF_ENVELOPE_FLAGS, "flags"), file->flags, CF_EQUAL_TO, 0);
    CF_CHECK(r, CMF_ENVELOPE_HEADER_OFFSET, cf_at(CMF_ENVELOPE_OFFSET(CMF_HEADER), "header_off"),
             file->sections[CMF_HEADER].offset == CMF_ENVELOPE_SIZE,
             "the header is at byte %" PRIu64 ", not 128, as after an append",
             file->sections[CMF_HEADER].offset);
    return true;
}
