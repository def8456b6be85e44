/* Names the usual mistakes of converters. Each is tried on a sample of the values, and the best fit wins. */
#include "base/random.h"
#include "base/text.h"
#include "validator/diff/values.h"

#include <math.h>

enum { SAMPLES = 512, ROW_PREFIX = 64, LARGEST_HEAD = 1024 };

/* A mistake is named only if it leaves this share of the squared error, or less. */
static const double left_over = 0.1;

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    const char *const *labels;
    cf_tensor_pair *pair;
    size_t count;
    uint64_t at[SAMPLES];
    float a[SAMPLES], b[SAMPLES];
    double to_beat;
} trial;

static float value_at(const trial *t, const cf_view *view, uint64_t index)
{
    float value;

    cf_view_read(t->ops, &value, view, index, 1);
    return value;
}

static double squared_distance(const float *x, const float *y, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += ((double)x[i] - y[i]) * ((double)x[i] - y[i]);
    return isnan(sum) ? INFINITY : sum;
}

static double squared_norm(const float *x, size_t count)
{
    static const float zeros[SAMPLES];
    return squared_distance(x, zeros, count);
}

/* Whether x and y, which a mistake would make equal, fit better than anything so far. */
static bool fits_best(trial *t, const float *x, const float *y, const char *pattern)
{
    const double error = squared_distance(x, y, t->count);

    if (!(error < t->to_beat && error <= left_over * squared_norm(y, t->count)))
        return false;
    t->to_beat = error / 2; /* of two that fit about as well, the first is the simpler */
    t->pair->pattern = pattern;
    return true;
}

static void try_offset_and_factor(trial *t)
{
    double product = 0;
    float guess[SAMPLES];

    for (int offset = -1; offset <= 1; offset += 2) {
        for (size_t i = 0; i < t->count; i++)
            guess[i] = t->a[i] + (float)offset;
        if (fits_best(t, guess, t->b, "offset"))
            t->pair->description = cf_sprintf(
                t->scope, "off by one: %s is %s %s 1, as when a norm's (1 + w) is applied twice or never",
                t->labels[1], t->labels[0], offset < 0 ? "minus" : "plus");
    }
    for (size_t i = 0; i < t->count; i++)
        product += (double)t->a[i] * t->b[i];

    const double factor = product / squared_norm(t->a, t->count);
    for (size_t i = 0; i < t->count; i++)
        guess[i] = (float)(factor * t->a[i]);
    if (fits_best(t, guess, t->b, "factor")) {
        t->pair->factor = factor;
        t->pair->description = cf_sprintf(t->scope, "scaled by a constant factor: %s is %s times %.4g",
                                          t->labels[1], t->labels[0], factor);
    }
}

static void try_transpose(trial *t)
{
    const cf_view *const a = t->pair->a;
    const cf_view *const b = t->pair->b;
    float guess[SAMPLES];

    for (size_t i = 0; i < t->count; i++)
        guess[i] = value_at(t, b, t->at[i] % a->cols * a->rows + t->at[i] / a->cols);
    if (fits_best(t, guess, t->a, "transposed"))
        t->pair->description = cf_sprintf(t->scope, "transposed: the rows of %s are the columns of %s",
                                          t->labels[0], t->labels[1]);
}

static void try_swapped_bytes(trial *t, const cf_view *view, const float *other, const char *label)
{
    cf_payload swapped = view->stored->payload;
    const size_t width = swapped.dtype->block_bytes;
    uint8_t bytes[4 * SAMPLES];
    float guess[SAMPLES];

    if (swapped.dtype->is_quantised || width < 2)
        return;
    for (size_t i = 0; i < t->count; i++)
        for (size_t k = 0; k < width; k++)
            bytes[i * width + k] = swapped.data[(cf_view_stored_index(view, t->at[i]) + 1) * width - 1 - k];
    swapped.data = bytes;
    swapped.rows = 1;
    swapped.cols = t->count;
    swapped.dtype->decode(guess, &swapped, 0, t->count);
    if (fits_best(t, guess, other, "swapped-bytes"))
        t->pair->description =
            cf_sprintf(t->scope, "swapped bytes: the values of %s are in big-endian order", label);
}

/* Row j of a head's first half, and of its second, become rows 2j and 2j + 1. A bias has a value per row. */
static void try_rope_order(trial *t, const cf_view *interleaved, const float *other, const char *label)
{
    const uint64_t cols = t->pair->a->rank > 1 ? t->pair->a->cols : 1,
                   rows = cf_view_elements(t->pair->a) / cols;
    float guess[SAMPLES];

    for (uint64_t head = 4; head <= cf_min(rows, LARGEST_HEAD); head += 2) {
        if (rows % head != 0)
            continue;

        double error = 0; /* each value is a cache miss, so a hopeless guess is dropped early */
        for (size_t i = 0; i < t->count && error < t->to_beat; i++) {
            const uint64_t row = t->at[i] / cols, within = row % head;
            const uint64_t moved = row - within + within % (head / 2) * 2 + within / (head / 2);

            guess[i] = value_at(t, interleaved, moved * cols + t->at[i] % cols);
            error += squared_distance(guess + i, other + i, 1);
        }
        if (error < t->to_beat && fits_best(t, guess, other, "permuted-rows"))
            t->pair->description = cf_sprintf(t->scope,
                                              "permuted rows: %s has the halves of each %" PRIu64
                                              "-row head interleaved once more, "
                                              "as when the Q/K permutation for RoPE is skipped or repeated",
                                              label, head);
    }
}

static uint64_t first_fault(const cf_tensor_pair *pair)
{
    return pair->misfit.rows > 0 ? pair->misfit.first : pair->errors.first_beyond;
}

/* Looks in B for the first row of A that differs. */
static void try_moved_row(const trial *t)
{
    const cf_view *const a = t->pair->a;
    const cf_view *const b = t->pair->b;
    const uint64_t row = first_fault(t->pair) / a->cols, width = cf_min(a->cols, ROW_PREFIX);
    float sought[ROW_PREFIX], found[ROW_PREFIX];
    double least = INFINITY, in_place = 0;
    uint64_t nearest = row;

    cf_view_read(t->ops, sought, a, row * a->cols, width);
    for (uint64_t r = 0; r < a->rows; r++) {
        cf_view_read(t->ops, found, b, r * a->cols, width);

        const double error = squared_distance(sought, found, width);
        in_place = r == row ? error : in_place;
        nearest = error < least ? r : nearest;
        least = fmin(least, error);
    }
    if (width < 4 || !(least < left_over * fmin(in_place, squared_norm(sought, width))))
        return;
    t->pair->pattern = "permuted-rows";
    t->pair->description =
        cf_sprintf(t->scope, "permuted rows: row %" PRIu64 " of %s is row %" PRIu64 " of %s", row,
                   t->labels[0], nearest, t->labels[1]);
}

static void take_sample(trial *t)
{
    const uint64_t elements = cf_view_elements(t->pair->a);
    cf_random random = {1};

    t->count = cf_min(elements, SAMPLES);
    for (size_t i = 0; i < t->count; i++) {
        t->at[i] = elements > SAMPLES ? cf_random_below(&random, elements) : i;
        t->a[i] = value_at(t, t->pair->a, t->at[i]);
        t->b[i] = value_at(t, t->pair->b, t->at[i]);
    }
    t->to_beat = left_over * squared_distance(t->a, t->b, t->count);
}

static const char *where_they_part(const trial *t)
{
    const cf_tensor_pair *const pair = t->pair;
    const uint64_t first = first_fault(pair), row = first / pair->a->cols, col = first % pair->a->cols;

    if (pair->misfit.is_of_size)
        return cf_sprintf(
            t->scope, "scaled by more than the dtypes explain: %s is about %.2g times the size of %s",
            t->labels[1], sqrt(squared_norm(t->b, t->count) / squared_norm(t->a, t->count)), t->labels[0]);
    if (pair->misfit.rows > 0)
        return cf_sprintf(t->scope,
                          "%" PRIu64 " of %" PRIu64
                          " rows differ by more than rounding explains, as at row %" PRIu64
                          ", from column %" PRIu64,
                          pair->misfit.rows, pair->a->rows, row, col);
    return cf_sprintf(
        t->scope,
        "%" PRIu64 " of %" PRIu64 " values differ by more than the dtypes explain; the first, at row %" PRIu64
        ", column %" PRIu64 ", is %.7g in %s and %.7g in %s",
        pair->errors.beyond, cf_view_elements(pair->a), row, col, (double)value_at(t, pair->a, first),
        t->labels[0], (double)value_at(t, pair->b, first), t->labels[1]);
}

static void describe_doubt(trial *t)
{
    take_sample(t);
    t->pair->description =
        cf_sprintf(t->scope, "%s. Calibration, or quantising twice, could do that, and so could a fault",
                   where_they_part(t));
}

static void describe_values(trial *t)
{
    cf_tensor_pair *const pair = t->pair;

    take_sample(t);
    try_offset_and_factor(t);
    try_transpose(t);
    try_swapped_bytes(t, pair->b, t->a, t->labels[1]);
    try_swapped_bytes(t, pair->a, t->b, t->labels[0]);
    try_rope_order(t, pair->b, t->a, t->labels[1]);
    try_rope_order(t, pair->a, t->b, t->labels[0]);
    if (!pair->pattern)
        try_moved_row(t);
    if (pair->pattern)
        return;
    pair->pattern = pair->misfit.is_of_size ? "factor" : NULL;
    pair->description = where_they_part(t);
}

static void describe_shapes(trial *t)
{
    cf_tensor_pair *const pair = t->pair;
    const char *detail = "";

    if (pair->a->rows == pair->b->cols && pair->a->cols == pair->b->rows && cf_view_elements(pair->a) > 0 &&
        pair->a->stored->payload.is_decodable && pair->b->stored->payload.is_decodable) {
        take_sample(t);
        try_transpose(t);
        detail = pair->pattern ? ": transposed" : ": the dimensions are in reverse order";
    }
    pair->description = cf_sprintf(t->scope, "%s in %s and %s in %s%s", cf_view_shape_text(t->scope, pair->a),
                                   t->labels[0], cf_view_shape_text(t->scope, pair->b), t->labels[1], detail);
}

void cf_describe_pair(cf_scope *scope, const cf_ops *ops, const char *const labels[2], cf_tensor_pair *pair)
{
    trial t = {.scope = scope, .ops = ops, .labels = labels, .pair = pair};

    if (pair->verdict == CF_OTHER_SHAPE)
        describe_shapes(&t);
    else if (pair->verdict == CF_IN_DOUBT)
        describe_doubt(&t);
    else
        describe_values(&t);
}
