/* Tensor names as transformers spells them (and so CMF and safetensors), and as GGUF does (and so P64). */
#ifndef CF_REFERENCE_MODEL_NAMES_H
#define CF_REFERENCE_MODEL_NAMES_H

#include "reference/container.h"

#define CF_GGUF_LAYERS "blk."
#define CF_HF_LAYERS "model.layers."
#define CF_EMBEDDING_NAME "model.embed_tokens.weight"
#define CF_HEAD_NAME "lm_head.weight"
#define CF_ROPE_DIVISORS_NAME "rope_freqs.weight" /* GGUF keeps Llama 3's RoPE scaling as a tensor */

/* In a block with four norms (Gemma 2), GGUF's ffn_norm is not post_attention_layernorm. */
typedef enum { CF_TWO_NORMS, CF_FOUR_NORMS } cf_block_style;

enum { CF_GGUF_NAME, CF_HF_NAME };

typedef struct {
    const char *stems[2]; /* a name goes on with ".weight" or ".bias" */
    unsigned styles;      /* a bit for each cf_block_style that it holds in */
    bool is_global;
} cf_name_pair;

extern const cf_name_pair cf_name_pairs[];
extern const size_t cf_name_pair_count;

/* From the tensors' names, in either spelling. */
cf_block_style cf_block_style_of(const cf_tensors *tensors);

/* "model.layers.3.self_attn.q_proj.bias" is "blk.3.attn_q.bias". NULL for a name with no counterpart. */
char *cf_gguf_name(cf_scope *scope, const char *hf_name, cf_block_style style);
char *cf_hf_name(cf_scope *scope, const char *gguf_name, cf_block_style style);

#endif
