/* CMF §9: skills inside a model, and §9.1: skills in files of their own. */
#ifndef CF_PRODUCER_EDIT_SKILL_H
#define CF_PRODUCER_EDIT_SKILL_H

#include "producer/edit/samples.h"

#define CF_USUAL_PHI_LAYER UINT64_MAX

typedef struct {
    const char *id;
    const char *name, *task; /* or NULL. task names the mask that goes with the skill */
    const char *donor_path;  /* a model of the same shape, in any format, or a skill file */
    cf_tensor_choice choice;
    const cf_dtype *dtype;  /* NULL keeps a CMF donor's, and otherwise takes the replaced tensor's */
    cf_sample_file prompts; /* what should be routed to the skill */
    uint64_t phi_layer, rank;
    cf_sample_file held_out; /* to measure its quality on */
} cf_new_skill;

/* In place: appends each chosen tensor of the donor that differs from the backbone's. */
void cf_edit_add_skill(cf_edit *edit, const char *path, const cf_new_skill *skill);

/* Writes what the specialist has other than the base. name may be NULL. */
void cf_edit_export_skill(cf_edit *edit, const char *specialist_path, const char *base_path, const char *id,
                          const char *name);
/* A base other than the skill's own fails with CF_INVALID, unless it is forced. */
void cf_edit_apply_skill(cf_edit *edit, const char *base_path, const char *skill_path, bool is_forced);

/* Starts a record in the header's registry. Fails if the id is taken, or cannot be part of a tensor's name.
 */
cJSON *cf_register_skill(cJSON *header, const char *id, const char *name);
/* Adds the tensor's layer, if it has one, to the record's list, which stays in order. */
void cf_skill_note_layer(cJSON *record, const char *tensor_name);

#endif
