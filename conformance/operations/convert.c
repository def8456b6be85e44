/* A GGUF file, or the safetensors file of a Hugging Face folder, becomes a file of the request's format,
 * which must pass `check --source`. `dtype` is that of the FFN's matrices at least; without it, P64 keeps
 * every byte. */
#include "producer/convert.h"
#include "base/text.h"
#include "conformance/case.h"
#include "conformance/writer/output.h"
#include "validator/parity.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const bool is_p64 = strcmp(cf_request_text(request, "format"), "p64") == 0;
    const cf_source *const source =
        cf_source_open(scope, ops, cf_request_text(request, "file"), CF_DEPTH_VERIFY);

    (void)reply;
    (is_p64 ? cf_convert_to_p64
            : cf_convert_to_cmf)(scope, ops, source, cf_request_text(request, "out"),
                                 &(cf_conversion){.dtype = cf_json_text(request, "dtype")});
}

static bool holds_dtype(const cf_container *written, const char *name)
{
    const cf_dtype *const dtype = cf_dtype_by_name(written->cmf ? CF_DTYPES_CMF : CF_DTYPES_P64, name);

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

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_container *const written = cf_written_file(trial, trial->out, trial->file);
    const char *const dtype = cf_json_text(trial->request, "dtype");

    (void)reply;
    if (!dtype && strcmp(cf_request_text(trial->request, "source_format"), "gguf") == 0)
        require_source_dtypes(trial, written);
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
