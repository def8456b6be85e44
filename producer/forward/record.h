/* Inference whose results go to files as they come, so that memory does not grow with the prompt. */
#ifndef CF_PRODUCER_FORWARD_RECORD_H
#define CF_PRODUCER_FORWARD_RECORD_H

#include "reference/model/infer.h"

/* Each is a path, or NULL. An array is NumPy's if its path ends in .npy, and otherwise bare f32. */
typedef struct {
    const char *logits; /* [tokens, vocab] */
    const char *drafts; /* the MTP head's [tokens - 1, vocab] */
    const char *trace;  /* a folder: see trace.h */
    bool is_disposable; /* the arrays are raw, and can be made again */
} cf_recording;

cf_inferred cf_infer_recorded(cf_scope *scope, const cf_math *math, const cf_model *model, cf_inference job,
                              const cf_recording *to);

#endif
