/* Changes to the weights of a model's description. The file is left alone. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_REWEIGH_H
#define CF_CONFORMANCE_SUITE_FORWARD_REWEIGH_H

#include "conformance/suite/forward/request.h"

#define CF_EACH_LAYER(layer, request)                                                                        \
    for (cf_layer * (layer) = (request)->model->layers;                                                      \
         (layer) < (request)->model->layers + (request)->model->settings.layers; (layer)++)

/* Each of these leaves an absent weight absent. */
void cf_weight_shift(cf_scope *scope, cf_weight *weight, float offset);
/* Block i of the rows, or of the columns, becomes what block order[i] was. The blocks are `size` long and
 * start at `first`. A vector's elements are its columns. */
typedef struct {
    size_t first, size, count;
    const size_t *order;
} cf_reordering;

void cf_weight_reorder_rows(cf_scope *scope, cf_weight *weight, cf_reordering how);
void cf_weight_reorder_columns(cf_scope *scope, cf_weight *weight, cf_reordering how);

/* The order that turns blocks laid out as [rows][columns] into [columns][rows]. */
const size_t *cf_transposed_order(cf_scope *scope, size_t rows, size_t columns);
const size_t *cf_reversed_order(cf_scope *scope, size_t count);

#endif
