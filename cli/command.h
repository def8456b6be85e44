/* A command is one file, cli/commands/NAME.c, that defines `const cli_command cli_command_NAME`. */
#ifndef CF_CLI_COMMAND_H
#define CF_CLI_COMMAND_H

#include "base/json.h"
#include "reference/ops.h"

enum { CLI_ALL_WELL = 0, CLI_AT_FAULT = 1, CLI_NO_VERDICT = 2 };

typedef struct {
    const char *name;  /* "--strict", or "-o" */
    const char *value; /* "FILE"; NULL for a flag */
    const char *help;
} cli_option;

/* clang-format off */
#define CLI_JSON_OPTION {"--json", NULL, "print one JSON document"}
#define CLI_THREADS_OPTION {"--threads", "N", "use N threads (default: every core)"}
#define CLI_ENGINE_OPTION {"--engine", "NAME", "fast (default) or reference"}
#define CLI_COMPUTING_OPTIONS CLI_ENGINE_OPTION, CLI_THREADS_OPTION, CLI_JSON_OPTION
/* clang-format on */

typedef struct cli_args cli_args;

typedef struct {
    const char *name;     /* one word, or two: "spec check" */
    const char *operands; /* "FILE TENSOR". Those in brackets may be left out, and ... allows more. */
    const char *summary;
    const char *details;                               /* or NULL */
    const char *examples;                              /* a command on each line */
    const cli_option *options;                         /* ends with {0} */
    bool runs_a_program;                               /* all from its first operand on is that program's */
    int (*run)(cf_scope *scope, const cli_args *args); /* gives the exit status, or fails */
} cli_command;

#define CF_ITEM(name) extern const cli_command cli_command_##name;
#include "commands.inc"
#undef CF_ITEM

typedef struct {
    const cli_option *option;
    const char *value;
} cli_setting;

struct cli_args {
    const cli_command *command;
    const char *program; /* how we were called, for commands that we print */
    char **operands;     /* ends with NULL */
    size_t operand_count;
    cli_setting *settings; /* in the order given */
    size_t setting_count;
};

/* NULL if help was asked for. */
const cli_args *cli_parse(cf_scope *scope, const cli_command *command, const char *program, char **words);

bool cli_flag(const cli_args *args, const char *name);
/* The last one given, or NULL. */
const char *cli_value(const cli_args *args, const char *name);
const char *cli_required(const cli_args *args, const char *name);
/* Each one given, in order. */
const char **cli_values(cf_scope *scope, const cli_args *args, const char *name, size_t *count);
uint64_t cli_uint(const cli_args *args, const char *name, uint64_t fallback, uint64_t min, uint64_t max);
/* Bytes, perhaps with a unit: 4096, 500M and 2GB count in thousands, 2GiB in 1024s. */
uint64_t cli_size(const cli_args *args, const char *name, uint64_t fallback, uint64_t min, uint64_t max);
double cli_number(const cli_args *args, const char *name, double fallback, double min, double max);
/* The value's index among the choices. */
size_t cli_choice(cf_scope *scope, const cli_args *args, const char *name, size_t fallback,
                  const char *const *choices, size_t count);

/* From --threads (0 if not given) and --engine. */
int cli_threads(const cli_args *args);
bool cli_wants_reference(cf_scope *scope, const cli_args *args);
cf_ops cli_ops(cf_scope *scope, const cli_args *args);

#endif
