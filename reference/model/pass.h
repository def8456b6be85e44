/* The forward pass's own state and parts. Activations are [tokens][width], for one batch of tokens. */
#ifndef CF_REFERENCE_MODEL_PASS_H
#define CF_REFERENCE_MODEL_PASS_H

#include "kernels/opening.h"
#include "reference/model/infer.h"

/* What one visit to a layer remembers of earlier positions. */
typedef struct {
    float *keys, *values;         /* attention: [capacity][kv_heads][head_dim] */
    float *state, *earlier_state; /* GatedDeltaNet: now, and one token ago */
} cf_memory;

typedef struct {
    size_t pairs;
    double *frequencies, amplitude;
    float *cos, *sin; /* [tokens][pairs], for the current batch */
} cf_rope;

typedef struct {
    cf_scope *scope;
    float *data;
    size_t size;
} cf_slot;

typedef struct {
    cf_scope *scope;
    const cf_math *math;
    const cf_model *model;
    const cf_settings *settings;
    cf_observer observer;
    size_t visits;     /* how many are run: all, unless only a layer's output is wanted */
    size_t capacity;   /* in positions */
    size_t batch_size; /* the most tokens at once */
    bool may_rewind;   /* keep what it takes to forget a batch's last token */

    cf_memory *memories, draft_memory;
    float *cache; /* a block whose first cache_left floats are still free */
    size_t cache_left;
    cf_rope global_rope, local_rope;
    float *stream, *draft_stream; /* the residual streams: [batch_size][hidden] */
    cf_slot *slots;               /* scratch, which is kept from one layer to the next */
    size_t slot_count, slots_taken;

    /* Where the work stands. */
    size_t position, tokens, visit;
    const cmf_mask *mask;
    cf_opening opening;
} cf_pass;

/* pass.c */
cf_pass *cf_pass_new(cf_scope *scope, const cf_math *math, const cf_model *model, size_t capacity);
/* Floats with no set value, which last until slots_taken is lowered again. */
float *cf_scratch(cf_pass *pass, size_t count);
/* Room for a row of this width at each position. */
float *cf_cache_new(cf_pass *pass, size_t width);
void cf_show(const cf_pass *pass, cf_step_kind kind, const float *values, size_t width);

/* The row of the mask's heads and experts. */
static inline size_t cf_layer_index(const cf_pass *pass)
{
    return pass->visit % pass->settings->layers;
}

/* weights.c: whatever reads a weight, blended or not. */
typedef struct {
    const cf_weight *weight; /* skipped if absent */
    const float *x;
    float *out;
    size_t tokens;
    bool is_selection; /* its rows are only some of the batch's tokens */
} cf_projection;

void cf_project(cf_pass *pass, const cf_projection *projections, size_t count);
/* One of them, for the batch, into scratch. */
float *cf_project_one(cf_pass *pass, const cf_weight *weight, const float *x);
void cf_read_row(cf_pass *pass, float *out, const cf_weight *weight, uint64_t row);
/* A whole small weight, into scratch. */
float *cf_read_all(cf_pass *pass, const cf_weight *weight);
void cf_add_bias(cf_pass *pass, float *x, const cf_weight *bias);
void cf_normalise(cf_pass *pass, float *out, const float *x, size_t rows, const cf_weight *weight,
                  cf_norm_style style);

/* rope.c */
void cf_rope_prepare(cf_pass *pass);
void cf_rope_seek(cf_pass *pass);
void cf_rope_apply(const cf_pass *pass, float *x, size_t heads, cf_layer_kind kind);

/* The mixers and the feed-forward networks each give their output in scratch. */
float *cf_run_attention(cf_pass *pass, const cf_layer *layer, cf_memory *memory, const float *x);
float *cf_run_delta_net(cf_pass *pass, const cf_delta_net_weights *weights, cf_memory *memory,
                        const float *x);
float *cf_run_ffn(cf_pass *pass, const cf_ffn *ffn, const float *x);
float *cf_run_moe(cf_pass *pass, const cf_moe *moe, const float *x);
float cf_softplus(float x);

/* forward.c. These two run a batch that starts at this position, and leave its output in their stream. */
void cf_advance(cf_pass *pass, const uint32_t *tokens, size_t position, size_t count);
/* Follows cf_advance over the same positions, given the token that comes after each. */
void cf_advance_draft(cf_pass *pass, const uint32_t *next_tokens, size_t position, size_t count);
/* Undoes the last token of the last cf_advance. */
void cf_rewind(cf_pass *pass);
/* The logits of some of the batch's rows, in scratch: until the next call of any of these. */
const float *cf_read_out(cf_pass *pass, cf_step_kind kind, size_t first, size_t count);

#endif
