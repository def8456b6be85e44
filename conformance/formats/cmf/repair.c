#include "conformance/formats/cmf/parts.h"

#include <stdio.h>

enum { HASH_DIGITS = 16 };

static uint64_t section_offset(const cf_repair *r, cmf_section section)
{
    return cf_load_u64(r->bytes + CMF_ENVELOPE_OFFSET(section));
}

static cf_span section_bytes(const cf_repair *r, cmf_section section)
{
    return cf_repair_range(r, section_offset(r, section),
                           cf_load_u64(r->bytes + CMF_ENVELOPE_LENGTH(section)));
}

static uint8_t *writable(const cf_repair *r, const uint8_t *at)
{
    return r->bytes + (at - r->bytes);
}

static void repair_tensor_hashes(cf_repair *r)
{
    const cf_span directory = section_bytes(r, CMF_DIRECTORY);

    if (directory.size < CMF_DIRECTORY_RECORDS)
        return;
    const uint64_t count = cf_min(cf_load_u64(directory.data + CMF_DIRECTORY_COUNT),
                                  (directory.size - CMF_DIRECTORY_RECORDS) / CMF_RECORD_SIZE);

    for (uint64_t i = 0; i < count; i++) {
        uint8_t *const record = writable(r, directory.data + CMF_DIRECTORY_RECORDS + CMF_RECORD_SIZE * i);
        const uint64_t wrapped_offset = section_offset(r, CMF_DATA) + cf_load_u64(record + CMF_RECORD_OFFSET);
        cf_span payload;

        if (cf_repair_take_payload(r, wrapped_offset, cf_load_u64(record + CMF_RECORD_NBYTES), &payload))
            cf_store_u64(record + CMF_RECORD_HASH, r->hash(r->ops, payload));
    }
}

/* What follows the first occurrence of word, or nothing. */
static cf_span after(cf_span text, const char *word)
{
    const uint8_t *const found = memmem(text.data, text.size, word, strlen(word));
    const size_t skipped = found ? (size_t)(found - text.data) + strlen(word) : text.size;

    return cf_slice(text, skipped, text.size - skipped);
}

/* The header may not be JSON at all, and must keep its length, so the digits are replaced where they stand.
 */
static void repair_section_hash(const cf_repair *r, cmf_section section)
{
    const cf_span hashes = after(section_bytes(r, CMF_HEADER), "\"section_hashes\"");
    const cf_span value = after(after(after(hashes, cmf_section_names[section]), ":"), "\"");
    const cf_span contents = section_bytes(r, section);
    char digits[HASH_DIGITS + 1];

    if (contents.size == 0 || value.size <= HASH_DIGITS || value.data[HASH_DIGITS] != '"')
        return;
    snprintf(digits, sizeof digits, "%016" PRIx64, r->hash(r->ops, contents));
    memcpy(writable(r, value.data), digits, HASH_DIGITS);
}

static void repair_envelope_hash(const cf_repair *r, cmf_section section, size_t field)
{
    if (cf_load_u64(r->bytes + field) != 0 && section_offset(r, section) <= r->size)
        cf_store_u64(r->bytes + field, r->hash(r->ops, section_bytes(r, section)));
}

/* An envelope hash of zero means "absent", and stays. */
void cmf_repair(cf_repair *r)
{
    if (r->size < CMF_ENVELOPE_SIZE)
        return;
    if (!r->hash)
        r->hash = cf_hash64;
    repair_tensor_hashes(r);
    for (cmf_section section = CMF_MASKS; section <= CMF_INDEX; section++)
        repair_section_hash(r, section);
    repair_envelope_hash(r, CMF_DIRECTORY, CMF_ENVELOPE_DIRECTORY_HASH);
    repair_envelope_hash(r, CMF_HEADER, CMF_ENVELOPE_HEADER_HASH);
}
