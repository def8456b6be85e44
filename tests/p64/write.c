/* The ten files whose digests upstream's own tests pin. */
#include "producer/write/p64.h"

#include "base/crypto.h"
#include "tests/support/test.h"

typedef struct {
    const char *source_name, *stored_name;
    uint16_t role;
    uint32_t layer;
    uint64_t source_offset;
    float values[2];
} pinned_tensor;

typedef struct {
    p64_plan plan;
    cf_tensor tensors[5];
    p64_entry entries[5];
} pinned_file;

static pinned_file *pinned(cf_scope *scope, const pinned_tensor *rows, size_t count, uint32_t rank,
                           uint64_t mask)
{
    pinned_file *const file = CF_NEW(scope, pinned_file, 1);

    file->plan = (p64_plan){.tensors = file->tensors, .entries = file->entries, .count = count};
    for (size_t i = 0; i < count; i++) {
        const pinned_tensor *const row = &rows[i];

        file->tensors[i] = (cf_tensor){.name = row->stored_name ? row->stored_name : row->source_name,
                                       .rank = rank,
                                       .dims = {2, rank - 1},
                                       .payload = {.data = (const uint8_t *)row->values, .size = 8}};
        file->entries[i] = (p64_entry){row->role, row->layer, row->source_offset,
                                       cf_fnv1a(cf_span_of(row->source_name)) & mask};
    }
    return file;
}

static void assert_digest(cf_scope *scope, pinned_file *file, uint32_t page_size, const char *digest)
{
    cf_buffer bytes = {.scope = scope};

    file->plan.page_size = page_size;
    p64_write(scope, &test_reference_ops, cf_output_memory(&bytes), &file->plan);
    assert_int_equal(bytes.size, p64_planned_size(scope, &file->plan));
    assert_string_equal(cf_sha256_hex(scope, cf_buffer_span(&bytes)), digest);
}

static pinned_file *packed_gguf(cf_scope *scope)
{
    static const pinned_tensor rows[] = {
        {"blk.0.attn_q.weight", NULL, P64_ROLE_ATTN_Q, 0, 32, {1.25f, -1.5f}},
        {"blk.0.attn_k.weight", NULL, P64_ROLE_ATTN_K, 0, 0, {0.25f, -0.5f}},
        {"token_embd.weight", NULL, P64_ROLE_TOKEN_EMBD, 2, 64, {2.25f, -2.5f}},
        {"extra.a", "tensor.7eca6937ba4fb80c", P64_ROLE_UNKNOWN, 2, 96, {3.25f, -3.5f}},
        {"extra.b", "tensor.7eca6c37ba4fbd25", P64_ROLE_UNKNOWN, 2, 128, {4.25f, -4.5f}},
    };
    cf_span tokens[] = {cf_span_of("a"), cf_span_of("b")};
    const q42t_tokenizer tokenizer = {.version = 2,
                                      .eos = 1,
                                      .add_bos = true,
                                      .tokens = tokens,
                                      .token_count = 2,
                                      .stops = {1},
                                      .stop_count = 1};
    pinned_file *const file = pinned(scope, rows, CF_COUNT(rows), 2, UINT64_MAX);

    file->plan.flags = 0x71;
    file->plan.hparams = (p64_hparams){.n_layer = 2,
                                       .n_embd = 2,
                                       .n_head = 1,
                                       .n_kv_head = 1,
                                       .vocab_size = 1,
                                       .rope_freq_base = 100000,
                                       .rope_scale = 1};
    file->plan.tokenizer = q42t_write(scope, &tokenizer);
    return file;
}

TEST(reproduces_the_packed_gguf_files)
{
    pinned_file *const file = packed_gguf(scope);

    assert_digest(scope, file, 256, "7793c8397b60e0f3c3e50d90d5759cd5520129ee3ad9597522c7897ff1944453");
    assert_digest(scope, file, 512, "3b9eb20b98badd44ef14c6e442c3ea9c983016f3da4d11667f0f4049613fb9b6");
    assert_digest(scope, file, 4096, "71f37813cf6a63076f849f70c5cd4d3af452f3ab1b07b60c2b5f5b121bea4741");
}

TEST(reproduces_the_requantised_file)
{
    static const uint8_t ternary[] = {0, 0, 0xc0, 0x3e, 2};
    pinned_file *const file = packed_gguf(scope);

    file->plan.flags = 0x75;
    file->plan.zero_schedule = file->plan.every_blob_on_a_page = true;
    file->tensors[1].name = "blk.0.ffn_up.weight";
    file->tensors[1].dtype_id = P64_DTYPE_TERNARY;
    file->tensors[1].payload = (cf_payload){.data = ternary, .size = sizeof ternary};
    file->entries[1].role = P64_ROLE_FFN_UP;
    file->entries[1].name_hash = cf_fnv1a(cf_span_of(file->tensors[1].name));
    assert_digest(scope, file, 512, "b4646e8180c7fca6943fb94cae9464574a60d2badda6a97d8c42d35642b71ac8");
}

TEST(reproduces_the_raw_files)
{
    static const pinned_tensor rows[] = {
        {"blk.0.attn_q.weight", NULL, P64_ROLE_ATTN_Q, 0, 0, {1, -2}},
        {"blk.0.ffn_up.weight", NULL, P64_ROLE_FFN_UP, 0, 8, {3, -4}},
        {"z.unknown", NULL, P64_ROLE_UNKNOWN, 1, 16, {5, -6}},
    };
    pinned_file *const file = pinned(scope, rows, CF_COUNT(rows), 1, P64_SHORT_HASH_MASK);

    file->plan.flags = 0x03;
    file->plan.hparams.n_layer = 1;
    file->plan.end_alignment = 1;
    assert_digest(scope, file, 256, "94a939b08f341ebdfa0a11ccf6b6eccf6c8660a11587cb1cb5663129250457ec");
    assert_digest(scope, file, 512, "e933e63a84663040d193cb0481a8ee2f5676ffa82c1795b6858e6272ed4ffd06");
    assert_digest(scope, file, 4096, "924ba2ee7b96efed62f9b847ae129e4d683a4c43751f6bd971d90fbf46cc2275");
}

TEST(reproduces_the_vision_files)
{
    static const pinned_tensor rows[] = {
        {"vision.z", NULL, 0x4444, 0, 0, {1, -2}},
        {"vision.a", NULL, 0x5555, 0, 0, {3, 4}},
    };
    static const char *const digests[] = {"25d9ac5f002c9f27ed273e41336a84fc7531cc81371420864a8c9a0e4b431c73",
                                          "0e1089491b33e949161b4772585957ad9e7202b7b99a2a078d1ce264228916be",
                                          "ec8a0959384b981f276c88d346a4413a1cdc69735bd880635851a76e8181560c"};
    static const uint32_t pages[] = {256, 512, 4096};
    pinned_file *const file = pinned(scope, rows, CF_COUNT(rows), 1, P64_SHORT_HASH_MASK);

    file->plan.flags = 0x01;
    file->plan.hparams = (p64_hparams){.rope_freq_base = 10000, .rope_scale = 1};
    file->plan.no_leading_nul = file->plan.zero_manifold = file->plan.stray_schedule_offset = true;
    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        file->tensors[i].rank = (uint32_t)i + 1;
        for (size_t d = 0; d < P64_MAX_RANK; d++)
            file->tensors[i].dims[d] = d == i ? 2 : 1;
    }
    for (size_t i = 0; i < CF_COUNT(pages); i++) {
        file->plan.end_alignment = pages[i];
        assert_digest(scope, file, pages[i], digests[i]);
    }
}
