#include "conformance/formats/p64/parts.h"
#include "conformance/suite/tensors.h"

uint16_t p64_flags_for(const cf_dtype *dtype)
{
    return dtype == &p64_ternary ? P64_FLAG_TERNARY : dtype == &p64_q4_k_soa ? P64_FLAG_SOA : 0;
}

static void admit_dtype(cf_draft *draft, const cf_dtype *dtype)
{
    ((p64_plan *)draft->plan)->flags |= p64_flags_for(dtype);
}

/* New tensors are of unknown role, which §7.3 puts last and in the order of their source offsets. */
static void remake(cf_scope *scope, const cf_ops *ops, const cf_remake *r, cf_output *out)
{
    const p64_file *const old = r->file->p64;
    p64_entry *const entries = CF_NEW(scope, p64_entry, r->count);
    p64_plan plan = {.flags = old->flags,
                     .page_size = P64_MIN_PAGE,
                     .hparams = old->hparams,
                     .tensors = r->tensors,
                     .entries = entries,
                     .count = r->count,
                     .gap_before[P64_PART_BLOBS] = (uint32_t)r->gap};

    if (old->tokenizer && !r->drops_extras)
        plan.tokenizer = q42t_write(scope, old->tokenizer);
    for (size_t i = 0; i < r->kept; i++)
        entries[i] = old->entries[r->first + i];
    for (size_t i = r->kept; i < r->count; i++) {
        cf_tensor *const tensor = &r->tensors[i];

        entries[i] = (p64_entry){P64_ROLE_UNKNOWN, old->hparams.n_layer,
                                 i > 0 ? cf_add(entries[i - 1].source_offset, tensor[-1].payload.size) : 0,
                                 cf_fnv1a(cf_span_of(tensor->name))};
        plan.flags |= p64_flags_for(tensor->payload.dtype);
        if (old->flags & P64_FLAG_RAW) {
            cf_reverse_dims(tensor);
            entries[i].name_hash &= P64_SHORT_HASH_MASK;
        }
    }
    p64_write(scope, ops, out, &plan);
}

const cf_suite_format p64_suite_format = {
    .clauses = {.list = P64_PAYLOAD_LIST,
                .decode = P64_PAYLOAD_DECODE,
                .payload_size = P64_PAYLOAD_SIZE,
                .no_guess = P64_PAYLOAD_NO_GUESS,
                .forward = P64_RUNTIME_FORWARD,
                .tokenize = P64_TOKENIZER_ENCODE,
                .parity_values = P64_PARITY_VALUES},
    .dim_order = CF_FIRST_DIM_FASTEST,
    .unlisted_dtypes =
        (const cf_dtype *const[]){&p64_q4_1, &p64_q5_1, &p64_q5_k, &p64_q2_k, &p64_q3_k, &p64_q8_k,
                                  &p64_iq4_nl, &p64_iq4_xs, &p64_tq1_0, &p64_tq2_0, &p64_mxfp4, &p64_i8,
                                  &p64_i16, &p64_i32, &p64_i64, &p64_f64, NULL},
    .derives_head_dim = true,
    .bases = p64_bases,
    .steps = {CF_COMMON_STEPS, p64_steps},
    .names = p64_names,
    .plan_size = sizeof(p64_plan),
    .end_alignment = P64_RECORD_SIZE,
    .update_entry = p64_update_entry,
    .write_draft = p64_write_draft,
    .probe_base = "small",
    .admit_dtype = admit_dtype,
    .start_with_tokenizer = p64_start_with_tokenizer,
    .write_tiny = p64_write_tiny,
    .params = "'params':{'rms_eps':1e-5,'rope':'adjacent'}",
    .write_fixture = p64_write_fixture,
    .repair = p64_repair,
    .mutations = p64_mutations,
    .remake = remake,
};
