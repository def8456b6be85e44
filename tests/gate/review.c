/* The gate as a spec's editor meets it: through the command, with a suite of their own. */
#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "tests/support/test.h"

#include <stdlib.h>

#define RANK "p64.tensor.rank"

typedef struct {
    cf_scope *scope;
    const char *spec, *lock, *suite;
} repository;

static repository example(cf_scope *scope)
{
    const char *const spec =
        test_write_file(scope, "spec.md", cf_file_map(scope, "tests/gate/example-spec.md"));
    const repository r = {scope, spec, cf_sprintf(scope, "%s.lock", spec), cf_folder_temporary(scope)};

    cf_file_write(scope, r.lock, cf_span_of(cf_file_read_text(scope, "tests/gate/example-spec.md.lock")));
    cf_file_write(scope, cf_sprintf(scope, "%s/own.txt", r.suite), cf_span_of("# Nothing yet.\n"));
    return r;
}

static void edit(const repository *r, const char *path, const char *old, const char *with)
{
    const char *const text = cf_file_read_text(r->scope, path);

    assert_contains(text, old);
    cf_file_write(r->scope, path, cf_span_of(cf_replace_all(r->scope, text, old, with)));
}

static void set_rank_summary(const repository *r, const char *summary)
{
    cf_file_write(r->scope, cf_sprintf(r->scope, "%s/own.txt", r->suite),
                  cf_span_of(cf_sprintf(r->scope, "clause " RANK "\n  summary: %s\n", summary)));
}

#define ACCEPT(r, ...) test_conform(scope, "spec", "accept", "--suite", (r).suite, __VA_ARGS__)

static void assert_gate(const repository *r, const char *finding)
{
    assert_prints(test_conform(r->scope, "spec", "check", r->spec, "--suite", r->suite), finding != NULL,
                  finding ? finding : "units match");
}

TEST(the_example_in_the_docs_goes_from_red_to_green)
{
    const char *const folder = cf_folder_temporary(scope);
    char *const page = cf_replace_all(scope, cf_file_read_text(scope, "docs/spec-editors.md"), "\\\n", "");
    char *const program = realpath(test_conform_path(), NULL);
    bool is_command = false;
    size_t count;
    size_t failures = 0;

    cf_defer(scope, free, program);
    *strstr(page, "## Checking an edit") = '\0';

    char **const lines = cf_split(scope, page, "\n", &count);
    for (size_t i = 0; i < count; i++) {
        const char *const comment = strstr(lines[i], "# exits 1");

        if (cf_after_prefix(lines[i], "```")) {
            is_command = !is_command;
        } else if (is_command) {
            const test_result result = test_shell(scope, "cd \"$0\" && PATH=$1:$PATH && eval \"$2\"", folder,
                                                  cf_path_folder(scope, program), lines[i]);

            assert_status(result, comment != NULL);
            if (comment)
                assert_contains(result.out,
                                strchr(comment, ':') ? strchr(comment, ':') : "p64.name.no-space");
            failures += comment != NULL;
        }
    }
    assert_int_equal(failures, 4);
}

TEST(a_changed_rule_waits_until_its_own_clause_is_confirmed)
{
    static const char *const edits[][2] = {{"`rank > 4`", "`rank > 8`"},
                                           {"From 1 to 4.", "MAY be from 1 to 4."},
                                           {"- its `rank > 4`;\n", ""},
                                           {"`rank > 4`", "`rank >= 4`"},
                                           {"From 1 to 4.", "Not from 1 to 4."}};

    for (size_t i = 0; i < CF_COUNT(edits); i++) {
        const repository r = example(scope);

        edit(&r, r.spec, edits[i][0], edits[i][1]);
        assert_contains(ACCEPT(r, r.spec).err, "to do: change each unconfirmed clause");
        assert_status(ACCEPT(r, r.spec, "--confirm", "p64.blob.aligned"), 0);
        assert_gate(&r, "--confirm " RANK);
        assert_status(ACCEPT(r, r.spec, "--confirm", "p64.tensor.*"), 2);
        assert_status(ACCEPT(r, r.spec, "--confirm", RANK), 0);
        assert_gate(&r, NULL);
    }
}

TEST(declared_rewording_needs_no_confirmation_unless_a_number_changed)
{
    const repository r = example(scope);

    edit(&r, r.spec, "ends past the file", "ends beyond the file");
    ACCEPT(r, r.spec, "--reworded");
    assert_gate(&r, NULL);
    edit(&r, r.spec, "`rank > 4`", "`rank > 8`");
    ACCEPT(r, r.spec, "--reworded");
    assert_gate(&r, "--confirm " RANK);
}

TEST(an_informative_unit_that_gains_a_must_is_classified_again)
{
    const repository r = example(scope);

    edit(&r, r.spec, "Pebbles are", "Names SHOULD be short. Pebbles are");
    assert_status(ACCEPT(r, r.spec, "--as", "informativee"), 2);
    ACCEPT(r, r.spec, "--as", "informative: advice");
    assert_gate(&r, NULL);
    edit(&r, r.spec, "SHOULD be short", "MUST be short");
    ACCEPT(r, r.spec);
    assert_gate(&r, "unclassified");
}

TEST(a_duty_to_reject_is_never_informative_however_it_is_put)
{
    static const char *const sentences[][2] = {{"Implementations MUST reject it.", "misclassified"},
                                               {"A reader MUST NOT accept it.", "misclassified"},
                                               {"A reader of a writer's file MUST fail.", "misclassified"},
                                               {"`apply` MUST refuse it.", NULL},
                                               {"It MUST also be refused.", "misclassified"},
                                               {"Читатель НЕ ДОЛЖЕН принимать его.", "misclassified"},
                                               {"A reader MUST NOT reject it.", NULL},
                                               {"A writer MUST refuse it.", NULL}};

    for (size_t i = 0; i < CF_COUNT(sentences); i++) {
        const repository r = example(scope);

        edit(&r, r.spec, "Pebbles are", cf_sprintf(scope, "%s Pebbles are", sentences[i][0]));
        ACCEPT(r, r.spec, "--as", "informative: later");
        assert_gate(&r, sentences[i][1]);
    }
}

TEST(one_change_of_a_clause_answers_one_edit_before_or_after_it)
{
    const repository r = example(scope);

    edit(&r, r.spec, "`rank > 4`", "`rank > 5`");
    set_rank_summary(&r, "At most five.");
    ACCEPT(r, r.spec);
    assert_gate(&r, NULL);
    assert_contains(test_conform(scope, "spec", "check", r.spec).out, "give that --suite");
    test_conform(scope, "spec", "accept", r.spec);
    assert_status(test_conform(scope, "spec", "check", r.spec), 1);

    edit(&r, r.spec, "`rank > 5`", "`rank > 6`");
    ACCEPT(r, r.spec);
    assert_gate(&r, "still says \"At most five.\"");
    set_rank_summary(&r, "At most six.");
    assert_gate(&r, NULL);

    edit(&r, r.spec, "`rank > 6`", "`rank > 7`");
    ACCEPT(r, r.spec);
    assert_gate(&r, "still says \"At most six.\"");
}

TEST(a_new_must_cannot_borrow_a_clause_even_by_hand)
{
    const repository r = example(scope);

    edit(&r, r.spec, "Pebbles are", "A reader MUST reject an odd count. Pebbles are");
    ACCEPT(r, r.spec);
    edit(&r, r.lock, "= unclassified", "= p64.name.unique");
    assert_gate(&r, "misclassified");
    edit(&r, r.lock, "= p64.name.unique", "= p64.header.magic");
    assert_gate(&r, "--confirm p64.header.magic");
    ACCEPT(r, r.spec);
    assert_gate(&r, "--confirm p64.header.magic");
}

TEST(a_moved_section_is_one_finding_with_both_places)
{
    const repository r = example(scope);
    const char *const text = cf_file_read_text(scope, r.spec);
    const char *const first = strstr(text, "## 1.");
    const char *const second = strstr(text, "## 2.");

    cf_file_write(scope, r.spec,
                  cf_span_of(cf_sprintf(scope, "%.*s%s\n%.*s", (int)(first - text), text, second,
                                        (int)(second - first), first)));

    const test_result result =
        test_conform(scope, "spec", "check", r.spec, "--base", "tests/gate/example-spec.md");
    assert_contains(result.out, " 1 finding in ");
    assert_contains(result.out, "moved in §1: 6 units, now lines 24 to 33");
    assert_contains(result.out, "before section 2, at line 9");
}

TEST(coverage_marks_each_normative_sentence_in_the_editors_text)
{
    const repository r = example(scope);
    const char *const page = test_fresh_path(scope, "page.html");

    assert_status(test_conform(scope, "coverage", "--spec", r.spec, "--gaps"), 0);
    edit(&r, r.spec, "Pebbles are", "Names MUST be a<b. Pebbles are");

    const test_result result = test_conform(scope, "coverage", "--spec", r.spec, "--gaps", "--html", page);
    const char *const html = cf_file_read_text(scope, page);
    assert_prints(result, 1, "spec.md:33: no clause: it is not in the lock\n  Names MUST be a<b.");
    assert_contains(html, "class=gap>Names MUST be a&");
    assert_contains(html, "class=tested>The page size MUST be a power of two, and at least 256.</mark>");
    assert_contains(html, "Pebbles are small.");
}
