/* Which class transformers 5 picks for a folder's tokenizer, and what that class does. */
#include "base/text.h"
#include "sources/family.h"
#include "sources/hf/folder_text.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/essence.h"
#include "sources/tokenizer/settings.h"

static const char generic[] = CF_GENERIC_TOKENIZER;

typedef struct {
    const char *name;
    const char *pre; /* GGUF's name for its words; NULL for SentencePiece */
    bool has_nfc;
} class_row;

static const class_row classes[] = {
    {"LlamaTokenizer", NULL, false},      {"GemmaTokenizer", NULL, false},
    {"GPT2Tokenizer", "gpt-2", false},    {"Qwen2Tokenizer", "qwen2", true},
    {"Qwen3_5Tokenizer", "qwen35", true},
};

uint32_t cf_default_eos(const cJSON *config)
{
    return cJSON_GetObjectItemCaseSensitive(config, "eos_token_id")
               ? CF_NO_TOKEN
               : cf_family_tokenizer_of(cf_json_text(config, "model_type")).eos;
}

bool cf_is_known_class(const char *name)
{
    return CF_FIND_NAMED(classes, CF_COUNT(classes), name, name) != NULL;
}

const char *cf_folder_class(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    const cf_family_tokenizer model = cf_family_tokenizer_of(cf_json_text(source->config, "model_type"));
    const char *name = cf_json_text(source->folder_text->settings, "tokenizer_class");

    if (!name)
        name = cf_json_text(source->config, "tokenizer_class");
    if (!name || model.overrules_folder)
        name = model.class;
    if (name && cf_ends_with(name, "Fast"))
        name = cf_sprintf(scope, "%.*s", (int)(strlen(name) - strlen("Fast")), name);
    if (!name || strcmp(name, generic) == 0 || strcmp(name, "PreTrainedTokenizer") == 0)
        return NULL;
    /* Many byte-level tokenizers were saved under Llama's class, and transformers knows it. */
    return strcmp(name, "LlamaTokenizer") == 0 &&
                   cf_ends_with(cf_essence_of(scope, vocabulary->settings).words, "bytes; ")
               ? NULL
               : name;
}

static cJSON *llama_settings(cf_scope *scope, const cJSON *options)
{
    cJSON *const settings = cf_byte_fallback_settings(scope, true, false);
    cJSON *const step = cf_json_put_object(settings, "pre_tokenizer");
    const char *const scheme = cf_setting_flag(options, "legacy", false) ? "always" : "first";

    cf_json_put_text(settings, "normalizer", NULL);
    cf_json_put_text(step, "type", "Metaspace");
    cf_json_put_text(step, "replacement", CF_METASPACE);
    cf_json_put_text(step, "prepend_scheme",
                     cf_setting_flag(options, "add_prefix_space", true) ? scheme : "never");
    cf_json_put_bool(step, "split", false);
    return settings;
}

static cJSON *byte_level_settings(cf_scope *scope, const class_row *class, const cJSON *options)
{
    cJSON *const settings = cf_byte_level_settings(scope, class->pre, CF_AS_PUBLISHED);
    const cJSON *const steps = cf_json_get(cf_json_get(settings, "pre_tokenizer"), "pretokenizers");

    cf_json_put_bool(cJSON_GetArrayItem(steps, cJSON_GetArraySize(steps) - 1), "add_prefix_space",
                     cf_setting_flag(options, "add_prefix_space", false));
    if (class->has_nfc)
        cf_json_put_text(cf_json_put_object(settings, "normalizer"), "type", "NFC");
    return settings;
}

const cf_vocabulary *cf_folder_class_vocabulary(cf_scope *scope, const cf_source *source,
                                                const cf_vocabulary *vocabulary)
{
    const class_row *const class =
        CF_FIND_NAMED(classes, CF_COUNT(classes), name, cf_folder_class(scope, source, vocabulary));
    const cJSON *const options = source->folder_text->settings;

    if (!class)
        return vocabulary;

    cf_vocabulary *const rebuilt = CF_COPY(scope, vocabulary);
    if (class->pre)
        rebuilt->settings = byte_level_settings(scope, class, options);
    else if (strcmp(class->name, "LlamaTokenizer") == 0)
        rebuilt->settings = llama_settings(scope, options);
    else
        rebuilt->settings = cf_byte_fallback_settings(scope, true, false);
    return rebuilt;
}
