/* What the rows share for checking and decoding. */
#ifndef CF_REFERENCE_CODECS_CODEC_H
#define CF_REFERENCE_CODECS_CODEC_H

#include "base/half.h"
#include "reference/codecs/layout.h"

struct cf_inspection {
    cf_scope *scope;
    cf_report *report;
    cf_payload *payload;
    cf_place record;
    uint64_t offset; /* of the payload in its file */
};

/* A field inside the payload. */
static inline cf_place cf_inside(const cf_inspection *inspection, uint64_t at, const char *field)
{
    return (cf_place){inspection->offset + at, field, inspection->record.tensor};
}

/* The size rule, once the inner structure has told the exact size. */
bool cf_inspect_size(const cf_inspection *inspection, uint64_t exact);

/* The index of the block that holds an element. */
uint64_t cf_block_of(const cf_payload *payload, uint64_t element);

/* Element k of a block that holds its own scales. */
typedef float cf_block_formula(const uint8_t *block, unsigned k);

void cf_decode_blocks(float *out, const cf_payload *payload, uint64_t first, uint64_t count,
                      cf_block_formula *formula);

#define CF_BLOCK_DECODER(name, formula)                                                                      \
    static void name(float *out, const cf_payload *payload, uint64_t first, uint64_t count)                  \
    {                                                                                                        \
        cf_decode_blocks(out, payload, first, count, formula);                                               \
    }

/* The halves of a dtype whose scales lie in its blocks. */
cf_halves cf_block_halves(const cf_payload *payload, uint64_t first, uint64_t count);
/* Of one whose blocks are followed by a scale for each. */
cf_halves cf_trailing_halves(const cf_payload *payload, uint64_t first, uint64_t count);

/* Defines a find_wild_scales for odd scales that lie in the blocks. is_wild is a test of the bytes `scale`.
 */
#define CF_WILD_SCALE_FINDER(name, is_wild)                                                                  \
    static cf_occurrences name(const cf_payload *payload, uint64_t first, uint64_t count)                    \
    {                                                                                                        \
        const uint64_t stride = payload->dtype->block_bytes;                                                 \
        const uint64_t end = (cf_block_of(payload, first + count - 1) + 1) * stride;                         \
        cf_occurrences found = {0};                                                                          \
                                                                                                             \
        for (uint64_t at = cf_block_of(payload, first) * stride + payload->dtype->scale_at; at < end;        \
             at += stride) {                                                                                 \
            const uint8_t *const scale = payload->data + at;                                                 \
                                                                                                             \
            if (is_wild)                                                                                     \
                cf_occurs(&found, at);                                                                       \
        }                                                                                                    \
        return found;                                                                                        \
    }

/* The start of a row for a GGML block type. */
#define CF_GGML_BLOCKS(name_, id_, elements, bytes)                                                          \
    .name = (name_), .family = CF_DTYPES_P64, .id = (id_), .is_quantised = true, .shape = CF_SHAPE_ROWS,     \
    .block_elements = (elements), .block_bytes = (bytes), .halves = cf_block_halves

/* The start of a row for a CMF dtype whose rows are made of groups. */
#define CF_CMF_GROUPS(name_, id_, bytes)                                                                     \
    .name = (name_), .family = CF_DTYPES_CMF, .id = (id_), .is_quantised = true, .shape = CF_SHAPE_GROUPS,   \
    .block_elements = CF_GROUP, .block_bytes = (bytes)

/* In an array of f16 scales that starts at `offset`, each shared by `share` elements: those of a range. */
cf_half_run cf_scale_run(uint64_t offset, uint64_t share, uint64_t first, uint64_t count);

/* Code k of an array of codes that are `bits` wide (1, 2 or 4), least significant first. */
static inline int cf_code(const uint8_t *codes, uint64_t k, unsigned bits)
{
    return codes[k * bits / 8] >> (k * bits % 8) & ((1 << bits) - 1);
}

/* Digit k of an array of base-3 digits, five to a byte, least significant first. */
static inline int cf_trit(const uint8_t *digits, uint64_t k)
{
    return digits[k / 5] / cf_trit_values(k % 5) % 3;
}

/* Rows of which only the size is known, and those that have no layout at all. */
extern const cf_dtype p64_opaque_dtypes[], p64_fp8, p64_wide_q8_1, cmf_mix8_4, cmf_q4_col;
extern const size_t p64_opaque_dtype_count;

#endif
