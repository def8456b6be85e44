/* GGUF has no checksums, so a part that was never downloaded shows only as a long run of zeros. Sound models
 * have such runs too, in unused tokens, dead experts and padding, but those keep to whole rows or columns. */
#include "base/file.h"
#include "base/text.h"
#include "reference/gguf/parse.h"

enum { WINDOW = 64, LEAST_ZEROS = 16, WORD = 4, SUPER_BLOCK = 256, BY_CHANCE = 2, SECTOR = 512 };

/* What a run of zeros holds the whole of. */
typedef struct {
    bool has_norm, has_matrix;
} contents;

/* By words, since half the bytes are zero in an f32 that was made from a bf16. */
static bool is_dense(const uint8_t *bytes, uint64_t size)
{
    uint64_t zeros = 0;

    for (uint64_t at = 0; at + WORD <= size; at += WORD)
        zeros += cf_load_u32(bytes + at) == 0;
    return 4 * zeros <= size / WORD;
}

/* How far a run that starts, or ends, at this byte reaches into a row or a block of this size. */
static uint64_t reach(uint64_t at, uint64_t size, bool is_start)
{
    return is_start ? (size - at % size) % size : at % size;
}

static bool is_norm(const cf_tensor *t)
{
    return cf_ends_with(t->name, "norm.weight");
}

/* Biases, and small matrices, may well be zero. */
static bool is_large_matrix(const cf_tensor *t)
{
    return t->payload.rows > 1 && t->payload.size >= CF_BLANK_STEP;
}

/* Whether a run that starts, or ends, at this byte breaks into weights. The more that it holds, the less
 * proof is asked of its edge. Tables of integers may have any pattern. */
static bool breaks_in(cf_span file, const cf_tensor *t, uint64_t edge, bool is_start, contents run)
{
    const cf_dtype *const dtype = t->payload.dtype;

    if (edge <= t->offset || edge - t->offset >= t->payload.size || dtype->is_raw)
        return false;

    const uint64_t at = edge - t->offset, row = t->payload.size / t->payload.rows;
    const uint64_t zeros = cf_min(reach(at, row, is_start), WINDOW);
    const uint8_t *const here = file.data + edge;
    const bool is_well_inside = at >= WINDOW && at + WINDOW <= t->payload.size;
    const bool has_row_beyond = (is_start ? at : t->payload.size - at) >= cf_max(row, WINDOW);

    /* A download's chunk may happen to start with a row. */
    if (run.has_norm && run.has_matrix && is_well_inside && reach(edge, SECTOR, is_start) < LEAST_ZEROS)
        return true;
    /* Whole rows, or columns that are zero in the row beyond too. */
    if (zeros < LEAST_ZEROS ||
        (has_row_beyond && !is_dense(is_start ? here - row : here + row - zeros, zeros)))
        return false;
    if ((run.has_norm || run.has_matrix) && is_well_inside && (is_norm(t) || is_large_matrix(t)))
        return true;
    /* ggml writes a whole block of zeros for tiny values. */
    if (dtype->block_elements == SUPER_BLOCK && reach(at, dtype->block_bytes, is_start) <= BY_CHANCE)
        return false;
    return has_row_beyond && is_dense(is_start ? here - WINDOW : here, WINDOW);
}

/* sorted starts with the first tensor that the run touches. */
static void judge_run(cf_parser *p, cf_range run, cf_tensor *const *sorted, size_t left)
{
    const uint64_t end = cf_range_end(run);
    contents held = {0};
    size_t count = 0;

    for (; count < left && sorted[count]->offset < end; count++)
        if (sorted[count]->offset >= run.offset && cf_range_end(cf_tensor_range(sorted[count])) <= end) {
            held.has_norm |= is_norm(sorted[count]);
            held.has_matrix |= is_large_matrix(sorted[count]);
        }
    if (count == 0)
        return;

    const cf_tensor *const first = sorted[0], *const last = sorted[count - 1];
    const bool is_damage =
        breaks_in(p->bytes, first, run.offset, true, held) || breaks_in(p->bytes, last, end, false, held);

    if (!CF_CHECK(p->report, GGUF_DATA_ZEROED, ((cf_place){run.offset, NULL, first->name}), !is_damage,
                  "bytes %" PRIu64 " to %" PRIu64 " are all zero, without regard to rows or tensors",
                  run.offset, end - 1))
        for (size_t i = 0; i < count; i++)
            sorted[i]->is_damaged = true;
}

void gguf_check_zeros(cf_parser *p, const uint64_t *may_be_blank)
{
    const cf_tensors *const tensors = &p->container->tensors;
    size_t count, touched = 0;
    cf_tensor **const sorted = cf_tensors_by_offset(p->scope, tensors, &count);
    uint64_t searched = p->container->gguf->data_offset;

    for (size_t i = 0; i < count; i++)
        if (sorted[i]->is_alias) /* bytes that tensors share have no one shape */
            return;
    for (size_t i = 0; i < count; i++) {
        const uint64_t end =
            may_be_blank[sorted[i] - tensors->items] ? cf_range_end(cf_tensor_range(sorted[i])) : 0;

        for (uint64_t at = cf_round_up(cf_max(searched, sorted[i]->offset), CF_BLANK_STEP); at < end;
             at = cf_round_up(cf_max(searched, at + 1), CF_BLANK_STEP)) {
            const cf_range run = cf_file_zeros_around(p->bytes, at, searched);

            searched = cf_range_end(run);
            while (touched < count && cf_range_end(cf_tensor_range(sorted[touched])) <= run.offset)
                touched++;
            if (run.size >= CF_BLANK_STEP)
                judge_run(p, run, sorted + touched, count - touched);
        }
    }
}
