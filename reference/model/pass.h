/* The forward pass's own state and parts. Activations are [tokens][width] of the table's values (math.h).
 * The reference takes one token at a time, so read `tokens` as 1; the kernels run the same code on batches.
 */
#ifndef CF_REFERENCE_MODEL_PASS_H
#define CF_REFERENCE_MODEL_PASS_H

#include "reference/model/infer.h"

typedef struct {
    size_t pairs;
    double *frequencies;
    double amplitude;
    void *cos, *sin; /* [tokens][pairs], at the current positions */
} cf_rope;

typedef struct {
    cf_scope *scope;
    const cf_math *math;
    const cf_pass_schedule *schedule;
    void *schedule_state;
    const cf_model *model;
    const cf_settings *settings;
    cf_observer observer;
    size_t visits;     /* layers times loops, or fewer if only a layer's output is wanted */
    size_t capacity;   /* in positions */
    size_t batch_size; /* the most tokens at once */
    bool may_rewind;   /* mixers must be able to forget the last token */

    void **states; /* what each visit's mixer remembers of earlier positions; NULL until it has run */
    void *draft_state;
    cf_rope global_rope, local_rope; /* the second is for sliding layers */
    void *stream, *draft_stream;     /* the residual streams: [batch_size][hidden] */

    /* Where the work stands. */
    size_t position, tokens, visit;
    const cmf_mask *mask;
} cf_pass;

/* out = weight * x */
typedef struct {
    const cf_weight *weight;
    const void *x;
    void *out;
    size_t tokens;
} cf_projection;

/* An expert that a token goes to, and the weight of its output. */
typedef struct {
    const cf_ffn *expert;
    size_t index; /* the shared expert comes after the last */
    size_t token;
    float share;
} cf_expert_choice;

/* When work is done and where its results lie, which may change their rounding and nothing else. The
 * reference's answers are in schedule.c. */
struct cf_pass_schedule {
    /* Sets the pass's batch_size and schedule_state. */
    void (*begin)(cf_pass *pass);
    /* How many to take at a time, of so many tokens of a prompt, and of so many rows of logits. */
    size_t (*prompt_batch)(const cf_pass *pass, size_t count);
    size_t (*logit_batch)(const cf_pass *pass, size_t count);

    /* Zeroed. */
    void *(*allocate)(cf_scope *scope, size_t count, size_t size);
    /* Room for a row of this width at each position. */
    void *(*new_cache)(cf_pass *pass, size_t width);
    /* Values that are not yet set, and last until free_scratch. */
    void *(*scratch)(cf_pass *pass, size_t count);
    void (*free_scratch)(cf_pass *pass);

    /* None of them reads another's output. */
    void (*project)(cf_pass *pass, const cf_projection *projections, size_t count);
    /* out[token] += share * expert(x[token]), for each choice. They are sorted by index, then by token. */
    void (*add_experts)(cf_pass *pass, void *out, const void *x, const cf_expert_choice *choices,
                        size_t count);
    /* Runs sequence[at], and the draft in sequence[at + 1] if the model agrees with it. Writes the model's
     * own choice after each, and gives how many it ran. */
    size_t (*check_draft)(cf_pass *pass, uint32_t *sequence, size_t at);
};

extern const cf_pass_schedule cf_reference_schedule;

static inline void *cf_scratch(cf_pass *pass, size_t count)
{
    return pass->schedule->scratch(pass, count);
}

/* The layer that is being visited: a looped model goes through them all more than once. */
static inline size_t cf_layer_index(const cf_pass *pass)
{
    return pass->visit % pass->settings->layers;
}

/* weights.c: whatever reads a weight, blended or not. What these give is in scratch. */
void cf_multiply_weight(cf_pass *pass, const cf_weight *weight, cf_product product);
void *cf_project(cf_pass *pass, const cf_weight *weight, const void *x, size_t tokens);
void cf_read_row(cf_pass *pass, void *out, const cf_weight *weight, uint64_t row);
void *cf_read_all(cf_pass *pass, const cf_weight *weight);
void cf_add_bias(cf_pass *pass, void *x, const cf_weight *bias);
void cf_normalise(cf_pass *pass, void *out, const void *x, size_t rows, const cf_weight *weight,
                  cf_norm_style style);
/* The same with no weight, on rows of this width. */
void cf_normalise_unweighted(cf_pass *pass, void *out, const void *x, size_t rows, size_t width);

/* prism.c: in place, on rows as wide as a weight that has a basis. */
void cf_rotate_inputs(const cf_pass *pass, const cf_weight *weight, void *x, size_t rows);
void cf_unrotate_row(const cf_pass *pass, const cf_weight *weight, void *row);

/* rope.c */
void cf_rope_prepare(cf_pass *pass);
void cf_rope_seek(cf_pass *pass);
void cf_rope_apply(const cf_pass *pass, const cf_rope *rope, void *x, size_t heads, size_t head_dim);

/* ffn.c, moe.c and resonance.c. What these give is in scratch. */
void *cf_run_neurons(cf_pass *pass, const cf_ffn *ffn, const void *x, size_t tokens);
void *cf_run_ffn(cf_pass *pass, const cf_layer *layer, const void *x);
/* The experts take x, and the router takes router_x. */
void *cf_run_moe(cf_pass *pass, const cf_moe *moe, const void *x, const void *router_x);
/* [tokens][experts]: what stands for a router's logits. */
void *cf_resonate(cf_pass *pass, const cf_moe *moe, const void *x);

/* forward.c */
cf_pass *cf_pass_new(cf_scope *scope, const cf_math *math, const cf_model *model, size_t capacity);
/* The values as f32: rounded into scratch, or they themselves if that is what they are. */
float *cf_as_floats(cf_pass *pass, const void *values, size_t count);
/* Hands the current tokens' rows to the observer. */
void cf_show(cf_pass *pass, cf_step_kind kind, const void *values, size_t width);
void cf_scale(const cf_math *math, void *x, float factor, size_t count);
/* Runs tokens that start at this position, and leaves their output in the stream. */
void cf_advance(cf_pass *pass, const uint32_t *tokens, size_t position, size_t count);
/* Follows cf_advance over the same positions, given the token that comes after each. */
void cf_advance_draft(cf_pass *pass, const uint32_t *next_tokens, size_t position, size_t count);
/* The logits of some rows of a stream, in scratch: until the next call of any of these. */
const float *cf_read_out(cf_pass *pass, cf_step_kind kind, size_t first, size_t count);
uint32_t cf_best_token(cf_pass *pass, cf_step_kind kind, size_t row);

#endif
