/* §3: the directory, which alone says what the data section holds.
 *   u64 count, u64 pool_off, count records of 56 bytes, and at pool_off the names */
#include "base/text.h"
#include "reference/cmf/parse.h"

enum { SMALL_TENSOR = 32 };

typedef struct {
    cf_parser *p;
    const cmf_file *file;
    cf_range section;
    uint64_t pool;       /* from the section's start */
    uint64_t name_bytes; /* read so far */
} directory;

/* A name is name_len bytes, name_off into the pool, with no terminator. §1.2 has readers refuse bad UTF-8. */
static void read_name(directory *d, cf_tensor *tensor, const uint8_t *record)
{
    cf_report *const r = d->p->report;
    const uint64_t start = d->pool + cf_load_u32(record + CMF_RECORD_NAME);
    const uint64_t size = cf_load_u16(record + CMF_RECORD_NAME_LENGTH);

    tensor->name = "";
    if (!CF_REQUIRE(r, CMF_NAME_IN_POOL, cf_at(tensor->record, "name_off + name_len"), start + size - d->pool,
                    CF_AT_MOST, d->section.size - d->pool))
        return;

    const cf_span name = cf_slice(d->p->bytes, d->section.offset + start, size);
    cf_parser_limit_names(d->p, d->name_bytes += size, d->section.size);
    tensor->name = cf_text_from_bytes(d->p->scope, name);

    const cf_place at = {d->section.offset + start, "name", tensor->name};
    CF_CHECK(r, CMF_NAME_UTF8, at, cf_utf8_prefix(name) == size, "the name is not UTF-8");
    CF_CHECK(r, CMF_NAME_PLAIN, at, size > 0 && !memchr(name.data, 0, size),
             "the name is empty, or holds a NUL");
}

/* §1.2: at most six dimensions. §3: the unused ones are zero (C13). The last in use varies fastest. */
static bool read_shape(const directory *d, cf_tensor *tensor, const uint8_t *record)
{
    cf_report *const r = d->p->report;

    tensor->rank = record[CMF_RECORD_RANK];
    for (size_t i = 0; i < CF_MAX_RANK; i++)
        tensor->dims[i] = cf_load_u32(record + CMF_RECORD_DIMS + 4 * i);
    if (!CF_REQUIRE(r, CMF_TENSOR_NDIM, cf_tensor_field(tensor, CMF_RECORD_RANK, "ndim"), tensor->rank,
                    CF_AT_MOST, CF_MAX_RANK))
        return false;
    for (size_t i = tensor->rank; i < CF_MAX_RANK; i++)
        CF_REQUIRE(r, CMF_TENSOR_SHAPE_TAIL,
                   cf_tensor_field(tensor, CMF_RECORD_DIMS + 4 * i, "a dimension past ndim"), tensor->dims[i],
                   CF_EQUAL_TO, 0);
    cf_tensor_set_matrix(tensor, CF_LAST_DIM_FASTEST);
    CF_CHECK(r, CMF_TENSOR_DEGENERATE, cf_tensor_field(tensor, CMF_RECORD_DIMS, "shape"),
             tensor->rank > 0 && cf_tensor_elements(tensor) > 0, "it is a scalar, or has no elements");
    return true;
}

/* Its name, if a later edition has one for it. */
static const char *later_dtype(cf_scope *scope, uint32_t id)
{
    const cf_dtype *const dtype = cf_dtype_by_id(CF_DTYPES_CMF, id);

    return dtype ? cf_sprintf(scope, " (%s)", dtype->name) : "";
}

/* §1.2: an unknown dtype is refused. §3.2 keeps vectors, and tensors of under 32 elements, in f16 (C3). */
static void check_dtype(const directory *d, const cf_tensor *tensor)
{
    cf_report *const r = d->p->report;
    const cf_dtype *const dtype = tensor->payload.dtype;
    const cf_place at = cf_tensor_field(tensor, CMF_RECORD_DTYPE, "dtype");

    if (!CF_CHECK(r, CMF_TENSOR_DTYPE, at, dtype,
                  "dtype %" PRIu32 "%s is unknown to this spec, and may be newer", tensor->dtype_id,
                  later_dtype(d->p->scope, tensor->dtype_id)) ||
        (tensor->rank != 1 && cf_tensor_elements(tensor) >= SMALL_TENSOR))
        return;
    if (CF_CHECK(r, CMF_TENSOR_SMALL_QUANTISED, at, !dtype->is_quantised,
                 "a 1-D or very small tensor should be f16, but this is %s", dtype->name))
        CF_CHECK(r, CMF_TENSOR_SMALL_FLOAT, at, dtype->id == CMF_F16,
                 "a 1-D or very small tensor is %s, not f16", dtype->name);
}

/* §3:
 *    0  u32 name_off    6  u8 dtype    8  u32 shape[6]                40  u64 nbytes
 *    4  u16 name_len    7  u8 ndim    32  u64 off, within the data    48  u64 hash */
static void read_record(directory *d, cf_tensor *tensor)
{
    cf_report *const r = d->p->report;
    const uint8_t *const record = d->p->bytes.data + tensor->record;
    const cf_range data = d->file->sections[CMF_DATA];
    const cf_range within = {cf_load_u64(record + CMF_RECORD_OFFSET),
                             cf_load_u64(record + CMF_RECORD_NBYTES)};

    read_name(d, tensor, record);
    tensor->dtype_id = record[CMF_RECORD_DTYPE];
    tensor->checksum = cf_load_u64(record + CMF_RECORD_HASH);
    tensor->offset = cf_add(data.offset, within.offset);
    tensor->payload.size = within.size;
    if (read_shape(d, tensor, record)) {
        tensor->payload.dtype = cf_parser_dtype(d->p, tensor->dtype_id);
        check_dtype(d, tensor);
    }
    /* §4, C16: each tensor starts on a multiple of 64. */
    CF_REQUIRE(r, CMF_TENSOR_ALIGNED, cf_tensor_field(tensor, CMF_RECORD_OFFSET, "off"), within.offset,
               CF_MULTIPLE_OF, CMF_TENSOR_ALIGNMENT);
    /* §1.2: it ends within data_len. The data section may itself end past the file, and what is left of it
     * is still worth checking. */
    tensor->is_in_file =
        CF_REQUIRE(r, CMF_TENSOR_BOUNDS, cf_tensor_field(tensor, CMF_RECORD_OFFSET, "off + nbytes"),
                   cf_range_end(within), CF_AT_MOST, data.size) &&
        cf_range_end(cf_tensor_range(tensor)) <= d->p->bytes.size;
}

/* No name is used twice (C10), and feature bit 2 goes with the dtypes that §1.1 gives it (C4). */
static void check_tensor_set(const directory *d, const cf_tensors *tensors)
{
    cf_report *const r = d->p->report;
    const bool has_bit = d->file->features & CMF_FEATURE_QUANT_2F;
    bool needs_bit = false, allows_bit = false;

    for (size_t i = 0; i < tensors->count; i++) {
        const cf_tensor *const tensor = tensors->by_name[i];
        const cf_tensor *const earlier = tensors->by_name[i - (i > 0)];

        needs_bit |= tensor->dtype_id == CMF_VBIT || tensor->dtype_id == CMF_Q8_2F;
        allows_bit |= needs_bit || tensor->dtype_id == CMF_VBIT_RO;
        CF_CHECK(r, CMF_NAME_UNIQUE, cf_tensor_field(tensor, CMF_RECORD_NAME, "name"),
                 tensor == earlier || strcmp(tensor->name, earlier->name) != 0,
                 "records %td and %td have the same name (upstream refuses this; the spec is silent)",
                 earlier - tensors->items, tensor - tensors->items);
    }
    CF_CHECK(r, CMF_FEATURES_QUANT_2F, cmf_features_field(), has_bit || !needs_bit,
             "a tensor is q8_2f or vbit, but feature bit 2 (QUANT_2F) is clear");
    CF_CHECK(r, CMF_FEATURES_QUANT_2F_UNUSED, cmf_features_field(), !has_bit || allows_bit,
             "feature bit 2 (QUANT_2F) is set, but no tensor is q8_2f or vbit");
}

/* Bounds the count before anything is allocated: the records fit the section, and the pool follows them. */
static bool read_head(directory *d, uint64_t *count)
{
    cf_report *const r = d->p->report;
    const uint64_t start = d->section.offset;

    if (!CF_REQUIRE(r, CMF_DIRECTORY_SIZE, cf_at(CMF_ENVELOPE_LENGTH(CMF_DIRECTORY), "dir_len"),
                    d->section.size, CF_AT_LEAST, CMF_DIRECTORY_RECORDS))
        return false;
    *count = cf_load_u64(d->p->bytes.data + start + CMF_DIRECTORY_COUNT);
    d->pool = cf_load_u64(d->p->bytes.data + start + CMF_DIRECTORY_POOL);

    const uint64_t records_end = cf_add(CMF_DIRECTORY_RECORDS, cf_mul(*count, CMF_RECORD_SIZE));
    const cf_place pool_at = cf_at(start + CMF_DIRECTORY_POOL, "pool_off");
    /* Records past the file's end are a fault that no reader can overlook. The rest are the writer's. */
    return CF_REQUIRE(r, CMF_DIRECTORY_IN_FILE, cf_at(start, "the records' end"), cf_add(start, records_end),
                      CF_AT_MOST, d->p->bytes.size) &&
           CF_REQUIRE(r, CMF_DIRECTORY_SIZE, cf_at(start, "16 + 56 * count"), records_end, CF_AT_MOST,
                      d->section.size) &&
           CF_REQUIRE(r, CMF_DIRECTORY_POOL_CLAUSE, pool_at, d->pool, CF_AT_LEAST, records_end) &&
           CF_REQUIRE(r, CMF_DIRECTORY_POOL_CLAUSE, pool_at, d->pool, CF_AT_MOST, d->section.size);
}

/* A directory that is not wholly inside the file was reported with the envelope, and is not read. */
void cmf_read_directory(cf_parser *p, cmf_file *file)
{
    directory d = {.p = p, .file = file, .section = file->sections[CMF_DIRECTORY]};
    uint64_t count;

    if (file->contents[CMF_DIRECTORY].size != d.section.size || !read_head(&d, &count))
        return;
    CF_CHECK(p->report, CMF_DIRECTORY_EMPTY, cmf_in(file, CMF_DIRECTORY, "count"), count > 0,
             "the file holds no tensors");

    cf_tensor *const tensors = cf_parser_add_tensors(p, count);
    for (size_t i = 0; i < count; i++) {
        tensors[i].record = d.section.offset + CMF_DIRECTORY_RECORDS + CMF_RECORD_SIZE * i;
        read_record(&d, &tensors[i]);
    }
    cf_tensors_index(p->scope, &p->container->tensors);
    check_tensor_set(&d, &p->container->tensors);
}
