#include "conformance/runner/serve.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "kernels/ops.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void free_line(void *line)
{
    free(*(char **)line);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_ops ops = cli_flag(args, "--threads") || cli_wants_reference(scope, args) ? cli_ops(scope, args)
                                                                                       : cf_fast_ops(1);
    char **const line = CF_NEW(scope, char *, 1);
    /* The runner's own child leads a session. A wrapper around us may not be safe to run in parallel. */
    const bool is_whole_adapter = getsid(0) == getpid();
    size_t capacity = 0;

    cf_keep_freed_memory();
    cf_defer(scope, free_line, line);
    for (ssize_t size; (size = getline(line, &capacity, stdin)) > 0;) {
        const size_t start = cf_after_prefix(*line, "\xef\xbb\xbf") ? 3 : 0;
        const size_t skipped = start + strspn(*line + start, " \t\r\n");

        if (skipped == (size_t)size)
            continue;

        CF_SCRATCH(turn, scope);
        const cf_span request = {(const uint8_t *)*line + skipped, (size_t)size - skipped};
        cJSON *const reply = cf_serve_line(turn, &ops, request);

        if (is_whole_adapter && cf_json_get(reply, "ops")) /* the answer to hello */
            cf_json_put_bool(reply, "parallel", true);
        cli_print_json(turn, reply);
        if (fflush(stdout) != 0)
            cf_fail_errno("write", "standard output");
    }
    return CLI_ALL_WELL;
}

const cli_command cli_command_serve = {
    .name = "serve",
    .operands = "",
    .summary = "be the reference, as an adapter",
    .details = "Answers each JSON request on stdin with one line on stdout, until the input ends.",
    .examples =
        "conform run --adapter -- conform serve\n"
        "echo '{\"id\":1,\"op\":\"verify\",\"format\":\"cmf\",\"file\":\"model.cmf\"}' | conform serve",
    .options = (const cli_option[]){CLI_ENGINE_OPTION, {"--threads", "N", "use N threads (default 1)"}, {0}},
    .run = run,
};
