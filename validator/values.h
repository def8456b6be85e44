/* The value scan: weights that are not finite, dead matrices, and codes that their dtype does not define. */
#ifndef CF_VALIDATOR_VALUES_H
#define CF_VALIDATOR_VALUES_H

#include "reference/container.h"

/* Serves any number of files in turn. It passes over tensors whose checksum failed. */
cf_tensor_visitor cf_value_scan(cf_scope *scope, cf_report *report, const cf_ops *ops);

#endif
