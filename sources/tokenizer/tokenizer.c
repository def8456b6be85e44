#include "sources/tokenizer/tokenizer.h"

#include "base/text.h"
#include "sources/tokenizer/added.h"
#include "sources/tokenizer/bpe.h"
#include "sources/tokenizer/decoder.h"
#include "sources/tokenizer/pre_tokenizer.h"

/* In the order that text meets them. */
struct cf_tokenizer {
    const cf_vocabulary *vocabulary;
    const cf_added_set *added_as_given;
    const cf_normalizer *normalizer;
    const cf_added_set *added_normalized;
    cf_pre_tokenizer *pre_tokenizer;
    cf_bpe *bpe;
    const cf_decoding *decoding;
};

cf_tokenizer *cf_tokenizer_new(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    cf_tokenizer *const t = CF_NEW(scope, cf_tokenizer, 1);

    if (vocabulary->unsupported)
        cf_fail(CF_UNSUPPORTED, "%s", vocabulary->unsupported);
    t->vocabulary = vocabulary;
    t->bpe = cf_bpe_new(scope, vocabulary);
    t->normalizer = cf_normalizer_new(scope, vocabulary->settings);
    t->added_as_given = cf_added_set_new(scope, vocabulary, NULL);
    t->added_normalized = cf_added_set_new(scope, vocabulary, t->normalizer);
    t->pre_tokenizer = cf_pre_tokenizer_new(scope, vocabulary->settings);
    t->decoding = cf_decoding_new(scope, vocabulary->settings);
    return t;
}

cf_tokenizer *cf_tokenizer_of(cf_scope *scope, const cf_container *file)
{
    const cf_vocabulary *const vocabulary = cf_vocabulary_of(scope, file);

    if (file->raised[P64_TOKENIZER_MAGIC] || file->raised[P64_TOKENIZER_BOUNDS])
        cf_fail(CF_INVALID, "the tokenizer of %s is malformed: `conform check` says where", file->path);
    if (!vocabulary)
        cf_fail(CF_UNSUPPORTED, "%s holds no usable tokenizer, so it takes token ids only", file->path);
    return cf_tokenizer_new(scope, vocabulary);
}

const cf_vocabulary *cf_tokenizer_vocabulary(const cf_tokenizer *tokenizer)
{
    return tokenizer->vocabulary;
}

typedef struct {
    const cf_tokenizer *tokenizer;
    cf_buffer ids;
} encoding;

static void encode_word(void *arg, cf_span word)
{
    encoding *const e = arg;
    cf_bpe_encode(e->tokenizer->bpe, word, &e->ids);
}

static void append_added(encoding *e, uint32_t id)
{
    if (id != CF_NO_TOKEN)
        cf_buffer_append_uint(&e->ids, id, sizeof id);
}

static void encode_plain(encoding *e, cf_span plain, bool is_first)
{
    const cf_tokenizer *const t = e->tokenizer;
    CF_SCRATCH(scratch, e->ids.scope);
    cf_added_search search = {.text = cf_normalize(scratch, t->normalizer, plain)};

    for (; cf_added_next(t->added_normalized, &search); is_first = false) {
        cf_pre_tokenize(t->pre_tokenizer, search.plain, is_first, (cf_word_sink){encode_word, e});
        append_added(e, search.id);
    }
}

uint32_t *cf_tokenizer_encode(cf_scope *scope, const cf_tokenizer *tokenizer, cf_span text, size_t *count)
{
    encoding e = {tokenizer, {.scope = scope}};
    cf_added_search search = {.text = text};
    const size_t sound = cf_utf8_prefix(text);

    if (sound < text.size)
        cf_fail(CF_USAGE, "the text is not UTF-8: see its byte %zu", sound);
    for (bool is_first = true; cf_added_next(tokenizer->added_as_given, &search); is_first = false) {
        encode_plain(&e, search.plain, is_first);
        append_added(&e, search.id);
    }
    *count = e.ids.size / sizeof(uint32_t);
    return (uint32_t *)(void *)cf_buffer_text(&e.ids);
}

static cf_span decode(cf_scope *scope, const cf_tokenizer *tokenizer, const uint32_t *ids, size_t count,
                      bool is_whole_text)
{
    cf_span *const tokens = CF_NEW(scope, cf_span, count);
    size_t known = 0;

    for (size_t i = 0; i < count; i++) {
        const cf_added_token *const added = cf_vocabulary_added(tokenizer->vocabulary, ids[i]);

        tokens[known] = added && added->normalized
                            ? cf_normalize(scope, tokenizer->normalizer, added->token.text)
                            : cf_vocabulary_text(tokenizer->vocabulary, ids[i]);
        known += tokens[known].data != NULL;
    }
    return cf_decode_tokens(scope, tokenizer->decoding, tokens, known, is_whole_text);
}

cf_span cf_tokenizer_decode(cf_scope *scope, const cf_tokenizer *tokenizer, const uint32_t *ids, size_t count)
{
    return decode(scope, tokenizer, ids, count, true);
}

cf_span cf_tokenizer_piece(cf_scope *scope, const cf_tokenizer *tokenizer, uint32_t id)
{
    return decode(scope, tokenizer, &id, 1, false);
}
