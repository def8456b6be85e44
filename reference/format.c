#include "reference/format.h"
#include "base/text.h"

const char *const cf_format_names[] = {[CF_P64] = "p64",
                                       [CF_CMF] = "cmf",
                                       [CF_GGUF] = "gguf",
                                       [CF_SAFETENSORS] = "safetensors",
                                       [CF_NO_FORMAT] = "unknown"};

static const cf_format_row *const rows[] = {
    [CF_P64] = &p64_format, [CF_CMF] = &cmf_format, [CF_GGUF] = &gguf_format};
CF_ASSERT_ROW_FOR_EACH_FORMAT(rows);

const cf_format_row *cf_format_row_of(cf_format format)
{
    if (!cf_format_is_tested(format))
        cf_fail(CF_UNSUPPORTED, "the format %s is unsupported here", cf_format_names[format]);
    return rows[format];
}

cf_format cf_format_of(cf_span bytes)
{
    CF_EACH_TESTED_FORMAT (format)
        if (cf_has_prefix(bytes, rows[format]->magic, CF_MAGIC_SIZE))
            return format;
    /* safetensors has no magic: a 64-bit length, far below 4 GiB, then a JSON object. */
    if (bytes.size > 8 && cf_load_u64(bytes.data) - 2 < UINT32_MAX && bytes.data[8] == '{')
        return CF_SAFETENSORS;
    return CF_NO_FORMAT;
}

cf_format cf_format_of_path(const char *path)
{
    const char *const dot = strrchr(path, '.');

    CF_EACH_TESTED_FORMAT (format)
        if (dot && strcasecmp(dot + 1, cf_format_names[format]) == 0)
            return format;
    return CF_NO_FORMAT;
}

uint64_t cf_format_checksum(cf_format format, const cf_ops *ops, cf_span bytes)
{
    switch (cf_format_row_of(format)->checksum) {
    case CF_CRC32C:
        return cf_crc32c(ops, bytes);
    case CF_HASH64:
        return cf_hash64(ops, bytes);
    case CF_NO_CHECKSUM:
        break;
    }
    cf_fail(CF_UNSUPPORTED, "the format %s has no checksums", cf_format_names[format]);
}

const cf_edition *cf_newest_edition(cf_format format)
{
    const cf_format_row *const row = cf_format_row_of(format);

    return &row->editions[row->edition_count - 1];
}

const cf_edition *cf_edition_named(cf_format format, const char *name)
{
    const cf_format_row *const row = cf_format_row_of(format);
    return CF_FIND_NAMED(row->editions, row->edition_count, name, name);
}

const cf_edition *cf_edition_of_clause(cf_format format, cf_clause_id clause)
{
    const cf_edition *edition = cf_format_row_of(format)->editions;

    while (edition < cf_newest_edition(format) && cf_clause_set_has(edition->waived, clause))
        edition++;
    return edition;
}

const cf_edition *cf_edition_of_dtype(cf_format format, uint32_t id)
{
    const cf_edition *edition = cf_format_row_of(format)->editions;

    while (edition < cf_newest_edition(format) && id > edition->last_dtype)
        edition++;
    return edition;
}
