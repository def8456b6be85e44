/* The usual mistakes of those who port a model. Each is a change to the model's description that makes the
 * plain forward pass compute what the mistaken program would, and changes nothing where it does not apply. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_MISTAKES_H
#define CF_CONFORMANCE_SUITE_FORWARD_MISTAKES_H

#include "conformance/suite/forward/request.h"

typedef struct {
    const char *name; /* as the report words it */
    void (*make)(cf_model_request *request);
    const char *shown_by; /* a case that it fails */
} cf_model_mistake;

/* Each ends with {0}. Of two that give the same logits, the earlier is named. */
extern const cf_model_mistake cf_layer_mistakes[], cf_choice_mistakes[], cf_weight_mistakes[];
/* Those, and then NULL. */
extern const cf_model_mistake *const cf_model_mistakes[];

/* Not a breach, since §1.1 has readers ignore the header keys that they do not know. */
extern const cf_model_mistake cf_keeping_to_the_text;
/* The request's task and skill. */
extern const cf_model_mistake cf_ignoring_the_choices;

#endif
