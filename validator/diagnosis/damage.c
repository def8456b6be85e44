/* Files of the right length, with the wrong bytes in places. */
#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include "validator/diagnosis/evidence.h"

enum { SECTOR = 512, NAMED = 3 };

static const char *damaged_parts(const cf_evidence *e)
{
    static const char *const others[][2] = {{"are intact", "is intact"},
                                            {"show no damage", "shows no damage"}};
    cf_buffer text = {.scope = e->scope};
    size_t named = 0;

    cf_buffer_printf(&text, "%s", e->damaged_metadata);
    if (e->broken == 0)
        return cf_buffer_text(&text);
    cf_buffer_printf(&text, "%s%zu of %zu tensors (", text.size ? " and " : "", e->broken, e->present);
    for (size_t i = 0; i < e->present && named < NAMED; i++)
        if (e->by_offset[i]->is_damaged)
            cf_buffer_printf(&text, "%s%.100s", named++ ? ", " : "", e->by_offset[i]->name);
    cf_buffer_printf(&text, "%s); %zu %s", e->broken > named ? ", ..." : "", e->present - e->broken,
                     others[e->has_no_checksums][e->present - e->broken == 1]);
    return cf_buffer_text(&text);
}

/* A checksum cannot say where in its range the damage lies, so whole ranges are fetched. */
static bool conclude(const cf_evidence *e, const char *kind, const char *cause, const char *otherwise)
{
    cf_conclude(e, kind, CF_BLAME_TRANSFER,
                cf_sprintf(e->scope, "Download bytes %s again, or the whole file.%s",
                           cf_ranges_text(e->scope, e->damage, e->damage_count), otherwise),
                "%s Damaged: %s.", cause, damaged_parts(e));
    e->diagnosis->ranges = e->damage;
    e->diagnosis->range_count = e->damage_count;
    return true;
}

static bool covers_much_of(cf_range run, cf_range part)
{
    return cf_ranges_overlap(run, part) &&
           cf_min(cf_range_end(run), cf_range_end(part)) - cf_max(run.offset, part.offset) >=
               cf_min(SECTOR, part.size);
}

/* Zeros in padding are no damage. Runs come in order, and next is the first tensor that may reach this one.
 */
static bool covers_content(const cf_evidence *e, cf_range run, size_t *next)
{
    for (size_t i = 0; i < e->file->section_count; i++)
        if (e->file->sections[i].is_damaged && run.size >= SECTOR &&
            covers_much_of(run, e->file->sections[i].range))
            return true;
    while (*next < e->present && cf_range_end(cf_tensor_range(e->by_offset[*next])) <= run.offset)
        ++*next;
    for (size_t i = *next; i < e->present && e->by_offset[i]->offset < cf_range_end(run); i++)
        if (e->by_offset[i]->is_damaged && covers_much_of(run, cf_tensor_range(e->by_offset[i])))
            return true;
    return false;
}

bool cf_suspect_zeros(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;
    cf_range *runs = NULL;
    size_t count = 0, next = 0;
    uint64_t searched = 0;

    for (size_t i = 0; i < e->damage_count; i++) {
        const cf_range damage = e->damage[i];
        const uint64_t end = cf_range_end(damage), step = cf_min(SECTOR / 2, damage.size);

        searched = cf_max(searched, damage.offset);
        for (uint64_t at = searched; at + step <= end; at += step) {
            if (!cf_all_zero(cf_slice(bytes, at, step)))
                continue;

            const cf_range run = cf_file_zeros_around(bytes, at, searched);
            if (covers_content(e, run, &next))
                *CF_PUSH(e->scope, runs, count) = run;
            searched = cf_range_end(run);
            at = searched - step;
        }
    }
    if (!runs)
        return false;
    return conclude(e, "zeroed",
                    cf_sprintf(e->scope, "Bytes %s are all zero: probably %s.",
                               cf_ranges_text(e->scope, runs, count),
                               cf_range_end(runs[count - 1]) == bytes.size
                                   ? "a preallocated download that stopped early"
                                   : "chunks of a preallocated download that were never written"),
                    "");
}

bool cf_suspect_zeroed_metadata(const cf_evidence *e)
{
    if (e->zeroed_metadata == 0)
        return false;

    const cf_range run = cf_file_zeros_around(e->file->bytes, e->zeroed_metadata, 0);
    return cf_conclude(
        e, "zeroed", CF_BLAME_TRANSFER, CF_DOWNLOAD_AGAIN,
        "Bytes %s are all zero: probably a part of a preallocated download that was never written. "
        "Damaged: the metadata, without which no tensor can be found.",
        cf_ranges_text(e->scope, &run, 1));
}

static bool is_damaged_to_the_end(const cf_evidence *e)
{
    for (size_t i = e->present - e->broken; i < e->present; i++)
        if (!e->by_offset[i]->is_damaged)
            return false;
    return e->broken > 1;
}

bool cf_suspect_damage(const cf_evidence *e)
{
    if (e->damage_count == 0)
        return false;
    if (e->has_broken_tables)
        return conclude(e, "damaged",
                        "The file's own description is corrupt, or was edited by hand, so other findings may "
                        "only follow from that.",
                        "");
    if (is_damaged_to_the_end(e) && e->broken == e->present)
        return conclude(
            e, "all-checksums",
            "No tensor matches its checksum, though the tables are sound: the data is from another file, or "
            "the converter computes checksums wrongly.",
            " If that changes nothing, the converter is at fault.");
    if (is_damaged_to_the_end(e))
        return conclude(e, "overwritten",
                        cf_sprintf(e->scope,
                                   "From about byte %" PRIu64
                                   " on, the data is not this file's: it was overwritten, or the "
                                   "download was resumed from another revision.",
                                   e->damage[0].offset),
                        "");
    return conclude(e, "damaged", "Some bytes are corrupt: they changed after the file was written.",
                    " If the damage is elsewhere each time, suspect this machine's memory or disk.");
}
