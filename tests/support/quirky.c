#include "tests/support/quirky.h"

#include "base/file.h"
#include "base/text.h"

#include <signal.h>

size_t quirky_require_all_ended(cf_scope *scope, const char *log)
{
    size_t count = 0;
    char **const lines =
        cf_split(scope, cf_path_exists(log) ? cf_file_read_text(scope, log) : "", "\n", &count);
    uint64_t pid;

    for (size_t i = 0; i < count; i++)
        if (!cf_parse_uint(lines[i], &pid) || kill((pid_t)pid, 0) == 0)
            test_fail("process %s is still there", lines[i]);
    return count;
}

quirky_run quirky_run_with(cf_scope *scope, const char *quirk, const char *options, ...)
{
    const char *const temporary = cf_folder_temporary(scope);
    const char *const log = test_fresh_path(scope, "log");
    const char *const line =
        cf_sprintf(scope, "env TMPDIR=%s %s run --json --no-keep %s -- %s %s %s", temporary,
                   test_conform_path(), CF_FORMATTED(scope, options), QUIRKY, quirk, log);
    const test_result ended = test_run_line(scope, line);
    size_t left;

    cf_folder_list(scope, temporary, &left);
    assert_int_equal(left, 0);
    return (quirky_run){ended, *ended.out ? test_parse_json(scope, ended.out) : NULL,
                        quirky_require_all_ended(scope, log)};
}

const cJSON *quirky_case(const cJSON *report, const char *id)
{
    const cJSON *const entry = cf_json_find(cf_json_get(report, "cases"), "id", id);

    if (!entry)
        test_fail("the report lacks %s", id);
    return entry;
}

uint64_t quirky_count(const cJSON *report, const char *what)
{
    return cf_json_uint(cf_json_get(report, "summary"), what, UINT64_MAX);
}
