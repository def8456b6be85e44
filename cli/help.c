#include "cli/help.h"

#include "base/text.h"

#include <stdio.h>

const cli_command *const cli_commands[] = {
#define CF_ITEM(name) &cli_command_##name,
#include "commands.inc"
#undef CF_ITEM
    NULL};

void cli_print_commands(const char *prefix)
{
    printf("conform: the conformance kit for P64, CMF v2 and GGUF model files\n\nCommands:\n");
    for (const cli_command *const *command = cli_commands; *command; command++)
        if (cf_after_prefix((*command)->name, prefix))
            printf("  %-19s %s\n", (*command)->name, (*command)->summary);
    printf("\nEach has its options and examples: conform COMMAND --help\n"
           "Exit status: 0 all is well, 1 the file or implementation is at fault, 2 no verdict.\n");
}

void cli_print_help(cf_scope *scope, const cli_command *command)
{
    size_t count;
    char **const examples = cf_split(scope, command->examples, "\n", &count);

    printf("conform %s: %s\n\nUsage: conform %s%s %s\n", command->name, command->summary, command->name,
           command->options ? " [OPTION...]" : "", command->operands);
    if (command->details)
        printf("\n%s\n", command->details);
    if (command->options)
        printf("\nOptions:\n");
    for (const cli_option *option = command->options; option && option->name; option++)
        printf("  %-25s %s\n", cf_sprintf(scope, "%s %s", option->name, option->value ? option->value : ""),
               option->help);
    printf("\nExamples:\n");
    for (size_t i = 0; i < count; i++)
        printf("  %s\n", examples[i]);
}
