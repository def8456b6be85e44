#include "conformance/suite/text/spelling.h"

#include "base/buffer.h"
#include "base/text.h"

#include <utf8proc.h>

const char *const cf_spelling_names[] = {"escaped", "spaced", "reversed", "decoys"};

typedef struct {
    cf_buffer text;
    unsigned spellings;
} speller;

static void put_token(speller *s, const char *token)
{
    cf_buffer_append(&s->text, cf_span_of(token));
    if (s->spellings & CF_SPELL_SPACED)
        cf_buffer_append(&s->text, cf_span_of(" \t\r\n"));
}

static void put_string(speller *s, const char *string)
{
    cf_scope *const scope = s->text.scope;
    const cf_span bytes = cf_text_to_bytes(scope, string);

    if (!(s->spellings & CF_SPELL_ESCAPED) || cf_utf8_prefix(bytes) < bytes.size) {
        put_token(s, cf_json_print(scope, &(cJSON){.type = cJSON_String, .valuestring = (char *)string}));
        return;
    }
    cf_buffer_printf(&s->text, "\"");
    for (size_t at = 0; at < bytes.size;) {
        utf8proc_int32_t code;

        at += (size_t)utf8proc_iterate(bytes.data + at, (utf8proc_ssize_t)(bytes.size - at), &code);
        if (code > 0xffff)
            cf_buffer_printf(&s->text, "\\u%04X\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
        else
            cf_buffer_printf(&s->text, at % 2 ? "\\u%04x" : "\\u%04X", code);
    }
    put_token(s, "\"");
}

static void put_value(speller *s, const cJSON *value);

static void put_members(speller *s, const cJSON *parent)
{
    const bool is_object = cJSON_IsObject(parent);
    const bool is_reversed = is_object && s->spellings & CF_SPELL_REVERSED;
    /* cJSON keeps the last member as the first one's predecessor. */
    const cJSON *const first = is_reversed && parent->child ? parent->child->prev : parent->child;

    put_token(s, is_object ? "{" : "[");
    for (const cJSON *member = first; member;) {
        if (member != first)
            put_token(s, ",");
        if (is_object) {
            put_string(s, member->string);
            put_token(s, ":");
        }
        put_value(s, member);
        member = !is_reversed ? member->next : member == parent->child ? NULL : member->prev;
    }
    put_token(s, is_object ? "}" : "]");
}

static void put_value(speller *s, const cJSON *value)
{
    if (cJSON_IsObject(value) || cJSON_IsArray(value))
        put_members(s, value);
    else if (cJSON_IsString(value))
        put_string(s, value->valuestring);
    else
        put_token(s, cf_json_print(s->text.scope, value));
}

static void put_falsified(cJSON *parent, const char *key, const cJSON *value)
{
    if (cJSON_IsObject(value) || cJSON_IsArray(value)) {
        cJSON *const copy =
            cJSON_IsArray(value) ? cf_json_put_array(parent, key) : cf_json_put_object(parent, key);

        for (const cJSON *member = value->child; member; member = member->next)
            put_falsified(copy, member->string, member);
    } else if (cJSON_IsNumber(value)) {
        cf_json_put_number(parent, key, value->valuedouble + 1);
    } else if (cJSON_IsString(value)) {
        cf_json_put_text(parent, key, "bad");
    } else {
        cf_json_put_bool(parent, key, !cJSON_IsTrue(value));
    }
}

static const cJSON *with_decoys(cf_scope *scope, const cJSON *tree)
{
    cJSON *const root = cf_json_new_object(scope);

    put_falsified(root, "x_before", tree);

    const cJSON *const decoy = root->child;
    const char *const quoted = cf_sprintf(scope, "}]%s{[\\", cf_json_print(scope, decoy));
    cf_json_put_text(root, "x_text_before", quoted);
    for (const cJSON *member = tree->child; member; member = member->next)
        cf_json_append(root, member->string, cJSON_Duplicate(member, true));
    cf_json_put_text(root, "x_text_after", quoted);
    cf_json_put_copy(root, "x_after", decoy);
    return root;
}

cf_span cf_json_respell(cf_scope *scope, const cJSON *tree, unsigned spellings)
{
    speller s = {{.scope = scope}, spellings};

    put_token(&s, "");
    put_value(&s, spellings & CF_SPELL_DECOYS && cJSON_IsObject(tree) ? with_decoys(scope, tree) : tree);
    return cf_buffer_span(&s.text);
}
