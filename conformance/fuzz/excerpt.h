#ifndef CF_CONFORMANCE_FUZZ_EXCERPT_H
#define CF_CONFORMANCE_FUZZ_EXCERPT_H

#include "reference/container.h"

/* An accepted file written anew, in the usual layout and with the smallest pages, holding `count` of its
 * tensors from `first` on. Its extras are the tokenizer, masks and index. */
cf_span cf_excerpt(cf_scope *scope, const cf_ops *ops, const cf_container *file, size_t first, size_t count,
                   bool keeps_extras);

#endif
