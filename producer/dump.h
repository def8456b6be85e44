/* A tensor's decoded values, as a file. */
#ifndef CF_PRODUCER_DUMP_H
#define CF_PRODUCER_DUMP_H

#include "base/output.h"
#include "reference/container.h"

/* Appends f32 values in stored order, in bounded memory. Fails unless the tensor can be decoded. */
void cf_dump_values(cf_scope *scope, const cf_ops *ops, const cf_tensor *tensor, cf_output *out);

/* Writes the named tensor of a model to out_path: see npy.h. Fails if that tensor is damaged. */
void cf_dump(cf_scope *scope, const cf_ops *ops, const char *model_path, const char *name,
             const char *out_path);

#endif
