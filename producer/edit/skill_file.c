/* §9.1: a specialist, less its base, is a skill file; and the two together are the specialist again. */
#include "base/file.h"
#include "base/text.h"
#include "producer/edit/skill.h"
#include "validator/cmf/skill_base.h"

/* By bytes: hash64 cannot tell two tensors apart whose rows were reordered. */
static bool is_same_tensor(const cf_tensor *a, const cf_tensor *b)
{
    return a->dtype_id == b->dtype_id && a->rank == b->rank &&
           memcmp(a->dims, b->dims, sizeof a->dims) == 0 &&
           cf_span_equal(cf_tensor_bytes(a), cf_tensor_bytes(b));
}

static void require_all_in(const cf_container *model, const cf_container *other)
{
    for (size_t i = 0; i < model->tensors.count; i++)
        if (!cf_tensors_find(&other->tensors, model->tensors.items[i].name))
            cf_fail(CF_USAGE, "%s has %s, and %s does not: a skill file can only replace tensors",
                    model->path, model->tensors.items[i].name, other->path);
}

/* The first setting of one that the other does not share. The FFN's width may shrink by defragmenting. */
static const char *other_setting(cf_scope *scope, const cJSON *arch, const cJSON *other)
{
    CF_EACH_JSON (setting, arch)
        if (!cJSON_IsNull(setting) && strcmp(setting->string, "intermediate_size") != 0 &&
            !cf_json_equal(scope, setting, cf_json_get(other, setting->string)))
            return setting->string;
    return NULL;
}

static void require_kin(cf_scope *scope, const cf_container *specialist, const cf_container *base)
{
    const char *setting = other_setting(scope, specialist->cmf->arch, base->cmf->arch);

    if (setting || (setting = other_setting(scope, base->cmf->arch, specialist->cmf->arch)))
        cf_fail(CF_USAGE, "the specialist and the base differ in arch.%s, which a skill file does not carry",
                setting);
    if (!cf_span_equal(specialist->cmf->contents[CMF_VOCAB], base->cmf->contents[CMF_VOCAB]))
        cf_fail(CF_USAGE,
                "the specialist and the base differ in their tokenizer, which a skill file does not carry");
    require_all_in(specialist, base);
    require_all_in(base, specialist);
}

void cf_edit_export_skill(cf_edit *edit, const char *specialist_path, const char *base_path, const char *id,
                          const char *name)
{
    const cf_container *const specialist = cf_edit_open_model(edit, specialist_path, CF_CHANGES_WEIGHTS);
    const cf_container *const base = cf_edit_open_model(edit, base_path, CF_CHANGES_WEIGHTS);
    cf_new_file draft = cf_new_file_of(edit->scope, specialist);

    require_kin(edit->scope, specialist, base);
    cf_register_skill(cf_json_copy(edit->scope, base->cmf->header), id, name); /* as applying it will */
    cf_json_put_array(draft.header, "skills");
    /* With a lineage, the tensors of the specialist's own skills would need their records (C38). */
    cJSON_DeleteItemFromObjectCaseSensitive(draft.header, "lineage");

    cJSON *const record = cf_register_skill(draft.header, id, name);
    draft.count = 0;
    draft.vocab = (cf_span){0};
    for (size_t i = 0; i < specialist->tensors.count; i++) {
        const cf_tensor *const tensor = &specialist->tensors.items[i];

        if (!is_same_tensor(tensor, cf_tensors_find(&base->tensors, tensor->name))) {
            draft.tensors[draft.count++] = cf_copy_of(tensor);
            cf_skill_note_layer(record, tensor->name);
        }
    }
    if (draft.count == 0 && cf_span_equal(draft.masks, base->cmf->contents[CMF_MASKS]))
        cf_fail(CF_USAGE, "the specialist has the base's tensors and masks, so there is no skill to export");
    cf_json_put_text(record, "base_dir_hash", cf_skill_base_key(edit->scope, edit->ops, base));
    cf_json_put_text(record, "base_arch", cf_json_text(base->cmf->arch, "arch_name"));
    cf_json_put_text(record, "task", specialist->cmf->default_task);

    cJSON *const provenance = cf_json_put_object(record, "provenance");
    cf_json_put_text(provenance, "cut_from", cf_path_name(specialist_path));
    cf_json_put_uint(provenance, "tensors", draft.count);
    cf_edit_write(edit, &draft);
    cf_edit_remark(edit, "skill %s holds %zu of %zu tensors, and %zu masks", id, draft.count,
                   specialist->tensors.count, specialist->cmf->mask_count);
}

/* Gives whether the base is the skill's own. */
static bool admit_base(cf_edit *edit, const cf_container *base, const cf_container *skill_file,
                       bool is_forced)
{
    cf_report *const report = cf_report_new(edit->scope, skill_file->path);

    cf_check_skill_base(edit->scope, report, edit->ops, skill_file, base);
    if (report->raised[CMF_BASE_KEY] == 0)
        return true;
    if (!is_forced)
        cf_fail(CF_INVALID, "%s; --force applies it all the same", cf_report_worst(report)->message);
    if (report->raised[CMF_BASE_TENSOR] > 0 || report->raised[CMF_BASE_SHAPE] > 0 ||
        memcmp(&base->cmf->sizes, &skill_file->cmf->sizes, sizeof base->cmf->sizes) != 0)
        cf_fail(CF_INVALID, "even by force, the skill does not fit the sizes and tensors of %s", base->path);
    cf_edit_remark(edit,
                   "forced onto another base: the result is outside the spec, and is not the specialist");
    return false;
}

/* A skill file has the specialist's header, which may differ from the base's in its provenance, its chat
 * bundle or its FFN width. */
static void overlay_header(cJSON *header, const cJSON *specialist)
{
    CF_EACH_JSON (member, specialist) {
        if (strcmp(member->string, "arch") == 0)
            CF_EACH_JSON (setting, member)
                cf_json_put_copy(cf_object_member(header, "arch"), setting->string, setting);
        else if (!cJSON_IsNull(member) && strcmp(member->string, "skills") != 0)
            cf_json_put_copy(header, member->string, member);
    }
}

static void carry_record(cJSON *header, const cmf_skill *skill)
{
    cJSON *const record = cf_register_skill(header, skill->id, NULL);

    CF_EACH_JSON (member, skill->record)
        if (strcmp(member->string, "base_dir_hash") != 0)
            cf_json_put_copy(record, member->string, member);
}

void cf_edit_apply_skill(cf_edit *edit, const char *base_path, const char *skill_path, bool is_forced)
{
    const cf_container *const base = cf_edit_open_model(edit, base_path, CF_CHANGES_WEIGHTS);
    const cf_container *const skill_file = cf_edit_open(edit, skill_path);
    const cmf_skill *const skill = cf_skill_file_record(skill_file);
    cf_new_file draft = cf_new_file_of(edit->scope, base);

    if (admit_base(edit, base, skill_file, is_forced))
        overlay_header(draft.header, skill_file->cmf->header);
    carry_record(draft.header, skill);
    for (size_t i = 0; i < skill_file->tensors.count; i++) {
        cf_new_tensor tensor = cf_copy_of(&skill_file->tensors.items[i]);

        tensor.view.name = cf_skill_file_target(skill, tensor.view.name);
        const cf_tensor *const replaced = cf_tensors_find(&base->tensors, tensor.view.name);
        *(replaced ? &draft.tensors[replaced - base->tensors.items]
                   : CF_PUSH(edit->scope, draft.tensors, draft.count)) = tensor;
    }
    draft.masks = skill_file->cmf->contents[CMF_MASKS];
    cf_edit_write(edit, &draft);
    cf_edit_remark(edit, "skill %s brought %s and %s", skill->id,
                   cf_counted(edit->scope, skill_file->tensors.count, "tensor"),
                   cf_counted(edit->scope, skill_file->cmf->mask_count, "mask"));
    if (base->cmf->mask_count > 0 && !cf_span_equal(draft.masks, base->cmf->contents[CMF_MASKS]))
        cf_edit_remark(edit, "those take the place of the base's %zu masks", base->cmf->mask_count);
}
