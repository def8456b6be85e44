#include "sources/tokenizer/id_list.h"

#include "base/text.h"

#include <inttypes.h>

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

void cf_id_list_require_known(const cf_vocabulary *vocabulary, const uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!cf_vocabulary_text(vocabulary, ids[i]).data)
            cf_fail(CF_USAGE, "%" PRIu32 " is not the id of a token: the tokenizer's ids are below %" PRIu64,
                    ids[i], vocabulary->id_count);
}
