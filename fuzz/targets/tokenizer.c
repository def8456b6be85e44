/* tokenizer.json: text encodes to ids of the vocabulary, which decode to UTF-8. */
#include "sources/tokenizer/tokenizer.h"
#include "base/text.h"
#include "fuzz/properties.h"
#include "sources/tokenizer/translate.h"

static void run(cf_scope *scope, cf_span input)
{
    static const char text[] = " The café's  12345\r\n\tпривет <|im_start|><s>e\xcc\x81 \xf0\x9f\x98\x80 ";
    const cf_vocabulary *const vocabulary = cf_vocabulary_from_json(scope, input);
    const cf_tokenizer *const tokenizer = cf_tokenizer_new(scope, vocabulary);
    size_t count;
    const uint32_t *const ids = cf_tokenizer_encode(scope, tokenizer, cf_span_of(text), &count);

    for (size_t i = 0; i < count; i++)
        FUZZ_ASSERT(cf_vocabulary_text(vocabulary, ids[i]).data != NULL);

    const cf_span decoded = cf_tokenizer_decode(scope, tokenizer, ids, count);
    FUZZ_ASSERT(cf_utf8_prefix(decoded) == decoded.size);
    cf_vocabulary_from_json(scope, cf_vocabulary_json(scope, vocabulary));
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    (void)scope;
    if (fuzz_sample_cmf(sample))
        fuzz_add_seed(seeds, fuzz_sample_cmf(sample)->contents[CMF_VOCAB]);
}

const fuzz_target fuzz_target_tokenizer = {"tokenizer", .may_refuse = true, .run = run,
                                           .mutate = fuzz_mutate_json, .seed = seed};
