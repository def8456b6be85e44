/* Tensors as any of the four formats describes them. */
#ifndef CF_REFERENCE_TENSOR_H
#define CF_REFERENCE_TENSOR_H

#include "reference/codecs/dtype.h"

enum { CF_MAX_RANK = 6 };

typedef struct {
    const char *name;
    uint32_t dtype_id, rank;    /* as stored */
    uint64_t dims[CF_MAX_RANK]; /* as stored, in the file's own order */
    cf_payload payload;         /* its data is NULL unless the file was accepted */
    uint64_t record, offset;    /* where the descriptor and the payload lie in their file */
    uint64_t checksum;          /* as stored */
    bool is_in_file;            /* the payload lies inside the file, whatever else is wrong */
    bool is_damaged;            /* its checksum was found not to match */
    bool is_alias;              /* its bytes are read for another tensor, so its values are not scanned */
} cf_tensor;

typedef struct {
    cf_tensor *items; /* in stored order */
    size_t count;
    const cf_tensor **by_name; /* sorted by cf_tensors_index; equal names stay in stored order */
} cf_tensors;

typedef enum { CF_LAST_DIM_FASTEST, CF_FIRST_DIM_FASTEST } cf_dim_order;

/* Fills the payload's rank, rows and cols from the tensor's dims. Rank 0 is one element. */
void cf_tensor_set_matrix(cf_tensor *tensor, cf_dim_order order);
/* "[4096, 1024]", as stored. */
char *cf_tensor_shape_text(cf_scope *scope, const cf_tensor *tensor);

static inline cf_span cf_tensor_bytes(const cf_tensor *tensor)
{
    return (cf_span){tensor->payload.data, tensor->payload.size};
}

static inline uint64_t cf_tensor_elements(const cf_tensor *tensor)
{
    return cf_mul(tensor->payload.rows, tensor->payload.cols);
}

static inline cf_range cf_tensor_range(const cf_tensor *tensor)
{
    return (cf_range){tensor->offset, tensor->payload.size};
}

/* A field of the tensor's descriptor. */
static inline cf_place cf_tensor_field(const cf_tensor *tensor, uint64_t field_offset, const char *field)
{
    return (cf_place){tensor->record + field_offset, field, tensor->name};
}

/* Those that are in the file and not empty, by offset, then size, then stored order. */
cf_tensor **cf_tensors_by_offset(cf_scope *scope, const cf_tensors *tensors, size_t *count);

void cf_tensors_index(cf_scope *scope, cf_tensors *tensors);
/* The position in by_name of the first name that is not below this one: names with a prefix start there. */
size_t cf_tensors_lower_bound(const cf_tensors *tensors, const char *name);
/* NULL if there is none. */
const cf_tensor *cf_tensors_find(const cf_tensors *tensors, const char *name);
/* For a name that a person typed: fails with the nearest match. */
const cf_tensor *cf_tensors_require(cf_scope *scope, const cf_tensors *tensors, const char *name);

#endif
