/* GGUF's row, and what `check` asks of it. */
#include "validator/gguf/rows.h"

static cf_model_claims claims_of(const cf_container *file)
{
    const gguf_file *const gguf = file->gguf;
    const gguf_value *const tokens = gguf_find(gguf, "tokenizer.ggml.tokens");
    const cf_tensor *const embedding = cf_tensors_find(&file->tensors, "token_embd.weight");
    const bool is_whole = gguf->shard_count == file->shard_count;

    /* With no tensors it is a vocabulary, whatever layers it declares. */
    return (cf_model_claims){
        .vocab_size = tokens ? tokens->count : 0,
        .embedding_rows = embedding ? embedding->payload.rows : 0,
        .tokenizer_offset = tokens ? (uint64_t)(tokens->items.data - file->bytes.data) : CF_NOWHERE,
        .has_model_tensors = is_whole && file->tensors.count > 0 && gguf_describes_a_model(gguf)};
}

static void list_unchecked(cf_verdict *verdict, const cf_check_options *unused)
{
    (void)unused;
    cf_verdict_leave_unchecked(verdict,
                               verdict->container->gguf->shard_count > verdict->container->shard_count,
                               "the other shards of its set");
}

static void raise_fault(cf_report *report, cf_parity_fault fault, cf_place place, const char *message)
{
    place.offset = CF_NOWHERE; /* a source's offsets count from its data */
    switch (fault) {
    case CF_PARITY_TENSORS:
    case CF_PARITY_SHAPE:
        CF_RAISE(report, GGUF_PARITY_TENSORS, place, "%s", message);
        break;
    case CF_PARITY_VALUES:
        CF_RAISE(report, GGUF_PARITY_VALUES, place, "%s", message);
        break;
    case CF_PARITY_SETTINGS:
        CF_RAISE(report, GGUF_PARITY_SETTINGS, place, "%s", message);
        break;
    case CF_PARITY_TOKENIZER:
        CF_RAISE(report, GGUF_PARITY_TOKENIZER, place, "%s", message);
        break;
    case CF_PARITY_UNCHECKED:
        CF_RAISE(report, GGUF_PARITY_UNCHECKED, place, "%s", message);
        break;
    }
}

const cf_validator_row gguf_validator = {
    .lost_bytes = CF_CLAUSE_SET(GGUF_DATA_ZEROED),
    .out_of_bounds = CF_CLAUSE_SET(GGUF_TENSOR_IN_FILE),
    .list_unchecked = list_unchecked,
    .claims = claims_of,
    .outline = &gguf_outline,
    .comparison = &(const cf_comparison_row){.raise = raise_fault},
    .diagnosis = &gguf_diagnosis,
};
