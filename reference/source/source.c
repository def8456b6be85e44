#include "reference/source/source.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "reference/source/extents.h"
#include "reference/source/gguf_settings.h"
#include "reference/source/safetensors.h"
#include "reference/tokenizer/translate.h"

static cf_source *new_source(cf_scope *scope, cf_format format, const char *path, cf_tensors tensors)
{
    cf_source *const source = CF_NEW(scope, cf_source, 1);

    *source = (cf_source){.format = format,
                          .path = path,
                          .tensors = tensors,
                          .settings = cf_settings_default(),
                          .chat = {.bos = CF_NO_TOKEN, .pad = CF_NO_TOKEN}};
    return source;
}

typedef struct {
    cf_scope *scope;
    cf_source *source;
} settings_job;

static void read_settings(cf_scope *unused, void *arg)
{
    const settings_job *const job = arg;
    cf_source *const source = job->source;
    cf_report *const report = cf_report_new(job->scope, source->path);

    (void)unused;
    if (source->format == CF_GGUF)
        gguf_read_settings(job->scope, source->gguf, &source->settings);
    else if (source->format == CF_P64)
        source->settings = cf_settings_from_hparams(report, &source->container->p64->hparams);
    else if (source->format == CF_CMF)
        source->settings = cf_settings_from_arch(job->scope, report, source->container->cmf->arch);
    else
        source->settings = cf_settings_from_config(job->scope, report, source->config);
    cf_require_runnable(report);
    cf_limit(cf_max(source->settings.layers, source->settings.head_dim), CF_MAX_RECORDS,
             "layers, or elements of a head");
}

/* A model that we cannot describe can still be copied and compared, so a fault here is kept for later. */
static void try_settings(cf_scope *scope, cf_source *source)
{
    const cf_settings *const settings = &source->settings;

    cf_try_input(&source->settings_fault, read_settings, &(settings_job){scope, source});
    if (settings->layers > 0 && cf_max(settings->layers, settings->head_dim) <= CF_MAX_RECORDS)
        source->extent = source->format == CF_P64 ? CF_P64_SETTINGS : CF_ALL_SETTINGS;
}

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

/* Each tensor is converted or compared by itself, so names for the same bytes would multiply the work. */
static void limit_sharing(const cf_container *file)
{
    uint64_t stored = file->bytes.size, listed = 0;

    for (size_t i = 1; i < file->shard_count; i++)
        stored += file->shards[i]->bytes.size;
    for (size_t i = 0; i < file->tensors.count; i++)
        listed = cf_add(listed, file->tensors.items[i].payload.size);
    cf_limit(listed, 2 * stored + CF_MAX_SHARED_BYTES, "bytes in tensors that overlap");
}

cf_source *cf_source_of_container(cf_scope *scope, const cf_container *file)
{
    cf_source *const source = new_source(scope, file->format, file->path, file->tensors);
    cf_chat *const chat = &source->chat;

    limit_sharing(file);
    source->container = file;
    try_settings(scope, source);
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
    return source;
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

cf_source *cf_source_of_gguf(cf_scope *scope, const gguf_file *file)
{
    static const char *const stop_roles[] = {"eos", "eot", "eom"};
    cf_source *const source = new_source(scope, CF_GGUF, file->path, file->tensors);

    if (gguf_uint(file, "split.count", 1) > 1)
        cf_fail(CF_UNSUPPORTED,
                "%s is one part of a split GGUF: join the parts with llama-gguf-split --merge", file->path);
    source->gguf = file;
    try_settings(scope, source);
    source->chat.template = gguf_text(scope, file, "tokenizer.chat_template");
    source->chat.bos = gguf_token(scope, file, "bos");
    source->chat.pad = gguf_token(scope, file, "padding");
    source->chat.adds_bos = gguf_adds_bos(scope, file);
    for (size_t i = 0; i < CF_COUNT(stop_roles); i++)
        add_stop(scope, &source->chat, gguf_token(scope, file, stop_roles[i]));
    return source;
}

/* NULL if the folder has no such entry. A link that leads nowhere is an entry, and fails when it is read. */
static const char *path_in(cf_scope *scope, const char *folder, const char *name)
{
    const char *const path = cf_sprintf(scope, "%s/%s", folder, name);
    struct stat entry;

    return lstat(path, &entry) == 0 ? path : NULL;
}

static const cJSON *json_in(cf_scope *scope, const char *folder, const char *name)
{
    const char *const path = path_in(scope, folder, name);
    return path ? cf_json_read_file(scope, path) : NULL;
}

static const char *template_in(cf_scope *scope, const char *folder, const cJSON *tokenizer_config)
{
    const char *const path = path_in(scope, folder, "chat_template.jinja");
    const char *const text = path ? cf_file_read_text(scope, path) : "";
    const cJSON *given = cf_json_get(tokenizer_config, "chat_template"), *named;

    if (text[strspn(text, " \t\r\n")] != '\0')
        return text;
    if (!given)
        given = cf_json_get(json_in(scope, folder, "chat_template.json"), "chat_template");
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
    const cJSON *const tokenizer_config = json_in(scope, folder, "tokenizer_config.json");
    const cJSON *const generation = json_in(scope, folder, "generation_config.json");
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

static cf_source *open_safetensors(cf_scope *scope, const char *path)
{
    const char *const folder = cf_path_is_folder(path) ? path : cf_path_folder(scope, path);
    cf_source *const source = new_source(scope, CF_SAFETENSORS, path, safetensors_open(scope, path));
    const char *const tokenizer = path_in(scope, folder, "tokenizer.json");

    source->config = json_in(scope, folder, "config.json");
    if (source->config)
        try_settings(scope, source);
    if (tokenizer)
        source->tokenizer_json = read_tokenizer_json(scope, tokenizer);
    read_chat_files(scope, folder, source->config, &source->chat);
    return source;
}

cf_source *cf_source_open(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    if (cf_path_is_folder(path) || cf_ends_with(path, ".index.json"))
        return open_safetensors(scope, path);

    const cf_span bytes = cf_file_map(scope, path);
    switch (cf_format_of(bytes)) {
    case CF_GGUF:
        return cf_source_of_gguf(scope, gguf_read(scope, path, bytes));
    case CF_SAFETENSORS:
        return open_safetensors(scope, path);
    case CF_NO_FORMAT:
        cf_refuse(path, "not P64, CMF, GGUF or safetensors (`conform check` may tell what it is)");
    default:
        return cf_source_of_container(scope, cf_container_load(scope, ops, path, depth));
    }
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

bool cf_source_is_gguf_style(const cf_source *source)
{
    return source->format == CF_P64 ? !(source->container->p64->flags & P64_FLAG_RAW)
                                    : source->format == CF_GGUF;
}
