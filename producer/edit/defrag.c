/* §11 and §11.1: the neurons and experts that a mask leaves off are cut out of the file. */
#include "base/sort.h"
#include "base/text.h"
#include "producer/edit/mask_choice.h"
#include "producer/edit/prune.h"

#include <ctype.h>
#include <stdlib.h>

/* The neurons or the experts of one layer. */
typedef struct {
    uint64_t *kept; /* their old numbers, in order */
    uint64_t count, before;
} survivors;

typedef struct {
    survivors *layers;
    uint64_t count, before;
} cut;

static cut plan_cut(cf_scope *scope, const cf_container *model, cf_mask_area area, cmf_bits bits)
{
    const uint64_t layers = model->cmf->sizes.layers;
    cut all = {.layers = CF_NEW(scope, survivors, layers)};

    for (uint64_t layer = 0; layer < layers; layer++) {
        survivors *const s = &all.layers[layer];

        s->before = cf_layer_units(model, area, layer);
        for (uint64_t unit = 0; unit < s->before; unit++) {
            const bool is_kept = bits.rows == 0 || cmf_bit(bits, layer, unit);

            for (uint64_t visit = layer + layers; visit < bits.rows; visit += layers)
                if (cmf_bit(bits, visit, unit) != is_kept)
                    cf_fail(CF_USAGE,
                            "the mask differs between the passes through layer %" PRIu64
                            ", which share their weights",
                            layer);
            if (is_kept)
                *CF_PUSH(scope, s->kept, s->count) = unit;
        }
        if (s->count == 0 && s->before > 0)
            cf_fail(CF_USAGE, "that leaves layer %" PRIu64 " with no %s", layer, cf_mask_area_names[area]);
        all.count += s->count;
        all.before += s->before;
    }
    return all;
}

/* The result must equal the masked model, and shapes can express neither of these. */
static void require_whole_layers(const cf_container *model, const cmf_mask *mask)
{
    for (uint64_t layer = 0; layer < mask->gates.width; layer++) {
        const uint64_t heads = cf_layer_units(model, CF_HEADS, layer);
        bool is_whole = cmf_bit(mask->gates, 0, layer);

        for (uint64_t head = 0; head < heads; head++)
            is_whole &= cmf_bit(mask->heads, layer, head);
        if (!is_whole)
            cf_fail(CF_USAGE,
                    "the mask turns off layer %" PRIu64 " or some of its heads, and defragmenting "
                    "cuts only neurons and experts (CMF §11)",
                    layer);
    }
}

/* vbit's payload starts with each row's width. */
static float mean_bits(const cf_payload *payload)
{
    uint64_t sum = 0;

    for (uint64_t row = 0; row < payload->rows; row++)
        sum += payload->data[row];
    return (float)sum / (float)payload->rows;
}

static void gather(cf_new_tensor *tensor, const survivors *s, bool gathers_columns)
{
    const cf_payload *const stored = &tensor->view.stored->payload;

    if (s->count == s->before)
        return;
    if ((gathers_columns ? stored->cols : stored->rows) != s->before)
        cf_fail(CF_INVALID, "%s does not have its layer's %" PRIu64 " neurons or experts", tensor->view.name,
                s->before);
    cf_payload_require_decodable(stored, tensor->view.name);
    tensor->view = (gathers_columns ? cf_view_cols : cf_view_rows)(tensor->view, s->kept, s->count);
    if (tensor->dtype == &cmf_vbit || tensor->dtype == &cmf_vbit_ro)
        tensor->encoding.mean_bits = mean_bits(stored);
    if (tensor->dtype == &cmf_q4_block && gathers_columns && s->count % 32 != 0)
        tensor->dtype = &cmf_q8_2f; /* §11 asks for this, although the layout would hold it */
    if (tensor->dtype->is_quantised)
        tensor->dtype = cf_cmf_dtype_for(&tensor->view, tensor->dtype);
}

/* digits is where the expert's number starts in its name. False if it is dropped. */
static bool renumber(cf_scope *scope, cf_new_tensor *tensor, const survivors *experts, const char *digits)
{
    const char *const name = tensor->view.name;
    char *role;
    const uint64_t old = strtoull(digits, &role, 10);
    const uint64_t *const found =
        bsearch(&old, experts->kept, experts->count, sizeof old, cf_compare_numbers);

    if (found)
        tensor->view.name =
            cf_sprintf(scope, "%.*s%td%s", (int)(digits - name), name, found - experts->kept, role);
    return found;
}

/* False if the tensor is dropped. */
static bool cut_tensor(cf_scope *scope, cf_new_tensor *tensor, const char *part, const survivors *neurons,
                       const survivors *experts)
{
    const char *const expert = cf_after_prefix(part, "mlp.experts.");

    if (cf_after_prefix(part, "mlp.") && strstr(part, "_proj.tube"))
        cf_fail(CF_UNSUPPORTED, "defragmenting an FFN that has tubes, such as %s, is unsupported",
                tensor->view.name);
    if (expert && isdigit((unsigned char)*expert) && experts->count < experts->before)
        return renumber(scope, tensor, experts, expert);
    if (cf_after_prefix(part, "mlp.gate_proj.") ||
        cf_after_prefix(part, "mlp.down_proj.t") /* its transpose */ || cf_after_prefix(part, "mlp.up_proj."))
        gather(tensor, neurons, tensor->view.rank == 1);
    else if (strcmp(part, "mlp.down_proj.weight") == 0)
        gather(tensor, neurons, true);
    else if (cf_after_prefix(part, "mlp.gate.") || strcmp(part, "mlp.expert_bias") == 0 ||
             strcmp(part, "mlp.per_expert_scale") == 0)
        gather(tensor, experts, tensor->view.rank == 1);
    return true;
}

static cJSON *put_provenance(cJSON *header, const char *key, const cut *units, uint64_t layers)
{
    cJSON *const record = cf_json_put_object(cf_object_member(header, "provenance"), key);
    cJSON *const kept = cf_json_put_array(record, "kept_per_layer");

    for (uint64_t layer = 0; layer < layers; layer++)
        cf_json_put_uint(kept, NULL, units->layers[layer].count);
    cf_json_put_number(record, "pruned_ratio", 1 - (double)units->count / (double)units->before);
    return record;
}

static void describe_neurons(cJSON *header, const cut *neurons, const cmf_sizes *sizes, const char *task)
{
    cJSON *const record = put_provenance(header, "defrag", neurons, sizes->layers);
    uint64_t widest = 0;

    for (uint64_t layer = 0; layer < sizes->layers; layer++)
        widest = cf_max(widest, neurons->layers[layer].count);
    cf_json_put_text(record, "source_skill", task);
    cf_json_put_uint(record, "pre_intermediate", sizes->intermediate);
    cf_json_put_uint(record, "post_intermediate_max", widest);
    cf_json_put_uint(cf_object_member(header, "arch"), "intermediate_size", widest);
}

/* One file bakes one task, and the other masks' bits would now mean other neurons and experts. */
static void remove_masks(cf_edit *edit, cf_new_file *draft, size_t others)
{
    const cJSON *const skills = cf_json_get(draft->header, "skills");
    cJSON *skill;

    draft->masks = (cf_span){0};
    cJSON_ArrayForEach (skill, skills)
        cJSON_DeleteItemFromObjectCaseSensitive(skill, "input_mask_task");
    if (others > 0)
        cf_edit_remark(edit, "a defragmented file has no masks (others left out: %zu)", others);
}

void cf_edit_defrag(cf_edit *edit, const char *path, const char *task, const cf_pruning *pruning)
{
    cf_scope *const scope = edit->scope;
    const cf_container *const model = cf_edit_open_model(edit, path, CF_CHANGES_WEIGHTS);
    const cmf_sizes *const sizes = &model->cmf->sizes;
    const cmf_mask mask =
        task ? *cmf_require_mask(scope, model, task) : cf_pruning_mask(edit, model, pruning);
    cf_new_file draft = cf_new_file_of(scope, model);
    uint64_t layer;

    require_whole_layers(model, &mask);
    const cut neurons = plan_cut(scope, model, CF_NEURONS, mask.neurons);
    const cut experts = plan_cut(scope, model, CF_EXPERTS, mask.experts);
    if (neurons.count == neurons.before && experts.count == experts.before)
        cf_fail(CF_USAGE, "every neuron and expert would stay, so there is nothing to cut");

    draft.count = 0;
    for (size_t i = 0; i < model->tensors.count; i++) {
        cf_new_tensor tensor = draft.tensors[i];
        const char *const part = cf_layer_part(tensor.view.name, &layer);

        if (!part || layer >= sizes->layers ||
            cut_tensor(scope, &tensor, part, &neurons.layers[layer], &experts.layers[layer]))
            draft.tensors[draft.count++] = tensor;
    }
    if (neurons.count < neurons.before) {
        describe_neurons(draft.header, &neurons, sizes, task);
        cf_edit_remark(edit, "kept %" PRIu64 " of %" PRIu64 " neurons", neurons.count, neurons.before);
    }
    if (experts.count < experts.before) {
        put_provenance(draft.header, "moe_defrag", &experts, sizes->layers);
        cf_edit_remark(edit, "kept %" PRIu64 " of %" PRIu64 " experts", experts.count, experts.before);
    }
    remove_masks(edit, &draft, model->cmf->mask_count - (task != NULL));
    cf_sort_for_cmf(scope, draft.tensors, draft.count);
    cf_edit_write(edit, &draft);
}
