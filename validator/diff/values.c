/* Holds the values of each pair of tensors to the bounds of their dtypes, a band of rows at a time. */
#include "validator/diff/values.h"

#include "base/text.h"
#include "validator/diff/survey.h"

#include <math.h>

enum { BAND_ELEMENTS = 2048, BANDS_IN_A_JOB = 128 };

typedef struct {
    cf_tensor_pair *pair;
    uint64_t first, count;
    bool has_other_bytes;
    bool surveys;
    cf_errors errors;
    cf_survey survey;
} job;

typedef struct {
    const cf_ops *ops;
    job *jobs;
    float *arrays;
    uint64_t array_size;
} measuring;

bool cf_same_encoding(const cf_view *a, const cf_view *b)
{
    if (a->values != b->values || a->factor != b->factor ||
        a->stored->payload.is_decodable != b->stored->payload.is_decodable)
        return false;
    if (!cf_view_dtype(a) || !cf_view_dtype(b))
        return cf_view_dtype(a) == cf_view_dtype(b) && a->stored->dtype_id == b->stored->dtype_id;
    return cf_view_dtype(a) == cf_view_dtype(b) ||
           (!cf_view_dtype(a)->is_quantised && cf_view_dtype(a)->decode &&
            cf_view_dtype(a)->decode == cf_view_dtype(b)->decode);
}

/* A band holds whole rows where a scale belongs to a row or rows are moved, and always whole groups. */
static uint64_t band_size(const cf_tensor_pair *pair)
{
    const uint64_t cols = cf_max(pair->a->cols, pair->b->cols);
    const uint64_t unit = cols % CF_GROUP == 0 ? cols : cols * CF_GROUP;

    if (!cf_view_dtype(pair->a)->is_quantised && !cf_view_dtype(pair->b)->is_quantised && !pair->a->col_map &&
        !pair->b->col_map && cols > BAND_ELEMENTS * BANDS_IN_A_JOB)
        return BAND_ELEMENTS;
    return cf_min(unit * cf_max(BAND_ELEMENTS / unit, 1), cf_view_elements(pair->a));
}

/* Most of the bytes are the float side's. They are fetched during the sums, before its decoder asks for them.
 */
static upcoming floats_ahead(const cf_view *view, const job *j)
{
    const cf_dtype *const dtype = cf_view_dtype(view);

    if (dtype->is_quantised)
        return (upcoming){0};

    const uint64_t size = dtype->block_bytes, first = cf_view_stored_index(view, j->first);
    const uint8_t *const at = view->stored->payload.data + first * size + 3 * READ_AHEAD / 2;
    return (upcoming){at, at + j->count * size, size};
}

static void compare_values(void *arg, size_t index, int thread)
{
    const measuring *const m = arg;
    job *const j = &m->jobs[index];
    const cf_tensor_pair *const pair = j->pair;
    const uint64_t band = band_size(pair), end = j->first + j->count;
    upcoming later = floats_ahead(cf_coarser_side(pair) ? pair->a : pair->b, j);
    cf_bounds bounds = cf_pair_allowance(m->ops, pair);
    cf_errors errors = {0};
    cf_survey survey = {0};
    float *const arrays = m->arrays + (size_t)thread * (2 + CF_SPARE_ARRAYS) * m->array_size;
    cf_band_pair values = {.ops = m->ops,
                           .values = {arrays, arrays + m->array_size},
                           .spare = arrays + 2 * m->array_size,
                           .room = m->array_size};

    for (values.first = j->first; values.first < end; values.first += band) {
        values.count = cf_min(band, end - values.first);
        cf_view_read(m->ops, values.values[0], pair->a, values.first, values.count);
        cf_view_read(m->ops, values.values[1], pair->b, values.first, values.count);
        bounds.each = cf_band_allowance(pair, &values);
        cf_errors_add(m->ops, &errors, values.values[0], values.values[1], &bounds, values.first,
                      values.count, &later);
        if (j->surveys)
            cf_survey_band(&survey, pair, &values, &bounds);
    }
    j->errors = errors;
    j->survey = survey;
}

static bool lie_alike(const cf_view *a, const cf_view *b)
{
    return cf_view_is_whole(a) && cf_view_is_whole(b) && a->stored->payload.size == b->stored->payload.size;
}

/* Here first and count are of bytes if the tensors lie alike, and otherwise of rows. */
static void compare_bytes(void *arg, size_t index, int thread)
{
    job *const j = &((job *)arg)[index];
    const cf_view *const a = j->pair->a;
    const cf_view *const b = j->pair->b;

    (void)thread;
    if (lie_alike(a, b)) {
        j->has_other_bytes =
            memcmp(a->stored->payload.data + j->first, b->stored->payload.data + j->first, j->count) != 0;
        return;
    }
    for (uint64_t row = j->first; row < j->first + j->count && !j->has_other_bytes; row++)
        j->has_other_bytes = !cf_span_equal(cf_view_row_bytes(a, row), cf_view_row_bytes(b, row));
}

typedef struct {
    job *items;
    size_t count;
} job_list;

static void add_jobs(cf_scope *scope, job_list *jobs, cf_tensor_pair *pair, uint64_t total, uint64_t step)
{
    for (uint64_t first = 0; first < total; first += step)
        *CF_PUSH(scope, jobs->items, jobs->count) =
            (job){.pair = pair, .first = first, .count = cf_min(step, total - first)};
}

/* Leaves CF_WITHIN_BOUND on each pair whose bytes do not show that it is the same. */
static void find_copies(cf_scope *scope, const cf_ops *ops, cf_tensor_pair *pairs, size_t count)
{
    enum { JOB_BYTES = 2 << 20 };
    job_list jobs = {0};

    for (cf_tensor_pair *pair = pairs; pair < pairs + count; pair++) {
        if (pair->verdict != CF_SAME_VALUES || cf_view_elements(pair->a) == 0)
            continue;

        const bool is_alike = cf_same_encoding(pair->a, pair->b);
        const uint64_t row_size = cf_view_row_bytes(pair->a, 0).size;
        if (is_alike && lie_alike(pair->a, pair->b))
            add_jobs(scope, &jobs, pair, pair->a->stored->payload.size, JOB_BYTES);
        else if (is_alike && row_size > 0 && row_size == cf_view_row_bytes(pair->b, 0).size)
            add_jobs(scope, &jobs, pair, pair->a->rows, cf_ceil_div(JOB_BYTES, row_size));
        else
            pair->verdict = CF_WITHIN_BOUND;
    }
    ops->for_each(ops, jobs.count, compare_bytes, jobs.items);
    for (size_t i = 0; i < jobs.count; i++)
        if (jobs.items[i].has_other_bytes)
            jobs.items[i].pair->verdict = CF_WITHIN_BOUND;
}

static void give_up_on(cf_scope *scope, cf_tensor_pair *pair)
{
    const cf_tensor *const opaque = pair->a->stored->payload.is_decodable ? pair->b->stored : pair->a->stored;

    pair->verdict = cf_same_encoding(pair->a, pair->b) ? CF_OTHER_BYTES : CF_NOT_COMPARED;
    pair->description =
        opaque->payload.dtype
            ? cf_sprintf(scope, "the bytes differ, and we cannot decode this %s tensor",
                         opaque->payload.dtype->name)
            : cf_sprintf(scope, "the bytes differ, and we do not know dtype %" PRIu32, opaque->dtype_id);
}

static bool is_rough(const cf_tensor_pair *pair)
{
    return cf_row_rule_for(pair) != CF_FINE;
}

/* A pair's jobs follow one another. */
static void measure(measuring *m, job_list jobs)
{
    m->jobs = jobs.items;
    m->ops->for_each(m->ops, jobs.count, compare_values, m);
    for (size_t i = 0; i < jobs.count;) {
        cf_tensor_pair *const pair = jobs.items[i].pair;
        const bool is_surveyed = jobs.items[i].surveys;
        cf_survey survey = {0};

        pair->errors = (cf_errors){0};
        for (; i < jobs.count && jobs.items[i].pair == pair; i++) {
            cf_errors_merge(&pair->errors, &jobs.items[i].errors);
            cf_survey_merge(&survey, &jobs.items[i].survey);
        }
        pair->verdict = pair->errors.beyond          ? CF_OTHER_VALUES
                        : pair->errors.max_error > 0 ? CF_WITHIN_BOUND
                                                     : CF_SAME_VALUES;
        if (is_surveyed && pair->errors.max_error > 0 && isfinite(pair->errors.max_error))
            cf_survey_conclude(&survey, pair);
    }
}

static void add_value_jobs(cf_scope *scope, job_list *jobs, cf_tensor_pair *pair, bool surveys)
{
    const size_t first = jobs->count;

    add_jobs(scope, jobs, pair, cf_view_elements(pair->a), band_size(pair) * BANDS_IN_A_JOB);
    for (size_t i = first; i < jobs->count; i++)
        jobs->items[i].surveys = surveys;
}

void cf_measure_pairs(cf_scope *scope, const cf_ops *ops, cf_tensor_pair *pairs, size_t count)
{
    CF_SCRATCH(scratch, scope);
    measuring m = {.ops = ops};
    job_list jobs = {0}, second_looks = {0};

    find_copies(scratch, ops, pairs, count);
    for (cf_tensor_pair *pair = pairs; pair < pairs + count; pair++) {
        if (pair->verdict != CF_WITHIN_BOUND)
            continue;
        if (!pair->a->stored->payload.is_decodable || !pair->b->stored->payload.is_decodable) {
            give_up_on(scope, pair);
            continue;
        }
        /* Decoded, wide integers that differ may round to one float. */
        if (cf_view_dtype(pair->a)->is_raw && cf_view_dtype(pair->a)->block_bytes >= 4 &&
            cf_same_encoding(pair->a, pair->b)) {
            pair->verdict = CF_OTHER_BYTES;
            pair->description = "the integers differ";
            continue;
        }
        pair->verdict = CF_SAME_VALUES;
        m.array_size = cf_max(m.array_size, cf_round_up(band_size(pair), CF_GROUP) + CF_GROUP);
        add_value_jobs(scratch, &jobs, pair, is_rough(pair));
    }
    m.arrays =
        cf_alloc_aligned(scratch, (size_t)ops->threads * (2 + CF_SPARE_ARRAYS) * m.array_size, sizeof(float));
    measure(&m, jobs);
    /* Fine dtypes nearly always keep to their bounds, so only those that do not are surveyed. */
    for (cf_tensor_pair *pair = pairs; pair < pairs + count; pair++)
        if (pair->verdict == CF_OTHER_VALUES && cf_counts_as_quantised(pair, cf_coarser_side(pair)) &&
            !is_rough(pair))
            add_value_jobs(scratch, &second_looks, pair, true);
    measure(&m, second_looks);
}
