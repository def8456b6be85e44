/* Clauses, rulings and cases from text. Loading changes the process's tables, so most of this runs conform.
 */
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "conformance/suite/container/recipe.h"
#include "conformance/suite/files/records.h"
#include "spec/ruling.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

#define CLAUSE                                                                                               \
    "clause cmf.own.rule\n  summary: A rule\n    of our own.\n  section: §1\n  level: MUST\n"               \
    "  binds: reader\n  basis: spec\n  severity: error\n  readers: reject\n"
#define CASE "case cmf/own/a\n  clause: cmf.tensor.ndim\n  expect: reject\n  recipe: "

static const char *suite_of(cf_scope *scope, const char *text)
{
    return cf_path_folder(scope, test_write_text(scope, "own.txt", text));
}

TEST(the_built_in_tables_are_what_their_text_files_say)
{
    cf_records records = {0};
    size_t clauses = 0;

    cf_records_read_folder(scope, &records, "spec");
    cf_records_require_distinct(scope, &records);
    for (const cf_record *r = records.items; r < records.items + records.count; r++) {
        if (cf_record_is(r, "ruling"))
            assert_string_equal(cf_ruling_find(r->head.value)->choice, cf_record_text(r, "choice", NULL));
        if (!cf_record_is(r, "clause"))
            continue;

        const cf_clause *const clause = &cf_clauses[cf_clause_find(r->head.value)];
        assert_string_equal(clause->summary, cf_record_text(r, "summary", NULL));
        assert_string_equal(cf_readers_names[clause->readers], cf_record_text(r, "readers", NULL));
        assert_string_equal(cf_severity_names[clause->severity], cf_record_text(r, "severity", NULL));
        clauses++;
    }
    assert_int_equal(clauses, CF_CLAUSE_COUNT);
}

TEST(a_mistake_is_reported_with_its_file_and_line)
{
    static const char *const rows[][2] = {
        {"\n  summary: x\n", "2: the line is indented"},
        {"clause a.b\nsummary: x\n", "2: a line at the margin"},
        {"clause a.b\n  sumary: x\n", "2: a clause has no field \"sumary\""},
        {"clause a.b\n  summary: x\n  more\n", "3: expected"},
        {"clause a.b\n  summary: x\n  summary: y\n", "3: summary is given twice"},
        {"clause a.b\n  summary: \033[2J\n", "2: the line has a control character"},
        {"clause a.b\n  summary: ::error::x\n", "2: the line has a control character, or what a CI"},
        {"clause a.b\n  summary: x\n", "1: the new clause a.b needs the field section"},
        {"clause cmf.name.unique\n  level: WILL\n", "2: level is \"WILL\""},
        {CLAUSE "  ruling: C999\n", "1: there is no ruling C999"},
        {CLAUSE CLAUSE, "10: the clause cmf.own.rule is already given at"},
        {"withdraw cmf/nothing\n  reason: x\n", "1: no case matches"},
        {"case cmf/a\n  clause: cmf.tensor.ndin\n",
         "2: there is no clause \"cmf.tensor.ndin\"; did you mean"},
        {"case cmf/../a\n  clause: cmf.tensor.ndim\n  expect: accept\n  recipe: plain\n",
         "1: \"cmf/../a\" cannot"},
        {"case cmf/a\n  clause: cmf.name.unique\n  expect: reject\n  recipe: plain\n",
         "1: the case cmf/a expects"},
        {CASE "plian; ndim = 7", "1: the case cmf/own/a lacks a valid twin"},
        {CASE "plain; ndim ^= 1", "1: the recipe of cmf/own/a has an unknown step"},
        {CASE "plain; ndim = 7x", "1: the recipe of cmf/own/a cannot read the number"},
        {CASE "plain; ndim = $2", "1: $2 names no group"},
        {CASE "plain; ${LATER}", "1: ${LATER} is not defined"},
        {CASE "plain; ndim = <0..99999999>", "1: its choices come to more than"},
        {CASE "plain; add a f16 1,1,1,1,1,1,1,1,1", "1: the recipe of cmf/own/a has more dimensions"},
        {CASE "plain; call ../a", "1: the recipe of cmf/own/a needs a file's name"},
        {CASE "plain; rename a%", "1: the recipe of cmf/own/a needs two"},
        {CASE "plain; place 99", "1: the recipe of cmf/own/a has no tensor in position"},
        {CASE "plain; shard 1 0", "1: the recipe of cmf/own/a cannot make the shard"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_complains(test_conform(scope, "cases", "--suite", suite_of(scope, rows[i][0])), 2,
                         cf_sprintf(scope, "own.txt:%s", rows[i][1]));
    assert_contains(test_conform(scope, "cases", "--suite", cf_folder_temporary(scope)).err, "no .txt file");
}

TEST(a_slip_anywhere_in_a_recipe_is_no_crash)
{
    static const char slips[] = " ;,<>|$%()*@=^-09a";
    const cf_suite *const suite = test_suite();
    cf_random random = {1};

    for (int round = 0; round < 60;) {
        const cf_case *const test = &suite->cases[cf_random_below(&random, suite->count)];

        if (!test->row_id || test->is_huge)
            continue;
        round++;

        char *const recipe = cf_sprintf(scope, "%s", test->recipe);
        recipe[cf_random_below(&random, strlen(recipe))] = slips[cf_random_below(&random, sizeof slips - 1)];

        const char *const text =
            cf_sprintf(scope, "case %s/own\n clause: file.format\n expect: accept\n recipe: %s",
                       cf_format_names[test->format], recipe);
        const test_result result =
            test_conform(scope, "explain", "file.format", "--suite", suite_of(scope, text));
        if (result.status != 0 && (result.status != 2 || !strstr(result.err, "own.txt:")))
            test_fail("%s gives status %d: %s", recipe, result.status, result.err);
    }
}

TEST(a_new_clause_is_explained_however_its_file_is_saved)
{
    const char *const text = cf_replace_all(scope, "\xef\xbb\xbf" CLAUSE, "\n", " \r\n");
    const char *const suite = suite_of(scope, cf_replace_all(scope, text, "  ", "\t\xc2\xa0"));
    const test_result coverage = test_conform(scope, "coverage", "--gaps", "cmf.own.*", "--suite", suite);

    assert_contains(test_conform(scope, "explain", "cmf.own.rule", "--suite", suite).out,
                    "A rule of our own.");
    assert_prints(coverage, 1, "no case");
    assert_contains(coverage.out, "conform has no check for it yet");
}

TEST(an_override_replaces_what_has_its_id)
{
    const char *const suite = suite_of(scope, "ruling C8\n  title: Ours\n"
                                              "case cmf/envelope.magic/bit\n  description: bit $1 is wrong\n"
                                              "  clause: cmf.envelope.magic\n  expect: reject\n"
                                              "  recipe: plain; u8@0 xor= 2^<6>\n"
                                              "withdraw cmf/envelope.magic/other/*\n  reason: A test.\n");
    size_t count;
    char **const lines = cf_split(
        scope, test_conform(scope, "cases", "--suite", suite, "--only", "cmf/envelope.magic/[bo]*").out, "\n",
        &count);

    assert_int_equal(count, 1);
    assert_contains(lines[0], "bit 6 is wrong");
    assert_contains(test_conform(scope, "explain", "C8", "--suite", suite).out, "Ours");
    assert_contains(test_conform(scope, "explain", "cmf/envelope.magic/bit/6", "--suite", suite).out,
                    "Recipe: plain; u8@0 xor= 2^6");
}

TEST(a_clause_that_is_relaxed_takes_its_rejecting_cases_along)
{
    const char *const suite = suite_of(scope, "clause cmf.envelope.magic\n  readers: either\n");

    assert_contains(test_conform(scope, "cases", "--suite", suite).err, "expects a rejection");
}

TEST(a_case_that_cannot_test_its_clause_is_a_mistake)
{
    static const char *const rows[][3] = {{"cmf.envelope.magic", "plain; version = 2", "the same as"},
                                          {"p64.header.magic", "plain; version = 9", "another format"}};

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const char *const suite =
            suite_of(scope, cf_sprintf(scope, "case cmf/own\n clause: %s\n expect: reject\n recipe: %s\n",
                                       rows[i][0], rows[i][1]));
        const test_result result = test_conform(scope, "cases", "--suite", suite);

        assert_complains(result, 2, "own.txt:1:");
        assert_contains(result.err, rows[i][2]);
    }
}

TEST(every_step_of_every_recipe_is_put_into_words)
{
    const cf_suite *const suite = test_suite();

    assert_string_equal(
        cf_recipe_describe(scope, CF_P64, "spare; pick last; rename a%ff; seal; blob.size += 2^8"),
        "the last tensor is named `a\\xff`, once the checksums are computed, the size of the blob "
        "is raised by 2^8 (otherwise as p64/spare)");
    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        size_t count;
        char **const steps = cf_split(scope, test->row_id ? test->recipe : "", ";", &count);

        for (size_t i = 0; i < count; i++)
            if (strcmp(cf_recipe_describe(scope, test->format, steps[i]), steps[i]) == 0)
                test_fail("%s: no row of its steps has words for \"%s\"", test->id, steps[i]);
    }
}
