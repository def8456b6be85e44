/* C21 and C25: the members of the header's objects. The spec has no schema, so a file is only warned of what
 * upstream's reader would refuse. */
#include "base/text.h"
#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"
#include "reference/model/fields.h"

/* §2: the header's own keys, and those of `arch` besides the sizes. */
static const cmf_member root_members[] = {{"format", TEXT, false},        {"version", WHOLE, true},
                                          {"quant_type", TEXT, true},     {"tokenizer_config", OBJECT, false},
                                          {"calibration", OBJECT, false}, {0}};
static const cmf_member arch_members[] = {{"arch_name", TEXT, true},
                                          {"layer_types", LIST, true},
                                          {"rms_norm_eps", NUMBER, true},
                                          {"max_position_embeddings", WHOLE, true},
                                          {"rope_theta", NUMBER, false},
                                          {"partial_rotary_factor", NUMBER, false},
                                          {"tie_word_embeddings", TRUTH, false},
                                          {"attention_heads_per_layer", WHOLES, false},
                                          {"yarn", OBJECT, false},
                                          {"mtp", OBJECT, false},
                                          {"moe", OBJECT, false},
                                          {"mla", OBJECT, false},
                                          {0}};
/* §2.1: the head for multi-token prediction. */
static const cmf_member mtp_members[] = {{"num_layers", WHOLE, true},
                                         {"share_lm_head", TRUTH, false},
                                         {"share_embed", TRUTH, false},
                                         {"ffn_intermediate_sizes", WHOLES, false},
                                         {0}};
/* §2.2: the mixture of experts. */
static const cmf_member moe_members[] = {{"num_experts", WHOLE, true},
                                         {"top_k", WHOLE, true},
                                         {"moe_intermediate_size", WHOLE, true},
                                         {"norm_topk_prob", TRUTH, false},
                                         {0}};
/* §6.1: tokenizer_config. */
static const cmf_member chat_members[] = {{"chat_template", TEXT, false},
                                          {"eos_token_ids", WHOLES32, false},
                                          {"bos_token_id", WHOLE32, false},
                                          {"pad_token_id", WHOLE32, false},
                                          {0}};

/* §9 and §9.1: a skill's record, and its selection. */
static const cmf_member skill_members[] = {{"name", TEXT, false},
                                           {"layers", WHOLES, false},
                                           {"selection", OBJECT, false},
                                           {"input_mask_task", TEXT, false},
                                           {"base_arch", TEXT, false},
                                           {"task", TEXT, false},
                                           {0}};
static const cmf_member selection_members[] = {{"metric", TEXT, true},      {"phi_layer", WHOLE, true},
                                               {"mean", TEXT, true},        {"basis", TEXT, true},
                                               {"rank", WHOLE, false},      {"err_mean", NUMBER, false},
                                               {"err_std", NUMBER, false},  {"holdout", TEXT, false},
                                               {"holdout_n", WHOLE, false}, {0}};
/* Blocks that only upstream defines. */
static const cmf_member calibration_members[] = {
    {"temperature", NUMBER, true}, {"ece_before", NUMBER, false}, {"ece_after", NUMBER, false}, {0}};
static const cmf_member yarn_members[] = {{"factor", NUMBER, true},
                                          {"original_max_position_embeddings", WHOLE, true},
                                          {"beta_fast", NUMBER, false},
                                          {"beta_slow", NUMBER, false},
                                          {"attention_factor", NUMBER, false},
                                          {0}};
static const cmf_member latent_members[] = {{"kv_lora_rank", WHOLE, true},
                                            {"qk_rope_head_dim", WHOLE, true},
                                            {"qk_nope_head_dim", WHOLE, true},
                                            {"v_head_dim", WHOLE, true},
                                            {0}};
static const cmf_member core_members[] = {
    {"num_heads", WHOLE, true}, {"value_head_dim", WHOLE, true}, {"nphase", WHOLE, false}, {0}};
static const cmf_member anchor_members[] = {{"train_windows", LIST, false}, {0}};
static const cmf_member keyless_members[] = {{"record", TEXT, true}, {"margin", NUMBER, true}, {0}};
static const cmf_member followup_members[] = {{"skills", OBJECT, true}, {0}};

typedef struct {
    const char *path[2];       /* from the top; an array stands for each of its items */
    const cmf_member *members; /* NULL where another clause has them */
    const char *never_null;    /* the keys that upstream lets be absent, but not null */
} object_row;

static const object_row objects[] = {
    {{NULL}, root_members, "format skills lineage segments"},
    {{"tokenizer_config"}, chat_members, "eos_token_ids"},
    {{"calibration"}, calibration_members, ""},
    {{"arch"},
     arch_members,
     "norm_style rope_theta tie_word_embeddings partial_rotary_factor hidden_act embed_multiplier "
     "attention_sink attn_v_norm qk_norm_after_rope num_loops loop_final_norm"},
    {{"arch", "mtp"}, mtp_members, "share_lm_head share_embed"},
    {{"arch", "moe"}, moe_members, "norm_topk_prob router_sigmoid router_resonance"},
    {{"arch", "yarn"}, yarn_members, "beta_fast beta_slow attention_factor"},
    {{"arch", "mla"}, latent_members, "nope"},
    {{"arch", "linear_core"}, core_members, ""},
    {{"arch", "anchor_core"}, anchor_members, "train_windows group_windows"},
    {{"arch", "prism_hadamard"},
     NULL,
     "forward_weight_names inverse_weight_names gdn_v_grouped activation_f16"},
    {{"arch", "block_diffusion"},
     NULL,
     "presence_penalty frequency_penalty repetition_penalty length_penalty length_penalty_start "
     "length_penalty_window think_end_bias think_end_start think_end_window stop_token_ids"},
    {{"skills"}, skill_members, "layers overrides"},
    {{"skills", "selection"}, selection_members, ""},
    {{"skills", "lookup"}, NULL, "fields"},
    {{"router", "phi"}, NULL, "prefix_ids suffix_ids"},
    {{"router", "keyless"}, keyless_members, ""},
    {{"router", "followup"}, followup_members, ""},
};

static void check_member(const cf_parser *p, const cmf_file *file, const cJSON *object, const char *owner,
                         cmf_member m)
{
    const cJSON *const value = cf_json_get(object, m.key);
    const cf_place at = cmf_in(file, CMF_HEADER, m.key);

    if (value)
        CF_CHECK(p->report, CMF_HEADER_TYPES, at, cmf_is_of_kind(value, m.kind), "%s in %s should be %s",
                 m.key, owner, cmf_member_kind_names[m.kind]);
    else
        CF_CHECK(p->report, CMF_HEADER_KEYS, at, !m.is_expected,
                 "%s has no %s, which upstream's reader needs", owner, m.key);
}

static bool is_listed(const cmf_member *members, const char *key)
{
    while (members && members->key && strcmp(members->key, key) != 0)
        members++;
    return members && members->key;
}

/* The optional settings of `arch`, or of one of its blocks, have the types that the forward pass reads. */
static void check_settings(const cf_parser *p, const cmf_file *file, const cJSON *object,
                           const object_row *row)
{
    static const cmf_member_kind kinds[] = {
        [CF_A_COUNT] = WHOLE, [CF_A_NUMBER] = NUMBER,   [CF_A_FLAG] = TRUTH,
        [CF_A_LIST] = LIST,   [CF_A_NORM_STYLE] = TEXT, [CF_AN_ACTIVATION] = TEXT};

    for (const cf_field *f = cf_fields; f < cf_fields + cf_field_count; f++) {
        if (!f->keys[CF_ARCH_KEYS] || f->is_always_written)
            continue;

        const cf_key_path path = cf_split_key(f->keys[CF_ARCH_KEYS]);
        if (strcmp(path.block, row->path[1] ? row->path[1] : "") == 0 &&
            !is_listed(row->members, path.member))
            check_member(p, file, object, object->string, (cmf_member){path.member, kinds[f->type], false});
    }
}

static void check_object(const cf_parser *p, const cmf_file *file, const cJSON *object, const object_row *row)
{
    const char *const owner = object->string ? object->string : row->path[0] ? row->path[0] : "the header";

    for (const cmf_member *m = row->members; m && m->key; m++)
        check_member(p, file, object, owner, *m);
    if (object->string && row->path[0] && strcmp(row->path[0], "arch") == 0)
        check_settings(p, file, object, row);
    CF_EACH_JSON (value, object)
        if (cJSON_IsNull(value))
            CF_CHECK(p->report, CMF_HEADER_TYPES, cmf_in(file, CMF_HEADER, owner),
                     !cf_has_word(row->never_null, value->string),
                     "%s in %s is null, which upstream's reader refuses: leave it out", value->string, owner);
}

static void follow(const cf_parser *p, const cmf_file *file, const cJSON *value, const object_row *row,
                   size_t depth)
{
    if (cJSON_IsArray(value)) {
        CF_EACH_JSON (item, value)
            follow(p, file, item, row, depth);
    } else if (cJSON_IsObject(value) && depth < CF_COUNT(row->path) && row->path[depth]) {
        follow(p, file, cf_json_get(value, row->path[depth]), row, depth + 1);
    } else if (cJSON_IsObject(value)) {
        check_object(p, file, value, row);
    }
}

void cmf_check_header_keys(const cf_parser *p, const cmf_file *file)
{
    for (size_t i = 0; i < CF_COUNT(objects); i++)
        follow(p, file, file->header, &objects[i], 0);
}
