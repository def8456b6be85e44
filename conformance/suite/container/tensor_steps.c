/* Steps that change which tensors the plan has. */
#include "base/text.h"
#include "conformance/formats/format.h"
#include "producer/sample_payload.h"

cf_draft_tensor *cf_draft_picked(cf_draft *draft)
{
    if (draft->picked >= draft->count)
        cf_draft_fail(draft, "has picked no tensor of", draft->file_name);
    return &draft->tensors[draft->picked];
}

/* A trained norm's weights are near 1. Of f32, f16 and bf16 alike, the top 16 bits decide that. */
static void raise_to_one(cf_draft *draft, cf_payload *payload)
{
    const uint64_t width = payload->size / (payload->rows * payload->cols);
    const uint16_t one = strcasecmp(payload->dtype->name, "f16") == 0 ? 0x3c00 : 0x3f80;
    uint8_t *const bytes = cf_copy(draft->scope, payload->data, payload->size);

    for (uint64_t end = width; end <= payload->size; end += width)
        cf_store_u16(bytes + end - 2, (uint16_t)(one - 16 + cf_random_below(&draft->random, 32)));
    payload->data = bytes;
}

/* A dtype that is given as a number gets one zero byte for each element. */
static void fill(cf_draft *draft, cf_tensor *tensor, const char *dtype_name, const char *dims)
{
    const cf_dtype *const dtype = cf_format_dtype(draft->format, dtype_name);
    size_t rank;
    char **const sizes = cf_split(draft->scope, dims, ",", &rank);

    if (rank > CF_MAX_RANK)
        cf_draft_fail(draft, "has more dimensions than a record holds", dims);
    *tensor = (cf_tensor){.name = tensor->name, .rank = (uint32_t)rank};
    for (size_t i = 0; i < rank; i++)
        tensor->dims[i] = cf_draft_value(draft, sizes[i]);
    cf_tensor_set_matrix(tensor, draft->dim_order);
    tensor->dtype_id = dtype ? dtype->id : (uint32_t)cf_draft_value(draft, dtype_name);

    const uint64_t elements = cf_tensor_elements(tensor);
    if (elements > CF_MAX_DRAFT_SIZE ||
        (dtype && elements > 0 &&
         cf_dtype_size(dtype, tensor->payload.rows, tensor->payload.cols) > CF_MAX_DRAFT_SIZE))
        cf_draft_fail(draft, "has a shape that is too large, or does not suit its dtype", dims);
    tensor->payload = dtype && elements > 0
                          ? cf_payload_sample(draft->scope, dtype, tensor->payload.rows, tensor->payload.cols,
                                              &draft->random)
                          : (cf_payload){.data = CF_NEW(draft->scope, uint8_t, elements), .size = elements};
    if (tensor->payload.dtype && !tensor->payload.dtype->is_quantised && strstr(tensor->name, "norm"))
        raise_to_one(draft, &tensor->payload);
}

const char *cf_draft_name(const cf_draft *draft, const char *name)
{
    return cf_text_from_bytes(draft->scope, cf_draft_unescape(draft, name));
}

static void set_name(cf_draft *draft, cf_draft_tensor *own, const char *name)
{
    own->tensor.name = name;
    if (draft->row->update_entry)
        draft->row->update_entry(draft, own);
}

static cf_draft_tensor *push(cf_draft *draft)
{
    if (draft->count == CF_MAX_DRAFT_TENSORS)
        cf_draft_fail(draft, "adds too many tensors to", draft->file_name);
    return CF_PUSH(draft->scope, draft->tensors, draft->count);
}

cf_draft_tensor *cf_draft_add(cf_draft *draft, const char *name, const char *dtype, const char *dims)
{
    draft->picked = draft->count;
    cf_draft_tensor *const own = push(draft);
    set_name(draft, own, cf_draft_name(draft, name));
    fill(draft, &own->tensor, dtype, dims);
    return own;
}

void cf_draft_add_llama_layers(cf_draft *draft, uint64_t layers)
{
    static const char *const parts[][2] = {
        {"attn_norm", "16"},   {"attn_q", "16,16"},      {"attn_k", "16,8"},
        {"attn_v", "16,8"},    {"attn_output", "16,16"}, {"ffn_norm", "16"},
        {"ffn_gate", "16,11"}, {"ffn_up", "16,11"},      {"ffn_down", "11,16"}};

    for (uint64_t layer = 0; layer < layers; layer++)
        for (size_t i = 0; i < CF_COUNT(parts); i++)
            cf_draft_add(draft, cf_sprintf(draft->scope, "blk.%" PRIu64 ".%s.weight", layer, parts[i][0]),
                         strchr(parts[i][1], ',') ? "f16" : "f32", parts[i][1]);
}

/* first, middle, last, previous, a number, or the end of a name. */
static size_t position(const cf_draft *draft, const char *word)
{
    uint64_t number;

    if (strcmp(word, "first") == 0)
        return 0;
    if (strcmp(word, "middle") == 0)
        return draft->count / 2;
    if (strcmp(word, "last") == 0)
        return draft->count - 1;
    if (strcmp(word, "previous") == 0)
        return draft->picked - 1;
    if (cf_parse_uint(word, &number))
        return number;
    for (size_t i = 0; i < draft->count; i++)
        if (cf_ends_with(draft->tensors[i].tensor.name, word))
            return i;
    cf_draft_fail(draft, "does not find the tensor", word);
}

static void step_pick(cf_draft *draft, char *const *arguments)
{
    draft->picked = position(draft, arguments[0]);
}

static void step_add(cf_draft *draft, char *const *arguments)
{
    cf_draft_add(draft, arguments[0], arguments[1], arguments[2]);
}

static void step_many(cf_draft *draft, char *const *arguments)
{
    const uint64_t count = cf_draft_value(draft, arguments[0]);

    for (uint64_t i = 0; i < count; i++)
        cf_draft_add(draft, cf_sprintf(draft->scope, "extra.%" PRIu64, i), "f16", "4");
}

/* Appends copies of the picked tensor, each with a number after its name. */
static void step_copies(cf_draft *draft, char *const *arguments)
{
    const uint64_t count = cf_draft_value(draft, arguments[0]);
    const cf_draft_tensor original = *cf_draft_picked(draft);

    for (uint64_t i = 0; i < count; i++) {
        cf_draft_tensor *const copy = push(draft);

        *copy = original;
        set_name(draft, copy, cf_sprintf(draft->scope, "%s.%" PRIu64, original.tensor.name, i));
    }
}

static void step_remake(cf_draft *draft, char *const *arguments)
{
    fill(draft, &cf_draft_picked(draft)->tensor, arguments[0], arguments[1]);
}

static void step_hold(cf_draft *draft, char *const *arguments)
{
    cf_tensor *const tensor = &cf_draft_picked(draft)->tensor;
    const cf_span bytes = cf_draft_unescape(draft, arguments[0]);

    tensor->payload.data = bytes.data;
    tensor->payload.size = bytes.size;
}

static void step_rename(cf_draft *draft, char *const *arguments)
{
    set_name(draft, cf_draft_picked(draft), cf_draft_name(draft, arguments[0]));
}

static void step_place(cf_draft *draft, char *const *arguments)
{
    const cf_draft_tensor moved = *cf_draft_picked(draft);
    const size_t target = position(draft, arguments[0]);

    if (target >= draft->count)
        cf_draft_fail(draft, "has no tensor in position", arguments[0]);
    while (draft->picked != target) {
        const size_t neighbour = target < draft->picked ? draft->picked - 1 : draft->picked + 1;

        draft->tensors[draft->picked] = draft->tensors[neighbour];
        draft->picked = neighbour;
    }
    draft->tensors[target] = moved;
}

/* Drops every tensor whose name holds the text. */
static void step_drop(cf_draft *draft, char *const *arguments)
{
    size_t kept = 0;

    for (size_t i = 0; i < draft->count; i++)
        if (!strstr(draft->tensors[i].tensor.name, arguments[0]))
            draft->tensors[kept++] = draft->tensors[i];
    draft->count = kept;
}

const cf_recipe_step cf_tensor_steps[] = {
    {"pick", 1, NULL, step_pick, false},
    {"add", 3, "a tensor \"1 is added, of type $2 and shape [$3]", step_add, true},
    {"add", 2, .phrase = "a tensor \"1 is added, of type $2 and no dimensions"},
    {"many", 1, "#1 tensors are added", step_many, true},
    {"remake", 2, "the tensor has type $1 and shape [$2]", step_remake, true},
    {"remake", 1, .phrase = "the tensor has type $1 and no dimensions"},
    {"hold", 1, "it holds \"1", step_hold, true},
    {"rename", 1, "the tensor is named \"1", step_rename, true},
    {"rename", 0, .phrase = "the tensor's name is empty"},
    {"place", 1, "the tensor is moved to position $1", step_place, true},
    {"drop .", 0, .phrase = "there are no tensors"},
    {"drop", 1, "no tensor has \"1 in its name", step_drop, true},
    {"copies", 1, "it has #1 copies", step_copies, true},
    {0},
};
