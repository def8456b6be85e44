#include "reference/source/text_parts.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "reference/source/extents.h"
#include "reference/source/folder.h"
#include "reference/tokenizer/translate.h"

static uint32_t token_id(const cJSON *value)
{
    uint64_t id;
    return cf_json_as_uint(value, &id) && id < CF_NO_TOKEN ? (uint32_t)id : CF_NO_TOKEN;
}

static void add_stop(cf_scope *scope, cf_chat *chat, uint32_t id)
{
    if (id != CF_NO_TOKEN && (chat->stop_count == 0 || chat->stops[0] != id))
        *CF_PUSH(scope, chat->stops, chat->stop_count) = id;
}

/* One id, or a list. */
static void add_stops(cf_scope *scope, cf_chat *chat, const cJSON *ids)
{
    const cJSON *id;

    add_stop(scope, chat, token_id(ids));
    cJSON_ArrayForEach (id, ids)
        add_stop(scope, chat, token_id(id));
}

void cf_read_container_text(cf_scope *scope, cf_source *source)
{
    const cf_container *const file = source->container;
    cf_chat *const chat = &source->chat;

    if (file->format == CF_CMF) {
        const cJSON *const bundle = cf_json_get(file->cmf->header, "tokenizer_config");

        source->tokenizer_json = file->cmf->contents[CMF_VOCAB];
        chat->template = cf_json_text(bundle, "chat_template");
        chat->bos = token_id(cf_json_get(bundle, "bos_token_id"));
        chat->pad = token_id(cf_json_get(bundle, "pad_token_id"));
        add_stops(scope, chat, cf_json_get(bundle, "eos_token_ids"));
    } else if (file->p64->tokenizer) {
        chat->bos = file->p64->tokenizer->bos;
        chat->adds_bos = file->p64->tokenizer->add_bos;
        add_stop(scope, chat, file->p64->tokenizer->eos);
    }
}

static uint32_t gguf_token(cf_scope *scope, const gguf_file *file, const char *role)
{
    return gguf_uint(file, cf_sprintf(scope, "tokenizer.ggml.%s_token_id", role), CF_NO_TOKEN);
}

/* Where the key is absent, llama.cpp adds one for SentencePiece and for Llama 3. */
static bool gguf_adds_bos(cf_scope *scope, const gguf_file *file)
{
    const char *const model = gguf_text(scope, file, "tokenizer.ggml.model");
    const char *const pre = gguf_text(scope, file, "tokenizer.ggml.pre");
    const bool usually = (model && strcmp(model, "llama") == 0) || (pre && cf_after_prefix(pre, "llama"));

    return gguf_uint(file, "tokenizer.ggml.add_bos_token", usually);
}

void cf_read_gguf_text(cf_scope *scope, cf_source *source)
{
    static const char *const stop_roles[] = {"eos", "eot", "eom"};
    const gguf_file *const file = source->gguf;

    source->chat.template = gguf_text(scope, file, "tokenizer.chat_template");
    source->chat.bos = gguf_token(scope, file, "bos");
    source->chat.pad = gguf_token(scope, file, "padding");
    source->chat.adds_bos = gguf_adds_bos(scope, file);
    for (size_t i = 0; i < CF_COUNT(stop_roles); i++)
        add_stop(scope, &source->chat, gguf_token(scope, file, stop_roles[i]));
}

static const char *template_in(cf_scope *scope, const char *folder, const cJSON *tokenizer_config)
{
    const char *const path = cf_path_in(scope, folder, "chat_template.jinja");
    const char *const text = path ? cf_file_read_text(scope, path) : "";
    const cJSON *given = cf_json_get(tokenizer_config, "chat_template"), *named;

    if (text[strspn(text, " \t\r\n")] != '\0')
        return text;
    if (!given)
        given = cf_json_get(cf_json_in(scope, folder, "chat_template.json"), "chat_template");
    cJSON_ArrayForEach (named, given)
        if (cf_json_text(named, "name") && strcmp(cf_json_text(named, "name"), "default") == 0)
            return cf_json_text(named, "template");
    return cJSON_GetStringValue(given);
}

static const cJSON *first_member(const cJSON *const objects[3], const char *key)
{
    const cJSON *value = NULL;

    for (size_t i = 0; i < 3 && !value; i++)
        value = cf_json_get(objects[i], key);
    return value;
}

/* A negative id stands for none, but anything other than numbers is a slip that would lose a token. */
static const cJSON *checked_ids(const char *folder, const cJSON *ids)
{
    bool are_numbers = cJSON_IsNumber(ids) || cJSON_IsArray(ids);
    const cJSON *id;

    cJSON_ArrayForEach (id, ids)
        are_numbers = are_numbers && cJSON_IsNumber(id);
    if (ids && !are_numbers)
        cf_refuse(folder, "%s is not a number in config.json or generation_config.json", ids->string);
    return ids;
}

static void read_chat_files(cf_scope *scope, const char *folder, const cJSON *config, cf_chat *chat)
{
    const cJSON *const tokenizer_config = cf_json_in(scope, folder, "tokenizer_config.json");
    const cJSON *const generation = cf_json_in(scope, folder, "generation_config.json");
    const cJSON *const ids[] = {config, cf_json_get(config, "text_config"), generation};
    const cJSON *const stops = cf_json_get(generation, "eos_token_id");

    chat->template = template_in(scope, folder, tokenizer_config);
    chat->adds_bos = cJSON_IsTrue(cf_json_get(tokenizer_config, "add_bos_token"));
    chat->bos = token_id(checked_ids(folder, first_member(ids, "bos_token_id")));
    chat->pad = token_id(checked_ids(folder, first_member(ids, "pad_token_id")));
    add_stops(scope, chat, checked_ids(folder, stops ? stops : first_member(ids, "eos_token_id")));
}

static cf_span read_tokenizer_json(cf_scope *scope, const char *path)
{
    const cf_span text = cf_file_map(scope, path);

    cf_limit(text.size, CF_MAX_TOKENIZER_BYTES, "bytes of tokenizer");
    return cf_has_prefix(text, "\xef\xbb\xbf", 3) ? cf_slice(text, 3, text.size - 3) : text;
}

void cf_read_folder_text(cf_scope *scope, cf_source *source, const char *folder)
{
    const char *const tokenizer = cf_path_in(scope, folder, "tokenizer.json");

    if (tokenizer)
        source->tokenizer_json = read_tokenizer_json(scope, tokenizer);
    read_chat_files(scope, folder, source->config, &source->chat);
}

static cf_vocabulary *gguf_vocabulary(cf_scope *scope, const cf_source *source)
{
    const gguf_file *const file = source->gguf;
    cf_gguf_vocabulary keys = {
        .model = gguf_text(scope, file, "tokenizer.ggml.model"),
        .pre = gguf_text(scope, file, "tokenizer.ggml.pre"),
        .bos = source->chat.bos,
        .eos = gguf_token(scope, file, "eos"),
        .unknown = gguf_token(scope, file, "unknown"),
        .add_bos = source->chat.adds_bos,
        .add_space_prefix = gguf_uint(file, "tokenizer.ggml.add_space_prefix", true),
    };

    keys.tokens = gguf_texts(scope, file, "tokenizer.ggml.tokens", &keys.token_count);
    if (keys.token_count == 0)
        return NULL;
    keys.merges = gguf_texts(scope, file, "tokenizer.ggml.merges", &keys.merge_count);
    keys.scores = gguf_words(scope, file, "tokenizer.ggml.scores", true, keys.token_count);
    keys.types = gguf_words(scope, file, "tokenizer.ggml.token_type", false, keys.token_count);
    return cf_vocabulary_from_gguf(scope, &keys);
}

cf_vocabulary *cf_source_vocabulary(cf_scope *scope, const cf_source *source)
{
    if (source->gguf)
        return gguf_vocabulary(scope, source);
    if (source->format == CF_P64)
        return cf_vocabulary_of(scope, source->container);
    return source->tokenizer_json.size > 0 ? cf_vocabulary_from_json(scope, source->tokenizer_json) : NULL;
}
