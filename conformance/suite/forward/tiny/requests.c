/* What is asked of a tiny model: the case's own request, and any that come before it. */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/runner/serve.h"

enum { USUAL_PROMPT = 10, USUAL_CONTINUATION = 24 };

static const char usual_tokens[] = "'tokens':[5,47,0,19,33,5,26,12,41,8]";

/* Prompts of one stream start alike, however long they are. The first, the last and a repeated id come early,
 * and of a large vocabulary every third token is from the last few. */
static uint64_t token_at(const tiny_model *m, const char *stream, uint64_t position)
{
    const uint64_t vocab = m->settings.vocab;
    cf_random random = tiny_random(m->row, stream);

    random.state += position == 7 ? 6 : position;

    const uint64_t drawn = cf_random_next(&random);
    if (position == 2 || position == 4)
        return (position == 2) == (*stream == 'p') ? vocab - 1 : 0;
    return vocab > 256 && position % 3 == 1 ? vocab - 1 - drawn % cf_min(vocab - 256, 64) : drawn % vocab;
}

static void extend_prompt(cJSON *tokens, const tiny_model *m, const tiny_earlier *shape, uint64_t length)
{
    for (uint64_t i = (uint64_t)cJSON_GetArraySize(tokens); i < length; i++)
        cf_json_put_uint(tokens, NULL,
                         token_at(m, i >= shape->from && i < shape->until ? "other" : "prompt",
                                  shape->is_backwards ? length - 1 - i : i + shape->shift));
}

static uint64_t prompt_length(const tiny_model *m)
{
    return m->row->prompt ? m->row->prompt : USUAL_PROMPT;
}

static void fill(cJSON *request, const tiny_model *m, const tiny_earlier *shape)
{
    if (m->row->is_stress || m->row->prompt)
        extend_prompt(cf_json_put_array(request, "tokens"), m, shape,
                      shape->prompt ? shape->prompt : prompt_length(m));
    else if (shape->op != &cf_operation_open && shape->op != &cf_operation_open_set)
        cf_json_put_literal(m->scope, request, usual_tokens);
    if (shape->op == &cf_operation_forward || shape->op == &cf_operation_generate)
        cf_json_put_literal(m->scope, request, cf_suite_format_of(m->format)->params);
    if (shape->op == &cf_operation_generate && m->row->is_stress)
        cf_json_put_uint(request, "max_tokens", USUAL_CONTINUATION);
    cf_json_put_literal(m->scope, request, shape->request);
    if (!cf_json_get(request, "params"))
        cJSON_DeleteItemFromObjectCaseSensitive(request, "params");
    if (shape->op != &cf_operation_generate)
        cJSON_DeleteItemFromObjectCaseSensitive(request, "max_tokens");
}

/* As the next turn of a chat does. */
static void continue_from(cf_trial *trial, const tiny_model *m, const cJSON *earlier)
{
    cJSON *const tokens = cf_json_put_copy(trial->request, "tokens", cf_json_get(earlier, "tokens"));

    cf_trial_commit_files(trial);
    CF_EACH_JSON (id, cf_json_get(cf_serve_request(m->scope, trial->ops, earlier), "ids"))
        cf_json_put_copy(tokens, NULL, id);
    extend_prompt(tokens, m, &(tiny_earlier){0}, (uint64_t)cJSON_GetArraySize(tokens) + 3);
}

static void add_earlier(cf_trial *trial, const tiny_model *m, const tiny_earlier *shape)
{
    const int number = cJSON_GetArraySize(trial->earlier) + 1;
    cJSON *const request = cf_json_put_object(trial->earlier, NULL);
    const char *file = trial->file;
    tiny_model subject = *m;

    if (shape->model) {
        const tiny_case row = tiny_merge(m->scope, *m->row, shape->model);
        tiny_model other = tiny_model_of(m->scope, &row, m->format);

        other.folder = shape->model->set_name ? "" : cf_sprintf(m->scope, "earlier-%d/", number);
        file = tiny_write(trial, &other);
        subject.settings = other.settings; /* and the case's own seed, so that the prompts are alike */
    }
    fill(request, &subject, shape);
    cf_json_put_text(request, "op", shape->op->name);
    cf_json_put_text(request, "format", cf_format_names[m->format]);
    cf_json_put_text(request, "file", file);
    if (shape->op->out_name)
        cf_json_put_text(request, "out",
                         cf_trial_path(trial, cf_sprintf(m->scope, "earlier-%d.f32", number)));
    if (shape->is_continued)
        continue_from(trial, m, request);
}

void tiny_make_requests(cf_trial *trial, const tiny_model *m)
{
    fill(trial->request, m, &(tiny_earlier){.op = trial->test->op, .request = m->row->request});
    if (m->row->earlier)
        trial->earlier = cf_json_put_array(cf_json_new_object(m->scope), "earlier");
    for (const tiny_earlier *shape = m->row->earlier; shape && shape->op; shape++)
        add_earlier(trial, m, shape);
}
