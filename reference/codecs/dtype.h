/* One row for each way of storing a tensor's values. */
#ifndef CF_REFERENCE_CODECS_DTYPE_H
#define CF_REFERENCE_CODECS_DTYPE_H

#include "reference/report.h"

/* P64 numbers its dtypes as GGML does, with additions; CMF has numbers of its own. */
typedef enum { CF_DTYPES_P64, CF_DTYPES_CMF } cf_dtype_family;

typedef struct cf_dtype cf_dtype;

/* A tensor's bytes, seen as a row-major matrix: cols is the dimension that varies fastest, and rows the
 * product of the others. Both stick at UINT64_MAX. */
typedef struct {
    const cf_dtype *dtype; /* NULL if unknown */
    const uint8_t *data;
    uint64_t size;
    uint64_t rows, cols;
    const uint64_t *row_starts; /* made by cf_payload_check, for dtypes whose rows differ in length */
    const uint8_t *outliers;    /* likewise, for q1s: its overlay's entries in order of index */
    uint32_t rank;
    bool is_decodable; /* set by cf_payload_check */
} cf_payload;

/* Writes elements [first, first + count) of a decodable payload, in stored order. */
typedef void cf_decoder(float *out, const cf_payload *payload, uint64_t first, uint64_t count);

typedef enum {
    CF_SHAPE_FLAT,   /* any shape; blocks run on across rows */
    CF_SHAPE_ROWS,   /* any shape; each row starts a new block */
    CF_SHAPE_MATRIX, /* two dimensions */
    CF_SHAPE_GROUPS, /* two dimensions, and rows of whole groups */
} cf_shape_rule;

enum { CF_GROUP = 32 };

/* The 16-bit floats in a payload: only through these, or an odd scale, can a value be infinite or NaN. */
typedef enum {
    CF_HALF_SCALE,
    CF_HALF_WEIGHT,
    CF_HALF_UPPER, /* a bf16, or the upper half of an f32 */
    CF_HALF_LADDER_BASE,
    CF_HALF_LADDER_STEP,
} cf_half_kind;

/* count records, stride bytes apart, that each start with `width` such floats. */
typedef struct {
    cf_half_kind kind;
    uint64_t offset, count;
    uint32_t stride, width;
} cf_half_run;

/* Where the index-th of a run's count * width floats lies. */
static inline uint64_t cf_half_at(const cf_half_run *run, uint64_t index)
{
    return run->offset + index / run->width * run->stride + index % run->width * 2;
}

typedef struct {
    cf_half_run runs[2]; /* a count of 0 where there are fewer */
} cf_halves;

typedef struct {
    uint64_t count, first;
} cf_occurrences;

/* Places must come in rising order. */
static inline void cf_occurs(cf_occurrences *found, uint64_t at)
{
    if (found->count++ == 0)
        found->first = at;
}

typedef struct cf_inspection cf_inspection; /* see codec.h */

/* In bytes, but for the last: that is in bits, which each row rounds up to whole bytes. */
typedef struct {
    uint32_t once, per_row, per_column, bits_per_block;
} cf_extra_size;

struct cf_dtype {
    const char *name; /* as the format's spec spells it */
    cf_dtype_family family;
    uint32_t id;
    bool is_quantised;
    bool is_raw;              /* bytes that are never a weight */
    bool has_inner_structure; /* checking it reads the payload, not only its size */
    cf_shape_rule shape;
    uint32_t block_elements, block_bytes; /* the codes, with any scales that are stored among them */
    uint32_t scale_at, scale_count;       /* those scales: f16, side by side */
    uint32_t odd_scale_bytes;             /* or else the size of scales of another kind, at scale_at */

    /* What the payload holds besides its blocks (at least, if it has inner structure). NULL for nothing. */
    const cf_extra_size *extra_size;
    /* Checks the inner structure and exact size of a payload that has the least size. */
    bool (*inspect)(const cf_inspection *inspection);
    cf_decoder *decode; /* NULL if we know no more than its size */
    /* The floats that elements [first, first + count) depend on; count is not 0. */
    cf_halves (*halves)(const cf_payload *payload, uint64_t first, uint64_t count);
    /* Where scales are not 16-bit floats: those of the same elements that could make a value infinite or NaN,
     * by byte. In a dtype with no decoder, just those that are so themselves. */
    cf_occurrences (*find_wild_scales)(const cf_payload *payload, uint64_t first, uint64_t count);
};

/* The rows that can be decoded. Their layouts are in layout.h and beside each decoder. */
extern const cf_dtype p64_f32, p64_f16, p64_bf16, p64_q4_0, p64_q4_1, p64_q5_0, p64_q5_1, p64_q8_0, p64_q4_k,
    p64_q5_k, p64_q6_k, p64_q4_k_soa, p64_ternary, p64_q2_k, p64_q3_k, p64_q8_k, p64_iq4_nl, p64_iq4_xs,
    p64_tq1_0, p64_tq2_0, p64_mxfp4, p64_i8, p64_i16, p64_i32, p64_i64, p64_f64;
extern const cf_dtype cmf_f32, cmf_f16, cmf_bf16, cmf_u8, cmf_q8_row, cmf_q8_2f, cmf_q4_block, cmf_q4_tiled,
    cmf_vbit, cmf_vbit_ro, cmf_q1, cmf_q1s, cmf_q1t, cmf_q4tp, cmf_q2tp, cmf_u32, cmf_u64, cmf_blr, cmf_q1g,
    cmf_mxfp4;
/* q2tp as a Prism model reads its affine targets. No file names it, so it is not listed. */
extern const cf_dtype cmf_q2tp_affine;

/* Every row of both families, decodable or not: NULL past the last. */
const cf_dtype *cf_dtype_at(size_t index);
/* NULL if unknown. Names are matched in either case. */
const cf_dtype *cf_dtype_by_id(cf_dtype_family family, uint32_t id);
const cf_dtype *cf_dtype_by_name(cf_dtype_family family, const char *name);

/* The size of a payload; for a dtype with inner structure, a floor. Sticks at UINT64_MAX. */
uint64_t cf_dtype_size(const cf_dtype *dtype, uint64_t rows, uint64_t cols);

/* Holds a payload that lies inside its file to its dtype's shape rule, size rule and inner structure (all
 * that safe decoding relies on). record is the descriptor's place, and offset the payload's. */
void cf_payload_check(cf_scope *scope, cf_report *report, cf_payload *payload, cf_place record,
                      uint64_t offset);

/* The same, for a payload that is in no file and whose findings nobody reads. */
void cf_payload_index(cf_scope *scope, cf_payload *payload);

/* Whether its values, or at least its scales, can be searched for NaN and infinity. */
bool cf_payload_is_scannable(const cf_payload *payload);

/* Fails the job, saying why, unless the payload is decodable. */
void cf_payload_require_decodable(const cf_payload *payload, const char *tensor_name);

/* Floats in memory, as a decodable payload of rank 2. */
cf_payload cf_payload_of_floats(const float *values, uint64_t rows, uint64_t cols);

#endif
