#include "base/wording.h"

#include "base/buffer.h"

char *cf_replace_all(cf_scope *scope, const char *text, const char *old, const char *with)
{
    cf_buffer result = {.scope = scope};

    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        cf_buffer_printf(&result, "%.*s%s", (int)(found - text), text, with);
    cf_buffer_append(&result, cf_span_of(text));
    return cf_buffer_text(&result);
}

char *cf_counted(cf_scope *scope, size_t count, const char *noun)
{
    return cf_sprintf(scope, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

bool cf_json_lists(const cJSON *names, const char *name)
{
    CF_EACH_JSON (item, names)
        if (cJSON_IsString(item) && strcmp(item->valuestring, name) == 0)
            return true;
    return false;
}
