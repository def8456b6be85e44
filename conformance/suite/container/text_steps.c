/* Steps that change a JSON part: CMF's header, mask metadata, tokenizer or signature. */
#include "base/text.h"
#include "conformance/suite/container/draft.h"
#include "conformance/suite/text/spelling.h"

#include <stdlib.h>

cf_span cf_draft_unescape(const cf_draft *draft, const char *text)
{
    cf_buffer bytes = {.scope = draft->scope};

    while (*text) {
        if (text[0] == '%') {
            if (strspn(text + 1, "0123456789abcdefABCDEF") < 2)
                cf_draft_fail(draft, "needs two hexadecimal digits after %", text);
            cf_buffer_append_uint(&bytes, strtoul((char[]){text[1], text[2], 0}, NULL, 16), 1);
            text += 3;
        } else if (text[0] == '(' && text[1] && text[2] == '*') {
            char *end;
            const size_t count = strtoul(text + 3, &end, 10);

            if (*end != ')' || count > CF_MAX_DRAFT_SIZE)
                cf_draft_fail(draft, "cannot read the repetition", text);
            memset(cf_buffer_extend(&bytes, count), text[1], count);
            text = end + 1;
        } else {
            const size_t plain = *text == '\'' ? 1 : 1 + strcspn(text + 1, "%('");

            cf_buffer_append(&bytes, (cf_span){(const uint8_t *)(*text == '\'' ? "\"" : text), plain});
            text += plain;
        }
    }
    cf_buffer_text(&bytes);
    return cf_buffer_span(&bytes);
}

static cf_text_part part_named(const cf_draft *draft, const char *name)
{
    static const char *const names[CF_TEXT_COUNT] = {"header", "meta", "vocab", "sig"};
    const cf_text_part part = (cf_text_part)cf_draft_choice(draft, name, names, CF_TEXT_COUNT);

    if (draft->is_written && part != CF_TEXT_SIGNATURE)
        cf_draft_fail(draft, "edits the plan after its bytes", name);
    return part;
}

static cf_span text_of(const cf_draft *draft, cf_text_part part)
{
    return (cf_span){draft->texts[part].data, draft->texts[part].size};
}

void cf_draft_set_text(cf_draft *draft, cf_text_part part, cf_span text)
{
    draft->texts[part] = cf_buffer_of(draft->scope, text);
}

static cJSON *parse(const cf_draft *draft, cf_span text)
{
    cf_json_fault fault;
    cJSON *const tree = cf_json_parse(draft->scope, text, &fault);

    if (!tree)
        cf_draft_fail(draft, "has faulty JSON", fault.reason);
    return tree;
}

cJSON *cf_draft_json(const cf_draft *draft, cf_text_part part)
{
    return parse(draft, text_of(draft, part));
}

static cJSON *child(cJSON *parent, const char *key)
{
    return cJSON_IsArray(parent) ? cJSON_GetArrayItem(parent, (int)strtol(key, NULL, 10))
                                 : cJSON_GetObjectItemCaseSensitive(parent, key);
}

/* "json header/arch/vocab_size 9". Without a value the member is removed. */
static void step_json(cf_draft *draft, char *const *arguments)
{
    size_t count;
    char **const path = cf_split(draft->scope, arguments[0], "/", &count);
    const cf_text_part part = part_named(draft, count > 0 ? path[0] : "");
    cJSON *const root = cf_draft_json(draft, part);
    cJSON *parent = root;

    for (size_t i = 1; i + 1 < count; i++)
        parent = child(parent, path[i]);

    cJSON *const old = child(parent, path[count - 1]);
    if (count < 2 || !(cJSON_IsObject(parent) || cJSON_IsArray(parent)) || (!old && !*arguments[1]))
        cf_draft_fail(draft, "does not find", arguments[0]);
    cJSON_Delete(cJSON_DetachItemViaPointer(parent, old));
    if (*arguments[1])
        cf_json_put_copy(parent, cJSON_IsArray(parent) ? NULL : path[count - 1],
                         parse(draft, cf_draft_unescape(draft, arguments[1])));
    cf_draft_set_text(draft, part, cf_span_of(cf_json_print(draft->scope, root)));
}

static void step_indent(cf_draft *draft, char *const *arguments)
{
    const cf_text_part part = part_named(draft, arguments[0]);

    cf_draft_set_text(draft, part,
                      cf_span_of(cf_json_print_indented(draft->scope, cf_draft_json(draft, part))));
}

/* "respell header escaped,spaced" */
static void step_respell(cf_draft *draft, char *const *arguments)
{
    const cf_text_part part = part_named(draft, arguments[0]);
    size_t count;
    char **const names = cf_split(draft->scope, arguments[1], ",", &count);
    unsigned spellings = 0;

    for (size_t i = 0; i < count; i++)
        spellings |= 1U << cf_draft_choice(draft, names[i], cf_spelling_names, CF_SPELLING_COUNT);
    cf_draft_set_text(draft, part, cf_json_respell(draft->scope, cf_draft_json(draft, part), spellings));
}

static void step_text(cf_draft *draft, char *const *arguments)
{
    cf_draft_set_text(draft, part_named(draft, arguments[0]), cf_draft_unescape(draft, arguments[1]));
}

static void step_append(cf_draft *draft, char *const *arguments)
{
    cf_buffer_append(&draft->texts[part_named(draft, arguments[0])], cf_draft_unescape(draft, arguments[1]));
}

/* Replaces only the first occurrence. */
static void step_replace(cf_draft *draft, char *const *arguments)
{
    const cf_text_part part = part_named(draft, arguments[0]);
    const cf_span text = text_of(draft, part);
    const cf_span old = cf_draft_unescape(draft, arguments[1]);
    const uint8_t *const found = memmem(text.data, text.size, old.data, old.size);

    if (!found)
        cf_draft_fail(draft, "does not find", arguments[1]);

    const size_t start = (size_t)(found - text.data);
    const size_t end = start + old.size;
    cf_draft_set_text(draft, part, cf_slice(text, 0, start));
    cf_buffer_append(&draft->texts[part], cf_draft_unescape(draft, arguments[2]));
    cf_buffer_append(&draft->texts[part], cf_slice(text, end, text.size - end));
}

const cf_recipe_step cf_text_steps[] = {
    {"json", 2, "the key $1 is \"2", step_json, false},
    {"json", 1, .phrase = "the key $1 is absent"},
    {"indent", 1, "the $1 is indented", step_indent, false},
    {"text", 2, "the $1 holds only \"2", step_text, false},
    {"text", 1, .phrase = "the $1 is empty"},
    {"append", 2, "the $1 ends with \"2", step_append, false},
    {"replace", 3, "the $1 has \"3 in place of its first \"2", step_replace, false},
    {"replace", 2, .phrase = "the $1 lacks its first \"2"},
    {"respell", 2, "the JSON of the $1 is respelled ($2)", step_respell, false},
    {0},
};
