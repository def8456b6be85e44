#include "api/file.h"
#include "base/parallel.h"
#include "sources/tokenizer/id_list.h"

/* Holds it until the scope ends. */
static const cf_api_tokenizer *take_tokenizer(cf_scope *scope, const conform_file *file)
{
    cf_api_tokenizer *const text = file->text;

    cf_lock(scope, &text->lock);
    if (!text->tokenizer) {
        cf_scope_free(text->scope); /* what a failed try left */
        text->scope = NULL;
        text->scope = cf_scope_new(file->scope);

        const cf_tokenizer *const loaded = cf_tokenizer_of(text->scope, file->container);
        text->frame = cf_special_ids_of(text->scope, file->container, cf_tokenizer_vocabulary(loaded)).frame;
        text->tokenizer = loaded;
    }
    return text;
}

typedef struct {
    const conform_file *file;
    cf_span text;
    unsigned flags;
    uint32_t **ids;
    size_t *count;
} encoding;

static void encode(cf_scope *scope, void *arg)
{
    const encoding *const job = arg;
    const cf_api_tokenizer *const text = take_tokenizer(scope, job->file);
    size_t count;
    const uint32_t *ids = cf_tokenizer_encode(scope, text->tokenizer, job->text, &count);

    if (job->flags & CONFORM_ADD_SPECIAL)
        ids = cf_frame_around(scope, text->frame, ids, &count);
    *job->ids = cf_api_give((cf_span){(const uint8_t *)ids, count * sizeof *ids});
    *job->count = count;
}

conform_status conform_tokenize(const conform_file *file, const char *text, size_t size, unsigned flags,
                                uint32_t **ids, size_t *count, conform_error *error)
{
    *ids = NULL;
    *count = 0;
    return cf_api_call(encode,
                       &(encoding){file, {(const uint8_t *)(size ? text : ""), size}, flags, ids, count},
                       NULL, error);
}

typedef struct {
    const conform_file *file;
    const uint32_t *ids;
    size_t count;
    char **text;
    size_t *size;
} decoding;

static void decode(cf_scope *scope, void *arg)
{
    const decoding *const job = arg;
    const cf_tokenizer *const tokenizer = take_tokenizer(scope, job->file)->tokenizer;

    cf_id_list_require_known(cf_tokenizer_vocabulary(tokenizer), job->ids, job->count);

    const cf_span text = cf_tokenizer_decode(scope, tokenizer, job->ids, job->count);
    *job->text = cf_api_give(text);
    *job->size = text.size;
}

conform_status conform_detokenize(const conform_file *file, const uint32_t *ids, size_t count, char **text,
                                  size_t *size, conform_error *error)
{
    *text = NULL;
    *size = 0;
    return cf_api_call(decode, &(decoding){file, ids, count, text, size}, NULL, error);
}
