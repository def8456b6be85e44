/* GGUF in recipes: its small model, its layout, and the names of its fields. */
#include "base/text.h"
#include "conformance/formats/gguf/parts.h"

enum { MOST_LAYERS = 1000, MOST_SHARDS = 1000 };

static gguf_plan *plan_of(const cf_draft *draft)
{
    return draft->plan;
}

static void step_model(cf_draft *draft, char *const *arguments)
{

    const cf_settings settings = {.layers = cf_min(cf_draft_value(draft, arguments[0]), MOST_LAYERS),
                                  .hidden = 16,
                                  .intermediate = 11,
                                  .heads = 2,
                                  .kv_heads = 1,
                                  .head_dim = 8,
                                  .vocab = 8,
                                  .max_positions = 512,
                                  .rms_eps = 1e-5,
                                  .rope = {.theta = 10000}};

    gguf_add_model(draft->scope, &plan_of(draft)->file, "llama", &settings);
    cf_draft_add(draft, "token_embd.weight", "f16", "16,8");
    cf_draft_add_llama_layers(draft, settings.layers);
    cf_draft_add(draft, "output.weight", "f16", "16,8");
    cf_draft_add(draft, "output_norm.weight", "f32", "16");
}

static uint64_t alignment_of(const cf_draft *draft)
{
    return plan_of(draft)->layout.alignment ? plan_of(draft)->layout.alignment : GGUF_DEFAULT_ALIGNMENT;
}

static void step_align(cf_draft *draft, char *const *arguments)
{
    const uint64_t alignment = cf_draft_value(draft, arguments[0]);

    if (alignment == 0 || cf_mul(alignment, draft->count + 1) > CF_MAX_DRAFT_SIZE)
        cf_draft_fail(draft, "cannot pad to", arguments[0]);
    plan_of(draft)->layout.alignment = (uint32_t)alignment;
    cf_draft_follow(draft, cf_sprintf(draft->scope, "key general.alignment u32 %" PRIu64, alignment));
}

static void step_gap(cf_draft *draft, char *const *arguments)
{
    cf_draft_choice(draft, arguments[0], (const char *const[]){"payload"}, 1);
    cf_draft_picked(draft)->gap = cf_draft_value(draft, arguments[1]);
}

/* Makes the picked tensor, of I8, so long, and a hole in the file. */
static void step_hollow(cf_draft *draft, char *const *arguments)
{
    cf_tensor *const tensor = &cf_draft_picked(draft)->tensor;

    tensor->payload = (cf_payload){.size = tensor->dims[0] = cf_draft_value(draft, arguments[0])};
}

static void step_with(cf_draft *draft, char *const *arguments)
{
    static const char *const names[] = {"big-endian", "reversed-payloads", "no-final-padding"};
    gguf_layout *const layout = &plan_of(draft)->layout;
    bool *const options[] = {&plan_of(draft)->is_big_endian, &layout->is_reversed, &layout->ends_unpadded};

    *options[cf_draft_choice(draft, arguments[0], names, CF_COUNT(names))] = true;
}

/* Where the plan puts what follows so many pairs, and then so many tensors' records. */
static uint64_t offset_after(const cf_draft *draft, size_t pairs, size_t records)
{
    const gguf_value *const values = plan_of(draft)->file.values;
    uint64_t offset = GGUF_HEADER_SIZE;

    for (size_t i = 0; i < pairs; i++)
        offset += 8 + cf_text_to_bytes(draft->scope, values[i].key).size + 4 + (values[i].is_array ? 12 : 0) +
                  values[i].items.size;
    for (size_t i = 0; i < records; i++)
        offset += 8 + cf_text_to_bytes(draft->scope, draft->tensors[i].tensor.name).size + 4 +
                  8 * (uint64_t)draft->tensors[i].tensor.rank + 12;
    return offset;
}

bool gguf_locate(cf_draft *draft, const char *name, uint64_t *value)
{
    const gguf_plan *const plan = plan_of(draft);
    const size_t pairs = plan->file.value_count;

    if (strcmp(name, "pair") == 0)
        *value = offset_after(draft, cf_min(plan->picked_pair, pairs), 0);
    else if (strcmp(name, "record") == 0)
        *value = offset_after(draft, pairs, cf_min(draft->picked, draft->count));
    else if (strcmp(name, "table") == 0)
        *value = offset_after(draft, pairs, 0);
    else if (strcmp(name, "table.end") == 0)
        *value = offset_after(draft, pairs, draft->count);
    else if (strcmp(name, "data") == 0)
        *value = cf_round_up(offset_after(draft, pairs, draft->count), alignment_of(draft));
    else if (strcmp(name, "alignment") == 0)
        *value = alignment_of(draft);
    else if (strcmp(name, "payload.size") == 0)
        *value = cf_draft_picked(draft)->tensor.payload.size;
    else
        return false;
    return true;
}

/* A first pair, of such a length that the table is followed by so many bytes of padding. */
static void step_padding(cf_draft *draft, char *const *arguments)
{
    const uint64_t alignment = alignment_of(draft);
    gguf_plan *const plan = plan_of(draft);
    const size_t picked = plan->picked_pair;

    cf_draft_follow(draft, "key general.name string n; hoist");

    const uint64_t end = cf_draft_value(draft, "table.end") + cf_draft_value(draft, arguments[0]);
    cf_draft_follow(draft, cf_sprintf(draft->scope, "key general.name string (n*%" PRIu64 ")",
                                      1 + cf_round_up(end, alignment) - end));
    plan->picked_pair = picked + 1;
}

static void step_shard(cf_draft *draft, char *const *arguments)
{
    const uint64_t no = cf_draft_value(draft, arguments[0]);
    const uint64_t count = cf_draft_value(draft, arguments[1]);

    if (no == 0 || no > count || count > MOST_SHARDS)
        cf_draft_fail(draft, "has no shard", arguments[0]);

    gguf_make_shard(draft->scope, &plan_of(draft)->file, no, count, draft->count);
    cf_draft_keep_share(draft, no, count);
    draft->picked = draft->count - 1;
    if (no > 1) /* only the first shard has the alignment key */
        plan_of(draft)->layout.alignment = 0;
}

void gguf_start_with_tokenizer(cf_draft *draft, cf_span tokenizer, uint32_t id_count)
{
    gguf_file *const file = &plan_of(draft)->file;

    cf_draft_follow(draft, "tight; pick 10; rename tied; drop tied; pick token_embd.weight");
    while (cf_after_prefix(file->values[file->value_count - 1].key, "tokenizer."))
        file->value_count--;
    cf_fixture_add_tokenizer(draft->scope, file,
                             &(cf_fixture){.tokenizer = tokenizer, .pre_tokenizer = "gpt-2"}, id_count,
                             id_count - 1);
}

void gguf_write_draft(cf_draft *draft, cf_output *out, const cf_tensor *tensors)
{
    uint64_t *const gaps = CF_NEW(draft->scope, uint64_t, draft->count);
    gguf_plan plan = *plan_of(draft);

    for (size_t i = 0; i < draft->count; i++)
        gaps[i] = draft->tensors[i].gap;
    plan.file.version = GGUF_VERSION;
    plan.file.tensors = (cf_tensors){.items = (cf_tensor *)tensors, .count = draft->count};
    plan.layout.alignment = (uint32_t)alignment_of(draft);
    plan.layout.gaps = gaps;
    if (plan.is_big_endian)
        gguf_make_big_endian(draft, &plan.file);
    gguf_write_to(draft->scope, out, &plan.file, &plan.layout);
}

const cf_recipe_step gguf_steps[] = {
    {"model", 1, "the model has $1 layers", step_model, true},
    {"align", 1, "the alignment is #1", step_align, true},
    {"gap", 2, "a gap of #2 bytes precedes the $1", step_gap, true},
    {"with", 1, NULL, step_with, true},
    {"with big-endian", 0, .phrase = "the file is big-endian"},
    {"with reversed-payloads", 0, .phrase = "the tensors' data lies last to first"},
    {"with no-final-padding", 0, .phrase = "the last tensor is not padded"},
    {"padding", 1, "#1 bytes of padding follow the table", step_padding, true},
    {"shard", 2, "the file is shard #1 of #2", step_shard, true},
    {"shards", 2, "a set of $1 shards lacks number $2", cf_step_shards, true},
    {"shards", 1, .phrase = "a whole set of $1 shards"},
    {"hollow", 1, "it holds #1 zeros", step_hollow, true},
    {0},
};

/* Taken from the spec's listing and not from the parser, so that a mistake in either shows. */
const cf_name gguf_names[] = {
    {"version", "u32@4"},
    {"tensor_count", "u64@8"},
    {"pair_count", "u64@16"},

    /* Of the picked pair. */
    {"key", "pair+8"},
    {"key.size", "u64@pair"},
    {"value_type", "u32@key.end"},
    {"value", "key.end+4"},
    {"string_length", "u64@value"},
    {"item_type", "u32@value"},
    {"item_count", "u64@(value+4)"},

    /* Of the picked tensor. */
    {"name", "record+8"},
    {"name.size", "u64@record"},
    {"rank", "u32@name.end"},
    {"dim0", "u64@(name.end+4)"},
    {"dim1", "u64@(name.end+12)"},
    {"dim2", "u64@(name.end+20)"},
    {"dim3", "u64@(name.end+28)"},
    {"dtype", "u32@(name.end+4+8*rank)"},
    {"off", "u64@(name.end+8+8*rank)"},
    {"payload", "data+off"},
    {0},
};
