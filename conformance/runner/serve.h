/* The reference's side of the adapter protocol. */
#ifndef CF_CONFORMANCE_RUNNER_SERVE_H
#define CF_CONFORMANCE_RUNNER_SERVE_H

#include "conformance/suite/operation.h"

/* The reply to one line, whatever that holds. */
cJSON *cf_serve_line(cf_scope *scope, const cf_ops *ops, cf_span line);
cJSON *cf_serve_request(cf_scope *scope, const cf_ops *ops, const cJSON *request);

#endif
