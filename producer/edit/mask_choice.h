/* The choice of what stays active, on its way to becoming a mask. */
#ifndef CF_PRODUCER_EDIT_MASK_CHOICE_H
#define CF_PRODUCER_EDIT_MASK_CHOICE_H

#include "reference/cmf/file.h"

typedef enum { CF_NEURONS, CF_HEADS, CF_LAYERS, CF_EXPERTS, CF_AREA_COUNT } cf_mask_area;

extern const char *const cf_mask_area_names[CF_AREA_COUNT]; /* in the singular */

/* A row that nothing was kept from is all active; what was dropped is off, whatever the order of the two. */
typedef struct {
    uint64_t rows, width;
    uint8_t *kept, *dropped; /* bits, laid out as in a mask */
    bool *has_kept;          /* for each row */
} cf_mask_rows;

typedef struct {
    cf_scope *scope;
    const cf_container *model;
    cf_mask_rows areas[CF_AREA_COUNT];
} cf_mask_choice;

/* Everything is active at first. A looped model has a row of neurons for each visit. */
cf_mask_choice *cf_mask_choice_new(cf_scope *scope, const cf_container *model);
/* The bounds are inclusive, and inside the area. */
void cf_mask_choose(cf_mask_choice *choice, cf_mask_area area, uint64_t row, uint64_t first, uint64_t last,
                    bool keeps);
/* How many neurons, heads or experts the layer really has; 0 if its operators have none. */
uint64_t cf_layer_units(const cf_container *model, cf_mask_area area, uint64_t layer);

/* Rules as people write them, one on each line: "drop heads 1, 4-7 in layers 0-3". See docs/editing.md.
 * origin names the text in messages. */
void cf_mask_choose_by_rules(cf_mask_choice *choice, const char *origin, const char *text);
/* §11.1: in each layer that has counts, keeps the fewest experts that make up `cover` of them. */
void cf_mask_choose_by_counts(cf_mask_choice *choice, const char *origin, const cJSON *counts, double cover);

/* Only its bits are set. Fails if a layer that is on would have nothing to run. */
cmf_mask cf_mask_of_choice(const cf_mask_choice *choice);

#endif
