/* Whichever allocation fails, a command ends with status 2, and frees all that it took. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/suite/case.h"
#include "tests/support/test.h"

#include <stdlib.h>

static const char *case_file(cf_scope *scope, const cf_suite *suite, const char *id)
{
    return cf_trial_build(scope, cf_suite_find(suite, id), cf_folder_temporary(scope))->file;
}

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
    const cf_suite *const suite = cf_suite_load(scope);
    const char *const cmf = case_file(scope, suite, "cmf/full"), *const p64 =
                                                                     case_file(scope, suite, "p64/packed");
    const char *const out = cf_sprintf(scope, "%s/out", cf_folder_temporary(scope));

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
    const char *const cmf = case_file(scope, cf_suite_load(scope), "cmf/full");
    const char *const out = cf_sprintf(scope, "%s/out.cmf", cf_folder_temporary(scope));

    assert_survives(scope, 0, "convert", cmf, "--dtype", "q8_row", "-o", out);
    assert_survives(scope, 0, "edit", "compact", cmf, "-o", out);
}
