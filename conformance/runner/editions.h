/* No reader is at fault for being older or newer than a case. */
#ifndef CF_CONFORMANCE_RUNNER_EDITIONS_H
#define CF_CONFORMANCE_RUNNER_EDITIONS_H

#include "conformance/runner/driver/implementation.h"

/* Whether the case is about rules of the container that came after the reader. It is then not asked. */
bool cf_is_newer_than_reader(const cf_implementation *implementation, const cf_case *test);
/* Whether an answer that fails the case is right by what the file has since come to mean. */
bool cf_is_later_answer(const cf_implementation *implementation, const cf_trial *trial, bool is_refusal);

#endif
