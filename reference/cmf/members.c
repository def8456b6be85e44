#include "reference/cmf/members.h"

#include "base/text.h"

const char *const cmf_member_kind_names[] = {"a string",
                                             "a whole number",
                                             "a whole number below 2^32",
                                             "a number",
                                             "true or false",
                                             "an object",
                                             "an array",
                                             "an array of whole numbers",
                                             "an array of whole numbers below 2^32",
                                             "an array of strings"};

bool cmf_is_of_kind(const cJSON *value, cmf_member_kind wanted)
{
    static const int json_types[] = {
        [TEXT] = cJSON_String,   [NUMBER] = cJSON_Number, [TRUTH] = cJSON_True | cJSON_False,
        [OBJECT] = cJSON_Object, [LIST] = cJSON_Array,    [TEXTS] = cJSON_Array};
    const uint64_t most = wanted == WHOLE32 || wanted == WHOLES32 ? UINT32_MAX : UINT64_MAX;
    uint64_t whole;

    if (wanted == WHOLE || wanted == WHOLE32)
        return cf_json_as_uint(value, &whole) && whole <= most;
    if (wanted == WHOLES || wanted == WHOLES32)
        return cJSON_IsArray(value) && cmf_all_within(value, 0, most);
    CF_EACH_JSON (item, value)
        if (wanted == TEXTS && !cJSON_IsString(item))
            return false;
    return value->type & json_types[wanted];
}

bool cmf_is_one_of(const char *text, const char *const *choices)
{
    while (text && *choices && strcmp(text, *choices) != 0)
        choices++;
    return text && *choices;
}

bool cmf_has_text(const cJSON *object, const char *key)
{
    const char *const text = cf_json_text(object, key);

    return text && *text;
}

const char **cmf_sorted_texts(cf_scope *scope, const cJSON *list, size_t *count)
{
    const char **const texts = CF_NEW(scope, const char *, (size_t)cJSON_GetArraySize(list));

    *count = 0;
    CF_EACH_JSON (item, list)
        if (cJSON_IsString(item))
            texts[(*count)++] = item->valuestring;
    cf_texts_sort(texts, *count);
    return texts;
}

bool cmf_all_within(const cJSON *list, uint64_t least, uint64_t most)
{
    uint64_t value;

    CF_EACH_JSON (item, list)
        if (!cf_json_as_uint(item, &value) || value < least || value > most)
            return false;
    return true;
}

bool cmf_has_repeated_number(cf_scope *scope, const cJSON *list)
{
    const char **const texts = CF_NEW(scope, const char *, (size_t)cJSON_GetArraySize(list));
    size_t count = 0;

    CF_EACH_JSON (item, list)
        texts[count++] = cf_sprintf(scope, "%a", item->valuedouble);
    cf_texts_sort(texts, count);
    return cf_texts_repeat(texts, count) != NULL;
}

/* Null counts as absent (C25), and keys that are not listed are passed over (§1.1). */
const char *cmf_member_fault(cf_scope *scope, const cJSON *object, const cmf_member *members)
{
    for (const cmf_member *m = members; m->key; m++) {
        const cJSON *const value = cf_json_get(object, m->key);

        if (value ? !cmf_is_of_kind(value, m->kind) : m->is_expected)
            return cf_sprintf(scope, "%s must be %s", m->key, cmf_member_kind_names[m->kind]);
    }
    return NULL;
}

const char *cmf_first_fault(const cmf_rule *rules, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!rules[i].holds)
            return rules[i].fault;
    return NULL;
}
