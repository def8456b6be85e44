/* What the masks section, the sparse index and the skills registry need to know of masks. */
#ifndef CF_REFERENCE_CMF_MASK_BITS_H
#define CF_REFERENCE_CMF_MASK_BITS_H

#include "reference/cmf/parse.h"

/* Whether any of a row's bits [first, first + count) is set. first is a multiple of 8. */
bool cmf_any_bit(cmf_bits bits, uint64_t row, uint64_t first, uint64_t count);
void cmf_check_mask_bits(const cf_parser *p, const cmf_mask *mask);

const char **cmf_sorted_mask_names(cf_scope *scope, const cmf_file *file);
const cmf_mask **cmf_masks_by_task(cf_scope *scope, const cmf_file *file);
/* NULL if there is none. */
const cmf_mask *cmf_mask_of_task(const cmf_mask *const *by_task, size_t count, uint64_t task_id);

#endif
