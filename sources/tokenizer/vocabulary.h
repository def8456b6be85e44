/* What a file says about its tokenizer, whether or not we can run it. */
#ifndef CF_SOURCES_TOKENIZER_VOCABULARY_H
#define CF_SOURCES_TOKENIZER_VOCABULARY_H

#include "base/buffer.h"
#include "base/json.h"
#include "reference/p64/file.h"
#include "sources/tokenizer/families.h"

#define CF_NO_TOKEN UINT32_MAX

typedef struct {
    cf_span text; /* as the file spells it: "Ġthe", "▁the", "<0x0A>" */
    uint32_t id;
} cf_token;

/* Matched in the text before it is cut into words. */
typedef struct {
    cf_token token;
    bool single_word, lstrip, rstrip, normalized, special;
} cf_added_token;

/* With the flags of a JSON object, or their defaults. */
cf_added_token cf_added_token_of(const cJSON *entry, cf_token token, bool is_usually_special);

typedef struct {
    cf_span left, right;
} cf_merge;

/* Cuts "left right" at its first space. False if it has none. */
bool cf_merge_split(cf_span text, cf_merge *merge);

typedef struct cf_token_slot cf_token_slot;

/* GGUF has no place for most settings, and Q42T none for scores or added tokens either. */
typedef enum { CF_FROM_JSON, CF_FROM_GGUF, CF_FROM_Q42T } cf_vocabulary_origin;

typedef struct {
    cf_vocabulary_origin origin;
    const cJSON *settings; /* tokenizer.json, without the model's vocab and merges */
    cf_token *tokens;      /* by id */
    size_t token_count;
    cf_added_token *added; /* by id */
    size_t added_count;
    cf_merge *merges;         /* by rank */
    uint32_t (*merge_ids)[3]; /* of each one's left part, right part and result; or CF_NO_TOKEN */
    uint32_t *merge_ranks;    /* where merges tie, and the leftmost goes first; else NULL */
    size_t merge_count;
    uint64_t id_count;       /* the highest id, plus one */
    const char *unsupported; /* why it cannot be run, if that is known already; or NULL */
    bool has_derived_merges; /* from SentencePiece, which ranks tokens and not pairs */
    bool is_amended;         /* a folder's other files have changed the added tokens of its tokenizer.json */
    cf_token_slot *slots;    /* a hash table of the tokens, by text */
    size_t slot_count;
    bool has_repeated_text; /* of which the table holds the last token */
} cf_vocabulary;

/* Both keep pointers into their input. The first fails with CF_INVALID if the text is no tokenizer.json. */
cf_vocabulary *cf_vocabulary_from_json(cf_scope *scope, cf_span json);
cf_vocabulary *cf_vocabulary_from_q42t(cf_scope *scope, const q42t_tokenizer *section,
                                       cf_family_reading reading);
/* From a CMF or P64 file. NULL if it holds none. */
cf_vocabulary *cf_vocabulary_of(cf_scope *scope, const cf_container *file);
/* For those who only inspect: without the merges that a SentencePiece list implies, which take a search of
 * every token. */
cf_vocabulary *cf_vocabulary_as_stored(cf_scope *scope, const cf_container *file);
cf_vocabulary *cf_vocabulary_stored_in_q42t(cf_scope *scope, const q42t_tokenizer *section,
                                            cf_family_reading reading);

/* For those who fill one in: sorts and indexes its tokens. */
void cf_vocabulary_index(cf_scope *scope, cf_vocabulary *vocabulary);
/* And then, once it has its merges: fills in merge_ids. */
void cf_vocabulary_resolve(cf_scope *scope, cf_vocabulary *vocabulary);

/* CF_NO_TOKEN if there is none. Added tokens are not searched. */
uint32_t cf_vocabulary_find(const cf_vocabulary *vocabulary, cf_span text);
/* NULL unless the id is an added token's. */
const cf_added_token *cf_vocabulary_added(const cf_vocabulary *vocabulary, uint64_t id);
/* Added tokens too. The span's data is NULL if the id has no token. */
cf_span cf_vocabulary_text(const cf_vocabulary *vocabulary, uint64_t id);

#endif
