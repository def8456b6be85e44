/* Makes a changed file's checksums good again, so that a reader gets past them to the change itself. */
#ifndef CF_CONFORMANCE_FORMATS_REPAIR_H
#define CF_CONFORMANCE_FORMATS_REPAIR_H

#include "reference/container.h"

/* Works in place on any bytes, in time linear in their size. Each checksum becomes what a reader without
 * bounds checks would compute: a range is cut at the end of the file, and one that starts past the end keeps
 * its checksum. A CMF envelope hash of zero means "absent", and stays. */
void cf_repair_checksums(const cf_ops *ops, cf_format format, uint8_t *bytes, size_t size);

typedef uint64_t cf_hash_formula(const cf_ops *ops, cf_span bytes);

/* The same, with another formula in place of hash64. */
void cf_repair_checksums_by(const cf_ops *ops, cf_hash_formula *hash, cf_format format, uint8_t *bytes,
                            size_t size);

#endif
