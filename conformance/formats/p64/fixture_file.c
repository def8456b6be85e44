/* The writers' fixture as a P64 file. Its tokenizer asks for a BOS token, as upstream's do by default. */
#include "conformance/formats/p64/parts.h"
#include "sources/p64/origin.h"
#include "sources/text_parts.h"
#include "sources/tokenizer/translate.h"

void p64_write_fixture(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_output *out)
{
    const cf_source *const source =
        cf_source_of_gguf(scope, gguf_read(scope, "", cf_fixture_gguf(scope, ops, fixture, &p64_f16)));
    const cf_vocabulary *const vocabulary = cf_source_vocabulary(scope, source);
    const cf_roles roles = cf_source_roles(scope, source, vocabulary);
    const q42t_tokenizer tokenizer =
        cf_vocabulary_q42t(scope, vocabulary, fixture->pre_tokenizer, roles.bos, roles.stops[0].id, true);
    p64_entry *const entries = CF_NEW(scope, p64_entry, source->tensors.count);

    for (size_t i = 0; i < source->tensors.count; i++)
        entries[i] = p64_entry_for(scope, &source->tensors.items[i], false, CF_FIXTURE_LAYERS);
    p64_write(scope, ops, out,
              &(p64_plan){.flags = P64_FLAG_LITTLE_ENDIAN,
                          .page_size = P64_MIN_PAGE,
                          .hparams = p64_hparams_for(&source->settings),
                          .tensors = source->tensors.items,
                          .entries = entries,
                          .count = source->tensors.count,
                          .tokenizer = q42t_write(scope, &tokenizer)});
}
