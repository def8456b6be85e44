/* The bytes of one tensor of a file that is being written. */
#ifndef CF_PRODUCER_RECODE_H
#define CF_PRODUCER_RECODE_H

#include "producer/encode/encode.h"
#include "sources/view.h"

typedef struct {
    cf_view view;
    const cf_dtype *dtype; /* to be written as */
    cf_encoding encoding;
} cf_new_tensor;

/* A CMF tensor as it stands. */
static inline cf_new_tensor cf_copy_of(const cf_tensor *tensor)
{
    return (cf_new_tensor){.view = cf_view_of(tensor), .dtype = tensor->payload.dtype};
}

/* Copies the stored bytes where they will do, and otherwise decodes and encodes. Fails rather than let a
 * finite value become infinite. */
cf_span cf_recode(cf_scope *scope, const cf_ops *ops, const cf_new_tensor *tensor);
/* What a writer needs to know of it: all but its payload's data, and the size is only an estimate if
 * it depends on the values. */
cf_tensor cf_new_tensor_describe(const cf_new_tensor *tensor);

/* The dtype that a tensor gets in a CMF file that is to be `wanted`: f16 for vectors, routers and other
 * small tensors (§3.2), and q8_2f for a matrix whose shape does not suit it (§11). */
const cf_dtype *cf_cmf_dtype_for(const cf_view *view, const cf_dtype *wanted);
/* The same for a person's choice, where NULL and f32 lose no precision. */
const cf_dtype *cf_cmf_dtype_chosen(const cf_ops *ops, const cf_view *view, const cf_dtype *wanted);
/* For a name that a person typed: a dtype that we can encode, by the spec's name or upstream's. */
const cf_dtype *cf_dtype_named(cf_scope *scope, cf_dtype_family family, const char *name);

static inline const cf_dtype *cf_cmf_dtype_named(cf_scope *scope, const char *name)
{
    return cf_dtype_named(scope, CF_DTYPES_CMF, name);
}

#endif
