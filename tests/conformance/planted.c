/* Makes each mistake of conformance/coverage/planted.def, and sees its case fail. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/coverage/coverage.h"
#include "conformance/formats/format.h"
#include "conformance/runner/serve.h"
#include "conformance/suite/dtypes/mistakes.h"
#include "conformance/suite/forward/logits.h"
#include "conformance/suite/forward/mistakes.h"
#include "conformance/suite/forward/request.h"
#include "conformance/suite/text/ids.h"
#include "reference/codecs/layout.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

static bool is_ok(const cJSON *reply)
{
    return cf_json_says(reply, "status", "ok");
}

/* Mistakes in whether to accept a file. Each gives the mistaken program's verdict. */

static bool finds_tensors_after_hparams(cf_trial *trial)
{
    const uint8_t *const header = test_tiny_file(trial)->bytes.data;

    return cf_load_u32(header + 12) == cf_load_u32(header + 20) + 64;
}

static bool ends_blobs_in_32_bits(cf_trial *trial)
{
    const cf_span file = cf_file_map(trial->scope, trial->file);
    const uint8_t *const entry = file.data + cf_load_u32(file.data + 12);

    return (uint32_t)(cf_load_u32(entry + 32) + cf_load_u32(entry + 36)) <= file.size;
}

static bool answers_if_it_opens(cf_trial *trial)
{
    return is_ok(test_served_with(trial, "op", "open"));
}

static bool wants_sections_in_order(cf_trial *trial)
{
    const cf_range *const sections = test_tiny_file(trial)->cmf->sections;

    return sections[CMF_HEADER].offset < sections[CMF_DIRECTORY].offset;
}

static bool salts_before_mixing(cf_trial *trial)
{
    const cf_container *const file = test_tiny_file(trial);
    const cf_payload *const payload = &file->tensors.items[file->tensors.count - 1].payload;
    const cf_span bytes = {payload->data, payload->size};

    return cf_suite_format_of(CF_CMF)->checksum_mistakes->hash(trial->ops, bytes) ==
           cf_hash64(trial->ops, bytes);
}

static bool wants_a_signature(cf_trial *trial)
{
    return cf_path_exists(cf_sprintf(trial->scope, "%s.sig", trial->file));
}

static bool wants_known_keys(cf_trial *trial)
{
    const cJSON *const header = test_tiny_file(trial)->cmf->header;

    CF_EACH_JSON (member, header)
        if (!strstr("format version arch quant_type provenance section_hashes", member->string))
            return false;
    return true;
}

static bool wants_every_shard(cf_trial *trial)
{
    return is_ok(test_served_with(trial, "op", "open_set"));
}

static bool wants_the_embedding_first(cf_trial *trial)
{
    return strcmp(test_tiny_file(trial)->tensors.items->name, "model.embed_tokens.weight") == 0;
}

static bool wants_nominal_sizes(cf_trial *trial)
{
    const cf_model *const model = test_tiny_request(trial)->model;
    const cJSON *const arch = cf_json_get(test_tiny_file(trial)->cmf->header, "arch");

    for (const cf_layer *layer = model->layers; layer < model->layers + model->settings.layers; layer++)
        if (layer->moe.router.tensor
                ? layer->moe.expert_count != model->settings.moe.experts
                : cf_weight_rows(&layer->ffn.up) != cf_json_uint(arch, "intermediate_size", 0))
            return false;
    return true;
}

/* Mistakes in the model. */

static void end_with_the_mtp_norm(cf_model_request *r)
{
    r->model->norm = r->model->mtp->norm;
}

static void give_every_layer_experts(cf_model_request *r)
{
    cf_layer *const layers = r->model->layers;

    for (size_t i = 0; i < r->model->settings.layers; i++)
        for (size_t other = 0; other < r->model->settings.layers; other++)
            if (!layers[i].moe.router.tensor && layers[other].moe.router.tensor)
                layers[i].moe = layers[other].moe;
}

static void ignore_expert_rows(cf_model_request *r)
{
    cmf_mask *const mask = CF_COPY(r->scope, r->model->mask);

    mask->experts = (cmf_bits){0};
    r->model->mask = mask;
}

/* Mistakes in the reply. Each changes the reference's. */

static cJSON *reverse_shapes(cf_trial *trial, cJSON *reply)
{
    (void)trial;
    CF_EACH_JSON (tensor, cf_json_get(reply, "tensors")) {
        cJSON *const shape = cJSON_GetObjectItemCaseSensitive(tensor, "shape");

        for (int i = cJSON_GetArraySize(shape) - 2; i >= 0; i--)
            cJSON_AddItemToArray(shape, cJSON_DetachItemFromArray(shape, i));
    }
    return reply;
}

static cJSON *stop_at_the_first_id(cf_trial *trial, cJSON *reply)
{
    cJSON *const header = cf_json_copy(trial->scope, test_tiny_file(trial)->cmf->header);
    cJSON *const ids = cJSON_GetObjectItem(cJSON_GetObjectItem(header, "tokenizer_config"), "eos_token_ids");

    (void)reply;
    while (cJSON_GetArraySize(ids) > 1)
        cJSON_DeleteItemFromArray(ids, 1);
    return test_served_with(trial, "file", test_with_header(trial, header));
}

static cJSON *ignore_the_basis(cf_trial *trial, cJSON *reply)
{
    (void)reply;
    return test_served_with_selection(trial, "'rank':0,'basis':''");
}

static cJSON *take_the_best_fit(cf_trial *trial, cJSON *reply)
{
    (void)trial;
    cf_json_put_text(reply, "skill", cf_json_get(reply, "errors")->child->string);
    return reply;
}

static cJSON *keep_every_draft(cf_trial *trial, cJSON *reply)
{
    cf_model_request *const r = test_tiny_request(trial);
    const size_t vocab = r->model->settings.vocab;
    cJSON *const ids = cf_json_put_array(reply, "ids");

    for (size_t i = 0; i < cf_json_uint(trial->request, "max_tokens", 0); i++) {
        const size_t is_draft = i % 2;
        const float *const logits =
            (is_draft ? cf_draft_logits : cf_logits)(r->scope, &r->math, r->model, r->tokens, r->count);
        const size_t id = cf_argmax(logits + (r->count - 1 - is_draft) * vocab, vocab);

        *CF_PUSH(r->scope, r->tokens, r->count) = (uint32_t)id;
        cf_json_put_uint(ids, NULL, id);
    }
    return reply;
}

static cJSON *count_the_first_shard(cf_trial *trial, cJSON *reply)
{
    const cf_span bytes = cf_file_map(trial->scope, trial->file);

    cf_json_put_uint(
        reply, "tensor_count",
        cf_container_load_bytes(trial->scope, trial->ops, bytes, CF_DEPTH_VERIFY)->tensors.count);
    return reply;
}

static cJSON *skip_the_normalizer(cf_trial *trial, cJSON *reply)
{
    const cf_text_answer *const answer = trial->expected;
    cf_vocabulary *const vocabulary = cf_vocabulary_from_json(trial->scope, answer->tokenizer);

    cJSON_DeleteItemFromObject((cJSON *)vocabulary->settings, "normalizer");
    cf_json_put_copy(reply, "ids",
                     cf_ids_of_text(trial->scope, vocabulary, cf_json_text(trial->request, "text")));
    return reply;
}

static cJSON *render_otherwise(cf_trial *trial, cJSON *reply)
{
    cf_json_put_copy(reply, "text",
                     cf_json_get(((const cf_text_answer *)trial->expected)->golden, "mistakes")->child);
    return reply;
}

static cJSON *join_the_messages(cf_trial *trial, cJSON *reply)
{
    cf_buffer text = {.scope = trial->scope};

    CF_EACH_JSON (message, cf_json_get(trial->request, "messages"))
        cf_buffer_printf(&text, "%s\n", cf_json_text(message, "content"));
    cf_json_put_text(reply, "text", cf_buffer_text(&text));
    return reply;
}

/* A clause that is not here has one of the suite's usual mistakes, which is found by its wording. */
static const struct {
    bool (*accepts)(cf_trial *trial);
    void (*change_model)(cf_model_request *request);
    cJSON *(*change_reply)(cf_trial *trial, cJSON *reply);
} own_mistakes[CF_CLAUSE_COUNT] = {
    [P64_SECTIONS_OFFSETS].accepts = finds_tensors_after_hparams,
    [P64_SECTIONS_OVERFLOW].accepts = ends_blobs_in_32_bits,
    [P64_PAYLOAD_NO_GUESS].accepts = answers_if_it_opens,
    [CMF_PAYLOAD_NO_GUESS].accepts = answers_if_it_opens,
    [GGUF_PAYLOAD_NO_GUESS].accepts = answers_if_it_opens,
    [P64_RUNTIME_SUPPLEMENT].accepts = answers_if_it_opens,
    [CMF_RUNTIME_NO_FALLBACK].accepts = answers_if_it_opens,
    [CMF_RUNTIME_SKILL_FILE].accepts = answers_if_it_opens,
    [CMF_SECTION_ORDER].accepts = wants_sections_in_order,
    [CMF_HASH_FORMULA].accepts = salts_before_mixing,
    [CMF_SIGNATURE_OPTIONAL].accepts = wants_a_signature,
    [CMF_HEADER_UNKNOWN_KEYS].accepts = wants_known_keys,
    [CMF_SHARD_STANDALONE].accepts = wants_every_shard,
    [CMF_DIRECTORY_AUTHORITY].accepts = wants_the_embedding_first,
    [CMF_RUNTIME_FFN_WIDTH].accepts = wants_nominal_sizes,
    [CMF_RUNTIME_EXPERT_COUNT].accepts = wants_nominal_sizes,
    [CMF_RUNTIME_MTP_OPTIONAL].change_model = end_with_the_mtp_norm,
    [CMF_RUNTIME_MOE_LAYERS].change_model = give_every_layer_experts,
    [CMF_RUNTIME_MASK_EXPERTS].change_model = ignore_expert_rows,
    [P64_PAYLOAD_LIST].change_reply = reverse_shapes,
    [CMF_PAYLOAD_LIST].change_reply = reverse_shapes,
    [GGUF_PAYLOAD_LIST].change_reply = reverse_shapes,
    [CMF_RUNTIME_STOP_IDS].change_reply = stop_at_the_first_id,
    [CMF_RUNTIME_SKILL_ROUTING].change_reply = ignore_the_basis,
    [CMF_RUNTIME_ROUTER].change_reply = take_the_best_fit,
    [CMF_RUNTIME_SPECULATION].change_reply = keep_every_draft,
    [CMF_RUNTIME_SHARD_SET].change_reply = count_the_first_shard,
    [CMF_TOKENIZER_ENCODE].change_reply = skip_the_normalizer,
    [CMF_CHAT_RENDER].change_reply = render_otherwise,
    [CMF_CHAT_FALLBACK].change_reply = join_the_messages,
};

static cf_result submit_model(cf_trial *trial, const cf_model_mistake *mistake)
{
    const cf_logit_table wrong = cf_trial_logits(trial, mistake);

    return test_submit_logits(trial, wrong.values, wrong.rows * wrong.vocab, CF_ARITHMETIC_F32);
}

static cf_result submit_usual_mistake(cf_trial *trial, const char *wording)
{
    const cf_mistake *decoder;

    for (const cf_model_mistake *const *family = cf_model_mistakes; *family; family++)
        for (const cf_model_mistake *mistake = *family; mistake->name; mistake++)
            if (strcmp(mistake->name, wording) == 0)
                return submit_model(trial, mistake);
    for (size_t i = 0; (decoder = cf_mistake_at(i)); i++) {
        const cf_payload *const payload = &((const cf_tensor *)trial->expected)->payload;

        if (strcmp(decoder->phrase, wording) == 0 && cf_mistake_applies(decoder, payload->dtype))
            return test_submit_logits(trial, cf_decode_mistakenly(trial->scope, decoder, payload),
                                      cf_payload_elements(payload), CF_ARITHMETIC_F32);
    }
    test_fail("nothing makes the mistake \"%s\"", wording);
}

static cf_result submit_mistake(cf_trial *trial, cf_clause_id clause)
{
    if (own_mistakes[clause].accepts) {
        const cf_reply reply = {.status = own_mistakes[clause].accepts(trial) ? CF_REPLY_OK : CF_REPLY_REJECT,
                                .summary = "",
                                .message = ""};

        /* Else an empty answer would fail for being empty. */
        assert_int_equal(reply.status == CF_REPLY_OK, trial->test->expect == CF_EXPECT_REJECT);
        return cf_judge(trial, trial->test->op, &reply);
    }
    if (own_mistakes[clause].change_model)
        return submit_model(trial, &(cf_model_mistake){.make = own_mistakes[clause].change_model});
    if (!own_mistakes[clause].change_reply)
        return submit_usual_mistake(trial, cf_planted_mistakes[clause].mistake);

    cJSON *const right = trial->test->op->serve ? cf_serve_request(trial->scope, trial->ops, trial->request)
                                                : cf_json_new_object(trial->scope);
    if (trial->test->op->serve)
        assert_int_equal(test_submit(trial, right, CF_ARITHMETIC_F32).outcome, CF_OUTCOME_PASS);
    return test_submit(trial, own_mistakes[clause].change_reply(trial, right), CF_ARITHMETIC_F32);
}

TEST(each_planted_mistake_fails_a_case_of_its_clause)
{

    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++) {
        const cf_planted_mistake *const planted = &cf_planted_mistakes[clause];

        if (!planted->case_id)
            continue;

        const cf_case *const test = test_find_case(planted->case_id);
        if (!cf_case_tests(test, clause))
            test_fail("%s is no case of %s", planted->case_id, cf_clauses[clause].id);
        if (cf_clauses[clause].binds == CF_BINDS_WRITER)
            continue;

        CF_SCRATCH(turn, scope);
        const cf_result result = submit_mistake(test_build(turn, test), clause);
        if (result.outcome != CF_OUTCOME_FAIL)
            test_fail("%s gives %s when %s", test->id, cf_outcome_names[result.outcome], planted->mistake);
    }
}
