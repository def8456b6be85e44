#ifndef CF_CONFORMANCE_FUZZ_SIGNATURE_H
#define CF_CONFORMANCE_FUZZ_SIGNATURE_H

#include "base/scope.h"

/* The words of a program's complaint that stay the same from file to file: no sizes, names or addresses. */
const char *cf_message_signature(cf_scope *scope, const char *message);

#endif
