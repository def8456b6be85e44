/* One tensor's values, as f32 in stored order. A case leaves the tensor as the trial's `expected`. */
#include "base/text.h"
#include "conformance/suite/dtypes/answer.h"
#include "conformance/suite/dtypes/mistakes.h"
#include "conformance/suite/operation.h"
#include "producer/dump.h"
#include "reference/codecs/codec.h"

enum { SHOWN_BYTES = 36 };

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_container *const file = cf_request_container(scope, ops, request, reply, CF_DEPTH_OPEN);
    const cf_tensor *const tensor =
        cf_tensors_require(scope, &file->tensors, cf_request_text(request, "tensor"));
    cf_output *const out = cf_output_scratch(scope, cf_request_text(request, "out"));

    cf_dump_values(scope, ops, tensor, out);
    cf_output_commit_unsynced(out);
}

/* Where the block that holds an element lies in its payload. */
static cf_range block_range(const cf_payload *payload, uint64_t element)
{
    const cf_dtype *const dtype = payload->dtype;
    const uint64_t row = element / payload->cols;

    if (payload->row_starts) {
        const uint64_t size = payload->data[row] * (uint64_t)CF_GROUP / 8;
        return (cf_range){payload->row_starts[row] + element % payload->cols / CF_GROUP * size, size};
    }
    return (cf_range){(dtype == &p64_ternary ? CF_TERNARY_DIGITS_AT : 0) +
                          cf_block_of(payload, element) * dtype->block_bytes,
                      dtype->block_bytes};
}

static const char *bytes_text(cf_scope *scope, const cf_payload *payload, cf_range range)
{
    const cf_span shown = {payload->data + range.offset, cf_min(range.size, SHOWN_BYTES)};

    return cf_sprintf(scope, "%s%s at byte %" PRIu64, cf_hex(scope, shown),
                      range.size > SHOWN_BYTES ? "..." : "", range.offset);
}

static const char *source_text(cf_scope *scope, const cf_payload *payload, uint64_t element)
{
    const cf_dtype *const dtype = payload->dtype;
    const char *const block = bytes_text(scope, payload, block_range(payload, element));

    if (!dtype->is_quantised)
        return cf_sprintf(scope, "stored as %s of the payload", block);

    const cf_half_run run = dtype->halves(payload, element, 1).runs[0];
    const cf_range scale = run.kind == CF_HALF_UPPER
                               ? (cf_range){0, sizeof(float)}
                               : (cf_range){run.offset, dtype->scale_count ? 2 * run.width : run.stride};
    return cf_sprintf(scope, "from block %" PRIu64 ": %s of the payload, scaled by %s",
                      cf_block_of(payload, element), block, bytes_text(scope, payload, scale));
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_payload *const payload = &((const cf_tensor *)trial->expected)->payload;
    const uint64_t count = cf_payload_elements(payload);
    uint64_t first = 0;

    (void)reply;
    const float *const given = cf_trial_read_floats(trial, count);
    const float *const right = cf_decode_all(trial->scope, payload);
    const uint64_t wrong = cf_count_wrong(payload, right, given, &first);
    mismatch->expected =
        cf_sprintf(trial->scope, "element %" PRIu64 " (row %" PRIu64 ", column %" PRIu64 ") is %.9g, %s",
                   first, first / payload->cols, first % payload->cols, (double)right[first],
                   source_text(trial->scope, payload, first));
    mismatch->happened = cf_sprintf(trial->scope, "it is %.9g; %" PRIu64 " of %" PRIu64 " elements differ",
                                    (double)given[first], wrong, count);
    return wrong == 0;
}

static const char *name_mistake(cf_trial *trial, const cf_reply *reply)
{
    const cf_payload *const payload = &((const cf_tensor *)trial->expected)->payload;
    const cf_mistake *const mistake =
        cf_find_mistake(trial->scope, payload, cf_trial_read_floats(trial, cf_payload_elements(payload)));

    (void)reply;
    return mistake ? mistake->phrase : NULL;
}

static void export(cf_trial *trial, cJSON *entry)
{
    const cf_payload *const payload = &((const cf_tensor *)trial->expected)->payload;

    cf_trial_export_floats(trial, entry, cf_decode_all(trial->scope, payload), cf_payload_elements(payload));
    cf_json_put_number(entry, "tolerance", cf_decoding_tolerance(payload->dtype));
    cf_json_put_text(entry, "tolerance_kind", "relative");
}

const cf_operation cf_operation_dequantize = {.name = "dequantize",
                                              .out_name = "out.f32",
                                              .serve = serve,
                                              .judge = judge,
                                              .name_mistake = name_mistake,
                                              .export = export};
