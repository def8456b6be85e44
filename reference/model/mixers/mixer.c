#include "reference/model/mixers/mixer.h"

const cf_mixer *const cf_mixers[CF_LAYER_KIND_COUNT] = {
    [CF_FULL_ATTENTION] = &cf_full_attention,       [CF_SLIDING_ATTENTION] = &cf_sliding_attention,
    [CF_LINEAR_ATTENTION] = &cf_delta_net,          [CF_SHORT_CONVOLUTION] = &cf_short_convolution,
    [CF_BOUNDED_ATTENTION] = &cf_bounded_attention, [CF_LATENT_ATTENTION] = &cf_latent_attention,
};
