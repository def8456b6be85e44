/* A tokenizer's way from one format to another. */
#ifndef CF_SOURCES_TOKENIZER_TRANSLATE_H
#define CF_SOURCES_TOKENIZER_TRANSLATE_H

#include "sources/tokenizer/frame.h"

enum { GGUF_NORMAL = 1, GGUF_UNKNOWN, GGUF_CONTROL, GGUF_USER_DEFINED, GGUF_UNUSED }; /* types of token */

/* GGUF's tokenizer.ggml.* keys. */
typedef struct {
    const char *model, *pre; /* "gpt2" or "llama"; "qwen2", "llama-bpe"... Either may be NULL */
    const cf_span *tokens;
    size_t token_count;
    const float *scores;   /* one for each token, or NULL */
    const int32_t *types;  /* likewise */
    const cf_span *merges; /* "left right" */
    size_t merge_count;
    uint32_t unknown; /* or CF_NO_TOKEN */
    cf_frame frame;
    bool add_space_prefix; /* SentencePiece only, where an absent key means true */
} cf_gguf_vocabulary;

/* SentencePiece's scores become merges. For another model or an unknown `pre`, it is marked unsupported. */
cf_vocabulary *cf_vocabulary_from_gguf(cf_scope *scope, const cf_gguf_vocabulary *gguf);
/* The text of a tokenizer.json. Fails with CF_UNSUPPORTED if the vocabulary is marked so. */
cf_span cf_vocabulary_json(cf_scope *scope, const cf_vocabulary *vocabulary);
/* A version 2 section. bos and eos may be CF_NO_TOKEN. pre is GGUF's name; NULL derives it from the settings.
 * The stops are EOS and the tokens whose names say that they end a text. */
q42t_tokenizer cf_vocabulary_q42t(cf_scope *scope, const cf_vocabulary *vocabulary, const char *pre,
                                  uint32_t bos, uint32_t eos, bool add_bos);

#endif
