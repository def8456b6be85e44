/* A model in any format, for those who convert it or compare it with another. */
#ifndef CF_SOURCES_SOURCE_H
#define CF_SOURCES_SOURCE_H

#include "base/buffer.h"
#include "reference/model/model.h"
#include "sources/family.h"
#include "sources/gguf/file.h"
#include "sources/view.h"

typedef enum { CF_NO_SETTINGS, CF_SIZES_ONLY, CF_ALL_SETTINGS } cf_settings_extent;

typedef struct {
    cf_format format;
    const char *path;
    cf_tensors tensors;            /* as stored */
    const cf_container *container; /* of P64 or CMF; or NULL */
    const gguf_file *gguf;
    bool states_settings; /* be they readable or not */
    cf_settings_extent extent;
    cf_settings settings;
    cf_error settings_fault; /* unless its status is CF_OK: what the source says and settings cannot */
    /* Where that fault is only maths that we can describe but not run: an object of those. Otherwise NULL. */
    const cJSON *other_maths;
    bool has_unknown_settings; /* which we take to change nothing */
    cf_layout layout;          /* of a folder */
    bool is_foreign;           /* a folder or GGUF of a family whose conventions we do not know */
    const cJSON *config;       /* a folder's config.json; or NULL */
    cf_span tokenizer_json;    /* from a folder or CMF; or empty */
    const char *chat_template; /* or NULL */
    const struct cf_folder_text *folder_text; /* the other files of a folder's tokenizer; or NULL */
} cf_source;

/* A file of any format, recognised by content, or a Hugging Face folder. A safetensors file comes with the
 * config and tokenizer beside it, and a shard with its set. A tested format is read to the given depth. */
cf_source *cf_source_open(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth);
/* A file that is accepted. */
cf_source *cf_source_of_container(cf_scope *scope, const cf_container *file);
cf_source *cf_source_of_gguf(cf_scope *scope, const gguf_file *file);

/* For cf_model_options: the settings in config, or if that is NULL, in a config.json that the file holds.
 * NULL if there is neither. A config that the file cannot take fails with CF_USAGE. */
const cf_given_settings *cf_given_settings_for(cf_scope *scope, const cf_container *file,
                                               const cJSON *config);

/* Whether its tensors follow GGUF's conventions: it is GGUF, or P64 made from GGUF. */
bool cf_source_is_gguf_style(const cf_source *source);
/* The dimensions of one of its tensors, with the fastest last. */
void cf_source_shape(const cf_source *source, const cf_tensor *tensor, uint64_t shape[CF_MAX_RANK]);

typedef struct {
    cf_view *items; /* sorted by name */
    size_t count;
} cf_views;

/* The source's tensors as CMF wants them: with transformers' names, rows and values, and each expert and
 * projection apart. What is only a cache of the settings is left out. partner, unless it is NULL, should be
 * the same model: it supplies the settings and names that a P64 or a lone safetensors file lacks. */
cf_views cf_source_views(cf_scope *scope, const cf_source *source, const cf_source *partner);
/* The same, but query and key heads stay as llama.cpp's converter left them, which suits adjacent RoPE. */
cf_views cf_source_views_to_run(cf_scope *scope, const cf_source *source);
/* The source's vocabulary size, less the spare rows that llama.cpp's converter has dropped from partner. */
uint64_t cf_vocab_in_common(const cf_source *source, const cf_source *partner);
/* NULL if there is none. */
const cf_view *cf_views_find(const cf_views *views, const char *name);
/* Whether a tensor belongs to the image or sound encoder of a model that also takes those. */
bool cf_is_other_modality(const char *name);
/* Whether it belongs to a draft head that CMF has no place for. */
bool cf_is_foreign_draft(const cf_source *source, const char *name);
/* Whether the model would be the same without it: a bias of zeros, or a factor of one. */
bool cf_is_idle(const cf_view *view);
/* The N of model.layers.N., or UINT64_MAX. */
uint64_t cf_layer_named(const char *name);

/* For a fault in what a source means, which is no clause of its format. Fails with CF_INVALID, worded "PATH:
 * MESSAGE". */
_Noreturn void cf_refuse(const char *path, const char *format, ...) CF_PRINTF(2);

#endif
