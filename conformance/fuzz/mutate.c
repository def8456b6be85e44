#include "conformance/fuzz/mutator.h"

#include "base/text.h"
#include "conformance/formats/format.h"

enum { ONE_IN_FOR_DAMAGE = 24, ONE_IN_FOR_CUT = 24, LONGEST_RUN = 64 };

cf_range cf_range_within(const cf_buffer *file, uint64_t offset, uint64_t size)
{
    const uint64_t start = cf_min(offset, file->size);

    return (cf_range){start, cf_min(size, file->size - start)};
}

uint64_t cf_peek(const cf_buffer *file, uint64_t offset, size_t width)
{
    uint64_t value = 0;

    if (cf_add(offset, width) <= file->size)
        memcpy(&value, file->data + offset, width);
    return value;
}

void cf_poke(cf_buffer *file, uint64_t offset, size_t width, uint64_t value)
{
    if (cf_add(offset, width) <= file->size)
        memcpy(file->data + offset, &value, width);
}

static uint64_t below(cf_mutator *m, uint64_t bound)
{
    return cf_random_below(&m->random, cf_max(bound, 1));
}

uint64_t cf_pick_record(cf_mutator *m, uint64_t table, uint64_t count, uint64_t record_size)
{
    const uint64_t held = cf_range_within(m->file, table, cf_mul(count, record_size)).size / record_size;
    const uint64_t any = below(m, held);
    const uint64_t choice = below(m, 4);

    return choice == 0 || held == 0 ? 0 : choice == 1 ? held - 1 : any;
}

/* Draws the same amount of randomness whatever the file, and each draw in a statement of its own, so that
 * a seed means the same to every compiler. */
static uint64_t awkward_value(cf_mutator *m, uint64_t at, size_t width)
{
    static const uint64_t steps[] = {1, 1, 1, 2, 4, 8, 16, 32, 56, 64, 64, 128, 256, 4096};
    const uint64_t old = cf_peek(m->file, at, width);
    const uint64_t neighbour = cf_peek(m->file, below(m, 2) ? at + width : at - width, width);
    const uint64_t step = CF_PICK(&m->random, steps);
    const uint64_t bit = UINT64_C(1) << below(m, 8 * width);
    const uint64_t nudge = below(m, 3) - 1;
    const uint64_t any = cf_random_next(&m->random);
    const uint64_t values[] = {
        old + step,
        old - step,
        old + nudge,
        old ^ bit,
        old * 2,
        old / 2,
        0,
        any % 20,
        any % 8,
        bit + nudge,
        0 - step,
        m->file->size + nudge,
        m->file->size - neighbour + nudge,
        cf_round_up(m->file->size, step),
        neighbour,
        step - neighbour,                                     /* a sum that wraps */
        old + (UINT64_C(1) << 8 * width / 2),                 /* the same, to a narrower type */
        old + (UINT64_C(1) << (8 * width - 1 - any % 6)),     /* a product that wraps */
        width == 2 ? 0x7c00 + any % 2 : 0x7f800000 + any % 2, /* infinity and NaN */
        any,
    };

    return CF_PICK(&m->random, values) & UINT64_MAX >> (64 - 8 * width);
}

cf_mutation cf_mutate_field(cf_mutator *m, uint64_t record, const char *owner, cf_file_field field)
{
    const uint64_t at = cf_add(record, field.offset);
    const uint64_t value = awkward_value(m, at, field.width);

    cf_poke(m->file, at, field.width, value);
    return (cf_mutation){.what = cf_sprintf(m->scope, "%s: %s, at byte %" PRIu64 ", is set to %" PRIu64,
                                            owner, field.name, at, value)};
}

cf_mutation cf_mutate_range(cf_mutator *m, cf_range range, const char *owner)
{
    static const cf_file_field words[] = {{"a u8", 0, 1}, {"a u8", 0, 1}, {"a u16", 0, 2}, {"a u32", 0, 4}};
    const cf_file_field word = CF_PICK(&m->random, words);
    const cf_range held = cf_range_within(m->file, range.offset, range.size);

    return cf_mutate_field(m, held.offset + below(m, held.size / word.width) * word.width, owner, word);
}

cf_mutation cf_mutate_order(cf_mutator *m, uint64_t table, uint64_t count, uint64_t record_size)
{
    const bool swaps = below(m, 2);
    const uint64_t from = cf_pick_record(m, table, count, record_size);
    const uint64_t to = cf_pick_record(m, table, count, record_size);

    for (uint64_t i = 0; i < record_size; i += 8) {
        const uint64_t source = cf_add(table, from * record_size + i);
        const uint64_t target = cf_add(table, to * record_size + i);
        const uint64_t replaced = cf_peek(m->file, target, 8);

        cf_poke(m->file, target, 8, cf_peek(m->file, source, 8));
        if (swaps)
            cf_poke(m->file, source, 8, replaced);
    }
    return (cf_mutation){.what = cf_sprintf(m->scope, "record %" PRIu64 " is %s record %" PRIu64, from,
                                            swaps ? "swapped with" : "copied over", to)};
}

cf_mutation cf_mutate_payload(cf_mutator *m, cf_range payload, uint64_t tensor)
{
    const cf_range held = cf_range_within(m->file, payload.offset, payload.size);
    const uint64_t start = below(m, held.size);
    const uint64_t length = below(m, LONGEST_RUN) + 1;

    if (held.size > 0)
        cf_random_fill(&m->random, m->file->data + held.offset + start, cf_min(length, held.size - start));
    return (cf_mutation){cf_sprintf(m->scope, "tensor %" PRIu64 " gets other values", tensor), true};
}

static cf_mutation cut(cf_mutator *m)
{
    const uint64_t reach = below(m, 2) ? m->file->size : cf_min(m->file->size, 2 * LONGEST_RUN);

    m->file->size -= cf_min(m->file->size, 1 + below(m, reach));
    return (cf_mutation){.what = cf_sprintf(m->scope, "the file is cut to %zu bytes", m->file->size)};
}

/* Most of a small file is padding, which no checksum covers. */
static cf_mutation damage(cf_mutator *m)
{
    uint64_t at = below(m, m->file->size);

    while (at + 1 < m->file->size && m->file->data[at] == 0)
        at++;
    cf_poke(m->file, at, 1, cf_peek(m->file, at, 1) ^ 1U << below(m, 8));
    return (cf_mutation){
        .what =
            cf_sprintf(m->scope, "a bit of byte %" PRIu64 " is flipped, and no checksum is repaired", at)};
}

static const cf_mutation_kind *pick_kind(cf_mutator *m, const cf_mutation_kind *kinds)
{
    uint64_t total = 0;

    for (const cf_mutation_kind *kind = kinds; kind->apply; kind++)
        total += kind->weight;
    for (uint64_t point = below(m, total); point >= kinds->weight; kinds++)
        point -= kinds->weight;
    return kinds;
}

cf_mutation cf_mutate(cf_scope *scope, const cf_ops *ops, cf_format format, cf_buffer *file, uint64_t seed)
{
    cf_mutator m = {scope, file, {seed}};

    if (below(&m, ONE_IN_FOR_DAMAGE) == 0)
        return damage(&m);

    const cf_mutation_kind *const kinds = cf_suite_format_of(format)->mutations;
    const cf_mutation mutation = below(&m, ONE_IN_FOR_CUT) == 0 ? cut(&m) : pick_kind(&m, kinds)->apply(&m);
    cf_repair_checksums(ops, format, file->data, file->size);
    return mutation;
}
