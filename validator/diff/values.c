/* Holds the values of each pair of tensors to the bounds of their dtypes, a band of rows at a time. */
#include "validator/diff/values.h"

#include "base/text.h"
#include "reference/codecs/encode.h"

#include <math.h>

enum { BAND_ELEMENTS = 2048, BANDS_IN_A_JOB = 128 };

/* Unrelated rows agree by about 0. Encoders that flip signs on purpose, to cancel errors, stay above this. */
static const float least_agreement = 0.3f;

typedef struct {
    cf_tensor_pair *pair;
    uint64_t first, count;
    cf_errors errors;
} job;

/* One thread's arrays, each a band long. */
enum { VALUES_A, VALUES_B, BOUNDS, MORE_BOUNDS, STORED_VALUES, STORED_BOUNDS, ARRAY_COUNT };

typedef struct {
    const cf_ops *ops;
    job *jobs;
    float *arrays;
    uint64_t array_size;
} measuring;

static const cf_dtype *dtype_of(const cf_view *view)
{
    return view->stored->payload.dtype;
}

bool cf_same_encoding(const cf_view *a, const cf_view *b)
{
    if (a->values != b->values || a->stored->payload.is_decodable != b->stored->payload.is_decodable)
        return false;
    if (!dtype_of(a) || !dtype_of(b))
        return dtype_of(a) == dtype_of(b) && a->stored->dtype_id == b->stored->dtype_id;
    return dtype_of(a) == dtype_of(b) ||
           (!dtype_of(a)->is_quantised && dtype_of(a)->decode && dtype_of(a)->decode == dtype_of(b)->decode);
}

/* Under three bits a weight, a bound on each value says too little. */
static bool is_coarse(const cf_view *view)
{
    const cf_dtype *const dtype = dtype_of(view);
    return dtype->block_bytes > 0 && 8 * dtype->block_bytes < 3 * dtype->block_elements;
}

/* A band holds whole rows where a scale belongs to a row or rows are moved, and always whole groups. */
static uint64_t band_size(const cf_tensor_pair *pair)
{
    const uint64_t cols = cf_max(pair->a->cols, pair->b->cols);
    const uint64_t unit = cols % CF_GROUP == 0 ? cols : cols * CF_GROUP;

    if (!dtype_of(pair->a)->is_quantised && !dtype_of(pair->b)->is_quantised && !pair->a->col_map &&
        !pair->b->col_map && cols > BAND_ELEMENTS * BANDS_IN_A_JOB)
        return BAND_ELEMENTS;
    return cf_min(unit * cf_max(BAND_ELEMENTS / unit, 1), cf_view_elements(pair->a));
}

/* What view's dtype may do to the other's values. Bounds are worked out in stored order. */
static bool find_bounds(float *bounds, const cf_view *view, const cf_dtype *other, const float *others, uint64_t first,
                        uint64_t count, float *const *arrays)
{
    const cf_payload *const stored = &view->stored->payload;
    const uint64_t run = view->row_map || view->col_map ? view->cols : count;
    const uint64_t *const map = view->col_map;
    bool has_bound = true;

    for (uint64_t done = 0; done < count && has_bound; done += run) {
        const uint64_t start = cf_view_stored_index(view, first + done) - (map ? map[0] : 0);

        for (uint64_t i = 0; map && i < run; i++)
            arrays[STORED_VALUES][map[i]] = others[done + i];
        has_bound =
            cf_error_bounds(map ? arrays[STORED_BOUNDS] : bounds + done, stored,
                            map ? arrays[STORED_VALUES] : others + done, start, cf_min(run, count - done), other);
        for (uint64_t i = 0; map && i < run; i++)
            bounds[done + i] = arrays[STORED_BOUNDS][map[i]];
    }
    return has_bound;
}

/* Either may have been made from the other, or both from a third, so the bounds add up. */
static void fill_bounds(const cf_tensor_pair *pair, uint64_t first, uint64_t count, float *const *arrays)
{
    const cf_view *const views[] = {pair->a, pair->b};
    const bool are_one_float = cf_same_encoding(pair->a, pair->b) && !dtype_of(pair->a)->is_quantised;
    float *const bounds = arrays[BOUNDS];
    size_t terms = 0;

    for (size_t side = 0; side < 2 && !are_one_float; side++) {
        if (dtype_of(views[side])->decode != p64_f32.decode)
            terms += find_bounds(arrays[BOUNDS + terms], views[side], dtype_of(views[!side]), arrays[!side], first, count, arrays);
    }
    if (terms == 0)
        memset(bounds, 0, count * sizeof *bounds);
    if (terms == 2)
        cf_add_floats(bounds, arrays[MORE_BOUNDS], count);
    for (uint64_t i = 0; pair->a->values != pair->b->values && i < count; i++)
        bounds[i] += 0x1p-21f * (1 + fabsf(arrays[VALUES_A][i])); /* GGUF's sum or exponential, done in f32 */
}

/* A row whose signs are not the other's gets no allowance. */
static void withdraw_bounds_of_strange_rows(uint64_t cols, uint64_t count, float *const *arrays)
{
    for (uint64_t i = 0; cols >= CF_GROUP && i + cols <= count; i += cols)
        if (cf_sign_agreement(arrays[VALUES_A] + i, arrays[VALUES_B] + i, cols) < least_agreement)
            for (uint64_t k = i; k < i + cols; k++)
                arrays[BOUNDS][k] = fminf(arrays[BOUNDS][k], 0x1p-13f); /* but for what a zero row becomes */
}

static void compare_values(void *arg, size_t index, int thread)
{
    const measuring *const m = arg;
    job *const j = &m->jobs[index];
    const cf_tensor_pair *const pair = j->pair;
    const uint64_t band = band_size(pair), end = j->first + j->count;
    float *arrays[ARRAY_COUNT];

    for (size_t i = 0; i < ARRAY_COUNT; i++)
        arrays[i] = m->arrays + ((size_t)thread * ARRAY_COUNT + i) * m->array_size;
    for (uint64_t first = j->first; first < end; first += band) {
        const uint64_t count = cf_min(band, end - first);

        cf_view_read(m->ops, arrays[VALUES_A], pair->a, first, count);
        cf_view_read(m->ops, arrays[VALUES_B], pair->b, first, count);
        fill_bounds(pair, first, count, arrays);
        if (is_coarse(pair->a) || is_coarse(pair->b))
            withdraw_bounds_of_strange_rows(pair->a->cols, count, arrays);
        cf_errors_add(&j->errors, arrays[VALUES_A], arrays[VALUES_B], arrays[BOUNDS], first, count);
    }
}

static bool lie_alike(const cf_view *a, const cf_view *b)
{
    return cf_view_is_whole(a) && cf_view_is_whole(b) && a->stored->payload.size == b->stored->payload.size;
}

/* Here first and count are of bytes if the tensors lie alike, and otherwise of rows. */
static void compare_bytes(void *arg, size_t index, int thread)
{
    job *const j = &((job *)arg)[index];
    const cf_view *const a = j->pair->a, *const b = j->pair->b;

    (void)thread;
    if (lie_alike(a, b)) {
        j->errors.unequal =
            memcmp(a->stored->payload.data + j->first, b->stored->payload.data + j->first, j->count) != 0;
        return;
    }
    for (uint64_t row = j->first; row < j->first + j->count && !j->errors.unequal; row++)
        j->errors.unequal = !cf_span_equal(cf_view_row_bytes(a, row), cf_view_row_bytes(b, row));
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
        if (jobs.items[i].errors.unequal)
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

void cf_measure_pairs(cf_scope *scope, const cf_ops *ops, cf_tensor_pair *pairs, size_t count)
{
    cf_scope *const scratch = cf_scope_new(scope);
    measuring m = {.ops = ops};
    job_list jobs = {0};

    find_copies(scratch, ops, pairs, count);
    for (cf_tensor_pair *pair = pairs; pair < pairs + count; pair++) {
        if (pair->verdict != CF_WITHIN_BOUND)
            continue;
        if (!pair->a->stored->payload.is_decodable || !pair->b->stored->payload.is_decodable) {
            give_up_on(scope, pair);
            continue;
        }
        pair->verdict = CF_SAME_VALUES;
        m.array_size = cf_max(m.array_size, cf_round_up(band_size(pair), CF_GROUP) + CF_GROUP);
        add_jobs(scratch, &jobs, pair, cf_view_elements(pair->a), band_size(pair) * BANDS_IN_A_JOB);
    }
    m.jobs = jobs.items;
    m.arrays = cf_alloc_aligned(scratch, (size_t)ops->threads * ARRAY_COUNT * m.array_size, sizeof(float));
    ops->for_each(ops, jobs.count, compare_values, &m);
    for (size_t i = 0; i < jobs.count; i++) {
        cf_tensor_pair *const pair = jobs.items[i].pair;

        cf_errors_merge(&pair->errors, &jobs.items[i].errors);
        pair->verdict = pair->errors.beyond    ? CF_OTHER_VALUES
                        : pair->errors.unequal ? CF_WITHIN_BOUND
                                               : CF_SAME_VALUES;
    }
    cf_scope_free(scratch);
}
