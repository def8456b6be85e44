#include "conformance/fuzz/random_model.h"

#include "tests/support/cases.h"
#include "tests/support/test.h"

static void build(cf_scope *scope, void *model)
{
    test_build(scope, cf_random_model_case(scope, model));
}

TEST(nobody_is_asked_about_a_model_that_has_no_one_right_answer)
{
    static const struct {
        const char *first, *second, *words;
    } rows[] = {
        {"cmf/feature/yarn/forward", "cmf/numerics/rope-base-fraction/forward", "differ on this YaRN"},
        {"cmf/feature/latent-sharpened/forward", "cmf/feature/yarn/forward", "differ on this YaRN"},
        {"cmf/product/q4_tiled/tied/forward", "cmf/numerics/stream-huge/forward", "cannot hold its weights"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        cf_random_model model = {.base = test_find_case("cmf/feature/llama/forward"),
                                 .ingredients = {test_find_case(rows[i].first)}};

        build(scope, &model);
        model.ingredients[1] = test_find_case(rows[i].second);
        assert_job_fails(build, &model, CF_USAGE, rows[i].words);
    }
}
