/* The tensor list. A gguf_tensor_info_t is a name, a u32 rank, that many u64 dimensions, a u32 type and a u64
 * offset. It has no size: that follows from the type and the dimensions. */
#include "base/text.h"
#include "reference/gguf/parse.h"

enum { Q8_1 = 9, FIRST_IMPOSSIBLE_TYPE = 256 };

/* G6, G14. ggml keeps a name in 64 bytes, with its terminator. */
static void check_name(cf_report *r, const cf_tensor *tensor, cf_span name)
{
    const cf_place place = cf_tensor_field(tensor, 0, "the name's length");

    if (CF_REQUIRE(r, GGUF_NAME_LENGTH, place, name.size, CF_AT_MOST, GGUF_MAX_NAME))
        CF_CHECK(r, GGUF_NAME_LONGEST, place, name.size != GGUF_MAX_NAME,
                 "its name has 64 bytes, which is valid, but llama.cpp loads only up to 63");
    CF_CHECK(r, GGUF_NAME_TEXT, cf_tensor_field(tensor, 8, "name"), cf_utf8_prefix(name) == name.size,
             "its name is not UTF-8");
    CF_CHECK(r, GGUF_NAME_PLAIN, cf_tensor_field(tensor, 8, "name"),
             name.size > 0 && !strstr(tensor->name, CF_INNER_NUL), "%s",
             name.size > 0 ? "its name holds a NUL, at which llama.cpp ends it" : "a tensor's name is empty");
}

/* The spec's enum ggml_type gives only ids. The sizes are ggml's (G13), and a row is whole blocks (G10). */
static void size_tensor(const cf_parser *p, cf_tensor *tensor, cf_place place)
{
    cf_report *const r = p->report;
    cf_payload *const payload = &tensor->payload;
    const uint32_t id = tensor->dtype_id;
    const cf_dtype *const dtype = cf_parser_dtype(p, id);

    if (!CF_CHECK(r, GGUF_TENSOR_TYPE, place,
                  dtype || (id > GGUF_LAST_LISTED_DTYPE && id < FIRST_IMPOSSIBLE_TYPE),
                  "its type, %" PRIu32 ", %s", id,
                  id < FIRST_IMPOSSIBLE_TYPE ? "was withdrawn from GGUF" : "is none of GGUF's") ||
        !CF_CHECK(r, GGUF_TENSOR_TYPE_UNKNOWN, place, dtype != NULL,
                  "its type, %" PRIu32
                  ", is newer than this kit or from a fork of llama.cpp, so its size and "
                  "values were not checked",
                  id) ||
        !dtype)
        return;
    CF_CHECK(r, GGUF_TENSOR_TYPE_UNLISTED, place, id <= GGUF_LAST_LISTED_DTYPE && id != Q8_1,
             "its type, %s, %s, and other readers may refuse it", dtype->name,
             id == Q8_1 ? "has had two sizes" : "is newer than the spec");
    if (!CF_CHECK(r, GGUF_TENSOR_BLOCKS, place, payload->cols % dtype->block_elements == 0,
                  "its rows, of %" PRIu64 " values, do not fill whole %s blocks", payload->cols, dtype->name))
        return;
    payload->dtype = dtype;
    payload->size = cf_dtype_size(dtype, payload->rows, payload->cols);
}

static void take_tensor(gguf_parser *s, cf_tensor *tensor)
{
    cf_report *const r = s->p->report;

    tensor->record = s->at;

    const cf_span name = gguf_take_string(s);
    tensor->name = cf_text_from_bytes(s->p->scope, cf_slice(name, 0, cf_min(name.size, GGUF_MAX_KEY)));

    /* G9. Past the ranks that any of our formats has, this is taken to be no tensor list at all. */
    const cf_place rank = {s->at, "n_dimensions", tensor->name};
    tensor->rank = (uint32_t)gguf_take_uint(s, 4);
    CF_REQUIRE(r, GGUF_TENSOR_RANK, rank, tensor->rank, CF_AT_MOST, GGUF_MAX_RANK);
    s->is_lost |= tensor->rank > CF_MAX_RANK;
    for (uint32_t d = 0; d < tensor->rank && !s->is_lost; d++)
        tensor->dims[d] = gguf_take_uint(s, 8);

    const cf_place type = {s->at, "type", tensor->name};
    tensor->dtype_id = (uint32_t)gguf_take_uint(s, 4);
    tensor->offset = gguf_take_uint(s, 8);
    if (s->is_lost)
        return;
    check_name(r, tensor, name);
    cf_tensor_set_matrix(tensor, CF_FIRST_DIM_FASTEST);
    CF_CHECK(r, GGUF_TENSOR_DEGENERATE, rank, tensor->rank > 0 && cf_tensor_elements(tensor) > 0, "it has %s",
             tensor->rank > 0 ? "no elements" : "no dimensions, and is read as one element");
    size_tensor(s->p, tensor, type);
}

void gguf_read_tensor_list(gguf_parser *s, uint64_t count)
{
    cf_tensor *const items = cf_parser_add_tensors(s->p, count);
    cf_tensors *const tensors = &s->p->container->tensors;

    for (size_t i = 0; i < count && !s->is_lost; i++)
        take_tensor(s, &items[i]);
    if (s->is_lost)
        return;
    /* G6: tensors are found by name. */
    cf_tensors_index(s->p->scope, tensors);
    for (size_t i = 1; i < count; i++)
        CF_CHECK(s->p->report, GGUF_TENSOR_UNIQUE, cf_tensor_field(tensors->by_name[i], 8, "name"),
                 strcmp(tensors->by_name[i - 1]->name, tensors->by_name[i]->name) != 0,
                 "an earlier tensor has this name too");
}
