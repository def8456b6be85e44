/* Writes CMF. The plan is obeyed, not judged. */
#ifndef CF_PRODUCER_WRITE_CMF_H
#define CF_PRODUCER_WRITE_CMF_H

#include "base/output.h"
#include "producer/write/payload_source.h"
#include "reference/cmf/file.h"

typedef struct {
    const cJSON *header;      /* its section_hashes are replaced with true ones */
    const cf_tensor *tensors; /* name, dtype_id, rank, dims and, unless sourced, payload data and size */
    size_t count;
    cf_payload_source source;
    cf_span masks, vocab, index; /* empty if absent; feature bits follow from these and the rest */

    /* Other layouts than the usual one. */
    cf_span header_text;                    /* written as it is, in place of header */
    const cmf_section *order;               /* all six; NULL for the order of §1 */
    uint64_t gap_before[CMF_SECTION_COUNT]; /* zero bytes, put in before the section is aligned */
    const uint64_t *gap_before_tensor;      /* likewise for each tensor, or NULL */
} cmf_plan;

void cmf_write(cf_scope *scope, const cf_ops *ops, cf_output *out, const cmf_plan *plan);
/* After cmf_write, in the usual layout: puts the plan's header in the place of one of the same length. */
void cmf_write_header_again(cf_scope *scope, const cf_ops *ops, cf_output *out, const cmf_plan *plan);

/* The parts of a file, for those who append to one. A tensor is placed once its payload's size, its
 * checksum and its offset (from the start of the file) are set. Sections are indexed by cmf_section. */
cf_span cmf_write_header(cf_scope *scope, const cf_ops *ops, const cJSON *header, const cf_span *contents);
cf_span cmf_write_directory(cf_scope *scope, const cf_tensor *placed, size_t count, uint64_t data_offset);
/* On a looped model, masks are taken to have a row for each visit. */
uint32_t cmf_features(const cJSON *header, const cf_tensor *tensors, size_t count, bool has_masks);
/* Of the contents, only the header's and the directory's are read. */
cf_span cmf_write_envelope(cf_scope *scope, const cf_ops *ops, uint32_t features, const cf_range *sections,
                           const cf_span *contents);

/* A masks section. Each mask's meta is copied (or made, if NULL), then given its name, id and blob. */
cf_span cmf_write_masks(cf_scope *scope, const char *default_task, const cmf_mask *masks, size_t count);
/* The deprecated sparse index of these masks. */
cf_span cmf_write_index(cf_scope *scope, const cmf_mask *masks, size_t count);
/* The text of a .sig file for the model's bytes. */
char *cmf_write_signature(cf_scope *scope, cf_span model, const uint8_t seed[CF_ED25519_KEY_SIZE]);

#endif
