#include "producer/text_parts.h"

#include "base/limits.h"
#include "base/text.h"
#include "producer/write/p64.h"
#include "sources/gguf/meaning.h"
#include "sources/hf/folder_text.h"
#include "sources/tokenizer/added.h"
#include "sources/tokenizer/compare.h"
#include "sources/tokenizer/translate.h"

typedef struct {
    cf_scope *scope;
    const cf_source *source;
    cf_converted *converted;
    const cf_vocabulary *vocabulary; /* or NULL */
    cf_roles roles;
} job;

static void lose(const job *j, const char *what, const char *value)
{
    if (value)
        cf_note_loss(j->scope, j->converted, (cf_loss){.what = what, .value = value});
}

/* Both formats follow tokenizer.json, and have no place for what transformers does beyond it. */
static void list_folder_losses(const job *j)
{
    const cf_folder_text *const text = j->source->folder_text;
    const char *const class = cf_folder_class(j->scope, j->source, j->vocabulary);
    const char *const what = class ? cf_sprintf(j->scope, "the steps of transformers' %s", class) : NULL;

    if (class && cf_is_known_class(class)) {
        const cf_gap gap = cf_vocabulary_gap(j->scope, j->vocabulary,
                                             cf_folder_class_vocabulary(j->scope, j->source, j->vocabulary));

        lose(j, what,
             gap.kind ? cf_sprintf(j->scope, "between tokenizer.json and the class, %s", gap.message) : NULL);
    } else if (class) {
        lose(j, what, "we do not know them, and follow tokenizer.json");
    }
    if (cJSON_IsTrue(cf_json_get(text->settings, "split_special_tokens")))
        lose(j, "split_special_tokens", "special tokens will be recognised in text");
    if (cf_json_get(text->generation, "stop_strings"))
        lose(j, "stop_strings", cf_json_print(j->scope, cf_json_get(text->generation, "stop_strings")));
    lose(j, "added tokens that have no row in the embedding, such as",
         cf_rowless_token(j->scope, j->source, j->vocabulary));
}

static void list_gguf_losses(const job *j)
{
    const cf_span text = cf_added_overlap(j->scope, cf_added_set_new(j->scope, j->vocabulary, NULL));

    if (text.data)
        lose(j, "llama.cpp's choice of the longer of two added tokens that overlap",
             cf_sprintf(j->scope, "in \"%s\", the leftmost will be taken",
                        cf_text_from_bytes(j->scope, text)));
}

static job job_of(cf_scope *scope, const cf_source *source, cf_converted *converted)
{
    job j = {scope, source, converted, cf_source_vocabulary(scope, source), {0}};

    j.roles = cf_source_roles(scope, source, j.vocabulary);
    while (j.roles.stop_count > 0 && j.roles.stops[j.roles.stop_count - 1].kind == CF_OVERRULED_STOP)
        j.roles.stop_count--;
    if (!j.vocabulary)
        lose(&j, "tokenizer",
             source->folder_text ? "the source has no tokenizer.json" : "the source has none");
    else if (source->folder_text)
        list_folder_losses(&j);
    else if (source->gguf)
        list_gguf_losses(&j);
    return j;
}

static void put_token(cJSON *bundle, const char *key, uint32_t id)
{
    if (id == CF_NO_TOKEN)
        cf_json_put_text(bundle, key, NULL);
    else
        cf_json_put_uint(bundle, key, id);
}

static void put_chat_bundle(const job *j, cJSON *header)
{
    cJSON *const bundle = cf_json_put_object(header, "tokenizer_config");
    cJSON *const stops = cf_json_put_array(bundle, "eos_token_ids");

    for (size_t i = 0; i < j->roles.stop_count; i++)
        cf_json_put_uint(stops, NULL, j->roles.stops[i].id);
    put_token(bundle, "bos_token_id", j->roles.bos);
    put_token(bundle, "pad_token_id", j->roles.pad);
    cf_json_put_text(bundle, "chat_template", j->source->chat_template);
}

cf_span cf_tokenizer_for_cmf(cf_scope *scope, const cf_source *source, cJSON *header, cf_converted *converted)
{
    const job j = job_of(scope, source, converted);
    put_chat_bundle(&j, header);
    if (!j.vocabulary || j.vocabulary->unsupported) {
        lose(&j, "tokenizer", j.vocabulary ? j.vocabulary->unsupported : NULL);
        return (cf_span){0};
    }
    if (j.vocabulary->origin == CF_FROM_JSON && !j.vocabulary->is_amended)
        return source->tokenizer_json;

    const cf_span json = cf_vocabulary_json(scope, j.vocabulary);
    if (j.vocabulary->has_derived_merges)
        lose(&j, "tokenizer settings",
             cf_vocabulary_gap(scope, j.vocabulary, cf_vocabulary_from_json(scope, json)).message);
    return json;
}

static void put_stops(const job *j, q42t_tokenizer *section)
{
    cf_buffer lost = {.scope = j->scope};

    memset(section->stops, 0, sizeof section->stops);
    section->stop_count = 0;
    for (const cf_stop *stop = j->roles.stops; stop && stop < j->roles.stops + j->roles.stop_count; stop++)
        if (section->stop_count < Q42T_MAX_STOPS)
            section->stops[section->stop_count++] = stop->id;
        else
            cf_buffer_printf(&lost, "%s%" PRIu32, lost.size ? ", " : "", stop->id);
    lose(j, "stop tokens beyond the first eight", lost.size ? cf_buffer_text(&lost) : NULL);
    if (j->roles.stop_count == 0)
        lose(j, "the lack of a stop token",
             cf_sprintf(j->scope, "P64 must name one, and names %" PRIu32, section->eos));
}

cf_span cf_tokenizer_for_p64(cf_scope *scope, const cf_source *source, cf_converted *converted)
{
    const job j = job_of(scope, source, converted);

    if (!j.vocabulary)
        return (cf_span){0};
    cf_limit(j.vocabulary->id_count, Q42T_MAX_TOKENS, "tokens for Q42T");
    cf_limit(j.vocabulary->merge_count, Q42T_MAX_MERGES, "merges for Q42T");

    const cf_frame frame = j.roles.frame;
    q42t_tokenizer section = cf_vocabulary_q42t(
        scope, j.vocabulary, source->gguf ? gguf_family_name(scope, source->gguf) : NULL, j.roles.bos,
        j.roles.stop_count ? j.roles.stops[0].id : CF_NO_TOKEN, frame.before > 0);
    put_stops(&j, &section);
    if (frame.count > section.add_bos)
        lose(&j, "the tokens around a prompt, but for BOS", cf_frame_text(scope, frame));

    const cf_vocabulary *const kept =
        cf_vocabulary_from_q42t(scope, &section, source->gguf ? CF_AS_LLAMA_CPP : CF_AS_PUBLISHED);
    if (j.vocabulary->unsupported || kept->unsupported)
        lose(&j, "tokenizer settings",
             j.vocabulary->unsupported ? j.vocabulary->unsupported
                                       : "no pre-tokenizer that Q42T can name cuts text this way");
    else
        lose(&j, "tokenizer settings", cf_vocabulary_gap(scope, j.vocabulary, kept).message);
    return q42t_write(scope, &section);
}
