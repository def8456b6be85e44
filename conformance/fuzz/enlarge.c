#include "conformance/fuzz/enlarge.h"

#include "base/text.h"
#include "conformance/fuzz/mutator.h"
#include "conformance/fuzz/oracle.h"
#include "conformance/suite/dtypes/probe.h"
#include "conformance/suite/text/spelling.h"
#include "producer/write/cmf.h"
#include "producer/write/p64.h"

enum { MOST_ELEMENTS = 2200000, MOST_NAME_BYTES = 1 << 18, LOOK_ALIKES = 4 };

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    const cf_container *file;
    cf_random random;
    cf_tensor *tensors;
    size_t count;
    uint64_t gap;       /* before the payloads in P64, and before the last one in CMF */
    unsigned spellings; /* of CMF's header */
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

        if (cf_dtype_format(dtype) == e->file->format && cf_dtype_is_in_spec(dtype) && below(e, ++seen) == 0)
            chosen = dtype;
    }
    return chosen;
}

static void add(enlargement *e, const char *name, cf_probe probe)
{
    *CF_PUSH(e->scope, e->tensors, e->count) = cf_probe_tensor(e->scope, &probe, name);
}

static void add_floats(enlargement *e, const char *name)
{
    static const cf_dtype *const f32[] = {[CF_P64] = &p64_f32, [CF_CMF] = &cmf_f32};

    add(e, name, (cf_probe){.dtype = f32[e->file->format], .dims = {1, CF_GROUP}});
}

/* Unlike any name so far. It also seeds the tensor's values. */
static char *new_name(enlargement *e, size_t padding)
{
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
                      strlen(e->tensors[e->count - 1].name));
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
    e->gap = past_a_bound(e, 1 << 16) * 256;
    add_floats(e, new_name(e, 0));
    return cf_sprintf(e->scope, "a tensor is added, after a gap of %" PRIu64 " bytes", e->gap);
}

static const char *respell_header(enlargement *e)
{
    cf_buffer what = {.scope = e->scope};

    e->spellings = 1 + (unsigned)below(e, (1 << CF_SPELLING_COUNT) - 1);
    cf_buffer_printf(&what, "the header is spelled otherwise:");
    for (size_t i = 0; i < CF_SPELLING_COUNT; i++)
        if (e->spellings >> i & 1)
            cf_buffer_printf(&what, " %s", cf_spelling_names[i]);
    return cf_buffer_text(&what);
}

/* The new tensors are of unknown role, which §7.3 puts last and in the order of their source offsets. */
static void write_p64(enlargement *e, cf_output *out)
{
    const p64_file *const old = e->file->p64;
    p64_entry *const entries = CF_NEW(e->scope, p64_entry, e->count);
    p64_plan plan = {.flags = old->flags,
                     .page_size = P64_MIN_PAGE,
                     .hparams = old->hparams,
                     .tensors = e->tensors,
                     .entries = entries,
                     .count = e->count,
                     .tokenizer = old->tokenizer ? q42t_write(e->scope, old->tokenizer) : (cf_span){0},
                     .gap_before[P64_PART_BLOBS] = (uint32_t)e->gap};

    for (size_t i = 0; i < e->file->tensors.count; i++)
        entries[i] = old->entries[i];
    for (size_t i = e->file->tensors.count; i < e->count; i++) {
        cf_tensor *const tensor = &e->tensors[i];

        entries[i] = (p64_entry){P64_ROLE_UNKNOWN, old->hparams.n_layer,
                                 i > 0 ? cf_add(entries[i - 1].source_offset, tensor[-1].payload.size) : 0,
                                 cf_fnv1a(cf_span_of(tensor->name))};
        plan.flags |= tensor->payload.dtype == &p64_ternary ? P64_FLAG_TERNARY : 0;
        plan.flags |= tensor->payload.dtype == &p64_q4_k_soa ? P64_FLAG_SOA : 0;
        if (old->flags & P64_FLAG_RAW) {
            tensor->dims[0] = tensor->payload.rows;
            tensor->dims[1] = tensor->payload.cols;
            entries[i].name_hash &= P64_SHORT_HASH_MASK;
        }
    }
    p64_write(e->scope, e->ops, out, &plan);
}

static void write_cmf(enlargement *e, cf_output *out)
{
    const cmf_file *const old = e->file->cmf;
    uint64_t *const gaps = CF_NEW(e->scope, uint64_t, e->count);
    cmf_plan plan = {.header = old->header,
                     .tensors = e->tensors,
                     .count = e->count,
                     .masks = old->contents[CMF_MASKS],
                     .vocab = old->contents[CMF_VOCAB],
                     .index = old->contents[CMF_INDEX],
                     .gap_before_tensor = gaps};

    if (e->gap > 0)
        gaps[e->count - 1] = e->gap;
    if (e->spellings)
        plan.header_text = cf_json_respell(e->scope, old->header, e->spellings);
    cmf_write(e->scope, e->ops, out, &plan);
}

cf_mutation cf_enlarge(cf_scope *scope, const cf_ops *ops, cf_format format, cf_buffer *file, uint64_t seed)
{
    /* Only a format with JSON draws the last. */
    static const char *(*const kinds[])(enlargement *) = {
        add_large_tensor, add_large_tensor, add_large_tensor, add_large_tensor, add_many_tensors,
        add_look_alikes,  add_look_alikes,  add_far_tensor,   respell_header};
    static void (*const writers[])(enlargement *, cf_output *) = {[CF_P64] = write_p64, [CF_CMF] = write_cmf};
    const cf_oracle oracle = cf_consult_oracle(scope, ops, format, cf_buffer_span(file));
    enlargement e = {.scope = scope, .ops = ops, .file = oracle.file, .random = {seed}};
    cf_buffer larger = {.scope = scope};

    if (!oracle.file || oracle.readers != CF_READERS_ACCEPT)
        return cf_mutate(scope, ops, format, file, seed);
    for (size_t i = 0; i < e.file->tensors.count; i++)
        *CF_PUSH(scope, e.tensors, e.count) = e.file->tensors.items[i];

    const char *const what = kinds[below(&e, CF_COUNT(kinds) - !e.file->cmf)](&e);
    writers[format](&e, cf_output_memory(&larger));
    *file = larger;
    /* A reader may lack a dtype, or refuse a size. */
    return (cf_mutation){what, e.spellings != 0};
}
