/* A tiny model as a CMF file, or a set of shards. */
#include "conformance/formats/cmf/parts.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "conformance/suite/text/spelling.h"
#include "reference/shard_name.h"

enum { USUAL_SHARDS = 3 };

/* Drops index 0, keeps index 1, and draws the rest at random. */
static bool keeps_about_half(void *random, uint64_t row, uint64_t index)
{
    (void)row;
    return index == 1 || (index > 1 && cf_random_below(random, 2));
}

/* Without a seed, every bit is set. */
static cmf_bits make_bits(const tiny_model *m, uint64_t rows, uint64_t width, const char *seed)
{
    cf_random random = tiny_random(m->row, seed ? seed : "");

    return cmf_make_bits(m->scope, rows, width, seed ? keeps_about_half : NULL, &random);
}

static cmf_mask make_mask(const tiny_model *m, const char *name, uint64_t id, unsigned restricted)
{
    const cf_settings *const s = &m->settings;

    return (cmf_mask){
        .name = name,
        .task_id = id,
        .neurons =
            make_bits(m, s->layers * s->loops, s->intermediate, restricted & TINY_MASK_NEURONS ? name : NULL),
        .heads = make_bits(m, s->layers, s->heads, restricted & TINY_MASK_HEADS ? name : NULL),
        .gates = make_bits(m, 1, s->layers, restricted & TINY_MASK_LAYERS ? name : NULL),
        .experts = make_bits(m, restricted & TINY_MASK_EXPERTS ? s->layers : 0, s->moe.experts, name),
    };
}

/* Lists the masks last to first, but for one more at the start, whose blob is left as a gap. */
static cf_span scattered_masks(cf_scope *scope, const cmf_mask *masks, size_t count)
{
    const cf_span usual = cmf_write_masks(scope, "general", masks, count + 1);
    const size_t meta_size = cf_load_u32(usual.data + CMF_MASKS_META_LENGTH);
    cJSON *const meta = cf_json_parse(scope, cf_slice(usual, CMF_MASKS_META, meta_size), &(cf_json_fault){0});
    const cJSON *const records = cf_json_copy(scope, cf_json_get(meta, "masks"));
    cJSON *const reversed = cf_json_put_array(meta, "masks");
    uint8_t *const bytes = cf_copy(scope, usual.data, usual.size);

    for (size_t i = count; i > 0; i--)
        cf_json_put_copy(reversed, NULL, cJSON_GetArrayItem(records, (int)i));

    const cf_span text = cf_span_of(cf_json_print(scope, meta));
    memset(bytes + CMF_MASKS_META, ' ', meta_size);
    memcpy(bytes + CMF_MASKS_META, text.data, text.size);
    cf_store_u32(bytes + CMF_MASKS_COUNT, (uint32_t)count);
    return (cf_span){bytes, usual.size};
}

/* A decoy's task_id is the second mask's in its low 16 bits. */
static cf_span make_masks(const tiny_model *m)
{
    const size_t before = tiny_decoys_before(m->row);
    const size_t count = m->row->decoys + 2;
    cmf_mask *const masks = CF_NEW(m->scope, cmf_mask, 1 + count) + 1;

    masks[-1] = make_mask(m, "unlisted", 2, m->row->features);
    masks[0] = make_mask(m, "general", 0, TINY_MASK_NEURONS);
    masks[1 + before] = make_mask(m, tiny_name(m->row), 1, m->row->features);
    for (size_t i = 0; i < m->row->decoys; i++)
        masks[1 + i + (i >= before)] =
            make_mask(m, tiny_decoy_name(m->scope, m->row, i), 1 + ((i + 1) << 16), m->row->features);
    return tiny_is_laid_out(m, TINY_SCATTERED) ? scattered_masks(m->scope, masks - 1, count)
                                               : cmf_write_masks(m->scope, "general", masks, count);
}

static cJSON *plain_header(const tiny_model *m)
{
    cJSON *const header = cf_json_put_literal(m->scope, cf_json_new_object(m->scope),
                                              "'format':'cmf','version':2,'quant_type':'F32'");

    cf_json_put_copy(header, "arch", m->arch);
    return header;
}

static void put_stop_ids(const tiny_model *m, cJSON *header)
{
    cJSON *const ids = cf_json_put_array(cf_json_put_object(header, "tokenizer_config"), "eos_token_ids");

    for (uint64_t i = 0; i < TINY_OTHER_STOPS; i++)
        cf_json_put_uint(ids, NULL, TINY_USUAL_EOS + i);
    cf_json_put_uint(ids, NULL, m->row->stop_id);
}

/* Each file of a set has gaps of its own, and its sections in one of these orders. */
static void scatter(const tiny_model *m, cmf_plan *plan, uint64_t *gaps, uint64_t no)
{
    static const cmf_section orders[][CMF_SECTION_COUNT] = {
        {CMF_DATA, CMF_MASKS, CMF_VOCAB, CMF_INDEX, CMF_DIRECTORY, CMF_HEADER},
        {CMF_MASKS, CMF_VOCAB, CMF_INDEX, CMF_DIRECTORY, CMF_HEADER, CMF_DATA},
        {CMF_HEADER, CMF_DATA, CMF_DIRECTORY, CMF_INDEX, CMF_VOCAB, CMF_MASKS}};
    cf_random random = tiny_random(m->row, "gaps");

    random.state += no;
    plan->order = orders[no % CF_COUNT(orders)];
    plan->gap_before[CMF_DATA] = no % 4 * CMF_DATA_ALIGNMENT;
    plan->gap_before[CMF_DIRECTORY] = cf_random_below(&random, 100);
    for (size_t i = 0; i < plan->count; i++)
        gaps[i] = cf_random_below(&random, 300);
}

static void respell_number(cJSON *arch, const char *key, const char *text)
{
    cJSON_DeleteItemFromObjectCaseSensitive(arch, key);
    cf_json_append(arch, key, cJSON_CreateRaw(text));
}

/* Only real numbers get exponents: a reader may insist on plain digits for a count. */
static cf_span respelt_header(const tiny_model *m, const cf_ops *ops, const cmf_plan *plan)
{
    const cf_span contents[CMF_SECTION_COUNT] = {[CMF_MASKS] = plan->masks};
    const cf_span usual = cmf_write_header(m->scope, ops, plan->header, contents);
    cJSON *const header = cf_json_parse(m->scope, usual, &(cf_json_fault){0});
    cJSON *const arch = cJSON_GetObjectItemCaseSensitive(header, "arch");

    if (tiny_is_laid_out(m, TINY_EXPONENTS)) {
        respell_number(arch, "rope_theta", cf_sprintf(m->scope, "%.8E", m->settings.rope.theta));
        respell_number(arch, "rms_norm_eps", cf_sprintf(m->scope, "%.0fe-9", m->settings.rms_eps * 1e9));
    }
    return cf_json_respell(m->scope, header, m->row->spellings);
}

static const char *write_file(cf_trial *trial, const tiny_model *m, const char *name, cmf_plan plan,
                              uint64_t no)
{
    const char *const path = cf_sprintf(m->scope, "%s%s", m->folder, name);
    uint64_t *const gaps = CF_NEW(m->scope, uint64_t, plan.count);

    plan.gap_before_tensor = gaps;
    if (tiny_is_laid_out(m, TINY_SCATTERED))
        scatter(m, &plan, gaps, no);
    if (tiny_is_laid_out(m, TINY_FAR))
        gaps[plan.count / 2] = UINT64_C(1) << 32;
    if (m->row->spellings || tiny_is_laid_out(m, TINY_EXPONENTS))
        plan.header_text = respelt_header(m, trial->ops, &plan);
    cmf_write(m->scope, trial->ops, cf_trial_open_file(trial, path), &plan);
    cf_trial_commit_files(trial); /* a large set would run out of descriptors */
    return cf_trial_path(trial, path);
}

/* NULL for a shard that is left out. */
static const char *write_shard(cf_trial *trial, const tiny_model *m, cmf_plan plan, uint64_t no,
                               uint64_t count)
{
    const tiny_sharding sharding = m->row->sharding;
    const size_t first = m->count * (no - 1) / count;
    cJSON *const header = no == 1 ? cf_json_copy(m->scope, plan.header) : plain_header(m);
    cJSON *const block = cf_json_put_object(header, "shard");

    if ((no == 2 && sharding == TINY_SHARDS_LESS_MIDDLE) ||
        (no == count && sharding == TINY_SHARDS_LESS_LAST))
        return NULL;
    cf_json_put_uint(block, "no", no + (no == 2 && sharding == TINY_SHARDS_MISNUMBERED));
    cf_json_put_uint(block, "count", count + (no == count && sharding == TINY_SHARDS_MISCOUNTED));
    plan.header = header;
    plan.tensors += first;
    plan.count = m->count * no / count - first;
    plan.masks = no == 1 ? plan.masks : (cf_span){0};
    return write_file(
        trial, m, cf_shard_path(m->scope, CF_CMF, m->row->set_name ? m->row->set_name : "model", no, count),
        plan, no);
}

/* A genome needs a tokenizer. This one's tokens are the characters from '0' on. */
static cf_span one_character_each(const tiny_model *m)
{
    cJSON *const tokenizer = cf_json_put_literal(m->scope, cf_json_new_object(m->scope),
                                                 "'version':'1.0','added_tokens':[],'pre_tokenizer':{'type':'"
                                                 "ByteLevel','add_prefix_space':false,'trim_offsets':false},"
                                                 "'model':{'type':'BPE','merges':[]}");
    cJSON *const vocab = cf_json_put_object(cJSON_GetObjectItemCaseSensitive(tokenizer, "model"), "vocab");

    for (uint64_t id = 0; id < cf_min(m->settings.vocab, '~' - '0'); id++)
        cf_json_put_uint(vocab, cf_sprintf(m->scope, "%c", (int)('0' + id)), id);
    return cf_span_of(cf_json_print(m->scope, tokenizer));
}

static void seal(const cf_trial *trial, const tiny_model *m, cJSON *header, cmf_plan *plan)
{
    plan->vocab = one_character_each(m);
    tiny_put_genome(m, trial->ops, header);
    cf_json_put_text(cJSON_GetObjectItemCaseSensitive(header, "genome"), "trunk_hash",
                     cmf_trunk_hash_of_plan(m->scope, trial->ops, cf_json_print(m->scope, header), plan));
}

const char *cmf_write_tiny(cf_trial *trial, const tiny_model *m)
{
    const uint64_t shards = cf_min(m->count, m->row->shards ? m->row->shards : USUAL_SHARDS);
    cJSON *const header = cf_json_put_literal(m->scope, plain_header(m), m->row->header);
    cmf_plan plan = {.header = header, .tensors = m->tensors, .count = m->count};
    const char *asked = NULL;

    tiny_put_skills(m, header);
    if (tiny_has(m, TINY_SKILL_FILE))
        cf_json_put_literal(m->scope, header, "'skills':[{'id':'prose','base_dir_hash':'9f22593eb458bc6e'}]");
    if (m->row->stop_id)
        put_stop_ids(m, header);
    if (tiny_has(m, TINY_MASKS))
        plan.masks = make_masks(m);
    if (m->row->later & (TINY_REPLACING | TINY_APPENDING))
        seal(trial, m, header, &plan);

    if (m->row->sharding == TINY_ONE_FILE)
        return write_file(trial, m, "model.cmf", plan, 0);
    for (uint64_t no = 1; no <= shards; no++) {
        const char *const path = write_shard(trial, m, plan, no, shards);

        if (no == 1 || m->row->sharding == TINY_SHARDS_BY_LAST_NAME)
            asked = path;
    }
    return asked;
}
