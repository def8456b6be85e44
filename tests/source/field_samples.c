/* Public bug reports, rebuilt small. Each folder's expected.json has the steps to run in a copy of it. */
#include "base/file.h"
#include "base/npy.h"
#include "base/text.h"
#include "conformance/suite/forward/tolerance.h"
#include "tests/support/test.h"

#include <stdlib.h>

static test_result run_in(cf_scope *scope, const char *folder, const cJSON *arguments)
{
    char *const conform = realpath(test_conform_path(), NULL);
    const char **argv = NULL;
    size_t count = 0;

    assert_non_null(conform);
    cf_defer(scope, free, conform);
    *CF_PUSH(scope, argv, count) = "env";
    *CF_PUSH(scope, argv, count) = cf_sprintf(scope, "--chdir=%s", folder);
    *CF_PUSH(scope, argv, count) = conform;
    CF_EACH_JSON (argument, arguments)
        *CF_PUSH(scope, argv, count) = argument->valuestring;
    *CF_PUSH(scope, argv, count) = NULL;
    return test_run(scope, argv);
}

static cf_span floats_in(cf_scope *scope, const char *folder, const char *name)
{
    const char *const path = cf_sprintf(scope, "%s/%s", folder, name);
    const cf_npy array = cf_npy_parse(scope, path, cf_file_map(scope, path));

    assert_int_equal(array.item_size, sizeof(float));
    return array.values;
}

static bool has_logits(cf_scope *scope, const char *folder, const cJSON *step)
{
    const cf_span right = floats_in(scope, folder, cf_json_text(step, "logits"));
    const cf_span got = floats_in(scope, folder, "out.npy");
    const size_t count = right.size / sizeof(float);
    const float *const values = (const float *)right.data;

    return got.size == right.size &&
           cf_greatest_gap(values, (const float *)got.data, count) <=
               cf_json_number(step, "tolerance", 0) * cf_root_mean_square(values, count);
}

static bool prints_ids(cf_scope *scope, const char *out, const cJSON *ids)
{
    size_t count, i = 0;
    char **const words = cf_split(scope, out, ", \n", &count);

    CF_EACH_JSON (id, ids)
        if (i == count || strcmp(words[i++], cf_sprintf(scope, "%d", id->valueint)) != 0)
            return false;
    return i == count;
}

/* What the step got wrong, or NULL. */
static const char *fault_of(cf_scope *scope, const char *folder, const cJSON *step, test_result result)
{
    const cJSON *const generated = cf_json_get(step, "generated");

    if ((uint64_t)result.status != cf_json_uint(step, "status", 0))
        return "status";
    CF_EACH_JSON (word, cf_json_get(step, "words"))
        if (!strcasestr(result.out, word->valuestring) && !strcasestr(result.err, word->valuestring))
            return "words";
    if (cf_json_get(step, "ids") && !prints_ids(scope, result.out, cf_json_get(step, "ids")))
        return "ids";
    if (generated &&
        !cf_json_equal(scope, generated, cf_json_get(test_printed(scope, result, "generated"), "ids")))
        return "generated ids";
    return cf_json_get(step, "logits") && !has_logits(scope, folder, step) ? "logits" : NULL;
}

/* `or_warns` would excuse a named loss or refusal. Every sample has a right value that we can give. */
static bool passes(cf_scope *scope, const char *sample)
{
    const char *const folder = test_fresh_path(scope, "sample");
    const cJSON *const steps =
        cf_json_get(cf_json_read_file(scope, cf_sprintf(scope, "%s/expected.json", sample)), "steps");

    assert_true(cJSON_GetArraySize(steps) > 0);
    assert_status(test_program(scope, "cp", "-R", "--no-preserve=mode", sample, folder), 0);
    CF_EACH_JSON (step, steps) {
        const test_result result = run_in(scope, folder, cf_json_get(step, "argv"));
        const char *const fault = fault_of(scope, folder, step, result);

        if (fault) {
            print_error("%s: wrong %s from %s\n%s%s", sample, fault,
                        cf_json_print(scope, cf_json_get(step, "argv")), result.out, result.err);
            return false;
        }
    }
    return true;
}

TEST(every_field_sample_gives_its_right_value)
{
    size_t count, tried = 0, failed = 0;
    char **const paths = cf_folder_list(scope, test_shared_path(scope, "field-samples"), &count);

    for (size_t i = 0; i < count; i++)
        if (cf_path_is_folder(paths[i])) {
            tried++;
            failed += !passes(scope, paths[i]);
        }
    assert_true(tried > 0);
    assert_int_equal(failed, 0);
}
