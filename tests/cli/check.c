#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "tests/support/plain_file.h"
#include "tests/support/test.h"

#include <unistd.h>

static char *plain(cf_scope *scope, cf_format format, const char *name, size_t damaged_tensors)
{
    cf_buffer file = test_plain_file(scope, format, 30, 4);

    for (size_t i = 1; i <= damaged_tensors; i++)
        file.data[file.size - 4096 * i] ^= 1;
    return test_write_file(scope, name, cf_buffer_span(&file));
}

static const cJSON *file_entry(cf_scope *scope, test_result result, int index)
{
    return cJSON_GetArrayItem(test_printed(scope, result, "files"), index);
}

TEST(every_sample_passes)
{
    const test_result result = test_conform(scope, "check", "--json", test_shared_path(scope, "samples"));

    assert_status(result, 0);
    assert_non_null(file_entry(scope, result, 40));
}

TEST(a_fault_beats_no_verdict_which_beats_a_pass)
{
    const char *const sound = plain(scope, CF_CMF, "a", 0);
    const char *const damaged = plain(scope, CF_P64, "b", 1);

    assert_status(test_conform(scope, "check", sound), 0);
    assert_status(test_conform(scope, "check", sound, "absent"), 2);
    assert_status(test_conform(scope, "check", "absent", damaged, sound), 1);
    assert_contains(
        cf_json_text(file_entry(scope, test_conform(scope, "check", "--json", sound, "absent"), 1), "error"),
        "No such file");
}

TEST(findings_are_capped_but_every_damaged_tensor_is_listed)
{
    const char *const path = plain(scope, CF_CMF, "m.cmf", 25);
    const cJSON *const entry = file_entry(scope, test_conform(scope, "check", "--json", path), 0);
    const cJSON *const first = cf_json_get(entry, "findings")->child;
    const test_result text = test_conform(scope, "check", path);

    assert_string_equal(cf_json_text(first, "clause"), "cmf.hash.tensor");
    assert_string_equal(cf_json_text(first, "tensor"), "t5");
    assert_int_equal(cf_json_uint(first, "offset", 0), 6 * 4096);
    assert_int_equal(cf_json_uint(first, "count", 0), 25);
    assert_true(cJSON_GetArraySize(cf_json_get(entry, "findings")) < 15);
    assert_int_equal(cJSON_GetArraySize(cf_json_get(entry, "damaged")), 25);
    assert_contains(text.out, "(and 24 more)");
    assert_contains(text.out, "intact: no");
    assert_contains(test_conform(scope, "check", "--verbose", path).out, "t29: bytes 122880-126975");
}

TEST(strict_turns_warnings_into_errors)
{
    cf_buffer file = test_plain_file(scope, CF_CMF, 1, 4);

    cf_store_u64(file.data + 0x60, 4096); /* an offset for an absent section */

    const char *const path = test_write_file(scope, "m.cmf", cf_buffer_span(&file));
    const test_result strict = test_conform(scope, "check", "--strict", "--json", path);
    assert_status(test_conform(scope, "check", path), 0);
    assert_status(strict, 1);
    assert_string_equal(
        cf_json_text(cf_json_get(file_entry(scope, strict, 0), "findings")->child, "severity"), "error");
}

TEST(a_cache_folder_is_read_through_its_links)
{
    const char *const cache = cf_folder_temporary(scope);
    const char *const snapshot = cf_sprintf(scope, "%s/snapshots/rev 1", cache);
    cf_buffer file = test_plain_file(scope, CF_P64, 1, 4);

    cf_folder_make(scope, snapshot);
    cf_folder_make(scope, cf_sprintf(scope, "%s/blobs", cache));
    assert_status(test_conform(scope, "check", cache), 2);
    cf_file_write(scope, cf_sprintf(scope, "%s/blobs/0123", cache), cf_buffer_span(&file));
    cf_file_write(scope, cf_sprintf(scope, "%s/README.md", snapshot), cf_span_of("not a model"));
    assert_int_equal(symlink("../../blobs/0123", cf_sprintf(scope, "%s/модель.bin", snapshot)), 0);

    const test_result result = test_conform(scope, "check", "--json", cache);
    assert_status(result, 0);
    assert_contains(cf_json_text(file_entry(scope, result, 0), "path"), "rev 1/модель.bin");
    assert_null(file_entry(scope, result, 1));
    cf_file_write(scope, cf_sprintf(scope, "%s/other.CMF", snapshot), cf_span_of("<html>"));
    assert_status(test_conform(scope, "check", cache), 1);
}

TEST(a_pipe_gets_a_message_and_no_wait)
{
    const char *const path = test_fresh_path(scope, "pipe");

    assert_int_equal(mkfifo(path, 0600), 0);

    assert_complains(test_conform(scope, "check", path), 2, "pipe");
}

TEST(names_stay_text)
{
    cf_buffer file = test_plain_file(scope, CF_CMF, 12, 4);
    uint8_t *const pool = memmem(file.data, file.size, "t10t11", 6);

    memcpy(pool, (const uint8_t[]){'\033', '[', '\xff', '<', 'b', '>'}, 6);

    const char *const path = test_write_file(scope, "<i>\033]0;\xfe.cmf", cf_buffer_span(&file));
    const char *const page = test_fresh_path(scope, "map.html");
    const test_result results[] = {test_conform(scope, "check", "--verbose", path),
                                   test_conform(scope, "show", path),
                                   test_conform(scope, "check", "--json", path),
                                   test_conform(scope, "show", "--json", "--html", page, path)};

    for (size_t i = 0; i < CF_COUNT(results); i++) {
        assert_status(results[i], 1);
        assert_false(strpbrk(results[i].out, "\033\xff\xfe") || strpbrk(results[i].err, "\033\xff\xfe"));
    }
    test_parse_json(scope, results[3].out);
    assert_contains(cf_file_read_text(scope, page), "&#60;b&#62;");
    assert_null(strstr(cf_file_read_text(scope, page), "<i>"));
}

TEST(show_marks_damage_and_plots_values)
{
    const char *const path = plain(scope, CF_P64, "m.p64", 1);
    const char *const page = cf_sprintf(scope, "%s.html", path);
    const test_result shown = test_conform(scope, "show", path);

    assert_prints(shown, 1, "==XXX]");
    assert_contains(shown.out, "t29  (damaged)");
    assert_status(test_conform(scope, "show", "--quick", path), 0);
    assert_status(test_conform(scope, "show", "--html", page, path), 1);
    assert_contains(cf_file_read_text(scope, page), "-0.333 to 0.333");
    assert_int_equal(truncate(path, 65536), 0);
    assert_contains(test_conform(scope, "show", path).out, "???]");
}

TEST(mistyped_words_get_the_nearest_match)
{
    const struct {
        test_result result;
        const char *hint;
    } slips[] = {{test_conform(scope, "chek"), "did you mean check?"},
                 {test_conform(scope, "spec", "acept"), "did you mean spec accept?"},
                 {test_conform(scope, "check", "--strct", "x"), "did you mean --strict?"},
                 {test_conform(scope, "check", "--threads=0", "x"), "from 1 to"},
                 {test_conform(scope, "check", "--engine", "slow", "x"), "fast or reference"},
                 {test_conform(scope, "check", "x", "--source"), "needs a value"},
                 {test_conform(scope, "check"), "usage: conform check FILE..."},
                 {test_conform(scope, "explain", "cmf.mask.tailbits"), "did you mean cmf.mask.tail-bits?"}};

    for (size_t i = 0; i < CF_COUNT(slips); i++)
        assert_complains(slips[i].result, 2, slips[i].hint);
    assert_contains(test_conform(scope, "help", "check").out, "Examples:");
}

TEST(explain_gives_the_ruling_behind_a_clause)
{
    const test_result result = test_conform(scope, "explain", "p64.blob.packed");

    assert_prints(result, 0, "§7.4");
    assert_contains(result.out, "Ruling R6");
}
