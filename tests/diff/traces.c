#include "base/file.h"
#include "base/text.h"
#include "tests/support/arrays.h"
#include "tests/support/sources.h"

static char *trace_of(const test_checkpoint *model, const char *tokens)
{
    cf_scope *const scope = model->scope;
    const char *const path = test_convert(scope, test_save_folder(model), "m.cmf", NULL);
    char *const folder = test_fresh_path(scope, "trace");

    assert_status(test_conform(scope, "forward", path, "--tokens", tokens, "--trace", folder), 0);
    return folder;
}

TEST(names_the_first_step_that_parts)
{
    test_checkpoint *const model = test_llama(scope);
    const char *const honest = trace_of(model, "1,2,3");

    assert_contains(test_conform(scope, "diff", honest, honest).out, "the traces agree");
    test_values(model, "model.layers.1.input_layernorm.weight")[7] *= 2;

    const char *const changed = trace_of(model, "1,2,3");
    const test_result result = test_conform(scope, "diff", honest, changed);
    assert_prints(result, 1, "part at layer-0001.01-input_norm, first at token 0, element 7");
    assert_contains(result.out, "layer-0000.20-output");
    assert_status(test_conform(scope, "diff", honest, changed, "--tolerance", "100"), 0);
    assert_contains(test_conform(scope, "diff", honest, trace_of(model, "1,2")).out,
                    "embed, which has another shape");
    assert_status(test_conform(scope, "diff", honest, test_save_folder(model)), 2);
}

/* As NumPy saves one number. */
static char *folder_with(cf_scope *scope, const char *name, const char *type, const void *value, size_t size)
{
    const char *const header =
        cf_sprintf(scope, "{'descr': '<%s', 'fortran_order': False, 'shape': (1,), }\n", type);
    cf_buffer bytes = cf_buffer_of(scope, cf_span_of("\x93NUMPY"));

    cf_buffer_append_uint(&bytes, 1 | strlen(header) << 16, 4);
    cf_buffer_append(&bytes, cf_span_of(header));
    cf_buffer_append(&bytes, (cf_span){value, size});
    return cf_path_folder(scope, test_write_file(scope, name, cf_buffer_span(&bytes)));
}

TEST(takes_any_width_of_float_and_any_subset_of_steps)
{
    const char *const wide = folder_with(scope, "embed.npy", "f8", &(double){1.5}, 8);
    const char *const narrow = folder_with(scope, "embed.npy", "f2", &(uint16_t){0x3e00}, 2);

    test_write_array(scope, cf_sprintf(scope, "%s/extra.npy", wide), &(float){1}, &(uint64_t){1}, 1);

    const cJSON *const report =
        test_parse_json(scope, test_conform(scope, "diff", wide, narrow, "--json").out);
    assert_true(cJSON_IsTrue(cf_json_get(report, "same")));
    assert_int_equal(cf_json_uint(report, "unmatched", 0), 1);
    assert_status(
        test_conform(scope, "diff", wide, folder_with(scope, "embed.npy", "f4", &(float){1.501f}, 4)), 1);
    assert_status(test_conform(scope, "diff", wide, folder_with(scope, "other.npy", "f4", &(float){1.5f}, 4)),
                  2);
}

TEST(a_row_of_tiny_values_has_its_tolerance_too)
{
    const char *folders[2];

    for (size_t i = 0; i < 2; i++) {
        folders[i] = folder_with(scope, "embed.npy", "f4", &(float){1}, 4);
        test_write_array(scope, cf_sprintf(scope, "%s/tiny.npy", folders[i]),
                         (float[]){1e-24f, (float)i * 1e-29f}, &(uint64_t){2}, 1);
    }
    assert_status(test_conform(scope, "diff", folders[0], folders[1]), 0);
    assert_status(test_conform(scope, "diff", folders[0], folders[1], "--tolerance", "1e-6"), 1);
}
