/* Pairs the tensors of two models by name. */
#include "base/text.h"
#include "sources/format.h"
#include "validator/diff/bounds.h"
#include "validator/diff/values.h"

#include <math.h>
#include <stdlib.h>

const char *const cf_tensor_verdict_names[] = {"same",      "within-bound", "left-out",     "not-compared",
                                               "in-doubt",  "other-bytes",  "other-values", "other-shape",
                                               "only-in-a", "only-in-b"};

/* Dimensions of 1 come and go between formats. */
static bool have_one_shape(const cf_view *a, const cf_view *b)
{
    for (uint32_t i = 0, j = 0;; i++, j++) {
        while (i < a->rank && a->dims[i] == 1)
            i++;
        while (j < b->rank && b->dims[j] == 1)
            j++;
        if (i == a->rank || j == b->rank)
            return i == a->rank && j == b->rank;
        if (a->dims[i] != b->dims[j])
            return false;
    }
}

/* A tied head is stored by some writers and not by others. */
static const cf_view *find(const cf_source *source, const cf_views *views, const char *name)
{
    const cf_view *const view = cf_views_find(views, name);
    const bool may_tie = source->extent != CF_ALL_SETTINGS || source->settings.ties_embeddings;

    return !view && may_tie && strcmp(name, "lm_head.weight") == 0
               ? cf_views_find(views, "model.embed_tokens.weight")
               : view;
}

/* llama.cpp records its importance matrix in these keys. */
static bool is_weighted(const cf_source *source)
{
    return source->gguf && gguf_find(source->gguf, "quantize.imatrix.entries_count");
}

static cf_tensor_pair pair_up(const cf_diff *diff, const cf_views views[2], const char *name)
{
    cf_tensor_pair pair = {.name = name,
                           .a = find(diff->a, &views[0], name),
                           .b = find(diff->b, &views[1], name),
                           .kinship = diff->kinship,
                           .is_weighted = {is_weighted(diff->a), is_weighted(diff->b)}};
    const cf_source *const lacking = pair.a ? diff->b : diff->a;

    if (pair.a && pair.b) {
        pair.verdict = have_one_shape(pair.a, pair.b) ? CF_SAME_VALUES : CF_OTHER_SHAPE;
    } else if (diff->a->format != diff->b->format &&
               (cf_is_other_modality(name) || cf_is_idle(pair.a ? pair.a : pair.b) ||
                cf_is_foreign_draft(diff->a, name) || cf_is_foreign_draft(diff->b, name) ||
                (cf_after_prefix(name, "model.mtp.") && cf_source_is_gguf_style(lacking)))) {
        pair.verdict = CF_LEFT_OUT;
    } else {
        pair.verdict = pair.a ? CF_ONLY_IN_A : CF_ONLY_IN_B;
        pair.description = cf_sprintf(diff->scope, "only in %s", diff->labels[!pair.a]);
    }
    return pair;
}

/* Whether both are quantised to this dtype, with the same share of bits. */
static bool are_quantised_alike(const cf_tensor_pair *pair, const cf_dtype *dtype)
{
    return (pair->verdict <= CF_WITHIN_BOUND || pair->verdict == CF_IN_DOUBT) &&
           cf_view_dtype(pair->a) == dtype && cf_view_dtype(pair->b) == dtype &&
           (dtype->block_bytes > 0 || pair->a->stored->payload.size == pair->b->stored->payload.size);
}

/* Two quantisations of one source may lie a step apart. But if most tensors of a dtype agree exactly, one
 * encoder wrote both files, and it would not have put a single value on another step. */
static void require_equality_from_one_encoder(cf_diff *diff, const cf_ops *ops, const cf_dtype *dtype)
{
    cf_tensor_pair *const end = diff->tensors + diff->tensor_count;
    size_t alike = 0, equal = 0;

    for (const cf_tensor_pair *pair = diff->tensors; pair < end; pair++)
        if (are_quantised_alike(pair, dtype)) {
            alike++;
            equal += pair->verdict == CF_SAME_VALUES;
        }
    if (2 * equal < alike)
        return;
    for (cf_tensor_pair *pair = diff->tensors; pair < end; pair++)
        if (pair->verdict != CF_SAME_VALUES && are_quantised_alike(pair, dtype)) {
            *pair =
                (cf_tensor_pair){.name = pair->name, .a = pair->a, .b = pair->b, .kinship = CF_ONE_ENCODER};
            cf_measure_pairs(diff->scope, ops, pair, 1);
        }
}

static bool is_made_from(cf_scope *scope, const cf_source *file, const cf_source *source)
{
    const struct cf_copy_conventions *const copy = cf_source_row_of(file->format)->copy;

    return copy && copy->is_made_from(scope, file, source);
}

static void measure_in_batches(cf_diff *diff, const cf_ops *ops)
{
    const size_t batch = cf_max(diff->tensor_count / 100, 32);

    for (size_t done = 0; done < diff->tensor_count; done += batch) {
        if (diff->progress)
            diff->progress(done, diff->tensor_count);
        cf_measure_pairs(diff->scope, ops, diff->tensors + done, cf_min(batch, diff->tensor_count - done));
    }
}

static int compare_pairs(const void *a, const void *b)
{
    return strverscmp(((const cf_tensor_pair *)a)->name, ((const cf_tensor_pair *)b)->name);
}

/* A converter may rename, reorder or rescale a family's tensors. A copy keeps its source's as they are. */
static bool has_unknown_conventions(const cf_source *source, const cf_source *other)
{
    const struct cf_copy_conventions *const copy = cf_source_row_of(source->format)->copy;

    if (copy && cf_source_is_gguf_style(source) && !cf_source_is_gguf_style(other) &&
        !copy->can_undo_gguf(source, other))
        return true;
    /* Without the config, we cannot tell what a converter should have made of such a checkpoint. */
    if (source->extent != CF_ALL_SETTINGS && cf_source_row_of(other->format)->has_usual_tensors &&
        !cf_source_row_of(source->format)->has_usual_tensors &&
        cf_family_has(other->settings.name, CF_OWN_LAYOUT))
        return true;
    return source->is_foreign && source->format != other->format &&
           !(cf_source_row_of(other->format)->copy &&
             cf_source_is_gguf_style(other) == cf_source_is_gguf_style(source));
}

static void withhold_differences(cf_diff *diff)
{
    for (cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++)
        if (cf_is_difference(pair->verdict)) {
            pair->verdict = CF_NOT_COMPARED;
            pair->description = cf_sprintf(
                diff->scope, "%s; we do not know this family's conventions, which may explain that",
                pair->description);
        }
}

/* blr is fitted to the whole matrix, so no one value is bound. But at the least rank, its cosine with a
 * source of n values is over 1 / n^(1/4), and that of an unrelated matrix is about 1 / n^(1/2). */
static bool is_unrelated_to_low_rank(const cf_ops *ops, const cf_view *low_rank, const cf_view *other)
{
    const uint64_t count = cf_view_elements(other);
    float x[1024], y[CF_COUNT(x)];
    double xx = 0, xy = 0, yy = 0;

    if (cf_view_dtype(low_rank) != &cmf_blr || cf_view_dtype(other)->is_quantised)
        return false;
    for (uint64_t first = 0; first < count; first += CF_COUNT(x)) {
        const uint64_t run = cf_min(CF_COUNT(x), count - first);

        cf_view_read(ops, x, other, first, run);
        cf_view_read(ops, y, low_rank, first, run);
        for (uint64_t i = 0; i < run; i++) {
            xx += (double)x[i] * x[i];
            xy += (double)x[i] * y[i];
            yy += (double)y[i] * y[i];
        }
    }
    return xy < sqrt(xx * yy) * fmin(4 / sqrt((double)count), 0.5 / pow((double)count, 0.25));
}

/* Without a bound for a quantised dtype, no difference of values is known to be too large. */
static void withhold_if_unbounded(cf_scope *scope, const cf_ops *ops, cf_tensor_pair *pair,
                                  const cf_view *view)
{
    if ((pair->verdict != CF_IN_DOUBT && pair->verdict != CF_OTHER_VALUES) || pair->kinship == CF_ONE_ENCODER)
        return;

    const cf_dtype *const dtype = cf_view_dtype(view);
    if (dtype->is_quantised && !cf_has_error_bound(dtype) &&
        !(pair->verdict == CF_OTHER_VALUES &&
          is_unrelated_to_low_rank(ops, view, view == pair->a ? pair->b : pair->a))) {
        pair->verdict = CF_NOT_COMPARED;
        pair->description =
            cf_sprintf(scope, "the values differ, and we do not know how far %s may move them", dtype->name);
    }
}

void cf_diff_tensors(cf_diff *diff, const cf_ops *ops)
{
    const cf_views views[] = {cf_source_views(diff->scope, diff->a, diff->b),
                              cf_source_views(diff->scope, diff->b, diff->a)};

    if (is_made_from(diff->scope, diff->a, diff->b))
        diff->kinship = CF_A_FROM_B;
    if (is_made_from(diff->scope, diff->b, diff->a))
        diff->kinship = CF_B_FROM_A;
    diff->tensors = CF_NEW(diff->scope, cf_tensor_pair, views[0].count);
    for (; diff->tensor_count < views[0].count; diff->tensor_count++)
        diff->tensors[diff->tensor_count] = pair_up(diff, views, views[0].items[diff->tensor_count].name);
    for (const cf_view *view = views[1].items; view < views[1].items + views[1].count; view++)
        if (!cf_views_find(&views[0], view->name)) {
            const cf_tensor_pair pair = pair_up(diff, views, view->name);
            *CF_PUSH(diff->scope, diff->tensors, diff->tensor_count) = pair;
        }
    qsort(diff->tensors, diff->tensor_count, sizeof *diff->tensors, compare_pairs);

    measure_in_batches(diff, ops);
    for (size_t i = 0; cf_dtype_at(i); i++)
        if (cf_dtype_at(i)->is_quantised)
            require_equality_from_one_encoder(diff, ops, cf_dtype_at(i));
    for (size_t i = 0; i < diff->tensor_count; i++)
        if (diff->tensors[i].verdict == CF_IN_DOUBT || diff->tensors[i].verdict == CF_OTHER_VALUES ||
            diff->tensors[i].verdict == CF_OTHER_SHAPE)
            cf_describe_pair(diff->scope, ops, diff->labels, &diff->tensors[i]);
    for (cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++) {
        withhold_if_unbounded(diff->scope, ops, pair, pair->a);
        withhold_if_unbounded(diff->scope, ops, pair, pair->b);
    }
    if (has_unknown_conventions(diff->a, diff->b) || has_unknown_conventions(diff->b, diff->a))
        withhold_differences(diff);
}
