#include "conformance/formats/repair.h"

#include "reference/cmf/file.h"
#include "reference/p64/layout.h"

#include <stdio.h>

enum { HASH_DIGITS = 16, MAX_PASSES = 8 /* over the file, for tensors that share bytes */ };

typedef struct {
    const cf_ops *ops;
    cf_hash_formula *hash;
    uint8_t *bytes;
    size_t size;
    uint64_t budget; /* of bytes to sum */
} repair;

/* The part of a range that the file holds. */
static cf_span clip(const repair *p, uint64_t offset, uint64_t size)
{
    const uint64_t start = cf_min(offset, p->size);
    return (cf_span){p->bytes + start, cf_min(size, p->size - start)};
}

static bool take_payload(repair *p, uint64_t offset, uint64_t size, cf_span *payload)
{
    *payload = clip(p, offset, size);
    if (offset > p->size || payload->size > p->budget)
        return false;
    p->budget -= payload->size;
    return true;
}

static void repair_p64(repair *p)
{
    const uint64_t entries = cf_load_u32(p->bytes + P64_HEADER_TENSORS);
    const uint64_t table = cf_load_u32(p->bytes + P64_HEADER_CHECKSUMS);
    const uint64_t slots = clip(p, table, UINT64_MAX).size / 4;

    if (slots == 0)
        return;
    const uint64_t count = cf_min(cf_load_u32(p->bytes + P64_HEADER_TENSOR_COUNT),
                                  cf_min(slots - 1, clip(p, entries, UINT64_MAX).size / P64_RECORD_SIZE));
    cf_store_u32(p->bytes + table, cf_crc32c(p->ops, clip(p, 0, table)));

    /* Backwards, because a first blob that starts too early covers the table's last slots. */
    for (uint64_t i = count; i-- > 0;) {
        const uint8_t *const entry = p->bytes + entries + P64_RECORD_SIZE * i;
        cf_span blob;

        if (take_payload(p, cf_load_u32(entry + P64_ENTRY_BLOB_OFFSET),
                         cf_load_u32(entry + P64_ENTRY_BLOB_SIZE), &blob))
            cf_store_u32(p->bytes + table + 4 * (i + 1), cf_crc32c(p->ops, blob));
    }
}

static uint64_t section_offset(const repair *p, cmf_section section)
{
    return cf_load_u64(p->bytes + CMF_ENVELOPE_OFFSET(section));
}

static cf_span section_bytes(const repair *p, cmf_section section)
{
    return clip(p, section_offset(p, section), cf_load_u64(p->bytes + CMF_ENVELOPE_LENGTH(section)));
}

static uint8_t *writable(const repair *p, const uint8_t *at)
{
    return p->bytes + (at - p->bytes);
}

static void repair_tensor_hashes(repair *p)
{
    const cf_span directory = section_bytes(p, CMF_DIRECTORY);

    if (directory.size < CMF_DIRECTORY_RECORDS)
        return;
    const uint64_t count = cf_min(cf_load_u64(directory.data + CMF_DIRECTORY_COUNT),
                                  (directory.size - CMF_DIRECTORY_RECORDS) / CMF_RECORD_SIZE);

    for (uint64_t i = 0; i < count; i++) {
        uint8_t *const record = writable(p, directory.data + CMF_DIRECTORY_RECORDS + CMF_RECORD_SIZE * i);
        const uint64_t wrapped_offset = section_offset(p, CMF_DATA) + cf_load_u64(record + CMF_RECORD_OFFSET);
        cf_span payload;

        if (take_payload(p, wrapped_offset, cf_load_u64(record + CMF_RECORD_NBYTES), &payload))
            cf_store_u64(record + CMF_RECORD_HASH, p->hash(p->ops, payload));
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
static void repair_section_hash(const repair *p, cmf_section section)
{
    const cf_span hashes = after(section_bytes(p, CMF_HEADER), "\"section_hashes\"");
    const cf_span value = after(after(after(hashes, cmf_section_names[section]), ":"), "\"");
    const cf_span contents = section_bytes(p, section);
    char digits[HASH_DIGITS + 1];

    if (contents.size == 0 || value.size <= HASH_DIGITS || value.data[HASH_DIGITS] != '"')
        return;
    snprintf(digits, sizeof digits, "%016" PRIx64, p->hash(p->ops, contents));
    memcpy(writable(p, value.data), digits, HASH_DIGITS);
}

static void repair_envelope_hash(const repair *p, cmf_section section, size_t field)
{
    if (cf_load_u64(p->bytes + field) != 0 && section_offset(p, section) <= p->size)
        cf_store_u64(p->bytes + field, p->hash(p->ops, section_bytes(p, section)));
}

static void repair_cmf(repair *p)
{
    repair_tensor_hashes(p);
    for (cmf_section section = CMF_MASKS; section <= CMF_INDEX; section++)
        repair_section_hash(p, section);
    repair_envelope_hash(p, CMF_DIRECTORY, CMF_ENVELOPE_DIRECTORY_HASH);
    repair_envelope_hash(p, CMF_HEADER, CMF_ENVELOPE_HEADER_HASH);
}

void cf_repair_checksums(const cf_ops *ops, cf_format format, uint8_t *bytes, size_t size)
{
    cf_repair_checksums_by(ops, cf_hash64, format, bytes, size);
}

void cf_repair_checksums_by(const cf_ops *ops, cf_hash_formula *hash, cf_format format, uint8_t *bytes,
                            size_t size)
{
    repair p = {ops, hash, bytes, size, cf_mul(size, MAX_PASSES)};

    if (format == CF_P64 && size >= P64_RECORD_SIZE)
        repair_p64(&p);
    if (format == CF_CMF && size >= CMF_ENVELOPE_SIZE)
        repair_cmf(&p);
}
