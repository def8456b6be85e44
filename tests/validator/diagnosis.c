/* What happens to files in the field, done to files of both formats. */
#include "base/text.h"
#include "conformance/formats/repair.h"
#include "tests/support/plain_file.h"
#include "tests/support/test.h"
#include "validator/check.h"

/* In both formats, tensor i lies at START + i * TENSOR. */
enum { TENSORS = 12, ROWS = 64, TENSOR = ROWS * 1024, START = 4096, SIZE = START + TENSORS * TENSOR };

static cf_verdict check(cf_scope *scope, cf_span bytes)
{
    return cf_check_bytes(scope, "model", bytes, &(cf_check_options){.ops = &test_fast_ops});
}

static cf_verdict assert_diagnosis(cf_scope *scope, cf_span bytes, const char *kind, const char *words)
{
    const cf_verdict verdict = check(scope, bytes);

    assert_int_equal(verdict.diagnosis_count, 1);

    const cf_diagnosis *const d = &verdict.diagnoses[0];
    const char *const said = cf_sprintf(scope, "[%s] %s %s", d->kind, d->cause, d->remedy);
    assert_contains(said, cf_sprintf(scope, "[%s]", kind));
    assert_contains(said, words);
    assert_int_equal(verdict.has_passed, d->blame == CF_BLAME_NOTHING);
    return verdict;
}

/* The first `keep` bytes, then `fill_count` bytes of `fill`, then the file from `resume` to `stop`. */
static const struct {
    size_t keep, fill_count;
    int fill;
    size_t resume, stop;
    const char *kind, *words;
} splices[] = {
    {0, 0, 0, 0, 0, "empty", "empty"},
    {3, 0, 0, 0, 0, "cut-short", "after 3 bytes"},
    {40, 0, 0, 0, 0, "cut-short", "has 40 bytes and needs more than"},
    {300, 0, 0, 0, 0, "cut-short", "every tensor"},
    {START + 9 * TENSOR + 5, 0, 0, 0, 0, "cut-short",
     "has 593925 bytes and needs 790528. Lost: 3 of 12 tensors"},
    {SIZE - 1, 0, 0, 0, 0, "cut-short", "from byte 790527"},
    {START, 600, 0xa5, START + 600, SIZE - 100000, "cut-short", "damaged too: download again from byte 4096"},
    {START + TENSOR + 100, 2 * TENSOR, 0, START + 3 * TENSOR + 100, SIZE, "zeroed",
     "3 of 12 tensors (t1, t2, t3); 9 are intact"},
    {START + TENSOR + 512, 512, 0, START + TENSOR + 1024, SIZE, "zeroed",
     "Download bytes 69632-135167 again"},
    {300000, SIZE - 300000, 0, 0, 0, "zeroed", "stopped early"},
    {200, 2000, 0, 2200, SIZE, "zeroed", "are all zero"},
    {0, SIZE, 0, 0, 0, "never-written", "790528"},
    {0, START, 0, START, SIZE, "unfinished-write", "unfinished write"},
    {200000, 0, 0, 0, SIZE, "joined", "begins at byte 200000, and the file is 200000 bytes too long"},
    {200000, 0, 0, 0, 300000, "joined", "tail -c +200001"},
    {20, 0, 0, 0, SIZE, "joined", "begins at byte 20"},
    {SIZE, 0, 0, 0, SIZE, "joined", "head -c 790528"},
    {SIZE, 5000, 0, 0, 0, "padded", "5000 surplus bytes follow the model's end, all zero"},
    {SIZE, 5000, 1, 0, 0, "padded", "written over a longer file"},
    {200000, 0, 0, 199000, SIZE, "shifted", "1000 bytes were put into"},
    {200000, 0, 0, 204096, SIZE, "shifted", "4096 bytes were lost from"},
    {0, 17, 'x', 0, SIZE, "prefixed", "tail -c +18"},
    {0, 0, 0, 100000, SIZE, "unknown", "later part"},
    {0, 2, 'x', 2, SIZE, "damaged", "magic is damaged"},
    {4, 1, 0xee, 5, SIZE, "damaged", "no writer uses version 238"},
    {4, 1, 5, 5, SIZE, "newer", "version 5"},
    {4, 1, 1, 5, SIZE, "old-version", "version 1"},
    {200, 1, 0x7e, 201, SIZE, "damaged", "description is corrupt"},
    {START + 5 * TENSOR, 1, 0x5a, START + 5 * TENSOR + 1, SIZE, "damaged",
     "1 of 12 tensors (t5); 11 are intact"},
    {START + 9 * TENSOR, 3 * TENSOR, 0x3c, 0, 0, "overwritten", "From about byte 593920"},
    {START, SIZE - START, 0x3c, 0, 0, "all-checksums", "No tensor matches"},
};

TEST(splices_are_named)
{
    for (cf_format format = CF_P64; format <= CF_CMF; format++) {
        cf_buffer sound = test_plain_file(scope, format, TENSORS, ROWS);

        assert_int_equal(sound.size, SIZE);
        assert_int_equal(check(scope, cf_buffer_span(&sound)).diagnosis_count, 0);
        for (size_t i = 0; i < CF_COUNT(splices); i++) {
            cf_buffer file = {.scope = cf_scope_new(scope)};

            cf_buffer_append(&file, (cf_span){sound.data, splices[i].keep});
            memset(cf_buffer_extend(&file, splices[i].fill_count), splices[i].fill, splices[i].fill_count);
            cf_buffer_append(&file,
                             (cf_span){sound.data + splices[i].resume, splices[i].stop - splices[i].resume});
            assert_diagnosis(file.scope, cf_buffer_span(&file), splices[i].kind, splices[i].words);
            cf_scope_free(file.scope);
        }
    }
}

TEST(a_header_inside_a_sound_tensor_is_no_sign_of_a_join)
{
    for (cf_format format = CF_P64; format <= CF_CMF; format++) {
        cf_buffer file = test_plain_file(scope, format, TENSORS, ROWS);

        memcpy(file.data + START + TENSOR + 64, file.data, 8);
        cf_repair_checksums(&test_fast_ops, format, file.data, file.size);
        file.data[START + 5 * (size_t)TENSOR] ^= 1;
        assert_diagnosis(scope, cf_buffer_span(&file), "damaged", "1 of 12 tensors (t5)");
    }
}

static cf_span replaced(cf_scope *scope, cf_span bytes, const char *from, const char *to)
{
    cf_buffer out = {.scope = scope};

    cf_buffer_append_replaced(&out, bytes, cf_span_of(from), cf_span_of(to));
    return cf_buffer_span(&out);
}

static cf_span as_latin1_in_utf8(cf_scope *scope, cf_span bytes)
{
    cf_buffer out = {.scope = scope};

    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned c = bytes.data[i];
        cf_buffer_append_uint(&out, c < 0x80 ? c : (0xc0 | c >> 6) | (0x80 | (c & 0x3f)) << 8,
                              c < 0x80 ? 1 : 2);
    }
    return cf_buffer_span(&out);
}

TEST(text_mode_damage_is_named)
{
    for (cf_format format = CF_P64; format <= CF_CMF; format++) {
        cf_buffer file = test_plain_file(scope, format, TENSORS, ROWS);
        const cf_span sound = cf_buffer_span(&file);

        assert_diagnosis(scope, replaced(scope, sound, "\n", "\r\n"), "text-mode", "a CR before each LF");
        assert_diagnosis(scope, replaced(scope, sound, "\r\n", "\n"), "text-mode", "CRLF into LF");
        assert_diagnosis(scope, replaced(scope, sound, "\r", ""), "text-mode", "no CR");
        assert_diagnosis(scope, as_latin1_in_utf8(scope, sound), "text-mode", "UTF-8");
    }
}

TEST(other_files_are_named)
{
    static const char *const files[][3] = {
        {"version https://git-lfs.github.com/spec/v1\r\noid sha256:00\r\nsize 2147483648\r\n", "lfs-pointer",
         "2147483648 bytes (2.0 GiB)"},
        {"version https://git-lfs.github.com/spec/v1\n", "lfs-pointer", "git lfs pull"},
        {"\xef\xbb\xbf\n <!DOCTYPE html><TITLE>Sign in</TITLE>", "web-page",
         "HTML web page titled \"Sign in\""},
        {"<?xml version=\"1.0\"?><Error/>", "web-page", "XML"},
        {"{\"error\":\"gated\"}", "text", "JSON text"},
        {"Entry not found\nmore", "text", "\"Entry not found\""},
        {"GGUF\3", "cut-short", "5 bytes"},
        {"Q42W", "other-format", "old Q42W"},
        {"\x1f\x8b\x08", "archive", "gzip"},
        {"Q01GAQIAAAA", "re-encoded", "base64"},
        {"../../blobs/0123", "flattened-link", "cp -L"},
    };

    for (size_t i = 0; i < CF_COUNT(files); i++)
        assert_diagnosis(scope, cf_span_of(files[i][0]), files[i][1], files[i][2]);
    assert_diagnosis(scope, (cf_span){(const uint8_t *)"\2\0\0\0\0\0\0\0{}", 10}, "other-format",
                     "safetensors");
    assert_diagnosis(scope, (cf_span){(const uint8_t *)"Q42", 4}, "other-format", "semantic volume");
}

/* One field changed as a writer would change it, with every checksum made good. */
static const struct {
    cf_format format;
    size_t at, width;
    uint64_t value;
    const char *kind;
    cf_answer intact, conforming, values;
} miswritings[] = {
    {CF_P64, 4, 2, 0x0400, "byte-order", CF_NOT_CHECKED, CF_NO, CF_NOT_CHECKED},
    {CF_CMF, 4, 4, 0x02000000, "byte-order", CF_NOT_CHECKED, CF_NO, CF_NOT_CHECKED},
    {CF_P64, 4, 2, 3, "old-version", CF_YES, CF_NO, CF_NOT_CHECKED},
    {CF_P64, 6, 2, 0x103, "newer", CF_YES, CF_NEWER, CF_NOT_CHECKED},
    {CF_CMF, 12, 4, 0x10001, "newer", CF_YES, CF_NEWER, CF_NOT_CHECKED},
    {CF_P64, 128 + 12, 4, 5, "miswritten", CF_YES, CF_NO, CF_NOT_CHECKED},
    {CF_P64, 128 + 36, 4, 1 << 30, "miswritten", CF_DOUBTFUL, CF_NO, CF_NOT_CHECKED},
    {CF_P64, START - 1, 1, 1, "damaged-or-miswritten", CF_YES, CF_NO, CF_NOT_CHECKED},
    {CF_CMF, 0x38, 8, SIZE, "damaged-or-miswritten", CF_DOUBTFUL, CF_NO, CF_NOT_CHECKED},
    {CF_CMF, 0x38, 8, UINT64_MAX, "damaged-or-miswritten", CF_DOUBTFUL, CF_NO, CF_NOT_CHECKED},
    {CF_P64, START + 8, 4, 0x7fc00000, "bad-values", CF_YES, CF_YES, CF_NO},
    {CF_CMF, START + 8, 4, 0x7f800000, "bad-values", CF_YES, CF_YES, CF_NO},
};

TEST(a_writers_fault_is_not_blamed_on_the_download)
{
    for (size_t i = 0; i < CF_COUNT(miswritings); i++) {
        cf_buffer file = test_plain_file(scope, miswritings[i].format, TENSORS, ROWS);

        memcpy(file.data + miswritings[i].at, &miswritings[i].value, miswritings[i].width);
        cf_repair_checksums(&test_fast_ops, miswritings[i].format, file.data, file.size);

        const cf_verdict verdict = assert_diagnosis(scope, cf_buffer_span(&file), miswritings[i].kind, "");
        assert_int_equal(verdict.answers[CF_ASK_INTACT], miswritings[i].intact);
        assert_int_equal(verdict.answers[CF_ASK_CONFORMING], miswritings[i].conforming);
        assert_int_equal(verdict.answers[CF_ASK_VALUES_SANE], miswritings[i].values);
    }
}
