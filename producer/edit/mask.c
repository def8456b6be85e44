#include "base/file.h"
#include "base/text.h"
#include "producer/edit/mask_choice.h"
#include "producer/edit/prune.h"
#include "producer/write/cmf.h"

cmf_mask cf_pruning_mask(const cf_edit *edit, const cf_container *model, const cf_pruning *pruning)
{
    cf_scope *const scope = edit->scope;
    cf_mask_choice *const choice = cf_mask_choice_new(scope, model);

    if (pruning->rules_path)
        cf_mask_choose_by_rules(choice, pruning->rules_path, cf_file_read_text(scope, pruning->rules_path));
    for (size_t i = 0; i < pruning->rule_count; i++)
        cf_mask_choose_by_rules(choice, cf_sprintf(scope, "\"%s\"", pruning->rules[i]), pruning->rules[i]);
    if (pruning->counts_path)
        cf_mask_choose_by_counts(choice, pruning->counts_path, cf_json_read_file(scope, pruning->counts_path),
                                 pruning->cover);
    if (pruning->calibration.path) {
        const cf_samples samples = cf_samples_read(scope, model, pruning->calibration);
        const cf_model *const backbone = cf_model_load(scope, model, &(cf_model_options){0});

        cf_mask_choose_by_counts(choice, pruning->calibration.path,
                                 cf_routing_counts(edit, backbone, &samples), pruning->cover);
    }
    return cf_mask_of_choice(choice);
}

/* The value is the dense perplexity over the masked one, so that less is worse, as in §5.1's example. */
static void measure(cf_edit *edit, cJSON *meta, const cf_container *model, const cmf_mask *mask,
                    cf_sample_file file)
{
    const cf_samples samples = cf_samples_read(edit->scope, model, file);
    cf_model *const runnable = cf_model_load(edit->scope, model, &(cf_model_options){0});
    const double dense = cf_perplexity(edit, runnable, &samples);

    runnable->mask = mask;
    const double masked = cf_perplexity(edit, runnable, &samples);
    cJSON *const quality = cf_json_put_object(meta, "quality");

    cf_json_put_text(quality, "metric", "heldout_ppl_ratio");
    cf_json_put_number(quality, "value", dense / masked);
    cf_json_put_number(quality, "baseline_dense", dense);
    cf_json_put_uint(quality, "n_samples", samples.count);
    cf_json_put_text(quality, "dataset_sha256", samples.sha256);
    cf_edit_remark(edit, "perplexity is %.4g with the mask, and %.4g without", masked, dense);
}

static const cJSON *describe(cf_edit *edit, const cf_container *model, const cmf_mask *mask,
                             const cf_new_mask *wanted)
{
    cJSON *const meta = cf_json_new_object(edit->scope);

    cf_json_put_text(meta, "description", wanted->description);
    cf_json_put_text(meta, "quality", NULL);
    cf_json_put_text(meta, "parent", NULL);
    cf_json_put_bool(meta, "has_hot_pack", false);
    if (wanted->held_out.path)
        measure(edit, meta, model, mask, wanted->held_out);
    else
        cf_edit_remark(edit, "the mask's quality is null, since it was not measured (see --measure)");
    return meta;
}

static uint64_t free_task_id(const cmf_file *file)
{
    uint64_t id = 0;

    for (size_t i = 0; i < file->mask_count; i++)
        id = cf_max(id, cf_add(file->masks[i].task_id, 1));
    if (id > UINT32_MAX)
        cf_fail(CF_UNSUPPORTED, "the file's masks leave no task_id of 32 bits for another");
    return id;
}

void cf_edit_add_mask(cf_edit *edit, const char *path, const cf_pruning *pruning, const cf_new_mask *wanted)
{
    const cf_container *const model = cf_edit_open_model(edit, path, CF_CHANGES_MASKS);
    const cmf_file *const file = model->cmf;
    const cmf_mask *const old = cmf_find_mask(file, wanted->name);
    cmf_mask *const masks = CF_NEW(edit->scope, cmf_mask, file->mask_count + 1);
    cmf_mask *const mask = &masks[old ? (size_t)(old - file->masks) : file->mask_count];
    cf_new_file draft = cf_new_file_of(edit->scope, model);

    if (!*wanted->name)
        cf_fail(CF_USAGE, "a mask needs a name");
    if (old && !wanted->replaces)
        cf_fail(CF_USAGE, "%s already has a mask named %s: choose another name, or give --replace", path,
                old->name);
    if (cf_json_get(cf_json_get(file->header, "provenance"), "defrag"))
        cf_fail(CF_USAGE, "%s was defragmented, and CMF §11 allows such a file no masks", path);
    for (size_t i = 0; i < file->mask_count; i++)
        masks[i] = file->masks[i];
    *mask = cf_pruning_mask(edit, model, pruning);
    mask->name = wanted->name;
    mask->task_id = old ? old->task_id : free_task_id(file);
    mask->meta = describe(edit, model, mask, wanted);

    const bool keeps_default =
        !wanted->is_default && file->default_task && cmf_find_mask(file, file->default_task);
    draft.masks = cmf_write_masks(edit->scope, keeps_default ? file->default_task : mask->name, masks,
                                  file->mask_count + !old);
    cf_edit_write(edit, &draft);
}
