#include "conformance/fuzz/enlarge.h"

#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/fuzz/oracle.h"
#include "conformance/suite/dtypes/probe.h"
#include "conformance/suite/text/spelling.h"

enum { MOST_ELEMENTS = 2200000, MOST_NAME_BYTES = 1 << 18, LOOK_ALIKES = 4 };

typedef struct {
    cf_scope *scope;
    cf_random random;
    cf_remake remake;
} enlargement;

static uint64_t below(enlargement *e, uint64_t bound)
{
    return cf_random_below(&e->random, bound);
}

/* Just past a power of two, and most often past one that integers and buffers have. */
static uint64_t past_a_bound(enlargement *e, uint64_t most)
{
    static const uint8_t powers[] = {1, 3, 4, 5, 6, 7, 8, 8, 9, 10, 11, 12, 13, 15, 16, 16};
    uint64_t bound = UINT64_C(1) << CF_PICK(&e->random, powers);

    while (bound > most)
        bound /= 2;
    return bound + 1 + below(e, cf_min(bound, 40));
}

static const cf_dtype *any_dtype(enlargement *e)
{
    const cf_dtype *chosen = NULL;
    uint64_t seen = 0;

    for (size_t i = 0; cf_dtype_at(i); i++) {
        const cf_dtype *const dtype = cf_dtype_at(i);

        if (cf_format_lists_dtype(e->remake.file->format, dtype) && below(e, ++seen) == 0)
            chosen = dtype;
    }
    return chosen;
}

static void add(enlargement *e, const char *name, cf_probe probe)
{
    *CF_PUSH(e->scope, e->remake.tensors, e->remake.count) = cf_probe_tensor(e->scope, &probe, name);
}

static void add_floats(enlargement *e, const char *name)
{
    const cf_dtype *const f32 = cf_format_dtype(e->remake.file->format, "f32");

    add(e, name, (cf_probe){.dtype = f32, .dims = {1, CF_GROUP}});
}

/* Unlike any name so far. It also seeds the tensor's values. */
static char *new_name(enlargement *e, size_t wanted)
{
    enum { REST_OF_NAME = 14 /* the number, and the longest affix */ };
    const size_t longest = cf_suite_format_of(e->remake.file->format)->longest_name;
    const size_t padding = longest ? cf_min(wanted, longest - REST_OF_NAME) : wanted;
    const char *const letters = memset(CF_NEW(e->scope, char, padding + 1), 'n', padding);

    return cf_sprintf(e->scope, "x%08" PRIx32 ".%s", (uint32_t)cf_random_next(&e->random), letters);
}

static const char *add_large_tensor(enlargement *e)
{
    const cf_dtype *const dtype = any_dtype(e);
    const uint64_t unit = dtype->shape == CF_SHAPE_ROWS || dtype->shape == CF_SHAPE_GROUPS
                              ? dtype->block_elements
                              : 1 + below(e, CF_GROUP);
    const uint64_t many = past_a_bound(e, MOST_ELEMENTS / unit);
    const uint64_t few = 1 + below(e, cf_min(5, cf_ceil_div(MOST_ELEMENTS / 8, many * unit)));
    const bool is_tall = below(e, 2);
    const uint64_t rows = is_tall ? many : few;
    uint64_t cols = (is_tall ? few : many) * unit;

    if (dtype == &cmf_q1t)
        cols = cf_min(cols, UINT16_MAX / CF_GROUP * CF_GROUP);
    add(e, new_name(e, 0), (cf_probe){.dtype = dtype, .dims = {rows, cols}});
    return cf_sprintf(e->scope, "a tensor of %s is added, with %" PRIu64 " rows of %" PRIu64, dtype->name,
                      rows, cols);
}

static const char *add_many_tensors(enlargement *e)
{
    const uint64_t count = past_a_bound(e, 1024);
    const uint64_t padding = past_a_bound(e, cf_min(MOST_NAME_BYTES / count, 4096));

    for (uint64_t i = 0; i < count; i++)
        add_floats(e, new_name(e, padding));
    return cf_sprintf(e->scope, "%" PRIu64 " tensors are added, with names of %zu bytes", count,
                      strlen(e->remake.tensors[e->remake.count - 1].name));
}

/* In any order, since a lookup may take its first match or its last. */
static const char *add_look_alikes(enlargement *e)
{
    static const char *const affixes[][2] = {{"", ""},   {"", "a"},  {"", "A"},        {"", "b"},
                                             {"", "ab"}, {"", " "},  {"", ".1"},       {"", ".01"},
                                             {"a.", ""}, {"b.", ""}, {"", "\xc3\xa9"}, {"", "\"\\"}};
    const char *const stem = new_name(e, past_a_bound(e, 4096));
    const uint64_t first = below(e, CF_COUNT(affixes));
    const uint64_t step = below(e, 2) ? 1 : CF_COUNT(affixes) - 1;

    for (uint64_t i = 0; i < LOOK_ALIKES; i++) {
        const char *const *const affix = affixes[(first + i * step) % CF_COUNT(affixes)];

        add_floats(e, cf_sprintf(e->scope, "%s%s%s", affix[0], stem, affix[1]));
    }
    return cf_sprintf(e->scope, "tensors are added whose names share %zu bytes", strlen(stem));
}

static const char *add_far_tensor(enlargement *e)
{
    e->remake.gap = past_a_bound(e, 1 << 16) * 256;
    add_floats(e, new_name(e, 0));
    return cf_sprintf(e->scope, "a tensor is added, after a gap of %" PRIu64 " bytes", e->remake.gap);
}

static const char *respell_header(enlargement *e)
{
    cf_buffer what = {.scope = e->scope};

    e->remake.spellings = 1 + (unsigned)below(e, (1 << CF_SPELLING_COUNT) - 1);
    cf_buffer_printf(&what, "the header is spelled otherwise:");
    for (size_t i = 0; i < CF_SPELLING_COUNT; i++)
        if (e->remake.spellings >> i & 1)
            cf_buffer_printf(&what, " %s", cf_spelling_names[i]);
    return cf_buffer_text(&what);
}

cf_mutation cf_enlarge(cf_scope *scope, const cf_ops *ops, cf_format format, cf_buffer *file, uint64_t seed)
{
    /* The last kind is only for formats with a JSON header. */
    static const char *(*const kinds[])(enlargement *) = {
        add_large_tensor, add_large_tensor, add_large_tensor, add_large_tensor, add_many_tensors,
        add_look_alikes,  add_look_alikes,  add_far_tensor,   respell_header};
    const size_t kind_count = CF_COUNT(kinds) - !cf_suite_format_of(format)->has_json_header;
    const cf_oracle oracle = cf_oracle_of(scope, ops, format, NULL, cf_buffer_span(file));

    if (!oracle.file || oracle.readers != CF_READERS_ACCEPT)
        return cf_mutate(scope, ops, format, file, seed);

    enlargement e = {scope, {seed}, cf_remake_of(scope, oracle.file, 0, oracle.file->tensors.count)};
    const char *const what = kinds[below(&e, kind_count)](&e);
    *file = cf_buffer_of(scope, cf_remake_bytes(scope, ops, &e.remake));
    /* A reader may lack a dtype, or refuse a size. */
    return (cf_mutation){what, e.remake.spellings != 0};
}
