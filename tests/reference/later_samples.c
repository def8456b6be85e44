/* Files that cortiq 0.8.54 wrote, against its own values and logits. */
#include "base/crypto.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/dtypes/answer.h"
#include "kernels/ops.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"
#include "validator/check.h"

static const char *sample(cf_scope *scope, const char *name)
{
    return test_shared_path(scope, cf_sprintf(scope, "later-samples/%s", name));
}

static void expect_values(cf_scope *scope, const cf_ops *ops, const cf_container *file, const cJSON *entry)
{
    const cf_tensor *const tensor = cf_tensors_require(scope, &file->tensors, cf_json_text(entry, "name"));
    const size_t count = cf_tensor_elements(tensor);
    float *const values = CF_NEW(scope, float, count);

    ops->decode(ops, values, &tensor->payload, 0, count);
    if (tensor->payload.dtype == &cmf_q2tp ||
        tensor->payload.dtype == &cmf_q4tp) { /* whose last bits are free */
        const char *const name = cf_json_text(entry, "values");
        uint64_t first;

        if (name)
            assert_int_equal(
                cf_count_wrong(&tensor->payload, values,
                               (const float *)(const void *)cf_file_map(scope, sample(scope, name)).data,
                               &first),
                0);
    } else if (strcmp(cf_sha256_hex(scope, (cf_span){(const uint8_t *)values, count * sizeof *values}),
                      cf_json_text(entry, "sha256_f32")) != 0)
        test_fail("%s: %s has other values", file->path, tensor->name);
}

TEST(each_passes_and_decodes_as_in_cortiq)
{
    const cf_ops engines[] = {cf_reference_ops(), cf_fast_ops(1)};
    const cJSON *const manifest = cf_json_read_file(scope, sample(scope, "manifest.json"));

    for (const cJSON *entry = manifest->child; entry; entry = entry->next) {
        const cf_verdict verdict = cf_check_file(scope, sample(scope, cf_json_text(entry, "file")),
                                                 &(cf_check_options){.ops = &engines[1]});
        const cJSON *const tensors = cf_json_get(entry, "tensors");

        cf_report_require_clean(verdict.report);
        CF_EACH_JSON (tensor, tensors)
            for (size_t e = 0; cf_json_get(tensor, "sha256_f32") && e < CF_COUNT(engines); e++)
                expect_values(scope, &engines[e], verdict.container, tensor);
    }
}

/* The samples that cortiq runs and we do not, each with the name that the refusal must give. cortiq leaves
 * the last two tensors unread, and so runs another model than the one that was converted. */
static const char *const refusals[][2] = {
    {"gemma3n-", "g3n"},
    {"deepseek_v3-", "e_score_correction_bias"},
    {"glm4-", "post_mlp_layernorm"},
};

static void expect_logits(cf_scope *scope, const cJSON *entry, const cJSON *variant)
{
    const char *const file = cf_json_text(entry, "file");
    const char *const out = test_write_file(scope, "logits.f32", (cf_span){0});
    const char *const tokens = cf_json_print(scope, cf_json_get(entry, "tokens"));
    const char *const skill = cf_json_text(variant, "skill");
    const char *const name = cf_json_text(variant, "logits");
    const test_result result = test_conform(
        scope, "forward", sample(scope, file), "--threads", "1", "-o", out, "--tokens",
        cf_sprintf(scope, "%.*s", (int)strlen(tokens) - 2, tokens + 1), skill ? "--skill" : NULL, skill);

    for (size_t i = 0; i < CF_COUNT(refusals); i++)
        if (cf_after_prefix(file, refusals[i][0])) {
            assert_complains(result, 2, refusals[i][1]);
            return;
        }
    assert_status(result, 0);

    const cf_span expected = cf_file_map(scope, sample(scope, name));
    const cf_span got = cf_file_map(scope, out);
    const float *const values = (const float *)(const void *)expected.data;
    const size_t count = expected.size / sizeof(float);
    assert_int_equal(got.size, expected.size);
    assert_within(values, (const float *)(const void *)got.data, count,
                  cf_after_prefix(file, "prism-") ? 5e-3 /* it rounds to f16 */
                                                  : 0.002 * cf_root_mean_square(values, count),
                  name);
}

TEST(each_gives_cortiqs_logits_or_is_refused_by_name)
{
    const cJSON *const manifest = cf_json_read_file(scope, sample(scope, "manifest.json"));
    size_t tried = 0;

    for (const cJSON *entry = manifest->child; entry; entry = entry->next) {
        const cJSON *const variants = cf_json_get(entry, "variants");

        if (!cf_json_get(entry, "logits"))
            continue;
        expect_logits(scope, entry, entry);
        tried++;
        CF_EACH_JSON (variant, variants)
            if (cf_json_get(variant, "skill"))
                expect_logits(scope, entry, variant);
    }
    assert_in_range(tried, 86, SIZE_MAX);
}

TEST(two_low_rank_copies_of_one_model_are_not_called_different)
{
    assert_status(
        test_conform(scope, "diff", sample(scope, "llama-blr1.cmf"), sample(scope, "llama-blr2.cmf")), 2);
}
