#include "base/text.h"
#include "base/version.h"
#include "cli/help.h"

#include <stdio.h>

static const char opening[] =
    ".TH CONFORM 1 \"\" \"conform " CF_VERSION "\"\n"
    ".SH NAME\nconform \\- the conformance kit for P64, CMF v2 and GGUF model files\n"
    ".SH SYNOPSIS\n.B conform\n.I COMMAND\n.RI [ OPTION ...]\n.RI [ ARGUMENT ...]\n"
    ".SH DESCRIPTION\nChecks model files, and tests the programs that read and "
    "write them, clause by clause.\n"
    ".SH COMMANDS\n";

static const char closing[] =
    ".SH EXIT STATUS\n.TP\n.B 0\nAll is well.\n"
    ".TP\n.B 1\nThe file, implementation or spec edit is at fault, or two models differ.\n"
    ".TP\n.B 2\nNo verdict: wrong usage, an I/O error, a limit, or an implementation that never started.\n"
    ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n"
    ".TP\n.B TMPDIR\nWhere cases are built while they run.\n";

/* The \& keeps a line that starts with a dot from being a request. */
static const char *roff(cf_scope *scope, const char *text)
{
    static const char *const escapes[][2] = {{"\\", "\\e"},   {"-", "\\-"},   {"'", "\\(aq"},
                                             {"\"", "\\(dq"}, {"§", "\\(sc"}, {"\n", "\n\\&"}};

    for (size_t i = 0; i < CF_COUNT(escapes); i++)
        text = cf_replace_all(scope, text, escapes[i][0], escapes[i][1]);
    return cf_sprintf(scope, "\\&%s", text);
}

static void print_command(cf_scope *scope, const cli_command *command)
{
    printf(".SS \"conform %s %s\"\n%s\n", roff(scope, command->name), roff(scope, command->operands),
           roff(scope, command->summary));
    if (command->details)
        printf(".PP\n%s\n", roff(scope, command->details));
    for (const cli_option *option = command->options; option && option->name; option++)
        printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(scope, option->name),
               roff(scope, option->value ? option->value : ""), roff(scope, option->help));
    printf(".PP\n.EX\n%s\n.EE\n", roff(scope, command->examples));
}

static int run(cf_scope *scope, const cli_args *args)
{
    (void)args;
    fputs(opening, stdout);
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_command(scope, *command);
    fputs(closing, stdout);
    return CLI_ALL_WELL;
}

const cli_command cli_command_manual = {
    .name = "manual",
    .operands = "",
    .summary = "print the man page",
    .examples = "conform manual | man -l -",
    .run = run,
};
