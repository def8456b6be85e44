/* Each stated limit: just past it there is no verdict, and a count that the file cannot hold is simply
 * invalid. Without sanitizers, whose shadow memory would count, the program runs under a cap on memory and
 * CPU time. */
#include "base/limits.h"
#include "reference/cmf/layout.h"
#include "reference/p64/layout.h"
#include "tests/support/plain_file.h"
#include "tests/support/test.h"

#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#define CAPS ""
#else
#define CAPS "ulimit -d 150000 && ulimit -t 10 && "
#endif

static void assert_outcome(cf_scope *scope, cf_buffer *file, const char *name, uint64_t size, int status,
                           const char *words)
{
    const char *const path = test_write_file(scope, name, cf_buffer_span(file));

    assert_int_equal(truncate(path, (off_t)cf_max(size, file->size)), 0);

    const test_result result =
        test_shell(scope, (CAPS "exec \"$@\""), "sh", test_conform_path(), "check", "--threads=1", path);
    assert_status(result, status);
    assert_contains(status == 2 ? result.err : result.out, words);
}

/* A sound file, with one section moved to its end. The section's length may reach into a hole. */
static cf_buffer with_section(cf_scope *scope, cmf_section section, cf_span start, uint64_t length)
{
    cf_buffer file = test_plain_file(scope, CF_CMF, 1, 4);

    cf_store_u64(file.data + CMF_ENVELOPE_OFFSET(section), file.size);
    cf_store_u64(file.data + CMF_ENVELOPE_LENGTH(section), length);
    cf_buffer_append(&file, start);
    return file;
}

static void assert_too_large(cf_scope *scope, cmf_section section, cf_span start, uint64_t length,
                             const char *what)
{
    cf_buffer file = with_section(scope, section, start, length);

    assert_outcome(scope, &file, "m-00001-of-100001.cmf", file.size - start.size + length, 2, what);
}

static cf_span repeated(cf_buffer *text, const char *item, size_t count, const char *end)
{
    for (size_t i = 0; i < count; i++)
        cf_buffer_append(text, cf_span_of(item));
    cf_buffer_append(text, cf_span_of(end));
    return cf_buffer_span(text);
}

static void assert_header_too_large(cf_scope *scope, const char *start, const char *item, size_t count,
                                    const char *end, const char *what)
{
    cf_buffer text = cf_buffer_of(scope, cf_span_of(start));

    const cf_span header = repeated(&text, item, count, end);
    assert_too_large(scope, CMF_HEADER, header, header.size, what);
}

TEST(sections_past_their_size_limits)
{
    const uint32_t masks_head[] = {1, CF_MAX_JSON_BYTES + 1};

    assert_too_large(scope, CMF_HEADER, cf_span_of("{"), CF_MAX_JSON_BYTES + 1, "bytes of JSON header");
    assert_too_large(scope, CMF_VOCAB, cf_span_of("{"), CF_MAX_TOKENIZER_BYTES + 1, "bytes of tokenizer");
    assert_too_large(scope, CMF_MASKS, (cf_span){(const uint8_t *)masks_head, 8}, CF_MAX_JSON_BYTES + 9,
                     "mask metadata");
}

TEST(json_past_its_limits)
{
    assert_header_too_large(scope, "{\"a\":", "[", CF_MAX_JSON_DEPTH, "", "levels of JSON");
    assert_header_too_large(scope, "{\"a\":[", "0,0,0,0,0,0,0,0,", CF_MAX_JSON_VALUES / 8, "0]}",
                            "values in one JSON text");
}

TEST(too_many_records)
{
    cf_buffer masks = {.scope = scope};

    assert_header_too_large(scope, "{\"skills\":[", "{\"id\":\"s\"},", CF_MAX_RECORDS, "{\"id\":\"s\"}]}",
                            "skills");
    assert_header_too_large(scope, "{\"shard\":{\"no\":1,\"count\":100001}}", "", 0, "", "shards");
    cf_buffer_append_uint(&masks, CF_MAX_RECORDS + 1, 8);
    cf_buffer_printf(&masks, "{\"masks\":[");
    repeated(&masks, "{},", CF_MAX_RECORDS, "{}]}");
    cf_store_u32(masks.data + CMF_MASKS_META_LENGTH, (uint32_t)masks.size - CMF_MASKS_META);
    assert_too_large(scope, CMF_MASKS, cf_buffer_span(&masks), masks.size, "100001 masks");
}

TEST(too_many_tensors_unless_the_file_cannot_hold_them)
{
    const uint64_t count = CF_MAX_TENSORS + 1, length = CMF_DIRECTORY_RECORDS + CMF_RECORD_SIZE * count;
    const cf_span head = {(const uint8_t *)(const uint64_t[]){count, length}, CMF_DIRECTORY_RECORDS};
    cf_buffer cmf = with_section(scope, CMF_DIRECTORY, head, head.size),
              p64 = test_plain_file(scope, CF_P64, 1, 4);
    const uint32_t table_end = (uint32_t)(P64_RECORD_SIZE * (count + 2));

    assert_too_large(scope, CMF_DIRECTORY, head, length, "4000001 tensors");
    assert_outcome(scope, &cmf, "m.cmf", 0, 1, "FAILED");
    cf_store_u32(p64.data + P64_HEADER_TENSOR_COUNT, (uint32_t)count);
    cf_store_u32(p64.data + P64_HEADER_STRINGS, table_end);
    cf_store_u32(p64.data + P64_HEADER_MANIFOLD, table_end);
    cf_store_u32(p64.data + P64_HEADER_TOKENIZER, table_end + 64);
    cf_store_u32(p64.data + P64_HEADER_CHECKSUMS, table_end + 64);
    assert_outcome(scope, &p64, "m.p64", 0, 1, "FAILED");
    assert_outcome(scope, &p64, "m.p64", 2 * (uint64_t)table_end, 2, "4000001 tensors");
}
