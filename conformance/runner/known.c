#include "conformance/runner/known.h"

#include "base/destination.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/text.h"
#include "conformance/runner/verdict.h"

static const char heading[] =
    "# Known failures, for conform run --known-failures. One that passes is an error.\n"
    "# In a profile that is required here, so is any other case that does not pass.\n";

typedef struct {
    const char *text;          /* without its line ending */
    const cf_case *test;       /* if it names one */
    const cf_profile *profile; /* if it requires one */
} line;

static line read_entry(cf_scope *scope, const cf_suite *suite, const char *entry, const char *place)
{
    size_t count;
    char **const words = cf_split(scope, entry, " \t", &count);
    const bool is_profile = count == 2 && strcmp(words[0], "require") == 0;
    cf_nearest nearest = {.typed = is_profile ? words[1] : entry};

    if (cf_suite_find(suite, entry))
        return (line){.test = cf_suite_find(suite, entry)};
    for (size_t i = 0; is_profile && i < suite->profile_count; i++) {
        if (strcmp(suite->profiles[i]->name, words[1]) == 0)
            return (line){.profile = suite->profiles[i]};
        cf_nearest_offer(&nearest, suite->profiles[i]->name);
    }
    for (size_t i = 0; !is_profile && i < suite->count; i++)
        cf_nearest_offer(&nearest, suite->cases[i].id);
    cf_fail(CF_USAGE, "%s: there is no %s \"%.200s\"%s", place, is_profile ? "profile" : "case",
            nearest.typed, cf_nearest_hint(scope, &nearest));
}

static line *read_lines(cf_scope *scope, const cf_suite *suite, const char *path, size_t *count)
{
    line *lines = NULL;

    *count = 0;
    for (const char *at = cf_file_read_text(scope, path); *at;) {
        const int size = (int)strcspn(at, "\r\n");
        size_t words;
        char **const entry =
            cf_split(scope, cf_sprintf(scope, "%.*s", (int)strcspn(at, "#\r\n"), at), "#", &words);
        line read = {0};

        if (words > 0)
            read = read_entry(scope, suite, entry[0], cf_sprintf(scope, "%s, line %zu", path, *count + 1));
        read.text = cf_sprintf(scope, "%.*s", size, at);
        *CF_PUSH(scope, lines, *count) = read;
        at += size;
        at += *at == '\r';
        at += *at == '\n';
    }
    return lines;
}

static cf_known *known_of(cf_scope *scope, const cf_suite *suite, const line *lines, size_t count)
{
    cf_known *const known = CF_NEW(scope, cf_known, 1);

    known->is_listed = CF_NEW(scope, bool, suite->count);
    for (size_t i = 0; i < count; i++) {
        if (lines[i].test)
            known->is_listed[lines[i].test->index] = true;
        if (lines[i].profile)
            *CF_PUSH(scope, known->required.items, known->required.count) = lines[i].profile->name;
    }
    return known;
}

cf_known *cf_known_read(cf_scope *scope, const cf_suite *suite, const char *path)
{
    size_t count;
    const line *const lines = read_lines(scope, suite, path, &count);

    return known_of(scope, suite, lines, count);
}

/* The run as it will be judged under the new list. */
static cf_run under_list(cf_scope *scope, const cf_run *run, const cf_known *old)
{
    cf_run later = *run;
    size_t count = 0;

    later.has_baseline = true;
    later.required = CF_NEW(scope, const cf_profile *, run->suite->profile_count + 1);
    for (size_t i = 0; i < run->suite->profile_count; i++) {
        const cf_profile *const profile = run->suite->profiles[i];

        if (cf_run_names(run, profile) || cf_globs_match(old->required, profile->name) ||
            cf_tally_of(run, profile).outcomes[CF_OUTCOME_PASS] > 0)
            later.required[count++] = profile;
    }
    return later;
}

static void list_new_failures(cf_buffer *text, const cf_run *run, const cf_known *old)
{
    for (const cf_result *result = run->results; result < run->results + run->count; result++) {
        const cf_case *const test = result->test;
        const cf_result *const twin = test->twin ? cf_run_find(run, test->twin) : NULL;
        const bool is_twins_fault =
            result->outcome == CF_OUTCOME_INCONCLUSIVE && twin && cf_falls_short(run, twin);

        if (cf_falls_short(run, result) && result->outcome != CF_OUTCOME_SKIPPED && !is_twins_fault &&
            !old->is_listed[test->index])
            cf_buffer_printf(text, "%s  # %s, %s\n", test->id, cf_outcome_names[result->outcome],
                             cf_clauses[test->clauses[0]].id);
    }
}

/* The user's own comments and order stay. */
void cf_known_write(cf_scope *scope, const cf_run *run, const char *path)
{
    cf_buffer text = {.scope = scope};
    struct stat info;
    size_t count = 0;
    const bool exists =
        cf_descriptor_named(scope, path) < 0 && stat(path, &info) == 0 && S_ISREG(info.st_mode);
    const line *const lines = exists ? read_lines(scope, run->suite, path, &count) : NULL;
    const cf_known *const old = known_of(scope, run->suite, lines, count);
    const cf_run later = under_list(scope, run, old);

    if (!exists)
        cf_buffer_append(&text, cf_span_of(heading));
    for (size_t i = 0; i < count; i++) {
        const cf_result *const result = lines[i].test ? cf_run_find(run, lines[i].test) : NULL;

        if (!result || result->is_unjudged || cf_falls_short(&later, result))
            cf_buffer_printf(&text, "%s\n", lines[i].text);
    }
    for (const cf_profile *const *profile = later.required; *profile; profile++)
        if (!cf_globs_match(old->required, (*profile)->name))
            cf_buffer_printf(&text, "require %s\n", (*profile)->name);
    list_new_failures(&text, &later, old);
    cf_guard_release(path);
    cf_file_write(scope, path, cf_buffer_span(&text));
}
