/* CMF in recipes: its small model, its own steps, and the names of its fields. */
#include "base/text.h"
#include "conformance/formats/cmf/parts.h"
#include "conformance/suite/tensors.h"

enum { MAX_SHARDS = 99999 };
enum { FIRST_BLOB = 1024 }; /* in the masks section: room for the metadata to change */
#define TRUNK_HASH "@trunk"
#define SKILLS_HASH "@skills"
#define UNSET_HASH "'0000000000000000'"

static cmf_draft_plan *plan_of(const cf_draft *draft)
{
    return draft->plan;
}

static void add_weight(cf_draft *draft, const char *prefix, const char *name, const char *dims)
{
    cf_draft_add(draft, cf_sprintf(draft->scope, "%s%s.weight", prefix, name), "f16", dims);
}

/* "ffn PREFIX WIDTH" */
static void step_ffn(cf_draft *draft, char *const *arguments)
{
    const char *const up = cf_sprintf(draft->scope, "%s,32", arguments[1]);

    add_weight(draft, arguments[0], "gate_proj", up);
    add_weight(draft, arguments[0], "up_proj", up);
    add_weight(draft, arguments[0], "down_proj", cf_sprintf(draft->scope, "32,%s", arguments[1]));
}

/* A transformer block under this prefix. */
static void step_block(cf_draft *draft, char *const *arguments)
{
    static const char *const weights[][2] = {
        {"input_layernorm", "32"},     {"self_attn.q_proj", "32,32"}, {"self_attn.k_proj", "16,32"},
        {"self_attn.v_proj", "16,32"}, {"self_attn.o_proj", "32,32"}, {"post_attention_layernorm", "32"}};

    for (size_t i = 0; i < CF_COUNT(weights); i++)
        add_weight(draft, arguments[0], weights[i][0], weights[i][1]);
    cf_draft_follow(draft, cf_sprintf(draft->scope, "ffn %smlp. 36", arguments[0]));
}

static bool is_not_hole(void *hole, uint64_t row, uint64_t index)
{
    (void)row;
    return index != *(uint64_t *)hole;
}

/* Each row has every bit set but the one at `hole`, if it has such a bit. */
static cmf_bits bits_but(cf_draft *draft, uint64_t rows, uint64_t width, uint64_t hole)
{
    return cmf_make_bits(draft->scope, rows, width, is_not_hole, &hole);
}

static void split_masks(cf_draft *draft, cf_span section)
{
    const uint64_t meta_size = cf_load_u32(section.data + CMF_MASKS_META_LENGTH);
    const uint64_t first_blob = cf_round_up(CMF_MASKS_META + meta_size, CMF_MASK_ALIGNMENT);

    cf_draft_set_text(draft, CF_TEXT_META, cf_slice(section, CMF_MASKS_META, meta_size));
    plan_of(draft)->mask_blobs = cf_slice(section, first_blob, section.size - first_blob);

    cJSON *const meta = cf_draft_json(draft, CF_TEXT_META);
    cJSON *record;
    const cJSON *const records = cf_json_get(meta, "masks");
    cJSON_ArrayForEach (record, records)
        cf_json_put_uint(record, "blob_off", cf_json_uint(record, "blob_off", 0) - first_blob + FIRST_BLOB);
    cf_draft_set_text(draft, CF_TEXT_META, cf_span_of(cf_json_print(draft->scope, meta)));
}

/* Three masks that suit the header. The argument may name extras: index, experts, visits. */
static void step_masks(cf_draft *draft, char *const *arguments)
{
    static const char *const tasks[] = {"general", "code", "prose"};
    const cJSON *const arch = cf_json_get(cf_draft_json(draft, CF_TEXT_HEADER), "arch");
    const uint64_t layers = cf_json_uint(arch, "num_layers", 0);
    const uint64_t visits =
        layers * (strstr(arguments[0], "visits") ? cf_json_uint(arch, "num_loops", 1) : 1);
    cmf_mask masks[CF_COUNT(tasks)];

    for (size_t i = 0; i < CF_COUNT(masks); i++)
        masks[i] =
            (cmf_mask){.name = tasks[i],
                       .task_id = i,
                       .neurons = bits_but(draft, visits, cf_json_uint(arch, "intermediate_size", 0), i - 1),
                       .heads = bits_but(draft, layers, cf_json_uint(arch, "num_attention_heads", 0), i - 1),
                       .gates = bits_but(draft, 1, layers, layers),
                       .experts = bits_but(draft, strstr(arguments[0], "experts") ? layers : 0,
                                           cf_json_uint(cf_json_get(arch, "moe"), "num_experts", 0), i - 1)};
    split_masks(draft, cmf_write_masks(draft->scope, NULL, masks, CF_COUNT(masks)));
    cf_draft_follow(draft, "json header/section_hashes/masks " UNSET_HASH);
    if (strstr(arguments[0], "index")) {
        plan_of(draft)->file.index = cmf_write_index(draft->scope, masks, CF_COUNT(masks));
        cf_draft_follow(draft, "json header/section_hashes/index " UNSET_HASH);
    }
}

static cf_span join_masks(cf_draft *draft)
{
    cf_buffer section = {.scope = draft->scope};

    if (!plan_of(draft)->mask_blobs.data)
        return (cf_span){0};
    cf_buffer_append_uint(&section, 3, 4);
    cf_buffer_append_uint(&section, draft->texts[CF_TEXT_META].size, 4);
    cf_buffer_append(&section, cf_buffer_span(&draft->texts[CF_TEXT_META]));
    if (section.size > FIRST_BLOB)
        cf_draft_fail(draft, "leaves no room for", "the mask metadata");
    cf_buffer_extend(&section, FIRST_BLOB - section.size);
    cf_buffer_append(&section, plan_of(draft)->mask_blobs);
    return cf_buffer_span(&section);
}

static cmf_section section_named(const cf_draft *draft, const char *name)
{
    return (cmf_section)cf_draft_choice(draft, name, cmf_section_names, CMF_SECTION_COUNT);
}

/* The listed sections come last, in that order, after the others in the order of §1. */
static void step_order(cf_draft *draft, char *const *arguments)
{
    cmf_section *const order = CF_NEW(draft->scope, cmf_section, CMF_SECTION_COUNT);
    size_t count;
    size_t placed = 0;
    char **const last = cf_split(draft->scope, arguments[0], ",", &count);

    for (cmf_section section = 0; section < CMF_SECTION_COUNT; section++)
        if (!strstr(arguments[0], cmf_section_names[section]))
            order[placed++] = section;
    for (size_t i = 0; i < count && placed < CMF_SECTION_COUNT; i++)
        order[placed++] = section_named(draft, last[i]);
    plan_of(draft)->file.order = order;
}

static void step_gap(cf_draft *draft, char *const *arguments)
{
    const uint64_t size = cf_draft_value(draft, arguments[1]);

    if (strcmp(arguments[0], "payload") == 0)
        cf_draft_picked(draft)->gap = size;
    else
        plan_of(draft)->file.gap_before[section_named(draft, arguments[0])] = size;
}

/* "shard NO COUNT": this file's share of the tensors, with its name and its header. */
static void step_shard(cf_draft *draft, char *const *arguments)
{
    const uint64_t no = cf_draft_value(draft, arguments[0]);
    const uint64_t count = cf_draft_value(draft, arguments[1]);

    if (no < 1 || no > count || count > MAX_SHARDS)
        cf_draft_fail(draft, "cannot make the shard", arguments[0]);

    cf_draft_keep_share(draft, no, count);
    cf_draft_follow(draft, cf_sprintf(draft->scope,
                                      "json header/shard {'no':%" PRIu64 ",'count':%" PRIu64 "}", no, count));
    if (no > 1)
        cf_draft_follow(draft,
                        "text vocab; json header/section_hashes/vocab; json header/tokenizer_config null");
}

/* Neighbours differ in their section order, and in where their directory, data and first payload start. */
void cmf_vary_shard(cf_draft *shard, uint64_t no)
{
    static const char *const orders[] = {"order index", "order directory,header", "order data,directory"};

    cf_draft_follow(shard, orders[no % CF_COUNT(orders)]);
    plan_of(shard)->file.gap_before[CMF_DIRECTORY] = no % 7;
    plan_of(shard)->file.gap_before[CMF_DATA] = no % 2 * CMF_DATA_ALIGNMENT;
    if (shard->count > 0)
        shard->tensors[0].gap = no % 5 * CMF_TENSOR_ALIGNMENT;
}

/* Sealing finds section hashes only in their usual spelling, so this comes before `respell header`. */
static void step_hashes(cf_draft *draft, char *const *arguments)
{
    const cf_span contents[CMF_SECTION_COUNT] = {[CMF_MASKS] = join_masks(draft),
                                                 [CMF_VOCAB] = cf_buffer_span(&draft->texts[CF_TEXT_VOCAB]),
                                                 [CMF_INDEX] = plan_of(draft)->file.index};

    (void)arguments;
    cf_draft_set_text(
        draft, CF_TEXT_HEADER,
        cmf_write_header(draft->scope, draft->trial->ops, cf_draft_json(draft, CF_TEXT_HEADER), contents));
}

/* Shuffles the records alone: names and payloads stay where they are. The same tensor stays picked. */
static void step_shuffle(cf_draft *draft, char *const *arguments)
{
    const uint64_t start = cf_draft_value(draft, "directory") + CMF_DIRECTORY_RECORDS;
    uint8_t *const records = cf_draft_bytes(draft, start, draft->count * CMF_RECORD_SIZE);

    (void)arguments;
    for (size_t i = 1; i < draft->count; i++) {
        const size_t other = cf_random_below(&draft->random, i);

        cf_swap(records + i * CMF_RECORD_SIZE, records + other * CMF_RECORD_SIZE, CMF_RECORD_SIZE);
        cf_swap(&draft->tensors[i], &draft->tensors[other], sizeof *draft->tensors);
        draft->picked = draft->picked == i ? other : draft->picked == other ? i : draft->picked;
    }
}

/* Signs with the key whose seed is 32 bytes of this value. */
static void step_sign(cf_draft *draft, char *const *arguments)
{
    uint8_t seed[CF_ED25519_KEY_SIZE];

    memset(seed, (int)cf_draft_value(draft, arguments[0]), sizeof seed);
    cf_draft_seal(draft);
    cf_draft_set_text(draft, CF_TEXT_SIGNATURE,
                      cf_span_of(cmf_write_signature(draft->scope, cf_buffer_span(&draft->bytes), seed)));
}

/* Tells `check` whose signature to expect, by the same kind of seed. */
static void step_pin(cf_draft *draft, char *const *arguments)
{
    uint8_t seed[CF_ED25519_KEY_SIZE], key[CF_ED25519_KEY_SIZE];

    memset(seed, (int)cf_draft_value(draft, arguments[0]), sizeof seed);
    cf_ed25519_public_key(draft->scope, seed, key);
    cf_json_put_text(draft->trial->request, "key", cf_hex(draft->scope, (cf_span){key, sizeof key}));
}

void cmf_start_with_tokenizer(cf_draft *draft, cf_span tokenizer, uint32_t id_count)
{
    cf_draft_follow(draft, cf_sprintf(draft->scope,
                                      "plain; drop lm_head; json header/arch/tie_word_embeddings true; "
                                      "json header/arch/vocab_size %" PRIu32 "; pick first",
                                      id_count));
    cf_draft_set_text(draft, CF_TEXT_VOCAB, tokenizer);
}

const char *cmf_trunk_hash_of_plan(cf_scope *scope, const cf_ops *ops, const char *header,
                                   const cmf_plan *plan)
{
    const cf_span contents[CMF_SECTION_COUNT] = {
        [CMF_MASKS] = plan->masks, [CMF_VOCAB] = plan->vocab, [CMF_INDEX] = plan->index};
    cf_tensors hashed = {CF_NEW(scope, cf_tensor, plan->count), plan->count, NULL};

    for (size_t i = 0; i < plan->count; i++) {
        hashed.items[i] = plan->tensors[i];
        hashed.items[i].checksum = cf_hash64(ops, cf_tensor_bytes(&plan->tensors[i]));
    }
    cf_tensors_index(scope, &hashed);
    return cf_sprintf(
        scope, "%016" PRIx64,
        cmf_trunk_hash(scope, ops,
                       cf_json_parse_keeping_digits(scope, cf_span_of(header), &(cf_json_fault){0}), &hashed,
                       contents));
}

/* Replaces each TRUNK_HASH and SKILLS_HASH in the header. Called once the tensors and sections are final. */
static void fill_in_hashes(cf_draft *draft, const cmf_plan *plan)
{
    cf_scope *const scope = draft->scope;
    const cf_ops *const ops = draft->trial->ops;
    const char *text = cf_buffer_text(&draft->texts[CF_TEXT_HEADER]);

    if (!strstr(text, TRUNK_HASH) && !strstr(text, SKILLS_HASH))
        return;
    if (strstr(text, TRUNK_HASH))
        text = cf_replace_all(scope, text, TRUNK_HASH, cmf_trunk_hash_of_plan(scope, ops, text, plan));

    const uint64_t hash =
        cmf_skills_hash(scope, ops, cf_json_parse(scope, cf_span_of(text), &(cf_json_fault){0}));
    text = cf_replace_all(scope, text, SKILLS_HASH, cf_sprintf(scope, "%016" PRIx64, hash));
    cf_draft_set_text(draft, CF_TEXT_HEADER, cf_span_of(text));
}

void cmf_write_draft(cf_draft *draft, cf_output *out, const cf_tensor *tensors)
{
    uint64_t *const gaps = CF_NEW(draft->scope, uint64_t, draft->count);
    cf_buffer *const header = &draft->texts[CF_TEXT_HEADER];
    cmf_plan plan = plan_of(draft)->file;
    cf_json_fault fault;

    for (size_t i = 0; i < draft->count; i++)
        gaps[i] = draft->tensors[i].gap;
    plan.tensors = tensors;
    plan.count = draft->count;
    plan.gap_before_tensor = gaps;
    plan.masks = join_masks(draft);
    plan.vocab = cf_buffer_span(&draft->texts[CF_TEXT_VOCAB]);
    fill_in_hashes(draft, &plan);
    plan.header = cf_json_parse(draft->scope, cf_buffer_span(header), &fault);
    /* A sparse file is never sealed, so its section hashes are left to the writer. */
    if (!draft->is_saved)
        plan.header_text = (cf_span){(const uint8_t *)cf_buffer_text(header), header->size};
    cmf_write(draft->scope, draft->trial->ops, out, &plan);
}

const cf_recipe_step cmf_steps[] = {
    {"block", 1, "there is a layer under $1", step_block, true},
    {"ffn", 2, "there is an FFN of $2 neurons under $1", step_ffn, true},
    {"masks", 1, "there are task masks, with $1", step_masks, true},
    {"masks", 0, .phrase = "there are task masks"},
    {"order", 1, "the sections end with $1", step_order, true},
    {"gap", 2, "a gap of #2 bytes precedes the $1", step_gap, true},
    {"shard", 2, "the file is shard #1 of #2", step_shard, true},
    {"sign", 1, "the file is signed with key $1", step_sign, false},
    {"pin", 1, "key $1 is the one expected", step_pin, false},
    {"shards", 2, "a set of $1 shards lacks number $2", cf_step_shards, true},
    {"shards", 1, .phrase = "a whole set of $1 shards"},
    {"hashes", 0, "", step_hashes, true},
    {"shuffle", 0, "the records are shuffled", step_shuffle, false},
    {0},
};

/* Taken from the spec's tables and not from layout.h, so that a mistake in either shows. */
const cf_name cmf_names[] = {
    {"version", "u32@0x04"},
    {"flags", "u32@0x08"},
    {"features", "u32@0x0c"},
    {"header", "u64@0x10"},
    {"header.size", "u64@0x18"},
    {"directory", "u64@0x20"},
    {"directory.size", "u64@0x28"},
    {"data", "u64@0x30"},
    {"data.size", "u64@0x38"},
    {"masks", "u64@0x40"},
    {"masks.size", "u64@0x48"},
    {"vocab", "u64@0x50"},
    {"vocab.size", "u64@0x58"},
    {"index", "u64@0x60"},
    {"index.size", "u64@0x68"},
    {"header_hash", "u64@0x70"},
    {"directory_hash", "u64@0x78"},
    {"count", "u64@directory"},
    {"pool", "directory+u64@(directory+8)"},
    {"pool.size", "directory.end-pool"},
    {"n_masks", "u32@masks"},
    {"meta_len", "u32@(masks+4)"},
    {"mask", "masks+1024+16*picked"},
    {"n_entries", "u32@index"},

    /* Of the picked tensor. */
    {"record", "directory+16+56*picked"},
    {"name_off", "u32@record"},
    {"name", "pool+name_off"},
    {"name.size", "u16@(record+4)"},
    {"dtype", "u8@(record+6)"},
    {"ndim", "u8@(record+7)"},
    {"dim0", "u32@(record+8)"},
    {"dim1", "u32@(record+12)"},
    {"off", "u64@(record+32)"},
    {"payload", "data+off"},
    {"payload.size", "u64@(record+40)"},
    {"hash", "u64@(record+48)"},
    {0},
};
