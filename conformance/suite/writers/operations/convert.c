/* A GGUF file, or the safetensors file of a Hugging Face folder, becomes a file of the request's format,
 * which must pass `check --source`. `dtype` is that of the FFN's matrices at least; without it, P64 keeps
 * every byte. */
#include "producer/convert.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/writers/output.h"
#include "sources/hf/safetensors.h"
#include "validator/diff/bounds.h"
#include "validator/parity.h"

#include <math.h>

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_format format = cf_format_named(cf_request_text(request, "format"));
    const cf_source *const source =
        cf_source_open(scope, ops, cf_request_text(request, "file"), CF_DEPTH_VERIFY);

    (void)reply;
    cf_convert(scope, ops, source, format, cf_request_text(request, "out"),
               &(cf_conversion){.dtype = cf_json_text(request, "dtype")});
}

static bool holds_dtype(const cf_container *written, const char *name)
{
    const cf_dtype *const dtype = cf_format_dtype(written->format, name);

    for (size_t i = 0; i < written->tensors.count; i++)
        if (written->tensors.items[i].payload.dtype == dtype && written->tensors.items[i].rank == 2)
            return true;
    return false;
}

static void require_source_dtypes(const cf_trial *trial, const cf_container *written)
{
    cf_report *const report = cf_report_new(trial->scope, written->path);

    cf_check_parity(trial->scope, report, trial->ops, written, trial->file);
    if (report->raised[P64_PARITY_RECODED] > 0)
        cf_fail(CF_INVALID, "it changed the dtype of a tensor, and was asked to preserve the bytes");
}

/* Parity allows more error than rounding lo and step late brings, so §3.2's rule is checked by
 * itself: no other nibble may lie nearer to the source, beyond what f32 leaves open. */
static void require_nearest_nibbles(const cf_trial *trial, const cf_tensor *tensor, const cf_tensor *source)
{
    const uint64_t count = cf_tensor_elements(tensor);
    float *const stored = CF_NEW(trial->scope, float, 3 * count);
    float *const wanted = stored + count;
    float *const bounds = wanted + count;

    trial->ops->decode(trial->ops, stored, &tensor->payload, 0, count);
    trial->ops->decode(trial->ops, wanted, &source->payload, 0, count);
    cf_error_bounds(trial->ops, bounds, &tensor->payload, wanted, 0, count, source->payload.dtype);
    for (uint64_t i = 0; i < count; i++)
        if (fabsf(stored[i] - wanted[i]) > bounds[i] * (0.5005f / CF_HALF_STEP))
            cf_fail(CF_INVALID,
                    "element %" PRIu64 " of %s is not the nearest that its stored scale allows (%s)", i,
                    tensor->name, cf_clauses[CMF_LADDER_ROUNDING].id);
}

static void require_rounding_first(const cf_trial *trial, const cf_container *written)
{
    const cf_tensors source = safetensors_open(trial->scope, trial->file);

    for (size_t i = 0; i < source.count; i++) {
        const cf_tensor *const tensor = cf_tensors_find(&written->tensors, source.items[i].name);

        if (tensor && tensor->payload.dtype == &cmf_q4tp)
            require_nearest_nibbles(trial, tensor, &source.items[i]);
    }
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_container *const written = cf_written_file(trial, trial->out, trial->file);
    const char *const dtype = cf_json_text(trial->request, "dtype");

    (void)reply;
    if (!dtype && strcmp(cf_request_text(trial->request, "source_format"), "gguf") == 0)
        require_source_dtypes(trial, written);
    if (dtype && strcmp(dtype, cmf_q4tp.name) == 0)
        require_rounding_first(trial, written);
    if (!dtype || holds_dtype(written, dtype))
        return true;
    /* No spec says which tensors a converter must quantise. */
    *mismatch = (cf_mismatch){.expected = cf_sprintf(trial->scope, "matrices of %s", dtype),
                              .happened = "a sound file, but of other dtypes",
                              .lacks_feature = true};
    return false;
}

const cf_operation cf_operation_convert = {
    .name = "convert", .out_name = "out", .serve = serve, .judge = judge};
