#include "base/file.h"
#include "base/output.h"
#include "base/random.h"
#include "kernels/ops.h"
#include "reference/ops.h"
#include "tests/support/test.h"

TEST(known_answers)
{
    static const uint8_t zeros[4096];
    const cf_ops tables[] = {cf_reference_ops(), cf_fast_ops(2)};

    for (const cf_ops *ops = tables; ops < tables + 2; ops++) {
        assert_int_equal(cf_crc32c(ops, cf_span_of("123456789")), 0xe3069283);
        assert_int_equal(cf_hash64(ops, cf_span_of("")), 0);
        assert_int_equal(cf_hash64(ops, cf_span_of("123456789")), 0x186f5e627dd41972);
        assert_int_equal(cf_hash64(ops, cf_span_of("model.embed_tokens.weight")), 0xd4b275618347dadb);
        assert_int_equal(cf_hash64(ops, (cf_span){zeros, sizeof zeros}), 0x10d856f65b354658);
    }
    assert_int_equal(cf_fnv1a(cf_span_of("blk.0.attn_q.weight")), 0xb2d88a5454e26c3b);
}

static void assert_sums(cf_scope *scope, cf_span file, const cf_tensors *tensors, cf_checksum_kind kind)
{
    const cf_ops reference = cf_reference_ops();
    const cf_ops fast = cf_fast_ops(2);

    assert_memory_equal(fast.tensor_checksums(scope, &fast, kind, file, tensors, NULL),
                        reference.tensor_checksums(scope, &reference, kind, file, tensors, NULL),
                        tensors->count * sizeof(uint64_t));
}

/* From 8192 words on, the kernel counts the salts in closed form. */
TEST(the_hash64_kernel_matches_the_reference)
{
    enum { SIZE = 1 << 20 };
    const cf_ops fast = cf_fast_ops(1);
    uint8_t *const bytes = CF_NEW(scope, uint8_t, SIZE + 8);

    cf_random_fill(&(cf_random){2}, bytes, SIZE + 8);
    for (size_t size = 0; size < SIZE; size += 1 + size / 8) {
        const cf_span span = {bytes + size % 7, size};

        assert_int_equal(cf_hash64(&fast, span), cf_reference_hash64(span));
    }
}

static void sum_many_aliases(cf_scope *scope, void *arg)
{
    enum { SIZE = 1 << 20, COUNT = 64 };
    const cf_ops *const ops = arg;
    cf_tensor items[COUNT];

    for (size_t i = 0; i < COUNT; i++)
        items[i] = (cf_tensor){.payload.size = SIZE, .is_in_file = true, .is_alias = i > 0};
    ops->tensor_checksums(scope, ops, CF_HASH64, (cf_span){CF_NEW(scope, uint8_t, SIZE), SIZE},
                          &(cf_tensors){items, COUNT, NULL}, NULL);
}

TEST(only_the_reference_gives_up_on_many_aliases)
{
    cf_ops reference = cf_reference_ops();
    cf_ops fast = cf_fast_ops(1);

    sum_many_aliases(scope, &fast);
    assert_job_fails(sum_many_aliases, &reference, CF_LIMIT, "");
}

TEST(pieces_and_aliases_sum_to_the_whole)
{
    enum { SIZE = 3 << 20, COUNT = 60 };
    uint8_t *const bytes = CF_NEW(scope, uint8_t, SIZE);
    cf_tensor items[COUNT];
    cf_random random = {1};

    cf_random_fill(&random, bytes, SIZE);
    for (size_t i = 0; i < COUNT; i++) {
        const uint64_t near_an_edge = (i / 3 % 4 << 18) + i % 3;

        items[i] = (cf_tensor){.offset = 64 * cf_random_below(&random, 16384), .is_in_file = true};
        items[i].payload.size = i < 12 ? near_an_edge : cf_random_below(&random, 1 << (1 + i % 21));
    }
    assert_sums(scope, (cf_span){bytes, SIZE}, &(cf_tensors){items, COUNT, NULL}, CF_CRC32C);
    for (size_t i = 0; i < COUNT; i++)
        items[i].is_alias = i % 2;
    assert_sums(scope, (cf_span){bytes, SIZE}, &(cf_tensors){items, COUNT, NULL}, CF_HASH64);
}

TEST(holes_sum_as_the_zeros_that_they_are)
{
    const char *const path = test_fresh_path(scope, "sparse");
    cf_output *const out = cf_output_file(scope, path);
    cf_tensor tensor = {.offset = 64, .payload.size = 40 << 20, .is_in_file = true};

    cf_output_write(out, 20 << 20, cf_span_of("an island"));
    cf_output_pad(out, 41 << 20);
    cf_output_commit_unsynced(out);

    const cf_span file = cf_file_map(scope, path);
    assert_int_equal(cf_file_first_nonzero(file), 20 << 20);
    assert_sums(scope, file, &(cf_tensors){&tensor, 1, NULL}, CF_CRC32C);
    assert_sums(scope, file, &(cf_tensors){&tensor, 1, NULL}, CF_HASH64);
}
