#include "cli/implementation.h"

#include "base/escape.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/selection.h"

static void read_reject_statuses(cf_scope *scope, const cli_args *args, cf_command *command)
{
    const cf_globs words = cli_globs(scope, args, "--reject-exit");
    uint64_t status;

    command->rejects_with[1] = words.count == 0;
    for (size_t i = 0; i < words.count; i++) {
        if (!cf_parse_uint(words.items[i], &status) || status == 0 || status >= CF_EXIT_STATUSES)
            cf_fail(CF_USAGE, "--reject-exit takes statuses from 1 to 255, such as 1,101, not \"%s\"",
                    words.items[i]);
        command->rejects_with[status] = true;
    }
}

cf_command cli_implementation(cf_scope *scope, const cli_args *args)
{
    static const char *const ops[] = {"open", "verify"};
    const bool is_adapter = cli_flag(args, "--adapter");
    const size_t cores = cf_min(cf_core_count(), CF_MAX_JOBS);
    cf_command command = {
        .argv = args->operands,
        .is_adapter = is_adapter,
        .format = cli_format(scope, args),
        .edition = cli_edition(scope, args),
        .timeout = cli_number(args, "--timeout", 10, 0.001, 86400),
        .memory = cli_size(args, "--memory", 0, 1000000, UINT64_C(1) << 60),
        .jobs = cli_uint(args, "--jobs", is_adapter ? 1 : cores, 1, CF_MAX_JOBS),
        .parallel_jobs = cli_flag(args, "--jobs") ? 0 : cores,
        .op = cf_operation_find(ops[cli_choice(scope, args, "--op", 1, ops, CF_COUNT(ops))]),
    };

    if (is_adapter && (cli_flag(args, "--op") || cli_flag(args, "--reject-exit")))
        cf_fail(CF_USAGE, "--op and --reject-exit are for file mode: an adapter lists its own operations");
    read_reject_statuses(scope, args, &command);
    return command;
}

const char *cli_implementation_options_text(cf_scope *scope, const cli_args *args)
{
    static const char *const deciding[] = {"--adapter", "--format", "--op",    "--reject-exit",
                                           "--timeout", "--memory", "--suite", "--edition"};
    cf_buffer text = {.scope = scope};

    for (const cli_setting *given = args->settings; given < args->settings + args->setting_count; given++)
        if (cf_texts_index(deciding, CF_COUNT(deciding), given->option->name) < CF_COUNT(deciding))
            cf_buffer_printf(&text, " %s%s%s", given->option->name, given->option->value ? " " : "",
                             given->option->value ? cf_escape_shell(scope, given->value) : "");
    return cf_buffer_text(&text);
}

void cli_shard(cf_scope *scope, const cli_args *args, uint64_t *index, uint64_t *count)
{
    const char *const text = cli_value(args, "--shard");
    size_t part_count;
    char **const parts = cf_split(scope, text ? text : "1/1", "/", &part_count);

    if (part_count != 2 || !cf_parse_uint(parts[0], index) || !cf_parse_uint(parts[1], count) || *index < 1 ||
        *index > *count || *count > UINT16_MAX)
        cf_fail(CF_USAGE, "--shard takes I/N with I from 1 to N, such as 2/8, not \"%s\"", text);
}
