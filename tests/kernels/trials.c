#include "tests/support/test.h"
#include "tests/support/trial.h"

#include "base/text.h"

static void try_isa(cf_scope *scope, const char *name)
{
    for (size_t i = 0; i < CF_ISA_COUNT; i++) {
        if (strcmp(cf_isa_at(i).name, name) == 0 && cf_isa_at(i).runs_here) {
            trial_everything(scope, cf_isa_at(i));
            return;
        }
    }
    test_skip(cf_sprintf(scope, "this CPU has no %s", name));
}

TEST(avx512_matches_the_reference)
{
    try_isa(scope, "avx512");
}

TEST(avx2_matches_the_reference)
{
    try_isa(scope, "avx2");
}

/* Elsewhere, `make test-neon` runs it. */
TEST(neon_matches_the_reference)
{
    try_isa(scope, "neon");
}
