/* The parts of CMF's row: see formats/format.h. */
#ifndef CF_CONFORMANCE_FORMATS_CMF_PARTS_H
#define CF_CONFORMANCE_FORMATS_CMF_PARTS_H

#include "conformance/formats/format.h"
#include "producer/write/cmf.h"

extern const cf_base cmf_bases[];
extern const cf_recipe_step cmf_steps[];
extern const cf_name cmf_names[];
extern const cf_mutation_kind cmf_mutations[];

void cmf_write_draft(cf_draft *draft, cf_output *out, const cf_tensor *tensors);
void cmf_vary_shard(cf_draft *shard, uint64_t no);
void cmf_start_with_tokenizer(cf_draft *draft, cf_span tokenizer, uint32_t id_count);
const char *cmf_write_tiny(cf_trial *trial, const tiny_model *model);
void cmf_write_fixture(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_output *out);
void cmf_repair(cf_repair *repair);
extern const cf_checksum_mistake cmf_hash_mistakes[];

typedef struct {
    cmf_plan file;
    cf_span mask_blobs;
} cmf_draft_plan;

/* For masks: every bit is set, but those that `keeps` turns down, if it is not NULL. */
cmf_bits cmf_make_bits(cf_scope *scope, uint64_t rows, uint64_t width, cf_keeper *keeps, void *arg);

/* A copy of as much of a section as the file holds. */
cf_buffer cmf_section_copy(cf_scope *scope, const cf_buffer *file, cmf_section section);
/* Writes the section anew at the file's tail, as append growth does (§9). Repairs no checksum. */
void cmf_section_replace(cf_buffer *file, cmf_section section, cf_span contents);
/* In hexadecimal. The header is given as it will be spelt. */
const char *cmf_trunk_hash_of_plan(cf_scope *scope, const cf_ops *ops, const char *header,
                                   const cmf_plan *plan);

#endif
