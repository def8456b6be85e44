/* The suite has no cases in safetensors, so each of its clauses is broken here, by itself. */
#include "base/buffer.h"
#include "base/text.h"
#include "sources/hf/safetensors.h"
#include "tests/support/test.h"

/* header is JSON with ' for ". */
static cf_span file_of(cf_scope *scope, const char *header, size_t data_size)
{
    cf_buffer bytes = {.scope = scope};

    cf_buffer_append_uint(&bytes, strlen(header), 8);
    cf_buffer_append(&bytes, cf_span_of(test_requote(scope, header)));
    cf_buffer_extend(&bytes, data_size);
    return cf_buffer_span(&bytes);
}

TEST(lists_tensors_in_the_order_of_their_bytes)
{
    const cf_tensors tensors = safetensors_read(
        scope, "m",
        file_of(scope,
                "{'__metadata__':{},'none':{'dtype':'F32','shape':[0,3],'data_offsets':[8,8]},"
                "'ids':{'dtype':'I64','shape':[],'data_offsets':[8,16]},"
                "'w':{'dtype':'BF16','shape':[2,2],'data_offsets':[0,8]}}  ",
                16));

    assert_int_equal(tensors.count, 3);
    assert_true(tensors.items[0].payload.dtype == &p64_bf16 && tensors.items[0].payload.is_decodable);
    assert_string_equal(tensors.items[1].payload.dtype->name, "I64");
    assert_true(tensors.items[1].payload.dtype->is_raw);
    assert_string_equal(tensors.items[2].name, "none");
}

static void read_job(cf_scope *scope, void *bytes)
{
    safetensors_read(scope, "m", *(cf_span *)bytes);
}

static void assert_breaks(cf_scope *scope, cf_span bytes, cf_clause_id clause, const char *words)
{
    cf_report *const report = cf_report_new(scope, "m");

    assert_false(safetensors_parse(scope, report, bytes, &(cf_tensors){0}));
    assert_int_equal(report->finding_count, 1);
    assert_string_equal(cf_clauses[report->findings[0].clause].id, cf_clauses[clause].id);
    assert_job_fails(read_job, &bytes, CF_INVALID, words);
}

#define FLOATS(name, shape, offsets)                                                                         \
    "'" name "':{'dtype':'F32','shape':[" shape "],'data_offsets':[" offsets "]}"

TEST(a_header_breaks_each_clause_of_safetensors)
{
    static const struct {
        cf_clause_id clause;
        const char *header, *words; /* before eight bytes of data */
    } faults[] = {
        {SAFETENSORS_HEADER_JSON, "{'w':", "not JSON"},
        {SAFETENSORS_HEADER_JSON, "[]", "not a JSON object"},
        {SAFETENSORS_KEY_UNIQUE, "{" FLOATS("w", "1", "0,4") "," FLOATS("w", "1", "4,8") "}", "twice"},
        {SAFETENSORS_TENSOR_ENTRY, "{'w':{}}", "no dtype"},
        {SAFETENSORS_TENSOR_ENTRY, "{'w':{'dtype':'F32'}}", "no shape"},
        {SAFETENSORS_TENSOR_ENTRY, "{'w':{'dtype':'F32','shape':[-1]}}", "no count"},
        {SAFETENSORS_TENSOR_ENTRY, "{" FLOATS("w", "2", "8,0") "}", "a start and an end"},
        {SAFETENSORS_TENSOR_ENTRY, "{" FLOATS("w", "2", "8") "}", "a start and an end"},
        {SAFETENSORS_TENSOR_SIZE, "{" FLOATS("w", "3", "0,8") "}", "do not fit"},
        {SAFETENSORS_TENSOR_SIZE, "{" FLOATS("w", "4294967296,4294967296", "0,0") "}", "do not fit"},
        {SAFETENSORS_TENSOR_IN_FILE, "{" FLOATS("w", "3", "0,12") "}", "cut short"},
        {SAFETENSORS_TENSOR_OVERLAP, "{" FLOATS("a", "1", "0,4") "," FLOATS("b", "1", "3,7") "}",
         "share bytes"},
        {SAFETENSORS_DATA_COVERED, "{" FLOATS("w", "1", "4,8") "}", "belong to no tensor"},
    };
    bool is_shown[CF_CLAUSE_COUNT] = {[SAFETENSORS_HEADER_BOUNDS] = true};

    for (cf_span bytes = {file_of(scope, "{}", 0).data, 0}; bytes.size < 10; bytes.size++)
        assert_breaks(scope, bytes, SAFETENSORS_HEADER_BOUNDS, "too short");
    for (size_t i = 0; i < CF_COUNT(faults); i++) {
        assert_breaks(scope, file_of(scope, faults[i].header, 8), faults[i].clause, faults[i].words);
        is_shown[faults[i].clause] = true;
    }
    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        if (cf_after_prefix(cf_clauses[clause].id, "safetensors.") && !is_shown[clause])
            test_fail("no file breaks %s", cf_clauses[clause].id);
    assert_job_fails(read_job, (cf_span[]){file_of(scope, "{'w':{'dtype':'F128'}}", 8)}, CF_UNSUPPORTED,
                     "F128");
    assert_job_fails(read_job, (cf_span[]){file_of(scope, "{" FLOATS("w", "1,1,1,1,1,1,1", "") "}", 8)},
                     CF_UNSUPPORTED, "more than six");
}
