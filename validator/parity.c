#include "validator/parity.h"

#include "base/text.h"
#include "reference/cmf/file.h"
#include "sources/p64/origin.h"
#include "validator/diff/diff.h"
#include "validator/diff/text_parts.h"

typedef enum { TENSORS, SHAPE, VALUES, SETTINGS, TOKENIZER, UNCHECKED } finding_kind;

/* Clauses must be literal, so a finding that either format can raise takes two. */
#define RAISE_EITHER(suffix)                                                                                 \
    (file->format == CF_P64 ? CF_RAISE(report, P64_PARITY_##suffix, place, "%s", message)                    \
                            : CF_RAISE(report, CMF_PARITY_##suffix, place, "%s", message))

static void find(cf_report *report, const cf_container *file, finding_kind kind, cf_place place,
                 const char *message)
{
    if (kind == TENSORS)
        RAISE_EITHER(TENSORS);
    else if (kind == SHAPE)
        RAISE_EITHER(SHAPE);
    else if (kind == VALUES)
        RAISE_EITHER(VALUES);
    else if (kind == SETTINGS)
        RAISE_EITHER(SETTINGS);
    else if (kind == TOKENIZER)
        RAISE_EITHER(TOKENIZER);
    else
        RAISE_EITHER(UNCHECKED);
}

static void report_remarks(cf_report *report, const cf_diff *diff)
{
    for (const cf_remark *remark = diff->remarks; remark < diff->remarks + diff->remark_count; remark++) {
        /* Masks and skills are added to a converted file, and leave the model as it was. */
        const finding_kind kind = remark->bearing != CF_DIFFERENT || remark->aspect >= CF_MASKS ? UNCHECKED
                                  : remark->aspect == CF_SETTINGS                               ? SETTINGS
                                                                                                : TOKENIZER;

        find(report, diff->b->container, kind, cf_at(CF_NOWHERE, NULL),
             cf_sprintf(diff->scope, "%s: %s", cf_aspect_names[remark->aspect], remark->message));
    }
}

static void report_pair(cf_report *report, const cf_diff *diff, const cf_tensor_pair *pair)
{
    static const finding_kind kinds[] = {
        [CF_NOT_COMPARED] = UNCHECKED, [CF_IN_DOUBT] = UNCHECKED, [CF_OTHER_BYTES] = VALUES,
        [CF_OTHER_VALUES] = VALUES,    [CF_OTHER_SHAPE] = SHAPE,  [CF_ONLY_IN_A] = TENSORS,
        [CF_ONLY_IN_B] = TENSORS};
    const bool is_a_skills = !pair->a && cf_after_prefix(pair->name, "skill.");
    const cf_place place = pair->b ? (cf_place){pair->b->stored->offset, NULL, pair->b->stored->name}
                                   : (cf_place){CF_NOWHERE, NULL, pair->name};

    if (pair->description)
        find(report, diff->b->container, is_a_skills ? UNCHECKED : kinds[pair->verdict], place,
             pair->description);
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
    if (!has_dims_of(tensor, origin))
        find(report, file, SHAPE, cf_tensor_field(tensor, P64_ENTRY_DIMS, "dimensions"),
             cf_sprintf(scope, "%s in the source and %s in the file", cf_tensor_shape_text(scope, origin),
                        cf_tensor_shape_text(scope, tensor)));
    else if (tensor->dtype_id == origin->dtype_id)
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
            find(report, file, TENSORS, cf_tensor_field(tensor, P64_ENTRY_NAME_HASH, "source_name_hash"),
                 origin ? "an earlier entry is of the same source tensor"
                        : "no tensor of the source has a name with this hash");
            continue;
        }
        is_copied[origin - source->items] = true;
        recoded += tensor->dtype_id != origin->dtype_id;
        check_entry(scope, report, file, i, origin);
    }
    for (size_t i = 0; i < source->count; i++)
        if (!is_copied[i])
            find(report, file, TENSORS, (cf_place){CF_NOWHERE, NULL, source->items[i].name},
                 "only in the source");
    return recoded;
}

static void check_p64_profile(cf_report *report, const cf_ops *ops, cf_diff *diff)
{
    const size_t recoded = check_entries(diff->scope, report, diff->b->container, &diff->a->tensors);

    if (recoded == 0)
        return;
    CF_RAISE(report, P64_PARITY_RECODED, cf_at(CF_NOWHERE, NULL),
             "%zu tensors have another dtype than in the source, so their values were compared", recoded);
    cf_diff_tensors(diff, ops);
    for (const cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++)
        if (pair->a && pair->b && pair->verdict != CF_OTHER_SHAPE &&
            pair->a->stored->dtype_id != pair->b->stored->dtype_id)
            report_pair(report, diff, pair);
}

static bool has_names_of(cf_scope *scope, const cf_container *file, const cf_tensors *source)
{
    return file->tensors.count > 0 && p64_origins(scope, file, source)[0];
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
    report_remarks(report, &diff);
    if (file->format == CF_CMF && cf_has_whole_tokenizer_json(diff.a) && diff.b->tokenizer_json.size > 0)
        CF_CHECK(report, CMF_PARITY_VERBATIM, cf_at(file->cmf->sections[CMF_VOCAB].offset, "vocab"),
                 cf_span_equal(diff.a->tokenizer_json, diff.b->tokenizer_json),
                 "the section is not the source's tokenizer.json, byte for byte");

    if (file->format == CF_P64 && diff.a->format == CF_SAFETENSORS &&
        !CF_CHECK(report, P64_PARITY_RAW_FLAG, cf_at(P64_HEADER_FLAGS, "flags"),
                  !cf_source_is_gguf_style(diff.b) || !has_names_of(scope, file, &diff.a->tensors),
                  "the tensors come from safetensors, but the raw-transcode flag is clear"))
        return true;
    if (file->format == CF_P64 &&
        diff.a->format == (cf_source_is_gguf_style(diff.b) ? CF_GGUF : CF_SAFETENSORS)) {
        check_p64_profile(report, ops, &diff);
        return is_decided(&diff);
    }
    cf_diff_tensors(&diff, ops);
    for (size_t i = 0; i < diff.tensor_count; i++)
        report_pair(report, &diff, &diff.tensors[i]);
    return is_decided(&diff);
}
