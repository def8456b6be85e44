#include "reference/cmf/file.h"

#include "base/text.h"

const char *const cmf_section_names[CMF_SECTION_COUNT] = {"header", "directory", "data",
                                                          "masks",  "vocab",     "index"};

const cmf_mask *cmf_find_mask(const cmf_file *file, const char *name)
{
    return CF_FIND_NAMED(file->masks, file->mask_count, name, name);
}

const cmf_mask *cmf_require_mask(cf_scope *scope, const cf_container *file, const char *name)
{
    const cmf_mask *const mask = file->cmf ? cmf_find_mask(file->cmf, name) : NULL;
    cf_nearest nearest = {.typed = name};

    if (mask)
        return mask;
    for (size_t i = 0; file->cmf && i < file->cmf->mask_count; i++)
        cf_nearest_offer(&nearest, file->cmf->masks[i].name);
    cf_fail(CF_USAGE, "%s has no mask named %s%s", file->path, name, cf_nearest_hint(scope, &nearest));
}

const cmf_skill *cmf_find_skill(const cmf_file *file, const char *id)
{
    return CF_FIND_NAMED(file->skills, file->skill_count, id, id);
}

const cmf_skill *cmf_require_skill(cf_scope *scope, const cf_container *file, const char *id)
{
    const cmf_skill *const skill = file->cmf ? cmf_find_skill(file->cmf, id) : NULL;
    cf_nearest nearest = {.typed = id};

    if (skill)
        return skill;
    for (size_t i = 0; file->cmf && i < file->cmf->skill_count; i++)
        cf_nearest_offer(&nearest, file->cmf->skills[i].id);
    cf_fail(CF_USAGE, "the file has no skill named %s%s", id, cf_nearest_hint(scope, &nearest));
}
