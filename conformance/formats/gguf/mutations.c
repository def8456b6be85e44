/* No field of GGUF has a fixed place, so each mutation first walks the file, for as far as that makes sense.
 */
#include "conformance/formats/gguf/parts.h"

#include "base/text.h"

enum { DEEPEST = 8, LARGEST_ALIGNMENT = 1 << 16, MOST_ITEMS = 5 };

typedef struct {
    cf_range *items;
    size_t count;
} ranges;

typedef struct {
    cf_mutator *m;
    uint64_t at; /* in the end, where the table ends */
    uint64_t alignment;
    ranges pairs, records;
    bool is_whole; /* the walk reached the end of the table, and the alignment is one to pad to */
} outline;

static uint64_t take(outline *o, size_t width)
{
    const uint64_t value = cf_peek(o->m->file, o->at, width);

    o->at = cf_add(o->at, width);
    return value;
}

static bool skip(outline *o, uint64_t size)
{
    o->at = cf_add(o->at, size);
    return o->at <= o->m->file->size;
}

static bool skip_values(outline *o, uint64_t type, uint64_t count, int depth)
{
    if (type >= GGUF_TYPE_COUNT || depth > DEEPEST)
        return false;
    if (type != GGUF_STRING && type != GGUF_ARRAY)
        return skip(o, cf_mul(count, gguf_type_sizes[type]));
    for (; count > 0; count--) {
        const uint64_t inner = type == GGUF_STRING ? GGUF_U8 : take(o, 4);

        if (!skip_values(o, inner, take(o, 8), depth + 1) || o->at > o->m->file->size)
            return false;
    }
    return true;
}

static bool skip_pair(outline *o)
{
    static const char alignment_key[] = "general.alignment";
    const uint64_t length = take(o, 8);

    if (!skip(o, length))
        return false;
    if (cf_span_equal((cf_span){o->m->file->data + o->at - length, length}, cf_span_of(alignment_key)))
        o->alignment = cf_peek(o->m->file, o->at + 4, 4);
    return skip_values(o, take(o, 4), 1, 0);
}

static bool skip_record(outline *o)
{
    return skip(o, take(o, 8)) && skip(o, 8 * take(o, 4) + 12);
}

static bool walk(outline *o, uint64_t count, bool (*skip_one)(outline *), ranges *found)
{
    for (uint64_t start = o->at; count > 0; count--, start = o->at) {
        if (!skip_one(o))
            return false;
        *CF_PUSH(o->m->scope, found->items, found->count) = (cf_range){start, o->at - start};
    }
    return o->at <= o->m->file->size;
}

static outline outline_of(cf_mutator *m)
{
    outline o = {.m = m, .at = GGUF_HEADER_SIZE, .alignment = GGUF_DEFAULT_ALIGNMENT};

    o.is_whole = walk(&o, cf_peek(m->file, 16, 8), skip_pair, &o.pairs) &&
                 walk(&o, cf_peek(m->file, 8, 8), skip_record, &o.records) && o.alignment > 0 &&
                 o.alignment <= LARGEST_ALIGNMENT;
    return o;
}

static uint64_t below(cf_mutator *m, uint64_t bound)
{
    return cf_random_below(&m->random, bound);
}

static size_t pick(cf_mutator *m, const ranges *among)
{
    return cf_pick_record(m, 0, among->count, 1);
}

/* A pair and a record both start with a string. */
static uint64_t after_string(const cf_mutator *m, cf_range item)
{
    return item.offset + 8 + cf_peek(m->file, item.offset, 8);
}

static cf_mutation change_header(cf_mutator *m)
{
    static const cf_file_field fields[] = {
        {"magic", 0, 4}, {"version", 4, 4}, {"tensor_count", 8, 8}, {"metadata_kv_count", 16, 8}};

    return cf_mutate_field(m, 0, "header", CF_PICK(&m->random, fields));
}

static cf_mutation change_pair(cf_mutator *m)
{
    const outline o = outline_of(m);

    if (o.pairs.count == 0)
        return change_header(m);

    const size_t index = pick(m, &o.pairs);
    const cf_range pair = o.pairs.items[index];
    const char *const owner = cf_sprintf(m->scope, "pair %zu", index);
    const uint64_t type_at = after_string(m, pair);
    const uint64_t type = cf_peek(m->file, type_at, 4);
    const cf_file_field fields[] = {
        {"value_type", 0, 4},
        type == GGUF_ARRAY    ? (cf_file_field){"the elements' type", 4, 4}
        : type == GGUF_STRING ? (cf_file_field){"the string's length", 4, 8}
                              : (cf_file_field){"value", 4, gguf_type_sizes[type]},
        {"the array's length", 8, 8},
        {"the first element", 16, 8},
    };
    const uint64_t choice = below(m, type == GGUF_ARRAY ? 6 : 4);

    if (choice == 0)
        return cf_mutate_field(m, pair.offset, owner, (cf_file_field){"the key's length", 0, 8});
    if (choice == 1)
        return cf_mutate_range(m, (cf_range){pair.offset + 8, pair.size - 8}, owner);
    return cf_mutate_field(m, type_at, owner, fields[choice - 2]);
}

static cf_mutation change_record(cf_mutator *m)
{
    const outline o = outline_of(m);

    if (o.records.count == 0)
        return change_pair(m);

    const size_t index = pick(m, &o.records);
    const cf_range record = o.records.items[index];
    const char *const owner = cf_sprintf(m->scope, "tensor %zu", index);
    const uint32_t rank_at = (uint32_t)(after_string(m, record) - record.offset);
    const uint32_t size = (uint32_t)record.size;
    const cf_file_field fields[] = {
        {"the name's length", 0, 8},
        {"a byte of the name", rank_at - 1, 1},
        {"n_dimensions", rank_at, 4},
        {"dimensions[0]", rank_at + 4, 8},
        {"the last dimension", size - 20, 8},
        {"type", size - 12, 4},
        {"offset", size - 8, 8},
        {"offset", size - 8, 8},
    };

    return cf_mutate_field(m, record.offset, owner, CF_PICK(&m->random, fields));
}

static cf_mutation change_payload(cf_mutator *m)
{
    const outline o = outline_of(m);

    if (!o.is_whole || o.records.count == 0)
        return change_pair(m);

    /* Only columns / 8 bytes are sure to be payload in every dtype, and not padding. */
    const size_t index = pick(m, &o.records);
    const cf_range record = o.records.items[index];
    const uint64_t offset = cf_peek(m->file, cf_range_end(record) - 8, 8);
    const uint64_t columns = cf_peek(m->file, after_string(m, record) + 4, 8);
    return cf_mutate_payload(m, (cf_range){cf_add(cf_round_up(o.at, o.alignment), offset), columns / 8},
                             index);
}

/* Puts bytes in place of part of the table, and pads that again, so that the data stays where it is looked
 * for. */
static void splice(const outline *o, cf_range old, cf_span bytes)
{
    cf_buffer *const file = o->m->file;
    const cf_span whole = cf_buffer_span(file);
    const cf_range data = cf_range_within(file, cf_round_up(o->at, o->alignment), UINT64_MAX);
    cf_buffer changed = cf_buffer_of(file->scope, cf_slice(whole, 0, old.offset));

    cf_buffer_append(&changed, bytes);
    cf_buffer_append(&changed, cf_slice(whole, cf_range_end(old), o->at - cf_range_end(old)));
    cf_buffer_extend(&changed, cf_round_up(changed.size, o->alignment) - changed.size);
    cf_buffer_append(&changed, cf_slice(whole, data.offset, data.size));
    *file = changed;
}

static void append_values(cf_mutator *m, cf_buffer *out, gguf_type type, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        if (type == GGUF_STRING) {
            const uint64_t length = below(m, 40);

            cf_buffer_append_uint(out, length, 8);
            memset(cf_buffer_extend(out, length), 's', length);
        } else {
            cf_buffer_append_uint(out, type == GGUF_BOOL ? i % 2 : cf_random_next(&m->random),
                                  gguf_type_sizes[type]);
        }
}

/* Any type may have to be stepped over, and the table may end anywhere. */
static cf_mutation add_pair(cf_mutator *m)
{
    const outline o = outline_of(m);

    if (!o.is_whole || o.pairs.count == 0)
        return change_pair(m);

    const char *const key = cf_sprintf(m->scope, "x.k%" PRIx64, cf_random_next(&m->random) >> 16);
    const uint64_t drawn = below(m, GGUF_TYPE_COUNT - 1);
    const gguf_type type = (gguf_type)(drawn + (drawn >= GGUF_ARRAY));
    const bool is_array = below(m, 2);
    const uint64_t count = is_array ? below(m, MOST_ITEMS) : 1;
    cf_buffer pair = {.scope = m->scope};

    cf_buffer_append_uint(&pair, strlen(key), 8);
    cf_buffer_append(&pair, cf_span_of(key));
    if (is_array)
        cf_buffer_append_uint(&pair, GGUF_ARRAY, 4);
    cf_buffer_append_uint(&pair, type, 4);
    if (is_array)
        cf_buffer_append_uint(&pair, count, 8);
    append_values(m, &pair, type, count);
    splice(&o, (cf_range){cf_range_end(o.pairs.items[pick(m, &o.pairs)]), 0}, cf_buffer_span(&pair));
    cf_poke(m->file, 16, 8, o.pairs.count + 1);
    return (cf_mutation){
        cf_sprintf(m->scope, "a pair is added, with %s of type %d", is_array ? "an array" : "a value", type),
        true};
}

/* A pair or a record is dropped, or stands a second time before another. */
static cf_mutation drop_or_repeat(cf_mutator *m)
{
    const outline o = outline_of(m);
    const bool is_pair = below(m, 2);
    const bool drops = below(m, 2);
    const ranges *const among = is_pair ? &o.pairs : &o.records;

    if (!o.is_whole || among->count == 0)
        return change_pair(m);

    const size_t index = pick(m, among);
    const cf_range item = among->items[index];
    if (drops)
        splice(&o, item, cf_span_of(""));
    else
        splice(&o, (cf_range){among->items[pick(m, among)].offset, 0},
               (cf_span){m->file->data + item.offset, item.size});
    cf_poke(m->file, is_pair ? 16 : 8, 8, drops ? among->count - 1 : among->count + 1);
    return (cf_mutation){.what =
                             cf_sprintf(m->scope, "%s %zu is %s", is_pair ? "pair" : "the record of tensor",
                                        index, drops ? "dropped" : "repeated")};
}

/* A key or a name, near the lengths at which buffers end. */
static cf_mutation resize_string(cf_mutator *m)
{
    static const uint16_t lengths[] = {0, 1, 63, 64, 65, 127, 128, 255, 256, 1024, 4097};
    const outline o = outline_of(m);
    const bool is_pair = below(m, 2);
    const uint64_t length = CF_PICK(&m->random, lengths);
    const ranges *const among = is_pair ? &o.pairs : &o.records;
    cf_buffer text = {.scope = m->scope};

    if (!o.is_whole || among->count == 0)
        return change_pair(m);

    const size_t index = pick(m, among);
    const cf_range item = among->items[index];
    cf_buffer_append_uint(&text, length, 8);
    memset(cf_buffer_extend(&text, length), 'n', length);
    splice(&o, (cf_range){item.offset, after_string(m, item) - item.offset}, cf_buffer_span(&text));
    return (cf_mutation){.what = cf_sprintf(m->scope, "the %s %zu has %" PRIu64 " bytes",
                                            is_pair ? "key of pair" : "name of tensor", index, length)};
}

const cf_mutation_kind gguf_mutations[] = {
    {5, change_header}, {14, change_pair},   {14, change_record}, {3, change_payload},
    {5, add_pair},      {3, drop_or_repeat}, {2, resize_string},  {0},
};
