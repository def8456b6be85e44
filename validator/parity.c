#include "validator/parity.h"

#include "base/text.h"
#include "validator/format.h"

static void report_remarks(cf_report *report, const cf_comparison_row *row, const cf_diff *diff)
{
    for (size_t i = 0; i < diff->remark_count; i++) {
        const cf_remark *const remark = &diff->remarks[i];
        /* Masks and skills are added to a converted file, and leave the model as it was. */
        const cf_parity_fault kind = remark->bearing != CF_DIFFERENT || remark->aspect >= CF_MASKS
                                         ? CF_PARITY_UNCHECKED
                                     : remark->aspect == CF_SETTINGS ? CF_PARITY_SETTINGS
                                                                     : CF_PARITY_TOKENIZER;

        row->raise(report, kind, cf_at(CF_NOWHERE, NULL),
                   cf_sprintf(diff->scope, "%s: %s", cf_aspect_names[remark->aspect], remark->message));
    }
}

void cf_parity_report_pair(cf_report *report, const cf_diff *diff, const cf_tensor_pair *pair)
{
    static const cf_parity_fault kinds[] = {
        [CF_NOT_COMPARED] = CF_PARITY_UNCHECKED, [CF_IN_DOUBT] = CF_PARITY_UNCHECKED,
        [CF_OTHER_BYTES] = CF_PARITY_VALUES,     [CF_OTHER_VALUES] = CF_PARITY_VALUES,
        [CF_OTHER_SHAPE] = CF_PARITY_SHAPE,      [CF_ONLY_IN_A] = CF_PARITY_TENSORS,
        [CF_ONLY_IN_B] = CF_PARITY_TENSORS};
    const bool is_a_skills = !pair->a && cf_after_prefix(pair->name, "skill.");
    const cf_place place = pair->b ? (cf_place){pair->b->stored->offset, NULL, pair->b->stored->name}
                                   : (cf_place){CF_NOWHERE, NULL, pair->name};

    if (pair->description)
        cf_validator_row_of(diff->b->format)
            ->comparison->raise(report, is_a_skills ? CF_PARITY_UNCHECKED : kinds[pair->verdict], place,
                                pair->description);
}

typedef struct {
    cf_diff *diff;
    const cf_ops *ops;
    const char *path;
} opening;

static void open_source(cf_scope *unused, void *arg)
{
    const opening *const job = arg;

    (void)unused;
    job->diff->a = cf_source_open(job->diff->scope, job->ops, job->path, CF_DEPTH_OPEN);
}

static bool is_decided(const cf_diff *diff)
{
    for (size_t i = 0; i < diff->remark_count; i++)
        if (diff->remarks[i].bearing == CF_UNDECIDED)
            return false;
    for (size_t i = 0; i < diff->tensor_count; i++)
        if (cf_bearing_of(diff->tensors[i].verdict) == CF_UNDECIDED)
            return false;
    return true;
}

bool cf_check_parity(cf_scope *scope, cf_report *report, const cf_ops *ops, const cf_container *file,
                     const char *source_path)
{
    cf_diff diff = {.scope = scope,
                    .b = cf_source_of_container(scope, file),
                    .labels = {"the source", "the file"},
                    .kinship = CF_B_FROM_A};
    cf_error error;

    if (cf_try_input(&error, open_source, &(opening){&diff, ops, source_path}) != CF_OK)
        cf_fail(CF_USAGE, "the source cannot be read: %s", error.message);
    cf_diff_metadata(&diff);

    const cf_comparison_row *const row = cf_validator_row_of(file->format)->comparison;
    const cf_parity_progress progress =
        row->check_parity ? row->check_parity(report, ops, &diff) : CF_TENSORS_PENDING;
    if (progress == CF_TENSORS_PENDING) {
        cf_diff_tensors(&diff, ops);
        cf_diff_folded_factors(&diff);
    }
    report_remarks(report, row, &diff);
    for (size_t i = 0; progress == CF_TENSORS_PENDING && i < diff.tensor_count; i++)
        cf_parity_report_pair(report, &diff, &diff.tensors[i]);
    return progress == CF_PARITY_REFUTED || is_decided(&diff);
}
