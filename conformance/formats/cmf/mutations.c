#include "conformance/formats/cmf/parts.h"

#include "base/text.h"

static cf_range section_range(const cf_buffer *file, cmf_section section)
{
    return cf_range_within(file, cf_peek(file, CMF_ENVELOPE_OFFSET(section), 8),
                           cf_peek(file, CMF_ENVELOPE_LENGTH(section), 8));
}

cf_buffer cmf_section_copy(cf_scope *scope, const cf_buffer *file, cmf_section section)
{
    const cf_range range = section_range(file, section);

    return cf_buffer_of(scope, cf_slice((cf_span){file->data, file->size}, range.offset, range.size));
}

void cmf_section_replace(cf_buffer *file, cmf_section section, cf_span contents)
{
    const cf_range old = section_range(file, section);

    if (old.size > 0 && cf_range_end(old) == file->size)
        file->size = old.offset;
    cf_buffer_extend(file,
                     cf_round_up(file->size, section == CMF_DATA ? CMF_DATA_ALIGNMENT : 8) - file->size);
    cf_poke(file, CMF_ENVELOPE_OFFSET(section), 8, file->size);
    cf_poke(file, CMF_ENVELOPE_LENGTH(section), 8, contents.size);
    cf_buffer_append(file, contents);
}

static uint64_t tensor_count(const cf_mutator *m)
{
    return cf_peek(m->file, section_range(m->file, CMF_DIRECTORY).offset + CMF_DIRECTORY_COUNT, 8);
}

static uint64_t record_of(const cf_mutator *m, uint64_t tensor)
{
    return section_range(m->file, CMF_DIRECTORY).offset + CMF_DIRECTORY_RECORDS + tensor * CMF_RECORD_SIZE;
}

static uint64_t pick_tensor(cf_mutator *m)
{
    return cf_pick_record(m, record_of(m, 0), tensor_count(m), CMF_RECORD_SIZE);
}

static cf_mutation change_envelope(cf_mutator *m)
{
    static const cf_file_field fields[] = {{"magic", 0, 4},
                                           {"version", CMF_ENVELOPE_VERSION, 4},
                                           {"flags", CMF_ENVELOPE_FLAGS, 4},
                                           {"required_features", CMF_ENVELOPE_FEATURES, 4},
                                           {"required_features", CMF_ENVELOPE_FEATURES, 1}};

    return cf_mutate_field(m, 0, "envelope", CF_PICK(&m->random, fields));
}

static cf_mutation change_section_place(cf_mutator *m)
{
    static const cf_file_field fields[] = {{"its offset", 0, 8}, {"its length", 8, 8}};
    const cmf_section section = (cmf_section)cf_random_below(&m->random, CMF_SECTION_COUNT);

    return cf_mutate_field(m, CMF_ENVELOPE_OFFSET(section), cmf_section_names[section],
                           CF_PICK(&m->random, fields));
}

static cf_mutation drop_envelope_hash(cf_mutator *m)
{
    const bool is_header = cf_random_below(&m->random, 2);

    cf_poke(m->file, is_header ? CMF_ENVELOPE_HEADER_HASH : CMF_ENVELOPE_DIRECTORY_HASH, 8, 0);
    return (cf_mutation){is_header ? "the header's hash is absent" : "the directory's hash is absent", true};
}

static cf_mutation change_directory(cf_mutator *m)
{
    static const cf_file_field fields[] = {{"count", CMF_DIRECTORY_COUNT, 8},
                                           {"pool_off", CMF_DIRECTORY_POOL, 8}};

    return cf_mutate_field(m, section_range(m->file, CMF_DIRECTORY).offset, "directory",
                           CF_PICK(&m->random, fields));
}

static cf_mutation change_record(cf_mutator *m)
{
    static const cf_file_field fields[] = {
        {"name_off", CMF_RECORD_NAME, 4},      {"name_len", CMF_RECORD_NAME_LENGTH, 2},
        {"dtype", CMF_RECORD_DTYPE, 1},        {"ndim", CMF_RECORD_RANK, 1},
        {"shape[0]", CMF_RECORD_DIMS, 4},      {"shape[1]", CMF_RECORD_DIMS + 4, 4},
        {"shape[5]", CMF_RECORD_DIMS + 20, 4}, {"off", CMF_RECORD_OFFSET, 8},
        {"nbytes", CMF_RECORD_NBYTES, 8},
    };
    const cf_file_field field = CF_PICK(&m->random, fields);
    const uint64_t tensor = pick_tensor(m);

    return cf_mutate_field(m, record_of(m, tensor), cf_sprintf(m->scope, "tensor %" PRIu64, tensor), field);
}

/* The size still fits the shape, so no other check hides a missing one of the rank. */
static cf_mutation add_dimensions(cf_mutator *m)
{
    const uint64_t rank = CF_MAX_RANK - 1 + cf_random_below(&m->random, 4);
    const uint64_t tensor = pick_tensor(m);
    const uint64_t record = record_of(m, tensor);

    for (uint64_t i = cf_peek(m->file, record + CMF_RECORD_RANK, 1); i < cf_min(rank, CF_MAX_RANK); i++)
        cf_poke(m->file, record + CMF_RECORD_DIMS + 4 * i, 4, 1);
    cf_poke(m->file, record + CMF_RECORD_RANK, 1, rank);
    return (cf_mutation){
        .what =
            cf_sprintf(m->scope, "tensor %" PRIu64 " is padded with ones to ndim %" PRIu64, tensor, rank)};
}

static cf_mutation reorder_records(cf_mutator *m)
{
    return cf_mutate_order(m, record_of(m, 0), tensor_count(m), CMF_RECORD_SIZE);
}

static cf_mutation change_section_bytes(cf_mutator *m)
{
    const cf_range masks = section_range(m->file, CMF_MASKS);
    const cf_range index = section_range(m->file, CMF_INDEX);
    const cf_range directory = section_range(m->file, CMF_DIRECTORY);
    const uint64_t pool = cf_peek(m->file, directory.offset + CMF_DIRECTORY_POOL, 8);
    const uint64_t blobs = CMF_MASKS_META + cf_peek(m->file, masks.offset + CMF_MASKS_META_LENGTH, 4);
    const struct {
        const char *name;
        cf_range range;
    } parts[] = {
        {"header", section_range(m->file, CMF_HEADER)},
        {"name pool", {directory.offset + pool, directory.size - pool}},
        {"data", section_range(m->file, CMF_DATA)},
        {"masks", {masks.offset, cf_min(masks.size, CMF_MASKS_META)}},
        {"masks", {masks.offset + blobs, masks.size - cf_min(blobs, masks.size)}},
        {"vocab", section_range(m->file, CMF_VOCAB)},
        {"index", index},
        {"index", {index.offset, cf_min(index.size, CMF_INDEX_ENTRIES + CMF_INDEX_ENTRY_HEAD)}},
    };
    size_t choice = cf_random_below(&m->random, CF_COUNT(parts));

    if (parts[choice].range.size == 0)
        choice %= 2;
    return cf_mutate_range(m, parts[choice].range, parts[choice].name);
}

static cf_mutation change_payload(cf_mutator *m)
{
    const uint64_t tensor = pick_tensor(m);
    const uint64_t record = record_of(m, tensor);
    const cf_range payload = {section_range(m->file, CMF_DATA).offset +
                                  cf_peek(m->file, record + CMF_RECORD_OFFSET, 8),
                              cf_peek(m->file, record + CMF_RECORD_NBYTES, 8)};

    return cf_mutate_payload(m, tensor_count(m) > 0 ? payload : (cf_range){0}, tensor);
}

/* Some dtypes begin with sizes of their own, as blr does. A case's tensor of interest is its last. */
static cf_mutation change_payload_head(cf_mutator *m)
{
    enum { HEAD_SIZE = 16 };
    const uint64_t record = record_of(m, tensor_count(m) - 1);
    const uint64_t start =
        section_range(m->file, CMF_DATA).offset + cf_peek(m->file, record + CMF_RECORD_OFFSET, 8);

    return cf_mutate_range(m, (cf_range){start, HEAD_SIZE}, "the start of the last tensor");
}

static cf_mutation move_section(cf_mutator *m)
{
    cmf_section section = (cmf_section)cf_random_below(&m->random, CMF_SECTION_COUNT);

    if (section_range(m->file, section).size == 0)
        section = CMF_DIRECTORY;
    cf_buffer contents = cmf_section_copy(m->scope, m->file, section);
    cmf_section_replace(m->file, section, cf_buffer_span(&contents));
    return (cf_mutation){cf_sprintf(m->scope, "the %s section moves to the tail", cmf_section_names[section]),
                         true};
}

static cf_mutation change_header_json(cf_mutator *m)
{
    cf_buffer old = cmf_section_copy(m->scope, m->file, CMF_HEADER);
    cf_mutation mutation;

    cmf_section_replace(m->file, CMF_HEADER,
                        cf_mutate_json(m->scope, cf_buffer_span(&old), &m->random, &mutation));
    mutation.what = cf_sprintf(m->scope, "header: %s", mutation.what);
    return mutation;
}

/* The blobs must stay where the JSON says that they are, so it can only shrink, into white space. */
static cf_mutation change_mask_json(cf_mutator *m)
{
    enum { TRIES = 8 };
    const cf_range masks = section_range(m->file, CMF_MASKS);
    const cf_range meta = cf_range_within(m->file, masks.offset + CMF_MASKS_META,
                                          cf_peek(m->file, masks.offset + CMF_MASKS_META_LENGTH, 4));
    cf_mutation mutation;

    for (int i = 0; i < TRIES && masks.size > 0; i++) {
        const cf_span old = {m->file->data + meta.offset, meta.size};
        const cf_span text = cf_mutate_json(m->scope, old, &m->random, &mutation);

        if (text.data != old.data && text.size <= meta.size) {
            memset(m->file->data + meta.offset, ' ', meta.size);
            memcpy(m->file->data + meta.offset, text.data, text.size);
            return (cf_mutation){.what = cf_sprintf(m->scope, "mask metadata: %s", mutation.what)};
        }
    }
    return change_record(m);
}

const cf_mutation_kind cmf_mutations[] = {
    {3, change_envelope},    {10, change_section_place},
    {1, drop_envelope_hash}, {3, change_directory},
    {14, change_record},     {2, reorder_records},
    {1, add_dimensions},     {7, change_section_bytes},
    {5, change_payload},     {3, change_payload_head},
    {3, move_section},       {16, change_header_json},
    {3, change_mask_json},   {0},
};
