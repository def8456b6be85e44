#include "reference/checksum.h"
#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "kernels/ops.h"
#include "tests/support/test.h"

/* §8, word for word. */
static uint64_t plain_hash64(cf_span bytes)
{
    uint64_t fold = 0;

    for (size_t at = 0; at < bytes.size; at += 8) {
        uint64_t word = 0;

        memcpy(&word, bytes.data + at, cf_min(8, bytes.size - at));
        fold ^= cf_fmix64(word) ^ at / 8 * 0x9e3779b97f4a7c15;
    }
    return cf_fmix64(fold ^ bytes.size);
}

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
    const cf_ops ops = cf_fast_ops(2);
    const uint64_t *const sums = cf_tensor_checksums(scope, &ops, kind, file, tensors, NULL);

    for (size_t i = 0; i < tensors->count; i++) {
        const cf_span bytes = cf_slice(file, tensors->items[i].offset, tensors->items[i].payload.size);
        assert_int_equal(sums[i], kind == CF_HASH64 ? plain_hash64(bytes) : cf_crc32c(&ops, bytes));
    }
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
    const char *const path = cf_sprintf(scope, "%s/sparse", cf_folder_temporary(scope));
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
