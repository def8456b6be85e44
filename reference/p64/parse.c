/* Reads a P64 file. "§" is a section of the P64 standard, and "step N" an item of the list of reader's
 * duties in its §14. Rulings (R1 and so on) settle what the text leaves open: see docs/rulings.md.
 *   header, hparams, [schedule], tensor table, strings, manifold, [tokenizer], CRC table, blobs
 * The header locates each of those but the blobs, which the tensor table locates. */
#include "reference/p64/parse.h"

#include "base/file.h"
#include "base/text.h"

/* §3: a writer fills with zeros. No step has a reader look (R9, R20). */
void p64_check_padding(cf_report *report, cf_span padding, uint64_t offset)
{
    const size_t at = cf_file_first_nonzero(padding);

    CF_CHECK(report, P64_FILE_PADDING, cf_at(offset + at, "padding"), at == padding.size,
             "padding must be zero, but bytes %" PRIu64 " to %" PRIu64 " are not", offset,
             offset + padding.size - 1);
}

static void check_gap(const p64_parser *s, uint64_t begin, uint64_t end)
{
    p64_check_padding(s->p->report, cf_slice(s->p->bytes, begin, end - begin), begin);
}

/* The room between metadata sections, which may be of any size (R7). The string table and the tokenizer
 * run right up to their successors, so no gap follows them. */
static void check_section_gaps(const p64_parser *s)
{
    const uint64_t hparams_end = s->hparams + P64_RECORD_SIZE;

    check_gap(s, P64_RECORD_SIZE, s->hparams);
    if (s->has_schedule) {
        check_gap(s, hparams_end, s->schedule);
        check_gap(s, s->schedule + P64_RECORD_SIZE * (uint64_t)s->file->hparams.n_layer, s->tensors);
    } else if (s->schedule == 0 && !(s->file->flags & P64_FLAG_SCHEDULE)) {
        /* Otherwise a schedule that is misplaced, or stray, may own these bytes. */
        check_gap(s, hparams_end, s->tensors);
    }
    check_gap(s, p64_tensors_end(s), s->strings);
    check_gap(s, p64_manifold_end(s), s->tokenizer);
}

/* §12: the room before each blob, and the end of the file. No CRC covers these bytes. The blobs are known
 * to be in order and inside the file. */
static void check_blob_gaps(const p64_parser *s)
{
    const cf_tensors *const tensors = &s->p->container->tensors;
    const uint64_t size = s->p->bytes.size;
    uint64_t end = p64_checksums_end(s);

    for (size_t i = 0; i < tensors->count; i++) {
        check_gap(s, end, tensors->items[i].offset);
        end = cf_range_end(cf_tensor_range(&tensors->items[i]));
    }
    /* The usual writer stops at the next multiple of 64, but other endings are legal (R20). */
    if (CF_CHECK(s->p->report, P64_FILE_END, cf_at(end, "the file's end"),
                 size == cf_round_up(end, P64_RECORD_SIZE),
                 "the file ends %s after its contents, not at the next multiple of 64",
                 cf_counted(s->p->scope, size - end, "byte")))
        check_gap(s, end, size);
    else
        CF_CHECK(s->p->report, P64_FILE_TRAILER, cf_at(end, "the file's end"),
                 cf_file_first_nonzero(cf_slice(s->p->bytes, end, size - end)) == size - end,
                 "the bytes after the file's contents are not all zero");
}

/* Step 8. §11: the CRC table is u32[1 + tensor_count], and its first word covers every byte before the
 * table. */
static void check_metadata_crc(const p64_parser *s)
{
    const cf_span bytes = s->p->bytes;
    const uint32_t stored = cf_load_u32(bytes.data + s->checksums);
    const uint32_t found = cf_crc32c(s->p->reading->ops, cf_slice(bytes, 0, s->checksums));

    if (found != stored)
        cf_parser_mark_damaged(s->p, (cf_range){0, s->checksums + 4});
    CF_CHECK(s->p->report, P64_CHECKSUM_METADATA, cf_at(s->checksums, "metadata CRC"), found == stored,
             "bytes 0 to %" PRIu64 " have CRC-32C %08" PRIx32 ", but the table says %08" PRIx32,
             s->checksums - 1, found, stored);
}

/* Step 13. §11: word i + 1 of the table covers blob i, without its padding. */
static void check_tensor_crcs(const p64_parser *s)
{
    const cf_tensors *const tensors = &s->p->container->tensors;
    const uint64_t *const sums = cf_parser_sum_tensors(s->p);

    for (size_t i = 0; i < tensors->count; i++) {
        const cf_tensor *const t = &tensors->items[i];

        CF_CHECK(s->p->report, P64_CHECKSUM_TENSOR, ((cf_place){t->offset, "blob", t->name}), !t->is_damaged,
                 "its %" PRIu64 " bytes have CRC-32C %08" PRIx64 ", but the table says %08" PRIx64,
                 t->payload.size, sums[i], t->checksum);
    }
}

/* §14's steps, as far as each leaves the next safe. Any error withholds every tensor, as §14 ends by
 * asking. */
void p64_parse(cf_parser *p)
{
    p64_parser s = {.p = p, .file = p->container->p64 = CF_NEW(p->scope, p64_file, 1)};

    if (!p64_read_header(&s))
        return;

    const bool is_laid_out = p64_read_hparams(&s) && p64_check_sections(&s);
    /* Even if not: the CRC tells a damaged header from a wrongly written one. */
    if (s.checksums >= P64_RECORD_SIZE && s.checksums + 4 <= p->bytes.size)
        check_metadata_crc(&s);
    if (!is_laid_out)
        return;
    /* From here on every metadata section is known to lie inside the file, so a fault stops nothing. */
    p64_read_entries(&s);
    p64_check_entry_set(&s);
    if (s.has_schedule)
        p64_check_schedule(&s);
    p64_check_manifold(&s);
    p64_read_tokenizer(&s);
    check_section_gaps(&s);
    /* Only what follows reads the blobs. */
    if (p->reading->depth == CF_DEPTH_LAYOUT)
        return;
    check_tensor_crcs(&s);
    if (s.blobs_are_in_place && !s.has_alternate_views)
        check_blob_gaps(&s);
}
