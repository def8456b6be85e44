/* The formats' checksums, as their specs define them. */
#ifndef CF_REFERENCE_CHECKSUM_H
#define CF_REFERENCE_CHECKSUM_H

#include "base/bytes.h"

#define CF_CRC32C_POLYNOMIAL 0x82f63b78 /* Castagnoli's, with bit 31 as x^0 */
#define CF_HASH64_SALT 0x9e3779b97f4a7c15
#define CF_FMIX_FIRST 0xff51afd7ed558ccd
#define CF_FMIX_SECOND 0xc4ceb9fe1a85ec53

/* MurmurHash3's finaliser, which hash64 is built from. */
static inline uint64_t cf_fmix64(uint64_t x)
{
    x = (x ^ x >> 33) * CF_FMIX_FIRST;
    x = (x ^ x >> 33) * CF_FMIX_SECOND;
    return x ^ x >> 33;
}

/* Continues a CRC-32C: start from 0. */
uint32_t cf_reference_crc32c(uint32_t crc, const uint8_t *data, size_t size);
uint64_t cf_reference_hash64(cf_span bytes);
/* Whether the range has a zero byte at a multiple of CF_BLANK_STEP in the file, with more beside it. Each run
 * of that many zeros has. */
enum { CF_BLANK_STEP = 4096 };
bool cf_may_be_blank(cf_span file, cf_range range);
/* FNV-1a, which P64 uses for source names. */
uint64_t cf_fnv1a(cf_span bytes);

#endif
