/* Source parity: whether a file is what a converter should have made of its source (P64 §13). */
#ifndef CF_VALIDATOR_PARITY_H
#define CF_VALIDATOR_PARITY_H

#include "reference/container.h"

/* file is accepted, and may be a shard set. The source is GGUF, safetensors, a Hugging Face folder, P64 or
 * CMF. One that cannot be read is no fault of the file's, so that fails with CF_USAGE or CF_IO.
 * False if some part could not be told to be the same or different; a note says which. */
bool cf_check_parity(cf_scope *scope, cf_report *report, const cf_ops *ops, const cf_container *file,
                     const char *source_path);

#endif
