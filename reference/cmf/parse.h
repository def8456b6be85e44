/* The steps of reading a CMF file, in order. Each does nothing where an earlier one left it nothing to read.
 */
#ifndef CF_REFERENCE_CMF_PARSE_H
#define CF_REFERENCE_CMF_PARSE_H

#include "reference/cmf/file.h"
#include "reference/parser.h"

void cmf_parse(cf_parser *p);

/* false if nothing further can be read. */
bool cmf_read_envelope(cf_parser *p, cmf_file *file);
void cmf_read_header(cf_parser *p, cmf_file *file);
void cmf_check_header_keys(const cf_parser *p, const cmf_file *file);
void cmf_read_directory(cf_parser *p, cmf_file *file);
void cmf_check_placement(cf_parser *p, const cmf_file *file);
void cmf_read_masks(cf_parser *p, cmf_file *file);
void cmf_check_index(cf_parser *p, const cmf_file *file);
void cmf_read_skills(cf_parser *p, cmf_file *file);
void cmf_read_shard_block(cf_parser *p, cmf_file *file);
void cmf_check_later_features(const cf_parser *p, const cmf_file *file);
void cmf_read_router(const cf_parser *p, cmf_file *file);
void cmf_check_history(const cf_parser *p, const cmf_file *file);
void cmf_check_hashes(cf_parser *p, const cmf_file *file);
void cmf_check_decision(const cf_parser *p, const cmf_file *file);
void cmf_check_dead_bytes(cf_parser *p, const cmf_file *file);

/* These need all of a model's tensors, so for shards they wait for the whole set. */
void cmf_check_whole_model(cf_scope *scope, cf_report *report, const cf_container *model);
void cmf_check_skill_tensors(cf_scope *scope, cf_report *report, const cf_container *model);
void cmf_check_skill_kinds(cf_scope *scope, cf_report *report, const cf_container *model);
void cmf_check_arch_blocks(cf_scope *scope, cf_report *report, const cf_container *model);
void cmf_check_defrag(cf_scope *scope, cf_report *report, const cf_container *model);
void cmf_check_pipeline(cf_scope *scope, cf_report *report, const cf_container *model);

cf_container *cmf_read_set(cf_scope *scope, cf_report *report, cf_container *given,
                           const cf_reading *reading);

/* JSON values are placed at the start of their section. */
static inline cf_place cmf_in(const cmf_file *file, cmf_section section, const char *field)
{
    return cf_at(file->sections[section].offset, field);
}

static inline cf_place cmf_features_field(void)
{
    return cf_at(CMF_ENVELOPE_FEATURES, "required_features");
}

/* Gives what is wrong with a selection descriptor, or NULL. */
const char *cmf_read_selection(cf_scope *scope, const cmf_sizes *sizes, const cJSON *selection,
                               cmf_skill *skill);
/* Whether a router weighs the skill of this record. */
bool cmf_is_router_class(const cJSON *record);

/* A hash64 as the header spells it. Upstream reads fewer digits too, and a plus sign. */
bool cmf_parse_hash(const char *text, uint64_t *hash);
/* "model.layers.LAYER.SUFFIX", or NULL. */
const cf_tensor *cmf_layer_tensor(const cf_tensors *tensors, uint64_t layer, const char *suffix);

#endif
