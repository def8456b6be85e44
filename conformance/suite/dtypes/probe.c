#include "conformance/suite/dtypes/probe.h"

#include "base/text.h"
#include "conformance/formats/format.h"

#include "conformance/suite/tensors.h"
#include "producer/sample_payload.h"
#include <ctype.h>

cf_format cf_dtype_format(const cf_dtype *dtype)
{
    cf_format format = 0;

    while (cf_format_row_of(format)->dtypes != dtype->family)
        format++;
    return format;
}

cf_probe cf_usual_probe(const cf_dtype *dtype)
{
    if (dtype == &cmf_blr) /* room for a rank of 24 */
        return (cf_probe){dtype, {27, 88}, NULL, 0};

    /* Eleven groups take q4tp's rungs across every position in a byte, and leave a spare bit. */
    const uint64_t cols = dtype->block_elements == CF_GROUP  ? 11 * CF_GROUP
                          : dtype->block_elements > CF_GROUP ? 3 * dtype->block_elements
                                                             : 67;
    return (cf_probe){dtype, {7, cols}, NULL, 0};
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
    if (probe->change) {
        cf_sample_extend(scope, &tensor.payload, CF_PROBE_ROOM);
        tensor.payload.size -= CF_PROBE_ROOM;
        probe->change(&tensor, probe->argument);
    }
    cf_tensor_set_matrix(&tensor, CF_LAST_DIM_FASTEST);
    cf_payload_index(scope, &tensor.payload);
    if (cf_suite_format_of(cf_dtype_format(dtype))->dim_order == CF_FIRST_DIM_FASTEST)
        cf_reverse_dims(&tensor);
    return tensor;
}

void cf_put_probes(cf_trial *trial, const cf_tensor *tensors, size_t count)
{
    cf_draft *const draft = cf_draft_new(trial);

    cf_draft_follow(draft, draft->row->probe_base);
    if (count > 0 && draft->row->admit_dtype)
        draft->row->admit_dtype(draft, tensors[0].payload.dtype);
    for (size_t i = 0; i < count; i++)
        cf_draft_add(draft, tensors[i].name, "f16", "1")->tensor = tensors[i];
    cf_draft_finish(draft);
}

const char *cf_dtype_lower_name(cf_scope *scope, const cf_dtype *dtype)
{
    char *const name = cf_sprintf(scope, "%s", dtype->name);

    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return name;
}

const char *cf_dtype_case_id(cf_suite *suite, cf_format format, const char *topic, const cf_dtype *dtype,
                             const char *variant)
{
    return cf_sprintf(suite->scope, "%s/%s/%s/%s", cf_format_names[format], topic,
                      cf_dtype_lower_name(suite->scope, dtype), variant);
}

const cf_profile *cf_dtype_profile(cf_suite *suite, cf_format format, const cf_dtype *dtype)
{
    cf_scope *const scope = suite->scope;

    return cf_suite_profile(
        suite, cf_sprintf(scope, "%s.dtype.%s", cf_format_names[format], cf_dtype_lower_name(scope, dtype)),
        cf_sprintf(scope, "%s %s tensors%s.", format == CF_GGUF ? "Decodes" : "Lists and decodes",
                   dtype->name,
                   cf_format_lists_dtype(format, dtype) ? "" : ", which the spec does not ask for"));
}

bool cf_dtype_is_in_spec(const cf_dtype *dtype)
{
    return cf_format_lists_dtype(cf_dtype_format(dtype), dtype);
}

static void build(cf_trial *trial)
{
    const cf_tensor tensor = cf_probe_tensor(trial->scope, trial->test->data, CF_PROBE_NAME);

    cf_put_probes(trial, &tensor, 1);
}

void cf_add_probe_case(cf_suite *suite, cf_case test, const cf_probe *probe)
{
    test.edition = cf_edition_of_dtype(test.format, probe->dtype->id);
    test.build = test.build ? test.build : build;
    test.data = CF_COPY(suite->scope, probe);
    cf_suite_add(suite, &test);
}
