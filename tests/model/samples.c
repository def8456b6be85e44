/* Models that other tools wrote, against the logits that transformers and cortiq gave for them. */
#include "base/file.h"
#include "kernels/math.h"
#include "reference/model/infer.h"
#include "reference/model/routing.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"
#include "validator/runnable.h"

#include <math.h>

static cf_model_request *load(cf_scope *scope, const char *file, const cJSON *tokens, const cJSON *options)
{
    cJSON *const request = options ? cf_json_copy(scope, options) : cf_json_new_object(scope);

    cf_json_put_text(request, "file", test_sample_path(scope, file));
    cf_json_put_copy(request, "tokens", tokens);
    return cf_model_request_read(scope, &test_reference_ops, request);
}

static void expect(const cf_model_request *r, const char *name, bool is_draft)
{
    const cf_math engines[] = {cf_reference_math(), cf_fast_math(1)};
    const cf_span expected = cf_file_map(r->scope, test_sample_path(r->scope, name));
    const float *const values = (const float *)(const void *)expected.data;
    const size_t count = (r->count - is_draft) * r->model->settings.vocab;

    assert_int_equal(expected.size, count * sizeof(float));
    for (size_t e = 0; e < CF_COUNT(engines); e++)
        assert_within(
            values,
            (is_draft ? cf_draft_logits : cf_logits)(r->scope, &engines[e], r->model, r->tokens, r->count),
            count, e == 0 ? 2e-4 : 0.002 * cf_root_mean_square(values, count), name);
}

static void expect_routing(cf_scope *scope, const char *file, const cJSON *route)
{
    const cf_model_request *const r = load(scope, file, cf_json_get(route, "tokens"), NULL);
    size_t count;
    const cf_skill_fit *const fits =
        cf_route(scope, &r->math, r->model, r->file->cmf, r->tokens, r->count, &count);

    assert_string_equal(fits[0].skill->id, cf_json_text(route, "winner"));
    assert_int_equal(count, cJSON_GetArraySize(cf_json_get(route, "E")));
    for (size_t i = 0; i < count; i++)
        assert_true(fabs(fits[i].error - cf_json_number(cf_json_get(route, "E"), fits[i].skill->id, NAN)) <
                    1e-3);
}

static void expect_entry(cf_scope *scope, const cJSON *entry)
{
    const char *const file = cf_json_text(entry, "file");
    const cJSON *const tokens = cf_json_get(entry, "tokens");
    const cf_model_request *const plain = load(scope, file, tokens, NULL);
    cf_report *const report = cf_report_new(scope, file);

    expect(plain, cf_json_text(entry, "logits"), false);
    if (cf_json_get(entry, "mtp_logits"))
        expect(plain, cf_json_text(entry, "mtp_logits"), true);
    CF_EACH_JSON (item, cf_json_get(entry, "variants"))
        expect(load(scope, file, tokens, item), cf_json_text(item, "logits"), false);
    CF_EACH_JSON (item, cf_json_get(entry, "routing"))
        expect_routing(scope, file, item);
    CF_EACH_JSON (item, cf_json_get(entry, "shards"))
        expect(load(scope, item->valuestring, tokens, NULL), cf_json_text(entry, "logits"), false);
    assert_int_equal(cf_check_runnable(scope, report, plain->file, NULL), CF_RUNNABLE);
    assert_int_equal(report->raised[MODEL_NORM_MEANS], 0);
}

static void expect_manifest(cf_scope *scope, const char *name, const char *format, size_t at_least)
{
    size_t count = 0;

    CF_EACH_JSON (entry, cf_json_read_file(scope, test_sample_path(scope, name)))
        if (cf_json_get(entry, "logits") && cf_json_says(entry, "format", format)) {
            CF_SCRATCH(turn, scope);

            expect_entry(turn, entry);
            count++;
        }
    assert_true(count >= at_least);
}

TEST(cmf_samples)
{
    expect_manifest(scope, "manifest.json", "cmf", 30);
}

TEST(p64_samples)
{
    expect_manifest(scope, "p64/manifest.json", "p64", 4);
}

static void expect_source(cf_scope *scope, const char *file, const char *source, const cJSON *options)
{
    const cJSON *const entry =
        cf_json_find(cf_json_read_file(scope, test_sample_path(scope, "manifest.json")), "file", source);

    expect(load(scope, file, cf_json_get(entry, "tokens"), options), cf_json_text(entry, "logits"), false);
}

TEST(p64_samples_beyond_the_llama_profile_match_their_sources)
{
    cJSON *const options = cf_json_new_object(scope);

    expect_source(scope, "p64/qwen2-q8_0-packed.p64", "gguf/qwen2-q8_0.gguf", NULL);
    cf_json_put_copy(cf_json_put_object(options, "params"), "config",
                     cf_json_read_file(scope, test_sample_path(scope, "safetensors/llama-bf16/config.json")));
    expect_source(scope, "p64/llama-bf16-raw.p64", "safetensors/llama-bf16/model.safetensors", options);
}
