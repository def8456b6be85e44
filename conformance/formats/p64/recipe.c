/* P64 in recipes: its small model, its own steps, and the names of its fields. */
#include "base/text.h"
#include "conformance/formats/p64/parts.h"
#include "conformance/suite/tensors.h"
#include "sources/p64/origin.h"
#include "sources/tokenizer/translate.h"

static p64_plan *plan_of(const cf_draft *draft)
{
    return draft->plan;
}

static p64_entry *entry_of(const cf_draft_tensor *tensor)
{
    return tensor->entry;
}

/* A new tensor has no role, and follows the one before it in the source. A copy gets an entry of its own. */
void p64_update_entry(cf_draft *draft, cf_draft_tensor *tensor)
{
    p64_entry *const entry = CF_NEW(draft->scope, p64_entry, 1);

    *entry = tensor->entry ? *entry_of(tensor)
                           : (p64_entry){.role = P64_ROLE_UNKNOWN, .layer = plan_of(draft)->hparams.n_layer};
    if (!tensor->entry && tensor > draft->tensors)
        entry->source_offset =
            cf_round_up(entry_of(tensor - 1)->source_offset + tensor[-1].tensor.payload.size, 32);
    entry->name_hash = cf_fnv1a(cf_text_to_bytes(draft->scope, tensor->tensor.name));
    tensor->entry = entry;
}

/* A llama of this many layers, in the order of §7.3. */
static void step_model(cf_draft *draft, char *const *arguments)
{
    const size_t first = draft->count;
    const uint32_t layers = (uint32_t)cf_draft_value(draft, arguments[0]);

    plan_of(draft)->hparams = (p64_hparams){.n_layer = layers,
                                            .n_embd = 16,
                                            .n_head = 2,
                                            .n_kv_head = 1,
                                            .vocab_size = 8,
                                            .rope_freq_base = 10000,
                                            .rope_scale = 1};
    cf_draft_add_llama_layers(draft, layers);
    cf_draft_follow(
        draft, "add token_embd.weight f16 16,8; add output.weight f16 16,8; add output_norm.weight f32 16");
    for (const cf_draft_tensor *own = draft->tensors + first; own < draft->tensors + draft->count; own++) {
        const p64_entry named = p64_entry_for(draft->scope, &own->tensor, false, layers);

        entry_of(own)->role = named.role;
        entry_of(own)->layer = named.layer;
    }
}

/* Adds a tokenizer of this version, or none for version 0. */
static void step_tokenizer(cf_draft *draft, char *const *arguments)
{
    static const char *const words[] = {"<s>", "</s>", "a", "b", "c", "d", "ab", "cd"};
    cf_span tokens[CF_COUNT(words)];
    const q42t_tokenizer tokenizer = {.version = (uint16_t)cf_draft_value(draft, arguments[0]),
                                      .eos = 1,
                                      .add_bos = true,
                                      .pre_tokenizer = cf_span_of("llama-bpe"),
                                      .tokens = tokens,
                                      .token_count = CF_COUNT(tokens),
                                      .merges = &tokens[2],
                                      .merge_count = 2,
                                      .stops = {1},
                                      .stop_count = 1};

    for (size_t i = 0; i < CF_COUNT(words); i++)
        tokens[i] = cf_span_of(words[i]);
    plan_of(draft)->tokenizer = tokenizer.version ? q42t_write(draft->scope, &tokenizer) : (cf_span){0};
}

/* What §13.3's producer would have made of the same tensors. */
static void step_transcode(cf_draft *draft, char *const *arguments)
{
    (void)arguments;
    plan_of(draft)->flags = P64_FLAG_LITTLE_ENDIAN | P64_FLAG_RAW;
    plan_of(draft)->hparams = (p64_hparams){.n_layer = plan_of(draft)->hparams.n_layer};
    plan_of(draft)->tokenizer = (cf_span){0};
    draft->dim_order = CF_LAST_DIM_FASTEST;
    for (size_t i = 0; i < draft->count; i++) {
        entry_of(&draft->tensors[i])->name_hash &= P64_SHORT_HASH_MASK;
        cf_reverse_dims(&draft->tensors[i].tensor);
    }
}

static void step_page(cf_draft *draft, char *const *arguments)
{
    plan_of(draft)->page_size = (uint32_t)cf_draft_value(draft, arguments[0]);
}

static void step_flags(cf_draft *draft, char *const *arguments)
{
    plan_of(draft)->flags = (uint16_t)cf_draft_value(draft, arguments[0]);
    draft->dim_order = plan_of(draft)->flags & P64_FLAG_RAW ? CF_LAST_DIM_FASTEST : CF_FIRST_DIM_FASTEST;
}

static void step_layer(cf_draft *draft, char *const *arguments)
{
    entry_of(cf_draft_picked(draft))->layer = (uint32_t)cf_draft_value(draft, arguments[0]);
}

static void step_gap(cf_draft *draft, char *const *arguments)
{
    static const char *const parts[P64_PART_COUNT] = {"hparams",  "schedule",  "tensors",   "strings",
                                                      "manifold", "tokenizer", "checksums", "blobs"};

    plan_of(draft)->gap_before[cf_draft_choice(draft, arguments[0], parts, P64_PART_COUNT)] =
        (uint32_t)cf_draft_value(draft, arguments[1]);
}

static void step_with(cf_draft *draft, char *const *arguments)
{
    static const char *const names[] = {"paged-blobs", "blank-schedule", "blank-manifold", "no-leading-nul"};
    bool *const options[] = {&plan_of(draft)->every_blob_on_a_page, &plan_of(draft)->zero_schedule,
                             &plan_of(draft)->zero_manifold, &plan_of(draft)->no_leading_nul};

    *options[cf_draft_choice(draft, arguments[0], names, CF_COUNT(names))] = true;
}

/* Its version is the last character of its magic. A version or length that is already there stays. */
static void seal_extension(const cf_ops *ops, uint8_t *record, const char *magic, uint64_t size)
{
    memcpy(record, magic, strlen(magic) + 1);
    if (!cf_load_u32(record + 8))
        cf_store_u32(record + 8, (uint32_t)(magic[strlen(magic) - 1] - '0'));
    if (!cf_load_u32(record + 12))
        cf_store_u32(record + 12, (uint32_t)size);
    cf_store_u32(record + size - 4, cf_crc32c(ops, (cf_span){record, size - 4}));
}

/* Makes a record of the last bytes before the CRC table, and locates it. */
static void step_extension(cf_draft *draft, char *const *arguments)
{
    enum { FIELDS_AT = 16, NESTED_SIZE = 736 };
    const uint64_t size = cf_draft_value(draft, arguments[1]);

    if (size < strlen(arguments[0]) + FIELDS_AT + 4)
        cf_draft_fail(draft, "has too small an extension", arguments[1]);

    uint8_t *const record = cf_draft_bytes(draft, cf_draft_value(draft, "checksums") - size, size);

    if (strcmp(arguments[0], "ETLMOE2") == 0 && size >= FIELDS_AT + NESTED_SIZE)
        seal_extension(draft->trial->ops, record + FIELDS_AT, "ETLIMD1", NESTED_SIZE);
    seal_extension(draft->trial->ops, record, arguments[0], size);
    cf_draft_follow(draft, cf_sprintf(draft->scope,
                                      "put 44 ETLMDTA; u32@52 = tokenizer.size-%s; u32@56 = %s; u16@60 = 1",
                                      arguments[1], arguments[1]));
}

void p64_start_with_tokenizer(cf_draft *draft, cf_span tokenizer, uint32_t id_count)
{
    const cf_vocabulary *const vocabulary = cf_vocabulary_from_json(draft->scope, tokenizer);
    const uint32_t special = vocabulary->added[0].token.id;
    const q42t_tokenizer lists =
        cf_vocabulary_q42t(draft->scope, vocabulary, "gpt-2", special, special, false);

    cf_draft_follow(draft, "small; pick 19; rename tied; drop tied; pick token_embd.weight");
    plan_of(draft)->hparams.vocab_size = id_count;
    plan_of(draft)->tokenizer = q42t_write(draft->scope, &lists);
}

void p64_write_draft(cf_draft *draft, cf_output *out, const cf_tensor *tensors)
{
    p64_entry *const entries = CF_NEW(draft->scope, p64_entry, draft->count);
    p64_plan plan = *plan_of(draft);

    for (size_t i = 0; i < draft->count; i++)
        entries[i] = *entry_of(&draft->tensors[i]);
    plan.tensors = tensors;
    plan.entries = entries;
    plan.count = draft->count;
    p64_write(draft->scope, draft->trial->ops, out, &plan);
}

const cf_recipe_step p64_steps[] = {
    {"model", 1, "the model has $1 layers", step_model, true},
    {"tokenizer 0", 0, .phrase = "there is no tokenizer"},
    {"tokenizer", 1, "the tokenizer has version $1", step_tokenizer, true},
    {"transcode", 0, "it is a raw transcode", step_transcode, true},
    {"page", 1, "pages are #1 bytes", step_page, true},
    {"flags", 1, "the file is written with flags $1", step_flags, true},
    {"layer", 1, "the tensor is in layer $1", step_layer, true},
    {"gap", 2, "a gap of #2 bytes precedes the $1", step_gap, true},
    {"with", 1, NULL, step_with, true},
    {"with paged-blobs", 0, .phrase = "every blob starts a page"},
    {"with blank-schedule", 0, .phrase = "the schedule is all zero"},
    {"with blank-manifold", 0, .phrase = "the manifold table is all zero"},
    {"with no-leading-nul", 0, .phrase = "the strings do not start with a NUL"},
    {"extension", 2, "there is an extension record $1 of $2 bytes", step_extension, false},
    {0},
};

/* Taken from the spec's tables and not from layout.h, so that a mistake in either shows. */
const cf_name p64_names[] = {
    {"version", "u16@4"},
    {"flags", "u16@6"},
    {"schedule", "u32@8"},
    {"schedule.size", "64*n_layer"},
    {"tensors", "u32@12"},
    {"tensors.size", "64*tensor_count"},
    {"tokenizer", "u32@16"},
    {"tokenizer.size", "checksums-tokenizer"},
    {"hparams", "u32@20"},
    {"hparams.size", "64"},
    {"strings", "u32@24"},
    {"strings.size", "manifold-strings"},
    {"checksums", "u32@28"},
    {"checksums.size", "4*(tensor_count+1)"},
    {"manifold", "u32@32"},
    {"manifold.size", "64*(n_layer+1)"},
    {"tensor_count", "u32@36"},
    {"page_size", "u32@40"},
    {"n_layer", "u32@hparams"},
    {"metadata_crc", "u32@checksums"},
    {"token_count", "u32@(tokenizer+24+u32@(tokenizer+20))"},

    /* Of the picked tensor. */
    {"entry", "tensors+64*picked"},
    {"name_offset", "u32@entry"},
    {"name", "strings+name_offset"},
    {"name.size", "name.length"},
    {"role", "u16@(entry+4)"},
    {"dtype", "u16@(entry+6)"},
    {"manifold_idx", "u32@(entry+8)"},
    {"rank", "u32@(entry+12)"},
    {"dim0", "u32@(entry+16)"},
    {"dim1", "u32@(entry+20)"},
    {"dim2", "u32@(entry+24)"},
    {"dim3", "u32@(entry+28)"},
    {"blob", "u32@(entry+32)"},
    {"blob.size", "u32@(entry+36)"},
    {"source_offset", "u64@(entry+40)"},
    {"name_hash", "u64@(entry+48)"},
    {"crc", "u32@(checksums+4*(picked+1))"},
    {0},
};
