/* Where the parts of a payload lie, as offsets into it, for payloads that have their least size.
 * No part is aligned. */
#ifndef CF_REFERENCE_CODECS_LAYOUT_H
#define CF_REFERENCE_CODECS_LAYOUT_H

#include "reference/codecs/dtype.h"

static inline uint64_t cf_payload_elements(const cf_payload *payload)
{
    return cf_mul(payload->rows, payload->cols);
}

/* Whether each row ends in a block that is not full. */
static inline bool cf_has_ragged_rows(const cf_dtype *dtype, uint64_t cols)
{
    return dtype->shape != CF_SHAPE_FLAT && cols % dtype->block_elements != 0;
}

/* The end of the blocks, which come first in every dtype but vbit and P64's ternary. What follows them:
 *   q8_row    f16 scale[rows]
 *   q8_2f     f16 scale[rows], f16 field[cols]
 *   q4_block  f16 scale[groups]
 *   q1s       u32 count, count * {u32 index, f16 value}
 *   q1t       u32 row_ptr[rows + 1], row_ptr[rows] * {u16 column, f16 value}
 *   q4tp/q2tp rows * {f16 lo, f16 step}, rows * cf_rung_bytes(cols) */
uint64_t cf_blocks_size(const cf_payload *payload);

/* q8_row and q8_2f: a row's scale. q8_2f alone: a column's field. */
static inline uint64_t cf_q8_scale_at(const cf_payload *payload, uint64_t row)
{
    return payload->rows * payload->cols + 2 * row;
}

static inline uint64_t cf_q8_field_at(const cf_payload *payload, uint64_t col)
{
    return cf_q8_scale_at(payload, payload->rows) + 2 * col;
}

/* vbit and vbit_ro: u8 bits[rows], f16 scale[groups], and row r's codes at payload->row_starts[r]. */
static inline uint64_t cf_vbit_scale_at(const cf_payload *payload, uint64_t group)
{
    return payload->rows + 2 * group;
}

/* The bits that a row may give to each weight. */
extern const uint8_t cf_vbit_widths[5];

/* The code that stands for zero. */
static inline int cf_vbit_zero(unsigned bits)
{
    return (1 << (bits - 1)) - 1;
}

/* Where each row's codes start, given each row's bits, and where the last row ends. */
uint64_t *cf_vbit_row_starts(cf_scope *scope, const cf_payload *payload, const uint8_t *bits);
/* vbit_ro alone: where a row's u32 offset lies. */
uint64_t cf_vbit_offset_at(const cf_payload *payload, uint64_t row);

enum { CF_TERNARY_DIGITS_AT = 4 };

/* How many values a byte of base-3 digits can have, when this many digits are still to be stored. */
static inline uint8_t cf_trit_values(uint64_t digits_left)
{
    static const uint8_t powers[] = {1, 3, 9, 27, 81, 243};
    return powers[cf_min(digits_left, 5)];
}

/* q1 and q1s have tiles of {f16 scale, 32 bits}. An entry of q1s's overlay is {u32 index, f16 value}. */
enum { CF_Q1_TILE = 6, CF_Q1S_COUNT_SIZE = 4, CF_Q1S_ENTRY = 6, CF_Q1S_VALUE_AT = 4 };

static inline uint64_t cf_q1s_entries_at(const cf_payload *payload)
{
    return cf_blocks_size(payload) + CF_Q1S_COUNT_SIZE;
}

/* How many of payload->outliers have an index below this one. */
uint64_t cf_q1s_outliers_before(const cf_payload *payload, uint64_t index);

/* q1t has tiles of {f16 scale, 7 bytes of digits}. An entry of its overlay is {u16 column, f16 value}. */
enum { CF_Q1T_TILE = 9, CF_Q1T_ENTRY = 4, CF_Q1T_VALUE_AT = 2, CF_Q1T_MAX_COLS = UINT16_MAX };

/* Each replaces, among elements already decoded from the tiles, those that the overlay holds. */
cf_decoder cf_q1s_overlay, cf_q1t_overlay;

enum { CF_RUNGS = 32, CF_RUNG_BITS = 5 };

static inline uint64_t cf_rung_bytes(uint64_t cols)
{
    return cf_ceil_div(cols / CF_GROUP * CF_RUNG_BITS, 8);
}

/* 0 if a row's rungs fill their last byte. */
static inline unsigned cf_rung_bits_in_last_byte(uint64_t cols)
{
    return cols / CF_GROUP * CF_RUNG_BITS % 8;
}

static inline unsigned cf_code_bits(const cf_dtype *dtype)
{
    return dtype->block_bytes * 8 / CF_GROUP;
}

/* The codes of q4tp or q2tp, as multiples of the scale: `low` and each whole step above it, to `high`. */
typedef struct {
    float low, high, shift; /* shift makes them integers */
} cf_code_range;

static inline cf_code_range cf_ladder_codes(const cf_dtype *dtype)
{
    if (dtype == &cmf_q2tp_affine)
        return (cf_code_range){-1, 2, 0};
    return dtype == &cmf_q4tp ? (cf_code_range){-8, 7, 0} : (cf_code_range){-1.5f, 1.5f, 0.5f};
}

/* The rung whose scale is 2^lo. */
static inline int cf_first_rung(const cf_dtype *dtype)
{
    return dtype != &cmf_q4tp;
}

/* Where a row's {lo, step}, and its rungs, start. */
uint64_t cf_ladder_at(const cf_payload *payload, uint64_t row);
uint64_t cf_rungs_at(const cf_payload *payload, uint64_t row);

/* The rung of a row's group: five bits, least significant first. */
static inline unsigned cf_rung(const uint8_t *row_rungs, uint64_t group)
{
    const uint8_t *const at = row_rungs + group * CF_RUNG_BITS / 8;
    const unsigned shift = group * CF_RUNG_BITS % 8;

    return (at[0] | (shift > 8 - CF_RUNG_BITS ? at[1] << 8 : 0)) >> shift & (CF_RUNGS - 1);
}

/* The scale of each rung of a q4tp or q2tp row, from its {f16 lo, f16 step}. */
void cf_ladder(float scales[CF_RUNGS], const cf_dtype *dtype, const uint8_t *parameters);

enum { CF_Q1G_GROUP = 128 };

float cf_mxfp4_scale(uint8_t exponent);
enum { CF_MXFP4_LAST_SAFE_EXPONENT = 252 }; /* 6 * 2^125 is finite */

enum { CF_BLR_UNIT = 8, CF_BLR_MOST_PATHS = 2 }; /* the rank and the columns are multiples of the unit */

typedef struct {
    uint64_t rank;
    const uint8_t *h, *g, *l, *u, *v;
} cf_blr_path;

uint64_t cf_blr_size(uint64_t rows, uint64_t cols, uint64_t rank, uint64_t paths);
void cf_blr_store_head(uint8_t *head, const cf_payload *payload, uint32_t rank, uint8_t paths);
/* Of a decodable payload. Gives how many there are. */
size_t cf_blr_paths(const cf_payload *payload, cf_blr_path paths[CF_BLR_MOST_PATHS]);

#endif
