#include "conformance/runner/selection.h"

#include "base/text.h"

#include <fnmatch.h>

bool cf_globs_match(cf_globs globs, const char *name)
{
    for (size_t i = 0; i < globs.count; i++)
        if (fnmatch(globs.items[i], name, 0) == 0)
            return true;
    return false;
}

typedef const char *namer(const cf_suite *suite, size_t index);

static const char *case_name(const cf_suite *suite, size_t index)
{
    return index < suite->count ? suite->cases[index].id : NULL;
}

static const char *clause_name(const cf_suite *suite, size_t index)
{
    (void)suite;
    return index < cf_clause_count ? cf_clauses[index].id : NULL;
}

static const char *profile_name(const cf_suite *suite, size_t index)
{
    return index < suite->profile_count ? suite->profiles[index]->name : NULL;
}

static void require_matches(cf_scope *scope, const cf_suite *suite, cf_globs globs, const char *what,
                            namer *name_of)
{
    for (size_t g = 0; g < globs.count; g++) {
        cf_nearest nearest = {.typed = globs.items[g]};
        const char *name;

        for (size_t i = 0; (name = name_of(suite, i)) && fnmatch(nearest.typed, name, 0) != 0; i++)
            continue;
        if (name)
            continue;
        for (size_t i = 0; (name = name_of(suite, i)); i++) {
            if (cf_after_prefix(name, nearest.typed))
                cf_fail(CF_USAGE, "no %s matches \"%s\"; did you mean '%s*'?", what, nearest.typed,
                        nearest.typed);
            cf_nearest_offer(&nearest, name);
        }
        cf_fail(CF_USAGE, "no %s matches \"%s\"%s (see conform cases)", what, nearest.typed,
                cf_nearest_hint(scope, &nearest));
    }
}

static bool is_chosen(const cf_selection *selection, const cf_case *test)
{
    bool has_clause = selection->clauses.count == 0;

    for (size_t i = 0; i < test->clause_count; i++)
        has_clause |= cf_globs_match(selection->clauses, cf_clauses[test->clauses[i]].id);
    return has_clause && (selection->format == CF_NO_FORMAT || selection->format == test->format) &&
           (selection->ids.count == 0 || cf_globs_match(selection->ids, test->id)) &&
           (selection->profiles.count == 0 || cf_globs_match(selection->profiles, test->profile->name)) &&
           !cf_globs_match(selection->skipped, test->id) && !(selection->skips_huge && test->is_huge);
}

bool *cf_select(cf_scope *scope, const cf_suite *suite, const cf_selection *selection)
{
    bool *const is_selected = CF_NEW(scope, bool, suite->count);
    bool has_any = false;

    require_matches(scope, suite, selection->ids, "case", case_name);
    require_matches(scope, suite, selection->skipped, "case", case_name);
    require_matches(scope, suite, selection->clauses, "clause", clause_name);
    require_matches(scope, suite, selection->profiles, "profile", profile_name);
    for (size_t i = 0; i < suite->count; i++)
        has_any |= is_selected[i] = is_chosen(selection, &suite->cases[i]);
    if (!has_any)
        cf_fail(CF_USAGE, "no case fits all of the options that select cases");
    return is_selected;
}

void cf_select_shard(const cf_suite *suite, const cf_selection *selection, bool *is_selected)
{
    uint64_t position = 0;

    for (size_t i = 0; i < suite->count; i++)
        if (is_selected[i])
            is_selected[i] = position++ % selection->shard_count + 1 == selection->shard;
}

const cf_profile **cf_select_required(cf_scope *scope, const cf_suite *suite, cf_globs globs, cf_globs if_run,
                                      const bool *is_selected)
{
    const cf_profile **const required = CF_NEW(scope, const cf_profile *, suite->profile_count + 1);
    size_t count = 0;

    require_matches(scope, suite, globs, "profile", profile_name);
    for (size_t g = 0; g < globs.count; g++) {
        size_t i = 0;

        while (i < suite->count &&
               !(is_selected[i] && fnmatch(globs.items[g], suite->cases[i].profile->name, 0) == 0))
            i++;
        if (i == suite->count)
            cf_fail(CF_USAGE, "%s is required, but the other options leave out all of its cases",
                    globs.items[g]);
    }
    for (size_t p = 0; p < suite->profile_count; p++)
        if (cf_globs_match(globs, suite->profiles[p]->name) ||
            cf_globs_match(if_run, suite->profiles[p]->name))
            required[count++] = suite->profiles[p];
    return required;
}
