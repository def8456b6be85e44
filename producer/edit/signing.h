/* CMF §8.2. Each remarks on the public key. */
#ifndef CF_PRODUCER_EDIT_SIGNING_H
#define CF_PRODUCER_EDIT_SIGNING_H

#include "producer/edit/edit.h"

/* Writes a new seed to edit->out, for its owner's eyes only. Never replaces a file. */
void cf_edit_make_key(cf_edit *edit);
/* Writes FILE.sig beside each file of the model or, for a single file, to edit->out if that is set. */
void cf_edit_sign(cf_edit *edit, const char *path, const char *key_path);

#endif
