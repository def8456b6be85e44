#include "producer/text_parts.h"

#include "base/limits.h"
#include "reference/p64/write.h"
#include "reference/tokenizer/translate.h"

static void put_token(cJSON *bundle, const char *key, uint32_t id)
{
    if (id == CF_NO_TOKEN)
        cf_json_put_text(bundle, key, NULL);
    else
        cf_json_put_uint(bundle, key, id);
}

void cf_put_chat_bundle(cJSON *header, const cf_chat *chat)
{
    cJSON *const bundle = cf_json_put_object(header, "tokenizer_config");
    cJSON *const stops = cf_json_put_array(bundle, "eos_token_ids");

    for (size_t i = 0; i < chat->stop_count; i++)
        cf_json_put_uint(stops, NULL, chat->stops[i]);
    put_token(bundle, "bos_token_id", chat->bos);
    put_token(bundle, "pad_token_id", chat->pad);
    cf_json_put_text(bundle, "chat_template", chat->template);
}

cf_span cf_tokenizer_for_cmf(cf_scope *scope, const cf_source *source, cf_converted *converted)
{
    const cf_vocabulary *const vocabulary = source->gguf ? cf_source_vocabulary(scope, source) : NULL;
    cf_json_fault fault;

    if (source->format == CF_SAFETENSORS && source->tokenizer_json.data &&
        !cf_json_check(source->tokenizer_json, &fault))
        cf_fail(CF_INVALID, "the tokenizer.json of %s is not JSON at byte %zu: %s", source->path,
                fault.offset, fault.reason);
    if (vocabulary && !vocabulary->unsupported)
        return cf_vocabulary_json(scope, vocabulary);
    if (source->tokenizer_json.size == 0 && source->format != CF_CMF)
        cf_note_loss(scope, converted,
                     (cf_loss){.what = "tokenizer",
                               .value = vocabulary     ? vocabulary->unsupported
                                        : source->gguf ? "the source has none"
                                                       : "the source has no tokenizer.json"});
    return source->tokenizer_json;
}

cf_span cf_tokenizer_for_p64(cf_scope *scope, const cf_source *source, cf_converted *converted)
{
    const cf_vocabulary *const vocabulary = cf_source_vocabulary(scope, source);
    const cf_chat *const chat = &source->chat;

    if (!vocabulary) {
        cf_note_loss(scope, converted, (cf_loss){.what = "tokenizer", .value = "the source has none"});
        return (cf_span){0};
    }
    cf_limit(vocabulary->id_count, Q42T_MAX_TOKENS, "tokens for Q42T");
    cf_limit(vocabulary->merge_count, Q42T_MAX_MERGES, "merges for Q42T");

    const char *const pre = source->gguf ? gguf_text(scope, source->gguf, "tokenizer.ggml.pre") : NULL;
    const q42t_tokenizer section = cf_vocabulary_q42t(
        scope, vocabulary, pre, chat->bos, chat->stop_count ? chat->stops[0] : CF_NO_TOKEN, chat->adds_bos);
    const char *const lost =
        cf_vocabulary_settings_difference(scope, vocabulary, cf_vocabulary_from_q42t(scope, &section));
    if (lost)
        cf_note_loss(scope, converted, (cf_loss){.what = "tokenizer settings", .value = lost});
    return q42t_write(scope, &section);
}
