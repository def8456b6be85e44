#include "api/conform.h"
#include "base/file.h"
#include "tests/support/quirky.h"
#include "tests/support/sources.h"
#include "tests/support/tiny.h"

TEST(the_c_adapter_meets_the_profiles_that_it_claims)
{
    assert_status(test_conform(scope, "run", "--adapter", "--no-keep", "--no-huge", "--require", "*.dtype.*",
                               "--", (CF_BUILD_DIR "/c-adapter")),
                  0);
}

TEST(a_refusal_names_its_clause_and_gives_no_file)
{
    const cf_case *const test = test_find_case(BAD_HASH);
    const char *const path = test_build(scope, test)->file;
    conform_file *file;
    conform_error error;

    assert_int_equal(conform_open(path, CONFORM_VERIFY, &file, &error), CONFORM_INVALID);
    assert_null(file);
    assert_string_equal(error.clause, cf_clauses[test->clauses[0]].id);
    assert_int_equal(conform_open(path, 0, &file, NULL), CONFORM_OK);
    conform_close(file);
    assert_int_equal(conform_open(test_case(scope, "p64/plain")->file, CONFORM_AS_CMF, &file, &error),
                     CONFORM_INVALID);
    assert_int_equal(conform_open("absent", 0, &file, &error), CONFORM_IO);
    assert_null(error.clause);
    assert_int_equal(conform_open(NULL, 0, &file, NULL), CONFORM_USAGE);
    assert_int_equal(conform_open_memory(NULL, 0, 0, &file, NULL), CONFORM_INVALID);
    conform_close(file);
}

TEST(decoding_stays_inside_the_tensor)
{
    const cf_span bytes = cf_file_map(scope, test_case(scope, "p64/plain")->file);
    conform_file *file;
    size_t count;
    float value;

    assert_int_equal(conform_open_memory(bytes.data, bytes.size, 0, &file, NULL), CONFORM_OK);
    assert_string_equal(conform_format(file), "p64");

    const conform_tensor *const tensors = conform_tensors(file, &count), *const last = &tensors[count - 1];
    assert_ptr_equal(conform_find_tensor(file, last->name), last);
    assert_null(conform_find_tensor(file, "absent"));
    assert_int_equal(conform_decode(file, last, last->elements - 1, 1, &value, NULL), CONFORM_OK);
    assert_int_equal(conform_decode(file, last, last->elements, 1, &value, NULL), CONFORM_USAGE);
    assert_int_equal(conform_decode(file, last, UINT64_MAX, 2, &value, NULL), CONFORM_USAGE);
    assert_int_equal(conform_decode(file, NULL, 0, 1, &value, NULL), CONFORM_USAGE);
    conform_close(file);
}

TEST(a_check_gives_a_report_whenever_it_gives_a_verdict)
{
    conform_report *report;
    conform_error error;
    size_t count;

    assert_int_equal(conform_check(test_case(scope, "p64/plain")->file, 0, &report, &error), CONFORM_OK);
    conform_report_free(report);
    assert_int_equal(conform_check("Makefile", 0, &report, &error), CONFORM_INVALID);

    const conform_finding *const findings = conform_findings(report, &count);
    assert_true(count > 0);
    assert_int_equal(findings[0].severity, CONFORM_ERROR);
    assert_string_equal(findings[0].clause, "file.format");
    assert_contains(error.message, findings[0].message);
    conform_report_free(report);
    assert_int_equal(conform_check("absent", 0, &report, &error), CONFORM_IO);
    assert_null(report);
}

static conform_file *converted_llama(cf_scope *scope)
{
    const char *const path = test_convert(scope, "corpus/writers/llama", "llama.cmf", NULL);
    conform_file *file;

    assert_int_equal(conform_open(path, CONFORM_VERIFY, &file, NULL), CONFORM_OK);
    return file;
}

TEST(the_forward_pass_gives_the_logits_of_transformers)
{
    const cJSON *const ids = cf_json_get(cf_json_read_file(scope, "corpus/writers/manifest.json"), "ids");
    const cf_span expected = cf_file_map(scope, "corpus/writers/logits.f32");
    conform_file *const file = converted_llama(scope);
    float *const logits = cf_alloc(scope, expected.size, 1);
    uint32_t *tokens = NULL;
    size_t count = 0;
    conform_model *model;

    for (const cJSON *id = ids->child; id; id = id->next)
        *CF_PUSH(scope, tokens, count) = (uint32_t)id->valueint;
    assert_int_equal(conform_model_load(file, &(conform_model_options){.skill = "absent"}, &model, NULL),
                     CONFORM_USAGE);
    assert_null(model);
    assert_int_equal(conform_model_load(file, NULL, &model, NULL), CONFORM_OK);
    assert_int_equal(count * conform_vocab_size(model) * sizeof(float), expected.size);
    assert_int_equal(conform_forward(model, tokens, count, logits, NULL), CONFORM_OK);
    assert_within((const float *)(const void *)expected.data, logits, expected.size / sizeof(float), 2e-4,
                  "llama");
    assert_int_equal(conform_forward(model, &(uint32_t){UINT32_MAX}, 1, logits, NULL), CONFORM_USAGE);
    conform_model_free(model);
    conform_close(file);
}

TEST(text_comes_back_from_its_tokens_and_metadata_holds_the_settings)
{
    static const char given[] = "read the tensor";
    const cJSON *const config = cf_json_read_file(scope, "corpus/writers/llama/config.json");
    conform_file *const file = converted_llama(scope);
    uint32_t *ids;
    size_t count, size;
    char *text;

    assert_int_equal(conform_tokenize(file, "\xff", 1, 0, &ids, &count, NULL), CONFORM_USAGE);
    assert_int_equal(conform_tokenize(file, given, sizeof given - 1, 0, &ids, &count, NULL), CONFORM_OK);
    assert_int_equal(conform_detokenize(file, ids, count, &text, &size, NULL), CONFORM_OK);
    assert_int_equal(size, sizeof given - 1);
    assert_memory_equal(text, given, sizeof given);
    conform_free(text);
    conform_free(ids);

    assert_int_equal(conform_metadata(file, &text, NULL), CONFORM_OK);
    assert_int_equal(cf_json_uint(cf_json_get(test_parse_json(scope, text), "arch"), "hidden_size", 0),
                     cf_json_uint(config, "hidden_size", 1));
    conform_free(text);
    conform_close(file);
}

TEST(the_static_library_links_beside_a_program_with_our_inner_names)
{
    const test_result names = test_run(scope, (const char *[]){"nm", "--extern-only", "--defined-only",
                                                               (CF_BUILD_DIR "/libconform.a"), NULL});

    assert_contains(names.out, " conform_open\n");
    assert_null(strstr(names.out, " cf_"));
}
