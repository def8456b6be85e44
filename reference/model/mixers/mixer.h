/* A mixer is the half of a layer that lets a token see earlier ones. Each is one row, in a file of its own.
 */
#ifndef CF_REFERENCE_MODEL_MIXERS_MIXER_H
#define CF_REFERENCE_MODEL_MIXERS_MIXER_H

#include "reference/model/binder.h"
#include "reference/model/pass.h"

typedef struct {
    /* Finds its weights under the binder's prefix, and sets the layer's mixer_width. shape is what the header
     * says of this layer's attention heads. */
    void (*bind)(cf_binder *binder, cf_layer *layer, cf_head_shape shape);
    /* What one visit to the layer remembers, before any token. */
    void *(*new_state)(cf_pass *pass, const cf_layer *layer);
    /* Takes the pass's current tokens into the state. x and the result, which is in scratch, are
     * [tokens][hidden]. */
    void *(*run)(cf_pass *pass, const cf_layer *layer, void *state, const void *x);
    /* CMF §2.1 rolls a rejected draft back. This forgets the last token of a run that had may_rewind.
     * NULL if the next token simply overwrites it. */
    void (*rewind)(void *state);
} cf_mixer;

extern const cf_mixer cf_full_attention, cf_sliding_attention, cf_delta_net, cf_short_convolution,
    cf_bounded_attention, cf_latent_attention;

/* By the layer's kind, which comes from its tag in layer_types (CMF §2). */
extern const cf_mixer *const cf_mixers[CF_LAYER_KIND_COUNT];

#endif
