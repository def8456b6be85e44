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

char *cmf_shard_path(cf_scope *scope, const char *base, uint64_t no, uint64_t count)
{
    return cf_sprintf(scope, "%s-%05" PRIu64 "-of-%05" PRIu64 ".cmf", base, no, count);
}
