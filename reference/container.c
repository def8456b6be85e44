#include "reference/container.h"

#include "base/file.h"
#include "reference/parser.h"

/* Gives whether the file was read deeply enough to be accepted. */
static bool parse(cf_parser *p)
{
    cf_container *const file = p->container;
    const cf_format_row *const row = cf_format_row_of(file->format);
    const cf_edition *const chosen = p->reading->editions[file->format];

    file->edition = p->edition = chosen ? chosen : cf_newest_edition(file->format);
    p->report->waived = p->edition->waived;
    row->parse(p);
    return p->reading->depth >= row->least_depth;
}

cf_container *cf_container_read(cf_scope *scope, cf_report *report, cf_format format, cf_span bytes,
                                const cf_reading *reading)
{
    cf_container *const container = CF_NEW(scope, cf_container, 1);
    cf_parser parser = {scope, report, reading, container, bytes, .earlier_errors = report->totals[CF_ERROR]};
    uint64_t raised_before[CF_CLAUSE_COUNT];

    memcpy(raised_before, report->raised, sizeof raised_before);
    *container = (cf_container){.format = format == CF_NO_FORMAT ? cf_format_of(bytes) : format,
                                .path = report->path,
                                .bytes = bytes};
    /* Decided before the visitor reports: unsound values do not make a container unsafe to read. */
    if (cf_format_is_tested(container->format))
        container->is_accepted = parse(&parser) && cf_parser_is_clean(&parser);
    else
        CF_RAISE(report, FILE_FORMAT, cf_at(0, "magic"), "the file is not P64, CMF or GGUF");
    if (container->is_scanned)
        reading->visitor->end(reading->visitor->arg, &container->tensors);
    for (size_t clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        container->raised[clause] = report->raised[clause] > raised_before[clause];
    if (!container->is_accepted)
        cf_container_withhold(container);
    return container;
}

cf_container *cf_container_read_set(cf_scope *scope, cf_report *report, const cf_reading *reading)
{
    cf_container *const given =
        cf_container_read(scope, report, CF_NO_FORMAT, cf_file_map(scope, report->path), reading);

    if (!cf_format_is_tested(given->format) || !cf_format_row_of(given->format)->read_set)
        return given;
    return cf_format_row_of(given->format)->read_set(scope, report, given, reading);
}

cf_container *cf_container_load(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    cf_report *const report = cf_report_new(scope, path);
    cf_container *const container =
        cf_container_read_set(scope, report, &(cf_reading){.ops = ops, .depth = depth});

    cf_report_require_clean(report);
    return container;
}

cf_container *cf_container_load_bytes(cf_scope *scope, const cf_ops *ops, cf_span bytes, cf_depth depth)
{
    cf_report *const report = cf_report_new(scope, "the model");
    cf_container *const container =
        cf_container_read(scope, report, CF_NO_FORMAT, bytes, &(cf_reading){.ops = ops, .depth = depth});

    cf_report_require_clean(report);
    return container;
}

void cf_container_attribute(const cf_container *set, cf_report *report, size_t first)
{
    for (size_t i = first; i < report->finding_count; i++)
        for (size_t s = 0; report->findings[i].place.tensor && s < set->shard_count; s++)
            if (cf_tensors_find(&set->shards[s]->tensors, report->findings[i].place.tensor))
                report->findings[i].path = set->shards[s]->path;
}
