#include "conformance/runner/serve.h"

#include "base/guard.h"
#include "base/version.h"

typedef struct {
    const cf_ops *ops;
    const cJSON *request; /* if NULL, it is in line */
    cf_span line;
    cJSON *reply;
} exchange;

static void say_hello(cJSON *reply)
{
    cf_json_put_text(reply, "name", "conform");
    cf_json_put_text(reply, "version", CF_VERSION);

    cJSON *const formats = cf_json_put_array(reply, "formats");
    cJSON *const ops = cf_json_put_array(reply, "ops");
    cJSON *const editions = cf_json_put_object(reply, "editions");
    CF_EACH_TESTED_FORMAT (format) {
        cf_json_put_text(formats, NULL, cf_format_names[format]);
        cf_json_put_text(editions, cf_format_names[format], cf_newest_edition(format)->name);
    }
    for (const cf_operation *const *op = cf_operations; *op; op++)
        if ((*op)->serve)
            cf_json_put_text(ops, NULL, (*op)->name);
    cf_json_put_text(reply, "arithmetic", "f32");
}

static void answer(cf_scope *scope, void *arg)
{
    const exchange *const now = arg;
    cf_json_fault fault = {0};
    const cJSON *const request = now->request ? now->request : cf_json_parse(scope, now->line, &fault);

    if (!request)
        cf_fail(CF_USAGE, "the request is not JSON: %s, at byte %zu", fault.reason, fault.offset);
    if (cf_json_get(request, "id"))
        cf_json_put_copy(now->reply, "id", cf_json_get(request, "id"));
    cf_json_put_text(now->reply, "status", "ok");

    const char *const name = cf_request_text(request, "op");
    const cf_operation *const op = cf_operation_find(name);
    cf_guard_begin(scope); /* one request may replace what an earlier one read */
    if (op && op->serve)
        op->serve(scope, now->ops, request, now->reply);
    else if (strcmp(name, "hello") == 0)
        say_hello(now->reply);
    else
        cf_fail(CF_UNSUPPORTED, "the reference has no operation \"%s\"", name);
}

static cJSON *reply_to(exchange *now)
{
    cf_error error;

    if (cf_try(&error, answer, now) != CF_OK) {
        cf_json_put_text(now->reply, "status",
                         error.status == CF_INVALID       ? "reject"
                         : error.status == CF_UNSUPPORTED ? "unsupported"
                         : error.status == CF_LIMIT       ? "unsupported"
                                                          : "error");
        cf_json_put_text(now->reply, "message", error.message);
    }
    return now->reply;
}

cJSON *cf_serve_line(cf_scope *scope, const cf_ops *ops, cf_span line)
{
    return reply_to(&(exchange){.ops = ops, .line = line, .reply = cf_json_new_object(scope)});
}

cJSON *cf_serve_request(cf_scope *scope, const cf_ops *ops, const cJSON *request)
{
    return reply_to(&(exchange){.ops = ops, .request = request, .reply = cf_json_new_object(scope)});
}
