#include "cli/streams.h"

#include "base/destination.h"
#include "base/guard.h"
#include "base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    const char *option;
    bool is_data; /* so no text may go to the same stream */
} output_row;

static const output_row outputs[] = {{"-o", true},
                                     {"--mtp", true},
                                     {"--trace", false},
                                     {"--html", false},
                                     {"--markdown", false},
                                     {"--junit", false},
                                     {"--write-known-failures", false}};

static volatile sig_atomic_t has_pipe_broken;

void cli_reserve_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static void note_broken_pipe(int signal_number)
{
    (void)signal_number;
    has_pipe_broken = true;
}

static const output_row *row_of(const cli_option *given)
{
    return CF_FIND_NAMED(outputs, CF_COUNT(outputs), option, given->name);
}

bool cli_is_output_file(const cli_option *option)
{
    return row_of(option) && strcmp(option->value, "DIR") != 0;
}

/* Whether it must have standard output to itself. `-` asks for that. */
static bool takes_standard_output(cf_scope *scope, const cli_setting *given)
{
    const output_row *const row = row_of(given->option);
    const bool is_dash = strcmp(given->value, "-") == 0;

    if (!row)
        return false;
    if (!is_dash && cf_descriptor_named(scope, given->value) != STDOUT_FILENO) {
        cf_guard_chosen(given->value);
        signal(SIGPIPE, note_broken_pipe);
        return false;
    }
    if (is_dash && row->is_data && isatty(STDOUT_FILENO))
        cf_fail(CF_USAGE, "%s - would put binary data on the terminal: add > FILE, or a pipe",
                given->option->name);
    return is_dash || row->is_data;
}

void cli_prepare_streams(cf_scope *scope, const cli_args *args)
{
    cli_setting *data = NULL;

    for (cli_setting *given = args->settings; given < args->settings + args->setting_count; given++) {
        if (!takes_standard_output(scope, given))
            continue;
        if (data)
            cf_fail(CF_USAGE, "%s is named twice: choose a file for each output", given->value);
        data = given;
    }
    if (!data)
        return;

    const int moved = dup(STDOUT_FILENO);
    if (moved < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        cf_fail_errno("write", data->value);
    data->value = cf_sprintf(scope, "/dev/fd/%d", moved);
}

void cli_end_if_pipe_broke(void)
{
    if (has_pipe_broken) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
}
