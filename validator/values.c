#include "validator/values.h"

#include "base/half.h"
#include "base/text.h"
#include "kernels/scans.h"
#include "validator/stray_codes.h"

#include <math.h>
#include <stdatomic.h>

enum { CHUNK = 2048 }; /* elements decoded at a time */

/* How many there are of something in a tensor, and where the first is. Any thread may add to it. */
typedef struct {
    _Atomic uint64_t count, first;
} tally;

typedef struct {
    tally values; /* decoded values that are not finite, by element */
    tally halves; /* stored floats that are not finite, by byte */
    tally strays; /* by byte */
    _Atomic bool has_nonzero;
} tensor_tallies;

typedef struct {
    cf_scope *scope, *file_scope;
    cf_report *report;
    const cf_ops *ops;
    const cf_tensors *tensors;
    tensor_tallies *tallies;
    bool has_checksums;
} scan;

static void add(tally *total, cf_occurrences found)
{
    if (found.count == 0)
        return;
    total->count += found.count;
    for (uint64_t first = total->first;
         found.first < first && !atomic_compare_exchange_weak(&total->first, &first, found.first);)
        ;
}

/* As bits less the sign: the least magnitude that is not finite, and the least that could make a value so. */
static const struct {
    uint16_t infinite, suspect;
} limits[] = {
    [CF_HALF_SCALE] = {0x7c00, 0x7c00},
    [CF_HALF_WEIGHT] = {0x7c00, 0x7c00},
    [CF_HALF_UPPER] = {0x7f80, 0x7f80},
    /* A base under 62 and 31 steps under 2 stay below 2^124, which even a code of 8 cannot overflow. */
    [CF_HALF_LADDER_BASE] = {0x7c00, 0x53c0},
    [CF_HALF_LADDER_STEP] = {0x7c00, 0x4000},
};

static cf_occurrences find_infinite_halves(const cf_payload *payload, const cf_half_run *run)
{
    enum { MINUS_INFINITY = 0xfc00 }; /* as a ladder's base, a scale of zero */
    cf_occurrences found = {0};

    for (uint64_t i = 0; i < run->count * run->width; i++) {
        const uint64_t at = cf_half_at(run, i);
        const uint16_t half = cf_load_u16(payload->data + at);

        if ((half & 0x7fff) >= limits[run->kind].infinite &&
            !(run->kind == CF_HALF_LADDER_BASE && half == MINUS_INFINITY))
            cf_occurs(&found, run->kind == CF_HALF_UPPER ? at + 2 - run->stride : at);
    }
    return found;
}

static cf_occurrences find_infinite_values(const cf_ops *ops, const cf_payload *payload, uint64_t first,
                                           uint64_t count)
{
    cf_occurrences found = {0};
    float values[CHUNK];

    for (uint64_t at = first; at < first + count; at += CHUNK) {
        const uint64_t length = cf_min(CHUNK, first + count - at);

        ops->decode(ops, values, payload, at, length);
        for (uint64_t i = 0; i < length; i++)
            if (!isfinite(values[i]))
                cf_occurs(&found, at + i);
    }
    return found;
}

/* Only the scales are read, unless one of them is suspect. */
static void screen(const cf_ops *ops, tensor_tallies *tallies, const cf_payload *payload, uint64_t first,
                   uint64_t count)
{
    const cf_halves halves = payload->dtype->halves(payload, first, count);
    const cf_occurrences wild = payload->dtype->find_wild_scales
                                    ? payload->dtype->find_wild_scales(payload, first, count)
                                    : (cf_occurrences){0};
    bool is_suspect = wild.count > 0;

    for (const cf_half_run *run = halves.runs; run < halves.runs + CF_COUNT(halves.runs); run++) {
        if (run->count == 0 || cf_scans_of(ops)->peak16(payload->data + run->offset, run->count, run->stride,
                                                        run->width) < limits[run->kind].suspect)
            continue;
        is_suspect = true;
        add(&tallies->halves, find_infinite_halves(payload, run));
    }
    if (!payload->is_decodable)
        add(&tallies->halves, wild);
    else if (is_suspect)
        add(&tallies->values, find_infinite_values(ops, payload, first, count));
}

/* Nearly always settled by the first few values. */
static bool has_nonzero(const cf_ops *ops, const cf_payload *payload, uint64_t first, uint64_t count)
{
    float values[CHUNK];
    uint32_t bits = 0;

    for (uint64_t at = first, length = CF_GROUP; bits << 1 == 0 && at < first + count;
         at += length, length = CHUNK) {
        length = cf_min(length, first + count - at);
        ops->decode(ops, values, payload, at, length);
        for (uint64_t i = 0; i < length; i++)
            bits |= cf_f32_bits(values[i]);
    }
    return bits << 1 != 0;
}

/* Biases, and norms of the kind that is added to 1, may well be zero, and some have two dimensions. */
static bool is_weight_matrix(const cf_tensor *tensor)
{
    return tensor->payload.rows > 1 && tensor->payload.cols > 1 && !cf_ends_with(tensor->name, "bias") &&
           !cf_ends_with(tensor->name, "norm.weight");
}

static void begin(void *arg, const cf_container *file)
{
    scan *const s = arg;
    const cf_tensors *const tensors = &file->tensors;

    s->file_scope = cf_scope_new(s->scope);
    s->tensors = tensors;
    s->has_checksums = cf_format_row_of(file->format)->checksum != CF_NO_CHECKSUM;
    s->tallies = CF_NEW(s->file_scope, tensor_tallies, tensors->count);
    for (tensor_tallies *t = s->tallies; t < s->tallies + tensors->count; t++) {
        atomic_init(&t->values.first, UINT64_MAX);
        atomic_init(&t->halves.first, UINT64_MAX);
        atomic_init(&t->strays.first, UINT64_MAX);
    }
}

static void visit(void *arg, size_t tensor, uint64_t first, uint64_t count, int thread)
{
    const scan *const s = arg;
    const cf_payload *const payload = &s->tensors->items[tensor].payload;
    tensor_tallies *const tallies = &s->tallies[tensor];

    (void)thread;
    if (payload->dtype->is_raw)
        return;
    screen(s->ops, tallies, payload, first, count);
    if (!payload->is_decodable)
        return;
    add(&tallies->strays, cf_find_stray_codes(payload, first, count));
    if (!tallies->has_nonzero && has_nonzero(s->ops, payload, first, count))
        tallies->has_nonzero = true;
}

static void report_infinite(const scan *s, const cf_tensor *tensor, const tensor_tallies *tallies)
{
    const cf_payload *const payload = &tensor->payload;
    const uint64_t count = tallies->values.count, first = tallies->values.first;
    const bool is_stored = tallies->halves.count > 0;
    const char *const cause = !payload->dtype->is_quantised ? "they were written so"
                              : is_stored || payload->dtype->find_wild_scales
                                  ? "a scale or outlier was written so"
                                  : "the row's ladder of scales overflows";
    const uint64_t at = is_stored   ? tallies->halves.first
                        : count > 0 ? payload->dtype->halves(payload, first, 1).runs[0].offset
                                    : 0;
    const cf_place place = {tensor->offset + at, NULL, tensor->name};

    if (CF_CHECK(s->report, FILE_VALUES_FINITE, place, count == 0,
                 "%" PRIu64 " of %" PRIu64 " values %s NaN or infinite, the first at element %" PRIu64
                 " (row %" PRIu64 ", column %" PRIu64 ")%s%s",
                 count, cf_tensor_elements(tensor), count == 1 ? "is" : "are", first, first / payload->cols,
                 first % payload->cols, s->has_checksums ? "; the checksum holds, and " : "",
                 s->has_checksums ? cause : ""))
        CF_CHECK(s->report, FILE_VALUES_FINITE, place, !is_stored, "a scale or outlier is NaN or infinite%s",
                 payload->is_decodable ? ", though no value shows it in this reader" : "");
}

static void report_tensor(const scan *s, const cf_tensor *tensor, const tensor_tallies *tallies)
{
    const cf_payload *const payload = &tensor->payload;
    const cf_place place = {tensor->offset, NULL, tensor->name};

    if (payload->dtype->family == CF_DTYPES_P64)
        CF_CHECK(s->report, FILE_VALUES_UNSCANNED, place, payload->dtype->decode != NULL,
                 "there is no decoder for %s, so %s scanned", payload->dtype->name,
                 cf_payload_is_scannable(payload) ? "only its scales were" : "its values were not");
    if (!cf_payload_is_scannable(payload) || payload->dtype->is_raw)
        return;
    report_infinite(s, tensor, tallies);
    if (!payload->is_decodable)
        return;
    cf_report_stray_codes(s->report, tensor, (cf_occurrences){tallies->strays.count, tallies->strays.first});
    CF_CHECK(s->report, FILE_VALUES_DEAD, place, tallies->has_nonzero || !is_weight_matrix(tensor),
             "all %" PRIu64 " values of this matrix are zero", cf_tensor_elements(tensor));
}

static void end(void *arg, const cf_tensors *tensors)
{
    const scan *const s = arg;

    for (size_t i = 0; i < tensors->count; i++) {
        const cf_tensor *const tensor = &tensors->items[i];

        if (tensor->is_in_file && tensor->payload.dtype && !tensor->is_alias && !tensor->is_damaged)
            report_tensor(s, tensor, &s->tallies[i]);
    }
    cf_scope_free(s->file_scope);
}

cf_tensor_visitor cf_value_scan(cf_scope *scope, cf_report *report, const cf_ops *ops)
{
    scan *const s = CF_COPY(scope, &(scan){.scope = scope, .report = report, .ops = ops});

    return (cf_tensor_visitor){begin, visit, end, s};
}
