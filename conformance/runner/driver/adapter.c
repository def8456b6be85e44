#include "conformance/runner/driver/adapter.h"

#include "base/escape.h"
#include "base/text.h"

#include <math.h>

enum { LONGEST_LINE = 16 << 20 };
/* An interpreter may take longer to start than a short --timeout gives a request. */
static const double least_time_to_start = 5;

static const struct {
    const char *name, *summary;
    cf_reply_status status;
} statuses[] = {
    {"ok", "accepted", CF_REPLY_OK},
    {"reject", "rejected", CF_REPLY_REJECT},
    {"unsupported", "answered \"unsupported\"", CF_REPLY_UNSUPPORTED},
    {"error", "answered \"error\"", CF_REPLY_CRASH},
};

typedef struct {
    cf_scope *scope;
    cf_span text;
    uint64_t id;
    const cJSON *body;
} candidate;

/* An adapter's message may quote a damaged name, so bytes that are not UTF-8 do not make the reply invalid.
 */
static const char *without_stray_bytes(cf_scope *scope, cf_span line)
{
    char *const text =
        cf_replace_all(scope, cf_repair_utf8(scope, cf_text_from_bytes(scope, line)), CF_INNER_NUL, " ");

    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    return text;
}

static void parse_candidate(cf_scope *scratch, void *arg)
{
    candidate *const line = arg;
    const char *const text = without_stray_bytes(scratch, line->text);
    const cJSON *const body = cf_json_parse(scratch, cf_span_of(text), &(cf_json_fault){0});
    uint64_t id;

    if (cf_json_as_uint(cf_json_get(body, "id"), &id) && id == line->id && cf_json_get(body, "status"))
        line->body = cf_json_copy(line->scope, body);
}

static cf_reply reply_of(cf_scope *scope, const cJSON *body)
{
    const char *const status = cf_json_text(body, "status");
    const char *const message = cf_json_text(body, "message");
    const char *const error_class = cf_json_text(body, "class");
    cf_transcript said = {0};

    cf_transcript_add(&said, cf_text_to_bytes(scope, message ? message : ""));

    cf_reply reply = {.status = CF_REPLY_CRASH,
                      .summary = "answered with a status that is not ok, reject, unsupported or error",
                      .message = cf_transcript_text(scope, &said),
                      .error_class = error_class && *error_class ? error_class : NULL,
                      .body = body,
                      .has_traceback = said.has_traceback};
    for (size_t i = 0; status && i < CF_COUNT(statuses); i++)
        if (strcmp(status, statuses[i].name) == 0) {
            reply.status = statuses[i].status;
            reply.summary = statuses[i].summary;
        }
    return reply;
}

bool cf_reply_parse(cf_scope *scope, cf_span line, uint64_t id, cf_reply *reply)
{
    /* A progress message with no line feed of its own may come first. */
    const uint8_t *const start = memchr(line.data, '{', line.size);
    if (!start)
        return false;

    candidate found = {scope, {start, line.size - (size_t)(start - line.data)}, id, NULL};
    if (cf_try(&(cf_error){0}, parse_candidate, &found) != CF_OK || !found.body)
        return false;
    *reply = reply_of(scope, found.body);
    return true;
}

/* Takes in output, which may hold the end of the reply's line. */
static bool take_output(cf_scope *scope, cf_adapter *adapter, cf_span output, uint64_t id, cf_reply *reply)
{
    cf_buffer *const lines = &adapter->lines;
    size_t start = 0;
    size_t searched = lines->size;
    bool is_answered = false;

    cf_buffer_append(lines, output);
    for (const uint8_t *end; (end = memchr(lines->data + searched, '\n', lines->size - searched));) {
        searched = (size_t)(end + 1 - lines->data);

        const cf_span line = {lines->data + start, searched - start};
        if (!is_answered && cf_reply_parse(scope, line, id, reply))
            is_answered = true;
        else
            cf_transcript_add(&adapter->process->transcript, line);
        start = searched;
    }
    if (lines->size - start > LONGEST_LINE) {
        cf_transcript_add(&adapter->process->transcript, (cf_span){lines->data + start, lines->size - start});
        start = lines->size;
    }
    if (start > 0)
        memmove(lines->data, lines->data + start, lines->size -= start);
    return is_answered;
}

static cf_reply await_reply(cf_scope *scope, cf_adapter *adapter, uint64_t id, double timeout)
{
    const cf_span line_end = cf_span_of("\n");
    cf_process_event event;
    cf_span output;
    cf_reply reply;

    cf_process_allow(adapter->process, timeout);
    while ((event = cf_process_wait(adapter->process, &output)) == CF_PROCESS_WROTE)
        if (take_output(scope, adapter, output, id, &reply))
            return reply;
    if (take_output(scope, adapter, line_end, id, &reply) && event == CF_PROCESS_ENDED)
        return reply;
    reply = cf_process_failure(scope, adapter->process, timeout);
    if (reply.status == CF_REPLY_TIMEOUT && adapter->process->transcript.size > line_end.size)
        reply.summary = cf_sprintf(scope, "%s: no line was a JSON object with \"id\":%ju and a \"status\"",
                                   reply.summary, (uintmax_t)id);
    return reply;
}

static void kill_process(cf_adapter *adapter)
{
    cf_scope_free(adapter->life);
    adapter->life = NULL;
    adapter->process = NULL;
}

static cf_reply exchange(cf_scope *scope, cf_adapter *adapter, uint64_t id, const char *request,
                         double timeout)
{
    adapter->process->unsent = cf_span_of(cf_sprintf(scope, "{\"id\":%ju,%s\n", (uintmax_t)id, request + 1));

    cf_reply reply = await_reply(scope, adapter, id, timeout);
    cf_process_annotate(scope, adapter->process, &reply);
    if (!reply.body || !adapter->process->pid)
        kill_process(adapter);
    return reply;
}

cJSON *cf_hello_request(cf_scope *scope)
{
    cJSON *const hello = cf_json_new_object(scope);

    cf_json_put_text(hello, "op", "hello");
    cf_json_put_uint(hello, "protocol", CF_PROTOCOL);
    return hello;
}

cf_reply cf_adapter_restart(cf_scope *scope, cf_adapter *adapter, double timeout)
{
    kill_process(adapter);
    adapter->life = cf_scope_new(adapter->scope);
    adapter->lines = (cf_buffer){.scope = adapter->life};
    adapter->process = cf_process_start(adapter->life, adapter->argv, adapter->memory_cap);
    adapter->starts++;

    const cf_reply reply = exchange(scope, adapter, 0, cf_json_print(scope, cf_hello_request(scope)),
                                    fmax(timeout, least_time_to_start));
    if (reply.status != CF_REPLY_OK)
        kill_process(adapter);
    return reply;
}

cf_reply cf_adapter_ask(cf_scope *scope, cf_adapter *adapter, const char *request, double timeout)
{
    return exchange(scope, adapter, ++adapter->next_id, request, timeout);
}

void cf_adapter_close(cf_adapter *adapter, double seconds)
{
    cf_span ignored;

    if (!adapter->process)
        return;
    cf_process_close_input(adapter->process);
    cf_process_allow(adapter->process, seconds);
    while (cf_process_wait(adapter->process, &ignored) == CF_PROCESS_WROTE)
        continue;
    kill_process(adapter);
}
