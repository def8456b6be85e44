/* The parts of GGUF's row: see formats/format.h. */
#ifndef CF_CONFORMANCE_FORMATS_GGUF_PARTS_H
#define CF_CONFORMANCE_FORMATS_GGUF_PARTS_H

#include "conformance/formats/format.h"
#include "sources/gguf/file.h"

/* A draft's plan. */
typedef struct {
    gguf_file file; /* its pairs: the tensors are the draft's */
    gguf_layout layout;
    size_t picked_pair;
    bool is_big_endian; /* its values are swapped as it is written */
} gguf_plan;

extern const cf_base gguf_bases[];
extern const cf_recipe_step gguf_steps[], gguf_pair_steps[];
extern const cf_name gguf_names[];
extern const cf_mutation_kind gguf_mutations[];

void gguf_write_draft(cf_draft *draft, cf_output *out, const cf_tensor *tensors);
void gguf_start_with_tokenizer(cf_draft *draft, cf_span tokenizer, uint32_t id_count);
bool gguf_locate(cf_draft *draft, const char *name, uint64_t *value);
const char *gguf_write_tiny(cf_trial *trial, const tiny_model *model);

/* Of a file whose arrays do not nest, and whose tensors are not quantised. */
void gguf_make_big_endian(cf_draft *draft, gguf_file *file);

/* Pairs of any type that has a fixed size. */
void gguf_add_integer(cf_scope *scope, gguf_file *file, const char *key, gguf_type type, uint64_t number);
void gguf_add_array(cf_scope *scope, gguf_file *file, const char *key, gguf_type type, const void *items,
                    size_t count);
/* The keys that llama.cpp needs of such a model, with a vocabulary that means nothing. */
void gguf_add_model(cf_scope *scope, gguf_file *file, const char *architecture, const cf_settings *settings);
/* Makes the file shard `no`, from 1, as llama.cpp's splitter would. Gives its share of `total` tensors. */
cf_range gguf_make_shard(cf_scope *scope, gguf_file *file, uint64_t no, uint64_t count, uint64_t total);

#endif
