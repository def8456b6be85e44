/* Sample texts, and what a model does on them. */
#ifndef CF_PRODUCER_EDIT_SAMPLES_H
#define CF_PRODUCER_EDIT_SAMPLES_H

#include "producer/edit/edit.h"
#include "reference/model/model.h"

/* A file with a sample on each line that is not blank: text, or token ids. */
typedef struct {
    const char *path; /* NULL if none was given */
    bool holds_ids;
} cf_sample_file;

typedef struct {
    const uint32_t *tokens;
    size_t count;
} cf_sample;

typedef struct {
    cf_sample *items; /* at least one */
    size_t count;
    const char *sha256; /* of the file's text */
} cf_samples;

/* No BOS is added. A long line makes several samples, which bounds the memory of a run. */
cf_samples cf_samples_read(cf_scope *scope, const cf_container *model, cf_sample_file file);

/* Over every token but the first of each sample. */
double cf_perplexity(const cf_edit *edit, const cf_model *model, const cf_samples *samples);
/* How often each expert was chosen, as upstream dumps it: {"LAYER": [count, ...]}. */
const cJSON *cf_routing_counts(const cf_edit *edit, const cf_model *model, const cf_samples *samples);
/* Adds a skill's selection descriptor (§9): the mean of the samples' phi, and its leading principal axes. */
void cf_put_selection(const cf_edit *edit, cJSON *record, const cf_model *backbone, const cf_samples *samples,
                      uint64_t phi_layer, uint64_t rank);

#endif
