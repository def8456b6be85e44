/* Whether a valid container also holds a model that can run. */
#ifndef CF_VALIDATOR_RUNNABLE_H
#define CF_VALIDATOR_RUNNABLE_H

#include "validator/tokenizer_check.h"

typedef enum {
    CF_RUNNABLE,
    CF_RUNNABLE_ON_IDS, /* but its tokenizer is at fault, or does not fit it */
    CF_NOT_RUNNABLE,
    CF_RUNNABLE_UNKNOWN, /* it needs a feature that we lack, or settings from outside the file */
    CF_NOT_A_MODEL,      /* a standalone skill, an image pipeline, one shard alone, a bag of tensors */
} cf_runnable;

/* For an accepted file, or a whole shard set. Raises warnings and notes only. early may be NULL. */
cf_runnable cf_check_runnable(cf_scope *scope, cf_report *report, const cf_container *file,
                              const cf_early_tokenizer *early);

#endif
