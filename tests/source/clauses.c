/* The suite has no cases in safetensors, so each of its clauses is broken here, by itself. */
#include "base/buffer.h"
#include "base/text.h"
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
