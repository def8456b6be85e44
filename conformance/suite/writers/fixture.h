/* The tiny model that writers are given, and what they should make of it. Each weight is a function of its
 * name and place, so an edit's expected result is built directly, and not by our own editor. */
#ifndef CF_CONFORMANCE_SUITE_WRITERS_FIXTURE_H
#define CF_CONFORMANCE_SUITE_WRITERS_FIXTURE_H

#include "base/json.h"
#include "conformance/suite/trial.h"
#include "reference/container.h"
#include "reference/ops.h"

#define CF_FIXTURE_SKILL "extra"
#define CF_FIXTURE_TASK "narrow"

enum {
    CF_FIXTURE_LAYERS = 2,
    CF_FIXTURE_HIDDEN = 32,
    CF_FIXTURE_HEADS = 4,
    CF_FIXTURE_HEAD_DIM = 8,
    CF_FIXTURE_NEURONS = 96,
    CF_FIXTURE_EXPERTS = 6
};

/* How two tensors of layer 1, up_proj and o_proj, differ from the base's. */
typedef enum {
    CF_UNTUNED,
    CF_TUNED,
    CF_TUNED_AS_F16,
    CF_ROWS_SWAPPED, /* in up_proj, which keeps its hash64; o_proj is tuned */
    CF_ONE_WEIGHT,   /* of up_proj alone */
} cf_tuning;

typedef struct {
    const char *name;    /* within a layer; # stands for each expert's number */
    uint64_t rows, cols; /* a vector has no rows */
    unsigned layers;     /* a bit for each that has it */
} cf_fixture_part;

typedef struct {
    const char *name, *description;
    const char *model_type, *class_stem;
    const char *config;           /* JSON members, each after a comma, that go over the fixture's sizes */
    const cf_fixture_part *parts; /* all the tensors of its layers, and then {0} */
} cf_fixture_family;

extern const cf_fixture_family cf_fixture_families[]; /* ends with {0} */

/* Zero is a Llama of f32 weights, which are exact in f16 and bf16 too. */
typedef struct {
    cf_span tokenizer;         /* its tokenizer.json */
    const char *pre_tokenizer; /* GGUF's name for the tokenizer's */
    const char *chat_template;
    bool is_qwen; /* with biases, and its head tied to the embedding */
    bool has_experts;
    const cf_fixture_family *family; /* in place of those two, for a folder only; or NULL */
    const cf_dtype *dtype;           /* of the matrices, but for the router; or NULL */
    cf_tuning tuning;
    bool has_masks;          /* CF_FIXTURE_TASK, and another */
    bool holds_skill;        /* the tuned tensors are CF_FIXTURE_SKILL's, beside the base's */
    bool is_pruned;          /* to the neurons or experts that CF_FIXTURE_TASK keeps */
    bool is_reversed;        /* in the order of its tensors */
    uint64_t dead_bytes;     /* before its last tensor */
    uint32_t gguf_alignment; /* 0 for the default */
    const char *base_key;    /* makes it a skill file, of the tuned tensors alone */
} cf_fixture;

/* Under transformers' names. Vectors are f16, and the rest f32 unless the fixture has a dtype. */
cf_tensors cf_fixture_tensors(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture);
/* As config.json. */
cJSON *cf_fixture_config(cf_scope *scope, const cf_fixture *fixture);
cf_span cf_fixture_file(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_format format);
uint32_t cf_fixture_end_of_turn(cf_scope *scope, const cf_fixture *fixture);

/* Whether a mask keeps a layer's neuron, head or expert. These two are CF_FIXTURE_TASK's. */
typedef bool cf_keeper(void *arg, uint64_t layer, uint64_t index);
cf_keeper cf_fixture_keeps_neuron, cf_fixture_keeps_expert;

/* Routing counts of which CF_FIXTURE_TASK's experts, and no fewer, make up CF_FIXTURE_COVER. */
#define CF_FIXTURE_COVER 0.8
cf_span cf_fixture_counts(void);

/* As other tools store it, with matrices of a P64 dtype. */
cf_span cf_fixture_safetensors(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture,
                               const cf_dtype *dtype);
cf_span cf_fixture_gguf(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, const cf_dtype *dtype);
/* Any model's tensor, as llama.cpp's converter stores it. A matrix gets the dtype, unless that is NULL. The
 * rows of q and k are interleaved within heads of this size, as for a Llama, unless that is 0. */
cf_tensor cf_tensor_for_gguf(cf_scope *scope, const cf_ops *ops, cf_tensor tensor, const cf_dtype *dtype,
                             size_t head_dim);
/* The fixture's tokenizer alone, as GGUF's keys. */
void cf_fixture_add_tokenizer(cf_scope *scope, struct gguf_file *file, const cf_fixture *fixture,
                              uint64_t id_count, uint32_t eos);

/* Puts it in the trial as source.gguf, or as the folder source/, and gives that path. */
const char *cf_fixture_put_source(cf_trial *trial, const cf_fixture *fixture, cf_format format,
                                  const cf_dtype *dtype);

#endif
