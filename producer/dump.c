#include "producer/dump.h"

#include "base/npy.h"
#include "sources/source.h"

enum { CHUNK = 1 << 16 }; /* elements: they are still in cache when they are written */

void cf_dump_values(cf_scope *scope, const cf_ops *ops, const cf_tensor *tensor, cf_output *out)
{
    const uint64_t elements = cf_tensor_elements(tensor);
    float *const values = cf_alloc_aligned(scope, cf_min(CHUNK, elements), sizeof *values);

    cf_payload_require_decodable(&tensor->payload, tensor->name);
    for (uint64_t first = 0; first < elements; first += CHUNK) {
        const uint64_t count = cf_min(CHUNK, elements - first);

        ops->decode(ops, values, &tensor->payload, first, count);
        cf_output_append(out, (cf_span){(const uint8_t *)values, count * sizeof *values});
    }
}

void cf_dump(cf_scope *scope, const cf_ops *ops, const char *model_path, const char *name,
             const char *out_path)
{
    const cf_source *const model = cf_source_open(scope, ops, model_path, CF_DEPTH_OPEN);
    const cf_tensor *const tensor = cf_tensors_require(scope, &model->tensors, name);
    uint64_t shape[CF_MAX_RANK];

    cf_payload_require_decodable(&tensor->payload, name);
    /* In some formats, opening checks no tensor's checksum. */
    if (model->container && cf_format_row_of(model->format)->least_depth == CF_DEPTH_LAYOUT &&
        cf_format_checksum(model->format, ops, cf_tensor_bytes(tensor)) != tensor->checksum)
        cf_fail(CF_INVALID, "%s: %s is damaged: its bytes do not match its hash", model_path, name);
    cf_source_shape(model, tensor, shape);

    cf_output *const out = cf_array_begin(scope, out_path, shape, tensor->rank);
    cf_dump_values(scope, ops, tensor, out);
    cf_output_commit(out);
}
