/* What a reader says that a file holds. */
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/dtypes/probe.h"
#include "conformance/suite/profiles.h"

typedef struct {
    const char *name; /* NULL ends a list */
    uint64_t dims[CF_PROBE_RANK];
} entry;

typedef struct {
    const char *variant, *description;
    entry entries[5];
    const char *recipe; /* in place of entries: a whole file, in one format */
    cf_format format;
} listing;

static const listing listings[] = {
    {"model", "the tensors of a small model", .entries = {{0}}},
    {"raw", "a raw transcode, whose dimensions are stored in the source's order", .recipe = "raw", CF_P64},
    {"unknown-roles", "tensors that have no role are listed too", .recipe = "spare", CF_P64},
    {"skills", "a skill's tensors are listed too", .recipe = "skilled", CF_CMF},
    {"moved-payload", "the directory's order is not that of the payloads",
     .recipe = "plain; add probe.a f16 32; gap payload 64; add probe.b f16 32; move payload to "
               "previous.payload-64",
     CF_CMF},
    {"ranks", "tensors of one to four dimensions, some of them 1",
     .entries =
         {{"probe.a", {40}}, {"probe.b", {1, 40}}, {"probe.c", {40, 1, 3}}, {"probe.d", {2, 3, 5, 7}}}},
    {"unsorted", "names in no order, and alike but for case or a suffix",
     .entries = {{"probe.10", {2, 32}}, {"probe.9", {3, 32}}, {"Probe.9", {4, 32}}, {"probe.1", {5, 32}}}},
    {"unicode", "names with characters of every UTF-8 length, quotes and a backslash",
     .entries = {{"probe.\xd0\xb2\xd0\xb5\xd1\x81", {2, 32}},
                 {"probe.\xe9\x87\x8d.\xf0\x9d\x92\xb2", {3, 32}},
                 {"probe \"a\\b\"", {4, 32}}}},
    {"long-dimension", "a dimension that needs more than 16 bits", .entries = {{"probe.long", {65569}}}},
};

static void build_listing(cf_trial *trial)
{
    const listing *const row = trial->test->data;
    cf_tensor tensors[CF_COUNT(row->entries)];
    size_t count = 0;

    for (; row->entries[count].name; count++) {
        cf_probe probe = {.dtype = cf_format_dtype(trial->test->format, "f16")};

        memcpy(probe.dims, row->entries[count].dims, sizeof probe.dims);
        tensors[count] = cf_probe_tensor(trial->scope, &probe, row->entries[count].name);
    }
    cf_put_probes(trial, tensors, count);
}

static cf_case case_for(cf_suite *suite, cf_format format)
{
    return (cf_case){.format = format,
                     .op = &cf_operation_list,
                     .profile = cf_list_profile(suite, format),
                     CF_CLAUSES(cf_suite_format_of(format)->clauses.list)};
}

void cf_family_list(cf_suite *suite)
{
    const cf_dtype *dtype;

    CF_EACH_TESTED_FORMAT (format) {
        for (const listing *row = listings; row < listings + CF_COUNT(listings); row++) {
            cf_case test = case_for(suite, format);

            if (row->recipe && row->format != format)
                continue;
            test.id = cf_sprintf(suite->scope, "%s/list/%s", cf_format_names[format], row->variant);
            test.description = row->description;
            test.build = build_listing;
            test.data = row;
            if (row->recipe)
                cf_recipe_add_case(suite, test, row->recipe);
            else
                cf_suite_add(suite, &test);
        }
    }
    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        const cf_probe probe = cf_usual_probe(dtype);
        cf_case test = case_for(suite, cf_dtype_format(dtype));

        if (!dtype->decode)
            continue;
        test.id = cf_dtype_case_id(suite, test.format, "list", dtype, "matrix");
        test.description = cf_sprintf(suite->scope, "a model that also holds a matrix of %s", dtype->name);
        test.profile = cf_dtype_profile(suite, test.format, dtype);
        test.may_refuse = !cf_dtype_is_in_spec(dtype);
        cf_add_probe_case(suite, test, &probe);
    }
}
