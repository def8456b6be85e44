/* Every dtype's values. */
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/dtypes/changes.h"
#include "conformance/suite/profiles.h"
#include "producer/sample_payload.h"

/* The probe's argument is the change in size. The bytes that are cut or added are zeros, so a reader that
 * does not notice still has just one right answer. */
static void build_misfit(cf_trial *trial)
{
    const cf_probe *const probe = trial->test->data;
    cf_tensor stored = cf_probe_tensor(trial->scope, probe, CF_PROBE_NAME);
    cf_tensor *const whole = CF_COPY(trial->scope, &stored);

    cf_sample_extend(trial->scope, &stored.payload, 1)[whole->payload.size - 1] = 0;
    whole->payload.data = stored.payload.data;
    stored.payload.size = whole->payload.size + (uint64_t)probe->argument;
    cf_put_probes(trial, &stored, 1);
    trial->expected = whole;
}

typedef enum {
    SCORED,
    REFUSABLE, /* a refusal passes, and a wrong value fails */
    UNSCORED,
    LARGE, /* as SCORED, in a profile of sizes */
} scoring;

static cf_clause_id decoding_clause(cf_format format, const cf_dtype *dtype)
{
    return dtype == &p64_ternary    ? P64_TERNARY_DECODE
           : dtype == &p64_q4_k_soa ? P64_SOA_DECODE
                                    : cf_suite_format_of(format)->clauses.decode;
}

static cf_case case_for(cf_suite *suite, cf_format format, const cf_dtype *dtype, const char *variant,
                        const char *description, scoring how)
{
    const bool is_in_spec = cf_format_lists_dtype(format, dtype);
    const bool has_twin =
        how == REFUSABLE || (how != UNSCORED && is_in_spec && strcmp(variant, "matrix") != 0);

    return (cf_case){.id = cf_dtype_case_id(suite, format, "dequantize", dtype, variant),
                     .description = description,
                     .format = format,
                     .op = &cf_operation_dequantize,
                     .profile = how == LARGE ? cf_sizes_profile(suite, format, CF_SIZES_OF_TENSORS)
                                             : cf_dtype_profile(suite, format, dtype),
                     CF_CLAUSES(decoding_clause(format, dtype)),
                     .expect = how == UNSCORED ? CF_EXPECT_EITHER : CF_EXPECT_ACCEPT,
                     .may_refuse = how == REFUSABLE || (how == SCORED && !is_in_spec),
                     .needs_feature = dtype->decode != cmf_f32.decode,
                     .twin_id =
                         has_twin ? cf_dtype_case_id(suite, format, "dequantize", dtype, "matrix") : NULL};
}

/* GGUF has P64's dtypes, and so its probes, but for the large ones and those that only vary a shape. */
static bool suits(cf_format format, const cf_dtype *dtype, const char *variant)
{
    static const char *const for_gguf[] = {"every-code", "every-scale", "extreme-scales", "finite",
                                           "large",      "matrix",      "non-finite",     "subnormal-scales"};

    return format == cf_dtype_format(dtype) || (format == CF_GGUF && cf_format_lists_dtype(format, dtype) &&
                                                cf_texts_contain(for_gguf, CF_COUNT(for_gguf), variant));
}

static void add_as(cf_suite *suite, scoring how, const char *variant, const char *description, cf_probe probe)
{
    CF_EACH_TESTED_FORMAT (format)
        if (suits(format, probe.dtype, variant))
            cf_add_probe_case(suite, case_for(suite, format, probe.dtype, variant, description, how), &probe);
}

static void add(cf_suite *suite, const char *variant, const char *description, cf_probe probe)
{
    add_as(suite, SCORED, variant, description, probe);
}

static cf_probe changed(const cf_dtype *dtype, cf_probe_change *change, int64_t argument)
{
    cf_probe probe = cf_usual_probe(dtype);

    probe.change = change;
    probe.argument = argument;
    return probe;
}

static void add_shapes(cf_suite *suite, const cf_dtype *dtype)
{
    const uint64_t unit = cf_max(dtype->block_elements, CF_GROUP);
    const bool is_matrix = dtype->shape == CF_SHAPE_MATRIX || dtype->shape == CF_SHAPE_GROUPS;

    add(suite, "matrix", "a matrix that is not square, with every scale different", cf_usual_probe(dtype));
    add(suite, "one-block", "a single row of one block", (cf_probe){.dtype = dtype, .dims = {1, unit}});
    add(suite, "tall", "rows of one block, and more rows than columns",
        (cf_probe){.dtype = dtype, .dims = {unit + 9, unit}});
    if (dtype->is_quantised)
        add(suite, "large", "indices and offsets that need more than 16 bits",
            (cf_probe){.dtype = dtype, .dims = {211, 512}});
    if (!is_matrix)
        add(suite, "three-dimensions", "a tensor of three dimensions",
            (cf_probe){.dtype = dtype, .dims = {2, 3, 2 * unit}});
    if (!is_matrix && (dtype->family == CF_DTYPES_P64 || !dtype->is_quantised))
        add(suite, "vector", "a tensor of one dimension", (cf_probe){.dtype = dtype, .dims = {3 * unit}});
    if (dtype->shape == CF_SHAPE_ROWS)
        add_as(suite, UNSCORED, "ragged-rows", "rows that end inside a block, which GGML never writes",
               (cf_probe){.dtype = dtype, .dims = {3, unit + 7}});
}

/* One dimension is large at a time, and leaves a remainder after any tile or split that is a power of two. */
static void add_long_shapes(cf_suite *suite, const cf_dtype *dtype)
{
    const bool has_whole_blocks = dtype->shape == CF_SHAPE_ROWS || dtype->shape == CF_SHAPE_GROUPS;
    const uint64_t unit = has_whole_blocks && dtype->is_quantised ? dtype->block_elements : 5;

    add(suite, "many-rows", "more rows than a tile or a thread's share usually has",
        (cf_probe){.dtype = dtype,
                   .dims = {unit > CF_GROUP    ? 263
                            : unit == CF_GROUP ? 1031
                                               : 4099,
                            unit}});
    add(suite, "long-rows", "rows of over 8192 elements",
        (cf_probe){.dtype = dtype, .dims = {3, (8192 / unit + 5) * unit}});
    if (!cf_dtype_is_in_spec(dtype))
        return;
    /* q1t's columns must fit 16 bits. */
    if (dtype != &cmf_q1t)
        add_as(suite, LARGE, "columns-past-16-bits", "rows of over 65535 elements",
               (cf_probe){.dtype = dtype, .dims = {2, (65536 / unit + 5) * unit}});
    /* So many rows of whole blocks take two million elements, which is worth it only where a row or a group
     * has an entry in some table. */
    if (has_whole_blocks && dtype->is_quantised && !dtype->extra_size)
        add_as(suite, LARGE, "elements-past-18-bits", "over 2^18 elements",
               (cf_probe){.dtype = dtype, .dims = {347, 768}});
    else
        add_as(suite, LARGE, "rows-past-16-bits", "over 65535 rows, and as many of whatever each row has",
               (cf_probe){.dtype = dtype, .dims = {65536 + 37, dtype == &cmf_q4_block ? CF_GROUP : unit}});
}

static void add_patterns(cf_suite *suite, const cf_dtype *dtype)
{
    const bool is_f16 = dtype->decode == cmf_f16.decode;
    const bool is_f32 = dtype->decode == cmf_f32.decode;

    add(suite, "finite", is_f32 ? "values with every exponent, and subnormals" : "every finite bit pattern",
        (cf_probe){dtype, {is_f16 ? 248 : 255, 256}, cf_list_patterns, 0});
    add_as(suite, REFUSABLE, "non-finite", "infinities and NaNs, which a reader may refuse but not change",
           (cf_probe){dtype, {is_f16 ? 16 : 2, 128}, cf_list_patterns, 1});
}

static void count_through_exponents(cf_tensor *tensor, int64_t argument)
{
    enum { FINITE_EXPONENTS = 253 };
    const cf_payload *const payload = &tensor->payload;

    (void)argument;
    for (uint64_t group = 0; group < cf_payload_elements(payload) / CF_GROUP; group++)
        cf_probe_bytes(tensor)[payload->dtype->halves(payload, group * CF_GROUP, 1).runs[0].offset] =
            (uint8_t)(group % FINITE_EXPONENTS);
}

static void add_low_ranks(cf_suite *suite)
{
    add(suite, "matrix", "two paths of rank 24, in a matrix that is not square", cf_usual_probe(&cmf_blr));
    add(suite, "smallest", "eight rows and columns, and so rank 8",
        (cf_probe){.dtype = &cmf_blr, .dims = {8, 8}});
    add(suite, "tall", "more rows than columns", (cf_probe){.dtype = &cmf_blr, .dims = {263, 16}});
    add(suite, "subnormal-scales", "scales that are subnormal in f16",
        changed(&cmf_blr, cf_make_scales_subnormal, 0));
}

static void add_codes_and_scales(cf_suite *suite, const cf_dtype *dtype)
{
    const uint64_t cols = dtype->block_elements == 256 ? 4096 : 640;

    add(suite, "every-code", "every value of every byte of codes",
        (cf_probe){dtype, {16, cols}, cf_count_through_codes, 0});
    if (dtype == &cmf_mxfp4 || dtype == &p64_mxfp4)
        add(suite, "every-scale", "every scale that keeps all values finite",
            (cf_probe){dtype, {16, 512}, count_through_exponents, 0});
    if (dtype == &p64_ternary || dtype == &cmf_q4tp || dtype == &cmf_q2tp || dtype->find_wild_scales)
        return;
    add(suite, "subnormal-scales", "scales that are subnormal in f16",
        changed(dtype, cf_make_scales_subnormal, 0));
    add(suite, "extreme-scales",
        "scales of zero and of the largest f16, and negative ones where writers make them",
        changed(dtype, cf_make_scales_extreme, dtype->family == CF_DTYPES_P64));
}

/* P64 only advises readers to test a blob's size, and CMF tells them to trust that of q1s and q1t. */
static void add_misfits(cf_suite *suite, const cf_dtype *dtype)
{
    const bool is_size_trusted = dtype->family == CF_DTYPES_P64 || dtype == &cmf_q1s || dtype == &cmf_q1t;

    for (int more = -1; more <= 1; more += 2) {
        const cf_probe probe = changed(dtype, NULL, more);
        cf_case test =
            case_for(suite, cf_dtype_format(dtype), dtype, more < 0 ? "one-byte-short" : "one-byte-long",
                     "a payload of the wrong size", is_size_trusted ? UNSCORED : REFUSABLE);

        test.clauses[0] = cf_suite_format_of(cf_dtype_format(dtype))->clauses.no_guess;
        test.build = build_misfit;
        cf_add_probe_case(suite, test, &probe);
    }
}

static void add_ladders(cf_suite *suite, const cf_dtype *dtype)
{
    add(suite, "whole-octaves", "a ladder from 2^-20 in steps of 1, so that every scale is exact",
        changed(dtype, cf_set_ladders, CF_LADDER_BITS(0xcd00, 0x3c00)));
    add(suite, "flat-ladder", "a ladder with a positive base and a step of zero",
        changed(dtype, cf_set_ladders, CF_LADDER_BITS(0x4100, 0)));
    add(suite, "subnormal-step", "a ladder whose step is subnormal in f16",
        changed(dtype, cf_set_ladders, CF_LADDER_BITS(0xc5a0, 0x03ff)));
    add(suite, "full-rung-bytes", "rows of eight groups, whose rungs fill five bytes",
        (cf_probe){.dtype = dtype, .dims = {5, 256}});
}

static void add_tails(cf_suite *suite)
{
    static const char *const names[] = {"tail-0", "tail-1", "tail-2", "tail-3", "tail-4"};

    for (uint64_t tail = 0; tail < CF_COUNT(names); tail++)
        add(suite, names[tail], "digits that run on across rows, and so many of them in the last byte",
            (cf_probe){.dtype = &p64_ternary, .dims = {6, 10 + tail}});
    add(suite, "tail-1", "groups that straddle rows, the last with one element",
        (cf_probe){.dtype = &cmf_q4_block, .dims = {5, 13}});
    add(suite, "tail-31", "groups that straddle rows, the last one element short",
        (cf_probe){.dtype = &cmf_q4_block, .dims = {5, 19}});
}

static void set_dtype_id(cf_tensor *tensor, int64_t id)
{
    tensor->dtype_id = (uint32_t)id;
    tensor->payload.dtype = &p64_fp8; /* any row without a decoder */
}

static void add_undecodable(cf_suite *suite, const cf_dtype *f32, int64_t id, const char *variant,
                            const char *description)
{
    const cf_probe probe = changed(f32, set_dtype_id, id);
    cf_case test = case_for(suite, cf_dtype_format(f32), f32, variant, description, REFUSABLE);

    test.clauses[0] = cf_suite_format_of(cf_dtype_format(f32))->clauses.no_guess;
    test.expect = CF_EXPECT_REJECT;
    test.may_refuse = false;
    cf_add_probe_case(suite, test, &probe);
}

void cf_family_dequantize(cf_suite *suite)
{
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (!dtype->decode)
            continue;
        if (dtype == &cmf_blr) {
            add_low_ranks(suite);
            continue;
        }
        add_shapes(suite, dtype);
        add_long_shapes(suite, dtype);
        if (dtype->is_quantised)
            add_codes_and_scales(suite, dtype);
        else if (!dtype->is_raw && dtype != &p64_f64)
            add_patterns(suite, dtype);
        if (cf_dtype_is_in_spec(dtype))
            add_misfits(suite, dtype);
    }
    add_ladders(suite, &cmf_q4tp);
    add_ladders(suite, &cmf_q2tp);
    add_tails(suite);
    add(suite, "no-outliers", "an overlay with no entries", changed(&cmf_q1s, cf_drop_outliers, 0));
    add(suite, "no-outliers", "an overlay with no entries", changed(&cmf_q1t, cf_drop_outliers, 0));
    add(suite, "widest", "rows of 65504, whose outliers' columns need all 16 bits",
        (cf_probe){.dtype = &cmf_q1t, .dims = {2, 65504}});
    add_undecodable(suite, &p64_f32, 999, "unknown-dtype",
                    "a dtype that nobody defines, on a blob that has the size of F32");
    add_undecodable(suite, &cmf_f32, cmf_mix8_4.id, "reserved-dtype",
                    "the reserved dtype 5, on a payload that has the size of f32");
}
