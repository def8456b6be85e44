#include "conformance/run/known.h"

#include "base/destination.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/text.h"
#include "conformance/run/verdict.h"

static const char heading[] =
    "# Known failures, for conform run --known-failures. One that passes is an error.\n";

typedef struct {
    const char *text; /* without its line ending */
    const char *id;   /* NULL for a comment or a blank line */
} line;

static line *read_lines(cf_scope *scope, const char *path, size_t *count)
{
    line *lines = NULL;

    *count = 0;
    for (const char *at = cf_file_read_text(scope, path); *at;) {
        const int size = (int)strcspn(at, "\r\n");
        size_t words;
        char **const entry =
            cf_split(scope, cf_sprintf(scope, "%.*s", (int)strcspn(at, "#\r\n"), at), "#", &words);
        const line read = {cf_sprintf(scope, "%.*s", size, at), words ? entry[0] : NULL};

        *CF_PUSH(scope, lines, *count) = read;
        at += size;
        at += *at == '\r';
        at += *at == '\n';
    }
    return lines;
}

bool *cf_known_read(cf_scope *scope, const cf_suite *suite, const char *path)
{
    bool *const is_known = CF_NEW(scope, bool, suite->count);
    size_t count;
    const line *const lines = read_lines(scope, path, &count);

    for (size_t i = 0; i < count; i++) {
        if (!lines[i].id)
            continue;

        const cf_case *const test = cf_suite_find(suite, lines[i].id);
        if (!test) {
            cf_nearest nearest = {.typed = lines[i].id};

            for (size_t k = 0; k < suite->count; k++)
                cf_nearest_offer(&nearest, suite->cases[k].id);
            cf_fail(CF_USAGE, "%s, line %zu: there is no case \"%.200s\"%s", path, i + 1, lines[i].id,
                    cf_nearest_hint(scope, &nearest));
        }
        is_known[test->index] = true;
    }
    return is_known;
}

/* The user's own comments and order stay. */
static void copy_lines_still_true(cf_buffer *text, const cf_run *run, const char *path, bool *is_listed)
{
    size_t count;
    const line *const lines = read_lines(text->scope, path, &count);

    for (size_t i = 0; i < count; i++) {
        const cf_case *const test = lines[i].id ? cf_suite_find(run->suite, lines[i].id) : NULL;
        const cf_result *const result = test ? cf_run_find(run, test) : NULL;

        if (lines[i].id && !test)
            cf_fail(CF_USAGE, "%s, line %zu: there is no case \"%.200s\", so the file is left as it was",
                    path, i + 1, lines[i].id);
        if (result && !cf_falls_short(run, result))
            continue;
        cf_buffer_printf(text, "%s\n", lines[i].text);
        if (test)
            is_listed[test->index] = true;
    }
}

void cf_known_write(cf_scope *scope, const cf_run *run, const char *path)
{
    bool *const is_listed = CF_NEW(scope, bool, run->suite->count);
    cf_buffer text = {.scope = scope};
    struct stat old;

    if (cf_descriptor_named(scope, path) < 0 && stat(path, &old) == 0 && S_ISREG(old.st_mode))
        copy_lines_still_true(&text, run, path, is_listed);
    else
        cf_buffer_append(&text, cf_span_of(heading));
    for (const cf_result *result = run->results; result < run->results + run->count; result++) {
        const cf_case *const test = result->test;
        const cf_result *const twin = test->twin ? cf_run_find(run, test->twin) : NULL;
        const bool is_twins_fault =
            result->outcome == CF_OUTCOME_INCONCLUSIVE && twin && cf_falls_short(run, twin);

        if (cf_falls_short(run, result) && result->outcome != CF_OUTCOME_SKIPPED && !is_twins_fault &&
            !is_listed[test->index])
            cf_buffer_printf(&text, "%s  # %s, %s\n", test->id, cf_outcome_names[result->outcome],
                             cf_clauses[test->clauses[0]].id);
    }
    cf_guard_release(path);
    cf_file_write(scope, path, cf_buffer_span(&text));
}
