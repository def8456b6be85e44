/* Reads a GGUF file. The spec numbers no sections, so comments name the structs of its "File Structure".
 * Rulings (G1 and so on) settle what it leaves open: see docs/rulings.md. A gguf_file_t is
 *   header, key-value pairs, tensor list, padding, tensor data
 * Nothing locates any of these: each is found only by reading all that comes before it. */
#include "reference/gguf/parse.h"

enum { LEAST_PAIR_SIZE = 13, LEAST_TENSOR_INFO_SIZE = 24 };

/* Fields follow one another, with no padding. */
cf_span gguf_take(gguf_parser *s, uint64_t size)
{
    if (s->is_lost)
        return cf_span_of("");
    s->file->wanted = cf_add(s->at, size);
    s->is_lost =
        !CF_CHECK(s->p->report, GGUF_METADATA_BOUNDS, cf_at(s->at, NULL), s->file->wanted <= s->p->bytes.size,
                  "a field of length %" PRIu64 " runs past the end of the file", size);
    if (s->is_lost)
        return cf_span_of("");
    s->at += size;
    return cf_slice(s->p->bytes, s->at - size, size);
}

uint64_t gguf_take_uint(gguf_parser *s, uint64_t size)
{
    const cf_span field = gguf_take(s, size);

    return s->is_lost ? 0 : gguf_load(s->file, cf_slice(field, 0, size));
}

/* G16: the spec limits no count, but the file's length does. */
uint64_t gguf_take_count(gguf_parser *s, uint64_t least_size, const char *what)
{
    const uint64_t count = gguf_take_uint(s, 8);

    if (s->is_lost)
        return 0;
    s->file->wanted = cf_add(s->at, cf_mul(count, least_size));
    s->is_lost = !CF_CHECK(s->p->report, GGUF_METADATA_BOUNDS, cf_at(s->at - 8, NULL),
                           s->file->wanted <= s->p->bytes.size,
                           "the file is too short to hold %" PRIu64 " %s", count, what);
    return s->is_lost ? 0 : count;
}

/* gguf_string_t: a u64 count of bytes, then those, with no terminator. */
cf_span gguf_take_string(gguf_parser *s)
{
    return gguf_take(s, gguf_take_uint(s, 8));
}

/* gguf_header_t, as far as the version. The magic is the same in both byte orders, so only the version tells
 * them apart (G3). Version 2 differs from 3 in nothing else, and version 1 in every count (G2). */
static bool read_version(gguf_parser *s)
{
    cf_report *const r = s->p->report;
    gguf_file *const file = s->file;
    const cf_place place = cf_at(CF_MAGIC_SIZE, "version");

    if (!CF_CHECK(r, GGUF_HEADER_MAGIC, cf_at(0, "magic"),
                  cf_has_prefix(s->p->bytes, GGUF_MAGIC, CF_MAGIC_SIZE), "the file does not start with GGUF"))
        return false;
    gguf_take(s, CF_MAGIC_SIZE);

    const uint32_t stored = (uint32_t)gguf_take_uint(s, 4);
    file->is_big_endian = stored == 2u << 24 || stored == 3u << 24;
    file->version = file->is_big_endian ? stored >> 24 : stored;
    if (s->is_lost ||
        !CF_CHECK(r, GGUF_HEADER_VERSION_1, place, file->version != 1,
                  "version 1 is obsolete, and was not read") ||
        !CF_CHECK(r, GGUF_HEADER_VERSION, place, file->version == 2 || file->version == GGUF_VERSION,
                  "the version is %" PRIu32 ", and must be 3", file->version))
        return false;
    CF_CHECK(r, GGUF_HEADER_VERSION_2, place, file->version != 2,
             "the file is of version 2, which is read as version 3 is");
    CF_CHECK(r, GGUF_HEADER_BIG_ENDIAN, place, !file->is_big_endian,
             "the file is big-endian, so llama.cpp loads it only on a big-endian machine");
    return true;
}

/* False if the data cannot be located. */
static bool read_metadata(gguf_parser *s)
{
    cf_parser *const p = s->p;
    const uint64_t tensor_count = gguf_take_count(s, LEAST_TENSOR_INFO_SIZE, "tensors");
    const uint64_t pair_count = gguf_take_count(s, LEAST_PAIR_SIZE, "metadata keys");

    cf_parser_add_section(p, "header", (cf_range){0, GGUF_HEADER_SIZE});
    if (s->is_lost)
        return false;
    gguf_read_pairs(s, pair_count);
    cf_parser_add_section(p, "metadata", (cf_range){GGUF_HEADER_SIZE, s->at - GGUF_HEADER_SIZE});
    if (s->is_lost)
        return false;

    const uint64_t list = s->at;
    gguf_read_tensor_list(s, tensor_count);
    cf_parser_add_section(p, "tensors", (cf_range){list, s->at - list});
    return !s->is_lost && gguf_read_alignment(s);
}

void gguf_parse(cf_parser *p)
{
    gguf_parser s = {.p = p, .file = p->container->gguf = CF_NEW(p->scope, gguf_file, 1)};

    s.file->path = p->container->path;
    if (!read_version(&s) || !read_metadata(&s)) {
        cf_parser_add_tensors(p, 0); /* their offsets mean nothing yet */
        return;
    }
    /* From here on a fault stops nothing. What readers must refuse is reported before what they need not. */
    gguf_place_tensors(&s);
    gguf_read_shard_keys(&s);
    gguf_check_keys(&s);
    if (s.file->shard_count == 0)
        gguf_check_quantization_version(p->report, p->container);
    if (s.file->is_big_endian && p->reading->depth >= CF_DEPTH_OPEN)
        gguf_swap_tensors(p);
    if (p->reading->depth == CF_DEPTH_VERIFY)
        gguf_check_zeros(p, cf_parser_visit_tensors(p));
}
