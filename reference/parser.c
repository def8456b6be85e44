#include "reference/parser.h"

#include "base/file.h"
#include "base/limits.h"
#include "reference/shard_name.h"

/* `show` may print each byte of a name as ten, so the limit on shared bytes is lower for names. */
enum { USUAL_NAME_BYTES = 256, SHARED_NAME_BYTES = CF_MAX_SHARED_BYTES / 16 };

const cf_dtype *cf_parser_dtype(const cf_parser *p, uint32_t id)
{
    return id <= p->edition->last_dtype ? cf_dtype_by_id(cf_format_row_of(p->container->format)->dtypes, id)
                                        : NULL;
}

void cf_parser_add_section(cf_parser *p, const char *name, cf_range range)
{
    if (range.size > 0)
        p->container->sections[p->container->section_count++] = (cf_section){name, range, false};
}

void cf_parser_mark_damaged(cf_parser *p, cf_range range)
{
    for (size_t i = 0; i < p->container->section_count; i++)
        p->container->sections[i].is_damaged |= cf_ranges_overlap(range, p->container->sections[i].range);
}

cf_tensor *cf_parser_add_tensors(cf_parser *p, uint64_t count)
{
    cf_limit(count, CF_MAX_TENSORS, "tensors");
    p->container->tensors = (cf_tensors){.items = CF_NEW(p->scope, cf_tensor, count), .count = count};
    return p->container->tensors.items;
}

void cf_parser_limit_names(const cf_parser *p, uint64_t name_bytes, uint64_t table_bytes)
{
    cf_limit(name_bytes, table_bytes + USUAL_NAME_BYTES * p->container->tensors.count + SHARED_NAME_BYTES,
             "bytes of tensor names that overlap");
}

void cf_parser_check_payload(cf_parser *p, cf_tensor *tensor, cf_place size_field)
{
    tensor->payload.data = p->bytes.data + tensor->offset;
    if (tensor->payload.dtype)
        cf_payload_check(p->scope, p->report, &tensor->payload, size_field, tensor->offset);
}

const uint64_t *cf_parser_visit_tensors(cf_parser *p)
{
    const cf_checksum_kind kind = cf_format_row_of(p->container->format)->checksum;
    const cf_tensors *const tensors = &p->container->tensors;
    const cf_tensor_visitor *const visitor = cf_parser_is_clean(p) ? p->reading->visitor : NULL;

    p->container->is_scanned = visitor != NULL;
    if (visitor)
        visitor->begin(visitor->arg, p->container);

    return p->reading->ops->tensor_checksums(p->scope, p->reading->ops, kind, p->bytes, tensors, visitor);
}

const uint64_t *cf_parser_sum_tensors(cf_parser *p)
{
    const cf_tensors *const tensors = &p->container->tensors;
    const uint64_t *const sums = cf_parser_visit_tensors(p);

    for (size_t i = 0; i < tensors->count; i++)
        tensors->items[i].is_damaged = tensors->items[i].is_in_file && sums[i] != tensors->items[i].checksum;
    return sums;
}

/* A shard set that looks like `face`, and has the tensors of all. */
static cf_container *join(cf_scope *scope, const cf_container *face, cf_container **shards, size_t count)
{
    uint64_t total = 0;

    for (size_t s = 0; s < count; s++)
        total += shards[s]->tensors.count;
    cf_limit(total, CF_MAX_TENSORS, "tensors");
    cf_container *const set = CF_COPY(scope, face);

    set->shards = shards;
    set->shard_count = count;
    set->tensors = (cf_tensors){.items = CF_NEW(scope, cf_tensor, total)};
    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; i < shards[s]->tensors.count; i++)
            set->tensors.items[set->tensors.count++] = shards[s]->tensors.items[i];
    cf_tensors_index(scope, &set->tensors);
    return set;
}

cf_container *cf_read_shards(cf_scope *scope, cf_report *report, const cf_reading *reading,
                             cf_container *given, const char *base, uint64_t given_no, uint64_t count,
                             const cf_shard_checks *checks)
{
    cf_container **const shards = CF_NEW(scope, cf_container *, count);
    bool is_sound = given->is_accepted;
    size_t found = 0;

    for (uint64_t no = 1; no <= count; no++) {
        report->path = cf_shard_path(scope, given->format, base, no, count);
        if (no == given_no) {
            shards[found++] = given;
        } else if (checks->is_there(report, given, no)) {
            cf_container *const shard =
                cf_container_read(scope, report, CF_NO_FORMAT, cf_file_map(scope, report->path), reading);

            shards[found++] = shard;
            is_sound &= shard->is_accepted && checks->belongs(scope, report, given, shard, no);
        } else {
            is_sound = false;
        }
    }

    cf_container *const model = join(scope, is_sound ? shards[0] : given, shards, found);
    const uint64_t errors = report->totals[CF_ERROR];
    report->path = model->path;
    if (is_sound)
        checks->check_merged(scope, report, model);
    if (!is_sound || report->totals[CF_ERROR] > errors)
        cf_container_withhold(model);
    return model;
}

void cf_container_withhold(cf_container *container)
{
    container->is_accepted = false;
    for (size_t i = 0; i < container->tensors.count; i++) {
        container->tensors.items[i].payload.data = NULL;
        container->tensors.items[i].payload.is_decodable = false;
    }
}
