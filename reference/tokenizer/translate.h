/* A tokenizer's way from one format to another. */
#ifndef CF_REFERENCE_TOKENIZER_TRANSLATE_H
#define CF_REFERENCE_TOKENIZER_TRANSLATE_H

#include "reference/tokenizer/vocabulary.h"

/* GGUF's tokenizer.ggml.* keys. */
typedef struct {
    const char *model, *pre; /* "gpt2" or "llama"; "qwen2", "llama-bpe"... Either may be NULL */
    const cf_span *tokens;
    size_t token_count;
    const float *scores;   /* one for each token, or NULL */
    const int32_t *types;  /* likewise */
    const cf_span *merges; /* "left right" */
    size_t merge_count;
    uint32_t bos, eos, unknown; /* or CF_NO_TOKEN */
    bool add_bos;
    bool add_space_prefix; /* SentencePiece only, where an absent key means true */
} cf_gguf_vocabulary;

/* SentencePiece's scores become merges. For another model or an unknown `pre`, it is marked unsupported. */
cf_vocabulary *cf_vocabulary_from_gguf(cf_scope *scope, const cf_gguf_vocabulary *gguf);
/* The text of a tokenizer.json. Fails with CF_UNSUPPORTED if the vocabulary is marked so. */
cf_span cf_vocabulary_json(cf_scope *scope, const cf_vocabulary *vocabulary);
/* A version 2 section. bos and eos may be CF_NO_TOKEN. pre is GGUF's name; NULL derives it from the settings.
 */
q42t_tokenizer cf_vocabulary_q42t(cf_scope *scope, const cf_vocabulary *vocabulary, const char *pre,
                                  uint32_t bos, uint32_t eos, bool add_bos);

/* The first difference in tokens or merges, in words; NULL if they agree. Padding ids do not count. */
const char *cf_vocabulary_difference(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b);
/* The same for how text is normalised and cut into words, which GGUF and Q42T hold only in part. */
const char *cf_vocabulary_settings_difference(cf_scope *scope, const cf_vocabulary *a,
                                              const cf_vocabulary *b);

#endif
