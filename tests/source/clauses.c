/* The suite has no cases in GGUF or safetensors, so each of their clauses is broken here, by itself. */
#include "base/buffer.h"
#include "base/text.h"
#include "sources/gguf/file.h"
#include "sources/hf/safetensors.h"
#include "tests/support/test.h"

static void assert_only(const cf_report *report, cf_clause_id clause, bool *is_shown)
{
    assert_int_equal(report->finding_count, 1);
    assert_string_equal(cf_clauses[report->findings[0].clause].id, cf_clauses[clause].id);
    is_shown[clause] = true;
}

static void assert_all_shown(const char *prefix, const bool *is_shown)
{
    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        if (cf_after_prefix(cf_clauses[clause].id, prefix) && !is_shown[clause])
            test_fail("no file breaks %s", cf_clauses[clause].id);
}

static void put_name(cf_buffer *out, const char *name)
{
    cf_buffer_append_uint(out, strlen(name), 8);
    cf_buffer_append(out, cf_span_of(name));
}

enum { KEY_1 = 24, KEY_2 = 57, KEY_3 = 71, TENSOR_A = 85, TENSOR_B = 118, DATA = 160 };

/* Three keys, and two f32 vectors of eight values. */
static cf_span small_gguf(cf_scope *scope)
{
    cf_buffer out = {.scope = scope};

    cf_buffer_append(&out, cf_span_of("GGUF"));
    cf_buffer_append_uint(&out, 3, 4);
    cf_buffer_append_uint(&out, 2, 8);
    cf_buffer_append_uint(&out, 3, 8);
    put_name(&out, "general.alignment");
    cf_buffer_append_uint(&out, GGUF_U32, 4);
    cf_buffer_append_uint(&out, 32, 4);
    for (int i = 0; i < 2; i++) {
        put_name(&out, i ? "y" : "x");
        cf_buffer_append_uint(&out, GGUF_U8, 4);
        cf_buffer_append_uint(&out, 7, 1);
    }
    for (uint64_t i = 0; i < 2; i++) {
        put_name(&out, i ? "b" : "a");
        cf_buffer_append_uint(&out, 1, 4);
        cf_buffer_append_uint(&out, 8, 8);
        cf_buffer_append_uint(&out, 0, 4);
        cf_buffer_append_uint(&out, 32 * i, 8);
    }
    cf_buffer_extend(&out, DATA + 64 - out.size);
    return cf_buffer_span(&out);
}

TEST(one_changed_byte_breaks_each_clause_of_gguf)
{
    static const struct {
        cf_clause_id clause;
        uint16_t offset;
        uint8_t value;
    } faults[] = {
        {GGUF_HEADER_MAGIC, 3, 'G'},
        {GGUF_METADATA_BOUNDS, 8, 200},
        {GGUF_METADATA_BOUNDS, KEY_2 + 1, 1},
        {GGUF_NAME_TEXT, KEY_2 + 8, 0xff},
        {GGUF_VALUE_TYPE, KEY_2 + 9, GGUF_TYPE_COUNT},
        {GGUF_KEY_UNIQUE, KEY_3 + 8, 'x'},
        {GGUF_ALIGNMENT_POSITIVE, KEY_1 + 29, 0},
        {GGUF_TENSOR_RANK, TENSOR_A + 9, 5},
        {GGUF_TENSOR_BLOCKS, TENSOR_A + 21, 8}, /* Q8_0 */
        {GGUF_TENSOR_UNIQUE, TENSOR_B + 8, 'a'},
        {GGUF_TENSOR_ALIGNED, TENSOR_B + 25, 16},
        {GGUF_TENSOR_IN_FILE, TENSOR_B + 13, 9},
        {GGUF_TENSOR_OVERLAP, TENSOR_A + 13, 9},
    };
    bool is_shown[CF_CLAUSE_COUNT] = {false};

    assert_non_null(gguf_parse(scope, cf_report_new(scope, "m"), small_gguf(scope)));
    for (size_t i = 0; i < CF_COUNT(faults); i++) {
        cf_report *const report = cf_report_new(scope, "m");
        const cf_span bytes = small_gguf(scope);

        ((uint8_t *)bytes.data)[faults[i].offset] = faults[i].value;
        assert_null(gguf_parse(scope, report, bytes));
        assert_only(report, faults[i].clause, is_shown);
    }
    assert_all_shown("gguf.", is_shown);
}

#define BYTES(name, count, offsets)                                                                          \
    "\"" name "\":{\"dtype\":\"U8\",\"shape\":[" count "],\"data_offsets\":[" offsets "]}"

TEST(a_header_breaks_each_clause_of_safetensors)
{
    static const struct {
        cf_clause_id clause;
        const char *header; /* before four bytes of data */
    } faults[] = {
        {SAFETENSORS_HEADER_BOUNDS, "{}"},
        {SAFETENSORS_HEADER_JSON, "[]"},
        {SAFETENSORS_KEY_UNIQUE, "{" BYTES("a", "2", "0,2") "," BYTES("a", "2", "2,4") "}"},
        {SAFETENSORS_TENSOR_ENTRY, "{" BYTES("a", "4", "4,0") "}"},
        {SAFETENSORS_TENSOR_SIZE, "{" BYTES("a", "3", "0,4") "}"},
        {SAFETENSORS_TENSOR_IN_FILE, "{" BYTES("a", "5", "0,5") "}"},
        {SAFETENSORS_TENSOR_OVERLAP, "{" BYTES("a", "3", "0,3") "," BYTES("b", "2", "2,4") "}"},
        {SAFETENSORS_DATA_COVERED, "{" BYTES("a", "3", "0,3") "}"},
    };
    bool is_shown[CF_CLAUSE_COUNT] = {false};

    for (size_t i = 0; i < CF_COUNT(faults); i++) {
        cf_report *const report = cf_report_new(scope, "m");
        const size_t excess = faults[i].clause == SAFETENSORS_HEADER_BOUNDS ? 5 : 0;
        cf_buffer out = {.scope = scope};

        cf_buffer_append_uint(&out, strlen(faults[i].header) + excess, 8);
        cf_buffer_printf(&out, "%sdata", faults[i].header);
        assert_false(safetensors_parse(scope, report, cf_buffer_span(&out), &(cf_tensors){0}));
        assert_only(report, faults[i].clause, is_shown);
    }
    assert_all_shown("safetensors.", is_shown);
}
