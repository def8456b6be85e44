#include "base/file.h"
#include "base/guard.h"
#include "base/output.h"
#include "base/text.h"
#include "tests/support/test.h"

#include <unistd.h>

static void write_then_fail(cf_scope *scope, void *path)
{
    cf_output_append(cf_output_file(scope, path), cf_span_of("half of the new"));
    cf_fail(CF_IO, "stopped");
}

TEST(an_unfinished_output_leaves_the_old_file_and_nothing_else)
{
    char *const path = test_write_text(scope, "model", "old");

    assert_job_fails(write_then_fail, path, CF_IO, "stopped");
    assert_string_equal(cf_file_read_text(scope, path), "old");
    assert_string_equal(test_program(scope, "ls", "-A", cf_path_folder(scope, path)).out, "model\n");
}

TEST(an_output_never_replaces_an_input_under_any_name)
{
    const char *const path = test_write_text(scope, "model", "old");
    char *const other_name = cf_sprintf(scope, "%s.link", path);

    cf_guard_begin(scope);
    assert_int_equal(symlink(path, other_name), 0);
    cf_file_read_text(scope, path);
    assert_job_fails(write_then_fail, other_name, CF_USAGE, "input");
    cf_guard_release(path);
    cf_file_write(scope, other_name, cf_span_of("new"));
    assert_string_equal(cf_file_read_text(scope, path), "new");
}

static void read_while_writing(cf_scope *scope, void *path)
{
    cf_guard_begin(scope);

    cf_output *const out = cf_output_file(scope, path);
    cf_file_read_text(scope, path);
    cf_output_commit(out);
}

TEST(nor_one_that_is_read_after_the_output_was_begun)
{
    char *const path = test_write_text(scope, "rules", "old");

    assert_job_fails(read_while_writing, path, CF_USAGE, "input");
    assert_string_equal(cf_file_read_text(scope, path), "old");
}

static void read_text(cf_scope *scope, void *path)
{
    cf_file_read_text(scope, path);
}

TEST(typed_text_loses_its_bom_and_must_be_utf8)
{
    assert_string_equal(cf_file_read_text(scope, test_write_text(scope, "a", "\xef\xbb\xbfx")), "x");
    assert_job_fails(read_text, test_write_file(scope, "a", (cf_span){(const uint8_t *)"\xff\xfex", 4}),
                     CF_USAGE, "UTF-8");
}
