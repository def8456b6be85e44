/* How large the fast engine's batches are, and where their activations and the caches lie. */
#ifndef CF_KERNELS_WORKSPACE_H
#define CF_KERNELS_WORKSPACE_H

#include "reference/model/pass.h"

typedef struct {
    size_t batch_size; /* the most tokens at once */
    size_t logit_rows; /* and the most rows of logits */
    float *scratch;    /* one block, which every branch uses from its start */
    size_t scratch_size, scratch_used;
    cf_scope *loose; /* scratch that is not in that block */
    float *cache;    /* a block whose first cache_left floats are still free */
    size_t cache_left;
} cf_workspace;

cf_workspace cf_workspace_for(const cf_pass *pass);
float *cf_workspace_scratch(cf_workspace *space, size_t count);
void cf_workspace_free_scratch(cf_workspace *space, const cf_pass *pass);
float *cf_workspace_cache(cf_workspace *space, const cf_pass *pass, size_t width);

#endif
