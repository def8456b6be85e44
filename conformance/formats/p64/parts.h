/* The parts of P64's row: see formats/format.h. */
#ifndef CF_CONFORMANCE_FORMATS_P64_PARTS_H
#define CF_CONFORMANCE_FORMATS_P64_PARTS_H

#include "conformance/formats/format.h"
#include "producer/write/p64.h"

extern const cf_base p64_bases[];
extern const cf_recipe_step p64_steps[];
extern const cf_name p64_names[];
extern const cf_mutation_kind p64_mutations[];

void p64_write_draft(cf_draft *draft, cf_output *out, const cf_tensor *tensors);
void p64_start_with_tokenizer(cf_draft *draft, cf_span tokenizer, uint32_t id_count);
const char *p64_write_tiny(cf_trial *trial, const tiny_model *model);
void p64_write_fixture(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_output *out);
void p64_repair(cf_repair *repair);
void p64_update_entry(cf_draft *draft, cf_draft_tensor *tensor);

/* Those that a file must set if it holds this dtype, which may be NULL. */
uint16_t p64_flags_for(const cf_dtype *dtype);

#endif
