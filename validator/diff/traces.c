#include "validator/diff/traces.h"

#include "base/file.h"
#include "base/npy.h"
#include "base/text.h"

#include <math.h>

bool cf_is_trace_folder(cf_scope *scope, const char *path)
{
    size_t count = 0;
    char **const paths = cf_path_is_folder(path) ? cf_folder_list(scope, path, &count) : NULL;
    bool has_step = false;

    for (size_t i = 0; i < count; i++) {
        if (cf_ends_with(paths[i], ".safetensors"))
            return false;
        has_step |= cf_ends_with(paths[i], ".npy");
    }
    return has_step;
}

static uint64_t width_of(const cf_npy *array)
{
    return array->rank > 0 ? array->shape[array->rank - 1] : 1;
}

static void load(const cf_ops *ops, float *out, const cf_npy *array, uint64_t first, uint64_t count)
{
    const cf_payload values = {array->item_size == sizeof(float) ? &cmf_f32 : &cmf_f16,
                               array->values.data + first * array->item_size, count * array->item_size,
                               .rows = 1, .cols = count};

    if (array->item_size != sizeof(double)) {
        ops->decode(ops, out, &values, 0, count);
        return;
    }
    for (uint64_t i = 0; i < count; i++) {
        double wide;

        out[i] = (float)*(double *)memcpy(&wide, values.data + i * sizeof wide, sizeof wide);
    }
}

/* Of the finite values. It sets the bounds, so it is summed in double, and alike on every machine. */
static float root_mean_square(const float *x, uint64_t count)
{
    enum { CHAINS = 8 }; /* sums that do not wait for each other */
    double sums[CHAINS] = {0}, sum = 0;

    for (uint64_t i = 0; i < count; i++)
        sums[i % CHAINS] += isfinite(x[i]) ? (double)x[i] * x[i] : 0;
    for (size_t i = 0; i < CHAINS; i++)
        sum += sums[i];
    return (float)sqrt(sum / (double)count);
}

static void compare_step(cf_scope *scope, const cf_ops *ops, cf_trace_step *step, const char *path_a,
                         const char *path_b, float tolerance)
{
    const cf_npy a = cf_npy_parse(scope, path_a, cf_file_map(scope, path_a));
    const cf_npy b = cf_npy_parse(scope, path_b, cf_file_map(scope, path_b));
    const uint64_t elements = a.values.size / a.item_size, width = cf_min(width_of(&a), elements);
    float *const x = CF_NEW(scope, float, 2 * width);
    float *const y = x + width;

    step->width = width;
    step->has_other_shape = width_of(&a) != width_of(&b) || elements != b.values.size / b.item_size;
    for (uint64_t first = 0; first < elements && !step->has_other_shape; first += width) {
        load(ops, x, &a, first, width);
        load(ops, y, &b, first, width);

        const float typical = root_mean_square(x, width);
        cf_errors_add(ops, &step->errors, x, y,
                      &(cf_bounds){.share = tolerance, .least = tolerance * typical}, first, width, NULL);
    }
}

static size_t count_steps(char **paths, size_t count)
{
    size_t steps = 0;

    for (size_t i = 0; i < count; i++)
        steps += cf_ends_with(paths[i], ".npy");
    return steps;
}

cf_trace_diff cf_diff_traces(cf_scope *scope, const cf_ops *ops, const char *a, const char *b,
                             float tolerance)
{
    size_t count_a, count_b;
    char **const paths = cf_folder_list(scope, a, &count_a);
    char **const others = cf_folder_list(scope, b, &count_b);
    cf_trace_diff diff = {.steps = CF_NEW(scope, cf_trace_step, count_a)};

    for (size_t i = 0; i < count_a; i++) {
        const char *const name = cf_path_name(paths[i]);
        const char *const other = cf_sprintf(scope, "%s/%s", b, name);

        if (!cf_ends_with(name, ".npy") || !cf_path_exists(other))
            continue;

        CF_SCRATCH(scratch, scope);
        cf_trace_step *const step = &diff.steps[diff.count++];
        step->name = cf_sprintf(scope, "%.*s", (int)(strlen(name) - strlen(".npy")), name);
        step->is_layer_output = cf_ends_with(step->name, "-output");
        compare_step(scratch, ops, step, paths[i], other, tolerance);
        if (!diff.parting && (step->has_other_shape || step->errors.beyond > 0))
            diff.parting = step;
    }
    if (diff.count == 0)
        cf_fail(CF_USAGE, "%s and %s have no step in common", a, b);
    diff.unmatched = count_steps(paths, count_a) + count_steps(others, count_b) - 2 * diff.count;
    return diff;
}
