/* The spec splitter: any text matches its own lock, and a comparison with another covers each word once. */
#include "base/text.h"
#include "conformance/gate/compare.h"
#include "fuzz/target.h"

static const cf_spec_text *text_of(cf_scope *scope, cf_span bytes)
{
    return cf_spec_text_read(scope,
                             cf_sprintf(scope, "%.*s", (int)cf_utf8_prefix(bytes), (const char *)bytes.data));
}

static cf_lock_comparison compare(cf_scope *scope, const cf_spec_lock *lock, const cf_spec_text *text)
{
    const cf_lock_comparison comparison = cf_compare_with_lock(scope, lock, text);
    size_t next = 0;

    for (size_t i = 0; i < comparison.count; i++) {
        FUZZ_ASSERT(comparison.matches[i].passage.first == next);
        next += comparison.matches[i].passage.count;
        cf_passage_text(scope, text, comparison.matches[i].passage);
    }
    FUZZ_ASSERT(next == text->count);
    return comparison;
}

static const cf_spec_lock *lock_of(cf_scope *scope, const cf_spec_text *text)
{
    const cf_lock_comparison units = compare(scope, &(cf_spec_lock){0}, text);
    cf_spec_lock lock = {0};

    for (size_t i = 0; i < units.count; i++)
        *CF_PUSH(scope, lock.units, lock.count) =
            (cf_locked_unit){text->words[units.matches[i].passage.first].section, units.matches[i].print,
                             .meaning = "informative"};
    return cf_lock_parse(scope, "input", NULL, cf_lock_print(scope, &lock));
}

static void run(cf_scope *scope, cf_span input)
{
    const cf_spec_text *const text = text_of(scope, cf_slice(input, 0, input.size / 2));
    const cf_spec_lock *const lock = lock_of(scope, text);
    const cf_lock_comparison same = compare(scope, lock, text);

    for (size_t i = 0; i < same.count; i++)
        FUZZ_ASSERT(same.matches[i].fate == CF_UNIT_SAME);
    compare(scope, lock, text_of(scope, cf_slice(input, input.size / 4, input.size - input.size / 4)));
}

const fuzz_target fuzz_target_spec = {"spec", .run = run, .mutate = fuzz_mutate_bytes};
