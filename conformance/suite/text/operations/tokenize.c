/* Text to ids, with the file's own tokenizer. */
#include "base/text.h"
#include "conformance/suite/operation.h"
#include "conformance/suite/text/ids.h"
#include "sources/tokenizer/families.h"

enum { TOKENS_SHOWN = 4 };

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    const cf_vocabulary *const vocabulary =
        cf_vocabulary_of(scope, cf_request_container(scope, ops, request, reply, CF_DEPTH_OPEN));

    if (!vocabulary)
        cf_fail(CF_UNSUPPORTED, "the file holds no tokenizer");
    cf_json_put_copy(reply, "ids", cf_ids_of_text(scope, vocabulary, cf_request_text(request, "text")));
}

static const cJSON *expected_ids(const cf_trial *trial)
{
    return cf_json_get(((const cf_text_answer *)trial->expected)->golden, "ids");
}

static const char *show_from(cf_scope *scope, const cf_vocabulary *vocabulary, const cJSON *item,
                             size_t position)
{
    cf_buffer text = {.scope = scope};

    cf_buffer_printf(&text, "from token %zu:%s", position, item ? "" : " nothing");
    for (int shown = 0; item && shown < TOKENS_SHOWN; item = item->next, shown++) {
        uint64_t id = CF_NO_TOKEN;

        cf_json_as_uint(item, &id);
        const cf_span spelling = cf_vocabulary_text(vocabulary, id);
        cf_buffer_printf(&text, " %.20s", cf_json_print(scope, item));
        if (spelling.data)
            cf_buffer_printf(&text, " (%s)", cf_text_from_bytes(scope, spelling));
    }
    return cf_buffer_text(&text);
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_text_answer *const answer = trial->expected;
    const cJSON *const found = cf_json_get(reply->body, "ids");
    size_t position = 0;

    if (!cJSON_IsArray(found))
        cf_fail(CF_INVALID, "the reply has no array \"ids\"");

    const cJSON *due = expected_ids(trial)->child;
    const cJSON *given = found->child;
    for (; due && cJSON_IsNumber(given) && due->valuedouble == given->valuedouble; position++) {
        due = due->next;
        given = given->next;
    }
    if (!due && !given)
        return true;

    const cf_vocabulary *const vocabulary = cf_vocabulary_from_json(trial->scope, answer->tokenizer);
    mismatch->expected = show_from(trial->scope, vocabulary, due, position);
    mismatch->happened = show_from(trial->scope, vocabulary, given, position);
    return false;
}

typedef enum {
    NO_NORMALIZER,
    NO_ADDED,
    NO_FLAGS,
    NO_PREFIX,
    NO_SPLITS,
    GPT2_SPLITS,
    ALWAYS_MERGES,
    NO_FALLBACK
} mistake;

static const char *const mistakes[] = {
    [NO_NORMALIZER] = "the normalizer is skipped",
    [NO_ADDED] = "added tokens are not recognised",
    [NO_FLAGS] = "the added tokens' lstrip, rstrip and single_word are ignored",
    [NO_PREFIX] = "add_prefix_space is ignored",
    [NO_SPLITS] = "the text is not cut into words before merging",
    [GPT2_SPLITS] = "words are cut by GPT-2's pattern, whatever the file says",
    [ALWAYS_MERGES] = "ignore_merges is ignored",
    [NO_FALLBACK] = "byte_fallback is ignored",
};

static void commit(cf_scope *scope, cf_vocabulary *vocabulary, mistake kind)
{
    cJSON *const settings = cf_json_copy(scope, vocabulary->settings);
    cJSON *const model = cJSON_GetObjectItemCaseSensitive(settings, "model");

    vocabulary->settings = settings;
    if (kind == NO_NORMALIZER)
        cf_json_put_text(settings, "normalizer", NULL);
    if (kind == NO_ADDED)
        vocabulary->added_count = 0;
    for (size_t i = 0; kind == NO_FLAGS && i < vocabulary->added_count; i++)
        vocabulary->added[i].lstrip = vocabulary->added[i].rstrip = vocabulary->added[i].single_word = false;
    if (kind == NO_PREFIX && cf_json_get(settings, "pre_tokenizer"))
        cf_json_put_bool(cJSON_GetObjectItemCaseSensitive(settings, "pre_tokenizer"), "add_prefix_space",
                         false);
    if (kind == NO_SPLITS || kind == GPT2_SPLITS) {
        const cJSON *const gpt2 =
            cf_json_get(cf_byte_level_settings(scope, "gpt-2", CF_AS_PUBLISHED), "pre_tokenizer");

        cf_json_put_bool(
            cf_json_put_copy(settings, "pre_tokenizer", cf_json_get(gpt2, "pretokenizers")->child),
            "use_regex", kind == GPT2_SPLITS);
    }
    if (kind == ALWAYS_MERGES || kind == NO_FALLBACK)
        cf_json_put_bool(model, kind == ALWAYS_MERGES ? "ignore_merges" : "byte_fallback", false);
}

static const char *name_mistake(cf_trial *trial, const cf_reply *reply)
{
    const cf_text_answer *const answer = trial->expected;
    const cJSON *const found = cf_json_get(reply->body, "ids");
    cJSON *const without_first = cf_json_copy(trial->scope, found);

    for (size_t i = 0; i < CF_COUNT(mistakes); i++) {
        cf_vocabulary *const vocabulary = cf_vocabulary_from_json(trial->scope, answer->tokenizer);

        commit(trial->scope, vocabulary, (mistake)i);
        if (cJSON_Compare(
                found, cf_ids_of_text(trial->scope, vocabulary, cf_json_text(answer->golden, "text")), true))
            return mistakes[i];
    }
    cJSON_DeleteItemFromArray(without_first, 0);
    return cJSON_Compare(without_first, expected_ids(trial), true) ? "a token, such as BOS, is put in front"
                                                                   : NULL;
}

static void export(cf_trial *trial, cJSON *entry)
{
    cf_json_put_copy(cf_json_put_object(entry, "expected"), "ids", expected_ids(trial));
}

const cf_operation cf_operation_tokenize = {
    .name = "tokenize", .serve = serve, .judge = judge, .name_mistake = name_mistake, .export = export};
