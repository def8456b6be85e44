#include "validator/tokenizer_check.h"

#include "base/text.h"
#include "sources/tokenizer/settings.h"
#include "sources/tokenizer/tokenizer.h"
#include "validator/format.h"

/* Past the 256 bytes and a model's special tokens, there are tokens that only merges can reach. */
enum { MOST_TOKENS_WITHOUT_MERGES = 512 };

typedef struct {
    cf_report *report;
    const cf_container *file;
    const cf_validator_row *format;
    uint64_t rows; /* of the embedding; 0 if there is none */
    uint64_t vocab_size;
    cf_place place;
    const cf_early_tokenizer *proven; /* or NULL */
} subject;

static void build_early(cf_scope *scope, void *arg)
{
    cf_early_tokenizer *const early = arg;
    const cf_vocabulary *const vocabulary = cf_vocabulary_as_stored(early->scope, early->file);

    if (vocabulary)
        cf_tokenizer_new(scope, vocabulary);
    early->ids = cf_special_ids_of(early->scope, early->file, vocabulary);
    early->vocabulary = vocabulary;
}

void cf_build_tokenizer_early(cf_early_tokenizer *early)
{
    if (cf_try(&(cf_error){0}, build_early, early) != CF_OK)
        cf_scope_free(early->scope);
}

static void check_rows(cf_scope *scope, const subject *s, const cf_vocabulary *vocabulary)
{
    CF_CHECK(s->report, FILE_TOKENIZER_ROWS, s->place, s->rows == 0 || vocabulary->id_count <= s->rows,
             "the tokenizer has ids up to %" PRIu64 " (\"%s\"), but the embedding has %" PRIu64
             " rows and vocab_size is %" PRIu64,
             vocabulary->id_count - 1,
             cf_text_from_bytes(scope, cf_vocabulary_text(vocabulary, vocabulary->id_count - 1)), s->rows,
             s->vocab_size);
}

static void check_special_id(const subject *s, const cf_vocabulary *vocabulary, const char *role, uint64_t id)
{
    const bool has_token = !vocabulary || cf_vocabulary_text(vocabulary, id).data;

    CF_CHECK(s->report, FILE_TOKENIZER_SPECIAL_IDS, s->place,
             id == CF_NO_TOKEN || (has_token && (s->rows == 0 || id < s->rows)),
             "the %s id is %" PRIu64 ", which has no %s", role, id,
             has_token ? "row in the embedding" : "token in the vocabulary");
}

static void check_special_ids(cf_scope *scope, const subject *s, const cf_vocabulary *vocabulary)
{
    const cf_special_ids ids = s->proven ? s->proven->ids : cf_special_ids_of(scope, s->file, vocabulary);

    check_special_id(s, vocabulary, "BOS", ids.bos);
    check_special_id(s, vocabulary, "padding", ids.pad);
    for (size_t i = 0; i < ids.stop_count; i++)
        check_special_id(s, vocabulary, "stop", ids.stops[i]);
    if (s->format->check_chat)
        s->format->check_chat(s->report, s->file, vocabulary != NULL, ids.stop_count);
}

static void check_all(cf_scope *scope, void *arg)
{
    const subject *const s = arg;
    const cf_vocabulary *const vocabulary =
        s->proven ? s->proven->vocabulary : cf_vocabulary_as_stored(scope, s->file);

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

void cf_check_tokenizer(cf_scope *scope, cf_report *report, const cf_container *file, uint64_t embedding_rows,
                        const cf_early_tokenizer *early)
{
    /* A shard set has its first shard's bytes. */
    const bool is_built = early && early->vocabulary && early->file->bytes.data == file->bytes.data;
    const cf_validator_row *const format = cf_validator_row_of(file->format);
    const cf_model_claims claims = format->claims(file);
    subject s = {.report = report,
                 .file = file,
                 .format = format,
                 .rows = embedding_rows,
                 .vocab_size = claims.vocab_size,
                 .place = cf_at(claims.tokenizer_offset, "tokenizer"),
                 .proven = is_built ? early : NULL};
    cf_error *const error = CF_NEW(scope, cf_error, 1);
    const cf_status status = cf_try_input(error, check_all, &s);

    if (status == CF_INVALID && format->check_tokenizer_syntax &&
        !format->check_tokenizer_syntax(report, file))
        return;
    CF_CHECK(report, FILE_TOKENIZER_USABLE, s.place, status != CF_INVALID, "%s", error->message);
    CF_CHECK(report, FILE_TOKENIZER_KNOWN, s.place, status != CF_UNSUPPORTED, "%s, so it was not checked",
             error->message);
}
