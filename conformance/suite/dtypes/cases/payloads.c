/* Payloads against their dtypes, asked as `open`. Neither spec tells a reader to look for these faults when
 * it opens a file, so only their valid twins are scored; but no reader may crash on one. */
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/dtypes/changes.h"

/* An argument that names a row, or an entry, and a value for it. */
enum { FIRST, MIDDLE, LAST };
#define AT(place, value) ((int64_t)(value)*4 + (place))

static uint64_t chosen(int64_t argument, uint64_t count)
{
    return (uint64_t)(argument & 3) * (count - 1) / 2;
}

static int64_t value_of(int64_t argument)
{
    return (argument - (argument & 3)) / 4;
}

static uint8_t *after_blocks(const cf_tensor *tensor)
{
    return cf_probe_bytes(tensor) + cf_blocks_size(&tensor->payload);
}

static void add_dimension(cf_tensor *tensor, int64_t argument)
{
    (void)argument;
    memmove(tensor->dims + 1, tensor->dims, tensor->rank++ * sizeof *tensor->dims);
    tensor->dims[0] = 1;
}

/* Puts a dimension of 3 in this place, after ones as needed. The payload stays the size of one slice. */
static void add_slices(cf_tensor *tensor, int64_t place)
{
    if (place == 0)
        add_dimension(tensor, 0);
    while (tensor->rank <= place)
        tensor->dims[tensor->rank++] = 1;
    tensor->dims[place] = 3;
}

static void lengthen_dimension(cf_tensor *tensor, int64_t place)
{
    tensor->dims[place] += 7;
}

static void halve_rows(cf_tensor *tensor, int64_t argument)
{
    (void)argument;
    tensor->dims[0] *= 2;
    tensor->dims[1] /= 2;
}

/* Enlarges a shape of 64 elements, so that arithmetic of that many bits still counts 64. */
static void wrap_shape(cf_tensor *tensor, int64_t bits)
{
    if (bits == 32) {
        tensor->dims[0] += ((uint64_t)1 << 32) / tensor->dims[1];
        return;
    }
    /* 2^64 - 1 = (2^32 - 1) * 641 * 6700417: its square wraps to 1. */
    const uint64_t dims[] = {UINT32_MAX, 641 * UINT64_C(64), 6700417, UINT32_MAX, 641, 6700417};
    memcpy(tensor->dims, dims, sizeof dims);
    tensor->rank = CF_COUNT(dims);
}

static void flatten(cf_tensor *tensor, int64_t rank)
{
    tensor->dims[0] = rank > 0 ? tensor->dims[0] * tensor->dims[1] : 0;
    tensor->dims[1] = 0;
    tensor->rank = (uint32_t)rank;
}

static void set_both_dimensions(cf_tensor *tensor, int64_t length)
{
    tensor->dims[0] = tensor->dims[1] = (uint64_t)length;
}

/* A square of 2^16 or 2^31 takes no bytes, in arithmetic that wraps. */
static void set_both_without_bytes(cf_tensor *tensor, int64_t length)
{
    set_both_dimensions(tensor, length);
    tensor->payload.size = 0;
}

static void set_dtype(cf_tensor *tensor, int64_t id)
{
    tensor->dtype_id = (uint32_t)id;
}

static void set_size(cf_tensor *tensor, int64_t size)
{
    tensor->payload.size = (uint64_t)size;
}

/* The size, and vbit_ro's offsets, are made to agree with the new width. */
static void set_width(cf_tensor *tensor, int64_t argument)
{
    const cf_payload *const payload = &tensor->payload;
    const uint64_t row = chosen(argument, payload->rows);
    const uint64_t offsets = payload->row_starts[0] - 4 * (payload->rows + 1);
    const int64_t growth = (value_of(argument) - payload->data[row]) * (int64_t)payload->cols / 8;

    cf_resize_probe(tensor, growth);
    cf_probe_bytes(tensor)[row] = (uint8_t)value_of(argument);
    for (uint64_t later = row + 1; payload->dtype == &cmf_vbit_ro && later <= payload->rows; later++) {
        uint8_t *const at = cf_probe_bytes(tensor) + offsets + 4 * later;
        cf_store_u32(at, (uint32_t)(cf_load_u32(at) + growth));
    }
}

/* Adds to an entry of the table of rows + 1 words that vbit_ro and q1t have. */
static void move_pointer(cf_tensor *tensor, int64_t argument)
{
    const cf_payload *const payload = &tensor->payload;
    const uint64_t count = payload->rows + 1;
    const uint64_t end = cf_dtype_size(payload->dtype, payload->rows, payload->cols);
    uint8_t *const at = cf_probe_bytes(tensor) + end - 4 * (count - chosen(argument, count));

    cf_store_u32(at, (uint32_t)(cf_load_u32(at) + value_of(argument)));
}

/* The second row has no outliers, so its end is its start. */
static void lower_second_row_end(cf_tensor *tensor, int64_t argument)
{
    (void)argument;
    cf_store_u32(after_blocks(tensor) + 8, cf_load_u32(after_blocks(tensor) + 4) - 1);
}

static void add_to_count(cf_tensor *tensor, int64_t more)
{
    cf_store_u32(after_blocks(tensor), (uint32_t)(cf_load_u32(after_blocks(tensor)) + more));
}

/* The chosen entry of an overlay, and the size of each. */
static uint8_t *outlier(const cf_tensor *tensor, int64_t argument, size_t *size)
{
    const cf_payload *const payload = &tensor->payload;
    const uint64_t start = cf_dtype_size(payload->dtype, payload->rows, payload->cols);

    *size = payload->dtype == &cmf_q1s ? CF_Q1S_ENTRY : CF_Q1T_ENTRY;
    return cf_probe_bytes(tensor) + start + chosen(argument, (payload->size - start) / *size) * *size;
}

/* Puts an outlier that far past the last element of the tensor (q1s) or of its row (q1t). */
static void misplace_outlier(cf_tensor *tensor, int64_t argument)
{
    const uint64_t end =
        tensor->payload.dtype == &cmf_q1s ? cf_tensor_elements(tensor) : tensor->payload.cols;
    const uint64_t index = end - 1 + (uint64_t)value_of(argument);
    size_t size;
    uint8_t *const entry = outlier(tensor, argument, &size);

    memcpy(entry, &index, size - 2);
}

/* Gives the first outlier the index of the second, plus the argument. */
static void disorder_outliers(cf_tensor *tensor, int64_t more)
{
    size_t size;
    uint8_t *const entry = outlier(tensor, FIRST, &size);

    cf_store_u16(entry, (uint16_t)(cf_load_u16(entry + size) + more));
}

/* Sets a byte of ternary digits, or the first code byte of a q1t tile; for LAST, its last. */
static void set_digits(cf_tensor *tensor, int64_t argument)
{
    const cf_payload *const payload = &tensor->payload;
    const uint64_t first = payload->dtype == &cmf_q1t ? 2 : CF_TERNARY_DIGITS_AT;
    const uint64_t block = chosen(argument, cf_blocks_size(payload) / payload->dtype->block_bytes);
    const uint64_t within = payload->dtype == &cmf_q1t && (argument & 3) == LAST ? 6 : 0;

    cf_probe_bytes(tensor)[first + block * payload->dtype->block_bytes + within] =
        (uint8_t)value_of(argument);
}

/* Sets bits of the last byte of a row's rungs. */
static void set_rung_bits(cf_tensor *tensor, int64_t argument)
{
    const uint64_t row = chosen(argument, tensor->payload.rows);

    cf_probe_bytes(tensor)[cf_rungs_at(&tensor->payload, row + 1) - 1] |= (uint8_t)value_of(argument);
}

/* The last of the payload's 16-bit floats becomes infinite, or (if the argument is 1) NaN. */
static void spoil_last_half(cf_tensor *tensor, int64_t is_nan)
{
    const cf_halves halves = tensor->payload.dtype->halves(&tensor->payload, 0, cf_tensor_elements(tensor));
    const cf_half_run *const run = &halves.runs[halves.runs[1].count > 0];

    cf_store_u16(cf_probe_bytes(tensor) + cf_half_at(run, run->count * run->width - 1),
                 (uint16_t)((run->kind == CF_HALF_UPPER ? 0x7f80 : 0x7c00) + is_nan));
}

static void spoil_idle_tile(cf_tensor *tensor, int64_t argument)
{
    (void)argument;
    memset(cf_probe_bytes(tensor), 0, tensor->payload.dtype->block_bytes);
    cf_store_u16(cf_probe_bytes(tensor), 0x7c00);
}

/* All but so many bytes become zero. */
static void zero_bytes(cf_tensor *tensor, int64_t kept)
{
    memset(cf_probe_bytes(tensor), 0, tensor->payload.size - (uint64_t)kept);
}

static void clear_dimension(cf_tensor *tensor, int64_t which)
{
    if (tensor->payload.dtype == &cmf_q1t) /* or its codes would be read as row pointers, a second fault */
        zero_bytes(tensor, 0);
    tensor->dims[which] = 0;
}

/* The argument is the byte's offset times 256, plus its new value. */
static void set_head_byte(cf_tensor *tensor, int64_t argument)
{
    cf_probe_bytes(tensor)[argument / 256] = (uint8_t)argument;
}

static void keep_one_path(cf_tensor *tensor, int64_t rank)
{
    cf_payload *const payload = &tensor->payload;

    cf_blr_store_head(cf_probe_bytes(tensor), payload, (uint32_t)rank, 1);
    payload->size = cf_blr_size(payload->rows, payload->cols, (uint64_t)rank, 1);
}

static void set_last_byte(cf_tensor *tensor, int64_t value)
{
    cf_probe_bytes(tensor)[tensor->payload.size - 1] = (uint8_t)value;
}

typedef struct {
    const char *variant, *description;
    cf_clause_id clause;
    const char *twin; /* a variant of the same dtype; NULL if the case is valid */
    cf_probe probe;   /* without dims, it has the usual ones */
} row;

#define VALID NULL
#define EXACT "exact"
#define CHANGED(dtype, change, argument)                                                                     \
    {                                                                                                        \
        &(dtype), {0}, change, argument                                                                      \
    }
#define THRICE(variant, description, clause, twin, dtype, change, value)                                     \
    {variant "-first", "at the start, " description, clause, twin,                                           \
     CHANGED(dtype, change, AT(FIRST, value))},                                                              \
        {variant "-middle", "in the middle, " description, clause, twin,                                     \
         CHANGED(dtype, change, AT(MIDDLE, value))},                                                         \
    {                                                                                                        \
        variant "-last", "at the end, " description, clause, twin, CHANGED(dtype, change, AT(LAST, value))   \
    }

/* clang-format off */
static const row rows[] = {
    {"shape-wraps-32", "the element count fits the size only modulo 2^32", P64_PAYLOAD_SIZE, EXACT,
     {&p64_f16, {2, 32}, wrap_shape, 32}},
    {"shape-wraps-32", "the element count fits the size only modulo 2^32", CMF_PAYLOAD_SIZE, EXACT,
     {&cmf_f16, {2, 32}, wrap_shape, 32}},
    {"shape-wraps-64", "the element count fits the size only modulo 2^64", CMF_PAYLOAD_SIZE, EXACT,
     {&cmf_f16, {2, 32}, wrap_shape, 64}},
    {"fp8", "dtype 40 has a byte to a weight, as P64's upstream means it", P64_PAYLOAD_SIZE, VALID,
     {&p64_fp8, {3, 64}, NULL, 0}},
    {"as-mix8_4", "the dtype is the reserved id 5", CMF_PAYLOAD_RESERVED, EXACT, CHANGED(cmf_q8_row, set_dtype, 5)},
    {"as-q4_col", "the dtype is the reserved id 7", CMF_PAYLOAD_RESERVED, EXACT, CHANGED(cmf_q4_block, set_dtype, 7)},

    {"width-2", "a row has 2 bits to a weight", CMF_VBIT_WIDTH, EXACT, CHANGED(cmf_vbit, set_width, AT(FIRST, 2))},
    {"width-9", "a row has 9 bits to a weight", CMF_VBIT_WIDTH, EXACT, CHANGED(cmf_vbit, set_width, AT(MIDDLE, 9))},
    {"width-0", "a row has no bits to a weight", CMF_VBIT_WIDTH, EXACT, CHANGED(cmf_vbit, set_width, AT(LAST, 0))},
    THRICE("width-7", "a row has 7 bits to a weight", CMF_VBIT_WIDTH, EXACT, cmf_vbit_ro, set_width, 7),
    {"no-codes", "the payload ends with its scales", CMF_PAYLOAD_SIZE, EXACT, {&cmf_vbit, {2, 32}, set_size, 6}},
    {"cut-in-widths", "the payload ends among the rows' widths", CMF_PAYLOAD_SIZE, EXACT, CHANGED(cmf_vbit, set_size, 3)},
    THRICE("offset-off-by-1", "a row's offset is one too high", CMF_VBIT_OFFSETS, EXACT, cmf_vbit_ro, move_pointer, 1),
    {"offset-too-low", "a row's offset is one too low", CMF_VBIT_OFFSETS, EXACT,
     CHANGED(cmf_vbit_ro, move_pointer, AT(MIDDLE, -1))},
    {"offset-huge", "a row's offset is 2^31 too high", CMF_VBIT_OFFSETS, EXACT,
     CHANGED(cmf_vbit_ro, move_pointer, AT(MIDDLE, 0x80000000))},

    {"no-outliers", "the overlay is empty", CMF_PAYLOAD_SIZE, VALID, CHANGED(cmf_q1s, cf_drop_outliers, 0)},
    {"cut-in-count", "the payload ends inside its count of outliers", CMF_PAYLOAD_SIZE, "no-outliers",
     {&cmf_q1s, {2, 32}, set_size, 15}},
    {"count-too-high", "one outlier more is counted than stored", CMF_PAYLOAD_SIZE, EXACT, CHANGED(cmf_q1s, add_to_count, 1)},
    {"count-wraps-32", "the outliers fit the size only modulo 2^32", CMF_PAYLOAD_SIZE, EXACT,
     CHANGED(cmf_q1s, add_to_count, 0x80000000)},
    THRICE("index-past-end", "an outlier lies just past the tensor", CMF_Q1S_INDEX, EXACT, cmf_q1s, misplace_outlier, 1),
    {"index-huge", "an outlier lies 2^31 past the tensor", CMF_Q1S_INDEX, EXACT,
     CHANGED(cmf_q1s, misplace_outlier, AT(LAST, 0x80000000))},
    {"outlier-repeated", "two outliers are of one element", CMF_OVERLAY_ORDER, EXACT, CHANGED(cmf_q1s, disorder_outliers, 0)},
    {"outliers-unsorted", "two outliers are out of order", CMF_OVERLAY_ORDER, EXACT, CHANGED(cmf_q1s, disorder_outliers, 1)},
    {"outliers-adjacent", "two outliers are neighbours", CMF_OVERLAY_ORDER, VALID, CHANGED(cmf_q1s, disorder_outliers, -1)},

    {"no-outliers", "the overlay is empty", CMF_PAYLOAD_SIZE, VALID, CHANGED(cmf_q1t, cf_drop_outliers, 0)},
    {"cut-in-pointers", "the payload ends inside its row pointers", CMF_PAYLOAD_SIZE, "no-outliers",
     {&cmf_q1t, {2, 32}, set_size, 29}},
    {"count-wraps-32", "the outliers fit the size only modulo 2^32", CMF_PAYLOAD_SIZE, EXACT,
     CHANGED(cmf_q1t, move_pointer, AT(LAST, 0x40000000))},
    {"pointer-starts-at-1", "the first row pointer is 1", CMF_Q1T_POINTERS, EXACT, CHANGED(cmf_q1t, move_pointer, AT(FIRST, 1))},
    {"pointer-falls", "a row ends one entry before it starts", CMF_Q1T_POINTERS, EXACT, CHANGED(cmf_q1t, lower_second_row_end, 0)},
    {"pointer-huge", "a row in the middle ends far past the payload", CMF_Q1T_POINTERS, EXACT,
     CHANGED(cmf_q1t, move_pointer, AT(MIDDLE, 0x80000000))},
    THRICE("column-past-end", "an outlier lies just past its row", CMF_Q1T_COLUMN, EXACT, cmf_q1t, misplace_outlier, 1),
    {"outlier-repeated", "two outliers are of one element", CMF_OVERLAY_ORDER, EXACT, CHANGED(cmf_q1t, disorder_outliers, 0)},
    {"outliers-unsorted", "two outliers are out of order", CMF_OVERLAY_ORDER, EXACT, CHANGED(cmf_q1t, disorder_outliers, 1)},
    {"outliers-adjacent", "two outliers are neighbours", CMF_OVERLAY_ORDER, VALID, CHANGED(cmf_q1t, disorder_outliers, -1)},
    {"width-65504", "rows have the last length that fits a u16", CMF_Q1T_WIDTH_FITS, VALID, {&cmf_q1t, {1, 65504}, NULL, 0}},
    {"width-65536", "rows are 65536 long", CMF_Q1T_WIDTH_FITS, "width-65504", {&cmf_q1t, {1, 65536}, NULL, 0}},
    {"width-65568", "rows are too long for a u16 to name each column", CMF_Q1T_WIDTH, "width-65504",
     {&cmf_q1t, {1, 65568}, cf_drop_outliers, 0}},
    {"idle-scale-infinite", "a tile of zeros has an infinite scale", FILE_VALUES_FINITE, EXACT,
     CHANGED(cmf_q1t, spoil_idle_tile, 0)},
    {"byte-242", "a code byte has five digits of 2", CMF_Q1T_BYTE, VALID, CHANGED(cmf_q1t, set_digits, AT(MIDDLE, 242))},
    {"byte-243", "a code byte is 243", CMF_Q1T_BYTE, "byte-242", CHANGED(cmf_q1t, set_digits, AT(MIDDLE, 243))},
    {"byte-255", "the first code byte is 255", CMF_Q1T_BYTE, "byte-242", CHANGED(cmf_q1t, set_digits, AT(FIRST, 255))},
    {"seventh-byte-8", "a tile's last byte has two digits of 2", CMF_Q1T_BYTE, VALID, CHANGED(cmf_q1t, set_digits, AT(LAST, 8))},
    {"seventh-byte-9", "a tile's last byte has a third digit", CMF_Q1T_BYTE, "seventh-byte-8", CHANGED(cmf_q1t, set_digits, AT(LAST, 9))},

    {"last-rung-bit", "the top bit of a row's last rung is set", CMF_LADDER_SPARE, VALID, CHANGED(cmf_q4tp, set_rung_bits, AT(LAST, 0x40))},
    THRICE("spare-bit", "the bit after a row's last rung is set", CMF_LADDER_SPARE, "last-rung-bit", cmf_q4tp, set_rung_bits, 0x80),
    {"ladder-high", "ladders climb from 2^93 to 2^124, which is finite", FILE_VALUES_FINITE, VALID,
     CHANGED(cmf_q4tp, cf_set_ladders, CF_LADDER_BITS(0x55d0, 0x3c00))},
    {"ladder-overflows", "ladders climb from 2^100 past the largest f32", FILE_VALUES_FINITE, "ladder-high",
     CHANGED(cmf_q4tp, cf_set_ladders, CF_LADDER_BITS(0x5640, 0x3c00))},

    {"byte-242", "a byte has five digits of 2", P64_TERNARY_BYTE, VALID, CHANGED(p64_ternary, set_digits, AT(MIDDLE, 242))},
    THRICE("byte-243", "a byte of digits is 243", P64_TERNARY_BYTE, "byte-242", p64_ternary, set_digits, 243),
    {"spare-digit-0", "the last byte has four digits of 2, for four elements", P64_TERNARY_SPARE, VALID,
     CHANGED(p64_ternary, set_digits, AT(LAST, 80))},
    {"spare-digit-1", "the last byte has a fifth digit, for four elements", P64_TERNARY_SPARE, "spare-digit-0",
     CHANGED(p64_ternary, set_digits, AT(LAST, 81))},

    {"one-path", "there is one path", CMF_BLR_HEAD, VALID, CHANGED(cmf_blr, keep_one_path, 24)},
    {"version-2", "the head is of version 2", CMF_BLR_HEAD, EXACT, CHANGED(cmf_blr, set_head_byte, 0x102)},
    {"no-paths", "there are no paths", CMF_BLR_HEAD, EXACT, CHANGED(cmf_blr, set_head_byte, 0x200)},
    {"three-paths", "there are three paths", CMF_BLR_HEAD, EXACT, CHANGED(cmf_blr, set_head_byte, 0x203)},
    {"rank-0", "the rank is 0", CMF_BLR_HEAD, EXACT, CHANGED(cmf_blr, set_head_byte, 0x400)},
    {"rank-20", "the rank is not a multiple of 8", CMF_BLR_HEAD, "one-path", CHANGED(cmf_blr, keep_one_path, 20)},
    {"rank-32", "the rank is above the number of rows", CMF_BLR_HEAD, "one-path", CHANGED(cmf_blr, keep_one_path, 32)},
    {"other-rows", "the head counts other rows than the shape", CMF_BLR_HEAD, EXACT, CHANGED(cmf_blr, set_head_byte, 0x81c)},

    {"scale-252", "the last scale is 2^125", FILE_VALUES_FINITE, VALID, CHANGED(cmf_mxfp4, set_last_byte, 252)},
    {"scale-253", "the last scale is 2^126, so that values overflow", FILE_VALUES_FINITE, "scale-252", CHANGED(cmf_mxfp4, set_last_byte, 253)},
    {"scale-255", "the last scale is NaN", FILE_VALUES_FINITE, "scale-252", CHANGED(cmf_mxfp4, set_last_byte, 255)},

    {"all-zero", "a matrix is all zero", FILE_VALUES_DEAD, VALID, CHANGED(p64_q8_0, zero_bytes, 0)},
    {"all-zero", "a matrix is all zero", FILE_VALUES_DEAD, VALID, CHANGED(cmf_f16, zero_bytes, 0)},
    {"all-zero-but-one", "only the last value of a matrix is not zero", FILE_VALUES_DEAD, VALID, CHANGED(cmf_f16, zero_bytes, 2)},
};
/* clang-format on */

static void add(cf_suite *suite, const row *r)
{
    const cf_dtype *const dtype = r->probe.dtype;
    const cf_format format = cf_dtype_format(dtype);
    cf_probe probe = r->probe;

    if (!probe.dims[0])
        memcpy(probe.dims, cf_usual_probe(dtype).dims, sizeof probe.dims);
    /* To a P64 reader, every payload is opaque. A CMF reader must reject a dtype that it lacks. */
    cf_add_probe_case(
        suite,
        (cf_case){.id = cf_dtype_case_id(suite, format, "payload", dtype, r->variant),
                  .description =
                      cf_sprintf(suite->scope, "in a tensor of %s, %s", dtype->name, r->description),
                  .format = format,
                  .op = &cf_operation_open,
                  .profile = dtype->family == CF_DTYPES_CMF ? cf_dtype_profile(suite, format, dtype) : NULL,
                  CF_CLAUSES(r->clause),
                  .expect = r->twin || dtype == &cmf_q2tp ? CF_EXPECT_EITHER : CF_EXPECT_ACCEPT,
                  .twin_id = r->twin && dtype != &cmf_q2tp
                                 ? cf_dtype_case_id(suite, format, "payload", dtype, r->twin)
                                 : NULL},
        &probe);
}

static void add_sizes(cf_suite *suite, const cf_dtype *dtype)
{
    const cf_clause_id clause = cf_suite_format_of(cf_dtype_format(dtype))->clauses.payload_size;
    const cf_clause_id shown = dtype == &cmf_q2tp ? CMF_PAYLOAD_NEWER
                               : dtype->decode    ? clause
                                                  : FILE_VALUES_UNSCANNED;

    add(suite, &(row){EXACT, "the payload has the right size", shown, VALID, CHANGED(*dtype, NULL, 0)});
    add(suite, &(row){"short", "the payload is one byte short", clause, EXACT,
                      CHANGED(*dtype, cf_resize_probe, -1)});
    add(suite,
        &(row){"long", "the payload is one byte long", clause, EXACT, CHANGED(*dtype, cf_resize_probe, 1)});
}

/* A reader that lets these in may index, divide or allocate by them when it decodes. */
static void add_wild_shapes(cf_suite *suite, const cf_dtype *dtype)
{
    const cf_clause_id clause = cf_suite_format_of(cf_dtype_format(dtype))->clauses.payload_size;
    const row wild[] = {
        {"square-2p31", "the shape is [2^31, 2^31]", clause, EXACT,
         CHANGED(*dtype, set_both_dimensions, INT64_C(1) << 31)},
        {"square-2p31-empty", "the shape is [2^31, 2^31], with no bytes", clause, EXACT,
         CHANGED(*dtype, set_both_without_bytes, INT64_C(1) << 31)},
        {"no-rows", "there are bytes, but no rows", clause, EXACT, CHANGED(*dtype, clear_dimension, 0)},
        {"no-columns", "there are bytes, but no columns", clause, EXACT, CHANGED(*dtype, clear_dimension, 1)},
        {"no-bytes", "the payload has no bytes", clause, EXACT, CHANGED(*dtype, set_size, 0)},
    };

    for (size_t i = 0; dtype->decode && i < CF_COUNT(wild); i++)
        add(suite, &wild[i]);
    for (int64_t place = 0; dtype->decode && dtype->shape != CF_SHAPE_GROUPS && place < 2; place++)
        add(suite, &(row){place ? "second-longer" : "first-longer",
                          "a dimension is seven more than the payload holds", clause, EXACT,
                          CHANGED(*dtype, lengthen_dimension, place)});
    for (int64_t place = 0; dtype->decode && dtype->shape <= CF_SHAPE_ROWS && place < 4;
         place += place ? 1 : 2)
        add(suite, &(row){cf_sprintf(suite->scope, "one-slice-%" PRId64, place),
                          "the payload holds one of a higher dimension's three slices", clause, EXACT,
                          CHANGED(*dtype, add_slices, place)});
    /* Only where the size is a plain product: a decoder that went ahead regardless would write 16 GiB. */
    if (dtype->decode && !dtype->is_quantised)
        add(suite, &(row){"square-2p16-empty", "the shape is [2^16, 2^16], with no bytes", clause, EXACT,
                          CHANGED(*dtype, set_both_without_bytes, 1 << 16)});
}

static void add_shapes(cf_suite *suite, const cf_dtype *dtype)
{
    const row ranks[] = {
        {"three-dimensions", "there are three dimensions", CMF_PAYLOAD_MATRIX, EXACT,
         CHANGED(*dtype, add_dimension, 0)},
        {"one-dimension", "there is one dimension", CMF_PAYLOAD_MATRIX, EXACT, CHANGED(*dtype, flatten, 1)},
        {"no-dimensions", "there are no dimensions", CMF_PAYLOAD_MATRIX, EXACT, CHANGED(*dtype, flatten, 0)},
    };

    for (size_t i = 0;
         (dtype->shape == CF_SHAPE_MATRIX || dtype->shape == CF_SHAPE_GROUPS) && i < CF_COUNT(ranks); i++)
        add(suite, &ranks[i]);
    if (dtype->shape == CF_SHAPE_GROUPS)
        add(suite, &(row){"half-a-group", "each row ends in half a group", CMF_PAYLOAD_GROUPS, EXACT,
                          CHANGED(*dtype, halve_rows, 0)});
}

void cf_family_payloads(cf_suite *suite)
{
    const cf_dtype *dtype;

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        add(suite, &rows[i]);
    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (dtype->family == CF_DTYPES_CMF && !dtype->decode)
            continue;
        add_sizes(suite, dtype);
        add_shapes(suite, dtype);
        if (dtype != &cmf_blr) /* whose head repeats its shape */
            add_wild_shapes(suite, dtype);
        if (dtype->halves && !dtype->find_wild_scales)
            add(suite, &(row){"not-finite", "the last scale or value is not finite", FILE_VALUES_FINITE,
                              EXACT, CHANGED(*dtype, spoil_last_half, dtype->id % 2)});
    }
}
