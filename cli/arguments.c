#include "base/buffer.h"
#include "base/text.h"
#include "cli/command.h"
#include "kernels/ops.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static const cli_option *find_option(cf_scope *scope, const cli_command *command, const char *name)
{
    cf_nearest nearest = {.typed = name};

    for (const cli_option *option = command->options; option && option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return option;
        cf_nearest_offer(&nearest, option->name);
    }
    cf_fail(CF_USAGE, "%s has no option %s%s", command->name, name, cf_nearest_hint(scope, &nearest));
}

/* Gives the number of words that the option took. */
static size_t parse_option(cf_scope *scope, cli_args *args, char **words)
{
    const char *const equals = strchr(words[0], '=');
    const cli_option *const option =
        find_option(scope, args->command, cf_sprintf(scope, "%.*s", (int)strcspn(words[0], "="), words[0]));
    const bool takes_next = option->value && !equals;

    if (equals && !option->value)
        cf_fail(CF_USAGE, "%s takes no value", option->name);
    if (takes_next && !words[1])
        cf_fail(CF_USAGE, "%s needs a value: %s %s", option->name, option->name, option->value);

    const char *const value = takes_next ? words[1] : equals ? equals + 1 : "";
    *CF_PUSH(scope, args->settings, args->setting_count) = (cli_setting){option, value};
    return takes_next ? 2 : 1;
}

/* The usage line says how many there may be. */
static void require_operands(cf_scope *scope, const cli_args *args)
{
    const cli_command *const command = args->command;
    size_t most;
    size_t least = 0;
    char **const names = cf_split(scope, command->operands, " ", &most);

    for (size_t i = 0; i < most; i++)
        least += names[i][0] != '[';
    if (args->operand_count < least || (args->operand_count > most && !strstr(command->operands, "...")))
        cf_fail(CF_USAGE, "too %s arguments; usage: conform %s %s (see conform %s --help)",
                args->operand_count < least ? "few" : "many", command->name, command->operands,
                command->name);
}

const cli_args *cli_parse(cf_scope *scope, const cli_command *command, const char *program, char **words)
{
    bool only_operands = false;
    cli_args *const args = CF_COPY(scope, &(cli_args){.command = command, .program = program});

    while (*words) {
        if (only_operands || (*words)[0] != '-' || (*words)[1] == '\0') {
            *CF_PUSH(scope, args->operands, args->operand_count) = *words++;
            only_operands |= command->runs_a_program;
        } else if (strcmp(*words, "--") == 0) {
            only_operands = true;
            words++;
        } else if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0) {
            return NULL;
        } else {
            words += parse_option(scope, args, words);
        }
    }
    args->operands = cf_grow(scope, args->operands, args->operand_count, 1, sizeof *args->operands);
    require_operands(scope, args);
    return args;
}

const char *cli_value(const cli_args *args, const char *name)
{
    for (size_t i = args->setting_count; i-- > 0;)
        if (strcmp(args->settings[i].option->name, name) == 0)
            return args->settings[i].value;
    return NULL;
}

bool cli_flag(const cli_args *args, const char *name)
{
    return cli_value(args, name) != NULL;
}

const char *cli_required(const cli_args *args, const char *name)
{
    const char *const value = cli_value(args, name);

    if (!value)
        cf_fail(CF_USAGE, "%s needs %s (see conform %s --help)", args->command->name, name,
                args->command->name);
    return value;
}

const char **cli_values(cf_scope *scope, const cli_args *args, const char *name, size_t *count)
{
    const char **values = NULL;

    *count = 0;
    for (size_t i = 0; i < args->setting_count; i++)
        if (strcmp(args->settings[i].option->name, name) == 0)
            *CF_PUSH(scope, values, *count) = args->settings[i].value;
    return values;
}

uint64_t cli_uint(const cli_args *args, const char *name, uint64_t fallback, uint64_t min, uint64_t max)
{
    const char *const text = cli_value(args, name);
    uint64_t value = fallback;

    if (text && (!cf_parse_uint(text, &value) || value < min || value > max))
        cf_fail(CF_USAGE, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", name, min,
                max, text);
    return value;
}

uint64_t cli_size(const cli_args *args, const char *name, uint64_t fallback, uint64_t min, uint64_t max)
{
    static const char prefixes[] = "KMGT";
    const char *const text = cli_value(args, name);
    char *unit;

    if (!text)
        return fallback;

    double size = strtod(text, &unit);
    unit += strspn(unit, " ");

    const char *const prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        const bool is_binary = tolower((unsigned char)*++unit) == 'i';

        size *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += is_binary;
    }
    if ((*unit && strcasecmp(unit, "B") != 0) ||
        !(size >= (double)min && size <= (double)max && size < 0x1p63))
        cf_fail(CF_USAGE,
                "%s takes a size from %" PRIu64 " to %" PRIu64
                " bytes, such as 4096, 500M or 2GiB, not \"%s\"",
                name, min, max, text);
    return (uint64_t)llround(size);
}

double cli_number(const cli_args *args, const char *name, double fallback, double min, double max)
{
    const char *const text = cli_value(args, name);
    char *end;

    if (!text)
        return fallback;

    const double value = strtod(text, &end);
    if (end == text || *end != '\0' || !(value >= min && value <= max))
        cf_fail(CF_USAGE, "%s takes a number from %g to %g, not \"%s\"", name, min, max, text);
    return value;
}

size_t cli_choice(cf_scope *scope, const cli_args *args, const char *name, size_t fallback,
                  const char *const *choices, size_t count)
{
    const char *const text = cli_value(args, name);
    cf_buffer listed = {.scope = scope};

    if (!text)
        return fallback;
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(text, choices[i]) == 0)
            return i;
        cf_buffer_printf(&listed, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", choices[i]);
    }
    cf_fail(CF_USAGE, "%s takes %s, not \"%s\"", name, cf_buffer_text(&listed), text);
}

int cli_threads(const cli_args *args)
{
    return (int)cli_uint(args, "--threads", 0, 1, 1024);
}

bool cli_wants_reference(cf_scope *scope, const cli_args *args)
{
    static const char *const engines[] = {"fast", "reference"};
    return cli_choice(scope, args, "--engine", 0, engines, CF_COUNT(engines)) == 1;
}

cf_ops cli_ops(cf_scope *scope, const cli_args *args)
{
    const int threads = cli_threads(args);
    return cli_wants_reference(scope, args) ? cf_reference_ops() : cf_fast_ops(threads);
}
