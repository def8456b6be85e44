/* GGUF stores no sizes, so a reader has to know that of each type. One that takes a block to be larger
 * refuses the file that fits exactly, and one that takes it to be smaller accepts the file that is short. */
#include "base/text.h"
#include "conformance/suite/container/recipe.h"
#include "conformance/suite/dtypes/probe.h"
#include "reference/gguf/file.h"

enum { Q8_1 = 9 /* which has had two sizes */ };

/* Each is the twin of the next. In every type, the 4096 elements need no padding. */
static const struct {
    const char *name, *description, *steps;
    cf_expectation expect;
} variants[] = {
    {"roomy", "is followed by a larger one", "add extra.room f32 2^13", CF_EXPECT_ACCEPT},
    {"exact", "ends with the file", "", CF_EXPECT_ACCEPT},
    {"one-short", "lacks its last byte", "length file.size-1", CF_EXPECT_REJECT},
};

static void add_type(cf_suite *suite, const cf_dtype *dtype)
{
    const char *twin = NULL;

    for (size_t i = 0; i < CF_COUNT(variants); i++) {
        const cf_case test = {
            .id = cf_dtype_case_id(suite, CF_GGUF, "type-size", dtype, variants[i].name),
            .description =
                cf_sprintf(suite->scope, "a tensor of %s %s", dtype->name, variants[i].description),
            .format = CF_GGUF,
            .op = variants[i].expect == CF_EXPECT_REJECT ? &cf_operation_verify : &cf_operation_open,
            .profile = cf_suite_profile(suite, "gguf.types",
                                        "Knows the size of each tensor type that the spec lists."),
            CF_CLAUSES(GGUF_TENSOR_IN_FILE),
            .expect = variants[i].expect,
            .twin_id = twin};

        cf_recipe_add_case(
            suite, test,
            cf_sprintf(suite->scope, "tight; add extra %s 256,16; %s", dtype->name, variants[i].steps));
        twin = test.id;
    }
}

/* The container's own cases have F32 and F16. */
void cf_family_gguf_types(cf_suite *suite)
{
    for (uint32_t id = p64_f16.id + 1; id <= GGUF_LAST_LISTED_DTYPE; id++)
        if (id != Q8_1 && cf_dtype_by_id(CF_DTYPES_P64, id))
            add_type(suite, cf_dtype_by_id(CF_DTYPES_P64, id));
}
