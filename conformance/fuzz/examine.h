/* Puts one file to an implementation and to the reference. */
#ifndef CF_CONFORMANCE_FUZZ_EXAMINE_H
#define CF_CONFORMANCE_FUZZ_EXAMINE_H

#include "conformance/runner/driver/implementation.h"

typedef enum {
    CF_SYMPTOM_NONE,
    CF_SYMPTOM_CRASH,
    CF_SYMPTOM_HANG,
    CF_SYMPTOM_ACCEPTS, /* a file that must be rejected */
    CF_SYMPTOM_REFUSES, /* a valid file */
    CF_SYMPTOM_DIFFERS, /* in its list of tensors, or their values */
} cf_symptom_kind;

extern const char *const cf_symptom_names[];

typedef struct {
    cf_symptom_kind kind;
    const char *op;
    const char *signature; /* what other files with the same fault have in common; may be "" */
    const char *clause;    /* the file's own fault, or NULL */
    const char *expected;  /* what the reference says, or NULL */
    const char *happened, *message;
    bool is_accepted; /* by every container operation that was asked */
} cf_symptom;

typedef struct {
    cf_format format;
    cf_span bytes;
    bool is_surely_valid; /* and not merely in our own parser's eyes: only then does a refusal count */
    bool needs_fresh_process;
} cf_fuzz_input;

/* From any thread. */
cf_symptom cf_examine(cf_scope *scope, cf_implementation *implementation, cf_fuzz_input input);

#endif
