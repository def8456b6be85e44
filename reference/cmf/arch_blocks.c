/* C38: the blocks of `arch` that cortiq 0.8.54 tests when it opens a file. */
#include "base/text.h"
#include "reference/cmf/members.h"
#include "reference/cmf/model.h"
#include "reference/cmf/parse.h"

enum { MOST_ANCHOR_KEYS = 65536 };

static const char *without_wrapper(const char *name)
{
    const char *const rest = cf_after_prefix(name, "language_model.");

    return rest ? rest : name;
}

cmf_name_set cmf_prism_names(cf_scope *scope, const cJSON *block, const char *key)
{
    cmf_name_set set;

    set.names = cmf_sorted_texts(scope, cf_json_get(block, key), &set.count);
    for (size_t i = 0; i < set.count; i++)
        set.names[i] = without_wrapper(set.names[i]);
    cf_texts_sort(set.names, set.count);
    return set;
}

bool cmf_name_set_holds(cmf_name_set set, const char *name)
{
    return cf_texts_contain(set.names, set.count, name);
}

/* An affine correction applies only to q2tp matrices that were also rotated. */
static const char *affine_fault(cf_scope *scope, const cf_tensors *tensors, const cJSON *affine,
                                cmf_name_set forward, cmf_name_set inverse)
{
    const cmf_name_set targets = cmf_prism_names(scope, affine, "target_names");

    if (cf_json_uint(affine, "version", 0) != 1 || !CMF_SAYS(affine, "profile", "q2tp_affine") ||
        cf_json_uint(affine, "group_size", 0) != CF_GROUP ||
        cf_json_number(affine, "correction_scale", 0) != 0.5)
        return "affine must have version 1, the profile q2tp_affine, group_size 32 and correction_scale 0.5";
    if (targets.count == 0 || !cmf_is_of_kind(cf_json_get(affine, "target_names"), TEXTS) ||
        cf_texts_repeat(targets.names, targets.count))
        return "affine needs target_names, with none twice";
    for (size_t i = 0; i < targets.count; i++) {
        const cf_tensor *const tensor = cf_tensors_find(tensors, targets.names[i]);

        if (!tensor || tensor->dtype_id != CMF_Q2TP || !tensor->payload.is_decodable ||
            !(cmf_name_set_holds(forward, tensor->name) || cmf_name_set_holds(inverse, tensor->name)))
            return cf_sprintf(scope,
                              "the affine target %.200s must be a q2tp matrix among the rotated weights",
                              targets.names[i]);
    }
    return NULL;
}

/* The signs of all the widths are stored end to end, and each width is a whole number of blocks. */
static bool has_sign_for_each_column(const cJSON *prism, uint64_t block)
{
    const cJSON *const widths = cf_json_get(prism, "widths");
    const cJSON *const signs = cf_json_get(prism, "signs");
    uint64_t width = 0;
    uint64_t total = 0;

    CF_EACH_JSON (item, widths) {
        if (!cf_json_as_uint(item, &width) || width == 0 || block == 0 || width % block != 0)
            return false;
        total = cf_add(total, width);
    }
    CF_EACH_JSON (item, signs)
        if (!cJSON_IsNumber(item) || (item->valuedouble != 1 && item->valuedouble != -1))
            return false;
    return total > 0 && total == (uint64_t)cJSON_GetArraySize(signs);
}

/* prism_hadamard: weights that were stored after a Walsh-Hadamard rotation, which a runtime has to undo. */
static const char *prism_fault(cf_scope *scope, const cf_container *model, const cJSON *prism)
{
    static const cmf_member members[] = {{"widths", WHOLES, true},
                                         {"signs", LIST, true},
                                         {"forward_weight_names", TEXTS, false},
                                         {"inverse_weight_names", TEXTS, false},
                                         {"activation_f16", TRUTH, false},
                                         {"gdn_v_grouped", TRUTH, false},
                                         {0}};
    const char *const fault = cmf_member_fault(scope, prism, members);
    const cJSON *const affine = cf_json_get(prism, "affine");
    const uint64_t block = cf_json_uint(prism, "block_size", 0);
    const cmf_name_set forward = cmf_prism_names(scope, prism, "forward_weight_names");
    const cmf_name_set inverse = cmf_prism_names(scope, prism, "inverse_weight_names");
    const char *const of_affine =
        affine ? affine_fault(scope, &model->tensors, affine, forward, inverse) : NULL;
    bool shares_a_name = false;

    for (size_t i = 0; i < forward.count; i++)
        shares_a_name |= cmf_name_set_holds(inverse, forward.names[i]);

    const cmf_rule rules[] = {
        {!fault, fault},
        {CMF_SAYS(model->cmf->arch, "arch_name", "prism_hadamard_qwen35"),
         "arch_name must be prism_hadamard_qwen35"},
        {cf_json_uint(prism, "version", 0) == 1, "version must be 1"},
        {block > 0 && (block & (block - 1)) == 0, "block_size must be a power of two"},
        {CMF_SAYS(prism, "transform", "normalized-sylvester-walsh-hadamard") &&
             CMF_SAYS(prism, "axis", "input-last-dimension") && CMF_SAYS(prism, "sign_mode", "explicit"),
         "its transform, axis or sign_mode is unknown"},
        {has_sign_for_each_column(prism, block),
         "widths must be multiples of block_size, with a sign of 1 or -1 for each column"},
        {!shares_a_name, "no weight may be both forward and inverse"},
        {!of_affine, of_affine},
    };
    return cmf_first_fault(rules, CF_COUNT(rules));
}

/* For each entry of layer_types, whether it is this one. */
static const bool *layers_of_type(cf_scope *scope, const cmf_file *file, const char *type, size_t *count,
                                  bool *has_any)
{
    const cJSON *const types = cf_json_get(file->arch, "layer_types");
    bool *const is_one = CF_NEW(scope, bool, (size_t)cJSON_GetArraySize(types));

    *count = 0;
    *has_any = false;
    CF_EACH_JSON (item, types)
        *has_any |= is_one[(*count)++] = cJSON_IsString(item) && strcmp(item->valuestring, type) == 0;
    return is_one;
}

/* anchor_core: attention over a window and a few first tokens, so that its cache has a fixed size. */
static const char *anchor_fault(cf_scope *scope, const cmf_file *file, const cJSON *anchor)
{
    const cJSON *const groups = cf_json_get(anchor, "group_windows");
    const uint64_t window = cf_json_uint(anchor, "window", 0);
    size_t layers;
    bool is_used;

    layers_of_type(scope, file, "BoundedAttention", &layers, &is_used);
    if (!anchor)
        return is_used ? "a BoundedAttention layer needs it" : NULL;

    const cmf_rule rules[] = {
        {is_used && layers == file->sizes.layers,
         "layer_types must list every layer, and one as BoundedAttention"},
        {CMF_SAYS(anchor, "kind", "swa_sink_v1", "swa_sink_v2"), "kind must be swa_sink_v1 or swa_sink_v2"},
        {window > 0 && cf_add(window, cf_json_uint(anchor, "sink", UINT64_MAX)) <= MOST_ANCHOR_KEYS,
         "window must be positive, and sink + window at most 65536"},
        {CMF_SAYS(anchor, "rope", "relative_in_window") && CMF_SAYS(anchor, "sink_scores", "nope"),
         "rope must be relative_in_window, and sink_scores nope"},
        {cmf_all_within(cf_json_get(anchor, "train_windows"), 1, window),
         "train_windows must lie from 1 to window"},
        {!cf_json_get(anchor, "far"), "far must be absent"},
        {CMF_SAYS(anchor, "kind", "swa_sink_v2")
             ? (uint64_t)cJSON_GetArraySize(groups) == file->sizes.kv_heads &&
                   cmf_all_within(groups, 1, window) && !cmf_all_within(groups, 1, window - 1)
             : cJSON_GetArraySize(groups) == 0,
         "only swa_sink_v2 has group_windows: one for each KV head, the largest being window"},
    };
    return cmf_first_fault(rules, CF_COUNT(rules));
}

/* linear_core: which mixer the LinearAttention layers use. */
static const char *linear_fault(cf_scope *scope, const cmf_file *file, const cJSON *core)
{
    const cJSON *const listed = cf_json_get(core, "phase_delta_layers");
    const bool has_deltas = CMF_SAYS(core, "kind", "vmf_phase_delta_v1");
    size_t layers;
    uint64_t layer;
    bool is_used;
    const bool *const is_linear = layers_of_type(scope, file, "LinearAttention", &layers, &is_used);
    bool lists_linear_layers = cJSON_GetArraySize(listed) > 0 && layers == file->sizes.layers &&
                               !cmf_has_repeated_number(scope, listed);

    CF_EACH_JSON (item, listed)
        lists_linear_layers &= cf_json_as_uint(item, &layer) && layer < layers && is_linear[layer];

    const cmf_rule rules[] = {
        {CMF_SAYS(core, "kind", "gated_delta_net", "vmf_phase", "vmf_phase_delta_v1"),
         "kind must be gated_delta_net, vmf_phase or vmf_phase_delta_v1"},
        {has_deltas ? lists_linear_layers : !listed,
         "only vmf_phase_delta_v1 has phase_delta_layers: LinearAttention layers, with none twice"},
        {!(has_deltas || (is_used && CMF_SAYS(core, "kind", "vmf_phase"))) ||
             (cf_json_uint(core, "num_heads", 0) && cf_json_uint(core, "nphase", 0) &&
              cf_json_uint(core, "value_head_dim", 0)),
         "num_heads, nphase and value_head_dim must be positive"},
    };
    return cmf_first_fault(rules, CF_COUNT(rules));
}

void cmf_check_arch_blocks(cf_scope *scope, cf_report *report, const cf_container *model)
{
    static const cmf_member diffusion_members[] = {{"algorithm", TEXT, true},
                                                   {"block_size", WHOLE, true},
                                                   {"mask_token_id", WHOLE32, true},
                                                   {"threshold", NUMBER, true},
                                                   {"coreset_enabled", TRUTH, true},
                                                   {"coreset_top_p", NUMBER, true},
                                                   {"repetition_penalty", NUMBER, false},
                                                   {"presence_penalty", NUMBER, false},
                                                   {"frequency_penalty", NUMBER, false},
                                                   {"length_penalty", NUMBER, false},
                                                   {"length_penalty_start", WHOLE, false},
                                                   {"length_penalty_window", WHOLE, false},
                                                   {"think_end_bias", NUMBER, false},
                                                   {"think_end_start", WHOLE, false},
                                                   {"think_end_window", WHOLE, false},
                                                   {"think_end_token_id", WHOLE32, false},
                                                   {"stop_token_ids", WHOLES32, false},
                                                   {0}};
    const cmf_file *const file = model->cmf;
    const cJSON *const prism = cf_json_get(file->arch, "prism_hadamard");
    const cJSON *const core = cf_json_get(file->arch, "linear_core");
    const cJSON *const diffusion = cf_json_get(file->arch, "block_diffusion");
    const char *const faults[][2] = {
        {"prism_hadamard", prism ? prism_fault(scope, model, prism) : NULL},
        {"anchor_core", anchor_fault(scope, file, cf_json_get(file->arch, "anchor_core"))},
        {"linear_core", core ? linear_fault(scope, file, core) : NULL},
        {"block_diffusion", diffusion ? cmf_member_fault(scope, diffusion, diffusion_members) : NULL},
    };

    for (size_t i = 0; i < CF_COUNT(faults); i++)
        CF_CHECK(report, CMF_HEADER_ARCH_BLOCKS, cmf_in(file, CMF_HEADER, faults[i][0]), !faults[i][1],
                 "arch.%s is unsound: %s", faults[i][0], faults[i][1]);
}
