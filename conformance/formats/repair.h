/* Makes a changed file's checksums good again, so that a reader gets past them to the change itself. */
#ifndef CF_CONFORMANCE_FORMATS_REPAIR_H
#define CF_CONFORMANCE_FORMATS_REPAIR_H

#include "reference/container.h"

/* Works in place on any bytes, in time linear in their size. Each checksum becomes what a reader without
 * bounds checks would compute: a range is cut at the end of the file, and one that starts past the end keeps
 * its checksum. */
void cf_repair_checksums(const cf_ops *ops, cf_format format, uint8_t *bytes, size_t size);

typedef uint64_t cf_hash_formula(const cf_ops *ops, cf_span bytes);

/* The same, with another formula in place of the format's own. */
void cf_repair_checksums_by(const cf_ops *ops, cf_hash_formula *hash, cf_format format, uint8_t *bytes,
                            size_t size);

/* For a format's own part of the work. */
typedef struct {
    const cf_ops *ops;
    cf_hash_formula *hash; /* NULL for the right one */
    uint8_t *bytes;
    size_t size;
    uint64_t budget; /* of payload bytes to sum */
} cf_repair;

/* The part of a range that the file holds. */
cf_span cf_repair_range(const cf_repair *repair, uint64_t offset, uint64_t size);
/* The same, or false if the range starts past the end or the budget is spent. */
bool cf_repair_take_payload(cf_repair *repair, uint64_t offset, uint64_t size, cf_span *payload);

#endif
