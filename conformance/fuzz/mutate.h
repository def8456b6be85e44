/* The structure-aware mutator, which libFuzzer, AFL++ and `conform fuzz` share. It works on any bytes. */
#ifndef CF_CONFORMANCE_FUZZ_MUTATE_H
#define CF_CONFORMANCE_FUZZ_MUTATE_H

#include "base/buffer.h"
#include "base/random.h"
#include "reference/container.h"

typedef struct {
    const char *what; /* "tensor 2's rank is set to 5" */
    /* A change that the specs allow in so many words. Whether a valid file stays valid after any other
     * kind is a matter on which correct readers may differ. */
    bool is_harmless;
} cf_mutation;

/* Makes one change to a file, and then makes its checksums good, unless damage is the change.
 * A seed picks the same kind of change, and the same field, in any file. */
cf_mutation cf_mutate(cf_scope *scope, const cf_ops *ops, cf_format format, cf_buffer *file, uint64_t seed);

/* The text with one value replaced, removed or added; or the same, if it is not JSON. */
cf_span cf_mutate_json(cf_scope *scope, cf_span text, cf_random *random, cf_mutation *mutation);

#endif
