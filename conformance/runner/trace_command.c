#include "conformance/runner/trace_command.h"

#include "base/escape.h"
#include "conformance/suite/forward/request.h"
#include "conformance/suite/operation.h"

enum { LONGEST_INLINE = 60 };

static void add_option(cf_buffer *command, const char *name, const char *value)
{
    if (value)
        cf_buffer_printf(command, " %s %s", name, cf_escape_shell(command->scope, value));
}

static const char *json_text(cf_scope *scope, const cJSON *value)
{
    return value ? cf_json_print(scope, value) : NULL;
}

static void add_tokens(cf_buffer *command, cf_trial *trial, const cJSON *tokens)
{
    char *const list = cf_json_print(trial->scope, tokens) + 1;

    list[strlen(list) - 1] = '\0';
    if (strlen(list) <= LONGEST_INLINE)
        add_option(command, "--tokens", list);
    else
        cf_buffer_printf(
            command, " --tokens \"$(cat %s)\"",
            cf_escape_shell(trial->scope, cf_trial_put_file(trial, "tokens.txt", cf_span_of(list))));
}

/* A temperature is given as the weights that it comes to. */
static void add_blend(cf_buffer *command, cf_trial *trial, const cJSON *request)
{
    const cf_model_options options = cf_model_request_read(trial->scope, trial->ops, request)->options;
    cf_buffer shares = {.scope = trial->scope};

    for (size_t i = 0; i < options.skill_count; i++)
        cf_buffer_printf(&shares, "%s%s:%.9g", i ? "," : "", options.skills[i].id,
                         (double)options.skills[i].share);
    add_option(command, "--blend", cf_buffer_text(&shares));
}

static void add_params(cf_buffer *command, cf_trial *trial, const cJSON *params)
{
    const char *const config = json_text(trial->scope, cf_json_get(params, "config"));

    add_option(command, "--rms-eps", json_text(trial->scope, cf_json_get(params, "rms_eps")));
    add_option(command, "--rope", cf_json_text(params, "rope"));
    if (config)
        add_option(command, "--config", cf_trial_put_file(trial, "params/config.json", cf_span_of(config)));
}

const char *cf_trace_command(cf_trial *trial, const cJSON *request, const char *program)
{
    const cf_operation *const op = cf_operation_find(cf_request_text(request, "op"));
    cf_buffer command = {.scope = trial->scope};

    if (!cf_json_get(request, "tokens"))
        return NULL;
    cf_buffer_printf(&command, "%s", cf_escape_shell(trial->scope, program));
    add_option(&command, "forward", cf_request_text(request, "file"));
    add_tokens(&command, trial, cf_json_get(request, "tokens"));
    add_option(&command, "--task", cf_json_text(request, "task"));
    add_option(&command, "--skill", cf_json_text(request, "skill"));
    add_option(&command, "--generate", json_text(trial->scope, cf_json_get(request, "max_tokens")));
    add_params(&command, trial, cf_json_get(request, "params"));
    if (op == &cf_operation_blend)
        add_blend(&command, trial, request);
    if (op == &cf_operation_mtp)
        add_option(&command, "--mtp", cf_trial_path(trial, "drafts.npy"));
    cf_buffer_printf(&command, "%s --engine reference", op == &cf_operation_route ? " --route" : "");
    add_option(&command, "--trace", cf_trial_path(trial, "trace"));
    return cf_buffer_text(&command);
}
