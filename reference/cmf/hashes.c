/* §8.1: the chain of hashes.
 *   the envelope has those of the header and the directory
 *   the header has those of the masks, the vocab and the index
 *   the directory has that of each tensor (§3)
 * Nothing covers the envelope itself. */
#include "reference/cmf/parse.h"

#include <stdlib.h>

#define MISMATCH                                                                                             \
    "bytes %" PRIu64 " to %" PRIu64 " (the %s) have hash64 %016" PRIx64 ", but %s says %016" PRIx64

/* One to sixteen hexadecimal digits, in either case, after an optional plus sign. */
bool cmf_parse_hash(const char *text, uint64_t *hash)
{
    if (!text)
        return false;
    text += *text == '+';

    const size_t digits = strspn(text, "0123456789abcdefABCDEF");
    *hash = strtoull(text, NULL, 16);
    return digits > 0 && digits <= 16 && text[digits] == '\0';
}

/* A hash of zero means that the writer stored none. */
static void check_envelope_hash(cf_parser *p, const cmf_file *file, cmf_section section, uint64_t field)
{
    const uint64_t stored = cf_load_u64(p->bytes.data + field);
    const cf_range range = file->sections[section];
    const char *const name = cmf_section_names[section];
    const cf_place at = cf_at(range.offset, name);

    if (!CF_CHECK(p->report, CMF_HASH_ABSENT, cf_at(field, "hash"), stored != 0,
                  "the %s has no hash, so damage to it would go unseen", name) ||
        file->contents[section].size == 0)
        return;

    const uint64_t found = cf_hash64(p->reading->ops, file->contents[section]);
    const uint64_t last = cf_range_end(range) - 1;
    if (found != stored)
        cf_parser_mark_damaged(p, range);
    if (section == CMF_HEADER)
        CF_CHECK(p->report, CMF_HASH_HEADER, at, found == stored, MISMATCH, range.offset, last, name, found,
                 "the envelope", stored);
    else
        CF_CHECK(p->report, CMF_HASH_DIRECTORY, at, found == stored, MISMATCH, range.offset, last, name,
                 found, "the envelope", stored);
}

/* These are strings of hexadecimal, since a JSON number cannot hold 64 bits. C15 gives their keys and
 * spelling, and C14 lets zero mean absent here too. */
static void check_section_hash(cf_parser *p, const cmf_file *file, cmf_section section, const cJSON *hashes)
{
    cf_report *const r = p->report;
    const char *const name = cmf_section_names[section];
    const char *const text = cf_json_text(hashes, name);
    const cf_range range = file->sections[section];
    const cf_place at = cmf_in(file, CMF_HEADER, "section_hashes");
    const bool has_hash = cf_json_get(hashes, name);
    uint64_t stored = 0;

    CF_CHECK(r, CMF_HASH_SECTION_UNPAIRED, at, has_hash || range.size == 0,
             "the %s section has no hash, so damage to it would go unseen", name);
    CF_CHECK(r, CMF_HASH_SECTION_STRAY, at, !has_hash || range.size > 0,
             "there is a hash for a %s section, but no such section", name);
    if (!has_hash || !CF_CHECK(r, CMF_HASH_HEX, at, cmf_parse_hash(text, &stored),
                               "section_hashes.%s is not a hash64 in hexadecimal", name))
        return;
    CF_CHECK(r, CMF_HASH_SPELLING, at, strspn(text, "0123456789abcdef") == 16,
             "section_hashes.%s is \"%s\", but should be 16 lower-case digits", name, text);
    if (file->contents[section].size == 0 ||
        !CF_CHECK(r, CMF_HASH_SECTION_ZERO, at, stored != 0,
                  "the %s section's hash is zero, so it was not checked", name))
        return;

    const uint64_t found = cf_hash64(p->reading->ops, file->contents[section]);
    if (found != stored)
        cf_parser_mark_damaged(p, range);
    CF_CHECK(r, CMF_HASH_SECTION, cf_at(range.offset, name), found == stored, MISMATCH, range.offset,
             cf_range_end(range) - 1, name, found, "the header", stored);
}

/* A tensor's hash is never absent: zero is a value like any other (C14). */
static void check_tensor_hashes(cf_parser *p)
{
    const cf_tensors *const tensors = &p->container->tensors;
    const uint64_t *const sums = cf_parser_sum_tensors(p);

    for (size_t i = 0; i < tensors->count; i++) {
        const cf_tensor *const t = &tensors->items[i];

        CF_CHECK(p->report, CMF_HASH_TENSOR, ((cf_place){t->offset, "data", t->name}), !t->is_damaged,
                 "its %" PRIu64 " bytes have hash64 %016" PRIx64 ", but its record says %016" PRIx64,
                 t->payload.size, sums[i], t->checksum);
    }
}

/* §8.1: from the envelope down, so that the first finding is the earliest broken link. */
void cmf_check_hashes(cf_parser *p, const cmf_file *file)
{
    const cJSON *const hashes = cf_json_get(file->header, "section_hashes");

    check_envelope_hash(p, file, CMF_HEADER, CMF_ENVELOPE_HEADER_HASH);
    check_envelope_hash(p, file, CMF_DIRECTORY, CMF_ENVELOPE_DIRECTORY_HASH);
    if (file->header && CF_CHECK(p->report, CMF_HASH_HEX, cmf_in(file, CMF_HEADER, "section_hashes"),
                                 !hashes || cJSON_IsObject(hashes), "section_hashes is not an object"))
        for (cmf_section section = CMF_MASKS; section < CMF_SECTION_COUNT; section++)
            check_section_hash(p, file, section, hashes);
    check_tensor_hashes(p);
}
