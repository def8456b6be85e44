/* One row for each way of storing a tensor's values. */
#ifndef CF_REFERENCE_CODECS_DTYPE_H
#define CF_REFERENCE_CODECS_DTYPE_H

#include "base/random.h"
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
    uint32_t rank;
    bool is_decodable; /* set by cf_payload_check */
} cf_payload;

/* Writes elements [first, first + count) of a decodable payload, in stored order. */
typedef void cf_decoder(float *out, const cf_payload *payload, uint64_t first, uint64_t count);

struct cf_dtype {
    const char *name; /* as the format's spec spells it */
    cf_dtype_family family;
    uint32_t id;
    bool is_quantised;
    bool has_inner_structure; /* checking it reads the payload, not only its size */
    cf_decoder *decode;       /* NULL if we know no more than its size */
};

/* NULL if unknown. Names are matched in either case. */
const cf_dtype *cf_dtype_by_id(cf_dtype_family family, uint32_t id);
const cf_dtype *cf_dtype_by_name(cf_dtype_family family, const char *name);

/* Holds a payload that lies inside its file to its dtype's shape rule, size rule and inner structure (all
 * that safe decoding relies on). record is the descriptor's place, and offset the payload's. */
void cf_payload_check(cf_scope *scope, cf_report *report, cf_payload *payload, cf_place record,
                      uint64_t offset);

/* A seeded, decodable payload of finite values that raises no finding. */
cf_payload cf_payload_sample(cf_scope *scope, const cf_dtype *dtype, uint64_t rows, uint64_t cols,
                             cf_random *random);

#endif
