/* Source parity: whether a file is what a converter should have made of its source (P64 §13). */
#ifndef CF_VALIDATOR_PARITY_H
#define CF_VALIDATOR_PARITY_H

#include "validator/diff/diff.h"

/* file is accepted, and may be a shard set. The source is GGUF, safetensors, a Hugging Face folder, P64 or
 * CMF. One that cannot be read is no fault of the file's, so that fails with CF_USAGE or CF_IO.
 * False if some part could not be told to be the same or different; a note says which. */
bool cf_check_parity(cf_scope *scope, cf_report *report, const cf_ops *ops, const cf_container *file,
                     const char *source_path);

/* For the formats' rows. */
typedef enum {
    CF_PARITY_TENSORS,
    CF_PARITY_SHAPE,
    CF_PARITY_VALUES,
    CF_PARITY_SETTINGS,
    CF_PARITY_TOKENIZER,
    CF_PARITY_UNCHECKED
} cf_parity_fault;
/* Once parity is refuted, comparing the tensors would only list consequences. */
typedef enum { CF_TENSORS_PENDING, CF_TENSORS_COMPARED, CF_PARITY_REFUTED } cf_parity_progress;

void cf_parity_report_pair(cf_report *report, const cf_diff *diff, const cf_tensor_pair *pair);

#endif
