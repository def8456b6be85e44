/* What the edits of a CMF file share. Each takes its input as a path, which may name any shard of a set. */
#ifndef CF_PRODUCER_EDIT_EDIT_H
#define CF_PRODUCER_EDIT_EDIT_H

#include "producer/rewrite.h"
#include "reference/math.h"

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    const cf_math *math; /* for the edits that run the model */
    const char *out;
    cf_progress *progress;

    /* What came of it. */
    cf_written written;
    const char **remarks; /* not yet escaped */
    size_t remark_count;
} cf_edit;

void cf_edit_remark(cf_edit *edit, const char *format, ...) CF_PRINTF(2);

/* Every hash is verified first: a rewrite would give damaged weights fresh ones. */
const cf_container *cf_edit_open(const cf_edit *edit, const char *path);
/* The same, but a skill file is refused, and so is a model that cannot take this change. */
const cf_container *cf_edit_open_model(const cf_edit *edit, const char *path, cf_change change);

void cf_edit_write(cf_edit *edit, const cf_new_file *draft);
/* Remarks on a signature that was made of what this path held before. */
void cf_edit_note_signature(cf_edit *edit, const char *path);

/* The member of that name, which is made if it is absent or of another type. */
cJSON *cf_object_member(cJSON *parent, const char *key);
cJSON *cf_array_member(cJSON *parent, const char *key);

/* What follows "model.layers.N." in the name of a tensor or of a skill's replacement for it; else NULL. */
const char *cf_layer_part(const char *name, uint64_t *layer);

/* Shell patterns, any of which a tensor's name may match. None chooses every tensor. */
typedef struct {
    const char **globs;
    size_t count;
} cf_tensor_choice;

bool cf_tensor_is_chosen(cf_tensor_choice choice, const char *name);

#endif
