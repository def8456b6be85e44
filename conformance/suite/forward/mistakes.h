/* The usual mistakes of those who port a model. Each is a change to the model's description that makes the
 * plain forward pass compute what the mistaken program would, and changes nothing where it does not apply. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_MISTAKES_H
#define CF_CONFORMANCE_SUITE_FORWARD_MISTAKES_H

#include "conformance/suite/forward/request.h"

typedef struct {
    const char *name;                        /* as the report words it */
    const char *shown_by;                    /* a case that it fails */
    void (*make)(cf_model_request *request); /* or NULL */
    size_t offset, size;                     /* of the member that CF_SETS takes from `settings` */
    const cf_settings *settings;
} cf_model_mistake;

/* For a mistake that only gives a member of cf_settings another value: CF_SETS(rope.theta, 10000). */
#define CF_SETS(member, value)                                                                               \
    .settings = (&(const cf_settings){.member = (value)}), .offset = offsetof(cf_settings, member),          \
    .size = sizeof((cf_settings *)0)->member

void cf_make_model_mistake(const cf_model_mistake *mistake, cf_model_request *request);

/* Each ends with {0}. Of two that give the same logits, the earlier is named. */
extern const cf_model_mistake cf_layer_mistakes[], cf_choice_mistakes[], cf_weight_mistakes[];
/* Those, and then NULL. */
extern const cf_model_mistake *const cf_model_mistakes[];

/* Not a breach, since §1.1 has readers ignore the header keys that they do not know. */
extern const cf_model_mistake cf_keeping_to_the_text;
/* The request's task and skill. */
extern const cf_model_mistake cf_ignoring_the_choices;

#endif
