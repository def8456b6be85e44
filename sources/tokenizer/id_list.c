#include "sources/tokenizer/id_list.h"

#include "base/text.h"

uint32_t *cf_id_list_parse(cf_scope *scope, const char *origin, const char *text, size_t *count)
{
    const char *const after_bom = cf_after_prefix(text, "\xef\xbb\xbf");
    char **const words = cf_split(scope, after_bom ? after_bom : text, ", \t\r\n[]", count);
    uint32_t *const ids = CF_NEW(scope, uint32_t, *count);

    for (size_t i = 0; i < *count; i++) {
        uint64_t id;

        if (!cf_parse_uint(words[i], &id) || id >= UINT32_MAX)
            cf_fail(CF_USAGE, "%s: \"%s\" is not a token id; give a list such as 1,2,3", origin, words[i]);
        ids[i] = (uint32_t)id;
    }
    return ids;
}
