#include "reference/container.h"

#include "base/file.h"
#include "reference/cmf/parse.h"
#include "reference/p64/layout.h"

const char *const cf_format_names[] = {"p64", "cmf", "gguf", "safetensors", "unknown"};

cf_format cf_format_of(cf_span bytes)
{
    if (cf_has_prefix(bytes, P64_MAGIC, 4))
        return CF_P64;
    if (cf_has_prefix(bytes, CMF_MAGIC, 4))
        return CF_CMF;
    if (cf_has_prefix(bytes, "GGUF", 4))
        return CF_GGUF;
    /* safetensors has no magic: a 64-bit length, far below 4 GiB, then a JSON object. */
    if (bytes.size > 8 && cf_load_u64(bytes.data) - 2 < UINT32_MAX && bytes.data[8] == '{')
        return CF_SAFETENSORS;
    return CF_NO_FORMAT;
}

cf_container *cf_container_read(cf_scope *scope, cf_report *report, cf_format format, cf_span bytes,
                                const cf_reading *reading)
{
    cf_container *const container = CF_NEW(scope, cf_container, 1);
    cf_parser parser = {scope, report, reading, container, bytes, report->totals[CF_ERROR]};
    uint64_t raised_before[CF_CLAUSE_COUNT];

    memcpy(raised_before, report->raised, sizeof raised_before);
    *container = (cf_container){.format = format == CF_NO_FORMAT ? cf_format_of(bytes) : format,
                                .path = report->path,
                                .bytes = bytes};
    if (container->format == CF_P64)
        p64_parse(&parser);
    else if (container->format == CF_CMF)
        cmf_parse(&parser);
    else
        CF_RAISE(report, FILE_FORMAT, cf_at(0, "magic"), "the file is neither P64 nor CMF");

    /* Decided before the visitor reports: unsound values do not make a container unsafe to read. */
    container->is_accepted =
        cf_parser_is_clean(&parser) && (container->format == CF_CMF || reading->depth != CF_DEPTH_LAYOUT);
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

    return given->cmf && given->cmf->shard_count > 1 ? cmf_read_siblings(scope, report, given, reading)
                                                     : given;
}

cf_container *cf_container_load(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    cf_report *const report = cf_report_new(scope, path);
    cf_container *const container = cf_container_read_set(scope, report, &(cf_reading){ops, depth, NULL});

    cf_report_require_clean(report);
    return container;
}

static cf_container *load(cf_scope *scope, const cf_reading *reading, const char *path, cf_span bytes)
{
    cf_report *const report = cf_report_new(scope, path);
    cf_container *const container = cf_container_read(scope, report, CF_NO_FORMAT, bytes, reading);

    cf_report_require_clean(report);
    return container;
}

cf_container *cf_container_load_alone(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    return load(scope, &(cf_reading){ops, depth, NULL}, path, cf_file_map(scope, path));
}

cf_container *cf_container_load_bytes(cf_scope *scope, const cf_ops *ops, cf_span bytes, cf_depth depth)
{
    return load(scope, &(cf_reading){ops, depth, NULL}, "the model", bytes);
}

void cf_container_attribute(const cf_container *set, cf_report *report, size_t first)
{
    for (size_t i = first; i < report->finding_count; i++)
        for (size_t s = 0; report->findings[i].place.tensor && s < set->shard_count; s++)
            if (cf_tensors_find(&set->shards[s]->tensors, report->findings[i].place.tensor))
                report->findings[i].path = set->shards[s]->path;
}
