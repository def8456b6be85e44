#include "conformance/fuzz/examine.h"

#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/fuzz/oracle.h"
#include "conformance/fuzz/signature.h"
#include "conformance/suite/dtypes/answer.h"
#include "kernels/ops.h"

#include <float.h>
#include <math.h>

enum { MOST_TENSORS_ASKED = 8, LAST_TENSORS_ASKED = 4 };

/* Of a tensor's largest value: wider than any order of rounding, and narrower than any mistake. */
static const double value_tolerance = 2e-3;

const char *const cf_symptom_names[] = {"none",          "crash",  "hang", "accepts-invalid",
                                        "refuses-valid", "differs"};

typedef struct {
    cf_trial trial;
    cf_implementation *implementation;
    cf_fuzz_input input;
    const cf_snapshot *files;
    cf_oracle oracle;
    cf_reply reply; /* the last */
    size_t decoded; /* tensors so far */
    cf_symptom symptom;
} examination;

static void note(examination *e, cf_symptom_kind kind, const char *signature, const char *happened)
{
    cf_scope *const scope = e->trial.scope;
    const cf_finding *const reason =
        kind == CF_SYMPTOM_REFUSES || kind == CF_SYMPTOM_DIFFERS ? NULL : e->oracle.reason;

    e->symptom = (cf_symptom){
        .kind = kind,
        .op = cf_sprintf(scope, "%s", cf_request_text(e->trial.request, "op")),
        .signature = signature,
        .clause = reason ? cf_clauses[reason->clause].id : NULL,
        .expected = reason ? cf_finding_text(scope, reason) : NULL,
        .happened = happened,
        .message = cf_replace_all(scope, e->reply.message, cf_trial_path(&e->trial, ""), ""),
    };
}

/* Whether it said "ok". A crash or a hang is noted. */
static bool ask(examination *e, const cf_operation *op)
{
    cf_question question = {.request = e->trial.request,
                            .timeout = e->implementation->command.timeout,
                            .needs_fresh_process = e->input.needs_fresh_process,
                            .files = e->files,
                            .folder = e->trial.folder};

    cf_json_put_text(e->trial.request, "op", op->name);
    e->reply = cf_implementation_ask(e->trial.scope, e->implementation, &question);
    e->input.needs_fresh_process = false; /* a fault may take all of the file's requests, in one process */
    cf_require_uninterrupted();
    if (e->reply.status == CF_REPLY_CRASH)
        note(e, CF_SYMPTOM_CRASH, cf_message_signature(e->trial.scope, e->reply.message), e->reply.summary);
    if (e->reply.status == CF_REPLY_TIMEOUT)
        note(e, CF_SYMPTOM_HANG, "", e->reply.summary);
    return e->reply.status == CF_REPLY_OK;
}

static bool examine_verdict(examination *e, const cf_operation *op)
{
    const cf_readers readers = e->oracle.readers;
    const bool is_accepted = ask(e, op);

    if (is_accepted && (readers == CF_READERS_REJECT ||
                        (readers == CF_READERS_REJECT_ON_VERIFY && op == &cf_operation_verify)))
        note(e, CF_SYMPTOM_ACCEPTS, cf_clauses[e->oracle.reason->clause].id, e->reply.summary);
    if (!is_accepted && !e->symptom.kind && readers == CF_READERS_ACCEPT && e->input.is_surely_valid)
        note(e, CF_SYMPTOM_REFUSES, cf_message_signature(e->trial.scope, e->reply.message), e->reply.summary);
    return is_accepted;
}

/* Both comparisons fail with CF_INVALID, and a message that says how the answer differs. */
static void compare_list(cf_scope *scope, void *arg)
{
    examination *const e = arg;
    cf_mismatch mismatch;

    (void)scope;
    e->trial.expected = (void *)&e->oracle.file->tensors;
    if (!cf_operation_list.judge(&e->trial, &e->reply, &mismatch))
        cf_fail(CF_INVALID, "%s; expected: %s", mismatch.happened, mismatch.expected);
}

static void compare_values(cf_scope *scope, void *arg)
{
    const examination *const e = arg;
    const cf_tensor *const tensor = e->trial.expected;
    const size_t count = cf_tensor_elements(tensor);
    const float *const got = cf_trial_read_floats(&e->trial, count);
    const float *const want = cf_decode_all(scope, &tensor->payload);
    double largest = 0;

    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabsf(want[i]));
    for (size_t i = 0; i < count; i++)
        if (isfinite(want[i]) && !(fabs((double)got[i] - want[i]) <= value_tolerance * largest + FLT_MIN))
            cf_fail(CF_INVALID, "element %zu of %s is %.9g; expected: %.9g", i, tensor->name, got[i],
                    want[i]);
}

/* Without compare, any answer will do but a crash. */
static void examine_answer(examination *e, const cf_operation *op, cf_job *compare, const char *signature)
{
    cf_error error;

    if (!ask(e, op) || !compare || cf_try(&error, compare, e) == CF_OK)
        return;
    if (error.status != CF_INVALID)
        cf_rethrow(&error);
    note(e, CF_SYMPTOM_DIFFERS, signature, cf_sprintf(e->trial.scope, "%s", error.message));
}

static bool is_faultless(const examination *e)
{
    return e->oracle.readers == CF_READERS_ACCEPT;
}

static void examine_values(examination *e, const cf_tensor *tensor)
{
    const cf_dtype *const dtype = tensor->payload.dtype;
    const bool is_compared = is_faultless(e) && cf_has_settled_values(&tensor->payload);

    /* A request can name a tensor only in UTF-8. */
    if (!tensor->name || tensor->name[cf_utf8_prefix(cf_span_of(tensor->name))] != '\0')
        return;
    e->trial.expected = (void *)tensor;
    e->trial.out = cf_trial_path(&e->trial, cf_sprintf(e->trial.scope, "%zu.f32", e->decoded++));
    cf_json_put_text(e->trial.request, "tensor", tensor->name);
    cf_json_put_text(e->trial.request, "out", e->trial.out);
    examine_answer(e, &cf_operation_dequantize, is_compared ? compare_values : NULL,
                   is_compared ? dtype->name : NULL);
    /* Only refusing an f32 tensor is a fault: the implementation may lack any other dtype. */
    if (is_compared && dtype == cf_format_dtype(e->input.format, "f32") && e->reply.status == CF_REPLY_REJECT)
        note(e, CF_SYMPTOM_DIFFERS, "a tensor that it does not find",
             cf_sprintf(e->trial.scope, "it accepted the file, but rejected a request for %.200s",
                        tensor->name));
}

static bool can_ask(const examination *e, const cf_operation *op)
{
    return !e->symptom.kind && cf_implementation_has(e->implementation, op);
}

/* Asks for the tensor at fault, the last few (which have the highest offsets), and some spread over the rest.
 */
static void examine_tensors(examination *e)
{
    const cf_tensors *const tensors = &e->oracle.file->tensors;
    const char *faulty = e->oracle.reason ? e->oracle.reason->place.tensor : NULL;
    const size_t last_few = tensors->count - cf_min(tensors->count, LAST_TENSORS_ASKED);
    const size_t stride = cf_ceil_div(last_few, MOST_TENSORS_ASKED - LAST_TENSORS_ASKED);

    for (size_t i = 0; i < tensors->count && can_ask(e, &cf_operation_dequantize); i++) {
        const cf_tensor *const tensor = &tensors->items[i];
        const bool is_faulty = faulty && tensor->name && strcmp(tensor->name, faulty) == 0;

        if (is_faulty || i >= last_few || i % stride == 0)
            examine_values(e, tensor);
        if (is_faulty)
            faulty = NULL;
    }
}

static void examine(examination *e)
{
    bool is_accepted = true;

    if (can_ask(e, &cf_operation_open))
        is_accepted &= examine_verdict(e, &cf_operation_open);
    if (can_ask(e, &cf_operation_verify))
        is_accepted &= examine_verdict(e, &cf_operation_verify);
    e->symptom.is_accepted = is_accepted;
    if (!is_accepted)
        return;
    if (can_ask(e, &cf_operation_list))
        examine_answer(e, &cf_operation_list, is_faultless(e) ? compare_list : NULL, "the list of tensors");
    examine_tensors(e);
}

cf_symptom cf_examine(cf_scope *scope, cf_implementation *implementation, cf_fuzz_input input)
{
    const cf_ops ops = cf_fast_ops(1);
    const char *const folder = cf_numbered_folder(scope, implementation->folder);
    examination e = {.trial = {.scope = scope, .folder = folder, .request = cf_json_new_object(scope)},
                     .implementation = implementation,
                     .input = input,
                     .oracle = cf_oracle_of(scope, &ops, input.format, implementation->editions[input.format],
                                            input.bytes)};

    if (!e.oracle.file)
        return e.symptom;
    cf_trial_put_file(&e.trial, cf_model_file_name(scope, input.format), input.bytes);
    e.files = cf_snapshot_of(scope, folder);
    cf_json_put_text(e.trial.request, "format", cf_format_names[input.format]);
    cf_json_put_text(e.trial.request, "file", e.trial.file);
    examine(&e);
    return e.symptom;
}
