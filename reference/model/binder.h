/* Finds a model's weights among a file's tensors, and keeps count of what is absent, misshapen or left over.
 */
#ifndef CF_REFERENCE_MODEL_BINDER_H
#define CF_REFERENCE_MODEL_BINDER_H

#include "reference/model/model.h"

#define CF_ANY_SIZE UINT64_MAX

/* What a format, or one file of it, allows. */
typedef struct {
    bool has_gguf_spelling;     /* it names tensors, and orders their dimensions, as GGUF does */
    bool has_output_bias;       /* attention's output projection may have a bias */
    bool has_rope_tensor;       /* RoPE's divisors may be a tensor */
    bool has_skills;            /* a name that starts with "skill." is a skill's */
    bool has_other_tensors;     /* a tensor outside the root is no part of the model */
    bool is_encoder;            /* the model has no head, and is only one part of the file */
    const char *ignored_prefix; /* of tensors that have no bearing on the result; or NULL */
} cf_binding_rules;

typedef struct cf_prism cf_prism;

struct cf_binder {
    cf_scope *scope;
    cf_report *report;
    const cf_container *file;
    const cf_model_options *options;
    cf_model *model;
    cf_tensors tensors;              /* under transformers' names, in the file's order */
    const cf_tensor *const *origins; /* or in any order, with the stored tensor of each here */
    const char *root;                /* "model.", or a pipeline's "te." */
    cf_binding_rules rules;
    bool *is_used;
    const cf_prism *prism; /* or NULL */
    const char *prefix;    /* of the names that are asked for */
    const char **absent;
    size_t absent_count, fault_count;
};

/* Fills in the model's settings, and the binder's tensors, root and rules. False if there is nothing to bind.
 */
bool cf_bind_source(cf_binder *binder);
void cf_assume(cf_binder *binder, const char *format, ...) CF_PRINTF(2);

void cf_binder_enter(cf_binder *binder, const char *format, ...) CF_PRINTF(2);
/* NULL if there is none. */
const cf_tensor *cf_binder_peek(const cf_binder *binder, const char *name);
/* A vector has one row. An active skill's tensor takes the place of the backbone's. */
cf_weight cf_bind(cf_binder *binder, const char *name, uint64_t rows, uint64_t cols);
cf_weight cf_bind_optional(cf_binder *binder, const char *name, uint64_t rows, uint64_t cols);
/* Marks the tensors whose names go on so as having no bearing on the result. */
void cf_binder_pass_over(cf_binder *binder, const char *start);

/* bind.c: gate_proj, up_proj and down_proj, each followed by this ending. */
cf_ffn cf_bind_ffn(cf_binder *binder, const char *ending);

/* prism.c */
void cf_read_prism(cf_binder *binder, const cJSON *block);
/* The weight as the file's prism_hadamard says that it is stored. */
cf_weight cf_with_prism(cf_binder *binder, cf_weight weight);

/* resonance.c: the descriptors of a layer's experts, if they have any. */
void cf_bind_descriptors(cf_binder *binder, cf_moe *moe, const char *layer);
/* Follows the binding of every layer. */
void cf_bind_appended_experts(cf_binder *binder);

/* 0 if there is no such tensor. */
static inline uint64_t cf_binder_rows(const cf_binder *binder, const char *name)
{
    const cf_tensor *const tensor = cf_binder_peek(binder, name);

    return tensor ? tensor->payload.rows : 0;
}

/* After this many faults the rest would say nothing new, and the header's counts may be anything. */
static inline bool cf_binder_has_given_up(const cf_binder *binder)
{
    return binder->fault_count >= 1000;
}

/* Reports absent tensors, each with any near miss, and unused ones. */
void cf_binder_finish(cf_binder *binder);

#endif
