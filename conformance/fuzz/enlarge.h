/* Valid files made large or unusual: the changes that a reader's answers, not its verdict, may get wrong. */
#ifndef CF_CONFORMANCE_FUZZ_ENLARGE_H
#define CF_CONFORMANCE_FUZZ_ENLARGE_H

#include "conformance/fuzz/mutate.h"

/* Writes the file anew with more tensors at its end, or with its JSON spelled otherwise. A file that the
 * reference does not accept gets cf_mutate's change instead. A seed picks the same kind in any file. */
cf_mutation cf_enlarge(cf_scope *scope, const cf_ops *ops, cf_format format, cf_buffer *file, uint64_t seed);

#endif
