/* The safetensors reader. */
#include "sources/hf/safetensors.h"
#include "fuzz/properties.h"

enum { HEADER = 8 };

static void run(cf_scope *scope, cf_span input)
{
    const cf_tensors tensors = safetensors_read(scope, "input", input);

    fuzz_check_tensors(&tensors, input);
}

/* Keeps the header's length true. */
static void mutate(fuzz_mutator *m, cf_buffer *input)
{
    if (input->size < HEADER || cf_load_u64(input->data) > input->size - HEADER ||
        cf_random_below(&m->random, 8) == 0) {
        fuzz_mutate_bytes(m, input);
        return;
    }
    const cf_span old = cf_buffer_span(input);
    const size_t length = cf_load_u64(old.data);
    cf_buffer header = cf_buffer_of(m->scope, cf_slice(old, HEADER, length));

    fuzz_mutate_json(m, &header);
    *input = (cf_buffer){.scope = m->scope};
    cf_buffer_append_uint(input, header.size, HEADER);
    cf_buffer_append(input, cf_buffer_span(&header));
    cf_buffer_append(input, cf_slice(old, HEADER + length, old.size - HEADER - length));
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    if (cf_format_of(sample->bytes) != CF_SAFETENSORS)
        return;

    const cf_tensors all = safetensors_read(scope, sample->path, sample->bytes);
    for (size_t first = 0; first + 2 <= all.count; first++)
        fuzz_add_seed(seeds, safetensors_write(scope, all.items + first, 2));
}

const fuzz_target fuzz_target_safetensors = {"safetensors", .largest = 8192,  .may_refuse = true,
                                             .run = run,    .mutate = mutate, .seed = seed};
