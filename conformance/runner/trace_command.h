/* From a request that runs a model to the `conform forward` that does the same, step by step. */
#ifndef CF_CONFORMANCE_RUNNER_TRACE_COMMAND_H
#define CF_CONFORMANCE_RUNNER_TRACE_COMMAND_H

#include "conformance/suite/trial.h"

/* NULL if the request has no tokens. What is too long for a command line is put among the trial's files. */
const char *cf_trace_command(cf_trial *trial, const cJSON *request, const char *program);

#endif
