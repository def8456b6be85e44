#include "conformance/formats/repair.h"

#include "conformance/formats/format.h"

enum { MAX_PASSES = 8 /* over the file, for tensors that share bytes */ };

cf_span cf_repair_range(const cf_repair *repair, uint64_t offset, uint64_t size)
{
    const uint64_t start = cf_min(offset, repair->size);

    return (cf_span){repair->bytes + start, cf_min(size, repair->size - start)};
}

bool cf_repair_take_payload(cf_repair *repair, uint64_t offset, uint64_t size, cf_span *payload)
{
    *payload = cf_repair_range(repair, offset, size);
    if (offset > repair->size || payload->size > repair->budget)
        return false;
    repair->budget -= payload->size;
    return true;
}

void cf_repair_checksums(const cf_ops *ops, cf_format format, uint8_t *bytes, size_t size)
{
    cf_repair_checksums_by(ops, NULL, format, bytes, size);
}

void cf_repair_checksums_by(const cf_ops *ops, cf_hash_formula *hash, cf_format format, uint8_t *bytes,
                            size_t size)
{
    if (cf_suite_format_of(format)->repair)
        cf_suite_format_of(format)->repair(&(cf_repair){ops, hash, bytes, size, cf_mul(size, MAX_PASSES)});
}
