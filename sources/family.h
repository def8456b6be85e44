/* One row for each model family: what transformers and llama.cpp take from its name alone. */
#ifndef CF_SOURCES_FAMILY_H
#define CF_SOURCES_FAMILY_H

#include "base/bytes.h"
#include "base/scope.h"

typedef enum {
    /* Maths that no key states. */
    CF_PLUS_ONE_NORMS = 1 << 0,
    CF_SCALED_EMBEDDING = 1 << 1,
    CF_SIGMOID_ROUTER = 1 << 2,
    CF_PARTIAL_ROPE = 1 << 3,  /* it obeys partial_rotary_factor */
    CF_UNSCALED_ROPE = 1 << 4, /* its only scaling is LongRoPE, whatever rope_type calls it */
    CF_GELU_MEANS_TANH = 1 << 5,
    CF_NORMS_VALUES = 1 << 6,
    CF_NORMS_AFTER_ROPE = 1 << 7,
    CF_NORMS_ONLY_AFTER = 1 << 8, /* attention and the FFN */
    CF_GATES_BY_SIGMOID = 1 << 9,
    CF_ALPHA_ROPE = 1 << 10, /* a "dynamic" scaling with an alpha is a fixed change of the base */

    /* Tensors beyond a Llama's. */
    CF_QKV_BIASES = 1 << 11, /* attention_bias brings these two as well */
    CF_OUTPUT_BIAS = 1 << 12,
    CF_HEAD_NORMS = 1 << 13,
    CF_OUTPUT_NORMS = 1 << 14,
    CF_HEAD_GATE = 1 << 15,
    CF_SHARED_EXPERT = 1 << 16,
    CF_SHARED_EXPERT_GATE = 1 << 17,
    CF_SELECTION_BIAS = 1 << 18,
    CF_LAYER_SCALAR = 1 << 19,
    CF_SINKS = 1 << 20, /* in its sliding layers, which also have twice the KV heads */

    /* What llama.cpp's converter does to its tensors. */
    CF_GGUF_PERMUTES_HEADS = 1 << 22,    /* interleaves the halves of each query and key head */
    CF_GGUF_TILES_VALUE_HEADS = 1 << 23, /* lists them by place in a key head's group, then by group */
    CF_GGUF_TRIMS_EMBEDDING = 1 << 24,   /* drops the rows past the tokenizer's last */

    /* Where its checkpoint differs from CMF: see layout.h. */
    CF_OWN_LAYOUT = 1 << 25, /* in any way, which may depend on the config */
    CF_GLM_NAMES = 1 << 26,
    CF_LFM_NAMES = 1 << 27,
    CF_ADJACENT_ROPE = 1 << 28,
    CF_OWN_DRAFT_HEAD = 1 << 29, /* of a kind that CMF lacks, and that transformers does not load */
} cf_family_trait;

/* What a config says of its checkpoint's tensors. */
typedef struct {
    unsigned traits;      /* the family's, less those that the config switches off */
    double branch_factor; /* or 0. Multiplies what attention and the FFN add to the stream */
    double value_factor;  /* or 0 */
    bool keys_are_values; /* in the layers without a window, which have no v_proj */
} cf_layout;

/* The kind of each layer, where layer_types does not say. */
typedef enum {
    CF_ALL_FULL,
    CF_ALL_SLIDING,               /* if there is a window */
    CF_SLIDING_FROM,              /* max_window_layers on */
    CF_EVEN_SLIDING_TO,           /* the even layers below max_window_layers */
    CF_SLIDING_BY_PERIOD,         /* all but each sliding_window_pattern-th */
    CF_LINEAR_BY_PERIOD,          /* all but each full_attention_interval-th */
    CF_FIRST_AND_SIXTH_FULL,      /* the first and every sixth; the rest slide */
    CF_CONVOLUTION_UNLESS_LISTED, /* in full_attn_idxs, which by default lists all */
    CF_CONVOLUTION_IN_TURN,       /* the first and the odd layers; the rest are full and sliding in turn */
} cf_schedule;

/* How rope_parameters and the older keys combine. */
typedef enum {
    CF_ONE_ROPE,    /* one block, which rope_scaling replaces */
    CF_MERGED_ROPE, /* a block for each kind of layer; rope_scaling is merged into that of full attention */
    CF_NESTED_ROPE, /* a block for each kind of layer, each with its own base */
} cf_rope_spelling;

typedef struct {
    const char *architecture; /* or NULL, if it goes by another family's or we cannot read it */
    uint32_t window;          /* where the file states none */
    uint32_t window_pattern;  /* or 0, if it obeys no window */
    double local_theta;       /* or 0, if sliding layers have the RoPE of the others */
    double score_cap, logit_cap;
    uint32_t odd_model_layers; /* the one size of the family that scales its queries by hidden / heads */
    bool keeps_router_weights;
} cf_gguf_family;

typedef struct {
    const char *model_type;
    /* JSON literals. `keys` has each key that transformers obeys, with its default: any other is ignored.
     * `fixed` holds whatever the config says. */
    const char *keys, *fixed;
    unsigned traits;
    cf_schedule schedule;
    cf_rope_spelling rope;
    cf_gguf_family gguf;
    uint32_t p64_architecture; /* what later P64 writers call it; 0 if they have no number */
    double rope_fraction;      /* where a block of rope_parameters states none; or 0, for all of a head */
    const char
        *with_layer_types; /* what AutoConfig takes it for if it has that key, even a null one; or NULL */
} cf_family;

/* A multimodal model, of which only the text part is read. */
typedef struct {
    const char *model_type;
    const char *text_type;    /* where text_config names none */
    bool has_fixed_text_type; /* whatever text_config names */
    bool ties_embeddings;     /* by default */
    bool caps_logits;         /* as its text part would */
} cf_wrapper;

#define CF_GENERIC_TOKENIZER "TokenizersBackend"

/* The tokenizer class that transformers 5 picks for some families and wrappers. */
typedef struct {
    const char *model_types; /* with spaces between */
    const char *class;       /* or NULL */
    bool overrules_folder;   /* where that names another class */
    uint32_t eos;            /* where the config has no such key; or UINT32_MAX */
} cf_family_tokenizer;

/* model_type may be NULL. */
cf_family_tokenizer cf_family_tokenizer_of(const char *model_type);

/* The keys that every family obeys, as in a row, which may give them other defaults. */
extern const char cf_common_keys[];

/* Each gives NULL if there is none. */
const cf_family *cf_family_named(const char *model_type);
const cf_family *cf_family_of_gguf(const char *architecture);
const cf_wrapper *cf_wrapper_named(const char *model_type);

/* A wrapper has the traits of its usual text part, and an unknown family has none. */
bool cf_family_has(const char *model_type, cf_family_trait trait);

#endif
