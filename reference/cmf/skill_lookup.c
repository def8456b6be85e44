/* The kind lookup: a table from the hashes of keys to entries, each with a JSON card for each language. */
#include "base/text.h"
#include "reference/cmf/skill_kinds.h"

#include <ctype.h>

static bool has_distinct_names(cf_scope *scope, const cJSON *list)
{
    size_t count;
    const char **const names = cmf_sorted_texts(scope, list, &count);

    return !cf_texts_repeat(names, count) && !cf_texts_contain(names, count, "");
}

/* NULL unless the skill has it, as a sound vector of this dtype. */
static const cf_payload *vector(const cmf_kind_check *s, const char *name, cmf_dtype_id dtype)
{
    const cf_tensor *const tensor = cmf_own_tensor(s, name);

    return tensor && tensor->dtype_id == dtype && tensor->rank == 1 && tensor->payload.is_decodable
               ? &tensor->payload
               : NULL;
}

/* Keys are found by binary search, so their hashes are sorted and distinct. */
static const char *keys_fault(const cf_payload *hashes, const cf_payload *targets, uint64_t entries)
{
    for (uint64_t i = 0; i < hashes->cols; i++) {
        if (i > 0 && cf_load_u64(hashes->data + 8 * i) <= cf_load_u64(hashes->data + 8 * (i - 1)))
            return "the keys' hashes must rise";
        if (cf_load_u32(targets->data + 4 * i) >= entries)
            return "each key must lead to one of the entries";
    }
    return NULL;
}

/* Card i is the text from offset i to offset i + 1. Only its braces are checked, not the JSON between
 * them. */
static const char *cards_fault(const cf_payload *offsets, const cf_payload *text)
{
    if (cf_utf8_prefix((cf_span){text->data, text->size}) != text->size)
        return "its text must be UTF-8";
    for (uint64_t i = 1; i < offsets->cols; i++) {
        uint64_t start = cf_load_u64(offsets->data + 8 * (i - 1));
        uint64_t end = cf_load_u64(offsets->data + 8 * i);

        if (start > end || end > text->size)
            return "the entries' offsets must not fall, or pass the text's end";
        while (start < end && isspace(text->data[start]))
            start++;
        while (start < end && isspace(text->data[end - 1]))
            end--;
        if (start == end || text->data[start] != '{' || text->data[end - 1] != '}')
            return "each entry must be a JSON object";
    }
    return NULL;
}

const char *cmf_lookup_fault(const cmf_kind_check *s)
{
    static const cmf_member members[] = {{"langs", TEXTS, true},
                                         {"fields", TEXTS, false},
                                         {"policy", TEXT, false},
                                         {"route_margin", NUMBER, false},
                                         {"min_key_share", NUMBER, false},
                                         {"keyless", TRUTH, false},
                                         {0}};
    const cJSON *const table = cf_json_get(s->record, "lookup");
    const cJSON *const languages = cf_json_get(table, "langs");
    const uint64_t entries = cf_json_uint(table, "entries", 0);
    const uint64_t keys = cf_json_uint(table, "keys", 0);
    const uint64_t cards = cf_mul(entries, (uint64_t)cJSON_GetArraySize(languages));
    const cf_payload *const hashes = vector(s, "lookup.keys.hash", CMF_U64);
    const cf_payload *const targets = vector(s, "lookup.keys.entry", CMF_U32);
    const cf_payload *const offsets = vector(s, "lookup.entries.off", CMF_U64);
    const cf_payload *const text = vector(s, "lookup.text", CMF_U8);

    if (!hashes || !targets || !offsets || !text || s->tensor_count != 4)
        return "it must hold just four vectors: lookup.keys.hash and lookup.entries.off in u64, "
               "lookup.keys.entry in u32, and lookup.text in u8";

    const char *fault = cmf_member_fault(s->scope, table, members);
    const cmf_rule rules[] = {
        {!fault, fault},
        {keys > 0 && cards > 0, "it needs a key, an entry and a language"},
        {CMF_SAYS(table, "key_norm", "cmf-key-v2"), "key_norm must be cmf-key-v2"},
        {has_distinct_names(s->scope, languages) &&
             has_distinct_names(s->scope, cf_json_get(table, "fields")),
         "langs and fields must hold distinct names"},
        {cJSON_GetArraySize(s->layers) == 0, "it must list no layers"},
        {CMF_SAYS(s->effect, "switch", "transparent") && cf_json_uint(s->effect, "state_bytes_added", 0) == 0,
         "its switch must be transparent, and add no state"},
        {hashes->cols == keys && targets->cols == keys && offsets->cols == cf_add(cards, 1),
         "its vectors' lengths must suit its keys, entries and languages"},
    };

    fault = cmf_first_fault(rules, CF_COUNT(rules));
    fault = fault ? fault : keys_fault(hashes, targets, entries);
    return fault ? fault : cards_fault(offsets, text);
}
