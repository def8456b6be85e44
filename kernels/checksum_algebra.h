/* The arithmetic that lets a checksum be taken in pieces, in any order. For checksum.c only. */
#ifndef CF_KERNELS_CHECKSUM_ALGEBRA_H
#define CF_KERNELS_CHECKSUM_ALGEBRA_H

#include <stdint.h>

/* The CRC-32C of A then B is cf_crc_multiply(crc(A), cf_crc_shift(length of B)) ^ crc(B). */
uint32_t cf_crc_multiply(uint32_t a, uint32_t b);
uint32_t cf_crc_shift(uint64_t bytes);

/* hash64 salts word i after mixing it, so the salts fold apart from the data: the XOR of those below `words`.
 */
uint64_t cf_hash64_salts(uint64_t words);

#endif
