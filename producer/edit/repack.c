#include "producer/edit/repack.h"

#include "base/text.h"

void cf_edit_compact(cf_edit *edit, const char *path)
{
    const cf_container *const model = cf_edit_open(edit, path);
    const cf_new_file draft = cf_new_file_of(edit->scope, model);

    cf_edit_write(edit, &draft);
    if (model->shard_count > 0)
        cf_edit_remark(edit, "merged %zu shards", model->shard_count);
    else if (edit->written.size < model->bytes.size)
        cf_edit_remark(edit, "%s smaller", cf_size_text(edit->scope, model->bytes.size - edit->written.size));
}

void cf_edit_split(cf_edit *edit, const char *path, uint64_t shard_size, uint64_t shard_count)
{
    cf_new_file draft = cf_new_file_of(edit->scope, cf_edit_open_model(edit, path, CF_CHANGES_SHARDS));

    draft.shard_size = shard_size;
    draft.shard_count = shard_count;
    cf_edit_write(edit, &draft);
}

void cf_edit_requantize(cf_edit *edit, const char *path, const cf_dtype *dtype, cf_tensor_choice choice)
{
    const cf_container *const model = cf_edit_open(edit, path);
    const cf_new_file draft = cf_new_file_of(edit->scope, model);
    size_t chosen = 0, changed = 0, twice = 0;

    cf_require_changeable(model, CF_CHANGES_WEIGHTS);
    for (size_t i = 0; i < draft.count; i++) {
        cf_new_tensor *const tensor = &draft.tensors[i];
        const cf_dtype *const old = tensor->dtype;

        if (!cf_tensor_is_chosen(choice, tensor->view.name))
            continue;
        tensor->dtype = cf_cmf_dtype_chosen(edit->ops, &tensor->view, dtype);
        chosen++;
        changed += tensor->dtype != old;
        twice += tensor->dtype != old && tensor->dtype->is_quantised && old->is_quantised;
    }
    if (chosen == 0 && choice.count > 0)
        cf_fail(CF_USAGE, "no tensor of %s matches %s", path, choice.globs[0]);
    cf_edit_write(edit, &draft);
    cf_edit_remark(edit, "%zu of %zu tensors have a new dtype", changed, draft.count);
    if (twice > 0)
        cf_edit_remark(edit, "%zu were quantised before, so two errors add up: the source model gives better",
                       twice);
}
