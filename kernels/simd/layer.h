/* The vector layer: all that a file in kernels/isa/ defines, besides VECTOR_BYTES, PANEL_VECTORS, TILE_ROWS,
 * DIGIT_BYTES and KERNELS.
 * Integer lanes have unsigned types, so that they wrap. Codes and their sums are two's complement. */
#ifndef CF_KERNELS_SIMD_LAYER_H
#define CF_KERNELS_SIMD_LAYER_H

#include "kernels/simd/types.h"

/* a * b + c, rounded once */
INLINE vf32 multiply_add(vf32 a, vf32 b, vf32 c);
/* A NaN in x stays. */
INLINE vf32 at_least(vf32 x, vf32 floor);
INLINE vu16 greater_u16(vu16 a, vu16 b);
INLINE vu32 greater_u32(vu32 a, vu32 b);
/* Eight lanes with the same sum. */
INLINE octet_f32 to_octet(vf32 x);
INLINE float sum_of_octet(octet_f32 x);
INLINE uint32_t greatest_lane(vu32 x);

/* Each lane gains the products of its digits, which have DIGIT_BYTES bytes. Those of x are signed, and the
 * codes are from 0 to 255. */
INLINE vu32 add_item_products(vu32 sums, vu32 codes, vu32 x);
/* Whether this CPU adds integers in pipes that cannot multiply. */
INLINE bool has_spare_adders(void);
/* Lane i gains bytes 4i to 4i + 3 of each of count vectors, times their partners in x. Unless digits are
 * bytes, count times the greatest code is below 64. */
INLINE vu32 add_byte_products(vu32 sums, const vu8 *codes, const split_vector *x, int count);
/* a * b >> 16, unsigned */
INLINE vu16 high_product(vu16 a, vu16 b);

/* Signed. to_integers rounds to nearest, and narrow saturates. */
INLINE vf32 to_floats(vu32 integers);
INLINE vu32 to_integers(vf32 x);
INLINE vu32 widen(vu16 codes, int half);
INLINE vu16 narrow(vu32 first, vu32 second);
/* Lanes from 0 to 255 as bytes: eight of a, eight of b, the next eight of a, and so on. */
INLINE vu8 pack_by_eights(vu16 a, vu16 b);

/* Each reads one item for each lane. */
INLINE vu16 load_bytes(const uint8_t *at);
INLINE vu16 load_signed_bytes(const uint8_t *at);
INLINE vf32 load_f16(const uint8_t *at);
INLINE vf32 load_bf16(const uint8_t *at);
INLINE octet_f32 octet_from_f16(octet_f16 halves);
INLINE octet_f32 octet_from_bytes(uint64_t bytes);

/* From one to LANES - 1 floats. Nothing past them is touched, and the other lanes load as zero. */
INLINE vf32 load_few(const float *at, size_t count);
INLINE void store_few(float *at, vf32 x, size_t count);

/* Sixteen bytes, for every lane to pick from. */
INLINE vu8 window(const uint8_t *at);
/* Likewise, for one part of a group: its first sixteen elements see one window, and the rest another. */
INLINE vu8 two_windows(const uint8_t *first, const uint8_t *second, int part);
/* Each byte of indices is replaced by that byte of the window, or by zero if it is 0x80. */
INLINE vu16 pick(vu8 bytes, vu16 indices);

/* The bytes of the line from `offset` on. */
INLINE vu8 load_runs(runs line, size_t offset);
/* The u16 at the start of each of eight tiles, of 6 or 18 bytes: the commonest sizes. */
INLINE octet_f16 load_tile_scales(const uint8_t *at, size_t stride);
/* Each lane is octet[its index % 8]. */
INLINE vf32 spread(octet_f32 octet, vu32 indices);
/* The same, for eight lanes. */
INLINE octet_f32 look_up(octet_f32 octet, octet_u32 indices);

INLINE void transpose(vf32 rows[LANES]);

/* XORs cf_fmix64 of eight words, short of its last step, into any of fold's lanes. */
INLINE vu64 fold_line(vu64 fold, const uint8_t *line);

#endif
