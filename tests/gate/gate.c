#include "conformance/gate/gate.h"
#include "base/file.h"
#include "base/output.h"
#include "base/random.h"
#include "base/text.h"
#include "conformance/gate/compare.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

#include <ctype.h>

static const char example[] = "tests/gate/example-spec.md",
                  example_lock[] = "tests/gate/example-spec.md.lock";

static char *replaced(cf_scope *scope, const char *text, const char *old, const char *new)
{
    assert_contains(text, old);
    return cf_replace_all(scope, text, old, new);
}

static char *edited_example(cf_scope *scope, const char *old, const char *new)
{
    return test_write_text(scope, "spec.md", replaced(scope, cf_file_read_text(scope, example), old, new));
}

static size_t differences(cf_scope *scope, const cf_spec_lock *lock, const char *markdown)
{
    CF_SCRATCH(work, scope);
    const cf_lock_comparison comparison = cf_compare_with_lock(work, lock, cf_spec_text_read(work, markdown));
    size_t count = 0;

    for (size_t i = 0; i < comparison.count; i++)
        count += comparison.matches[i].fate != CF_UNIT_SAME;
    return count;
}

TEST(the_example_passes_against_the_lock_beside_it)
{
    assert_status(test_conform(scope, "spec", "check", example), 0);
}

TEST(the_way_a_text_is_saved_changes_nothing)
{
    static const char *const edits[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {"\n", " "},
        {"\n", "  \n\n"},
        {"# The", "\xef\xbb\xbf# The"},
        {"<model>", ""},
        {"../../spec", "https://example.org"},
        {"little-", "little-\n"},
        {"that\n> departs", "\n> that departs"},
        {"`rank >", "`rank\n  >"},
        {"|------:|-------|", "| ---: | :-- |"},
        {"` | ", "`|"},
        {"least 256", "least\xc2\xa0"
                      "256"},
    };
    const cf_spec_lock *const lock = cf_lock_read(scope, example_lock);

    for (size_t i = 0; i < CF_COUNT(edits); i++) {
        const char *const text = cf_file_read_text(scope, edited_example(scope, edits[i][0], edits[i][1]));

        if (differences(scope, lock, text) != 0)
            test_fail("edit %zu counts as a change", i);
    }
}

TEST(any_wrapping_changes_nothing)
{
    const cf_spec_lock *const lock = cf_lock_read(scope, example_lock);
    cf_random random = {1};

    for (int round = 0; round < 50; round++) {
        char *const text = cf_file_read_text(scope, example);

        for (char *at = text; *at; at++)
            if (isspace((unsigned char)*at) && !isspace((unsigned char)at[1]) &&
                !isspace((unsigned char)at[-1]))
                *at = cf_random_below(&random, 4) ? ' ' : '\n';
        assert_int_equal(differences(scope, lock, text), 0);
    }
}

TEST(a_slip_in_any_word_touches_just_one_unit)
{
    const cf_spec_lock *const lock = cf_lock_read(scope, example_lock);
    const char *const original = cf_file_read_text(scope, example);
    const cf_spec_text *const text = cf_spec_text_read(scope, original);

    for (size_t i = 1; i < text->count; i++) {
        const cf_span word = text->words[i].source;
        const int before = (int)(word.data - text->words[0].source.data);
        const char *const after = original + before + word.size;

        assert_int_not_equal(differences(scope, lock, cf_sprintf(scope, "%.*s%s", before, original, after)),
                             0);
        if (isalpha(word.data[0]) && !text->words[i].starts_unit)
            assert_int_equal(
                differences(scope, lock, cf_sprintf(scope, "%.*sX%s", before, original, original + before)),
                1);
    }
}

TEST(reports_each_kind_of_edit)
{
    static const struct {
        const char *old, *new, *kind;
        size_t line;
        const char *remark, *remark_with_base;
    } edits[] = {
        {"MUST", "SHOULD", "changed", 17, "MUST became SHOULD", "MUST became SHOULD"},
        {"SHOULD NOT", "SHOULD", "changed", 33, "SHOULD NOT became SHOULD", "SHOULD NOT became SHOULD"},
        {"256", "512", "changed", 17, "a number changed, and is now 512", "a number changed: 256 became 512"},
        {"`rank > 4`", "`rank 4`", "changed", 29, NULL, NULL},
        {"Pebbles are", "No Pebbles are", "changed", 33, NULL, NULL},
        {"count     : u32", "count : u32 (at most 9)", "changed", 14, "a number was added: 9",
         "a number was added: 9"},
        {"Pebbles are", "Names MAY repeat. Pebbles are", "added", 33, "MAY was added", "MAY was added"},
        {"- its blob ends past the file; or\n", "", "removed", 30, NULL, NULL},
    };

    for (size_t i = 0; i < 2 * CF_COUNT(edits); i++) {
        const bool has_base = i % 2;
        const char *const path = edited_example(scope, edits[i / 2].old, edits[i / 2].new);
        const char *const remark = has_base ? edits[i / 2].remark_with_base : edits[i / 2].remark;
        const cf_gate_report report =
            cf_gate_check(scope, test_suite(), path, has_base ? example : NULL, example_lock);

        assert_int_equal(report.finding_count, 1);
        assert_string_equal(report.findings->kind, edits[i / 2].kind);
        assert_int_equal(report.findings->line, edits[i / 2].line);
        assert_int_equal(report.findings->remark_count, remark != NULL);
        if (remark)
            assert_string_equal(report.findings->remarks[0], remark);
    }
}

TEST(a_sentence_that_moves_keeps_its_clauses)
{
    const char *const rule = "The page size MUST be a power of two, and at least 256. ";
    const char *const text =
        cf_sprintf(scope, "%s%s", replaced(scope, cf_file_read_text(scope, example), rule, ""), rule);
    const cf_gate_report report =
        cf_gate_check(scope, test_suite(), test_write_text(scope, "a.md", text), NULL, example_lock);

    assert_int_equal(report.finding_count, 1);
    assert_string_equal(report.findings->kind, "moved");
    assert_int_not_equal(report.findings->clause_count, 0);
}

TEST(prints_both_texts_the_clauses_and_annotations)
{
    const char *const path = edited_example(scope, "MUST be", "SHOULD, 100%, be");
    const test_result text =
        test_conform(scope, "spec", "check", path, "--base", example, "--lock", example_lock);
    const test_result github = test_conform(scope, "spec", "check", path, "--lock", example_lock, "--github");
    const test_result json = test_conform(scope, "spec", "check", path, "--lock", example_lock, "--json");

    assert_prints(text, 1, "spec.md:17: changed in §1: MUST became SHOULD");
    assert_contains(text.out, "  - The page size MUST be a power");
    assert_contains(text.out, "  + The page size SHOULD, 100%, be a power");
    assert_contains(text.out, "clause p64.header.page-size");
    assert_contains(github.out, "spec.md,line=17,endLine=17,title=changed in §1%3A MUST became SHOULD");
    assert_contains(github.out, "100%25, be a power of two, and at least 256.%0A");
    assert_int_equal(cJSON_GetArraySize(test_printed(scope, json, "findings")), 1);
}

TEST(a_new_lock_fails_until_it_is_classified)
{
    const char *const path = test_write_text(scope, "new.md", "Sizes MUST be even. Sizes vary.\n");
    const char *const lock = cf_sprintf(scope, "%s.lock", path);

    assert_status(test_conform(scope, "spec", "check", path), 2);
    assert_status(test_conform(scope, "spec", "accept", path), 0);
    assert_null(strstr(cf_file_read_text(scope, lock), "even"));
    assert_int_equal(cf_gate_check(scope, test_suite(), path, NULL, NULL).finding_count, 2);
    assert_contains(test_conform(scope, "spec", "accept", path, "--as", "file.formt").err,
                    "did you mean file.format");

    const cf_gate_report report =
        cf_gate_accept(scope, test_suite(), path, NULL, (cf_acceptance){.meaning = "informative"});
    assert_int_equal(report.finding_count, 1);
    assert_contains(report.findings->remarks[0], "needs a reason");

    cf_file_write(
        scope, lock,
        cf_span_of(replaced(scope, cf_file_read_text(scope, lock), "= informative", "= informative: why")));
    assert_status(test_conform(scope, "spec", "check", path), 0);
}

TEST(a_missing_spec_or_a_broken_lock_gives_no_verdict)
{
    const test_result broken = test_conform(scope, "spec", "check", example, "--lock",
                                            test_write_text(scope, "a.lock", "\n1 2 = x\n"));

    assert_status(test_conform(scope, "spec", "check", "no/such.md"), 2);
    assert_complains(broken, 2, "a.lock:2");
}

TEST(every_unit_of_the_built_in_locks_is_classified)
{
    for (cf_spec_lock **lock = cf_locks_built_in(scope); *lock; lock++)
        for (size_t i = 0; i < (*lock)->count; i++)
            if (cf_unit_fault(scope, &(*lock)->units[i]))
                test_fail("%s.lock:%zu: %s", (*lock)->edition, (*lock)->units[i].line,
                          cf_unit_fault(scope, &(*lock)->units[i]));
}

TEST(the_present_texts_pass_and_earlier_ones_fail)
{
    static const char *const texts[][2] = {{"p64-0.2.md", "p64"},
                                           {"cmf-v2.ru.md", "cmf-ru"},
                                           {"cmf-v2.ru.one-line.md", "cmf-ru"},
                                           {"cmf-v2.en.md", "cmf-en"},
                                           {"gguf.md", "gguf"}};
    size_t count;
    char **const earlier = cf_folder_list(scope, test_shared_path(scope, "specs/history"), &count);

    for (size_t i = 0; i < CF_COUNT(texts); i++) {
        const char *const path = test_shared_path(scope, cf_sprintf(scope, "specs/%s", texts[i][0]));
        const cf_gate_report report = cf_gate_check(scope, test_suite(), path, NULL, NULL);

        assert_string_equal(report.lock->edition, texts[i][1]);
        assert_int_equal(report.finding_count, 0);
    }
    for (size_t i = 0; i < count; i++) {
        const cf_gate_report report = cf_gate_check(scope, test_suite(), earlier[i], NULL, NULL);

        assert_string_equal(report.lock->edition, "cmf-en");
        assert_int_not_equal(report.finding_count, 0);
    }
}
