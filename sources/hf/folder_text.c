#include "sources/hf/folder_text.h"

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "sources/hf/folder.h"
#include "sources/source.h"

enum { MAX_SETTINGS = 4096 };

static const char *template_in(cf_scope *scope, const char *folder, const cJSON *tokenizer_config)
{
    const char *const path = cf_path_in(scope, folder, "chat_template.jinja");
    const char *const text = path ? cf_file_read_text(scope, path) : "";
    const cJSON *given = cf_json_get(tokenizer_config, "chat_template");

    if (text[strspn(text, " \t\r\n")] != '\0')
        return text;
    if (!given)
        given = cf_json_get(cf_json_in(scope, folder, "chat_template.json"), "chat_template");
    return cJSON_IsString(given) ? given->valuestring
                                 : cf_json_text(cf_json_find(given, "name", "default"), "template");
}

static cf_span read_tokenizer_json(cf_scope *scope, const char *path)
{
    const cf_span text = cf_file_map(scope, path);

    if (text.size == 0)
        cf_refuse(path, "the file is empty");
    cf_limit(text.size, CF_MAX_TOKENIZER_BYTES, "bytes of tokenizer");
    return cf_has_prefix(text, "\xef\xbb\xbf", 3) ? cf_slice(text, 3, text.size - 3) : text;
}

static const cJSON *object_in(cf_scope *scope, const char *folder, const char *name)
{
    const cJSON *const json = cf_json_in(scope, folder, name);

    if (json && !cJSON_IsObject(json))
        cf_refuse(folder, "%s is not a JSON object", name);
    return json;
}

static void overlay(cJSON *settings, const cJSON *object)
{
    cf_limit((uint64_t)cJSON_GetArraySize(object), MAX_SETTINGS, "settings of a tokenizer");
    CF_EACH_JSON (member, object)
        cf_json_put_copy(settings, member->string, member);
}

static void read_settings(cf_scope *scope, cf_folder_text *text)
{
    cJSON *const settings = cf_json_new_object(scope);

    overlay(settings, object_in(scope, text->folder, "tokenizer_config.json"));
    if (cf_json_get(settings, "additional_special_tokens") &&
        cJSON_GetArraySize(cf_json_get(settings, "extra_special_tokens")) == 0) {
        cf_json_put_copy(settings, "extra_special_tokens",
                         cf_json_get(settings, "additional_special_tokens"));
        cJSON_DeleteItemFromObjectCaseSensitive(settings, "additional_special_tokens");
    }
    /* The two older files count only where this key has not taken their place. */
    if (!cf_json_get(settings, "added_tokens_decoder")) {
        overlay(settings, object_in(scope, text->folder, "special_tokens_map.json"));
        text->legacy_added = object_in(scope, text->folder, "added_tokens.json");
    }
    text->settings = settings;
}

void cf_read_folder_text(cf_scope *scope, cf_source *source, const char *folder)
{
    static const char *const other_formats[] = {"tokenizer.model", "vocab.json", "tekken.json"};
    const char *const tokenizer = cf_path_in(scope, folder, "tokenizer.json");
    cf_folder_text *const text = CF_NEW(scope, cf_folder_text, 1);

    if (tokenizer)
        source->tokenizer_json = read_tokenizer_json(scope, tokenizer);
    for (size_t i = 0; i < CF_COUNT(other_formats) && !tokenizer && !text->unread; i++)
        text->unread = cf_path_in(scope, folder, other_formats[i]) ? other_formats[i] : NULL;
    text->folder = folder;
    text->generation = object_in(scope, folder, "generation_config.json");
    read_settings(scope, text);
    source->chat_template = template_in(scope, folder, text->settings);
    source->folder_text = text;
}

/* A negative id stands for none, but anything other than numbers is a slip that would lose a token. */
static const cJSON *checked_ids(const char *folder, const cJSON *ids)
{
    bool are_numbers = cJSON_IsNumber(ids) || cJSON_IsArray(ids);

    CF_EACH_JSON (id, ids)
        are_numbers = are_numbers && cJSON_IsNumber(id);
    if (ids && !are_numbers)
        cf_refuse(folder, "%s is not a number in config.json or generation_config.json", ids->string);
    return ids;
}

static uint32_t token_id(const cJSON *value)
{
    uint64_t id;
    return cf_json_as_uint(value, &id) && id < CF_NO_TOKEN ? (uint32_t)id : CF_NO_TOKEN;
}

static const cJSON *in_config(const cf_source *source, const char *key)
{
    const cJSON *const outer = cf_json_get(source->config, key);

    return checked_ids(source->folder_text->folder,
                       outer ? outer : cf_json_get(cf_json_get(source->config, "text_config"), key));
}

static const cJSON *in_generation(const cf_source *source, const char *key)
{
    return checked_ids(source->folder_text->folder, cf_json_get(source->folder_text->generation, key));
}

static uint32_t in_either(const cf_source *source, const char *key)
{
    return token_id(in_config(source, key) ? in_config(source, key) : in_generation(source, key));
}

static uint32_t in_tokenizer(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary,
                             const char *key)
{
    const char *const content = cf_token_content(source, cf_json_get(source->folder_text->settings, key));
    return content && vocabulary ? cf_id_of_content(scope, vocabulary, content) : CF_NO_TOKEN;
}

/* One id, or a list. */
static void add_stops(cf_scope *scope, cf_roles *roles, const cJSON *ids, cf_stop_kind kind)
{
    cf_add_stop(scope, roles, token_id(ids), kind);
    CF_EACH_JSON (id, ids)
        cf_add_stop(scope, roles, token_id(id), kind);
}

/* Ends of a document, turn or message that transformers does not stop at, though a converter may. */
static void add_other_ends(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary,
                           cf_roles *roles)
{
    static const char *const ends[] = {"eos", "eod", "eot", "eom"};
    const cJSON *const configs[] = {source->config, cf_json_get(source->config, "text_config"),
                                    source->folder_text->generation};

    for (size_t e = 0; e < CF_COUNT(ends); e++) {
        const char *const key = cf_sprintf(scope, "%s_token", ends[e]);
        const char *const text = cf_json_text(source->folder_text->settings, key);

        for (size_t c = 0; c < CF_COUNT(configs); c++)
            add_stops(scope, roles, cf_json_get(configs[c], cf_sprintf(scope, "%s_id", key)),
                      CF_OVERRULED_STOP);
        if (text && vocabulary)
            cf_add_stop(scope, roles, cf_id_of_content(scope, vocabulary, text), CF_OVERRULED_STOP);
    }
}

/* The tokenizer's own EOS is a stop too: chat models often name the end of a turn only there. */
static void read_stops(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary,
                       cf_roles *roles)
{
    const cJSON *const generation = in_generation(source, "eos_token_id");
    const cJSON *const config = in_config(source, "eos_token_id");

    add_stops(scope, roles, generation ? generation : config, CF_STATED_STOP);
    cf_add_stop(scope, roles, in_tokenizer(scope, source, vocabulary, "eos_token"),
                roles->stop_count ? CF_IMPLIED_STOP : CF_STATED_STOP);
    if (roles->stop_count == 0 && vocabulary && !source->folder_text->generation)
        cf_add_stop(scope, roles, cf_default_eos(source->config), CF_IMPLIED_STOP);
    add_other_ends(scope, source, vocabulary, roles);
}

/* Beside a tokenizer.json, add_bos_token and add_eos_token are ignored: the post-processor decides. */
cf_roles cf_folder_roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *vocabulary)
{
    cf_roles roles = {.bos = in_tokenizer(scope, source, vocabulary, "bos_token"),
                      .pad = in_either(source, "pad_token_id"),
                      .config_bos = token_id(in_config(source, "bos_token_id")),
                      .frame = vocabulary ? cf_frame_of(scope, vocabulary->settings) : (cf_frame){0}};

    if (roles.frame.before > 0)
        roles.bos = roles.frame.ids[0];
    if (roles.bos == CF_NO_TOKEN)
        roles.bos = in_either(source, "bos_token_id");
    if (roles.pad == CF_NO_TOKEN)
        roles.pad = in_tokenizer(scope, source, vocabulary, "pad_token");
    read_stops(scope, source, vocabulary, &roles);
    return roles;
}
