#include "kernels/checksum.h"

#include "base/file.h"
#include "kernels/checksum_algebra.h"
#include "kernels/scans.h"

enum {
    PIECE = 256 << 10,
    STEP = 16 << 10, /* the visitor finds it in the nearest cache, and is done before memory falls idle */
    LONGEST_BATCH = 16 << 20, /* each is released at once, which interrupts every thread */
    VISIT_STEP = 256,
    ALIAS_BLOCK = 4096,
    REMEMBERED_SIZES = 61,
};

/* The mixed words of bytes, the last padded with zeros. A zero word mixes to zero. */
static uint64_t fold_bytes(const cf_ops *ops, cf_span bytes)
{
    const size_t words = bytes.size / 8;
    uint64_t last = 0;

    if (bytes.size == 0)
        return 0;
    memcpy(&last, bytes.data + 8 * words, bytes.size % 8);
    return cf_scans_of(ops)->fold64(bytes.data, words) ^ cf_fmix64(last);
}

uint64_t cf_fast_hash64(const cf_ops *ops, cf_span bytes)
{
    return cf_fmix64(fold_bytes(ops, bytes) ^ cf_hash64_salts(cf_ceil_div(bytes.size, 8)) ^ bytes.size);
}

typedef struct {
    size_t tensor;
    uint64_t start; /* within the tensor */
    uint64_t sum;
} piece;

typedef struct {
    const cf_ops *ops;
    cf_checksum_kind kind;
    cf_span file;
    const cf_tensors *tensors;
    const cf_tensor_visitor *visitor;
    piece *pieces;
    size_t piece_count;
    size_t *batch_ends; /* a batch is a run of pieces worth one turn of the parallel loop */
    size_t batch_count;
    uint32_t piece_shift;
} pass;

static uint64_t piece_size(const cf_tensor *tensor, const piece *p)
{
    return cf_min(PIECE, tensor->payload.size - p->start);
}

static void plan_pieces(cf_scope *scope, pass *all)
{
    const uint64_t fair_share = all->file.size / 16 / (uint64_t)all->ops->threads;
    const uint64_t batch_size = cf_min(cf_max(fair_share, PIECE), LONGEST_BATCH);
    uint64_t batched = 0;

    for (size_t i = 0; i < all->tensors->count; i++) {
        const cf_tensor *const tensor = &all->tensors->items[i];

        for (piece p = {.tensor = i};
             tensor->is_in_file && !tensor->is_alias && p.start < tensor->payload.size; p.start += PIECE) {
            *CF_PUSH(scope, all->pieces, all->piece_count) = p;
            batched += piece_size(tensor, &p);
            if (batched >= batch_size) {
                *CF_PUSH(scope, all->batch_ends, all->batch_count) = all->piece_count;
                batched = 0;
            }
        }
    }
    if (batched > 0)
        *CF_PUSH(scope, all->batch_ends, all->batch_count) = all->piece_count;
}

/* The element that lies about as far into the tensor as this byte does. */
static uint64_t element_near(const cf_tensor *tensor, uint64_t byte)
{
    const uint64_t elements = cf_tensor_elements(tensor);

    if (byte == tensor->payload.size)
        return elements;
    return (uint64_t)((unsigned __int128)elements * byte / tensor->payload.size) / VISIT_STEP * VISIT_STEP;
}

/* The bytes from one piece to another, unless their tensors lie out of order. */
static void release_pieces(const pass *all, const piece *first, const piece *last)
{
    const cf_tensor *const tensors = all->tensors->items;
    const uint64_t start = tensors[first->tensor].offset + first->start;
    const uint64_t end =
        tensors[last->tensor].offset + last->start + piece_size(&tensors[last->tensor], last);

    if (end > start && end - start <= 2 * (uint64_t)LONGEST_BATCH)
        cf_file_release(cf_slice(all->file, start, end - start));
}

static void visit_bytes(const pass *all, const piece *p, uint64_t start, uint64_t size, int thread)
{
    const cf_tensor *const tensor = &all->tensors->items[p->tensor];

    if (!all->visitor || !cf_payload_is_scannable(&tensor->payload))
        return;

    const uint64_t first = element_near(tensor, start), end = element_near(tensor, start + size);
    if (first < end)
        all->visitor->visit(all->visitor->arg, p->tensor, first, end - first, thread);
}

static uint64_t sum_piece(const pass *all, const piece *p, int thread)
{
    const cf_tensor *const tensor = &all->tensors->items[p->tensor];
    const cf_span bytes = cf_slice(all->file, tensor->offset + p->start, piece_size(tensor, p));
    const cf_dtype *const dtype = tensor->payload.dtype;
    /* Scales that are stored apart gain nothing by short steps, and some would be read again at each. */
    const size_t step = dtype && dtype->extra_size ? PIECE : STEP;
    uint64_t sum = 0;

    if (bytes.size == PIECE && cf_file_hole(bytes) == PIECE) {
        if (dtype && dtype->is_quantised)
            visit_bytes(all, p, p->start, PIECE, thread);
        return all->kind == CF_CRC32C ? ~cf_crc_multiply(UINT32_MAX, all->piece_shift)
                                      : all->kind == CF_NO_CHECKSUM;
    }
    if (all->kind == CF_NO_CHECKSUM) {
        visit_bytes(all, p, p->start, bytes.size, thread);
        return cf_may_be_blank(all->file, (cf_range){tensor->offset + p->start, bytes.size});
    }
    for (size_t at = 0; at < bytes.size; at += step) {
        const cf_span part = cf_slice(bytes, at, cf_min(step, bytes.size - at));

        sum = all->kind == CF_HASH64 ? sum ^ fold_bytes(all->ops, part)
                                     : all->ops->crc32c((uint32_t)sum, part.data, part.size);
        visit_bytes(all, p, p->start + at, part.size, thread);
    }
    return sum;
}

static void sum_batch(void *arg, size_t batch, int thread)
{
    const pass *const all = arg;
    const size_t first = batch ? all->batch_ends[batch - 1] : 0, end = all->batch_ends[batch];

    for (size_t i = first; i < end; i++)
        all->pieces[i].sum = sum_piece(all, &all->pieces[i], thread);
    if (all->visitor) /* a scan is the last to read them */
        release_pieces(all, &all->pieces[first], &all->pieces[end - 1]);
}

static void join_pieces(const pass *all, uint64_t *sums)
{
    for (const piece *p = all->pieces; p < all->pieces + all->piece_count; p++) {
        const uint64_t size = piece_size(&all->tensors->items[p->tensor], p);
        uint64_t *const sum = &sums[p->tensor];

        if (all->kind == CF_CRC32C && p->start > 0)
            *sum = cf_crc_multiply((uint32_t)*sum, size == PIECE ? all->piece_shift : cf_crc_shift(size));
        *sum = all->kind == CF_NO_CHECKSUM ? *sum | p->sum : *sum ^ p->sum;
    }
}

/* An alias's fold is the XOR of the folds of two prefixes of the file, which a table makes cheap. */
static void fold_aliases(cf_scope *scope, const pass *all, uint64_t *sums)
{
    uint64_t *prefixes = NULL, reached = 0; /* prefixes[i] folds the first i blocks */

    for (size_t i = 0; i < all->tensors->count; i++) {
        const cf_tensor *const tensor = &all->tensors->items[i];
        const uint64_t ends[] = {tensor->offset, tensor->offset + tensor->payload.size};

        for (size_t e = 0; tensor->is_in_file && tensor->is_alias && e < 2; e++) {
            const uint64_t block = ends[e] / ALIAS_BLOCK;

            if (!prefixes)
                prefixes = CF_NEW(scope, uint64_t, all->file.size / ALIAS_BLOCK + 1);
            for (; reached < block; reached++)
                prefixes[reached + 1] =
                    prefixes[reached] ^
                    fold_bytes(all->ops, cf_slice(all->file, reached * ALIAS_BLOCK, ALIAS_BLOCK));
            sums[i] ^= prefixes[block] ^
                       fold_bytes(all->ops, cf_slice(all->file, block * ALIAS_BLOCK, ends[e] % ALIAS_BLOCK));
        }
    }
}

static void finish_hashes(const cf_tensors *tensors, uint64_t *sums)
{
    struct {
        uint64_t words, salts;
    } known[REMEMBERED_SIZES] = {0}; /* a model has few distinct sizes */

    for (size_t i = 0; i < tensors->count; i++) {
        const uint64_t size = tensors->items[i].is_in_file ? tensors->items[i].payload.size : 0;
        const uint64_t words = cf_ceil_div(size, 8), slot = words % REMEMBERED_SIZES;

        if (known[slot].words != words) {
            known[slot].words = words;
            known[slot].salts = cf_hash64_salts(words);
        }
        sums[i] = cf_fmix64(sums[i] ^ known[slot].salts ^ size);
    }
}

uint64_t *cf_fast_tensor_checksums(cf_scope *scope, const cf_ops *ops, cf_checksum_kind kind, cf_span file,
                                   const cf_tensors *tensors, const cf_tensor_visitor *visitor)
{
    uint64_t *const sums = CF_NEW(scope, uint64_t, tensors->count);
    cf_scope *const scratch = cf_scope_new(scope);
    pass all = {.ops = ops, .kind = kind, .file = file, .tensors = tensors, .visitor = visitor};

    all.piece_shift = cf_crc_shift(PIECE);
    plan_pieces(scratch, &all);
    if (all.pieces) {
        ops->for_each(ops, all.batch_count, sum_batch, &all);
        join_pieces(&all, sums);
    }
    if (kind == CF_HASH64) {
        fold_aliases(scratch, &all, sums);
        finish_hashes(tensors, sums);
    }
    cf_scope_free(scratch);
    return sums;
}
