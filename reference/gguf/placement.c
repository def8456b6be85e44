/* Where the tensors' data lies: gguf_file_t's _padding and tensor_data. The spec asks only that each offset
 * be aligned. ggml loads only what its own writer makes: the list's order, and each tensor padded (G7, G8).
 */
#include "base/file.h"
#include "base/text.h"
#include "reference/codecs/codec.h"
#include "reference/gguf/parse.h"

#define NOT_LOADED ", which is valid, but llama.cpp will not load the file"

static cf_place offset_field(const cf_tensor *tensor)
{
    return cf_tensor_field(tensor, 0, "its offset");
}

static uint64_t padded(const gguf_parser *s, uint64_t offset)
{
    return cf_round_up(offset, s->file->alignment);
}

static uint64_t end_of(const cf_tensor *tensor)
{
    return cf_range_end(cf_tensor_range(tensor));
}

/* A stored offset counts from the start of the data. G17: the sum must not wrap. */
static void locate(const gguf_parser *s, cf_tensor *tensor)
{
    cf_report *const r = s->p->report;
    const cf_span bytes = s->p->bytes;
    const uint64_t stored = tensor->offset;

    tensor->offset = cf_add(s->file->data_offset, stored);
    tensor->is_in_file = end_of(tensor) <= bytes.size;
    if (CF_CHECK(r, GGUF_TENSOR_IN_FILE, offset_field(tensor), end_of(tensor) < UINT64_MAX,
                 "its offset and size reach beyond what 64 bits can count"))
        CF_CHECK(r, GGUF_TENSOR_IN_FILE, offset_field(tensor), tensor->is_in_file,
                 "it ends at byte %" PRIu64 ", but the file has %zu, and is probably cut short",
                 end_of(tensor), bytes.size);
    CF_REQUIRE(r, GGUF_TENSOR_ALIGNED, offset_field(tensor), stored, CF_MULTIPLE_OF, s->file->alignment);
    if (!tensor->is_in_file)
        return;
    tensor->payload.data = bytes.data + tensor->offset;
    tensor->payload.is_decodable = tensor->payload.dtype && tensor->payload.dtype->decode;
}

/* An empty tensor takes no room, yet ggml holds it to its place too. */
static void check_order(const gguf_parser *s)
{
    const cf_tensors *const tensors = &s->p->container->tensors;

    for (size_t i = 0; i < tensors->count; i++) {
        const cf_tensor *const t = &tensors->items[i];
        const uint64_t next = i > 0 ? padded(s, end_of(t - 1)) : s->file->data_offset;
        const bool is_empty = t->payload.dtype && t->payload.size == 0 && (i == 0 || t[-1].payload.dtype);

        CF_CHECK(s->p->report, GGUF_TENSOR_ORDER, offset_field(t),
                 is_empty ? t->offset == next : i == 0 || t->offset >= t[-1].offset,
                 "its data does not follow that of the tensor before it in the list" NOT_LOADED);
    }
}

/* The padding from here to the next multiple of the alignment, as far as the file has it. */
static void check_padding(const gguf_parser *s, uint64_t start)
{
    const uint64_t size = cf_min(padded(s, start), s->p->bytes.size) - start;
    const size_t at = cf_file_first_nonzero(cf_slice(s->p->bytes, start, size));

    CF_CHECK(s->p->report, GGUF_FILE_PADDING, cf_at(start + at, "padding"), at == size,
             "padding must be zero, but bytes %" PRIu64 " to %" PRIu64 " are not", start, start + size - 1);
}

/* G13: only the room that it takes tells which of its two sizes a Q8_1 tensor has. The larger loses nothing.
 */
static void widen_q8_1(const gguf_parser *s, cf_tensor *tensor, uint64_t limit)
{
    cf_payload *const payload = &tensor->payload;
    const uint64_t size = cf_dtype_size(&p64_wide_q8_1, payload->rows, payload->cols);

    if (tensor->dtype_id != p64_wide_q8_1.id || size > limit - tensor->offset)
        return;
    CF_CHECK(s->p->report, GGUF_TENSOR_GAP, offset_field(tensor), padded(s, size) == padded(s, payload->size),
             "its Q8_1 blocks have room for their old 40 bytes, and llama.cpp expects 36");
    payload->dtype = &p64_wide_q8_1;
    payload->size = size;
    payload->is_decodable = p64_wide_q8_1.decode != NULL;
}

/* Gives where the last tensor ends. Unless all sizes are known, what looks like a gap may be a tensor. */
static uint64_t check_spacing(const gguf_parser *s, bool knows_all_sizes)
{
    cf_report *const r = s->p->report;
    size_t count;
    cf_tensor **const sorted = cf_tensors_by_offset(s->p->scope, &s->p->container->tensors, &count);
    uint64_t end = s->at;

    for (size_t i = 0; i < count; i++) {
        cf_tensor *const t = sorted[i];

        widen_q8_1(s, t, i + 1 < count ? sorted[i + 1]->offset : s->p->bytes.size);
        t->is_alias = t->offset < end;
        CF_CHECK(
            r, GGUF_TENSOR_OVERLAP, offset_field(t), !t->is_alias,
            "it shares bytes with another tensor, so its values were not scanned, and llama.cpp will not "
            "load the file");
        if (t->offset >= padded(s, end)) {
            check_padding(s, end);
            CF_CHECK(r, GGUF_TENSOR_GAP, offset_field(t), !knows_all_sizes || t->offset == padded(s, end),
                     "%" PRIu64 " unused bytes lie before its data" NOT_LOADED, t->offset - padded(s, end));
        }
        end = cf_max(end, end_of(t));
    }
    return end;
}

/* G8. */
static void check_end(const gguf_parser *s, uint64_t end)
{
    cf_report *const r = s->p->report;
    const uint64_t size = s->p->bytes.size;
    const cf_place place = cf_at(end, "the file's end");

    check_padding(s, end);
    if (s->p->container->tensors.count == 0)
        CF_CHECK(r, GGUF_FILE_UNPADDED_TABLE, place, size >= padded(s, end),
                 "the file has no tensors, and ends without the padding that would come before them");
    else
        CF_CHECK(r, GGUF_FILE_FINAL_PADDING, place, size >= padded(s, end),
                 "the last tensor lacks %s of padding, which is valid, but ggml will not load the data",
                 cf_counted(s->p->scope, padded(s, end) - size, "byte"));
    CF_CHECK(r, GGUF_FILE_TRAILING, place, size <= padded(s, end),
             "the file goes on for %s after its contents",
             cf_counted(s->p->scope, size - padded(s, end), "byte"));
}

void gguf_place_tensors(const gguf_parser *s)
{
    const cf_tensors *const tensors = &s->p->container->tensors;
    bool are_in_file = true, knows_all_sizes = true;

    s->file->data_offset = padded(s, s->at);
    for (cf_tensor *t = tensors->items; t < tensors->items + tensors->count; t++) {
        locate(s, t);
        are_in_file &= t->is_in_file;
        knows_all_sizes &= t->payload.dtype != NULL;
    }

    const uint64_t end = check_spacing(s, knows_all_sizes && are_in_file);
    if (are_in_file)
        check_order(s);
    if (are_in_file && knows_all_sizes)
        check_end(s, end);
    if (end > s->file->data_offset)
        cf_parser_add_section(s->p, "data", (cf_range){s->file->data_offset, end - s->file->data_offset});
}
