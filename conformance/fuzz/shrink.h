#ifndef CF_CONFORMANCE_FUZZ_SHRINK_H
#define CF_CONFORMANCE_FUZZ_SHRINK_H

#include "conformance/fuzz/variant.h"

/* The same symptom from the fewest mutations of the smallest valid file, as far as the deadline allows. */
cf_file_attempt cf_shrink(cf_scope *scope, cf_implementation *implementation, const cf_base_files *bases,
                          cf_file_attempt attempt, double deadline);

#endif
