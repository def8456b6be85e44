/* Tokenizing and chat rendering, with the answers of `tokenizers` and jinja2. */
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/profiles.h"
#include "conformance/suite/text/golden.h"
#include "conformance/suite/text/ids.h"

typedef struct {
    const cJSON *tokenizers; /* the whole golden */
    const char *tokenizer, *pre;
    const cJSON *row, *messages;
    const cJSON *first_row; /* of the same tokenizer: whoever takes that text must take this one */
} text_case;

static void build(cf_trial *trial)
{
    const text_case *const c = trial->test->data;
    const cf_format format = trial->test->format;
    const cf_fixture fixture = {.tokenizer = cf_golden_tokenizer(trial->scope, c->tokenizers, c->tokenizer),
                                .pre_tokenizer = c->pre,
                                .chat_template = cf_json_text(c->row, "template"),
                                .is_qwen = format == CF_CMF};

    trial->expected = CF_COPY(trial->scope, &(cf_text_answer){c->row, fixture.tokenizer});
    if (c->messages) {
        cf_json_put_copy(trial->request, "messages", c->messages);
        cf_json_put_copy(trial->request, "add_generation_prompt",
                         cf_json_get(c->row, "add_generation_prompt"));
    } else {
        cf_json_put_text(trial->request, "text", cf_json_text(c->row, "text"));
    }
    cf_trial_put_file(trial, cf_model_file_name(trial->scope, format),
                      cf_fixture_file(trial->scope, trial->ops, &fixture, format));
}

static const char *id_of(cf_suite *suite, cf_format format, const char *topic, const cJSON *row)
{
    return cf_sprintf(suite->scope, "%s/%s/%s", cf_format_names[format], topic, cf_json_text(row, "name"));
}

static void add_case(cf_suite *suite, cf_case test, const char *topic, text_case data)
{
    test.id = id_of(suite, test.format, topic, data.row);
    if (data.first_row && data.first_row != data.row)
        test.twin_id = id_of(suite, test.format, topic, data.first_row);
    test.build = build;
    test.data = CF_COPY(suite->scope, &data);
    cf_suite_add(suite, &test);
}

/* Q42T says neither which tokens are added nor whether a whole word skips the merges, and has no scores. */
static bool suits_q42t(const cJSON *tokenizer, const cJSON *row)
{
    const char *const name = cf_json_text(row, "name");

    return cf_json_text(tokenizer, "pre") && strcmp(cf_json_text(tokenizer, "profile"), "byte-level") == 0 &&
           strcmp(name, "added") != 0 && strcmp(name, "whole-word") != 0;
}

static void add_tokenizer(cf_suite *suite, const cJSON *golden, const cJSON *tokenizer)
{
    const char *const name = cf_json_text(tokenizer, "name");
    const char *const topic = cf_sprintf(suite->scope, "tokenize/%s", name);
    const cJSON *const rows = cf_json_get(tokenizer, "cases");

    CF_EACH_JSON (row, rows) {
        const text_case data = {golden, name, cf_json_text(tokenizer, "pre"), row, NULL, rows->child};
        cf_case test = {.description =
                            cf_sprintf(suite->scope, "%s; the text \"%s\"",
                                       cf_json_text(tokenizer, "description"), cf_json_text(row, "name")),
                        .format = CF_CMF,
                        .op = &cf_operation_tokenize,
                        .profile = cf_cmf_tokenizer_profile(suite, cf_json_text(tokenizer, "profile")),
                        .needs_feature = strcmp(name, "gpt2") != 0,
                        CF_CLAUSES(CMF_TOKENIZER_ENCODE)};

        add_case(suite, test, topic, data);
        if (data.pre) {
            test.format = CF_GGUF;
            test.clauses[0] = GGUF_TOKENIZER_ENCODE;
            test.profile = cf_suite_profile(
                suite, cf_sprintf(suite->scope, "gguf.tokenize.%s", cf_json_text(tokenizer, "profile")),
                "Tokenizes with the file's vocabulary, as llama.cpp does.");
            add_case(suite, test, topic, data);
        }
        if (!suits_q42t(tokenizer, row))
            continue;
        test.format = CF_P64;
        test.clauses[0] = P64_TOKENIZER_ENCODE;
        test.profile = cf_suite_profile(
            suite, "p64.tokenize",
            "byte-level BPE from Q42T; the spec gives no algorithm, so GGUF's conventions apply");
        add_case(suite, test, topic, data);
    }
}

void cf_family_text(cf_suite *suite)
{
    const cJSON *const tokenizers = cf_tokenize_golden(suite->scope);
    const cJSON *const chats = cf_chat_golden(suite->scope);

    CF_EACH_JSON (row, cf_json_get(tokenizers, "tokenizers"))
        add_tokenizer(suite, tokenizers, row);
    CF_EACH_JSON (row, cf_json_get(chats, "cases"))
        add_case(
            suite,
            (cf_case){.description = cf_json_text(row, "description"),
                      .format = CF_CMF,
                      .op = &cf_operation_chat,
                      .profile = cf_suite_profile(suite, "cmf.chat", "rendering the file's chat template"),
                      CF_CLAUSES(cf_json_text(row, "template") ? CMF_CHAT_RENDER : CMF_CHAT_FALLBACK)},
            "chat", (text_case){tokenizers, "gpt2", NULL, row, cf_json_get(chats, "messages"), NULL});
}
