/* Files of the wrong length: cut short, joined, padded, or resumed at the wrong byte. */
#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include "validator/diagnosis/evidence.h"

#define LARGEST_LIKELY_FILE ((uint64_t)1 << 43)

/* What lies in a sound tensor is its own, whatever it looks like. Only a broken one shows that any were
 * summed. */
static size_t find_second_header(const cf_evidence *e)
{
    size_t from = 1;

    for (size_t i = 0; e->broken > 0 && !e->has_no_checksums && i < e->present; i++) {
        const cf_tensor *const tensor = e->by_offset[i];

        if (tensor->is_damaged)
            continue;

        const size_t found = cf_find_container(cf_slice(e->file->bytes, 0, tensor->offset), from);
        if (found < tensor->offset)
            return found;
        from = cf_max(from, tensor->offset + tensor->payload.size);
    }
    return cf_find_container(e->file->bytes, from);
}

bool cf_suspect_join(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;
    const bool is_vouched_for = e->has_no_checksums ? bytes.size <= e->longest_size : e->damage_count == 0;
    const size_t second = is_vouched_for && e->present > 0 ? bytes.size : find_second_header(e);

    if (second >= cf_min(bytes.size, e->needed))
        return false;
    return cf_conclude(
        e, "joined", CF_BLAME_TRANSFER,
        cf_sprintf(
            e->scope,
            "Keep the second copy (tail -c +%zu FILE > NEW) and check it, or download again into a new file.",
            second + 1),
        "A second file header begins at byte %zu%s: a resumed download probably appended the whole file to "
        "the partial one.",
        second,
        bytes.size > e->written_size && !e->has_broken_tables
            ? cf_sprintf(e->scope, ", and the file is %" PRIu64 " bytes too long",
                         bytes.size - e->written_size)
            : "");
}

bool cf_suspect_surplus(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;

    if (bytes.size <= e->longest_size)
        return false;

    const uint64_t surplus = bytes.size - e->written_size, second = cf_find_container(bytes, e->needed);
    const char *const remedy =
        cf_sprintf(e->scope, "%s To drop the rest: head -c %" PRIu64 " FILE > NEW.",
                   e->has_no_checksums ? "No checksum says that they were added at the end, so compare the "
                                         "result's SHA-256 with the publisher's."
                                       : "The model itself is whole.",
                   e->written_size);

    if (second < bytes.size)
        return cf_conclude(e, "joined", CF_BLAME_NOTHING, remedy,
                           "A second file header begins at byte %" PRIu64 ": %" PRIu64
                           " surplus bytes were appended to the model.",
                           second, surplus);
    return cf_conclude(e, "padded", CF_BLAME_NOTHING, remedy, "%s follow%s the model's end%s.",
                       cf_counted(e->scope, surplus, "surplus byte"), surplus == 1 ? "s" : "",
                       cf_file_first_nonzero(cf_slice(bytes, e->written_size, surplus)) == surplus
                           ? ", all zero: it was padded"
                           : ": it was written over a longer file, or something was appended");
}

static bool matches_when_moved(const cf_evidence *e, const cf_tensor *tensor)
{
    const uint64_t offset = tensor->offset + e->file->bytes.size - e->written_size;

    if (cf_add(offset, tensor->payload.size) > e->file->bytes.size)
        return false;

    const cf_span bytes = cf_slice(e->file->bytes, offset, tensor->payload.size);
    return tensor->checksum == cf_format_checksum(e->file->format, e->ops, bytes);
}

bool cf_has_moved_as_one(const cf_evidence *e)
{
    size_t first = 0;

    while (first < e->present && !e->by_offset[first]->is_damaged)
        first++;
    for (size_t i = first + 1; i < cf_min(first + 3, e->present); i++)
        if (matches_when_moved(e, e->by_offset[i]))
            return true;
    return false;
}

static const cf_tensor *last_tensor(const cf_tensors *tensors)
{
    const cf_tensor *last = NULL;

    for (size_t i = 0; i < tensors->count; i++)
        if (tensors->items[i].payload.size > 0 && (!last || tensors->items[i].offset > last->offset))
            last = &tensors->items[i];
    return last;
}

bool cf_suspect_shift(const cf_evidence *e)
{
    const uint64_t size = e->file->bytes.size;
    const cf_tensor *const last = last_tensor(&e->file->tensors);

    if (!last || e->has_no_checksums || size == e->written_size || e->damage_count == 0 ||
        (last->is_in_file && !last->is_damaged) || !matches_when_moved(e, last))
        return false;
    return cf_conclude(e, "shifted", CF_BLAME_TRANSFER,
                       cf_sprintf(e->scope, "Keep the first %" PRIu64 " bytes and download the rest again.",
                                  e->damage[0].offset),
                       "%" PRIu64 " bytes were %s the middle, at or after byte %" PRIu64
                       ", and all that follows has moved: a download "
                       "was probably resumed at the wrong place.",
                       size > e->written_size ? size - e->written_size : e->written_size - size,
                       size > e->written_size ? "put into" : "lost from", e->damage[0].offset);
}

bool cf_suspect_insertion(const cf_evidence *e)
{
    return cf_conclude(e, "shifted", CF_BLAME_TRANSFER, CF_DOWNLOAD_AGAIN,
                       "The file is %" PRIu64
                       " bytes too long, and has values that are not finite: a download was probably resumed "
                       "at the wrong place, and all that follows has moved.",
                       e->file->bytes.size - e->written_size);
}

static const char *losses(const cf_evidence *e)
{
    const cf_container *const file = e->file;
    cf_buffer text = {.scope = e->scope};

    if (file->tensors.count == 0)
        return "every tensor";
    if (e->lost > 0)
        cf_buffer_printf(&text, "%zu of %zu tensors", e->lost, file->tensors.count);
    for (size_t i = 0; i < file->section_count; i++)
        if (cf_range_end(file->sections[i].range) > file->bytes.size &&
            strcmp(file->sections[i].name, "data") != 0)
            cf_buffer_printf(&text, "%sthe %s section%s", text.size ? ", " : "", file->sections[i].name,
                             strcmp(file->sections[i].name, "vocab") == 0 ? " (the tokenizer)" : "");
    return cf_buffer_text(&text);
}

bool cf_suspect_cut(const cf_evidence *e)
{
    const uint64_t size = e->file->bytes.size;

    /* Unless its claims are coherent, a length or offset is wrong, and the file is as long as it ever was. */
    if (e->needed <= size || e->needed > LARGEST_LIKELY_FILE || e->has_broken_tables ||
        !e->has_coherent_layout)
        return false;

    const uint64_t sound = e->damage_count > 0 ? e->damage[0].offset : size;
    cf_conclude(
        e, "cut-short", CF_BLAME_TRANSFER,
        e->damage_count > 0
            ? cf_sprintf(e->scope, "What is there is damaged too: download again from byte %" PRIu64 ".",
                         sound)
            : cf_sprintf(e->scope,
                         "Resume the download from byte %" PRIu64 " (curl -C -), with room on the disk.",
                         size),
        "The file is cut short (truncated): it has %" PRIu64 " bytes and needs %s%" PRIu64 ". Lost: %s.",
        size, e->knows_its_size ? "" : "more than ", e->needed, losses(e));
    if (e->knows_its_size)
        *CF_PUSH(e->scope, e->diagnosis->ranges, e->diagnosis->range_count) =
            (cf_range){sound, e->written_size - sound};
    return true;
}
