#include "producer/edit/edit.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

void cf_edit_remark(cf_edit *edit, const char *format, ...)
{
    *CF_PUSH(edit->scope, edit->remarks, edit->remark_count) = CF_FORMATTED(edit->scope, format);
}

const cf_container *cf_edit_open(const cf_edit *edit, const char *path)
{
    const cf_container *const file = cf_container_load(edit->scope, edit->ops, path, CF_DEPTH_VERIFY);

    if (!file->cmf)
        cf_fail(CF_USAGE, "%s is %s, and only CMF files can be edited", path,
                cf_format_row_of(file->format)->title);
    return file;
}

const cf_container *cf_edit_open_model(const cf_edit *edit, const char *path, cf_change change)
{
    const cf_container *const file = cf_edit_open(edit, path);

    if (file->cmf->is_skill_file)
        cf_fail(CF_USAGE, "%s is a skill file, not a model: attach it first, with `conform edit apply`",
                path);
    cf_require_changeable(file, change);
    return file;
}

void cf_edit_write(cf_edit *edit, const cf_new_file *draft)
{
    edit->written = cf_rewrite_cmf(edit->scope, edit->ops, edit->out, draft, edit->progress);
    for (size_t i = 0; i < edit->written.count; i++)
        cf_edit_note_signature(edit, edit->written.paths[i]);
}

void cf_edit_note_signature(cf_edit *edit, const char *path)
{
    const char *const remark = cf_stale_signature_remark(edit->scope, path);

    if (remark)
        cf_edit_remark(edit, "%s", remark);
}

cJSON *cf_object_member(cJSON *parent, const char *key)
{
    cJSON *const member = cJSON_GetObjectItemCaseSensitive(parent, key);
    return cJSON_IsObject(member) ? member : cf_json_put_object(parent, key);
}

cJSON *cf_array_member(cJSON *parent, const char *key)
{
    cJSON *const member = cJSON_GetObjectItemCaseSensitive(parent, key);
    return cJSON_IsArray(member) ? member : cf_json_put_array(parent, key);
}

const char *cf_layer_part(const char *name, uint64_t *layer)
{
    const char *const own = cf_after_prefix(name, "skill.") ? strstr(name, ".model.layers.") : NULL;
    const char *const digits = cf_after_prefix(own ? own + 1 : name, "model.layers.");
    char *end;

    if (!digits || !isdigit((unsigned char)*digits))
        return NULL;
    *layer = strtoull(digits, &end, 10);
    return *end == '.' ? end + 1 : NULL;
}

bool cf_tensor_is_chosen(cf_tensor_choice choice, const char *name)
{
    for (size_t i = 0; i < choice.count; i++)
        if (fnmatch(choice.globs[i], name, 0) == 0)
            return true;
    return choice.count == 0;
}
