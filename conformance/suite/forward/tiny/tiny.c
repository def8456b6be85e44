/* From rows to cases. */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/text.h"
#include "conformance/formats/format.h"

/* Past this many tokens, a correct but plain runtime may need more than the usual time. */
enum { LONG_PROMPT = 2000 };

static const char *joined(cf_scope *scope, const char *first, const char *separator, const char *second)
{
    return first && second ? cf_sprintf(scope, "%s%s%s", first, separator, second) : first ? first : second;
}

tiny_case tiny_merge(cf_scope *scope, tiny_case first, const tiny_case *second)
{
#define REPLACE(field) first.field = second->field ? second->field : first.field
#define APPEND(field, separator) first.field = joined(scope, first.field, separator, second->field)
    REPLACE(id);
    REPLACE(description);
    REPLACE(clause);
    REPLACE(op);
    REPLACE(twin);
    REPLACE(fault);
    REPLACE(tensor);
    REPLACE(sharding);
    REPLACE(rope_scale);
    REPLACE(name);
    REPLACE(set_name);
    REPLACE(decoys);
    REPLACE(shards);
    REPLACE(stop_id);
    REPLACE(seed);
    REPLACE(prompt);
    REPLACE(earlier);
    APPEND(arch, ",");
    APPEND(request, ",");
    APPEND(header, ",");
    APPEND(dtypes, ",");
    APPEND(gains, ",");
    APPEND(offsets, ",");
    APPEND(skill, " ");
#undef REPLACE
#undef APPEND
    first.features |= second->features;
    first.later |= second->later;
    first.layout |= second->layout;
    first.spellings |= second->spellings;
    return first;
}

static void build(cf_trial *trial)
{
    tiny_model model = tiny_model_of(trial->scope, trial->test->data, trial->test->format);

    trial->file = tiny_write(trial, &model);
    tiny_make_requests(trial, &model);
}

static void build_request(cf_trial *trial)
{
    const tiny_model model = tiny_model_of(trial->scope, trial->test->data, trial->test->format);

    tiny_make_requests(trial, &model);
}

cf_case tiny_case_of(const tiny_case *row)
{
    return (cf_case){
        .id = row->id,
        .description = row->description,
        .format = cf_format_of_id(row->id),
        .op = row->op ? row->op : &cf_operation_forward,
        CF_CLAUSES(row->clause),
        .expect = row->expect,
        .twin_id = row->twin,
        .needs_feature = row->is_stress || row->later || (row->features & TINY_OPTIONAL) != 0,
        .is_huge = (row->layout & TINY_FAR) || row->prompt > LONG_PROMPT,
        .is_stress = row->is_stress,
        .has_earlier = row->earlier != NULL,
        .build = build,
        .data = row,
    };
}

void tiny_add_cases(cf_suite *suite, tiny_profile profile, const tiny_case *rows, size_t count)
{
    for (const tiny_case *row = rows; row < rows + count; row++) {
        cf_case test = tiny_case_of(row);

        test.profile = profile.name ? cf_suite_profile(suite, profile.name, profile.description) : NULL;
        test.may_refuse = profile.may_refuse && row->expect == CF_EXPECT_ACCEPT;
        cf_suite_add(suite, &test);
    }
}

static cf_case *add_run(cf_suite *suite, cf_format format, tiny_profile profile, const tiny_case *row,
                        const cf_operation *op)
{
    const char *const prefix = cf_format_names[format];
    tiny_case *const run = CF_COPY(suite->scope, row);

    run->op = op;
    run->is_stress = true;
    run->clause = row->clause ? row->clause : cf_suite_format_of(format)->clauses.forward;
    run->id = cf_sprintf(suite->scope, "%s/%s/%s", prefix, row->id, op->name);
    run->twin = row->twin ? cf_sprintf(suite->scope, "%s/%s/%s", prefix, row->twin, op->name) : NULL;
    profile.name = cf_sprintf(suite->scope, "%s.%s.%s", prefix,
                              op == &cf_operation_generate ? "generation" : op->name, profile.name);
    tiny_add_cases(suite, profile, run, 1);
    return &suite->cases[suite->count - 1];
}

void tiny_add_runs(cf_suite *suite, cf_format format, tiny_profile profile, const tiny_case *rows,
                   size_t count)
{
    for (const tiny_case *row = rows; row < rows + count; row++) {
        add_run(suite, format, profile, row, row->op ? row->op : &cf_operation_forward);
        if (row->op)
            continue;

        cf_case *const second = add_run(suite, format, profile, row, &cf_operation_generate);
        if (!row->earlier) { /* which may have files of their own */
            second[-1].files_key = second->files_key = second->data;
            second[-1].build_request = second->build_request = build_request;
        }
    }
}
