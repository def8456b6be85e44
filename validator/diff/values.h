/* The parts of a diff that read tensors. */
#ifndef CF_VALIDATOR_DIFF_VALUES_H
#define CF_VALIDATOR_DIFF_VALUES_H

#include "validator/diff/diff.h"

/* Whether the two are stored alike, so that equal bytes are equal values. */
bool cf_same_encoding(const cf_view *a, const cf_view *b);
/* Compares the pairs whose verdict is CF_SAME_VALUES so far, and gives each its errors and true verdict. */
void cf_measure_pairs(cf_scope *scope, const cf_ops *ops, cf_tensor_pair *pairs, size_t count);
/* Gives a pair of CF_IN_DOUBT, CF_OTHER_VALUES or CF_OTHER_SHAPE its description, and its pattern if it shows
 * one. */
void cf_describe_pair(cf_scope *scope, const cf_ops *ops, const char *const labels[2], cf_tensor_pair *pair);

#endif
