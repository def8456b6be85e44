#include "conformance/suite/case.h"

#include "base/sort.h"
#include "base/text.h"
#include "conformance/suite/files/load.h"

#include <stdlib.h>

const char *const cf_expectation_names[] = {"accept", "reject", "either"};

void cf_suite_add(cf_suite *suite, const cf_case *test)
{
    cf_case *const added = CF_PUSH(suite->scope, suite->cases, suite->count);

    if (test->clause_count == 0)
        cf_fail(CF_USAGE, "the case %s names no clause", test->id);
    *added = *test;
    if (!added->edition)
        added->edition = cf_edition_of_clause(test->format, test->clauses[0]);
    if (!added->profile && added->edition != cf_format_row_of(test->format)->editions)
        added->profile = cf_suite_profile(
            suite,
            cf_sprintf(suite->scope, "%s.edition.%s", cf_format_names[test->format], added->edition->name),
            "Accepts what this edition adds to the container, and rejects what its release does.");
    if (!added->profile)
        added->profile = suite->profiles[test->format];
}

const cf_profile *cf_suite_profile(cf_suite *suite, const char *name, const char *description)
{
    for (size_t i = 0; i < suite->profile_count; i++)
        if (strcmp(suite->profiles[i]->name, name) == 0)
            return suite->profiles[i];

    *CF_PUSH(suite->scope, suite->profiles, suite->profile_count) =
        CF_COPY(suite->scope, &(cf_profile){name, description, false});
    return suite->profiles[suite->profile_count - 1];
}

static int compare_profiles(const void *a, const void *b)
{
    const cf_profile *const first = *(const cf_profile *const *)a;
    const cf_profile *const second = *(const cf_profile *const *)b;

    if (first->is_container != second->is_container)
        return second->is_container - first->is_container;
    return strcmp(first->name, second->name);
}

static void link_case(const cf_suite *suite, size_t index)
{
    cf_case *const test = &suite->cases[index];

    test->index = index;
    if (index > 0 && strcmp(test[-1].id, test->id) == 0)
        cf_fail(CF_USAGE, "%s: the id %s is also that of another case (%s)", cf_case_place(test), test->id,
                cf_case_place(test - 1));
    if (!test->twin_id && test->expect != CF_EXPECT_REJECT)
        return;
    test->twin = test->twin_id ? cf_suite_find(suite, test->twin_id) : NULL;
    if (!test->twin || test->twin->expect != CF_EXPECT_ACCEPT)
        cf_fail(CF_USAGE, "%s: the case %s lacks a valid twin (%s)", cf_case_place(test), test->id,
                test->twin_id ? test->twin_id : "none is named");
}

/* These are added first, so until the suite is sorted, profiles[format] is that format's container profile.
 */
static void add_container_profile(cf_suite *suite, cf_format format)
{
    const cf_profile profile = {
        cf_sprintf(suite->scope, "%s.container", cf_format_names[format]),
        cf_sprintf(suite->scope, "Accepts every legal %s file, and rejects what the spec tells readers to.",
                   cf_format_row_of(format)->title),
        true};

    *CF_PUSH(suite->scope, suite->profiles, suite->profile_count) = CF_COPY(suite->scope, &profile);
}

static void add_folder(cf_suite *suite, const char *folder)
{
    cf_records records = {0};

    cf_records_read_folder(suite->scope, &records, folder);
    cf_records_require_distinct(suite->scope, &records);
    cf_load_clauses(suite->scope, &records);
    cf_load_cases(suite, &records);
}

const cf_suite *cf_suite_load(cf_scope *scope)
{
    return cf_suite_load_with(scope, NULL, 0);
}

const cf_suite *cf_suite_load_with(cf_scope *scope, const char *const *folders, size_t count)
{
    cf_suite *const suite = CF_COPY(scope, &(cf_suite){.scope = scope});

    CF_EACH_TESTED_FORMAT (format)
        add_container_profile(suite, format);
#define CF_ITEM(name) cf_family_##name(suite);
#include "families.inc"
#undef CF_ITEM
    cf_load_built_in_cases(suite);
    for (size_t i = 0; i < count; i++)
        add_folder(suite, folders[i]);
    CF_SORT_BY(suite->cases, suite->count, id);
    qsort(suite->profiles, suite->profile_count, sizeof *suite->profiles, compare_profiles);
    for (size_t i = 0; i < suite->count; i++)
        link_case(suite, i);
    CF_EACH_TESTED_FORMAT (format)
        if (!(suite->plain[format] =
                  cf_suite_find(suite, cf_sprintf(scope, "%s/plain", cf_format_names[format]))))
            cf_fail(CF_USAGE, "the suite lacks the case %s/plain", cf_format_names[format]);
    if (count > 0)
        cf_require_sound_cases(suite);
    return suite;
}

const cf_case *cf_suite_find(const cf_suite *suite, const char *id)
{
    return CF_SEARCH_BY(suite->cases, suite->count, id, &id);
}

const char *cf_case_place(const cf_case *test)
{
    return test->place ? test->place : "built in";
}

bool cf_case_tests(const cf_case *test, cf_clause_id clause)
{
    for (size_t i = 0; i < test->clause_count; i++)
        if (test->clauses[i] == clause)
            return true;
    return false;
}

const char *cf_case_expects(const cf_case *test)
{
    return cf_expectation_names[test->may_refuse ? CF_EXPECT_EITHER : test->expect];
}

void cf_case_describe(const cf_case *test, cJSON *entry)
{
    cf_json_put_text(entry, "id", test->id);
    cf_json_put_text(entry, "format", cf_format_names[test->format]);
    cf_json_put_text(entry, "op", test->op->name);
    cf_json_put_text(entry, "profile", test->profile->name);

    cJSON *const clauses = cf_json_put_array(entry, "clauses");
    for (size_t i = 0; i < test->clause_count; i++)
        cf_json_put_text(clauses, NULL, cf_clauses[test->clauses[i]].id);
    cf_json_put_text(entry, "expect", cf_case_expects(test));
    cf_json_put_text(entry, "description", test->description);
    if (test->error_classes)
        cf_json_put_text(entry, "classes", test->error_classes);
    if (test->twin)
        cf_json_put_text(entry, "twin", test->twin->id);
}
