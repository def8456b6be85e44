#include "sources/tokenizer/frame.h"

#include "base/limits.h"
#include "base/text.h"
#include "sources/tokenizer/settings.h"

static void append(cf_frame *frame, uint32_t id)
{
    cf_limit(frame->count + 1, CF_MAX_FRAME, "tokens around a prompt");
    frame->ids[frame->count++] = id;
}

cf_frame cf_frame_between(uint32_t first, uint32_t last)
{
    cf_frame frame = {.before = first != CF_NO_TOKEN};

    if (first != CF_NO_TOKEN)
        append(&frame, first);
    if (last != CF_NO_TOKEN)
        append(&frame, last);
    return frame;
}

static void append_id(cf_frame *frame, const cJSON *value)
{
    uint64_t id;

    if (!cf_json_as_uint(value, &id) || id >= CF_NO_TOKEN)
        cf_fail(CF_INVALID, "the tokenizer is malformed: a token of its post_processor has no id");
    append(frame, (uint32_t)id);
}

static void append_inner(cf_frame *frame, const cf_frame *inner)
{
    frame->before = frame->count + inner->before;
    for (size_t i = 0; i < inner->count; i++)
        append(frame, inner->ids[i]);
}

static cf_frame around_template(const cJSON *step, const cf_frame *inner)
{
    cf_frame frame = {0};
    size_t texts = 0;

    CF_EACH_JSON (item, cf_json_get(step, "single")) {
        const char *const name = cf_json_text(cf_json_get(item, "SpecialToken"), "id");
        const cJSON *const token = name ? cf_json_get(cf_json_get(step, "special_tokens"), name) : NULL;

        if (name && !token)
            cf_fail(CF_INVALID, "the tokenizer is malformed: its post_processor gives no ids for %s", name);
        if (!name && texts++ == 0)
            append_inner(&frame, inner);
        CF_EACH_JSON (id, cf_json_get(token, "ids"))
            append_id(&frame, id);
    }
    if (texts != 1)
        cf_fail(CF_UNSUPPORTED, "a post_processor that holds the text %zu times is not supported", texts);
    return frame;
}

static cf_frame around_pair(const cJSON *step, const cf_frame *inner)
{
    cf_frame frame = {0};

    append_id(&frame, cJSON_GetArrayItem(cf_json_get(step, "cls"), 1));
    append_inner(&frame, inner);
    append_id(&frame, cJSON_GetArrayItem(cf_json_get(step, "sep"), 1));
    return frame;
}

cf_frame cf_frame_of(cf_scope *scope, const cJSON *settings)
{
    static const char *const types[] = {"ByteLevel", "TemplateProcessing", "RobertaProcessing",
                                        "BertProcessing"};
    enum { BYTE_LEVEL, TEMPLATE };
    size_t count;
    const cJSON **const steps = cf_settings_steps(scope, settings, CF_POST_PROCESSORS, &count);
    cf_frame frame = {0};

    for (size_t i = 0; i < count; i++) {
        const size_t kind = cf_step_kind(steps[i], CF_POST_PROCESSORS, types, CF_COUNT(types));

        if (kind != BYTE_LEVEL)
            frame = (kind == TEMPLATE ? around_template : around_pair)(steps[i], &frame);
    }
    return frame;
}

static void put_template_item(cJSON *items, const char *kind, const char *id, uint64_t type_id)
{
    cJSON *const item = cf_json_put_object(cf_json_put_object(items, NULL), kind);

    cf_json_put_text(item, "id", id);
    cf_json_put_uint(item, "type_id", type_id);
}

static void put_template(cJSON *items, cf_frame frame, const char *const *names, uint64_t type_id)
{
    for (size_t i = 0; i <= frame.count; i++) {
        if (i == frame.before)
            put_template_item(items, "Sequence", type_id == 0 ? "A" : "B", type_id);
        if (i < frame.count)
            put_template_item(items, "SpecialToken", names[i], type_id);
    }
}

void cf_frame_put(cf_scope *scope, cJSON *settings, const cf_vocabulary *vocabulary, cf_frame frame)
{
    const char *names[CF_MAX_FRAME];

    if (frame.count == 0)
        return;

    cJSON *const step = cf_json_put_object(settings, "post_processor");
    cf_json_put_text(step, "type", "TemplateProcessing");
    cJSON *const tokens = cf_json_put_object(step, "special_tokens");
    for (size_t i = 0; i < frame.count; i++) {
        names[i] = cf_text_from_bytes(scope, cf_vocabulary_text(vocabulary, frame.ids[i]));

        cJSON *const token = cf_json_put_object(tokens, names[i]);
        cf_json_put_text(token, "id", names[i]);
        cf_json_put_uint(cf_json_put_array(token, "ids"), NULL, frame.ids[i]);
        cf_json_put_text(cf_json_put_array(token, "tokens"), NULL, names[i]);
    }
    put_template(cf_json_put_array(step, "single"), frame, names, 0);
    cJSON *const pair = cf_json_put_array(step, "pair");
    put_template(pair, frame, names, 0);
    put_template(pair, frame, names, 1);
}

uint32_t *cf_frame_around(cf_scope *scope, cf_frame frame, const uint32_t *ids, size_t *count)
{
    uint32_t *const all = CF_NEW(scope, uint32_t, *count + frame.count);

    for (size_t i = 0; i < frame.count; i++)
        all[i < frame.before ? i : i + *count] = frame.ids[i];
    memcpy(all + frame.before, ids, *count * sizeof *ids);
    *count += frame.count;
    return all;
}

const char *cf_frame_text(cf_scope *scope, cf_frame frame)
{
    cf_buffer text = {.scope = scope};

    for (size_t i = 0; i < frame.before; i++)
        cf_buffer_printf(&text, "%" PRIu32 ", ", frame.ids[i]);
    cf_buffer_printf(&text, "the text");
    for (size_t i = frame.before; i < frame.count; i++)
        cf_buffer_printf(&text, ", %" PRIu32, frame.ids[i]);
    return cf_buffer_text(&text);
}
