/* Finds out whether a reader refuses valid files because it computes their checksums wrongly. */
#ifndef CF_CONFORMANCE_RUNNER_CHECKSUM_MISTAKES_H
#define CF_CONFORMANCE_RUNNER_CHECKSUM_MISTAKES_H

#include "conformance/runner/driver/implementation.h"

/* For an implementation that has refused this plain case under op: offers it the file with the checksums
 * that each usual mistake gives, and names the one that it accepts. NULL if there is none. */
const char *cf_name_checksum_mistake(cf_scope *scope, cf_implementation *implementation, const cf_case *plain,
                                     const cf_operation *op);

#endif
