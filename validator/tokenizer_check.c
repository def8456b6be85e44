#include "validator/tokenizer_check.h"

#include "base/text.h"
#include "reference/cmf/file.h"
#include "sources/tokenizer/settings.h"
#include "sources/tokenizer/tokenizer.h"

/* Past the 256 bytes and a model's special tokens, there are tokens that only merges can reach. */
enum { MOST_TOKENS_WITHOUT_MERGES = 512 };

typedef struct {
    cf_report *report;
    const cf_container *file;
    uint64_t rows;
    cf_place place;
    const cf_vocabulary *proven; /* or NULL */
} subject;

static void build_early(cf_scope *scope, void *arg)
{
    cf_early_tokenizer *const early = arg;
    const cf_vocabulary *const vocabulary = cf_vocabulary_as_stored(early->scope, early->file);

    if (vocabulary)
        cf_tokenizer_new(scope, vocabulary);
    early->vocabulary = vocabulary;
}

void cf_build_tokenizer_early(cf_early_tokenizer *early)
{
    if (cf_try(&(cf_error){0}, build_early, early) != CF_OK)
        cf_scope_free(early->scope);
}

static void check_rows(cf_scope *scope, const subject *s, const cf_vocabulary *vocabulary)
{
    const uint64_t declared = s->file->cmf ? s->file->cmf->sizes.vocab : s->file->p64->hparams.vocab_size;

    CF_CHECK(s->report, FILE_TOKENIZER_ROWS, s->place, s->rows == 0 || vocabulary->id_count <= s->rows,
             "the tokenizer has ids up to %" PRIu64 " (\"%s\"), but the embedding has %" PRIu64
             " rows and vocab_size is %" PRIu64,
             vocabulary->id_count - 1,
             cf_text_from_bytes(scope, cf_vocabulary_text(vocabulary, vocabulary->id_count - 1)), s->rows,
             declared);
}

static void check_special_id(const subject *s, const cf_vocabulary *vocabulary, const char *role, uint64_t id)
{
    const bool has_token = !vocabulary || cf_vocabulary_text(vocabulary, id).data;

    CF_CHECK(s->report, FILE_TOKENIZER_SPECIAL_IDS, s->place,
             id == CF_NO_TOKEN || (has_token && (s->rows == 0 || id < s->rows)),
             "the %s id is %" PRIu64 ", which has no %s", role, id,
             has_token ? "row in the embedding" : "token in the vocabulary");
}

static void check_chat(const subject *s, const cf_vocabulary *vocabulary, size_t stop_count)
{
    const cmf_file *const cmf = s->file->cmf;
    const char *const template = cf_json_text(cf_json_get(cmf->header, "tokenizer_config"), "chat_template");
    const cf_place place = cf_at(cmf->sections[CMF_HEADER].offset, "tokenizer_config");

    CF_CHECK(s->report, CMF_CHAT_HAS_TEMPLATE, place, template || !vocabulary || cmf->is_pipeline,
             "there is no chat template, so runtimes will prompt this model in ChatML");
    CF_CHECK(s->report, CMF_CHAT_STOP_IDS, place, !template || stop_count > 0,
             "there is a chat template, but eos_token_ids names no token that ends a reply");
}

static void check_special_ids(cf_scope *scope, const subject *s, const cf_vocabulary *vocabulary)
{
    const cf_special_ids ids = cf_special_ids_of(scope, s->file, vocabulary);

    check_special_id(s, vocabulary, "BOS", ids.bos);
    check_special_id(s, vocabulary, "padding", ids.pad);
    for (size_t i = 0; i < ids.stop_count; i++)
        check_special_id(s, vocabulary, "stop", ids.stops[i]);
    if (s->file->cmf)
        check_chat(s, vocabulary, ids.stop_count);
}

static void check_all(cf_scope *scope, void *arg)
{
    const subject *const s = arg;
    const cf_vocabulary *const vocabulary = s->proven ? s->proven : cf_vocabulary_as_stored(scope, s->file);

    check_special_ids(scope, s, vocabulary);
    if (!vocabulary)
        return;
    check_rows(scope, s, vocabulary);
    if (!s->proven)
        cf_tokenizer_new(scope, vocabulary);

    const cJSON *const model = cf_json_get(vocabulary->settings, "model");
    CF_CHECK(s->report, FILE_TOKENIZER_MERGES, s->place,
             vocabulary->merge_count > 0 || cf_setting_flag(model, "byte_fallback", false) ||
                 vocabulary->token_count <= MOST_TOKENS_WITHOUT_MERGES + vocabulary->added_count,
             "the tokenizer has %zu tokens but no merges, so text will fall apart into single bytes",
             vocabulary->token_count);
}

static cf_place tokenizer_place(const cf_container *file)
{
    return cf_at(file->cmf ? file->cmf->sections[CMF_VOCAB].offset
                           : cf_load_u32(file->bytes.data + P64_HEADER_TOKENIZER),
                 "tokenizer");
}

static bool check_json(cf_report *report, const cmf_file *file)
{
    const cf_span text = file->contents[CMF_VOCAB];
    cf_json_fault fault = {0, "it is not an object"};
    const bool is_object = cf_json_check(text, &fault) && cf_json_opens_object(text);

    return CF_CHECK(report, CMF_VOCAB_JSON, cf_at(file->sections[CMF_VOCAB].offset + fault.offset, "vocab"),
                    is_object, "the tokenizer is not a tokenizer.json: %s", fault.reason);
}

void cf_check_tokenizer(cf_scope *scope, cf_report *report, const cf_container *file, uint64_t embedding_rows,
                        const cf_early_tokenizer *early)
{
    /* A shard set has its first shard's bytes. */
    const bool is_built = early && early->vocabulary && early->file->bytes.data == file->bytes.data;
    subject s = {report, file, embedding_rows, tokenizer_place(file), is_built ? early->vocabulary : NULL};
    cf_error *const error = CF_NEW(scope, cf_error, 1);
    const cf_status status = cf_try_input(error, check_all, &s);

    if (status == CF_INVALID && file->cmf && !check_json(report, file->cmf))
        return;
    CF_CHECK(report, FILE_TOKENIZER_USABLE, s.place, status != CF_INVALID, "%s", error->message);
    CF_CHECK(report, FILE_TOKENIZER_KNOWN, s.place, status != CF_UNSUPPORTED, "%s, so it was not checked",
             error->message);
}
