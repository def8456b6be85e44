/* A source's tokenizer and special tokens, as its maker's own software reads them: transformers for a folder,
 * and llama.cpp for GGUF. */
#ifndef CF_SOURCES_TEXT_PARTS_H
#define CF_SOURCES_TEXT_PARTS_H

#include "sources/source.h"
#include "sources/tokenizer/frame.h"

typedef enum {
    CF_STATED_STOP,
    CF_IMPLIED_STOP,   /* by a token's name, a family's default, or the tokenizer against the model's files */
    CF_OVERRULED_STOP, /* an end that a folder names, such as eod_token_id, but at which nothing stops */
} cf_stop_kind;

typedef struct {
    uint32_t id;
    cf_stop_kind kind;
} cf_stop;

typedef struct {
    uint32_t bos, pad;   /* or CF_NO_TOKEN */
    uint32_t config_bos; /* what a folder's config.json says, which may be stale; of other sources, bos */
    cf_frame frame;
    cf_stop *stops; /* each id once, and the end-of-sequence token first */
    size_t stop_count;
    bool is_full; /* the file has no room for another stop */
} cf_roles;

/* NULL if the source has no tokenizer. */
cf_vocabulary *cf_source_vocabulary(cf_scope *scope, const cf_source *source);
/* vocabulary is the source's own, or NULL. */
cf_roles cf_source_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary);

/* NULL if there is none. */
const cf_stop *cf_find_stop(const cf_roles *roles, uint32_t id);
/* Does nothing for CF_NO_TOKEN, or an id that is there already. */
void cf_add_stop(cf_scope *scope, cf_roles *roles, uint32_t id, cf_stop_kind kind);

#endif
