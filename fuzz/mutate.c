#include "conformance/formats/cmf/parts.h"
#include "fuzz/harness.h"
#include "kernels/ops.h"

enum { ROOM_TO_GROW = 256, MOST_STACKED = 3 };

static uint64_t below(fuzz_mutator *m, uint64_t bound)
{
    return cf_random_below(&m->random, bound);
}

void fuzz_mutate_bytes(fuzz_mutator *m, cf_buffer *input)
{
    const size_t size = input->size;

    if (m->mutate_bytes) {
        cf_buffer_extend(input, ROOM_TO_GROW);
        input->size = m->mutate_bytes(input->data, size, input->size);
    } else if (size > 0) {
        uint8_t *const byte = &input->data[below(m, size)];

        *byte = below(m, 2) ? input->data[below(m, size)] : (uint8_t)(*byte ^ 1 << below(m, 8));
    }
}

void fuzz_mutate_json(fuzz_mutator *m, cf_buffer *input)
{
    cf_mutation mutation;

    if (below(m, 3) == 0) {
        fuzz_mutate_bytes(m, input);
        return;
    }
    const cf_span text = cf_mutate_json(m->scope, cf_buffer_span(input), &m->random, &mutation);
    *input = cf_buffer_of(m->scope, text);
}

/* The format whose magic matches in most bytes, since the magic may have been mutated. */
static cf_format likeliest_format(const cf_buffer *input)
{
    cf_format likeliest = 0;
    size_t most = 0;

    CF_EACH_TESTED_FORMAT (format) {
        size_t matches = 0;

        for (size_t i = 0; i < cf_min(input->size, CF_MAGIC_SIZE); i++)
            matches += input->data[i] == (uint8_t)cf_format_row_of(format)->magic[i];
        if (matches > most) {
            most = matches;
            likeliest = format;
        }
    }
    return likeliest;
}

void fuzz_mutate_container(fuzz_mutator *m, cf_buffer *input)
{
    const cf_ops ops = cf_fast_ops(1);
    const cf_format format = likeliest_format(input);

    if (below(m, 4) == 0) {
        fuzz_mutate_bytes(m, input);
        cf_repair_checksums(&ops, format, input->data, input->size);
        return;
    }
    for (uint64_t left = 1 + below(m, MOST_STACKED); left > 0; left--)
        cf_mutate(m->scope, &ops, format, input, cf_random_next(&m->random));
}

void fuzz_mutate_section(fuzz_mutator *m, cf_buffer *input, cmf_section section)
{
    const cf_ops ops = cf_fast_ops(1);
    cf_buffer contents = cmf_section_copy(m->scope, input, section);

    if (section == CMF_HEADER || section == CMF_VOCAB)
        fuzz_mutate_json(m, &contents);
    else
        fuzz_mutate_bytes(m, &contents);
    cmf_section_replace(input, section, cf_buffer_span(&contents));
    cf_repair_checksums(&ops, CF_CMF, input->data, input->size);
}

typedef struct {
    const fuzz_target *target;
    fuzz_mutator mutator;
    uint8_t *data;
    size_t size, max_size;
} request;

static void mutate(cf_scope *scope, void *arg)
{
    request *const r = arg;
    cf_buffer input = {.scope = r->mutator.scope = scope};

    cf_buffer_append(&input, (cf_span){r->data, r->size});
    r->target->mutate(&r->mutator, &input);
    r->size = cf_min(input.size, r->max_size);
    memcpy(r->data, cf_buffer_text(&input), r->size);
}

size_t fuzz_mutate(const fuzz_target *target, uint8_t *data, size_t size, size_t max_size, uint64_t seed,
                   fuzz_byte_mutator *mutate_bytes)
{
    request r = {target, {.random = {seed}, .mutate_bytes = mutate_bytes}, data, size, max_size};
    cf_error too_deep;

    r.max_size = cf_min(max_size, fuzz_largest_input(target));
    /* JSON past the limits stays as it is. */
    cf_try(&too_deep, mutate, &r);
    return cf_min(r.size, r.max_size);
}
