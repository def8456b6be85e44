#include "conformance/formats/cmf/parts.h"
#include "conformance/suite/text/spelling.h"

cmf_bits cmf_make_bits(cf_scope *scope, uint64_t rows, uint64_t width, cf_keeper *keeps, void *arg)
{
    const uint64_t stride = cf_ceil_div(width, 8);
    uint8_t *const bytes = CF_NEW(scope, uint8_t, rows * stride);

    for (uint64_t row = 0; row < rows; row++)
        for (uint64_t i = 0; i < width; i++)
            bytes[row * stride + i / 8] |= (uint8_t)((!keeps || keeps(arg, row, i)) << i % 8);
    return (cmf_bits){bytes, rows, width};
}

static void remake(cf_scope *scope, const cf_ops *ops, const cf_remake *r, cf_output *out)
{
    const cmf_file *const old = r->file->cmf;
    uint64_t *const gaps = CF_NEW(scope, uint64_t, r->count);
    cmf_plan plan = {
        .header = old->header, .tensors = r->tensors, .count = r->count, .gap_before_tensor = gaps};

    if (!r->drops_extras) {
        plan.masks = old->contents[CMF_MASKS];
        plan.vocab = old->contents[CMF_VOCAB];
        plan.index = old->contents[CMF_INDEX];
    }
    if (r->gap > 0)
        gaps[r->count - 1] = r->gap;
    if (r->spellings)
        plan.header_text = cf_json_respell(scope, old->header, r->spellings);
    cmf_write(scope, ops, out, &plan);
}

const cf_suite_format cmf_suite_format = {
    .clauses = {.list = CMF_PAYLOAD_LIST,
                .decode = CMF_PAYLOAD_DECODE,
                .payload_size = CMF_PAYLOAD_SIZE,
                .no_guess = CMF_PAYLOAD_NO_GUESS,
                .forward = CMF_RUNTIME_FORWARD,
                .tokenize = CMF_TOKENIZER_ENCODE,
                .parity_values = CMF_PARITY_VALUES},
    .dim_order = CF_LAST_DIM_FASTEST,
    .unlisted_dtypes = (const cf_dtype *const[]){&cmf_u8, &cmf_q2tp, &cmf_u32, &cmf_u64, &cmf_blr, &cmf_q1g,
                                                 &cmf_mxfp4, NULL},
    .has_json_header = true,
    .bases = cmf_bases,
    .steps = {CF_COMMON_STEPS, cmf_steps},
    .names = cmf_names,
    .plan_size = sizeof(cmf_draft_plan),
    .end_alignment = 1,
    .write_draft = cmf_write_draft,
    .probe_base = "plain",
    .vary_shard = cmf_vary_shard,
    .start_with_tokenizer = cmf_start_with_tokenizer,
    .write_tiny = cmf_write_tiny,
    .write_fixture = cmf_write_fixture,
    .repair = cmf_repair,
    .checksum_mistakes = cmf_hash_mistakes,
    .mutations = cmf_mutations,
    .remake = remake,
};
