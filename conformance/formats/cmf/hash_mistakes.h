/* Other readings of CMF §8, which leaves hash64's formula open (ruling C37). */
#ifndef CF_CONFORMANCE_FORMATS_CMF_HASH_MISTAKES_H
#define CF_CONFORMANCE_FORMATS_CMF_HASH_MISTAKES_H

#include "conformance/runner/driver/implementation.h"

/* For an implementation that has refused this plain case under op: offers it the file as each reading would
 * hash it, and names the one that it accepts. NULL if there is none, or the format has no hash64. */
const char *cf_name_hash_mistake(cf_scope *scope, cf_implementation *implementation, const cf_case *plain,
                                 const cf_operation *op);

#endif
