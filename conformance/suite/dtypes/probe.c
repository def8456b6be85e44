#include "conformance/suite/dtypes/probe.h"

#include "base/text.h"
#include "conformance/suite/container/recipe.h"

#include "producer/sample_payload.h"
#include <ctype.h>

cf_probe cf_usual_probe(const cf_dtype *dtype)
{
    /* Eleven groups take q4tp's rungs across every position in a byte, and leave a spare bit. */
    const uint64_t cols = dtype->block_elements == CF_GROUP  ? 11 * CF_GROUP
                          : dtype->block_elements > CF_GROUP ? 3 * dtype->block_elements
                                                             : 67;
    return (cf_probe){dtype, {7, cols}, NULL, 0};
}

void cf_resize_probe(cf_scope *scope, cf_tensor *tensor, int64_t argument)
{
    if (argument > 0)
        cf_sample_extend(scope, &tensor->payload, (uint64_t)argument);
    else
        tensor->payload.size -= (uint64_t)-argument;
}

cf_tensor cf_probe_tensor(cf_scope *scope, const cf_probe *probe, const char *name)
{
    const cf_dtype *const dtype = probe->dtype;
    cf_tensor tensor = {.name = name, .dtype_id = dtype->id};
    cf_random random = {cf_fnv1a(cf_span_of(name)) + dtype->id};

    for (; tensor.rank < CF_PROBE_RANK && probe->dims[tensor.rank]; tensor.rank++)
        tensor.dims[tensor.rank] = probe->dims[tensor.rank];
    cf_tensor_set_matrix(&tensor, CF_LAST_DIM_FASTEST);
    tensor.payload = cf_payload_sample(scope, dtype, tensor.payload.rows, tensor.payload.cols, &random);
    if (probe->change)
        probe->change(scope, &tensor, probe->argument);
    cf_tensor_set_matrix(&tensor, CF_LAST_DIM_FASTEST);
    cf_payload_index(scope, &tensor.payload);
    for (uint32_t i = 0; dtype->family == CF_DTYPES_P64 && i < tensor.rank / 2; i++) {
        const uint64_t slower = tensor.dims[i];

        tensor.dims[i] = tensor.dims[tensor.rank - 1 - i];
        tensor.dims[tensor.rank - 1 - i] = slower;
    }
    return tensor;
}

cf_span cf_put_probes(cf_trial *trial, const cf_tensor *tensors, size_t count)
{
    const cf_dtype *const dtype = count > 0 ? tensors[0].payload.dtype : NULL;
    const char *const recipe = trial->test->format == CF_CMF ? "plain"
                               : dtype == &p64_ternary       ? "small; flags 0x05"
                               : dtype == &p64_q4_k_soa      ? "small; flags 0x09"
                                                             : "small";

    return cf_recipe_build_with(trial, trial->test->format, recipe, tensors, count);
}

static const char *lower_name(cf_scope *scope, const cf_dtype *dtype)
{
    char *const name = cf_sprintf(scope, "%s", dtype->name);

    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return name;
}

const char *cf_dtype_case_id(cf_suite *suite, const char *topic, const cf_dtype *dtype, const char *variant)
{
    return cf_sprintf(suite->scope, "%s/%s/%s/%s", cf_format_names[cf_dtype_format(dtype)], topic,
                      lower_name(suite->scope, dtype), variant);
}

const cf_profile *cf_dtype_profile(cf_suite *suite, const cf_dtype *dtype)
{
    cf_scope *const scope = suite->scope;

    return cf_suite_profile(
        suite,
        cf_sprintf(scope, "%s.dtype.%s", cf_format_names[cf_dtype_format(dtype)], lower_name(scope, dtype)),
        cf_sprintf(scope, "Lists and decodes %s tensors%s.", dtype->name,
                   cf_dtype_is_in_spec(dtype) ? "" : ", which the spec does not ask for"));
}

bool cf_dtype_is_in_spec(const cf_dtype *dtype)
{
    return dtype->decode && dtype != &p64_q4_1 && dtype != &p64_q5_1 && dtype != &p64_q5_k &&
           dtype != &cmf_u8 && dtype != &cmf_q2tp;
}

void cf_add_probe_case(cf_suite *suite, cf_case test, const cf_probe *probe)
{
    test.format = cf_dtype_format(probe->dtype);
    test.data = memcpy(CF_NEW(suite->scope, cf_probe, 1), probe, sizeof *probe);
    cf_suite_add(suite, &test);
}
