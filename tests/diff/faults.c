/* Every dtype that we write, against every kind of fault, and against encoders that are not ours. */
#include "base/buffer.h"
#include "base/random.h"
#include "producer/encode/encode.h"
#include "reference/codecs/codec.h"
#include "tests/support/test.h"
#include "validator/diff/values.h"

#include <math.h>

enum { ROWS = 48, COLS = 256, COUNT = ROWS * COLS, SEEDS = 3 };

static const float spread = 0.05f;

static float bell(cf_random *random)
{
    return cf_random_unit(random) + cf_random_unit(random) + cf_random_unit(random);
}

/* With rows and columns of unequal loudness, as trained weights have. */
static float *weights(cf_scope *scope, uint64_t seed)
{
    float *const values = CF_NEW(scope, float, COUNT);
    cf_random random = {seed};

    for (size_t i = 0; i < COUNT; i++)
        values[i] =
            spread * bell(&random) * (1 + (float)(i / COLS % 5) / 8) * (i % COLS % 61 == 7 ? 2.0f : 1);
    return values;
}

typedef enum { SCALE, SET, SWAP, SHIFT, NOISE } change;

/* A change to `width` values from `first` on, and again after every `stride`. */
static const struct fault {
    const char *name;
    change change;
    float amount;
    size_t first, width, stride;
    bool is_like_calibration; /* so that it may be left in doubt */
    bool hides_in_ternary; /* whose one scale leaves too little of it, unless the source is known exactly */
} faults[] = {
    {"a zeroed group in every row", SCALE, 0, 64, 32, COLS, false, false},
    {"one zeroed group", SCALE, 0, 5 * COLS + 64, 32, COUNT, false, false},
    {"one group all but zeroed", SCALE, 1e-5f, 5 * COLS + 64, 32, COUNT, false, false},
    {"all times 1.4", SCALE, 1.4f, 0, COUNT, COUNT, false, false},
    {"all over 1.4", SCALE, 1 / 1.4f, 0, COUNT, COUNT, false, false},
    {"half the rows shrunk tenfold", SCALE, 0.1f, 0, COLS, 2 * COLS, false, false},
    {"one row doubled", SCALE, 2, 7 * COLS, COLS, COUNT, false, true},
    {"one group times five", SCALE, 5, 7 * COLS + 32, 32, COUNT, false, true},
    {"one row's signs", SCALE, -1, 3 * COLS, COLS, COUNT, false, false},
    {"one group's signs", SCALE, -1, 3 * COLS + 224, 32, COUNT, false, false},
    {"one column's signs", SCALE, -1, 9, 1, COLS, true, false},
    {"a weight of 60,000", SET, 60000, 9 * COLS + 40, 1, COUNT, false, false},
    {"a weight of 40 deviations", SET, 40 * 0.05f, 10 * COLS + 40, 1, COUNT, false, true},
    {"two groups swapped", SWAP, 32, 4 * COLS, 32, COUNT, false, false},
    {"two rows swapped", SWAP, 5 * COLS, 4 * COLS, COLS, COUNT, false, false},
    {"a row shifted by one", SHIFT, 1, 4 * COLS, COLS, COUNT, false, false},
    {"all shifted by a group", SHIFT, 32, 0, COUNT - 32, COUNT, false, false},
    {"noise", NOISE, 0.05f / 2, 0, COUNT, COUNT, true, false},
};

static float *with_fault(cf_scope *scope, uint64_t seed, const struct fault *f)
{
    const float *const sound = weights(scope, seed);
    float *const values = weights(scope, seed);
    cf_random random = {99};

    for (size_t start = f->first; start < COUNT; start += f->stride)
        for (size_t i = start; i < start + f->width; i++) {
            if (f->change == SWAP)
                values[i + (size_t)f->amount] = sound[i];
            values[i] = f->change == SCALE   ? sound[i] * f->amount
                        : f->change == SET   ? f->amount
                        : f->change == NOISE ? sound[i] + f->amount * bell(&random)
                                             : sound[i + (size_t)f->amount];
        }
    return values;
}

static cf_payload encoded(cf_scope *scope, const float *values, const cf_dtype *dtype)
{
    const cf_payload source = cf_payload_of_floats(values, ROWS, COLS);

    return cf_encode(scope, &test_fast_ops, dtype, &source, NULL);
}

static cf_bearing compare(cf_scope *scope, cf_payload a, cf_payload b, cf_kinship kinship, bool is_weighted)
{
    const cf_tensor tensors[] = {{.rank = 2, .dims = {ROWS, COLS}, .payload = a},
                                 {.rank = 2, .dims = {ROWS, COLS}, .payload = b}};
    const cf_view views[] = {cf_view_of(&tensors[0]), cf_view_of(&tensors[1])};
    cf_tensor_pair pair = {
        .a = &views[0], .b = &views[1], .kinship = kinship, .is_weighted = {false, is_weighted}};

    cf_measure_pairs(scope, &test_fast_ops, &pair, 1);
    return cf_bearing_of(pair.verdict);
}

static const cf_dtype *const fine[] = {&cmf_f32,  &cmf_bf16, &cmf_q8_row, &cmf_q8_2f,    &p64_q8_0, &p64_q5_0,
                                       &p64_q4_0, &cmf_q4tp, &cmf_vbit,   &cmf_q4_block, &cmf_mxfp4};
static const cf_dtype *const coarse[] = {&cmf_q2tp, &cmf_q1t, &cmf_q1s, &cmf_q1, &cmf_q1g, &p64_ternary};

enum { DTYPES = CF_COUNT(fine) + CF_COUNT(coarse) };

static const cf_dtype *dtype_at(size_t index)
{
    return index < CF_COUNT(fine) ? fine[index] : coarse[index - CF_COUNT(fine)];
}

TEST(two_encodings_of_one_source_never_differ)
{
    cf_buffer wrong = {.scope = scope};

    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        for (size_t a = 0; a < DTYPES; a++)
            for (size_t b = 0; b < DTYPES; b++) {
                const cf_bearing bearing =
                    compare(scope, encoded(scope, weights(scope, seed), dtype_at(a)),
                            encoded(scope, weights(scope, seed), dtype_at(b)), CF_ANY_KIN, false);

                if (bearing == CF_DIFFERENT || (bearing == CF_UNDECIDED && cf_min(a, b) < CF_COUNT(fine)))
                    cf_buffer_printf(&wrong, "%s against %s: %d\n", dtype_at(a)->name, dtype_at(b)->name,
                                     bearing);
            }
    assert_string_equal(cf_buffer_text(&wrong), "");
}

static float odd_weight(size_t kind, size_t index, cf_random *random)
{
    const float value = spread * bell(random);

    switch (kind) {
    case 0: /* heavy tails */
        return value / (0.02f + fabsf(cf_random_unit(random)));
    case 1: /* pruned */
        return cf_random_below(random, 10) == 0 ? value : 0;
    case 2: /* trained as ternary */
        return spread * (float)((value > spread / 2) - (value < -spread / 2));
    case 3: /* trained as binary */
        return copysignf(spread, value);
    case 4: /* of one sign */
        return 1 + value;
    case 5: /* rows from loud to all but nothing */
        return ldexpf(value, 8 - (int)(index / COLS));
    case 6: /* groups likewise */
        return ldexpf(value, -2 * (int)(index / CF_GROUP % 8));
    default: /* one column that dwarfs the rest */
        return index % COLS == 70 ? 300 * value : value;
    }
}

TEST(odd_weights_are_no_fault_of_any_dtype)
{
    cf_buffer wrong = {.scope = scope};

    for (size_t kind = 0; kind < 8; kind++) {
        float *const values = CF_NEW(scope, float, COUNT);
        cf_random random = {kind + 1};
        cf_payload payloads[DTYPES];

        for (size_t i = 0; i < COUNT; i++)
            values[i] = odd_weight(kind, i, &random);
        for (size_t a = 0; a < DTYPES; a++) {
            payloads[a] = encoded(scope, values, dtype_at(a));
            if (compare(scope, payloads[0], payloads[a], CF_B_FROM_A, false) != CF_EXPLAINED ||
                compare(scope, payloads[0], payloads[a], CF_ANY_KIN, false) != CF_EXPLAINED)
                cf_buffer_printf(&wrong, "%zu: %s\n", kind, dtype_at(a)->name);
            for (size_t b = 0; b < a; b++)
                if (compare(scope, payloads[b], payloads[a], CF_ANY_KIN, false) == CF_DIFFERENT)
                    cf_buffer_printf(&wrong, "%zu: %s against %s\n", kind, dtype_at(b)->name,
                                     dtype_at(a)->name);
        }
    }
    assert_string_equal(cf_buffer_text(&wrong), "");
}

/* In four bits, a lone large weight wipes out the rest of its group. So the mean magnitude, which is all that
 * one bit a weight keeps, may be that of a sound source: under mxfp4's rough peaks, or over q1g's wide
 * groups. */
static bool may_hide(const struct fault *f, const cf_dtype *sound, const cf_dtype *faulty)
{
    const bool keeps_mean = faulty == &cmf_mxfp4 ? sound == &cmf_q1 || sound == &cmf_q1s || sound == &cmf_q1g
                                                 : faulty == &p64_q4_0 && sound == &cmf_q1g;

    return f->hides_in_ternary &&
           (sound == &p64_ternary || faulty == &p64_ternary || (f->change == SET && keeps_mean));
}

TEST(no_fault_passes_in_any_pair_of_dtypes)
{
    cf_buffer wrong = {.scope = scope};

    for (const struct fault *f = faults; f < faults + CF_COUNT(faults); f++) {
        CF_SCRATCH(scratch, scope);
        const uint64_t seed = 1 + (uint64_t)(f - faults) % SEEDS;
        cf_payload sound[DTYPES], faulty[DTYPES];

        for (size_t i = 0; i < DTYPES; i++) {
            sound[i] = encoded(scratch, weights(scratch, seed), dtype_at(i));
            faulty[i] = encoded(scratch, with_fault(scratch, seed, f), dtype_at(i));
        }
        for (size_t a = 0; a < DTYPES; a++)
            for (size_t b = 0; b < DTYPES; b++)
                if (!may_hide(f, dtype_at(a), dtype_at(b)) &&
                    compare(scratch, sound[a], faulty[b], CF_ANY_KIN, false) == CF_EXPLAINED)
                    cf_buffer_printf(&wrong, "%s: %s against faulty %s\n", f->name, dtype_at(a)->name,
                                     dtype_at(b)->name);
    }
    assert_string_equal(cf_buffer_text(&wrong), "");
}

TEST(against_its_float_source_a_fault_is_a_difference)
{
    cf_buffer wrong = {.scope = scope};

    for (const struct fault *f = faults; f < faults + CF_COUNT(faults); f++)
        for (size_t b = 0; !f->is_like_calibration && b < DTYPES; b++)
            if (compare(scope, encoded(scope, weights(scope, 1), &cmf_f32),
                        encoded(scope, with_fault(scope, 1, f), dtype_at(b)), CF_B_FROM_A,
                        false) != CF_DIFFERENT)
                cf_buffer_printf(&wrong, "%s: %s\n", f->name, dtype_at(b)->name);
    assert_string_equal(cf_buffer_text(&wrong), "");
}

/* Keeps the codes, but stores the scale that best suits each group's first column, as llama.cpp does for a
 * column that an importance matrix favours. */
static cf_payload weighted_q4_0(cf_scope *scope, const float *values)
{
    const cf_payload plain = encoded(scope, values, &p64_q4_0);
    uint8_t *block = (uint8_t *)plain.data;
    float decoded[CF_GROUP];

    for (size_t i = 0; i < COUNT; i += CF_GROUP, block += p64_q4_0.block_bytes) {
        float xy = 0, yy = 0;

        p64_q4_0.decode(decoded, &plain, i, CF_GROUP);
        for (size_t k = 0; k < CF_GROUP; k++) {
            xy += (k == 0 ? 300.0f : 1) * values[i + k] * decoded[k];
            yy += (k == 0 ? 300.0f : 1) * decoded[k] * decoded[k];
        }
        cf_store_u16(block, cf_f32_to_f16(cf_load_f16(block) * xy / yy));
    }
    return plain;
}

TEST(scales_that_favour_some_columns_pass_where_the_file_says_so)
{
    const cf_payload source = encoded(scope, weights(scope, 1), &cmf_f32);
    const cf_payload weighted = weighted_q4_0(scope, weights(scope, 1));

    assert_int_equal(compare(scope, source, weighted, CF_B_FROM_A, true), CF_EXPLAINED);
    assert_int_equal(compare(scope, source, weighted, CF_B_FROM_A, false), CF_UNDECIDED);
    for (const struct fault *f = faults; f < faults + CF_COUNT(faults); f++)
        if (compare(scope, source, weighted_q4_0(scope, with_fault(scope, 1, f)), CF_B_FROM_A, true) ==
            CF_EXPLAINED)
            test_fail("%s passes", f->name);
}

static cf_payload rescaled_q2tp(cf_scope *scope, const float *values, float factor)
{
    const cf_payload payload = encoded(scope, values, &cmf_q2tp);

    for (uint64_t row = 0; row < ROWS; row++) {
        uint8_t *const base = (uint8_t *)payload.data + cf_ladder_at(&payload, row);

        cf_store_u16(base, cf_f32_to_f16(cf_load_f16(base) + log2f(factor)));
    }
    return payload;
}

/* Two bits of least error keep 88% of a bell's energy, and cortiq 0.8.54 scales each row back up. */
TEST(q2tp_may_be_rescaled_to_the_size_of_its_source)
{
    const float *const values = weights(scope, 2);
    const cf_payload source = encoded(scope, values, &cmf_f32);

    assert_int_equal(compare(scope, source, rescaled_q2tp(scope, values, 1.1f), CF_B_FROM_A, false),
                     CF_EXPLAINED);
    assert_int_equal(compare(scope, source, rescaled_q2tp(scope, values, 1.4f), CF_B_FROM_A, false),
                     CF_DIFFERENT);
}

/* As an encoder writes it that adds each value's error to the next. */
static cf_payload diffused_q1(cf_scope *scope, const float *values)
{
    const cf_payload payload = encoded(scope, values, &cmf_q1);
    float carry = 0;

    for (size_t i = 0; i < COUNT; i++) {
        uint8_t *const tile = (uint8_t *)payload.data + i / CF_GROUP * cmf_q1.block_bytes;
        uint8_t *const signs = tile + 2 + i % CF_GROUP / 8;

        carry = (i % COLS == 0 ? 0 : carry) + values[i];
        *signs = (uint8_t)((*signs & ~(1 << i % 8)) | (carry >= 0) << i % 8);
        carry -= carry >= 0 ? cf_load_f16(tile) : -cf_load_f16(tile);
    }
    return payload;
}

TEST(signs_may_follow_the_error_so_far_and_faults_still_show)
{
    const cf_payload source = encoded(scope, weights(scope, 3), &cmf_f32);
    const cf_payload diffused = diffused_q1(scope, weights(scope, 3));

    assert_int_equal(compare(scope, source, diffused, CF_B_FROM_A, false), CF_EXPLAINED);
    for (size_t i = 0; i < DTYPES; i++)
        assert_int_not_equal(
            compare(scope, encoded(scope, weights(scope, 3), dtype_at(i)), diffused, CF_ANY_KIN, false),
            CF_DIFFERENT);
    for (const struct fault *f = faults; f < faults + CF_COUNT(faults); f++)
        if (compare(scope, source, diffused_q1(scope, with_fault(scope, 3, f)), CF_ANY_KIN, false) ==
            CF_EXPLAINED)
            test_fail("%s passes", f->name);
}

TEST(quantising_twice_is_in_doubt_against_the_first_source)
{
    const cf_payload once = encoded(scope, weights(scope, 1), &cmf_q4_tiled);
    float *const decoded = CF_NEW(scope, float, COUNT);

    cmf_q4_tiled.decode(decoded, &once, 0, COUNT);
    assert_int_equal(compare(scope, once, encoded(scope, decoded, &cmf_q4tp), CF_B_FROM_A, false),
                     CF_EXPLAINED);
    assert_int_equal(compare(scope, encoded(scope, weights(scope, 1), &cmf_f32),
                             encoded(scope, decoded, &cmf_q4tp), CF_ANY_KIN, false),
                     CF_UNDECIDED);
}
