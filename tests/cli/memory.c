/* Whichever allocation fails, a command ends with status 2, and frees all that it took. */
#include "base/file.h"
#include "base/text.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

#include <stdlib.h>

#define assert_survives(scope, status, ...)                                                                  \
    survives(scope, status, (const char *[12]){NULL, NULL, __VA_ARGS__})

static void survives(cf_scope *scope, int status, const char **argv)
{
    argv[0] = CF_BUILD_DIR "/starved";
    argv[1] = getenv("CONFORM_EVERY_BYTE") ? "1" : "59";

    const test_result result = test_run(scope, argv);
    assert_contains(cf_sprintf(scope, "%s: %s", argv[2], result.out),
                    cf_sprintf(scope, "unhindered, the status is %d", status));
}

TEST(reading_commands)
{
    const char *const cmf = test_case(scope, "cmf/full")->file;
    const char *const p64 = test_case(scope, "p64/packed")->file;
    const char *const out = test_fresh_path(scope, "out");

    assert_survives(scope, 0, "check", "--json", cmf);
    assert_survives(scope, 0, "check", p64);
    assert_survives(scope, 1, "check",
                    test_write_file(scope, "cut.cmf", cf_slice(cf_file_map(scope, cmf), 0, 9000)));
    assert_survives(scope, 0, "show", "--json", "--html", out, cmf);
    assert_survives(scope, 0, "dump", cmf, "lm_head.weight", "-o", out);
    assert_survives(scope, 0, "forward", cmf, "--prompt", "abcd");
    assert_survives(scope, 0, "diff", cmf, cmf);
}

TEST(writing_commands)
{
    const char *const cmf = test_case(scope, "cmf/full")->file;
    const char *const out = test_fresh_path(scope, "out.cmf");

    assert_survives(scope, 0, "convert", cmf, "--dtype", "q8_row", "-o", out);
    assert_survives(scope, 0, "edit", "compact", cmf, "-o", out);
}
