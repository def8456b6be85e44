/* Which tensors of a faulty file are worth decoding, once a reader has accepted it. */
#ifndef CF_CONFORMANCE_RUNNER_SUSPECTS_H
#define CF_CONFORMANCE_RUNNER_SUSPECTS_H

#include "conformance/suite/case.h"

/* A few names: of those that a finding concerns, of those that only the reader sees, and of the last.
 * listed is the reader's own array of tensors, or NULL; no name is given that it may not know. */
const char **cf_suspect_tensors(cf_scope *scope, const cf_trial *trial, const cJSON *listed, size_t *count);

#endif
