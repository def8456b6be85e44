#include "base/guard.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/help.h"
#include "cli/paths.h"
#include "cli/streams.h"
#include "cli/terminal.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    char **argv;
    int status;
} invocation;

/* The fault may come on any thread, so there is nothing to unwind to. */
static void on_mapped_file_lost(int signal_number)
{
    static const char message[] =
        "conform: a file was cut short, or its disk failed, while it was being read\n";

    (void)signal_number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(CLI_NO_VERDICT);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static const cli_command *find_command(const char *name)
{
    const cli_command *const *command = cli_commands;

    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

/* The words name no command: they name a group, such as "edit", or are mistyped. */
static int explain_commands(cf_scope *scope, char **words, bool wants_help)
{
    const char *const group = cf_sprintf(scope, "%s ", words[0]);
    bool is_group = false;

    for (const cli_command *const *command = cli_commands; *command; command++)
        is_group |= cf_after_prefix((*command)->name, group) != NULL;
    if (is_group && (!words[1] || asks_for_help(words[1]))) {
        cli_print_commands(group);
        return words[1] || wants_help ? CLI_ALL_WELL : CLI_NO_VERDICT;
    }

    cf_nearest nearest = {.typed = is_group ? cf_sprintf(scope, "%s%s", group, words[1]) : words[0]};
    for (const cli_command *const *command = cli_commands; *command; command++) {
        const char *const name = (*command)->name;
        cf_nearest_offer(&nearest,
                         is_group ? name : cf_sprintf(scope, "%.*s", (int)strcspn(name, " "), name));
    }
    cf_fail(CF_USAGE, "there is no command \"%s\"%s (see conform --help)", nearest.typed,
            cf_nearest_hint(scope, &nearest));
}

static int dispatch(cf_scope *scope, char **argv)
{
    const bool wants_help = argv[1] && asks_for_help(argv[1]);
    char **const words = argv + 1 + wants_help;

    if (!words[0]) {
        cli_print_commands("");
        return wants_help ? CLI_ALL_WELL : CLI_NO_VERDICT;
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("conform " CF_VERSION);
        return CLI_ALL_WELL;
    }

    const cli_command *const pair =
        words[1] ? find_command(cf_sprintf(scope, "%s %s", words[0], words[1])) : NULL;
    const cli_command *const command = pair ? pair : find_command(words[0]);
    if (!command)
        return explain_commands(scope, words, wants_help);

    const cli_args *const args =
        wants_help ? NULL : cli_parse(scope, command, argv[0], words + (pair ? 2 : 1));
    if (!args) {
        cli_print_help(scope, command);
        return CLI_ALL_WELL;
    }
    cf_guard_begin(scope);
    cli_prepare_inputs(scope, args);
    cli_prepare_streams(scope, args);
    return command->run(scope, args);
}

static void run(cf_scope *scope, void *arg)
{
    invocation *const call = arg;

    call->status = dispatch(scope, call->argv);
    cli_progress_end();
    if (fflush(stdout) != 0 || ferror(stdout))
        cf_fail_errno("write", "standard output");
}

static void complain(cf_scope *scope, void *error)
{
    cli_complain(scope, "%s", ((const cf_error *)error)->message);
}

int main(int argc, char **argv)
{
    invocation call = {.argv = argv};
    cf_error error, second_error;

    (void)argc;
    cli_reserve_streams();
    signal(SIGBUS, on_mapped_file_lost);
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is a write error like a full disk */
    cf_try(&error, run, &call);
    if (error.status == CF_OK || ferror(stdout))
        cli_end_if_pipe_broke();
    if (error.status == CF_OK)
        return call.status;
    if (cf_try(&second_error, complain, &error) != CF_OK)
        fputs("conform: out of memory\n", stderr);
    return error.status == CF_INVALID ? CLI_AT_FAULT : CLI_NO_VERDICT;
}
