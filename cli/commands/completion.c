#include "base/text.h"
#include "cli/help.h"

#include <stdio.h>

static const char functions[] =
#include "cli/completion.bash.inc"
    ;

static int run(cf_scope *scope, const cli_args *args)
{
    (void)args;
    printf("declare -gA _conform_options=(\n");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("    ['%s']='--help", (*command)->name);
        for (const cli_option *option = (*command)->options; option && option->name; option++)
            printf(" %s%s%s", option->name, option->value ? "=" : "",
                   option->value ? cf_replace_all(scope, option->value, " ", "_") : "");
        printf("'\n");
    }
    printf(")\n\n%s", functions);
    return CLI_ALL_WELL;
}

const cli_command cli_command_completion = {
    .name = "completion",
    .operands = "",
    .summary = "print the completion script for bash",
    .examples = "source <(conform completion)",
    .run = run,
};
