/* The tiny model that writers are given, and what they should make of it. Each weight is a function of its
 * name and place, so an edit's expected result is built directly, and not by our own editor. */
#ifndef CF_CONFORMANCE_WRITER_SUBJECT_H
#define CF_CONFORMANCE_WRITER_SUBJECT_H

#include "base/json.h"
#include "base/output.h"
#include "reference/ops.h"
#include "reference/tensor.h"

#define CF_SUBJECT_SKILL "extra"
#define CF_SUBJECT_TASK "narrow"

enum { CF_SUBJECT_LAYERS = 2, CF_SUBJECT_HEAD_DIM = 8, CF_SUBJECT_EXPERTS = 6 };

/* How two tensors of layer 1, up_proj and o_proj, differ from the base's. */
typedef enum {
    CF_UNTUNED,
    CF_TUNED,
    CF_TUNED_AS_F16,
    CF_ROWS_SWAPPED, /* in up_proj, which keeps its hash64; o_proj is tuned */
    CF_ONE_WEIGHT,   /* of up_proj alone */
} cf_tuning;

/* Zero is a Llama of f32 weights, which are exact in f16 and bf16 too. */
typedef struct {
    cf_span tokenizer; /* its tokenizer.json */
    const char *chat_template;
    bool is_qwen; /* with biases, and its head tied to the embedding */
    bool has_experts;
    const cf_dtype *dtype; /* of the matrices, but for the router; or NULL */
    cf_tuning tuning;
    bool has_masks;       /* CF_SUBJECT_TASK, and another */
    bool holds_skill;     /* the tuned tensors are CF_SUBJECT_SKILL's, beside the base's */
    bool is_pruned;       /* to the neurons or experts that CF_SUBJECT_TASK keeps */
    bool is_reversed;     /* in the order of its tensors */
    uint64_t dead_bytes;  /* before its last tensor */
    const char *base_key; /* makes it a skill file, of the tuned tensors alone */
} cf_subject;

/* Under transformers' names. Vectors are f16, and the rest f32 unless the subject has a dtype. */
cf_tensors cf_subject_tensors(cf_scope *scope, const cf_ops *ops, const cf_subject *subject);
/* As config.json. */
cJSON *cf_subject_config(cf_scope *scope, const cf_subject *subject);
cf_span cf_subject_cmf(cf_scope *scope, const cf_ops *ops, const cf_subject *subject);
/* Routing counts of which CF_SUBJECT_TASK's experts, and no fewer, make up CF_SUBJECT_COVER. */
#define CF_SUBJECT_COVER 0.8
cf_span cf_subject_counts(void);

/* As other tools store it, with matrices of a P64 dtype. pre is GGUF's name for the pre-tokenizer. */
cf_span cf_subject_safetensors(cf_scope *scope, const cf_ops *ops, const cf_subject *subject,
                               const cf_dtype *dtype);
cf_span cf_subject_gguf(cf_scope *scope, const cf_ops *ops, const cf_subject *subject, const cf_dtype *dtype,
                        const char *pre, uint32_t alignment);
/* Its tokenizer asks for a BOS token, as upstream's do by default. */
void cf_subject_p64(cf_scope *scope, const cf_ops *ops, const cf_subject *subject, const char *pre,
                    cf_output *out);

#endif
