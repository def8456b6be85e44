#include "validator/parity.h"

#include "base/text.h"
#include "reference/cmf/file.h"
#include "reference/source/p64_origin.h"
#include "validator/diff/diff.h"

/* Clauses must be literal, so a finding that either format can raise takes two. */
#define RAISE_EITHER(report, file, suffix, place, ...)                                                       \
    ((file)->format == CF_P64 ? CF_RAISE(report, P64_PARITY_##suffix, place, __VA_ARGS__)                    \
                              : CF_RAISE(report, CMF_PARITY_##suffix, place, __VA_ARGS__))

static void report_remarks(cf_report *report, const cf_diff *diff)
{
    const cf_place whole = cf_at(CF_NOWHERE, NULL);

    for (const cf_remark *remark = diff->remarks; remark < diff->remarks + diff->remark_count; remark++) {
        const char *const aspect = cf_aspect_names[remark->aspect];

        /* Masks and skills are added to a converted file, and leave the model as it was. */
        if (remark->is_explained || remark->aspect >= CF_MASKS)
            RAISE_EITHER(report, diff->b, UNCHECKED, whole, "%s: %s", aspect, remark->message);
        else if (remark->aspect == CF_SETTINGS)
            RAISE_EITHER(report, diff->b, SETTINGS, whole, "%s", remark->message);
        else
            RAISE_EITHER(report, diff->b, TOKENIZER, whole, "%s: %s", aspect, remark->message);
    }
}

static void report_pair(cf_report *report, const cf_diff *diff, const cf_tensor_pair *pair)
{
    const cf_place place = {pair->b ? pair->b->stored->offset : CF_NOWHERE, NULL,
                            pair->b ? pair->b->stored->name : pair->name};

    if (pair->verdict == CF_NOT_COMPARED || (!pair->a && cf_after_prefix(pair->name, "skill.")))
        RAISE_EITHER(report, diff->b, UNCHECKED, place, "%s", pair->description);
    else if (pair->verdict == CF_OTHER_VALUES || pair->verdict == CF_OTHER_BYTES)
        RAISE_EITHER(report, diff->b, VALUES, place, "%s", pair->description);
    else if (pair->verdict == CF_OTHER_SHAPE)
        RAISE_EITHER(report, diff->b, SHAPE, place, "%s", pair->description);
    else if (cf_is_difference(pair->verdict))
        RAISE_EITHER(report, diff->b, TENSORS, place, "%s", pair->description);
}

static bool has_dims_of(const cf_tensor *tensor, const cf_tensor *origin)
{
    if (origin->rank == 0) /* P64 has no scalars */
        return tensor->rank == 1 && tensor->dims[0] <= 1;
    return tensor->rank == origin->rank &&
           memcmp(tensor->dims, origin->dims, origin->rank * sizeof *origin->dims) == 0;
}

static void check_bytes(cf_report *report, const cf_tensor *tensor, const cf_tensor *origin)
{
    const cf_span ours = cf_tensor_bytes(tensor), theirs = cf_tensor_bytes(origin);
    size_t same = 0;

    if (cf_span_equal(ours, theirs))
        return;
    while (same < cf_min(ours.size, theirs.size) && ours.data[same] == theirs.data[same])
        same++;
    CF_RAISE(report, P64_PARITY_BYTES, ((cf_place){tensor->offset + same, NULL, tensor->name}),
             "its bytes part from the source's at byte %zu of %zu", same, theirs.size);
}

static void check_entry(cf_scope *scope, cf_report *report, const cf_container *file, size_t index,
                        const cf_tensor *origin)
{
    const cf_tensor *const tensor = &file->tensors.items[index];
    const p64_entry *const entry = &file->p64->entries[index];
    const p64_entry due =
        p64_entry_for(scope, origin, file->p64->flags & P64_FLAG_RAW, file->p64->hparams.n_layer);

    CF_CHECK(report, P64_PARITY_IDENTITY, cf_tensor_field(tensor, P64_ENTRY_NAME_HASH, "source_name_hash"),
             entry->name_hash == due.name_hash,
             "source_name_hash is %016" PRIx64 ", and this profile's is %016" PRIx64, entry->name_hash,
             due.name_hash);
    CF_REQUIRE(report, P64_PARITY_IDENTITY, cf_tensor_field(tensor, P64_ENTRY_SOURCE_OFFSET, "source_offset"),
               entry->source_offset, CF_EQUAL_TO, due.source_offset);
    CF_CHECK(report, P64_PARITY_ROLE, cf_tensor_field(tensor, P64_ENTRY_ROLE, "role_id"),
             due.role == P64_ROLE_UNKNOWN || (entry->role == due.role && entry->layer == due.layer),
             "%s has role %u in layer %" PRIu32 ", and should have role %u in layer %" PRIu32, origin->name,
             entry->role, entry->layer, due.role, due.layer);
    if (CF_CHECK(report, P64_PARITY_SHAPE, cf_tensor_field(tensor, P64_ENTRY_DIMS, "dimensions"),
                 has_dims_of(tensor, origin), "%s in the source and %s in the file",
                 cf_tensor_shape_text(scope, origin), cf_tensor_shape_text(scope, tensor)) &&
        tensor->dtype_id == origin->dtype_id)
        check_bytes(report, tensor, origin);
}

/* §13.1 to the letter. Gives how many tensors have changed their dtype. */
static size_t check_entries(cf_scope *scope, cf_report *report, const cf_container *file,
                            const cf_tensors *source)
{
    const cf_tensor **const origins = p64_origins(scope, file, source);
    bool *const is_copied = CF_NEW(scope, bool, source->count);
    size_t recoded = 0;

    for (size_t i = 0; i < file->tensors.count; i++) {
        const cf_tensor *const tensor = &file->tensors.items[i], *const origin = origins[i];

        if (!origin || is_copied[origin - source->items]) {
            CF_RAISE(report, P64_PARITY_TENSORS,
                     cf_tensor_field(tensor, P64_ENTRY_NAME_HASH, "source_name_hash"), "%s",
                     origin ? "an earlier entry is of the same source tensor"
                            : "no tensor of the source has a name with this hash");
            continue;
        }
        is_copied[origin - source->items] = true;
        recoded += tensor->dtype_id != origin->dtype_id;
        check_entry(scope, report, file, i, origin);
    }
    for (size_t i = 0; i < source->count; i++)
        CF_CHECK(report, P64_PARITY_TENSORS, ((cf_place){CF_NOWHERE, NULL, source->items[i].name}),
                 is_copied[i], "only in the source");
    return recoded;
}

static void check_p64_profile(cf_report *report, const cf_ops *ops, cf_diff *diff)
{
    const size_t recoded = check_entries(diff->scope, report, diff->b->container, &diff->a->tensors);

    if (CF_CHECK(report, P64_PARITY_RECODED, cf_at(CF_NOWHERE, NULL), recoded == 0,
                 "%zu tensors have another dtype than in the source, so their values were compared", recoded))
        return;
    cf_diff_tensors(diff, ops);
    for (const cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++)
        if (pair->a && pair->b && pair->verdict != CF_OTHER_SHAPE &&
            pair->a->stored->dtype_id != pair->b->stored->dtype_id)
            report_pair(report, diff, pair);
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

void cf_check_parity(cf_scope *scope, cf_report *report, const cf_ops *ops, const cf_container *file,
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
    report_remarks(report, &diff);
    if (file->format == CF_CMF && diff.a->tokenizer_json.size > 0 && diff.b->tokenizer_json.size > 0)
        CF_CHECK(report, CMF_PARITY_VERBATIM, cf_at(file->cmf->sections[CMF_VOCAB].offset, "vocab"),
                 cf_span_equal(diff.a->tokenizer_json, diff.b->tokenizer_json),
                 "the section is not the source's tokenizer.json, byte for byte");

    if (file->format == CF_P64 &&
        diff.a->format == (cf_source_is_gguf_style(diff.b) ? CF_GGUF : CF_SAFETENSORS)) {
        check_p64_profile(report, ops, &diff);
        return;
    }
    cf_diff_tensors(&diff, ops);
    for (size_t i = 0; i < diff.tensor_count; i++)
        report_pair(report, &diff, &diff.tensors[i]);
}
