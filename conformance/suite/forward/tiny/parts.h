/* A tiny model on its way to a file. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_TINY_PARTS_H
#define CF_CONFORMANCE_SUITE_FORWARD_TINY_PARTS_H

#include "base/random.h"
#include "conformance/suite/forward/tiny/tiny.h"

/* A row with a stop_id has the ids from this one on as its other stop ids. */
enum { TINY_USUAL_EOS = 2, TINY_OTHER_STOPS = 19 };

typedef struct {
    cf_scope *scope;
    const tiny_case *row;
    cf_format format;
    const char *folder; /* "" or "other/": where in the case's folder its files go */
    const cJSON *arch;
    cf_settings settings;
    cf_tensor *tensors; /* under transformers' names, with CMF's order of dimensions */
    size_t count;
    const float *embedding; /* before it is encoded */
} tiny_model;

static inline bool tiny_has(const tiny_model *model, unsigned features)
{
    return model->row->features & features;
}

static inline bool tiny_is_laid_out(const tiny_model *model, unsigned layout)
{
    return model->row->layout & layout;
}

/* The same for one name in every model of one seed. */
cf_random tiny_random(const tiny_case *row, const char *name);
/* Of the row's own skill and second mask. */
const char *tiny_name(const tiny_case *row);
const char *tiny_decoy_name(cf_scope *scope, const tiny_case *row, size_t index);
/* How many decoys come before the one that is meant. */
size_t tiny_decoys_before(const tiny_case *row);

/* Its settings, and no tensors yet. */
tiny_model tiny_model_of(cf_scope *scope, const tiny_case *row, cf_format format);
/* In f32, without the row's own skill. */
void tiny_make_weights(tiny_model *model);
/* Such weights, from a later seed. */
tiny_model tiny_reseeded(const tiny_model *model, uint32_t step);
void tiny_add_copy(tiny_model *model, const char *prefix, const cf_tensor *tensor);
/* The tensors of the row's own skill, and of its decoys. */
void tiny_add_skill_weights(tiny_model *model);
/* Gives each tensor its dtype. */
void tiny_encode_weights(tiny_model *model, const cf_ops *ops);
/* The registry of skills, if there are any. */
void tiny_put_skills(const tiny_model *model, cJSON *header);

/* kinds.c: the skills that row->later asks for. The genome is not yet sealed. */
void tiny_add_skills_with_kinds(tiny_model *model);
void tiny_put_genome(const tiny_model *model, const cf_ops *ops, cJSON *header);
/* An expert with its descriptor, at home where the token's channel of this number is the highest. */
void tiny_add_resonant_expert(tiny_model *model, const char *prefix, uint64_t channel, float bias);
/* An f32 vector of one element. */
void tiny_add_scalar(tiny_model *model, const char *prefix, const char *stem, float value);
/* prism.c: fills in arch.prism_hadamard, if the row has one, once the weights are encoded. */
void tiny_describe_prism(tiny_model *model);

/* Makes the weights, writes the files, and gives the path to ask about. */
const char *tiny_write(cf_trial *trial, tiny_model *model);

/* The trial's request, and any earlier ones with their files. */
void tiny_make_requests(cf_trial *trial, const tiny_model *model);

#endif
