/* P64's tokenizer section: what is read is written and read back the same, and then tokenizes. */
#include "fuzz/properties.h"
#include "producer/write/p64.h"
#include "sources/tokenizer/tokenizer.h"

static void run(cf_scope *scope, cf_span input)
{
    cf_report *const report = cf_report_new(scope, "input");
    const q42t_tokenizer *const first = q42t_read(scope, report, input, 0);
    size_t count;

    fuzz_note_clauses(report);
    if (!first)
        return;

    const cf_span written = q42t_write(scope, first);
    const q42t_tokenizer *const second = q42t_read(scope, report, written, 0);
    FUZZ_ASSERT(second && second->token_count == first->token_count &&
                second->merge_count == first->merge_count);
    FUZZ_ASSERT(cf_span_equal(q42t_write(scope, second), written));
    cf_tokenizer_encode(scope,
                        cf_tokenizer_new(scope, cf_vocabulary_from_q42t(scope, first, CF_AS_LLAMA_CPP)),
                        cf_span_of("ab the 12 é"), &count);
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    if (sample->container && sample->container->p64 && sample->container->p64->tokenizer)
        fuzz_add_seed(seeds, q42t_write(scope, sample->container->p64->tokenizer));
}

const fuzz_target fuzz_target_q42t = {"q42t", .may_refuse = true, .run = run, .mutate = fuzz_mutate_bytes,
                                      .seed = seed};
