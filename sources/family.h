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

    /* Tensors beyond a Llama's. */
    CF_QKV_BIASES = 1 << 6, /* attention_bias brings these two as well */
    CF_OUTPUT_BIAS = 1 << 7,
    CF_HEAD_NORMS = 1 << 8,
    CF_OUTPUT_NORMS = 1 << 9,
    CF_SOFTPLUS_GATE = 1 << 10,
    CF_SHARED_EXPERT = 1 << 11,
    CF_SHARED_EXPERT_GATE = 1 << 12,

    /* What llama.cpp's converter does to its tensors. */
    CF_GGUF_PERMUTES_HEADS = 1 << 13,    /* interleaves the halves of each query and key head */
    CF_GGUF_TILES_VALUE_HEADS = 1 << 14, /* lists them by place in a key head's group, then by group */
    CF_GGUF_TRIMS_EMBEDDING = 1 << 15,   /* drops the rows past the tokenizer's last */
} cf_family_trait;

/* The kind of each layer, where layer_types does not say. */
typedef enum {
    CF_ALL_FULL,
    CF_ALL_SLIDING,       /* if there is a window */
    CF_SLIDING_FROM,      /* max_window_layers on */
    CF_EVEN_SLIDING_TO,   /* the even layers below max_window_layers */
    CF_SLIDING_BY_PERIOD, /* all but each sliding_window_pattern-th */
    CF_LINEAR_BY_PERIOD,  /* all but each full_attention_interval-th */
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
     * It is NULL for a family that we cannot run. `fixed` holds whatever the config says. */
    const char *keys, *fixed;
    unsigned traits;
    cf_schedule schedule;
    cf_rope_spelling rope;
    cf_gguf_family gguf;
    uint32_t p64_architecture; /* what later P64 writers call it; 0 if they have no number */
    const char
        *with_layer_types; /* what AutoConfig takes it for if it has that key, even a null one; or NULL */
} cf_family;

/* A multimodal model, of which only the text part is read. */
typedef struct {
    const char *model_type;
    const char *text_type;    /* where text_config names none */
    bool has_fixed_text_type; /* whatever text_config names */
    bool ties_embeddings;     /* by default */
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
cf_family_tokenizer cf_family_tokenizer_of(cf_scope *scope, const char *model_type);

/* The keys that every family obeys, as in a row, which may give them other defaults. */
extern const char cf_common_keys[];

/* Each gives NULL if there is none. */
const cf_family *cf_family_named(const char *model_type);
const cf_family *cf_family_of_gguf(const char *architecture);
const cf_wrapper *cf_wrapper_named(const char *model_type);

/* A wrapper has the traits of its usual text part, and an unknown family has none. */
bool cf_family_has(const char *model_type, cf_family_trait trait);

#endif
