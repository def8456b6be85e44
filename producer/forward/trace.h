/* A folder with each step's output as an .npy file of [tokens, width]. The names sort in the order of the
 * steps, and a step has the same name in every model: "layer-0003.07-q_rope.npy". */
#ifndef CF_PRODUCER_FORWARD_TRACE_H
#define CF_PRODUCER_FORWARD_TRACE_H

#include "reference/model/infer.h"

static inline cf_span cf_step_bytes(const cf_step_rows *step)
{
    return (cf_span){(const uint8_t *)step->values, step->rows * step->width * sizeof(float)};
}

typedef struct cf_trace cf_trace;

/* Makes the folder. An earlier trace's files go, so that two runs are never mixed; no other file does. */
cf_trace *cf_trace_new(cf_scope *scope, const char *folder, const cf_model *model, size_t tokens);
/* A file appears once its last row has come. */
void cf_trace_record(cf_trace *trace, const cf_step_rows *step);

#endif
