/* What each format means by its settings, names and tokenizer. A row is in its format's folder. */
#ifndef CF_SOURCES_FORMAT_H
#define CF_SOURCES_FORMAT_H

#include "sources/text_parts.h"
#include "sources/tokenizer/tokenizer.h"

/* What only a tested format has. Each takes a file whose tables have been read. */
typedef struct {
    /* NULL if it holds none. Merges that a SentencePiece list only implies are derived if it is to be run. */
    cf_vocabulary *(*vocabulary)(cf_scope *scope, const cf_container *file, bool is_to_run);
    cf_special_ids (*special_ids)(cf_scope *scope, const cf_container *file, const cf_vocabulary *vocabulary);
    const cf_given_settings *(*given_settings)(cf_scope *scope, const cf_container *file,
                                               const cJSON *config);
    void (*read_text)(cf_source *source); /* its tokenizer_json and chat_template; NULL if it has neither */
} cf_container_conventions;

typedef struct {
    cf_source *(*open)(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth);
    cf_container_conventions container;

    /* Reports what the source says and settings cannot, or fails. */
    void (*read_settings)(cf_scope *scope, cf_report *report, cf_source *source);
    cf_settings_extent extent;
    /* The settings as the source spells them, less how it was saved. NULL if it has no keys but those we
     * know. */
    const cJSON *(*stated_settings)(cf_scope *scope, const cf_source *source);
    /* Its settings are read to the end whatever they hold, and an absent key means that a feature is off. */
    bool has_explicit_settings;

    cf_vocabulary *(*vocabulary)(cf_scope *scope, const cf_source *source);
    cf_roles (*roles)(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary);
    bool holds_tokenizer;       /* always, so that a file without one has lost it */
    bool holds_template;        /* it has a place for one */
    bool holds_stops_apart;     /* it has a place for stop tokens even without a tokenizer */
    bool must_name_bos_and_eos; /* even where its source has none */

    bool has_usual_tensors; /* its runtimes find a tensor by the usual name, or not at all */
    bool (*is_gguf_style)(const cf_source *source); /* NULL if it never is */

    /* For a format that copies another's tensors as they are, but not their names or the model's family. NULL
     * for the rest. */
    const struct cf_copy_conventions *copy;
} cf_source_row;

/* partner should be the same model, and may be NULL in the first two. */
struct cf_copy_conventions {
    /* The tensors under the names that they had in GGUF. */
    cf_tensors (*gguf_tensors)(cf_scope *scope, const cf_source *copy, const cf_source *partner);
    /* Whether llama.cpp's converter has interleaved the halves of its query and key heads. */
    bool (*has_permuted_heads)(const cf_source *copy, const cf_source *partner);
    /* Whether the two tell all that llama.cpp's converter did to its tensors. */
    bool (*can_undo_gguf)(const cf_source *copy, const cf_source *partner);
    bool (*is_made_from)(cf_scope *scope, const cf_source *copy, const cf_source *partner);
};

extern const cf_source_row p64_source, cmf_source, gguf_source, safetensors_source;

/* Fails with CF_UNSUPPORTED for CF_NO_FORMAT. */
const cf_source_row *cf_source_row_of(cf_format format);

/* For the rows. */
cf_source *cf_source_new(cf_scope *scope, cf_format format, const char *path, cf_tensors tensors);
cf_source *cf_source_open_container(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth);
/* A model that we cannot describe can still be copied and compared, so a fault is kept in settings_fault. */
void cf_source_try_settings(cf_scope *scope, cf_source *source);
cf_roles cf_container_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary);

#endif
