/* The settings, tensor names and tokenizer that are drawn from a GGUF file. */
#include "fuzz/properties.h"
#include "sources/source.h"
#include "sources/text_parts.h"

static void run(cf_scope *scope, cf_span input)
{
    const gguf_file *const file = gguf_read(scope, "input", input);

    if (!file->is_big_endian)
        fuzz_check_tensors(&file->tensors, input);

    const cf_source *const source = cf_source_of_gguf(scope, file);
    const cf_views views = cf_source_views(scope, source, NULL);
    for (size_t i = 0; i < views.count; i++)
        if (cf_view_elements(&views.items[i]) > 0)
            FUZZ_ASSERT(cf_view_stored_index(&views.items[i], cf_view_elements(&views.items[i]) - 1) <
                        cf_tensor_elements(views.items[i].stored));
    cf_source_vocabulary(scope, source);
}

/* The sample's keys, with each few of its tensors. */
static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    enum { TENSORS = 3 };

    if (!sample->container || !sample->container->gguf || !sample->container->is_accepted ||
        sample->container->gguf->is_big_endian || sample->container->gguf->shard_count > 0)
        return;

    gguf_file part = *gguf_read(scope, sample->path, sample->bytes);
    const cf_tensors all = part.tensors;
    const uint32_t alignment = gguf_uint(&part, "general.alignment", GGUF_DEFAULT_ALIGNMENT);

    for (size_t first = 0; first + TENSORS <= all.count; first += TENSORS) {
        part.tensors = (cf_tensors){all.items + first, TENSORS, NULL};
        fuzz_add_seed(seeds, gguf_write(scope, &part, alignment));
    }
}

const fuzz_target fuzz_target_gguf_source = {
    "gguf_source",           .may_refuse = true, .run = run, .mutate = fuzz_mutate_container,
    .formats = 1 << CF_GGUF, .seed = seed};
