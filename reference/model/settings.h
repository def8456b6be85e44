/* A model's hyperparameters, whichever file they came from. The readers report what is malformed, and name
 * whatever changes the maths in a way that we do not implement: see cf_require_runnable. */
#ifndef CF_REFERENCE_MODEL_SETTINGS_H
#define CF_REFERENCE_MODEL_SETTINGS_H

#include "base/json.h"
#include "reference/container.h"
#include "reference/math.h"

typedef enum {
    CF_FULL_ATTENTION,
    CF_SLIDING_ATTENTION,
    CF_LINEAR_ATTENTION,
    CF_SHORT_CONVOLUTION,
    CF_BOUNDED_ATTENTION,
    CF_LATENT_ATTENTION, /* no tag says this: it is what full attention becomes, given latent.kv_rank */
    CF_LAYER_KIND_COUNT
} cf_layer_kind;
typedef enum { CF_NORM_PLAIN, CF_NORM_PLUS_ONE } cf_norm_style; /* CMF's "qwen" and "gemma" */
typedef enum { CF_ROPE_HALF, CF_ROPE_ADJACENT } cf_rope_pairing;

typedef struct {
    const double *items;
    size_t count;
} cf_numbers;

/* Start from cf_settings_default. Where a comment says "or 0", zero means that the feature is off. */
typedef struct {
    const char *name; /* the family, which the pass never reads */
    uint64_t hidden, intermediate, layers, vocab, max_positions;
    const cf_layer_kind *layer_kinds; /* one for each layer, or NULL for full attention throughout */
    bool ties_embeddings;
    double rms_eps;
    cf_norm_style norm_style;
    cf_activation activation;
    double embed_multiplier, logit_multiplier;
    double logit_cap; /* or 0 */
    uint64_t loops;
    bool norms_between_loops;
    bool rounds_rotated_inputs; /* to f16: see cf_rotated_basis */

    uint64_t heads, kv_heads, head_dim;
    cf_numbers heads_by_layer;       /* or empty */
    double query_scalar;             /* scores are divided by its root; or 0, for head_dim */
    double score_cap;                /* or 0 */
    uint64_t window, window_pattern; /* or 0. All but each pattern-th layer have the window */
    cf_numbers kv_heads_by_layer;    /* or empty */
    uint64_t value_dim;              /* of a V head; or 0, for head_dim */
    bool norms_values;               /* each V head, with no weight */
    bool norms_after_rope;           /* q_norm and k_norm */
    bool gates_by_sigmoid;           /* g_proj, in place of softplus. CMF says so only by arch_name */

    struct {
        uint64_t head_dim, kv_heads; /* or 0, for the same */
        double turning_fraction;     /* or 0. RoPE pairs the whole head, but only this many pairs turn */
    } global;                        /* Gemma 4's layers without a window */
    struct {
        uint64_t kv_rank; /* or 0 */
        uint64_t q_rank;  /* or 0, for a plain q_proj */
        uint64_t rope_dim, plain_dim, value_dim;
        bool skips_rope;
    } latent; /* DeepSeek's attention, which ignores head_dim and kv_heads */
    struct {
        uint64_t window, sinks;
        cf_numbers windows_by_kv_head; /* or empty */
    } bounded;

    struct {
        cf_rope_pairing pairing; /* CMF cannot store this: it is always half */
        double theta, fraction;
        double local_theta, local_fraction; /* of windowed layers; or 0, for the same */
        cf_numbers divisors;                /* one for each frequency, or empty */
        double position_scale;              /* divides positions; CMF stores it as divisors */
    } rope;
    struct {
        double factor; /* or 0 */
        uint64_t original_positions;
        double beta_fast, beta_slow, amplitude;
        double score_growth; /* or 0. DeepSeek's mscale_all_dim, for latent attention only */
    } yarn;
    struct {
        uint64_t value_heads; /* or 0 */
        uint64_t key_heads, key_dim, value_dim, conv_width;
    } linear; /* GatedDeltaNet; a short convolution has only conv_width */
    struct {
        uint64_t experts; /* or 0 */
        uint64_t top_k, intermediate, shared_intermediate;
        bool renormalises, uses_sigmoid, uses_resonance;
        double scale;
    } moe;
    struct {
        uint64_t layers; /* or 0 */
        bool shares_head, shares_embedding;
    } mtp;
} cf_settings;

cf_settings cf_settings_default(void);

/* Reports settings that are out of range or at odds, and gives whether there are none. */
bool cf_settings_check(cf_report *report, const cf_settings *settings);

/* The index of the MTP head's layer, which has full attention. */
#define CF_DRAFT_LAYER UINT64_MAX

/* Of one layer's softmax attention. Queries and keys have head_dim elements, and values value_dim. */
typedef struct {
    uint64_t heads, kv_heads, head_dim, value_dim;
} cf_head_shape;

/* Of settings that have passed cf_settings_check. */
cf_head_shape cf_head_shape_of(const cf_settings *settings, uint64_t layer);
/* By its tag, the pattern, and whether attention is latent. */
cf_layer_kind cf_layer_kind_of(const cf_settings *settings, uint64_t layer);
/* By its tags alone. */
bool cf_has_layer_kind(const cf_settings *settings, cf_layer_kind kind);
/* How many leading elements of a head rotate. */
uint64_t cf_rotary_dims(uint64_t head_dim, double fraction);
/* That number in layers without a window, and in sliding ones. */
uint64_t cf_global_rotary_dims(const cf_settings *settings);
uint64_t cf_local_rotary_dims(const cf_settings *settings);

/* CF_OK unless a finding keeps the model from running: then CF_UNSUPPORTED if the model needs what we lack,
 * and otherwise CF_INVALID. */
cf_status cf_obstacle_status(const cf_report *report);
bool cf_report_is_runnable(const cf_report *report);
/* The first few obstacles, causes before their symptoms. */
const char *cf_obstacles_text(const cf_report *report);
/* Fails the job with that status, and the first few such findings. */
void cf_require_runnable(const cf_report *report);

#endif
