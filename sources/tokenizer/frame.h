/* The ids that are put around every prompt, such as BOS. In tokenizer.json the post-processor holds them. */
#ifndef CF_SOURCES_TOKENIZER_FRAME_H
#define CF_SOURCES_TOKENIZER_FRAME_H

#include "sources/tokenizer/vocabulary.h"

enum { CF_MAX_FRAME = 16 };

typedef struct {
    size_t before, count; /* the text goes after the first `before` */
    uint32_t ids[CF_MAX_FRAME];
} cf_frame;

/* Either id may be CF_NO_TOKEN. */
cf_frame cf_frame_between(uint32_t first, uint32_t last);
cf_frame cf_frame_of(cf_scope *scope, const cJSON *settings);
void cf_frame_put(cf_scope *scope, cJSON *settings, const cf_vocabulary *vocabulary, cf_frame frame);
/* count is that of the text's ids, and becomes that of the result. */
uint32_t *cf_frame_around(cf_scope *scope, cf_frame frame, const uint32_t *ids, size_t *count);
/* Such as "1, the text, 2". */
const char *cf_frame_text(cf_scope *scope, cf_frame frame);

#endif
