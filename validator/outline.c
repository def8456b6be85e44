#include "validator/outline.h"

#include "base/file.h"
#include "base/text.h"

#include <math.h>

const char *const cf_stretch_names[] = {"unused", "tensors", "metadata", "missing", "damaged"};

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    const cf_tensors *tensors;
    cf_value_range *ranges; /* a row of tensors for each thread; the first ends up with the totals */
} range_finder;

static void begin_ranges(void *arg, const cf_container *file)
{
    range_finder *const f = arg;
    const size_t count = file->tensors.count * (size_t)f->ops->threads;

    f->tensors = &file->tensors;
    f->ranges = CF_NEW(f->scope, cf_value_range, count);
    for (size_t i = 0; i < count; i++)
        f->ranges[i] = (cf_value_range){INFINITY, -INFINITY};
}

static cf_value_range widen(cf_value_range range, float low, float high)
{
    return (cf_value_range){low < range.low ? low : range.low, high > range.high ? high : range.high};
}

static void visit_ranges(void *arg, size_t tensor, uint64_t first, uint64_t count, int thread)
{
    enum { BATCH = 2048, LANES = 16 }; /* lanes that do not wait for each other */
    const range_finder *const f = arg;
    cf_value_range *const range = &f->ranges[(size_t)thread * f->tensors->count + tensor];
    float values[BATCH], lows[LANES], highs[LANES];

    if (!f->tensors->items[tensor].payload.is_decodable)
        return;
    for (size_t lane = 0; lane < LANES; lane++) {
        lows[lane] = INFINITY;
        highs[lane] = -INFINITY;
    }
    for (uint64_t done = 0; done < count; done += BATCH) {
        const size_t size = cf_min(BATCH, count - done);

        f->ops->decode(f->ops, values, &f->tensors->items[tensor].payload, first + done, size);
        for (size_t i = size; i % LANES != 0; i++)
            values[i] = NAN;
        for (size_t i = 0; i < size; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++) {
                const float value =
                    values[i + lane] + 0 * values[i + lane]; /* infinity becomes NaN, which never compares */

                lows[lane] = value < lows[lane] ? value : lows[lane];
                highs[lane] = value > highs[lane] ? value : highs[lane];
            }
    }
    for (size_t lane = 0; lane < LANES; lane++)
        *range = widen(*range, lows[lane], highs[lane]);
}

static void end_ranges(void *arg, const cf_tensors *tensors)
{
    const range_finder *const f = arg;

    for (size_t i = tensors->count; i < tensors->count * (size_t)f->ops->threads; i++)
        f->ranges[i % tensors->count] =
            widen(f->ranges[i % tensors->count], f->ranges[i].low, f->ranges[i].high);
}

cf_outline cf_outline_read(cf_scope *scope, const cf_ops *ops, const char *path, cf_outline_depth depth)
{
    cf_report *const report = cf_report_new(scope, path);
    range_finder finder = {.scope = scope, .ops = ops};
    const cf_tensor_visitor visitor = {begin_ranges, visit_ranges, end_ranges, &finder};
    const cf_reading reading = {.ops = ops,
                                .depth = depth == CF_OUTLINE_LAYOUT ? CF_DEPTH_LAYOUT : CF_DEPTH_VERIFY,
                                .visitor = depth == CF_OUTLINE_VALUES ? &visitor : NULL};
    const cf_container *const file =
        cf_container_read(scope, report, CF_NO_FORMAT, cf_file_map(scope, path), &reading);

    return (cf_outline){file, report, finder.ranges};
}

const char *cf_outline_dtype(cf_scope *scope, const cf_tensor *tensor)
{
    return tensor->payload.dtype ? tensor->payload.dtype->name
                                 : cf_sprintf(scope, "#%" PRIu32, tensor->dtype_id);
}

cf_stretch cf_outline_state(const cf_outline *outline, cf_range range, bool is_damaged, cf_stretch otherwise)
{
    if (is_damaged)
        return CF_LIES_DAMAGE;
    return cf_range_end(range) > outline->file->bytes.size ? CF_LIES_MISSING : otherwise;
}

typedef struct {
    uint64_t extent;
    size_t count;
    int64_t (*starts)[CF_LIES_DAMAGE +
                      1]; /* for each cell and kind: ranges that start there, less those that end */
} painter;

static void paint(const painter *p, cf_range range, cf_stretch kind)
{
    if (range.size == 0 || range.offset >= p->extent)
        return;
    p->starts[(unsigned __int128)range.offset * p->count / p->extent][kind]++;
    p->starts[((unsigned __int128)cf_min(cf_range_end(range), p->extent) * p->count - 1) / p->extent + 1]
             [kind]--;
}

/* A claim far past the end would squeeze the file itself out of the map. */
static uint64_t mapped_extent(const cf_container *file)
{
    uint64_t extent = file->bytes.size;

    for (size_t i = 0; i < file->section_count; i++)
        extent = cf_max(extent, cf_range_end(file->sections[i].range));
    for (size_t i = 0; i < file->tensors.count; i++)
        extent = cf_max(extent, cf_range_end(cf_tensor_range(&file->tensors.items[i])));
    return cf_min(extent, 20 * file->bytes.size);
}

uint64_t cf_outline_map(cf_scope *scope, const cf_outline *outline, cf_stretch *cells, size_t count)
{
    const cf_container *const file = outline->file;
    const painter p = {mapped_extent(file), count, cf_alloc(scope, count + 1, sizeof *p.starts)};
    int64_t open[CF_LIES_DAMAGE + 1] = {0};

    for (const cf_section *s = file->sections; s < file->sections + file->section_count; s++)
        if (strcmp(s->name, "data") != 0)
            paint(&p, s->range, s->is_damaged ? CF_LIES_DAMAGE : CF_LIES_METADATA);
    for (size_t i = 0; i < file->tensors.count; i++)
        paint(&p, cf_tensor_range(&file->tensors.items[i]),
              file->tensors.items[i].is_damaged ? CF_LIES_DAMAGE : CF_LIES_TENSORS);
    paint(&p, (cf_range){file->bytes.size, p.extent - file->bytes.size}, CF_LIES_MISSING);
    for (size_t cell = 0; cell < count; cell++) {
        cells[cell] = CF_LIES_NOTHING;
        for (cf_stretch kind = CF_LIES_TENSORS; kind <= CF_LIES_DAMAGE; kind++)
            if ((open[kind] += p.starts[cell][kind]) > 0)
                cells[cell] = kind;
    }
    return p.extent;
}
