/* One row for each way of encoding, and what the rows share. */
#ifndef CF_PRODUCER_ENCODE_ENCODER_H
#define CF_PRODUCER_ENCODE_ENCODER_H

#include "producer/encode/encode.h"
#include "producer/encode/rounding.h"

/* Source values: whole rows if the dtype has a matrix's shape, and otherwise whole blocks. Zeros
 * follow them to the end of a group. */
typedef struct {
    const float *values;
    uint64_t first, count;
    size_t index;
    int thread;
} cf_band;

typedef struct cf_encoder cf_encoder;

typedef struct {
    cf_scope *scope, *scratch; /* for the result, and for the rest */
    const cf_ops *ops;
    const cf_encoder *encoder; /* NULL if the dtype has none */
    const cf_payload *source;
    cf_encoding encoding;
    cf_payload target;
    uint8_t *out; /* the target's bytes, zeroed */
    uint64_t band_size, band_count;
    void *plan; /* the encoder's own */
} cf_encode_job;

typedef void cf_band_body(const cf_encode_job *job, const cf_band *band);

struct cf_encoder {
    float limit;                     /* the greatest magnitude that it can hold */
    uint64_t max_cols, max_elements; /* 0 for no limit */
    const cf_dtype *only_from;       /* if it repacks another dtype's bytes */
    /* If not NULL: surveys the source, calls cf_encode_allocate, and writes what belongs to no band. */
    void (*plan)(cf_encode_job *job);
    /* It has one of these three. */
    cf_band_body *encode;
    cf_band_body *encode_row; /* takes one row as a band, whose index is the row's */
    void (*encode_tile)(uint8_t *tile, const float *group); /* for blocks that hold a group and its scale */
};

extern const cf_encoder cf_f32_encoder, cf_f16_encoder, cf_bf16_encoder, cf_q4_0_encoder, cf_q5_0_encoder,
    cf_q8_0_encoder, cf_soa_encoder, cf_ternary_encoder, cf_q8_row_encoder, cf_q8_2f_encoder,
    cf_q4_block_encoder, cf_q4_tiled_encoder, cf_vbit_encoder, cf_q1_encoder, cf_q1s_encoder, cf_q1t_encoder,
    cf_ladder_encoder, cf_q1g_encoder, cf_mxfp4_encoder;

cf_encode_job cf_encode_begin(cf_scope *scope, const cf_ops *ops, const cf_dtype *dtype,
                              const cf_payload *source, const cf_encoding *encoding);
/* Calls body for each band of the source. Each `stripe` consecutive bands go in order, on one thread. */
void cf_for_each_band(const cf_encode_job *job, uint64_t stripe, cf_band_body *body);
/* Makes room for the target: its least size, and `more`. */
void cf_encode_allocate(cf_encode_job *job, uint64_t more);

#endif
