/* What every kind of softmax attention does with its heads. The shape is the layer's own: see cf_head_shape.
 */
#ifndef CF_REFERENCE_MODEL_MIXERS_HEADS_H
#define CF_REFERENCE_MODEL_MIXERS_HEADS_H

#include "reference/model/mixers/mixer.h"

/* The keys are [capacity][kv_heads][head_dim], and the values [capacity][kv_heads][value_dim]. */
typedef struct {
    void *keys, *values;
} cf_kv_cache;

/* Those of the current tokens. q is in scratch, and k and v are at their places in the cache. */
typedef struct {
    void *q, *k, *v;
} cf_qkv;

/* Binds q_proj, k_proj, v_proj and o_proj, given the layer's shape and has_sigmoid_gate. */
void cf_bind_projections(cf_binder *binder, cf_layer *layer);
void *cf_new_kv_cache(cf_pass *pass, const cf_layer *layer);

/* They are not yet set. */
cf_qkv cf_place_qkv(cf_pass *pass, const cf_attention_weights *w, const cf_kv_cache *cache);
void cf_show_qkv(cf_pass *pass, const cf_attention_weights *w, cf_qkv heads);
cf_qkv cf_project_qkv(cf_pass *pass, const cf_attention_weights *w, const cf_kv_cache *cache, const void *x);
void cf_rotate_qk(cf_pass *pass, const cf_rope *rope, cf_head_shape shape, cf_qkv heads);

/* The job of these queries over all the cache, with room for its results. */
cf_attention cf_attention_job(cf_pass *pass, cf_head_shape shape, const cf_kv_cache *cache, const void *q);
/* Widens one head's softmax by terms whose exponentials add up to e^log_total. `head` counts through every
 * token's heads. `mean` is those terms' own weighted mean of their values, or NULL for zeros. */
void cf_widen_softmax(const cf_math *math, const cf_attention *done, size_t head, double log_total,
                      const void *mean);
/* Applies any mask, and then o_proj. */
void *cf_join_heads(cf_pass *pass, const cf_attention_weights *w, void *attended);

#endif
