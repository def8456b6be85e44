#include "validator/cmf/skill_base.h"

#include "base/text.h"
#include "reference/cmf/file.h"

#include <strings.h>

/* Computed, since the envelope's copy may be absent. */
char *cf_skill_base_key(cf_scope *scope, const cf_ops *ops, const cf_container *base)
{
    return cf_sprintf(scope, "%016" PRIx64, cf_hash64(ops, base->cmf->contents[CMF_DIRECTORY]));
}

const cmf_skill *cf_skill_file_record(const cf_container *skill_file)
{
    for (size_t i = 0; skill_file->cmf && i < skill_file->cmf->skill_count; i++)
        if (skill_file->cmf->skills[i].base_dir_hash)
            return &skill_file->cmf->skills[i];
    cf_fail(CF_USAGE, "%s is not a skill file: it names no base", skill_file->path);
}

const char *cf_skill_file_target(const cmf_skill *skill, const char *name)
{
    const char *const id = cf_after_prefix(name, "skill.");
    const char *const rest = id ? cf_after_prefix(id, skill->id) : NULL;
    return rest && *rest == '.' ? rest + 1 : name;
}

static const char *significant_digits(const char *hex)
{
    return hex + strspn(hex, "0");
}

static void check_tensor(cf_scope *scope, cf_report *report, const cf_tensor *tensor,
                         const cf_tensor *replaced)
{
    if (!CF_CHECK(report, CMF_BASE_TENSOR, cf_tensor_field(tensor, CMF_RECORD_NAME, "name"), replaced != NULL,
                  "the base has no such tensor"))
        return;

    const char *const shape = cf_tensor_shape_text(scope, tensor);
    const char *const expected = cf_tensor_shape_text(scope, replaced);
    CF_CHECK(report, CMF_BASE_SHAPE, cf_tensor_field(tensor, CMF_RECORD_DIMS, "shape"),
             strcmp(shape, expected) == 0, "its shape is %s, and in the base %s", shape, expected);
}

void cf_check_skill_base(cf_scope *scope, cf_report *report, const cf_ops *ops,
                         const cf_container *skill_file, const cf_container *base)
{
    const cmf_skill *const skill = cf_skill_file_record(skill_file);

    if (!base->cmf || base->cmf->is_skill_file)
        cf_fail(CF_USAGE, "%s cannot be a base: it is not a whole CMF model", base->path);

    const cf_place place = cf_at(skill_file->cmf->sections[CMF_HEADER].offset, "skills");
    const char *const key = cf_skill_base_key(scope, ops, base);
    const char *const expected = cf_json_text(skill->record, "base_arch");
    const char *const found = cf_json_text(base->cmf->arch, "arch_name");

    CF_CHECK(report, CMF_BASE_KEY, place,
             strcasecmp(significant_digits(skill->base_dir_hash), significant_digits(key)) == 0,
             "skill %s was cut against a base whose directory hash is %s, but that of %s is %s", skill->id,
             skill->base_dir_hash, base->path, key);
    CF_CHECK(report, CMF_BASE_ARCH, place, !expected || !found || strcmp(expected, found) == 0,
             "skill %s is for %s, but the base is %s", skill->id, expected, found);
    for (size_t i = 0; i < skill_file->tensors.count; i++) {
        const cf_tensor *const tensor = &skill_file->tensors.items[i];

        check_tensor(scope, report, tensor,
                     cf_tensors_find(&base->tensors, cf_skill_file_target(skill, tensor->name)));
    }
}
