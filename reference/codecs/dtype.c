/* The table of dtypes, and the rules that hold a payload to its shape. A payload that passes them can be
 * decoded without any further check. */
#include "reference/codecs/codec.h"

#include <strings.h>

static const cf_dtype *const table[] = {
    &p64_f32,   &p64_f16,   &p64_bf16,    &p64_q4_0,     &p64_q4_1,     &p64_q5_0,    &p64_q5_1,
    &p64_q8_0,  &p64_q4_k,  &p64_q5_k,    &p64_q6_k,     &p64_q4_k_soa, &p64_ternary, &cmf_f32,
    &cmf_f16,   &cmf_bf16,  &cmf_q8_row,  &cmf_q4_block, &cmf_mix8_4,   &cmf_u8,      &cmf_q4_col,
    &cmf_vbit,  &cmf_q8_2f, &cmf_vbit_ro, &cmf_q4_tiled, &cmf_q1,       &cmf_q1s,     &cmf_q1t,
    &cmf_q4tp,  &cmf_q2tp,  &cmf_u32,     &cmf_u64,      &cmf_blr,      &cmf_q1g,     &cmf_mxfp4,
    &p64_q2_k,  &p64_q3_k,  &p64_q8_k,    &p64_iq4_nl,   &p64_iq4_xs,   &p64_tq1_0,   &p64_tq2_0,
    &p64_mxfp4, &p64_i8,    &p64_i16,     &p64_i32,      &p64_i64,      &p64_f64,
};

const cf_dtype *cf_dtype_at(size_t index)
{
    if (index < CF_COUNT(table))
        return table[index];
    index -= CF_COUNT(table);
    return index < p64_opaque_dtype_count ? &p64_opaque_dtypes[index] : NULL;
}

const cf_dtype *cf_dtype_by_id(cf_dtype_family family, uint32_t id)
{
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++)
        if (dtype->family == family && dtype->id == id)
            break;
    return dtype;
}

const cf_dtype *cf_dtype_by_name(cf_dtype_family family, const char *name)
{
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++)
        if (dtype->family == family && strcasecmp(dtype->name, name) == 0)
            break;
    return dtype;
}

static cf_place in_record(const cf_inspection *inspection, const char *field)
{
    return (cf_place){inspection->record.offset, field, inspection->record.tensor};
}

/* P64 §14, R17: a blob has just the size that its shape and dtype give. */
static bool check_p64(const cf_inspection *in)
{
    cf_payload *const payload = in->payload;

    /* Only the size can tell which of an id's two meanings is meant. */
    const cf_dtype *const other = payload->dtype->id == p64_fp8.id ? &p64_fp8 : &p64_wide_q8_1;
    if (payload->dtype->id == other->id &&
        payload->size == cf_dtype_size(other, payload->rows, payload->cols))
        payload->dtype = other;
    return CF_REQUIRE(in->report, P64_PAYLOAD_SIZE, in_record(in, "blob_size"), payload->size, CF_EQUAL_TO,
                      cf_dtype_size(payload->dtype, payload->rows, payload->cols));
}

bool cf_inspect_size(const cf_inspection *in, uint64_t exact)
{
    return CF_REQUIRE(in->report, CMF_PAYLOAD_SIZE, in_record(in, "nbytes"), in->payload->size, CF_EQUAL_TO,
                      exact);
}

/* CMF §3.2: most quantised layouts are for matrices, and some for rows of whole groups of 32. */
static bool check_cmf_shape(const cf_inspection *in)
{
    const cf_payload *const payload = in->payload;
    const cf_dtype *const dtype = payload->dtype;

    if (dtype->shape == CF_SHAPE_FLAT)
        return true;
    if (!CF_CHECK(in->report, CMF_PAYLOAD_MATRIX, in_record(in, "ndim"), payload->rank == 2,
                  "ndim is %u, but a %s tensor must have 2 dimensions", payload->rank, dtype->name))
        return false;
    return dtype->shape != CF_SHAPE_GROUPS ||
           CF_REQUIRE(in->report, CMF_PAYLOAD_GROUPS, in_record(in, "shape[1]"), payload->cols,
                      CF_MULTIPLE_OF, dtype->block_elements);
}

/* CMF §3.1 and §3.2, C16. Where the size depends on the contents, the fixed part is bounded before it is
 * read. */
static bool check_cmf(const cf_inspection *in)
{
    const cf_payload *const payload = in->payload;
    const cf_dtype *const dtype = payload->dtype;

    if (!CF_CHECK(in->report, CMF_PAYLOAD_RESERVED, in_record(in, "dtype"), dtype->decode != NULL,
                  "dtype %u (%s) is reserved and has no layout, so the tensor cannot be decoded", dtype->id,
                  dtype->name))
        return false;
    CF_CHECK(in->report, CMF_PAYLOAD_NEWER, in_record(in, "dtype"), dtype != &cmf_q2tp,
             "dtype %u (%s) is newer than the spec, and other readers may refuse it", dtype->id, dtype->name);
    if (!check_cmf_shape(in))
        return false;

    const uint64_t size = cf_dtype_size(dtype, payload->rows, payload->cols);
    if (!dtype->inspect)
        return cf_inspect_size(in, size);
    return CF_REQUIRE(in->report, CMF_PAYLOAD_SIZE, in_record(in, "nbytes"), payload->size, CF_AT_LEAST,
                      size) &&
           dtype->inspect(in);
}

void cf_payload_check(cf_scope *scope, cf_report *report, cf_payload *payload, cf_place record,
                      uint64_t offset)
{
    const cf_inspection inspection = {scope, report, payload, record, offset};
    const bool is_sound =
        payload->dtype->family == CF_DTYPES_P64 ? check_p64(&inspection) : check_cmf(&inspection);

    payload->is_decodable = is_sound && payload->dtype->decode;
}

void cf_payload_index(cf_scope *scope, cf_payload *payload)
{
    CF_SCRATCH(findings, scope);

    cf_payload_check(scope, &(cf_report){.scope = findings}, payload, cf_at(CF_NOWHERE, NULL), 0);
}

bool cf_payload_is_scannable(const cf_payload *payload)
{
    const cf_dtype *const dtype = payload->dtype;

    return payload->is_decodable || (dtype && !dtype->decode && dtype->halves && payload->data &&
                                     payload->size == cf_dtype_size(dtype, payload->rows, payload->cols));
}

void cf_payload_require_decodable(const cf_payload *payload, const char *tensor_name)
{
    const cf_dtype *const dtype = payload->dtype;

    if (payload->is_decodable)
        return;
    if (!dtype)
        cf_fail(CF_UNSUPPORTED, "cannot decode %s: its dtype is unknown", tensor_name);
    if (dtype->decode)
        cf_fail(CF_INVALID, "cannot decode %s: its %" PRIu64 " bytes do not fit its shape as %s", tensor_name,
                payload->size, dtype->name);
    if (dtype->family == CF_DTYPES_CMF)
        cf_fail(CF_INVALID, "cannot decode %s: dtype %s is reserved, and has no layout", tensor_name,
                dtype->name);
    cf_fail(CF_UNSUPPORTED, "cannot decode %s: there is no decoder for %s", tensor_name, dtype->name);
}

cf_payload cf_payload_of_floats(const float *values, uint64_t rows, uint64_t cols)
{
    return (cf_payload){.dtype = &cmf_f32,
                        .data = (const uint8_t *)values,
                        .size = rows * cols * sizeof *values,
                        .rows = rows,
                        .cols = cols,
                        .rank = 2,
                        .is_decodable = true};
}
