/* Running a model: logits, greedy continuation, and the choice of a skill. */
#ifndef CF_REFERENCE_MODEL_INFER_H
#define CF_REFERENCE_MODEL_INFER_H

#include "reference/model/model.h"

/* In the order in which they happen. A layer has only those that its operators call for. */
typedef enum {
    CF_STEP_EMBEDDING,
    CF_STEP_MIXER_NORM,
    CF_STEP_Q_LATENT,
    CF_STEP_KV_LATENT,
    CF_STEP_Q,
    CF_STEP_K,
    CF_STEP_V,
    CF_STEP_V_NORM,
    CF_STEP_Q_NORM,
    CF_STEP_K_NORM,
    CF_STEP_Q_ROPE,
    CF_STEP_K_ROPE,
    CF_STEP_LATE_Q_NORM,
    CF_STEP_LATE_K_NORM,
    CF_STEP_LINEAR_QKV,
    CF_STEP_CONVOLUTION,
    CF_STEP_ATTENTION, /* or the delta rule: every head's output, before any gate or mask */
    CF_STEP_GATED,
    CF_STEP_MIXER,
    CF_STEP_MIXER_RESIDUAL,
    CF_STEP_FFN_NORM,
    CF_STEP_EXPERT_SHARES, /* a column for each expert: 0 unless it was chosen */
    CF_STEP_NEURONS,
    CF_STEP_FFN,
    CF_STEP_LAYER_OUTPUT,
    CF_STEP_FINAL_NORM,
    CF_STEP_LOGITS,
    CF_STEP_DRAFT_LOGITS, /* MTP: row p is its guess at token p + 2 */
} cf_step_kind;

/* Some rows of one step's output. They come in order of position, and last only as long as the call. */
typedef struct {
    cf_step_kind kind;
    size_t visit; /* pass * layers + layer */
    size_t position, rows, width;
    const float *values;
} cf_step_rows;

typedef struct {
    void (*see)(void *arg, const cf_step_rows *step); /* or NULL */
    void *arg;
} cf_observer;

typedef struct {
    const float *last_logits; /* after the given tokens */
    uint32_t *added;          /* a stop id that ended them is the last */
    size_t added_count;
    size_t drafts, accepted_drafts;
} cf_inferred;

/* Is told of each token that is added, as soon as it is known. */
typedef struct {
    void (*hear)(void *arg, const cf_inferred *so_far); /* or NULL */
    void *arg;
} cf_listener;

typedef struct {
    const uint32_t *tokens; /* from position 0 */
    size_t count;
    cf_observer observer; /* of these tokens, not of the continuation */
    bool wants_all_logits;
    bool wants_drafts;

    size_t max_new; /* how many tokens to add, greedily */
    const uint64_t *stops;
    size_t stop_count;
    bool speculates; /* with the MTP head, which never changes the result */
    cf_listener listener;
} cf_inference;

bool cf_is_stop(const cf_inference *job, uint32_t token);
/* Fails on no tokens, an id out of range, or a call for an MTP head that the model lacks. */
void cf_require_feasible(const cf_model *model, const cf_inference *job);
/* Memory is the caches and one batch's activations. */
cf_inferred cf_infer(cf_scope *scope, const cf_math *math, const cf_model *model, const cf_inference *job);

/* Writes logits[count][vocab]. */
void cf_logits_into(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                    size_t count, float *logits);
/* For short inputs: [count][vocab], and the MTP head's [count - 1][vocab]. */
float *cf_logits(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                 size_t count);
float *cf_draft_logits(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                       size_t count);

/* Ties go to the lowest index. */
size_t cf_argmax(const float *values, size_t count);

/* CMF §9's phi for each of the first `visits` layers: [visits][hidden], the mean of its output from position
 * `first` on. */
float *cf_mean_outputs(cf_scope *scope, const cf_math *math, const cf_model *model, const uint32_t *tokens,
                       size_t first, size_t count, size_t visits);

#endif
