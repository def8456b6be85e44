/* What a P64 entry records about the tensor that it was made from (§7.1, §13). */
#ifndef CF_SOURCES_P64_ORIGIN_H
#define CF_SOURCES_P64_ORIGIN_H

#include "reference/p64/model.h"

static inline bool p64_is_ffn(uint16_t role)
{
    return role >= P64_ROLE_FFN_GATE && role <= P64_ROLE_FFN_DOWN;
}

/* The record for a model. The fields that later writers added stay zero, as §6 demands, unless the model
 * would then be taken for a plain Llama that it is not. */
p64_hparams p64_hparams_for(const cf_settings *settings);
/* The entry that a converter gives a tensor of a GGUF file or, if is_raw, of safetensors. A tensor of a
 * layer from n_layer up has no role. */
p64_entry p64_entry_for(cf_scope *scope, const cf_tensor *source, bool is_raw, uint32_t n_layer);
/* For each of the file's tensors, the one in source whose name has the recorded hash, or NULL. */
const cf_tensor **p64_origins(cf_scope *scope, const cf_container *file, const cf_tensors *source);

enum { P64_OTHER_ARCHITECTURE = 255 };

#endif
