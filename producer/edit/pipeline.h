#ifndef CF_PRODUCER_EDIT_PIPELINE_H
#define CF_PRODUCER_EDIT_PIPELINE_H

#include "producer/edit/edit.h"

/* CMF §12: packs a diffusers folder of Lumina-Image 2.0. The large matrices get dtype, unless that is NULL;
 * all else keeps its values exactly. */
void cf_edit_pack_pipeline(cf_edit *edit, const char *folder, const cf_dtype *dtype);

#endif
