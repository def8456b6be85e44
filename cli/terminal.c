#include "cli/terminal.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/text.h"
#include "base/version.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *cli_styled(cli_style style)
{
    static const char *const sequences[] = {"\033[0m",  "\033[1m",  "\033[2m", "\033[31m",
                                            "\033[32m", "\033[33m", "\033[34m"};
    static int has_colour = -1;

    if (has_colour < 0) {
        const char *const refused = getenv("NO_COLOR");
        has_colour = isatty(STDOUT_FILENO) && !(refused && *refused);
    }
    return has_colour ? sequences[style] : "";
}

void cli_complain(cf_scope *scope, const char *format, ...)
{
    cli_progress_end();
    fflush(stdout);
    fprintf(stderr, "conform: %s\n", cf_escape_terminal(scope, CF_FORMATTED(scope, format)));
}

static bool progress_shows;

void cli_progress(const char *format, ...)
{
    static double last;
    va_list args;

    if (cf_seconds() - last < 0.1)
        return;
    last = cf_seconds();
    if (!isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    progress_shows = true;
}

void cli_progress_end(void)
{
    if (progress_shows)
        fputs("\r\033[K", stderr);
    progress_shows = false;
}

cJSON *cli_json_document(cf_scope *scope)
{
    cJSON *const document = cf_json_new_object(scope);

    cf_json_put_uint(document, "schema", CF_SCHEMA);
    cf_json_put_text(document, "version", CF_VERSION);
    return document;
}

char *cli_json_text(cf_scope *scope, const cJSON *tree)
{
    return cf_escape_json(scope, cf_json_print(scope, tree));
}

void cli_print_json(cf_scope *scope, const cJSON *document)
{
    puts(cli_json_text(scope, document));
}
