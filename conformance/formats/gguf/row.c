#include "base/text.h"
#include "conformance/formats/gguf/parts.h"

static void write_fixture(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_output *out)
{
    cf_output_append(out, cf_fixture_gguf(scope, ops, fixture, &p64_f16));
}

/* ggml refuses a gap, so a tensor of zeros stands in for one. */
static cf_tensor filler(cf_scope *scope, const cf_remake *r)
{
    return (cf_tensor){.name = cf_sprintf(scope, "gap.%zu", r->count),
                       .dtype_id = p64_i8.id,
                       .rank = 1,
                       .dims = {r->gap},
                       .payload = {.size = r->gap}};
}

static void remake(cf_scope *scope, const cf_ops *ops, const cf_remake *r, cf_output *out)
{
    const gguf_file *const old = r->file->gguf;
    gguf_file file = {.version = old->version, .is_big_endian = old->is_big_endian};

    (void)ops;
    for (const gguf_value *value = old->values; value < old->values + old->value_count; value++)
        if (strcmp(value->key, "general.alignment") != 0 &&
            !(r->drops_extras && cf_after_prefix(value->key, "tokenizer.")))
            gguf_add_value(scope, &file, *value);
    for (size_t i = 0; i < r->count; i++) {
        cf_tensor tensor = r->tensors[i];

        if (r->gap > 0 && i == r->count - 1)
            *CF_PUSH(scope, file.tensors.items, file.tensors.count) = filler(scope, r);
        if (old->is_big_endian && i < r->kept) /* the parser's payload is a swapped copy */
            tensor.payload.data = r->file->bytes.data + tensor.offset;
        *CF_PUSH(scope, file.tensors.items, file.tensors.count) = tensor;
    }
    gguf_write_to(scope, out, &file, &(gguf_layout){.alignment = GGUF_DEFAULT_ALIGNMENT});
}

const cf_suite_format gguf_suite_format = {
    .clauses = {.list = GGUF_PAYLOAD_LIST,
                .decode = GGUF_PAYLOAD_DECODE,
                .no_guess = GGUF_PAYLOAD_NO_GUESS,
                .forward = GGUF_RUNTIME_FORWARD,
                .tokenize = GGUF_TOKENIZER_ENCODE,
                .parity_values = GGUF_PARITY_VALUES},
    .dim_order = CF_FIRST_DIM_FASTEST,
    .unlisted_dtypes = (const cf_dtype *const[]){&p64_q4_k_soa, &p64_ternary, NULL},
    .longest_name = 63,
    .bases = gguf_bases,
    .steps = {CF_COMMON_STEPS, gguf_steps, gguf_pair_steps},
    .names = gguf_names,
    .locate = gguf_locate,
    .plan_size = sizeof(gguf_plan),
    .end_alignment = GGUF_DEFAULT_ALIGNMENT,
    .write_draft = gguf_write_draft,
    .probe_base = "tight",
    .start_with_tokenizer = gguf_start_with_tokenizer,
    .write_tiny = gguf_write_tiny,
    .write_fixture = write_fixture,
    .mutations = gguf_mutations,
    .remake = remake,
};
