#include "fuzz/properties.h"

#include "conformance/formats/format.h"
#include "kernels/ops.h"
#include "reference/gguf/file.h"
#include "reference/p64/file.h"

static cf_ops fast;

/* ISA-L is not instrumented, so the sanitizer is shown both ends of what it reads. */
static uint32_t watched_crc32c(uint32_t crc, const uint8_t *data, size_t size)
{
    const volatile uint8_t *const bytes = data;

    if (size > 0)
        (void)(bytes[0] + bytes[size - 1]);
    return fast.crc32c(crc, data, size);
}

static bool lies_within(const void *start, uint64_t size, cf_span whole)
{
    const uint64_t offset = (uintptr_t)start - (uintptr_t)whole.data;

    return size == 0 || cf_add(offset, size) <= whole.size;
}

/* Decodes only the first and last elements, as a check of bounds. The decoders have a fuzz target of their
 * own. */
static void decode_ends(const cf_tensor *tensor)
{
    const uint64_t count = cf_tensor_elements(tensor);
    float value;

    if (!tensor->payload.is_decodable || count == 0)
        return;
    tensor->payload.dtype->decode(&value, &tensor->payload, 0, 1);
    tensor->payload.dtype->decode(&value, &tensor->payload, count - 1, 1);
}

void fuzz_check_tensors(const cf_tensors *tensors, cf_span bytes)
{
    for (const cf_tensor *tensor = tensors->items; tensor != NULL && tensor < tensors->items + tensors->count;
         tensor++) {
        FUZZ_ASSERT(lies_within(tensor->payload.data, tensor->payload.size, bytes));
        FUZZ_ASSERT(tensor->rank <= CF_MAX_RANK);
        decode_ends(tensor);
    }
}

static void check_cmf(const cf_container *container)
{
    const cmf_file *const file = container->cmf;

    for (size_t i = 0; i < container->tensors.count; i++) {
        const cf_payload *const payload = &container->tensors.items[i].payload;

        FUZZ_ASSERT(lies_within(payload->data, payload->size, file->contents[CMF_DATA]));
    }
    for (size_t i = 0; i < file->mask_count; i++) {
        const cmf_mask *const mask = &file->masks[i];
        const cmf_bits areas[] = {mask->neurons, mask->heads, mask->gates, mask->experts};

        for (size_t k = 0; k < CF_COUNT(areas); k++)
            FUZZ_ASSERT(lies_within(areas[k].data, cmf_bits_size(areas[k]), file->contents[CMF_MASKS]));
    }
}

static cf_span name_table(const cf_container *file)
{
    const uint64_t start = cf_load_u32(file->bytes.data + P64_HEADER_STRINGS);

    return cf_slice(file->bytes, start, cf_load_u32(file->bytes.data + P64_HEADER_MANIFOLD) - start);
}

static void check_p64(const cf_container *file)
{
    for (size_t i = 1; i < file->section_count; i++)
        FUZZ_ASSERT(cf_range_end(file->sections[i - 1].range) <= file->sections[i].range.offset);
    for (size_t i = 0; i < file->tensors.count; i++) {
        const cf_tensor *const tensor = &file->tensors.items[i];

        FUZZ_ASSERT(tensor->rank >= 1 && tensor->rank <= P64_MAX_RANK);
        FUZZ_ASSERT(file->p64->entries[i].layer <= file->p64->hparams.n_layer);
        FUZZ_ASSERT(lies_within(tensor->name, strlen(tensor->name) + 1, name_table(file)));
    }
}

static void check_gguf(const cf_container *file)
{
    const gguf_file *const own = file->gguf;

    for (const gguf_value *value = own->values; value < own->values + own->value_count; value++)
        FUZZ_ASSERT(lies_within(value->items.data, value->items.size, file->bytes));
    for (size_t i = 0; i < file->tensors.count; i++) {
        const cf_tensor *const tensor = &file->tensors.items[i];

        FUZZ_ASSERT(tensor->rank <= GGUF_MAX_RANK);
        FUZZ_ASSERT(tensor->offset >= own->data_offset && tensor->offset % own->alignment == 0);
        FUZZ_ASSERT(cf_range_end(cf_tensor_range(tensor)) <= file->bytes.size);
    }
}

static void (*const format_checks[])(const cf_container *) = {
    [CF_P64] = check_p64, [CF_CMF] = check_cmf, [CF_GGUF] = check_gguf};
CF_ASSERT_ROW_FOR_EACH_FORMAT(format_checks);

static void check_accepted(const cf_container *file)
{
    if (!file->gguf || !file->gguf->is_big_endian) /* whose payloads are swapped copies */
        fuzz_check_tensors(&file->tensors, file->bytes);
    for (size_t i = 0; i < file->section_count; i++)
        FUZZ_ASSERT(file->sections[i].range.size == 0 ||
                    cf_range_end(file->sections[i].range) <= file->bytes.size);
    format_checks[file->format](file);
}

void fuzz_check_container(const cf_container *file, const cf_report *report)
{
    fuzz_note_clauses(report);
    FUZZ_ASSERT(file->is_accepted == (report->totals[CF_ERROR] == 0));
    if (!file->is_accepted)
        for (size_t i = 0; i < file->tensors.count; i++)
            FUZZ_ASSERT(file->tensors.items[i].payload.data == NULL);
    else if (file->shard_count == 0)
        check_accepted(file);
    else
        for (size_t i = 0; i < file->shard_count; i++)
            check_accepted(file->shards[i]);
}

cf_container *fuzz_read_container(cf_scope *scope, cf_format format, cf_span bytes)
{
    cf_report *const report = cf_report_new(scope, "input");
    cf_ops ops = fast = cf_fast_ops(1);

    ops.crc32c = watched_crc32c;
    cf_container *const file =
        cf_container_read(scope, report, format, bytes, &(cf_reading){.ops = &ops, .depth = CF_DEPTH_VERIFY});
    fuzz_check_container(file, report);
    return file;
}

const cmf_file *fuzz_sample_cmf(const fuzz_sample *sample)
{
    return sample->container ? sample->container->cmf : NULL;
}

cf_span fuzz_excerpt(cf_scope *scope, const fuzz_sample *sample)
{
    const cf_ops ops = cf_fast_ops(1);

    if (!sample->container || !sample->container->is_accepted)
        return (cf_span){0};

    const size_t all = sample->container->tensors.count;
    const size_t count = cf_min(all, 2);
    const cf_remake excerpt =
        cf_remake_of(scope, sample->container, cf_fnv1a(sample->bytes) % (all - count + 1), count);
    return cf_remake_bytes(scope, &ops, &excerpt);
}
