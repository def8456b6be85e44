#include "validator/diagnosis/evidence.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"
#include "validator/format.h"

enum { LONGEST_PADDING = 16384 };

static void add_damage(cf_evidence *e, cf_range range)
{
    if (range.size > 0 && cf_range_end(range) <= e->file->bytes.size)
        *CF_PUSH(e->scope, e->damage, e->damage_count) = range;
}

/* Ranges with only padding between them are fetched as one. */
static void join_damage(cf_evidence *e)
{
    size_t kept = 0, next_sound = 0;

    if (!e->damage)
        return;
    CF_SORT_BY(e->damage, e->damage_count, offset);
    for (size_t i = 1; i < e->damage_count; i++) {
        cf_range *const last = &e->damage[kept];

        while (next_sound < e->present &&
               (e->by_offset[next_sound]->is_damaged || e->by_offset[next_sound]->offset < last->offset))
            next_sound++;
        if (e->damage[i].offset > cf_range_end(*last) + LONGEST_PADDING ||
            (next_sound < e->present && e->by_offset[next_sound]->offset < e->damage[i].offset))
            e->damage[++kept] = e->damage[i];
        else
            last->size = cf_max(cf_range_end(*last), cf_range_end(e->damage[i])) - last->offset;
    }
    e->damage_count = kept + 1;
}

cf_evidence cf_gather_evidence(cf_scope *scope, const cf_ops *ops, const cf_container *file)
{
    cf_evidence e = {.scope = scope, .ops = ops, .file = file};

    if (!cf_format_is_tested(file->format))
        return e;
    e.has_no_checksums = cf_format_row_of(file->format)->checksum == CF_NO_CHECKSUM;
    for (size_t i = 0; i < file->section_count; i++) {
        e.needed = cf_max(e.needed, cf_range_end(file->sections[i].range));
        if (file->sections[i].is_damaged)
            add_damage(&e, file->sections[i].range);
    }
    for (size_t i = 0; i < file->tensors.count; i++)
        e.lost += cf_range_end(cf_tensor_range(&file->tensors.items[i])) > file->bytes.size;
    cf_validator_row_of(file->format)->diagnosis->gather(&e);
    if (e.has_broken_start && e.damage_count == 0)
        add_damage(&e, (cf_range){0, CF_SHORTEST_HEADER});
    e.by_offset = cf_tensors_by_offset(scope, &file->tensors, &e.present);
    for (size_t i = 0; i < e.present; i++)
        if (e.by_offset[i]->is_damaged) {
            e.broken++;
            add_damage(&e, cf_tensor_range(e.by_offset[i]));
        }
    join_damage(&e);
    return e;
}

bool cf_has_raised_any(const cf_container *file, cf_clause_set clauses)
{
    for (size_t i = 0; i < clauses.count; i++)
        if (file->raised[clauses.ids[i]])
            return true;
    return false;
}

bool cf_conclude(const cf_evidence *e, const char *kind, cf_blame blame, const char *remedy,
                 const char *format, ...)
{
    *e->diagnosis =
        (cf_diagnosis){kind, blame, e->file->path, CF_FORMATTED(e->scope, format), remedy, NULL, 0};
    return true;
}

const char *cf_ranges_text(cf_scope *scope, const cf_range *ranges, size_t count)
{
    enum { LISTED = 8 };
    cf_buffer text = {.scope = scope};

    for (size_t i = 0; i < cf_min(count, LISTED); i++)
        cf_buffer_printf(&text, "%s%" PRIu64 "-%" PRIu64, i ? ", " : "", ranges[i].offset,
                         cf_range_end(ranges[i]) - 1);
    if (count > LISTED)
        cf_buffer_printf(&text, " and %zu more ranges (see --json)", count - LISTED);
    return cf_buffer_text(&text);
}

size_t cf_find_container(cf_span bytes, size_t from)
{
    enum { WINDOW = 1 << 20 };

    for (; from < bytes.size; from += WINDOW) {
        from += cf_file_hole(cf_slice(bytes, from, bytes.size - from));

        const cf_span window = cf_slice(bytes, from, cf_min(WINDOW + CF_OPENING_SIZE - 1, bytes.size - from));
        size_t found = bytes.size;

        CF_EACH_TESTED_FORMAT (format) {
            const uint8_t *const hit = memmem(
                window.data, window.size, cf_validator_row_of(format)->diagnosis->opening, CF_OPENING_SIZE);
            found = hit ? cf_min(found, (size_t)(hit - bytes.data)) : found;
        }
        if (found < bytes.size)
            return found;
    }
    return bytes.size;
}
