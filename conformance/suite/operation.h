/* An operation of the adapter protocol is one file, suite/KIND/operations/NAME.c, which the build finds by
 * itself. It defines `const cf_operation cf_operation_NAME`; see open.c. Its request and reply also get a
 * row in docs/protocol.md. Every hook may run on any thread. */
#ifndef CF_CONFORMANCE_SUITE_OPERATION_H
#define CF_CONFORMANCE_SUITE_OPERATION_H

#include "conformance/suite/reply.h"
#include "conformance/suite/trial.h"
#include "reference/container.h"

/* Phrases for a person: "element 7 is 0.25 (within 1e-07)", "it is -0.25; 31 of 64 elements differ". */
typedef struct {
    const char *expected, *happened;
    bool lacks_feature; /* the answer of one that rightly ignores what it does not know: "unsupported" */
    bool cannot_tell;   /* honest rounding may move the answer this far: "unscored" */
} cf_mismatch;

typedef struct {
    const char *name;
    const char *out_name; /* if not NULL, the request has "out": a fresh path that ends in this name */
    /* The status is the whole answer, and `file` the whole request. A command in file mode is then asked
     * such cases, if their profile is required. */
    bool suits_file_mode;

    /* The reference's answer, for `conform serve`: adds to reply, whose status is then "ok". Failing with
     * CF_INVALID gives "reject", with CF_UNSUPPORTED "unsupported", and otherwise "error".
     * NULL if the reference cannot do it. */
    void (*serve)(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply);

    /* The rest may be NULL. They see only cases that must be accepted, and only "ok" replies: the runner
     * scores refusals, crashes and twins. Nothing in reply->body or in `out` can be trusted.
     * judge gives whether the answer is right, and if not fills mismatch. Failing with CF_INVALID (as
     * loading a bad `out` does) also means that it is wrong; any other failure leaves it unjudged.
     * The files that the trial's request names are the judge's own: the implementation had copies. */
    bool (*judge)(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch);
    /* After a wrong answer: the usual mistake that gives it ("the nibbles are swapped"), or NULL. */
    const char *(*name_mistake)(cf_trial *trial, const cf_reply *reply);
    /* Adds "expected" and "tolerance" to the case's entry in the manifest, and may put files.
     * Paths from trial.h, anywhere in the entry, are then made relative. */
    void (*export)(cf_trial *trial, cJSON *entry);
} cf_operation;

#define CF_ITEM(name) extern const cf_operation cf_operation_##name;
#include "operations.inc"
#undef CF_ITEM

extern const cf_operation *const cf_operations[]; /* ends with NULL */

/* NULL if there is none. */
const cf_operation *cf_operation_find(const char *name);

/* An export hook: "expected" is what serve replies. */
void cf_export_served(cf_trial *trial, cJSON *entry);

/* For serve. A request that lacks the string fails with CF_USAGE. */
const char *cf_request_text(const cJSON *request, const char *key);
/* The request's "file", alone, read as its "format". A refusal leaves its error class in reply. */
cf_container *cf_request_container(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply,
                                   cf_depth depth);

#endif
