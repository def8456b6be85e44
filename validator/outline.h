/* What `show` tells of one file, as far as it could be read. */
#ifndef CF_VALIDATOR_OUTLINE_H
#define CF_VALIDATOR_OUTLINE_H

#include "base/json.h"
#include "reference/container.h"

typedef struct {
    float low, high; /* of the finite values; low > high if there are none, or they were not read */
} cf_value_range;

typedef struct {
    const cf_container *file;
    const cf_report *report;
    const cf_value_range *ranges; /* beside the tensors, or NULL */
} cf_outline;

typedef enum { CF_OUTLINE_LAYOUT, CF_OUTLINE_CHECKSUMS, CF_OUTLINE_VALUES } cf_outline_depth;

cf_outline cf_outline_read(cf_scope *scope, const cf_ops *ops, const char *path, cf_outline_depth depth);
/* Adds "header", "sections", "masks" and "skills". The document borrows from the outline. */
void cf_outline_describe(cf_scope *scope, const cf_outline *outline, cJSON *document);
void cf_outline_describe_tensor(const cf_outline *outline, size_t index, cJSON *entry);
const char *cf_outline_dtype(cf_scope *scope, const cf_tensor *tensor);

/* "0x03 first second". */
const char *cf_outline_bits(cf_scope *scope, uint32_t bits, const char *const *names, size_t count);

/* What lies in a stretch of the file. Where several do, the later in this list shows. */
typedef enum {
    CF_LIES_NOTHING,
    CF_LIES_TENSORS,
    CF_LIES_METADATA,
    CF_LIES_MISSING,
    CF_LIES_DAMAGE
} cf_stretch;

extern const char *const cf_stretch_names[];

cf_stretch cf_outline_state(const cf_outline *outline, cf_range range, bool is_damaged, cf_stretch otherwise);
/* Divides the file into equal cells, and gives the length mapped: more than the file's, if it is cut short.
 */
uint64_t cf_outline_map(cf_scope *scope, const cf_outline *outline, cf_stretch *cells, size_t count);

#endif
