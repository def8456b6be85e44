#include "conformance/suite/text/golden.h"

#include "base/text.h"

static const char tokenize_text[] =
#include "golden/tokenize.json.inc"
    ;
static const char chat_text[] =
#include "golden/chat.json.inc"
    ;

const cJSON *cf_tokenize_golden(cf_scope *scope)
{
    return cf_json_parse(scope, cf_span_of(tokenize_text), &(cf_json_fault){0});
}

const cJSON *cf_chat_golden(cf_scope *scope)
{
    return cf_json_parse(scope, cf_span_of(chat_text), &(cf_json_fault){0});
}

cf_span cf_golden_tokenizer(cf_scope *scope, const cJSON *golden, const char *name)
{
    const cJSON *const entry = cf_json_find(cf_json_get(golden, "tokenizers"), "name", name);
    const cJSON *const lists =
        cf_json_get(cf_json_get(golden, "vocabularies"), cf_json_text(entry, "vocabulary"));
    cJSON *const root = cf_json_copy(scope, cf_json_get(entry, "settings"));
    cJSON *const model = cJSON_GetObjectItemCaseSensitive(root, "model");

    cf_json_put_copy(model, "vocab", cf_json_get(lists, "vocab"));
    cJSON *const merges = cf_json_put_array(model, "merges");
    CF_EACH_JSON (pair, cf_json_get(lists, "merges"))
        if (strcmp(name, "gpt2") == 0)
            cf_json_put_text(
                merges, NULL,
                cf_sprintf(scope, "%s %s", pair->child->valuestring, pair->child->next->valuestring));
        else
            cf_json_put_copy(merges, NULL, pair);
    return cf_span_of(cf_json_print(scope, root));
}
