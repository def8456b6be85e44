#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/files/load.h"

#include <fnmatch.h>

enum { MAX_EXPANDED_SIZE = 1 << 20 };

/* Only a definition earlier in the same file counts, so none can refer to itself. */
static const cf_record *definition(const cf_records *records, const cf_record *user, const char *name)
{
    for (const cf_record *record = user; record > records->items && (--record)->path == user->path;)
        if (cf_record_is(record, "define") && strcmp(record->head.value, name) == 0)
            return record;
    cf_fail(CF_USAGE, "%s: ${%s} is not defined earlier in this file", user->head.place, name);
}

/* The field with each ${NAME} filled in. texts has the definitions, by record. */
static const char *expanded(const cf_records *records, const char *const *texts, const cf_record *record,
                            const char *field)
{
    const char *text = cf_record_text(record, field, NULL);
    cf_buffer filled = {.scope = record->scope};

    for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));) {
        const char *const name = cf_sprintf(record->scope, "%.*s", (int)(close - open - 2), open + 2);

        cf_buffer_printf(&filled, "%.*s%s", (int)(open - text), text,
                         texts[definition(records, record, name) - records->items]);
        if (filled.size > MAX_EXPANDED_SIZE)
            cf_fail(CF_LIMIT, "%s: its definitions come to over 1 MiB", record->head.place);
        text = close + 1;
    }
    cf_buffer_printf(&filled, "%s", text);
    return cf_buffer_text(&filled);
}

static const cf_profile *profile_of(const cf_suite *suite, const cf_record *record)
{
    const cf_record_line *const field = cf_record_field(record, "profile");

    for (size_t i = 0; field && i < suite->profile_count; i++)
        if (strcmp(suite->profiles[i]->name, field->value) == 0)
            return suite->profiles[i];
    if (field)
        cf_fail(CF_USAGE, "%s: there is no profile %s (see conform cases --profiles)", field->place,
                field->value);
    return NULL;
}

static cf_recipe_kind kind_of(const cf_suite *suite, const cf_record *record)
{
    static const char *const operations[] = {"open", "list", "dequantize", "open_set", "verify_signature"};
    const size_t op = cf_record_choice(record, "operation", "open", operations, CF_COUNT(operations));
    const cf_recipe_kind kind = {.format = cf_format_of_id(record->head.value),
                                 .op = op > 0 ? cf_operation_find(operations[op]) : NULL,
                                 .profile = profile_of(suite, record)};

    if (kind.format == CF_NO_FORMAT)
        cf_fail(CF_USAGE, "%s: a case's id starts with its format, as in cmf/name.unique/repeated",
                record->head.place);
    if (kind.op && (!kind.profile || kind.profile->is_container))
        cf_fail(CF_USAGE, "%s: not every reader has the operation %s, so the case needs an optional profile",
                record->head.place, kind.op->name);
    return kind;
}

static void add_case(cf_suite *suite, const cf_records *records, const char *const *texts,
                     const cf_record *record, bool is_built_in)
{
    const char *const clauses = cf_record_text(record, "clause", NULL);
    const size_t first = strcspn(clauses, " ,");
    cf_recipe row = {.id = record->head.value, .place = record->head.place, .is_from_folder = !is_built_in};

    row.clause = cf_recipe_clause(suite->scope, cf_record_field(record, "clause")->place,
                                  cf_sprintf(suite->scope, "%.*s", (int)first, clauses));
    row.also = clauses[first] ? clauses + first + 1 : NULL;
    row.expect =
        (cf_expectation)cf_record_choice(record, "expect", NULL, cf_expectation_names, CF_EXPECT_EITHER + 1);
    row.recipe = expanded(records, texts, record, "recipe");
    row.twin = cf_record_field(record, "twin") ? expanded(records, texts, record, "twin") : NULL;
    row.description =
        cf_record_field(record, "description") ? cf_record_text(record, "description", NULL) : NULL;
    cf_recipes_add(suite, kind_of(suite, record), &row, 1);
}

static void add_cases(cf_suite *suite, const cf_records *records, bool is_built_in)
{
    const char **const texts = CF_NEW(suite->scope, const char *, records->count);
    const cf_record *const end = records->items + records->count;

    for (const cf_record *record = records->items; record < end; record++)
        if (cf_record_is(record, "profile"))
            cf_suite_profile(suite, record->head.value, cf_record_text(record, "summary", NULL));
    for (const cf_record *record = records->items; record < end; record++)
        if (cf_record_is(record, "define"))
            texts[record - records->items] = expanded(records, texts, record, "text");
        else if (cf_record_is(record, "case"))
            add_case(suite, records, texts, record, is_built_in);
}

void cf_load_built_in_cases(cf_suite *suite)
{
    static const struct {
        const char *path, *text;
    } files[] = {
#include "cases.inc"
    };
    cf_records records = {0};

    for (size_t i = 0; i < CF_COUNT(files); i++)
        cf_records_parse(suite->scope, &records, files[i].path, files[i].text);
    add_cases(suite, &records, true);
}

static bool removes(const cf_record *record, const cf_case *test)
{
    const char *const id = record->head.value;

    if (cf_record_is(record, "withdraw"))
        return fnmatch(id, test->id, 0) == 0;
    return cf_record_is(record, "case") &&
           (strcmp(id, test->id) == 0 || (test->row_id && strcmp(id, test->row_id) == 0));
}

void cf_load_cases(cf_suite *suite, const cf_records *records)
{
    bool *const is_removed = CF_NEW(suite->scope, bool, suite->count);
    size_t kept = 0;

    for (const cf_record *record = records->items; record < records->items + records->count; record++) {
        size_t count = 0;

        for (size_t i = 0; i < suite->count; i++)
            if (removes(record, &suite->cases[i])) {
                is_removed[i] = true;
                count++;
            }
        if (cf_record_is(record, "withdraw") && cf_record_text(record, "reason", NULL) && count == 0)
            cf_fail(CF_USAGE, "%s: no case matches %s", record->head.place, record->head.value);
    }
    for (size_t i = 0; i < suite->count; i++)
        if (!is_removed[i])
            suite->cases[kept++] = suite->cases[i];
    suite->count = kept;
    add_cases(suite, records, false);
}

static cf_span file_of(cf_scope *scope, const cf_case *test)
{
    return cf_file_map(scope, cf_trial_build(scope, test, cf_folder_temporary(scope))->file);
}

static void require_sound_case(cf_scope *scope, void *argument)
{
    const cf_case *const test = argument;
    const cf_span file = file_of(scope, test);

    for (size_t i = 0; i < test->clause_count; i++) {
        const char *const clause = cf_clauses[test->clauses[i]].id;
        const cf_format format = cf_format_of_id(clause);

        if (format != CF_NO_FORMAT && format != test->format)
            cf_fail(CF_USAGE, "the case %s cannot test %s, a clause of another format", test->id, clause);
    }
    /* Under other profiles, the difference may lie in a second file. */
    if (test->expect == CF_EXPECT_REJECT && test->profile->is_container &&
        cf_span_equal(file, file_of(scope, test->twin)))
        cf_fail(CF_USAGE,
                "the case %s expects a rejection, but its file is the same as that of its valid twin %s",
                test->id, test->twin->id);
}

static bool has_clause_that_rejects(const cf_case *test)
{
    for (size_t i = 0; i < test->clause_count; i++)
        if (cf_clauses[test->clauses[i]].readers > CF_READERS_EITHER)
            return true;
    return false;
}

/* A built-in case is at fault only once a folder has changed what its clause asks of readers. */
static bool contradicts_its_clauses(const cf_case *test)
{
    const cf_clause *const built_in = cf_clause_built_in(test->clauses[0]);

    return test->expect == CF_EXPECT_REJECT && !has_clause_that_rejects(test) &&
           (test->is_from_folder || built_in->readers != cf_clauses[test->clauses[0]].readers);
}

void cf_require_sound_cases(const cf_suite *suite)
{
    cf_error error;

    for (cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (contradicts_its_clauses(test))
            cf_fail(CF_USAGE,
                    "%s: the case %s expects a rejection, but %s has \"readers: %s\"; change one of them, or "
                    "withdraw the case",
                    cf_case_place(test), test->id, cf_clauses[test->clauses[0]].id,
                    cf_readers_names[cf_clauses[test->clauses[0]].readers]);
        if (test->is_from_folder && cf_try(&error, require_sound_case, test) != CF_OK)
            cf_fail(error.status == CF_INVALID ? CF_USAGE : error.status, "%s: %s", test->place,
                    error.message);
    }
}
