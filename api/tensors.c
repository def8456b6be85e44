#include "api/file.h"
#include "sources/source.h"

_Static_assert((int)CF_MAX_RANK <= CONFORM_MAX_RANK, "a shape must fit the caller's array");

enum { CHUNK = 1 << 18 }; /* elements that one thread decodes at a time */

const conform_tensor *conform_tensors(const conform_file *file, size_t *count)
{
    *count = file->container->tensors.count;
    return file->tensors;
}

const conform_tensor *conform_find_tensor(const conform_file *file, const char *name)
{
    const cf_tensor *const found = cf_tensors_find(&file->container->tensors, name);

    return found ? &file->tensors[found - file->container->tensors.items] : NULL;
}

/* NULL if it is not one of the file's. */
static const cf_tensor *own_tensor(const conform_file *file, const conform_tensor *tensor)
{
    const size_t index = ((uintptr_t)tensor - (uintptr_t)file->tensors) / sizeof *tensor;

    return index < file->container->tensors.count ? &file->container->tensors.items[index] : NULL;
}

uint32_t conform_shape(const conform_file *file, const conform_tensor *tensor,
                       uint64_t shape[CONFORM_MAX_RANK])
{
    const cf_tensor *const own = own_tensor(file, tensor);

    if (!own)
        return 0;
    cf_source_shape(&(cf_source){.format = file->container->format, .container = file->container}, own,
                    shape);
    return own->rank;
}

const float *conform_stored_floats(const conform_file *file, const conform_tensor *tensor)
{
    const cf_tensor *const own = own_tensor(file, tensor);
    const bool is_f32 = own && own->payload.is_decodable &&
                        (own->payload.dtype == &p64_f32 || own->payload.dtype == &cmf_f32);

    return is_f32 && (uintptr_t)tensor->data % sizeof(float) == 0 ? tensor->data : NULL;
}

typedef struct {
    const cf_ops *ops;
    const cf_tensor *tensor;
    uint64_t first, count;
    float *out;
} decoding;

static void decode_chunk(void *arg, size_t index, int thread)
{
    const decoding *const job = arg;
    const uint64_t done = index * CHUNK;

    (void)thread;
    job->ops->decode(job->ops, job->out + done, &job->tensor->payload, job->first + done,
                     cf_min(CHUNK, job->count - done));
}

static void decode(cf_scope *unused, void *arg)
{
    decoding *const job = arg;
    const cf_tensor *const tensor = job->tensor;

    (void)unused;
    if (!tensor)
        cf_fail(CF_USAGE, "the tensor is not one of this file's");
    cf_payload_require_decodable(&tensor->payload, tensor->name);
    if (cf_add(job->first, job->count) > cf_tensor_elements(tensor))
        cf_fail(CF_USAGE, "%s has only %" PRIu64 " elements", tensor->name, cf_tensor_elements(tensor));
    job->ops->for_each(job->ops, cf_ceil_div(job->count, CHUNK), decode_chunk, job);
}

conform_status conform_decode(const conform_file *file, const conform_tensor *tensor, uint64_t first,
                              uint64_t count, float *out, conform_error *error)
{
    return cf_api_call(decode, &(decoding){&file->ops, own_tensor(file, tensor), first, count, out}, NULL,
                       error);
}
