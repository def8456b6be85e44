#include "conformance/suite/text/ids.h"

#include "base/text.h"
#include "sources/tokenizer/tokenizer.h"

cJSON *cf_ids_of_text(cf_scope *scope, const cf_vocabulary *vocabulary, const char *text)
{
    cJSON *const list = cf_json_put_array(cf_json_new_object(scope), "ids");
    size_t count;
    const uint32_t *const ids = cf_tokenizer_encode(scope, cf_tokenizer_new(scope, vocabulary),
                                                    cf_text_to_bytes(scope, text), &count);

    for (size_t i = 0; i < count; i++)
        cf_json_put_uint(list, NULL, ids[i]);
    return list;
}
