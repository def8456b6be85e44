/* Tensor names as transformers spells them (and so CMF and safetensors), and as GGUF does (and so P64). */
#ifndef CF_REFERENCE_MODEL_NAMES_H
#define CF_REFERENCE_MODEL_NAMES_H

#include "reference/container.h"

#define CF_EMBEDDING_NAME "model.embed_tokens.weight"
#define CF_HEAD_NAME "lm_head.weight"
#define CF_ROPE_DIVISORS_NAME "rope_freqs.weight" /* GGUF keeps Llama 3's RoPE scaling as a tensor */

/* In a block with four norms (Gemma 2), GGUF's ffn_norm is not post_attention_layernorm. */
typedef enum { CF_TWO_NORMS, CF_FOUR_NORMS } cf_block_style;

/* From the tensors' names, in either spelling. */
cf_block_style cf_block_style_of(const cf_tensors *tensors);

/* "model.layers.3.self_attn.q_proj.bias" is "blk.3.attn_q.bias". NULL for a name with no twin. */
char *cf_gguf_name(cf_scope *scope, const char *hf_name, cf_block_style style);
char *cf_hf_name(cf_scope *scope, const char *gguf_name, cf_block_style style);

/* P64 stores a GGUF tensor that has no role under the hash of its name. This gives each tensor's source
 * name, where it is one of the above or rope_freqs.weight, and otherwise its stored name. */
const char **cf_p64_source_names(cf_scope *scope, const cf_container *file);

/* The tensors of a P64 file, in stored order, as transformers would list them: named by role or by source
 * name where either is known, and with the dimension that varies fastest last. Rows are not reordered. */
cf_tensors cf_p64_hf_tensors(cf_scope *scope, const cf_container *file);

#endif
