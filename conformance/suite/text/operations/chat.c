/* Messages to a prompt, by the file's template. The reference renders no Jinja, so it does not serve this. */
#include "base/text.h"
#include "conformance/suite/operation.h"
#include "conformance/suite/text/ids.h"
#include "sources/tokenizer/tokenizer.h"

static const char *expected_text(const cf_trial *trial)
{
    return cf_json_text(((const cf_text_answer *)trial->expected)->golden, "text");
}

static const char *quoted_from(cf_scope *scope, const char *text, size_t at)
{
    return cf_sprintf(scope, "from byte %zu: \"%.40s\"", at, text + at);
}

/* A runtime that never holds its prompt as text may answer with ids. How it cut them is not judged here. */
static const char *answered_text(const cf_trial *trial, const cf_reply *reply)
{
    const cf_text_answer *const answer = trial->expected;
    const cJSON *const list = cf_json_get(reply->body, "ids");
    uint32_t *ids = NULL;
    size_t count = 0;

    if (cf_json_text(reply->body, "text"))
        return cf_json_text(reply->body, "text");
    if (!cJSON_IsArray(list))
        cf_fail(CF_INVALID, "the reply has neither \"text\" nor \"ids\"");

    const cf_vocabulary *const vocabulary = cf_vocabulary_from_json(trial->scope, answer->tokenizer);
    CF_EACH_JSON (item, list) {
        uint64_t id;

        if (!cf_json_as_uint(item, &id) || !cf_vocabulary_text(vocabulary, id).data)
            cf_fail(CF_INVALID, "item %zu of \"ids\" is not the id of a token", count);
        *CF_PUSH(trial->scope, ids, count) = (uint32_t)id;
    }
    return cf_text_from_bytes(
        trial->scope,
        cf_tokenizer_decode(trial->scope, cf_tokenizer_new(trial->scope, vocabulary), ids, count));
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const char *const expected = expected_text(trial);
    const char *const found = answered_text(trial, reply);
    size_t same = 0;

    while (expected[same] && expected[same] == found[same])
        same++;
    mismatch->expected = quoted_from(trial->scope, expected, same);
    mismatch->happened = quoted_from(trial->scope, found, same);
    return expected[same] == found[same];
}

static const char *name_mistake(cf_trial *trial, const cf_reply *reply)
{
    const cf_text_answer *const answer = trial->expected;

    CF_EACH_JSON (mistake, cf_json_get(answer->golden, "mistakes"))
        if (strcmp(mistake->valuestring, answered_text(trial, reply)) == 0)
            return mistake->string;
    return NULL;
}

static void export(cf_trial *trial, cJSON *entry)
{
    cf_json_put_text(cf_json_put_object(entry, "expected"), "text", expected_text(trial));
}

const cf_operation cf_operation_chat = {
    .name = "chat", .judge = judge, .name_mistake = name_mistake, .export = export};
