#include "conformance/formats/p64/parts.h"

#include "base/text.h"
#include "reference/p64/layout.h"

enum { Q42T_HEAD = 32, LARGEST_GAP = 1 << 14 };

static uint64_t header(const cf_mutator *m, uint64_t field)
{
    return cf_peek(m->file, field, 4);
}

static uint64_t layer_count(const cf_mutator *m)
{
    return cf_peek(m->file, header(m, P64_HEADER_HPARAMS), 4);
}

static uint64_t pick_tensor(cf_mutator *m)
{
    return cf_pick_record(m, header(m, P64_HEADER_TENSORS), header(m, P64_HEADER_TENSOR_COUNT),
                          P64_RECORD_SIZE);
}

static uint64_t entry_of(const cf_mutator *m, uint64_t tensor)
{
    return header(m, P64_HEADER_TENSORS) + tensor * P64_RECORD_SIZE;
}

static cf_mutation change_header(cf_mutator *m)
{
    static const cf_file_field fields[] = {
        {"magic", 0, 4},
        {"version", P64_HEADER_VERSION, 2},
        {"flags", P64_HEADER_FLAGS, 2},
        {"role_table_offset", P64_HEADER_SCHEDULE, 4},
        {"tensor_table_offset", P64_HEADER_TENSORS, 4},
        {"tokenizer_offset", P64_HEADER_TOKENIZER, 4},
        {"hparams_offset", P64_HEADER_HPARAMS, 4},
        {"string_table_offset", P64_HEADER_STRINGS, 4},
        {"checksum_offset", P64_HEADER_CHECKSUMS, 4},
        {"manifold_table_offset", P64_HEADER_MANIFOLD, 4},
        {"tensor_count", P64_HEADER_TENSOR_COUNT, 4},
        {"page_size", P64_HEADER_PAGE_SIZE, 4},
        {"reserved", P64_HEADER_RESERVED, 4},
    };

    return cf_mutate_field(m, 0, "header", CF_PICK(&m->random, fields));
}

static cf_mutation change_hparams(cf_mutator *m)
{
    if (cf_random_below(&m->random, 2))
        return cf_mutate_field(m, header(m, P64_HEADER_HPARAMS), "hparams", (cf_file_field){"n_layer", 0, 4});
    return cf_mutate_range(m, (cf_range){header(m, P64_HEADER_HPARAMS), P64_RECORD_SIZE}, "hparams");
}

static cf_mutation change_entry(cf_mutator *m)
{
    static const cf_file_field fields[] = {
        {"name_offset", P64_ENTRY_NAME, 4},
        {"role_id", P64_ENTRY_ROLE, 2},
        {"dtype", P64_ENTRY_DTYPE, 2},
        {"manifold_idx", P64_ENTRY_LAYER, 4},
        {"rank", P64_ENTRY_RANK, 4},
        {"dimensions[0]", P64_ENTRY_DIMS, 4},
        {"dimensions[1]", P64_ENTRY_DIMS + 4, 4},
        {"dimensions[3]", P64_ENTRY_DIMS + 12, 4},
        {"blob_offset", P64_ENTRY_BLOB_OFFSET, 4},
        {"blob_size", P64_ENTRY_BLOB_SIZE, 4},
        {"source_offset", P64_ENTRY_SOURCE_OFFSET, 8},
        {"source_name_hash", P64_ENTRY_NAME_HASH, 8},
        {"reserved", P64_ENTRY_RESERVED, 8},
    };
    const cf_file_field field = CF_PICK(&m->random, fields);
    const uint64_t tensor = pick_tensor(m);

    return cf_mutate_field(m, entry_of(m, tensor), cf_sprintf(m->scope, "tensor %" PRIu64, tensor), field);
}

static cf_mutation reorder_entries(cf_mutator *m)
{
    return cf_mutate_order(m, header(m, P64_HEADER_TENSORS), header(m, P64_HEADER_TENSOR_COUNT),
                           P64_RECORD_SIZE);
}

static cf_range between(const cf_mutator *m, uint64_t start_field, uint64_t end_field)
{
    return cf_range_within(m->file, header(m, start_field), header(m, end_field) - header(m, start_field));
}

static cf_mutation change_section(cf_mutator *m)
{
    const cf_range tokenizer = between(m, P64_HEADER_TOKENIZER, P64_HEADER_CHECKSUMS);
    const struct {
        const char *name;
        cf_range range;
    } sections[] = {
        {"schedule", {header(m, P64_HEADER_SCHEDULE), layer_count(m) * P64_RECORD_SIZE}},
        {"schedule", {header(m, P64_HEADER_SCHEDULE), P64_ROW_RESERVED}},
        {"string table", between(m, P64_HEADER_STRINGS, P64_HEADER_MANIFOLD)},
        {"manifold table", between(m, P64_HEADER_MANIFOLD, P64_HEADER_TOKENIZER)},
        {"tokenizer", tokenizer},
        {"tokenizer", {tokenizer.offset, Q42T_HEAD}},
        {"file", {0, m->file->size}},
    };
    const size_t choice = cf_random_below(&m->random, CF_COUNT(sections));

    return cf_mutate_range(m, sections[choice].range, sections[choice].name);
}

static cf_mutation unterminate_names(cf_mutator *m)
{
    const cf_range strings = between(m, P64_HEADER_STRINGS, P64_HEADER_MANIFOLD);
    const uint64_t name = cf_peek(m->file, entry_of(m, pick_tensor(m)) + P64_ENTRY_NAME, 4);

    for (uint64_t i = name; i < strings.size; i++)
        cf_poke(m->file, strings.offset + i, 1, 'x');
    return (cf_mutation){.what = "a name runs to the end of the string table"};
}

static cf_mutation change_payload(cf_mutator *m)
{
    const uint64_t tensor = pick_tensor(m);
    const uint64_t entry = entry_of(m, tensor);
    const cf_range blob = {cf_peek(m->file, entry + P64_ENTRY_BLOB_OFFSET, 4),
                           cf_peek(m->file, entry + P64_ENTRY_BLOB_SIZE, 4)};

    return cf_mutate_payload(m, header(m, P64_HEADER_TENSOR_COUNT) > 0 ? blob : (cf_range){0}, tensor);
}

/* Revision 2's record (see reference/p64/extension.c), with its own CRC made good. */
static cf_mutation change_extension(cf_mutator *m)
{
    static const cf_file_field fields[] = {
        {"version", 8, 4},      {"length", 12, 4},      {"n_layer", 16, 4},           {"n_embd", 20, 4},
        {"ple_present", 92, 4}, {"ple_layers", 112, 4}, {"ple_multipliers", 148, 4},  {"ple_heads", 216, 4},
        {"presence", 752, 4},   {"experts", 756, 4},    {"experts_per_token", 760, 4}};
    const cf_range record =
        cf_range_within(m->file, header(m, P64_HEADER_TOKENIZER) + header(m, P64_LOCATOR_OFFSET),
                        header(m, P64_LOCATOR_LENGTH));
    const cf_file_field field = CF_PICK(&m->random, fields);

    if (record.size < field.offset + 8)
        return change_header(m);

    const cf_mutation mutation = cf_mutate_field(m, record.offset, "extension record", field);
    const cf_ops ops = cf_reference_ops();
    cf_poke(m->file, cf_range_end(record) - 4, 4,
            cf_crc32c(&ops, (cf_span){m->file->data + record.offset, record.size - 4}));
    return mutation;
}

static void shift_field(cf_mutator *m, uint64_t at, uint64_t from, uint64_t distance)
{
    if (cf_peek(m->file, at, 4) >= from)
        cf_poke(m->file, at, 4, cf_peek(m->file, at, 4) + distance);
}

static void shift_table(cf_mutator *m, uint64_t table, uint64_t count, uint64_t field, uint64_t from,
                        uint64_t distance)
{
    const cf_range held = cf_range_within(m->file, table, count * P64_RECORD_SIZE);

    for (uint64_t record = held.offset; record < cf_range_end(held); record += P64_RECORD_SIZE)
        shift_field(m, record + field, from, distance);
}

/* A whole page, so that every alignment holds (§4: the offsets are authoritative). */
static cf_mutation insert_gap(cf_mutator *m)
{
    static const uint32_t starts[] = {P64_HEADER_HPARAMS,  P64_HEADER_TENSORS,   P64_HEADER_STRINGS,
                                      P64_HEADER_MANIFOLD, P64_HEADER_TOKENIZER, P64_HEADER_CHECKSUMS};
    const uint64_t at = header(m, CF_PICK(&m->random, starts));
    const uint64_t gap = header(m, P64_HEADER_PAGE_SIZE);
    const size_t old_size = m->file->size;

    if (at < P64_RECORD_SIZE || at > old_size || gap > LARGEST_GAP)
        return change_header(m);
    shift_table(m, entry_of(m, 0), header(m, P64_HEADER_TENSOR_COUNT), P64_ENTRY_BLOB_OFFSET, at, gap);
    if (header(m, P64_HEADER_SCHEDULE) != 0) {
        shift_table(m, header(m, P64_HEADER_SCHEDULE), layer_count(m), P64_ROW_BEGIN, at, gap);
        shift_table(m, header(m, P64_HEADER_SCHEDULE), layer_count(m), P64_ROW_END, at, gap);
    }
    shift_field(m, P64_HEADER_SCHEDULE, at, gap);
    for (size_t i = 0; i < CF_COUNT(starts); i++)
        shift_field(m, starts[i], at, gap);

    cf_buffer_extend(m->file, gap);
    memmove(m->file->data + at + gap, m->file->data + at, old_size - at);
    memset(m->file->data + at, 0, gap);
    /* §10 allows the tokenizer only "alignment" padding. */
    return (cf_mutation){cf_sprintf(m->scope, "a page of zeros is put in at byte %" PRIu64, at),
                         at != header(m, P64_HEADER_CHECKSUMS) - gap};
}

const cf_mutation_kind p64_mutations[] = {
    {12, change_header},   {3, change_hparams},
    {16, change_entry},    {2, reorder_entries},
    {8, change_section},   {1, unterminate_names},
    {4, change_payload},   {2, insert_gap},
    {3, change_extension}, {0},
};
