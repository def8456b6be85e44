#include "conformance/fuzz/excerpt.h"

#include "producer/write/cmf.h"
#include "producer/write/p64.h"

cf_span cf_excerpt(cf_scope *scope, const cf_ops *ops, const cf_container *file, size_t first, size_t count,
                   bool keeps_extras)
{
    const cf_tensor *const tensors = count > 0 ? &file->tensors.items[first] : NULL;
    cf_buffer bytes = {.scope = scope};

    if (file->p64) {
        p64_plan plan = {.flags = file->p64->flags,
                         .page_size = P64_MIN_PAGE,
                         .hparams = file->p64->hparams,
                         .tensors = tensors,
                         .entries = count > 0 ? &file->p64->entries[first] : NULL,
                         .count = count};

        if (keeps_extras && file->p64->tokenizer)
            plan.tokenizer = q42t_write(scope, file->p64->tokenizer);
        p64_write(scope, ops, cf_output_memory(&bytes), &plan);
    } else {
        cmf_plan plan = {.header = file->cmf->header, .tensors = tensors, .count = count};

        if (keeps_extras) {
            plan.masks = file->cmf->contents[CMF_MASKS];
            plan.vocab = file->cmf->contents[CMF_VOCAB];
            plan.index = file->cmf->contents[CMF_INDEX];
        }
        cmf_write(scope, ops, cf_output_memory(&bytes), &plan);
    }
    return cf_buffer_span(&bytes);
}
