/* Text to token ids and back, as Hugging Face's `tokenizers` does it: byte-level and byte-fallback BPE. */
#ifndef CF_SOURCES_TOKENIZER_TOKENIZER_H
#define CF_SOURCES_TOKENIZER_TOKENIZER_H

#include "sources/tokenizer/frame.h"

typedef struct cf_tokenizer cf_tokenizer; /* for one thread at a time */

/* Fails with CF_UNSUPPORTED and the name of any part that we lack, or with CF_INVALID. */
cf_tokenizer *cf_tokenizer_new(cf_scope *scope, const cf_vocabulary *vocabulary);
/* The same for a CMF or P64 file. A file that holds no tokenizer fails with CF_UNSUPPORTED. */
cf_tokenizer *cf_tokenizer_of(cf_scope *scope, const cf_container *file);
const cf_vocabulary *cf_tokenizer_vocabulary(const cf_tokenizer *tokenizer);

/* Added tokens are recognised, and no BOS is added. Text that is not UTF-8 fails with CF_USAGE. */
uint32_t *cf_tokenizer_encode(cf_scope *scope, const cf_tokenizer *tokenizer, cf_span text, size_t *count);
/* UTF-8, with U+FFFD for stray bytes. Special tokens are kept; an id that has no token gives nothing. */
cf_span cf_tokenizer_decode(cf_scope *scope, const cf_tokenizer *tokenizer, const uint32_t *ids,
                            size_t count);
/* The bytes that one token stands for in the middle of a text, which need not be whole characters. */
cf_span cf_tokenizer_piece(cf_scope *scope, const cf_tokenizer *tokenizer, uint32_t id);

/* The ids that a CMF or P64 file names. */
typedef struct {
    uint64_t bos, pad; /* or CF_NO_TOKEN */
    cf_frame frame;
    uint64_t *stops;
    size_t stop_count;
    bool is_full; /* the file has no room for another stop */
} cf_special_ids;

/* vocabulary is the file's own, or NULL. */
cf_special_ids cf_special_ids_of(cf_scope *scope, const cf_container *file, const cf_vocabulary *vocabulary);

#endif
