/* Turns a model into a file of another format. */
#ifndef CF_PRODUCER_CONVERT_H
#define CF_PRODUCER_CONVERT_H

#include "producer/rewrite.h"
#include "sources/source.h"

typedef struct {
    const char *dtype;                /* as a person typed it; NULL loses no precision */
    uint32_t page_size;               /* of P64; 0 for the default */
    uint64_t shard_size, shard_count; /* of CMF: see cf_new_file */
    float mean_bits;                  /* of vbit; 0 for the default */
    cf_progress *progress;
} cf_conversion;

/* Something that the source holds and the new file does not. */
typedef struct {
    const char *what;
    const char *value;  /* or NULL */
    const char *remedy; /* the option of `forward` that restores it, or NULL */
} cf_loss;

typedef struct {
    cf_written written;
    const cf_tensor *tensors; /* as written, without their data */
    size_t tensor_count;
    cf_loss *losses;
    size_t loss_count;
    const char *remark; /* on a result that may surprise; or NULL */
} cf_converted;

typedef cf_converted cf_convert_to(cf_scope *scope, const cf_ops *ops, const cf_source *source,
                                   const char *path, const cf_conversion *conversion);

cf_convert_to cf_convert_to_p64; /* from GGUF or safetensors (§13) */
cf_convert_to cf_convert_to_cmf; /* from GGUF, CMF, or safetensors with a config */

typedef struct {
    cf_convert_to *convert;  /* NULL for a format that we only read */
    const char *own_options; /* those of `convert` that no other format takes, separated by spaces */
    uint32_t least_page_size;
} cf_converter;

extern const cf_converter cf_converters[]; /* by format */

/* Fails with CF_UNSUPPORTED for a format that we do not write. */
cf_converted cf_convert(cf_scope *scope, const cf_ops *ops, const cf_source *source, cf_format format,
                        const char *path, const cf_conversion *conversion);

static inline void cf_note_loss(cf_scope *scope, cf_converted *converted, cf_loss loss)
{
    *CF_PUSH(scope, converted->losses, converted->loss_count) = loss;
}

#endif
