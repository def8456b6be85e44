/* GGUF in the field. The suite's cases break each clause; here are damage, sets and byte order. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/gguf/parts.h"
#include "producer/sample_payload.h"
#include "tests/support/subject.h"
#include "validator/check.h"

#include <math.h>
#include <stdio.h>

enum { WIDTH = 1024, ROWS = 64, PAGE = 4096, ALIGNMENT = 32 };

static cf_tensor *add_noise(cf_scope *scope, gguf_file *file, const char *name, const cf_dtype *dtype,
                            uint64_t rows)
{
    cf_tensor *const t = CF_PUSH(scope, file->tensors.items, file->tensors.count);
    cf_random random = {file->tensors.count};

    *t = (cf_tensor){.name = name, .dtype_id = dtype->id, .rank = 2, .dims = {WIDTH, rows}};
    t->payload = cf_payload_sample(scope, dtype, rows, WIDTH, &random);
    return t;
}

static gguf_file *no_model(cf_scope *scope)
{
    gguf_file *const file = CF_COPY(scope, &(gguf_file){.version = GGUF_VERSION});

    gguf_add_text(scope, file, "general.architecture", "noise");
    gguf_add_u32(scope, file, "general.quantization_version", 2);
    return file;
}

/* The metadata has many lines, and fills several pages. */
static cf_span noise(cf_scope *scope, const cf_dtype *dtype, uint64_t rows)
{
    gguf_file *const file = no_model(scope);
    cf_span lines[1000];

    for (size_t i = 0; i < CF_COUNT(lines); i++)
        lines[i] = cf_span_of("some text\n");
    gguf_add_texts(scope, file, "noise.lines", lines, CF_COUNT(lines));
    add_noise(scope, file, "a", dtype, rows);
    add_noise(scope, file, "b", dtype, ROWS);
    add_noise(scope, file, "c", dtype, ROWS);
    return gguf_write(scope, file, ALIGNMENT);
}

static cf_verdict check(cf_scope *scope, cf_span bytes)
{
    return cf_check_bytes(scope, "m.gguf", bytes, &(cf_check_options){.ops = &test_fast_ops});
}

static void assert_diagnosis(cf_scope *scope, cf_span bytes, const char *kind, const char *words)
{
    const cf_verdict verdict = check(scope, bytes);

    assert_int_equal(verdict.diagnosis_count, 1);
    assert_contains(cf_sprintf(scope, "[%s] %s", verdict.diagnoses[0].kind, verdict.diagnoses[0].cause),
                    cf_sprintf(scope, "[%s]", kind));
    assert_contains(verdict.diagnoses[0].cause, words);
    assert_int_equal(verdict.has_passed, verdict.diagnoses[0].blame == CF_BLAME_NOTHING);
}

/* The first `keep` bytes, then so many zeros, then the file from `resume` on. */
static cf_span spliced(cf_scope *scope, cf_span bytes, size_t keep, size_t zeros, size_t resume)
{
    cf_buffer out = cf_buffer_of(scope, cf_slice(bytes, 0, keep));

    cf_buffer_extend(&out, zeros);
    cf_buffer_append(&out, cf_slice(bytes, resume, bytes.size - resume));
    return cf_buffer_span(&out);
}

static cf_span with_byte(cf_scope *scope, cf_span bytes, size_t at, uint8_t value)
{
    const cf_span copy = spliced(scope, bytes, 0, 0, 0);

    ((uint8_t *)copy.data)[at] = value;
    return copy;
}

TEST(a_sound_file_is_not_called_intact)
{
    const cf_verdict verdict = check(scope, noise(scope, &p64_q8_0, ROWS));

    assert_true(verdict.has_passed);
    assert_int_equal(verdict.answers[CF_ASK_INTACT], CF_NOT_CHECKED);
    assert_contains(verdict.unchecked[0], "SHA-256");
    /* An architecture that we do not know is no fault. */
    assert_int_equal(verdict.answers[CF_ASK_RUNNABLE], CF_NOT_CHECKED);
    assert_int_equal(verdict.report->totals[CF_WARNING], 0);
}

TEST(a_cut_anywhere_is_named)
{
    const cf_span whole = noise(scope, &p64_bf16, ROWS);

    for (size_t size = 1; size < whole.size; size += 1 + size / 8)
        assert_diagnosis(scope, cf_slice(whole, 0, size), "cut-short", "cut short");
    assert_diagnosis(scope, cf_slice(whole, 0, whole.size - 1), "cut-short", "1 of 3 tensors");
}

TEST(splices_and_changed_bytes_are_named)
{
    const cf_span whole = noise(scope, &p64_q8_0, ROWS);
    const size_t size = whole.size, middle = size / 2;

    assert_diagnosis(scope, spliced(scope, whole, middle, size - middle, size), "zeroed", "stopped early");
    assert_diagnosis(scope, spliced(scope, whole, PAGE, PAGE, 2 * (size_t)PAGE), "zeroed", "the metadata");
    assert_diagnosis(scope, spliced(scope, whole, middle, 0, 0), "joined", "too long");
    assert_diagnosis(scope, spliced(scope, whole, 1000, 0, 0), "joined", "byte 1000");
    assert_diagnosis(scope, spliced(scope, whole, size, 0, 0), "joined", "surplus");
    assert_diagnosis(scope, spliced(scope, whole, size, 100, size), "padded", "all zero");
    assert_diagnosis(scope, spliced(scope, whole, middle, 0, middle - 1001), "shifted",
                     "1001 bytes too long");
    assert_diagnosis(scope, spliced(scope, whole, 0, 3, 0), "prefixed", "byte 3");
    assert_diagnosis(scope, with_byte(scope, whole, 0, 'X'), "damaged", "laid out as GGUF");
    assert_diagnosis(scope, with_byte(scope, whole, 4, 1), "old-version", "version 1");
    assert_diagnosis(scope, with_byte(scope, whole, 4, 4), "newer", "version 4");
    assert_diagnosis(scope, with_byte(scope, whole, 10, 0x40), "damaged-or-miswritten", "no checksum");
    assert_diagnosis(scope, with_byte(scope, whole, size - 33, 0x7f), "bad-values", "No checksum vouches");
}

TEST(text_mode_damage_is_named)
{
    const cf_span whole = noise(scope, &p64_q8_0, 4096);
    cf_buffer longer = {.scope = scope}, shorter = {.scope = scope};

    cf_buffer_append_replaced(&longer, whole, cf_span_of("\n"), cf_span_of("\r\n"));
    cf_buffer_append_replaced(&shorter, whole, cf_span_of("\r\n"), cf_span_of("\n"));
    assert_diagnosis(scope, cf_buffer_span(&longer), "text-mode", "CR before each LF");
    assert_diagnosis(scope, cf_buffer_span(&shorter), "text-mode", "CRLF into LF");
    assert_diagnosis(scope, cf_slice(whole, 0, shorter.size), "cut-short", "1 of 3");
}

TEST(both_engines_find_most_zeroed_pages_and_accuse_no_zero_rows_or_columns)
{
    const cf_dtype *const dtypes[] = {&p64_f32, &p64_f16, &p64_q8_0, &p64_q4_k, &p64_q6_k};
    cf_random random = {19};
    size_t pages = 0, found = 0;

    for (size_t d = 0; d < CF_COUNT(dtypes); d++) {
        const cf_span whole = noise(scope, dtypes[d], ROWS);
        const cf_tensor *const b = &check(scope, whole).container->tensors.items[1];
        const uint64_t row = b->payload.size / ROWS;

        for (uint64_t at = cf_round_up(b->offset, PAGE); at < b->offset + 8 * (size_t)PAGE;
             at += PAGE, pages++) {
            const cf_span holed = spliced(scope, whole, at, PAGE, at + PAGE);
            const bool has_failed = check(scope, holed).has_failed;

            found += has_failed;
            assert_int_equal(
                cf_check_bytes(scope, "m", holed, &(cf_check_options){.ops = &test_reference_ops}).has_failed,
                has_failed);
        }
        for (int trial = 0; trial < 8; trial++) {
            const uint64_t first = cf_random_below(&random, ROWS - 16),
                           count = 8 + cf_random_below(&random, 9);
            const cf_span padded = spliced(scope, whole, b->offset + first * row, count * row,
                                           b->offset + (first + count) * row);

            for (uint64_t r = 0; trial % 2 && r < ROWS; r++)
                memset((uint8_t *)padded.data + b->offset + r * row + row / 2, 0, row / 2);
            assert_true(check(scope, padded).has_passed);
        }
    }
    assert_in_range(found, pages - 2, pages);
}

/* Zeros from so many bytes before the end of a, through b, and into c by as many. */
static bool passes_with_zeros(cf_scope *scope, const gguf_file *file, uint32_t alignment, uint64_t before,
                              uint64_t after)
{
    const cf_span whole = gguf_write(scope, file, alignment);
    const cf_tensors *const tensors = &check(scope, whole).container->tensors;
    const uint64_t start = cf_range_end(cf_tensor_range(tensors->items)) - before;
    const uint64_t end = tensors->items[tensors->count - 1].offset + after;

    return check(scope, spliced(scope, whole, start, end - start, end)).has_passed;
}

TEST(a_zero_tensor_beside_zero_rows_or_columns_is_no_damage)
{
    const uint64_t row = WIDTH * sizeof(float);
    gguf_file *const file = no_model(scope);

    add_noise(scope, file, "a", &p64_f32, ROWS);
    add_noise(scope, file, "b", &p64_f32, ROWS);
    add_noise(scope, file, "c", &p64_f32, ROWS);
    /* As in an adapter whose rank was padded, or among pruned experts. */
    assert_true(passes_with_zeros(scope, file, ALIGNMENT, 8 * row, 0));
    assert_true(passes_with_zeros(scope, file, PAGE, 8 * row, 8 * row));
    assert_false(passes_with_zeros(scope, file, ALIGNMENT, 8 * row, row / 2));

    uint8_t *const a = (uint8_t *)file->tensors.items[0].payload.data;
    for (uint64_t r = 0; r < ROWS; r++)
        memset(a + r * row + row / 2, 0, row / 2);
    assert_true(passes_with_zeros(scope, file, ALIGNMENT, row / 2, 0));
}

TEST(a_zero_norm_and_matrix_from_a_sector_on_are_damage_even_at_a_row)
{
    const uint64_t row = WIDTH * sizeof(float);
    gguf_file *const file = no_model(scope);

    add_noise(scope, file, "a", &p64_f32, ROWS);
    add_noise(scope, file, "norm.weight", &p64_f32, 1);
    add_noise(scope, file, "b", &p64_f32, ROWS);
    add_noise(scope, file, "c", &p64_f32, ROWS);
    assert_false(passes_with_zeros(scope, file, PAGE, 8 * row, 0));
    assert_true(passes_with_zeros(scope, file, PAGE, 0, 0));
}

TEST(a_table_of_integers_may_end_in_zeros)
{
    const cf_span whole = noise(scope, &p64_i32, ROWS);
    const size_t start = whole.size - 5 * (size_t)PAGE / 2;

    assert_true(check(scope, spliced(scope, whole, start, whole.size - start, whole.size)).has_passed);
}

static const char *shard(cf_scope *scope, const char *base, int no)
{
    return cf_sprintf(scope, "%s-0000%d-of-00003.gguf", base, no);
}

/* A llama in three shards, of which the first has no tensors. Gives the path less its ending. */
static const char *write_set(cf_scope *scope, const gguf_file *model, int total_error)
{
    const char *const base = test_fresh_path(scope, "m");
    const size_t count = model->tensors.count, starts[] = {0, 0, count / 2, count};
    const uint16_t shards = 3;

    for (uint16_t no = 0; no < shards; no++) {
        gguf_file part = {.version = GGUF_VERSION,
                          .tensors = {model->tensors.items + starts[no], starts[no + 1] - starts[no], NULL}};

        for (size_t i = 0; no == 0 && i < model->value_count; i++)
            gguf_add_value(scope, &part, model->values[i]);
        gguf_add_integer(scope, &part, "split.no", GGUF_U16, no);
        gguf_add_integer(scope, &part, "split.count", GGUF_U16, shards);
        gguf_add_integer(scope, &part, "split.tensors.count", GGUF_I32, count + (size_t)total_error);
        cf_file_write(scope, shard(scope, base, no + 1), gguf_write(scope, &part, ALIGNMENT));
    }
    return base;
}

TEST(any_shard_stands_for_its_set)
{
    const gguf_file *const model = test_gguf_of(test_llama(scope), &p64_q8_0);
    const char *const whole = test_save_gguf(scope, model), *const base = write_set(scope, model, 0);
    const cf_span logits = test_forward(scope, whole, "1,2,3", NULL, NULL);
    const cf_span p64 = cf_file_map(scope, test_convert(scope, whole, "m.p64", NULL));

    for (int no = 1; no <= 3; no += 2) {
        const char *const path = shard(scope, base, no);

        assert_check(scope, path, whole, 0, "3 shards");
        assert_prints(test_conform(scope, "check", path, "--alone"), 0, "the other shards");
        assert_true(cf_span_equal(test_forward(scope, path, "1,2,3", NULL, NULL), logits));
        assert_true(cf_span_equal(cf_file_map(scope, test_convert(scope, path, "m.p64", NULL)), p64));
    }
    assert_prints(test_conform(scope, "check", shard(scope, base, 1), "--alone"), 0,
                  "runnable: does not apply");
    assert_status(test_conform(scope, "show", shard(scope, base, 1), "--html", shard(scope, base, 2)), 2);
    assert_prints(test_conform(scope, "check", shard(scope, base, 2)), 0, "must be given the first");
}

TEST(a_broken_set_is_named)
{
    gguf_file *const model = test_gguf_of(test_llama(scope), &p64_f16);
    const char *const base = write_set(scope, model, 0), *const first = shard(scope, base, 1);
    const char *const renamed = cf_sprintf(scope, "%s.gguf", base);

    assert_int_equal(rename(shard(scope, base, 2), renamed), 0);
    assert_prints(test_conform(scope, "check", first), 1, "1 of the model's 3 shards is missing");
    assert_prints(test_conform(scope, "check", renamed), 1, "under another name");
    assert_status(test_program(scope, "cp", shard(scope, base, 3), shard(scope, base, 2)), 0);
    assert_prints(test_conform(scope, "check", first), 1, "does not call itself shard 2");
    assert_int_equal(rename(test_write_text(scope, "page", "<html>"), shard(scope, base, 2)), 0);
    assert_prints(test_conform(scope, "check", first), 1, "HTML web page");
    assert_prints(test_conform(scope, "check", shard(scope, write_set(scope, model, 1), 3)), 1,
                  "not all of one set");
    model->tensors.items[0].name = model->tensors.items[model->tensors.count - 1].name;
    assert_prints(test_conform(scope, "check", shard(scope, write_set(scope, model, 0), 1)), 1,
                  "an earlier shard has this tensor");
}

static void put_swapped(cf_buffer *out, uint64_t number, size_t size)
{
    while (size-- > 0)
        cf_buffer_append_uint(out, number >> 8 * size & 0xff, 1);
}

static void put_swapped_text(cf_buffer *out, const char *text)
{
    put_swapped(out, strlen(text), 8);
    cf_buffer_append(out, cf_span_of(text));
}

/* One tensor of 32 elements, whose first two bytes are given. Its others are 3. */
static const char *big_endian_file(cf_scope *scope, const cf_dtype *dtype, uint16_t start)
{
    cf_buffer out = cf_buffer_of(scope, cf_span_of(GGUF_MAGIC));

    put_swapped(&out, GGUF_VERSION, 4);
    put_swapped(&out, 1, 8);
    put_swapped(&out, 2, 8);
    put_swapped_text(&out, "general.architecture");
    put_swapped(&out, GGUF_STRING, 4);
    put_swapped_text(&out, "noise");
    put_swapped_text(&out, "general.quantization_version");
    put_swapped(&out, GGUF_U32, 4);
    put_swapped(&out, 2, 4);
    put_swapped_text(&out, "t");
    put_swapped(&out, 1, 4);
    put_swapped(&out, 32, 8);
    put_swapped(&out, dtype->id, 4);
    cf_buffer_extend(&out, cf_round_up(out.size + 8, ALIGNMENT) - out.size);
    put_swapped(&out, start, 2);
    for (uint64_t i = 2; i < cf_dtype_size(dtype, 1, 32); i++)
        put_swapped(&out, 3, 1);
    cf_buffer_extend(&out, cf_round_up(out.size, ALIGNMENT) - out.size);
    return test_write_file(scope, "m.gguf", cf_buffer_span(&out));
}

static float first_value(cf_scope *scope, const char *path)
{
    return cf_load_f32(cf_file_map(scope, test_make(scope, "t.f32", "dump", path, "t")).data);
}

TEST(big_endian_values_are_read_where_their_layout_is_known)
{
    enum { TWO = 0x4000, NOT_A_NUMBER = 0x7e00 }; /* as f16 */
    const char *const unknown = big_endian_file(scope, &p64_q5_0, NOT_A_NUMBER);

    assert_true(first_value(scope, big_endian_file(scope, &p64_f16, TWO)) == 2);
    assert_true(first_value(scope, big_endian_file(scope, &p64_q8_0, TWO)) == 6);
    /* A scale of 2, and the code 2, which is 1. */
    assert_true(first_value(scope, big_endian_file(scope, &p64_mxfp4, 0x8002)) == 2);
    assert_prints(test_conform(scope, "check", big_endian_file(scope, &p64_q8_0, NOT_A_NUMBER)), 1, "NaN");
    assert_prints(test_conform(scope, "check", "--strict", unknown), 0, "no decoder for big-endian Q5_0");
    assert_prints(test_conform(scope, "show", "--json", unknown), 0, "\"general.quantization_version\":2");
    assert_complains(test_try_making(scope, "m.p64", "convert", unknown), 2, "big-endian");
}

TEST(show_gives_each_key_and_the_start_of_a_long_array)
{
    static const uint8_t bytes[] = {1, 0xff, 0, 0, 0xc0, 0x7f, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    gguf_file *const file = no_model(scope);

    gguf_add_value(scope, file, (gguf_value){"a.bool", GGUF_BOOL, false, 1, {bytes, 1}});
    gguf_add_value(scope, file, (gguf_value){"a.few", GGUF_I8, true, 2, {bytes, 2}});
    gguf_add_value(scope, file, (gguf_value){"a.many", GGUF_U8, true, 9, {bytes, 9}});
    gguf_add_value(scope, file, (gguf_value){"a.nan", GGUF_F32, false, 1, {bytes + 2, 4}});
    gguf_add_value(scope, file, (gguf_value){"a.nested", GGUF_ARRAY, true, 1, {bytes + 6, 12}});
    gguf_add_value(scope, file, (gguf_value){"a.wide", GGUF_U64, false, 1, {bytes, 8}});
    assert_prints(
        test_conform(scope, "show", "--json", test_save_gguf(scope, file)), 0,
        test_requote(scope, "{'a.bool':true,'a.few':[1,-1],"
                            "'a.many':{'type':'uint8','count':9,'first':[1,255,0,0,192,127,0,0]},"
                            "'a.nan':'nan','a.nested':{'type':'array','count':1},'a.wide':140462610513665,"));
}

TEST(show_rounds_no_count_and_prints_no_long_string)
{
    gguf_file *const file = no_model(scope);

    gguf_add_integer(scope, file, "a.odd", GGUF_I64, (1ull << 53) + 1);
    gguf_add_text(scope, file, "a.text", cf_sprintf(scope, "%70000d", 1));
    assert_prints(test_conform(scope, "show", "--json", test_save_gguf(scope, file)), 0,
                  test_requote(scope, "'a.odd':9007199254740993,'a.text':'(a string of 70000 bytes)'"));
}

TEST(the_map_leaves_out_values_that_cannot_be_decoded)
{
    gguf_file *const file = no_model(scope);
    const char *const page = test_fresh_path(scope, "map.html");

    add_noise(scope, file, "codebook", cf_dtype_by_name(CF_DTYPES_P64, "IQ2_XS"), ROWS);
    assert_status(test_conform(scope, "show", test_save_gguf(scope, file), "--html", page), 0);
    assert_contains(cf_text_from_bytes(scope, cf_file_map(scope, page)), "IQ2_XS");
}

TEST(a_converter_takes_what_llama_cpp_does_though_check_fails_it)
{
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);

    gguf_add_text(scope, file, "Maker.Note", "\xff");
    assert_prints(test_conform(scope, "check", test_save_gguf(scope, file)), 1, "gguf.key.form");
    test_convert(scope, test_save_gguf(scope, file), "m.cmf", NULL);
    file->tensors.items[0].dtype_id = 200;
    assert_complains(test_try_making(scope, "m.p64", "convert", test_save_gguf(scope, file)), 2,
                     "GGML type 200");
}

TEST(only_a_fault_makes_a_model_not_runnable)
{
    static const uint32_t heads[] = {2, 2};
    gguf_file *const file = test_gguf_of(test_llama(scope), &p64_f16);

    assert_complains(test_conform(scope, "forward", test_save_gguf(scope, file), "--tokens", "1", "--config",
                                  test_write_text(scope, "config.json", "{}")),
                     2, "states its own settings");
    file->tensors.count--;
    assert_prints(test_conform(scope, "check", test_save_gguf(scope, file)), 0, "runnable: no\n");
    test_drop_key(file, "llama.attention.head_count_kv");
    gguf_add_array(scope, file, "llama.attention.head_count_kv", GGUF_U32, heads, 2);
    assert_prints(test_conform(scope, "check", test_save_gguf(scope, file)), 0, "runnable: not checked");
    test_drop_key(file, "llama.attention.head_count_kv");
    test_drop_key(file, "llama.block_count");
    assert_prints(test_conform(scope, "check", test_save_gguf(scope, file)), 0,
                  "the model cannot run: block_count");
    gguf_add_text(scope, file, "general.type", "adapter");
    assert_complains(test_conform(scope, "forward", test_save_gguf(scope, file), "--tokens", "1"), 2,
                     "no whole model");
    assert_prints(test_conform(scope, "check", "--strict", test_save_gguf(scope, file)), 0,
                  "runnable: does not apply");
}

TEST(norms_must_be_those_of_the_architecture)
{
    const char *const path = "golden/sources/gemma3_text.gguf";
    const cf_span gemma = cf_file_map(scope, path);
    gguf_file *const llama = test_gguf_of(test_llama(scope), &p64_f16);
    const cf_tensor *const norm =
        cf_tensors_find(&check(scope, gemma).container->tensors, "blk.1.attn_k_norm.weight");

    assert_prints(
        test_conform(scope, "check",
                     test_write_file(scope, "m.gguf", with_byte(scope, gemma, norm->record + 8, 'x'))),
        0, "gemma3 needs the missing blk.1.attn_k_norm.weight");
    add_noise(scope, llama, "blk.0.attn_q_norm.weight", &p64_f32, 1);
    assert_complains(test_conform(scope, "forward", test_save_gguf(scope, llama), "--tokens", "1"), 1,
                     "llama has no blk.0.attn_q_norm.weight");
}

static const char *adapter(cf_scope *scope, float alpha, gguf_value list)
{
    gguf_file *const file = no_model(scope);

    gguf_add_text(scope, file, "general.type", "adapter");
    gguf_add_f32(scope, file, "adapter.lora.alpha", alpha);
    gguf_add_value(scope, file, list);
    add_noise(scope, file, "a.lora_a", &p64_f16, 2);
    return test_save_gguf(scope, file);
}

TEST(diff_compares_keys_that_it_does_not_know_by_value)
{
    static const uint8_t bytes[] = {1, 0, 2, 0};
    const gguf_value wide = {"noise.sizes", GGUF_U16, true, 2, {bytes, 4}};
    const gguf_value narrow = {"noise.sizes", GGUF_U8, true, 2, {(const uint8_t *)"\1\2", 2}};
    const gguf_value other = {"noise.sizes", GGUF_U8, true, 2, {bytes, 2}};
    const char *const path = adapter(scope, 16, wide);

    assert_diff(scope, path, adapter(scope, 16, narrow), 0, "the same model");
    assert_diff(scope, path, adapter(scope, 16, other), 1, "1 0");
    assert_diff(scope, path, adapter(scope, 32, wide), 1, "adapter.lora.alpha");
    assert_diff(scope, path, adapter(scope, NAN, wide), 1, "nan");
}

TEST(each_departure_from_the_source_is_named)
{
    const char *const source = test_llama_gguf(scope, &p64_f32);
    test_checkpoint *const model = test_llama(scope);

    test_values(model, "model.layers.0.input_layernorm.weight")[0] += 1;

    gguf_file *const file = test_gguf_of(model, &p64_f32);
    file->tensors.count--;
    test_drop_key(file, "llama.rope.freq_base");
    test_drop_key(file, "tokenizer.ggml.merges");

    const test_result result = test_conform(scope, "check", test_save_gguf(scope, file), "--source", source);
    assert_prints(result, 1, "gguf.parity.values");
    assert_prints(result, 1, "gguf.parity.tensors");
    assert_prints(result, 1, "gguf.parity.settings");
    assert_prints(result, 1, "gguf.parity.tokenizer");
}

static const char *trace(cf_scope *scope, const char *path, const char *engine)
{
    const char *const folder = test_fresh_path(scope, "trace");

    assert_status(
        test_conform(scope, "forward", path, "--tokens", "1,5,2,9", "--engine", engine, "--trace", folder),
        0);
    return folder;
}

TEST(the_fast_engine_runs_tensors_that_are_reordered_or_stacked)
{
    static const char *const names[] = {"llama.fused", "gemma3_text", "mixtral", "qwen3_next",
                                        "qwen3_5_moe_text.fused"};

    for (size_t i = 0; i < CF_COUNT(names); i++) {
        const char *const path = cf_sprintf(scope, "golden/sources/%s.gguf", names[i]);

        assert_diff(scope, trace(scope, path, "fast"), trace(scope, path, "reference"), 0, "traces agree");
        /* The last model triples f32's rounding at every layer, to 1.3e-4 with AVX2. */
        if (i + 1 < CF_COUNT(names)) {
            const char *const fast = test_make(scope, "logits.f32", "forward", path, "--tokens", "1,5,2,9");

            assert_true(test_gap(cf_file_map(scope, fast), test_forward(scope, path, "1,5,2,9", NULL, NULL)) <
                        1e-4f);
        }
    }
}

static void check_job(cf_scope *scope, void *bytes)
{
    const cf_verdict verdict = check(scope, *(const cf_span *)bytes);

    assert_int_equal(verdict.has_failed,
                     verdict.diagnosis_count > 0 && verdict.diagnoses[0].blame != CF_BLAME_NOTHING);
}

TEST(any_changed_byte_of_metadata_gets_a_verdict_and_a_failure_a_cause)
{
    static const char *const paths[] = {"golden/sources/qwen3_next.gguf", "golden/sources/gemma2.gguf",
                                        "golden/sources/mixtral.gguf", "golden/sources/llama-llama3.gguf"};
    cf_random random = {19};
    cf_error error;

    for (size_t i = 0; i < CF_COUNT(paths); i++) {
        cf_span bytes = spliced(scope, cf_file_map(scope, paths[i]), 0, 0, 0);
        const uint64_t end = check(scope, bytes).container->gguf->data_offset;

        for (int trial = 0; trial < 300; trial++) {
            uint8_t *const byte = (uint8_t *)bytes.data + cf_random_below(&random, end);
            const uint8_t bit = (uint8_t)(1 << cf_random_below(&random, 8));

            *byte ^= bit;
            if (cf_try(&error, check_job, &bytes) != CF_OK && error.status != CF_LIMIT)
                test_fail("%s, byte %td: %s", paths[i], byte - bytes.data, error.message);
            *byte ^= bit;
        }
    }
}
