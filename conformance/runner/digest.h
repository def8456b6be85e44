/* Pins what each case is made of, so that a change to one, on any machine, is noticed. */
#ifndef CF_CONFORMANCE_RUNNER_DIGEST_H
#define CF_CONFORMANCE_RUNNER_DIGEST_H

#include "conformance/suite/case.h"

enum { CF_DIGEST_DIGITS = 12 };

typedef struct {
    char hex[CF_DIGEST_DIGITS + 1];
} cf_digest;

/* For each case of the suite that is selected: a digest of its files, its request and its expectation. */
cf_digest *cf_case_digests(cf_scope *scope, const cf_suite *suite, const bool *is_selected);

#endif
