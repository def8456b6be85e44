/* §13: what a converter must make of its source. */
#include "base/text.h"
#include "sources/p64/origin.h"
#include "validator/p64/rows.h"

static void raise_fault(cf_report *report, cf_parity_fault fault, cf_place place, const char *message)
{
    switch (fault) {
    case CF_PARITY_TENSORS:
        CF_RAISE(report, P64_PARITY_TENSORS, place, "%s", message);
        break;
    case CF_PARITY_SHAPE:
        CF_RAISE(report, P64_PARITY_SHAPE, place, "%s", message);
        break;
    case CF_PARITY_VALUES:
        CF_RAISE(report, P64_PARITY_VALUES, place, "%s", message);
        break;
    case CF_PARITY_SETTINGS:
        CF_RAISE(report, P64_PARITY_SETTINGS, place, "%s", message);
        break;
    case CF_PARITY_TOKENIZER:
        CF_RAISE(report, P64_PARITY_TOKENIZER, place, "%s", message);
        break;
    case CF_PARITY_UNCHECKED:
        CF_RAISE(report, P64_PARITY_UNCHECKED, place, "%s", message);
        break;
    }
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
        raise_fault(report, CF_PARITY_SHAPE, cf_tensor_field(tensor, P64_ENTRY_DIMS, "dimensions"),
                    cf_sprintf(scope, "%s in the source and %s in the file",
                               cf_tensor_shape_text(scope, origin), cf_tensor_shape_text(scope, tensor)));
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
        const cf_tensor *const tensor = &file->tensors.items[i];
        const cf_tensor *const origin = origins[i];

        if (!origin || is_copied[origin - source->items]) {
            raise_fault(report, CF_PARITY_TENSORS,
                        cf_tensor_field(tensor, P64_ENTRY_NAME_HASH, "source_name_hash"),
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
            raise_fault(report, CF_PARITY_TENSORS, (cf_place){CF_NOWHERE, NULL, source->items[i].name},
                        "only in the source");
    return recoded;
}

static void check_profile(cf_report *report, const cf_ops *ops, cf_diff *diff)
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
            cf_parity_report_pair(report, diff, pair);
}

static bool has_names_of(cf_scope *scope, const cf_container *file, const cf_tensors *source)
{
    return file->tensors.count > 0 && p64_origins(scope, file, source)[0];
}

static cf_parity_progress check_parity(cf_report *report, const cf_ops *ops, cf_diff *diff)
{
    const bool is_gguf_style = cf_source_is_gguf_style(diff->b);

    if (diff->a->format == CF_SAFETENSORS &&
        !CF_CHECK(report, P64_PARITY_RAW_FLAG, cf_at(P64_HEADER_FLAGS, "flags"),
                  !is_gguf_style || !has_names_of(diff->scope, diff->b->container, &diff->a->tensors),
                  "the tensors come from safetensors, but the raw-transcode flag is clear"))
        return CF_PARITY_REFUTED;
    if (diff->a->format != (is_gguf_style ? CF_GGUF : CF_SAFETENSORS))
        return CF_TENSORS_PENDING;
    check_profile(report, ops, diff);
    return CF_TENSORS_COMPARED;
}

const cf_comparison_row p64_comparison = {
    .raise = raise_fault, .check_parity = check_parity, .compare_settings = p64_compare_settings};
