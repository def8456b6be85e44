/* A genome's trunk hash (C38) covers all that decides the backbone's answers, and no offset. */
#include "base/buffer.h"
#include "base/text.h"
#include "reference/cmf/file.h"

#include <stdlib.h>

enum { SEPARATOR = 0x1e, MOST_DIGITS = 17, PLAIN_DIGITS = 16, PLAIN_ZEROS = 4 };

/* The fewest digits that give the value back: 10000.0, 0.00001, 1e-6. */
static void put_real(cf_buffer *out, double value)
{
    const char *text = NULL;

    for (int places = 0; places < MOST_DIGITS && (!text || strtod(text, NULL) != value); places++)
        text = cf_sprintf(out->scope, "%.*e", places, value);

    const int length = (int)strcspn(text, "e");
    const int exponent = text[length] ? (int)strtol(text + length + 1, NULL, 10) : PLAIN_DIGITS;
    const int places = strchr(text, '.') ? length - (int)strcspn(text, ".") - 1 : 0;

    if (exponent >= PLAIN_DIGITS || exponent < -PLAIN_ZEROS - 1)
        cf_buffer_printf(out, "%.*se%d", length, text, exponent);
    else
        cf_buffer_printf(out, "%.*f", places > exponent ? places - exponent : 1, value);
}

static void put_string(cf_buffer *out, const char *text)
{
    static const char escaped[] = "\"\\\b\f\n\r\t";
    const cf_span bytes = cf_text_to_bytes(out->scope, text);

    cf_buffer_printf(out, "\"");
    for (size_t i = 0; i < bytes.size; i++) {
        const char *const found = memchr(escaped, bytes.data[i], sizeof escaped - 1);

        if (found)
            cf_buffer_printf(out, "\\%c", "\"\\bfnrt"[found - escaped]);
        else if (bytes.data[i] < ' ')
            cf_buffer_printf(out, "\\u%04x", bytes.data[i]);
        else
            cf_buffer_append_uint(out, bytes.data[i], 1);
    }
    cf_buffer_printf(out, "\"");
}

static void put_canonical(cf_buffer *out, const cJSON *value);

static void put_children(cf_buffer *out, const cJSON *parent)
{
    const bool has_keys = cJSON_IsObject(parent);
    const cJSON **const children = cf_json_sorted_children(out->scope, parent);

    cf_buffer_printf(out, has_keys ? "{" : "[");
    for (size_t i = 0; children[i]; i++) {
        if (i > 0)
            cf_buffer_printf(out, ",");
        if (has_keys) {
            put_string(out, children[i]->string);
            cf_buffer_printf(out, ":");
        }
        put_canonical(out, children[i]);
    }
    cf_buffer_printf(out, has_keys ? "}" : "]");
}

/* Keys are in byte order, and there is no white space. 1 and 1.0 differ. */
static void put_canonical(cf_buffer *out, const cJSON *value)
{
    if (!value || cJSON_IsNull(value))
        cf_buffer_printf(out, "null");
    else if (cJSON_IsBool(value))
        cf_buffer_printf(out, cJSON_IsTrue(value) ? "true" : "false");
    else if (cJSON_IsString(value))
        put_string(out, value->valuestring);
    else if (!cJSON_IsNumber(value))
        put_children(out, value);
    else if (strpbrk(value->valuestring, ".eE"))
        put_real(out, value->valuedouble);
    else
        cf_buffer_printf(out, "%s", value->valuestring);
}

static void put_tensor(cf_buffer *out, const cf_tensor *tensor)
{
    cf_buffer_append(out, cf_text_to_bytes(out->scope, tensor->name));
    cf_buffer_append(out,
                     (cf_span){(const uint8_t[]){0, (uint8_t)tensor->dtype_id, 0, (uint8_t)tensor->rank}, 4});
    for (uint32_t d = 0; d < tensor->rank; d++)
        cf_buffer_append_uint(out, tensor->dims[d], 8);
    cf_buffer_append_uint(out, 0, 1);
    cf_buffer_append_uint(out, tensor->checksum, 8);
}

uint64_t cmf_trunk_hash(cf_scope *scope, const cf_ops *ops, const cJSON *header, const cf_tensors *tensors,
                        const cf_span *contents)
{
    CF_SCRATCH(scratch, scope);
    cf_buffer out = {.scope = scratch};

    cf_buffer_printf(&out, "cmf-trunk-v1%c", 0);
    for (size_t i = 0; i < tensors->count; i++)
        if (!cf_after_prefix(tensors->by_name[i]->name, "skill.") &&
            !cf_after_prefix(tensors->by_name[i]->name, "route."))
            put_tensor(&out, tensors->by_name[i]);
    cf_buffer_append_uint(&out, SEPARATOR, 1);
    put_canonical(&out, cf_json_get(header, "arch"));
    cf_buffer_append_uint(&out, SEPARATOR, 1);
    cf_buffer_append_uint(&out, cf_hash64(ops, contents[CMF_VOCAB]), 8);
    cf_buffer_append_uint(&out, SEPARATOR, 1);
    put_canonical(&out, cf_json_get(header, "tokenizer_config"));
    if (contents[CMF_MASKS].size > 0 || contents[CMF_INDEX].size > 0) {
        const cf_span sections[] = {contents[CMF_MASKS], contents[CMF_INDEX]};

        cf_buffer_printf(&out, "%cexec%c", SEPARATOR, 0);
        for (size_t i = 0; i < CF_COUNT(sections); i++) {
            cf_buffer_append_uint(&out, sections[i].size > 0, 1);
            if (sections[i].size > 0)
                cf_buffer_append_uint(&out, cf_hash64(ops, sections[i]), 8);
        }
    }

    return cf_hash64(ops, cf_buffer_span(&out));
}
