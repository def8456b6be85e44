/* Leaving parts of a model out: behind a task mask (§5), or for good (§11). */
#ifndef CF_PRODUCER_EDIT_PRUNE_H
#define CF_PRODUCER_EDIT_PRUNE_H

#include "producer/edit/samples.h"

/* What stays. The ways that are given add up. */
typedef struct {
    const char *rules_path; /* or NULL */
    const char **rules;
    size_t rule_count;
    const char *counts_path;    /* routing counts, or NULL */
    cf_sample_file calibration; /* to count the routing on */
    double cover;
} cf_pruning;

typedef struct {
    const char *name, *description; /* the second may be NULL */
    bool is_default, replaces;
    cf_sample_file held_out; /* to measure its quality on */
} cf_new_mask;

/* A mask with its bits, and nothing else. */
cmf_mask cf_pruning_mask(const cf_edit *edit, const cf_container *model, const cf_pruning *pruning);

void cf_edit_add_mask(cf_edit *edit, const char *path, const cf_pruning *pruning, const cf_new_mask *wanted);
/* Cuts out the neurons and experts that the named mask leaves off or, if task is NULL, that pruning does. */
void cf_edit_defrag(cf_edit *edit, const char *path, const char *task, const cf_pruning *pruning);

#endif
