/* Runs the suite against tests/conformance/programs/quirky.c. */
#ifndef CF_TESTS_SUPPORT_QUIRKY_H
#define CF_TESTS_SUPPORT_QUIRKY_H

#include "tests/support/cases.h"

#define QUIRKY (CF_BUILD_DIR "/quirky")

typedef struct {
    test_result ended;
    const cJSON *report; /* NULL if none was printed */
    size_t process_count;
} quirky_run;

/* conform run --json --no-keep OPTIONS -- quirky QUIRK; the options are cut at spaces.
 * Fails the test if any process or temporary file is left. */
quirky_run quirky_run_with(cf_scope *scope, const char *quirk, const char *options, ...) CF_PRINTF(3);
/* Fails the test if a process in quirky's log is still there. Gives how many it lists. */
size_t quirky_require_all_ended(cf_scope *scope, const char *log);

/* Fails the test if the report lacks the case. */
const cJSON *quirky_case(const cJSON *report, const char *id);
uint64_t quirky_count(const cJSON *report, const char *what);
#define assert_outcome(run, id, outcome)                                                                     \
    assert_string_equal(cf_json_text(quirky_case((run).report, id), "outcome"), outcome)

/* Runs as quirky_run_with does, and holds conform to this exit status. */
#define assert_run_exits(scope, status, ...) assert_status(quirky_run_with(scope, __VA_ARGS__).ended, status)
/* Runs one case in adapter mode, and holds it to this outcome. */
#define assert_quirk_gives(scope, quirk, id, outcome)                                                        \
    assert_outcome(quirky_run_with(scope, quirk, "--adapter --only %s", id), id, outcome)

/* Cases that a reader must reject: under open and with an error class, and only under verify. */
#define BAD_MAGIC "cmf/envelope.magic/bit/0/1"
#define BAD_HASH "cmf/hash.directory/header-unhashed"

#endif
