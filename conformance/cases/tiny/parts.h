/* A tiny model on its way to a file. */
#ifndef CF_CONFORMANCE_CASES_TINY_PARTS_H
#define CF_CONFORMANCE_CASES_TINY_PARTS_H

#include "conformance/cases/tiny/tiny.h"

typedef struct {
    cf_scope *scope;
    const tiny_case *row;
    const cJSON *arch;
    cf_settings settings;
    cf_tensor *tensors; /* under transformers' names, with CMF's dtypes and order of dimensions */
    size_t count;
} tiny_model;

static inline bool tiny_has(const tiny_model *model, unsigned features)
{
    return model->row->features & features;
}

/* The same for one name in every model. */
cf_random tiny_random(const char *name);

void tiny_make_tensors(tiny_model *model);
/* The registry of TINY_SKILLS. */
void tiny_put_skills(const tiny_model *model, cJSON *header);
void tiny_write_cmf(cf_trial *trial, const tiny_model *model);
void tiny_write_p64(cf_trial *trial, const tiny_model *model);

#endif
