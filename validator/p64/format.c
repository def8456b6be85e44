/* P64's row, and what `check` asks of it. */
#include "validator/p64/rows.h"

static cf_model_claims claims_of(const cf_container *file)
{
    cf_model_claims claims = {.layers = file->p64->hparams.n_layer,
                              .vocab_size = file->p64->hparams.vocab_size,
                              .tokenizer_offset = cf_load_u32(file->bytes.data + P64_HEADER_TOKENIZER)};

    for (size_t i = 0; i < file->tensors.count; i++) {
        claims.has_model_tensors |= file->p64->entries[i].role < P64_ROLE_COUNT;
        if (claims.embedding_rows == 0 && file->p64->entries[i].role == P64_ROLE_TOKEN_EMBD)
            claims.embedding_rows = file->tensors.items[i].payload.rows;
    }
    return claims;
}

const cf_validator_row p64_validator = {
    .lost_bytes = CF_CLAUSE_SET(P64_CHECKSUM_METADATA, P64_CHECKSUM_TENSOR),
    .out_of_bounds = CF_CLAUSE_SET(P64_BLOB_IN_FILE),
    .claims = claims_of,
    .tokenizer_faults = CF_CLAUSE_SET(P64_TOKENIZER_MAGIC, P64_TOKENIZER_BOUNDS),
    .outline = &p64_outline,
    .comparison = &p64_comparison,
    .diagnosis = &p64_diagnosis,
};
