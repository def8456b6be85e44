/* Every truncation and every single-byte change of a small file of each kind ends in a verdict.
 * `make test` tries a sample of the offsets; `make every-byte` tries them all, under sanitizers. */
#include "base/file.h"
#include "conformance/suite/case.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"
#include "validator/check.h"

#include <stdlib.h>

enum { FIXED_FIELDS = 128, SAMPLED_STRIDE = 101 };

typedef struct {
    cf_span bytes;
    bool has_passed;
} attempt;

static void check_copy(cf_scope *scope, void *arg)
{
    attempt *const a = arg;
    uint8_t *const exact = CF_NEW(scope, uint8_t, a->bytes.size); /* so that sanitizers see an overrun */

    memcpy(exact, a->bytes.data, a->bytes.size);
    a->has_passed = cf_check_bytes(scope, "model", (cf_span){exact, a->bytes.size},
                                   &(cf_check_options){.ops = &test_fast_ops})
                        .has_passed;
}

static bool passes(cf_span bytes)
{
    attempt a = {.bytes = bytes};
    cf_error error;

    if (cf_try(&error, check_copy, &a) != CF_OK)
        test_fail("no verdict: %s", error.message);
    return a.has_passed;
}

/* Marks the bytes that a checksum covers, and gives the end of the last. */
static uint64_t mark_covered(const cf_container *file, bool *is_covered)
{
    uint64_t end = file->bytes.size;

    for (const cf_section *s = file->sections; s < file->sections + file->section_count; s++)
        if (strcmp(s->name, "envelope") != 0 && strcmp(s->name, "data") != 0)
            memset(is_covered + s->range.offset, true, s->range.size);
    for (size_t i = 0; i < file->tensors.count; i++)
        memset(is_covered + file->tensors.items[i].offset, true, file->tensors.items[i].payload.size);
    while (!is_covered[end - 1])
        end--;
    return end;
}

static void try_every_byte(cf_scope *scope, const char *id)
{
    const char *const path = test_case(scope, id)->file;
    const cf_container *const file =
        cf_container_load_bytes(scope, &test_fast_ops, cf_file_map(scope, path), CF_DEPTH_VERIFY);
    const size_t size = file->bytes.size;
    uint8_t *const bytes = memcpy(CF_NEW(scope, uint8_t, size), file->bytes.data, size);
    bool *const is_covered = CF_NEW(scope, bool, size);
    const uint64_t needed = mark_covered(file, is_covered);
    const bool is_thorough = getenv("CONFORM_EVERY_BYTE");

    for (size_t at = 0; at < size; at += is_thorough || at < FIXED_FIELDS ? 1 : SAMPLED_STRIDE) {
        if (passes((cf_span){bytes, at}) != (at >= needed))
            test_fail("%s: the wrong verdict when cut to %zu bytes", id, at);
        /* Past the fixed fields a checksum fails whatever the value, so one change to each byte does. */
        for (unsigned n = 0; n < (is_thorough && at < FIXED_FIELDS ? 255 : 1); n++) {
            bytes[at] ^= (uint8_t)(1 + (n + 37 * at) % 255);
            if (passes((cf_span){bytes, size}) && is_covered[at])
                test_fail("%s: changing byte %zu to %u went unseen", id, at, bytes[at]);
            bytes[at] = file->bytes.data[at];
        }
    }
}

TEST(files_of_each_kind)
{
    static const char *const kinds[] = {"p64/small", "p64/packed",  "p64/raw",      "cmf/full",
                                        "cmf/moe",   "cmf/skilled", "cmf/defragged"};

    for (size_t i = 0; i < CF_COUNT(kinds); i++)
        try_every_byte(scope, kinds[i]);
}
