/* Puts a random model to an implementation, and shrinks, saves and replays one that shows a fault. */
#ifndef CF_CONFORMANCE_FUZZ_MODEL_ATTEMPT_H
#define CF_CONFORMANCE_FUZZ_MODEL_ATTEMPT_H

#include "base/random.h"
#include "conformance/fuzz/examine.h"
#include "conformance/fuzz/random_model.h"
#include "conformance/runner/execute.h"

typedef struct {
    cf_random_model model;
    cf_symptom symptom;
    bool was_asked; /* not if the model's parts contradict each other */
} cf_model_attempt;

/* Its own folder goes when the scope ends. */
cf_executor *cf_model_executor(cf_scope *scope, cf_implementation *implementation);

/* From any thread. */
cf_model_attempt cf_model_try(cf_scope *scope, cf_executor *executor, cf_random_model model,
                              bool needs_fresh_process);
/* Drops ingredients and lowers sizes for as long as the symptom stays. */
cf_model_attempt cf_model_shrink(cf_scope *scope, cf_executor *executor, cf_model_attempt attempt,
                                 double deadline);
/* Whether a model has all that a shrunk one has, and so may well fail for the same reason. */
bool cf_model_includes(const cf_random_model *model, const cf_random_model *shrunk);

#define CF_SAVED_REQUESTS "requests.json"

/* Writes its files and CF_SAVED_REQUESTS in the folder. */
cf_trial *cf_model_save(cf_scope *scope, const cf_random_model *model, const char *folder);
/* Asks again what that file lists. */
cf_symptom cf_model_replay(cf_scope *scope, cf_executor *executor, const cf_suite *suite, const char *path,
                           cf_format *format);

#endif
