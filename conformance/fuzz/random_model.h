/* A random valid model, and what is asked of it: some of the suite's stress cases merged into one, with other
 * sizes and weights. So the fuzzer tries the combinations that no case lists, and grows with the suite. */
#ifndef CF_CONFORMANCE_FUZZ_RANDOM_MODEL_H
#define CF_CONFORMANCE_FUZZ_RANDOM_MODEL_H

#include "base/random.h"
#include "conformance/runner/driver/implementation.h"

/* Features, sizes, dtypes, numerics, layouts and sequences. */
enum { CF_MODEL_TOPICS = 6 };

typedef enum {
    CF_SIZE_VOCAB,
    CF_SIZE_LAYERS,
    CF_SIZE_NEURONS,
    CF_SIZE_KV_HEADS,
    CF_SIZE_GROUP,
    CF_SIZE_PAIRS,
    CF_SIZE_PROMPT,
    CF_SIZE_NEW_TOKENS,
    CF_SIZE_WINDOW,
    CF_SIZE_DECOYS,
    CF_SIZE_SHARDS,
    CF_SIZE_COUNT
} cf_model_size;

typedef struct {
    const cf_case *base;                         /* a plain llama, which gives the format and the operation */
    const cf_case *ingredients[CF_MODEL_TOPICS]; /* each may be NULL */
    uint32_t sizes[CF_SIZE_COUNT];               /* 0 for what the ingredients have */
    const cf_dtype *dtype;                       /* or NULL: of the tensors whose names hold `role` */
    const char *role;
    uint32_t seed;
} cf_random_model;

typedef struct cf_model_pool cf_model_pool;

/* The cases to draw from. NULL if the implementation runs no models. */
const cf_model_pool *cf_model_pool_of(cf_scope *scope, const cf_suite *suite,
                                      const cf_implementation *implementation);
/* Depends on nothing but the arguments. */
cf_random_model cf_random_model_draw(cf_scope *scope, const cf_model_pool *pool, uint64_t seed,
                                     uint64_t number);
/* Its build fails if the parts contradict each other. */
const cf_case *cf_random_model_case(cf_scope *scope, const cf_random_model *model);

/* Adds a phrase for each ingredient and size to the array. */
void cf_random_model_describe(cf_scope *scope, const cf_random_model *model, cJSON *phrases);
/* Short, and the same for models that differ only in how large their sizes are. */
const char *cf_random_model_signature(cf_scope *scope, const cf_random_model *model);

#endif
