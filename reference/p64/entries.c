/* §7, §8 and §12: each tensor entry, with its name and its blob. */
#include "base/text.h"
#include "reference/p64/parse.h"

#include <stdio.h>

typedef struct {
    p64_parser *s;
    cf_span strings;
    size_t terminated;   /* names that start below this have a NUL */
    uint64_t name_bytes; /* read so far */
    uint64_t blob_end, blob_bytes;
    const char *blob_owner; /* the tensor whose blob ends at blob_end */
} entry_reader;

/* §7: source_name_hash is FNV-1a, whole or cut to 60 bits, and nothing says which (R14). §8: a tensor
 * whose name was lost is called "tensor." and its hash in hexadecimal. */
static bool hash_matches(uint64_t stored, const char *name, cf_span bytes)
{
    const char *const hex = cf_after_prefix(name, "tensor.");
    const uint64_t hash = cf_fnv1a(bytes);
    uint8_t spelt[8];

    if (hex && cf_unhex(hex, spelt, sizeof spelt))
        return stored == __builtin_bswap64(cf_load_u64(spelt));
    return stored == hash || stored == (hash & P64_SHORT_HASH_MASK);
}

/* §8: a tensor with a known role has the name that GGUF gives that role. */
static bool is_canonical(const char *name, const p64_entry *entry)
{
    char canonical[48];

    if (entry->role >= P64_ROLE_TOKEN_EMBD)
        snprintf(canonical, sizeof canonical, "%s.weight", p64_role_stem(entry->role));
    else
        snprintf(canonical, sizeof canonical, "blk.%" PRIu32 ".%s.weight", entry->layer,
                 p64_role_stem(entry->role));
    return strcmp(name, canonical) == 0;
}

/* Step 11. §8: name_offset counts from the start of the string table, and the name runs to a NUL inside
 * it. */
static void read_name(entry_reader *e, cf_tensor *tensor, const p64_entry *entry, uint32_t start)
{
    cf_report *const r = e->s->p->report;
    const cf_place offset_at = cf_at(tensor->record + P64_ENTRY_NAME, "name_offset");

    tensor->name = "";
    if (!CF_REQUIRE(r, P64_NAME_START, offset_at, start, CF_BELOW, e->strings.size) ||
        !CF_CHECK(r, P64_NAME_TERMINATED, offset_at, start < e->terminated,
                  "the name at %" PRIu32 " in the string table has no NUL before the table ends", start))
        return;

    tensor->name = (const char *)e->strings.data + start;
    const cf_span name = cf_span_of(tensor->name);
    const cf_place name_at = {e->s->strings + start, "name", tensor->name};

    cf_parser_limit_names(e->s->p, e->name_bytes += name.size, e->strings.size);
    /* The rest describes what the usual writer does, and binds no reader (R22). */
    CF_CHECK(r, P64_NAME_UTF8, name_at, cf_utf8_prefix(name) == name.size, "the name is not UTF-8");
    CF_CHECK(r, P64_NAME_EMPTY, offset_at, name.size > 0, "a tensor's name is empty");
    CF_CHECK(r, P64_NAME_HASH, cf_tensor_field(tensor, P64_ENTRY_NAME_HASH, "source_name_hash"),
             hash_matches(entry->name_hash, tensor->name, name),
             "source_name_hash is %016" PRIx64 ", which is not the hash of this name", entry->name_hash);
    if (entry->role < P64_ROLE_COUNT && !(e->s->file->flags & P64_FLAG_RAW))
        CF_CHECK(r, P64_NAME_CANONICAL, name_at, is_canonical(tensor->name, entry),
                 "this is not the usual name for %s at manifold index %" PRIu32, p64_role_stem(entry->role),
                 entry->layer);
}

/* Roles that upstream has added since the standard, to word a finding. */
static const char *later_role(uint16_t role)
{
    if (role == 12 || role == 13)
        return " (upstream's sub-norm)";
    if (role >= 0x20 && role <= 0x26)
        return " (upstream's mixture of experts)";
    return role >= 0x80 && role <= 0x82 ? " (upstream's vision models)" : "";
}

/* §7.1 and §9: role_id says what the tensor is for, and manifold_idx which layer it is in. */
static void check_role(const p64_parser *s, const cf_tensor *tensor, const p64_entry *entry)
{
    cf_report *const r = s->p->report;
    const uint32_t n_layer = s->file->hparams.n_layer;
    const cf_place layer_at = cf_tensor_field(tensor, P64_ENTRY_LAYER, "manifold_idx");

    /* §7.1 has twelve roles, and 0xfffe for a tensor that is only carried along. */
    CF_CHECK(r, P64_TENSOR_UNKNOWN_ROLE, cf_tensor_field(tensor, P64_ENTRY_ROLE, "role_id"),
             entry->role < P64_ROLE_COUNT || entry->role == P64_ROLE_UNKNOWN, "role %u%s is not in this spec",
             entry->role, later_role(entry->role));
    /* Step 10. §9: there are n_layer + 1 manifold records. §7.1: the last is for the roles that belong to
     * no layer. */
    if (CF_REQUIRE(r, P64_TENSOR_MANIFOLD_INDEX, layer_at, entry->layer, CF_AT_MOST, n_layer) &&
        entry->role < P64_ROLE_COUNT)
        CF_CHECK(r, P64_TENSOR_GLOBAL_INDEX, layer_at,
                 (entry->layer == n_layer) == (entry->role >= P64_ROLE_TOKEN_EMBD),
                 "manifold_idx %" PRIu32 " does not suit role %s, as %" PRIu32 " is the index of globals",
                 entry->layer, p64_role_stem(entry->role), n_layer);
}

/* Step 9. §7: one to four dimensions are in use, and the others are zero (R16). False if there is no
 * shape. */
static bool read_shape(const p64_parser *s, cf_tensor *tensor, const uint8_t *record)
{
    cf_report *const r = s->p->report;
    const cf_place rank_at = cf_tensor_field(tensor, P64_ENTRY_RANK, "rank");

    tensor->rank = cf_load_u32(record + P64_ENTRY_RANK);
    for (size_t i = 0; i < P64_MAX_RANK; i++)
        tensor->dims[i] = cf_load_u32(record + P64_ENTRY_DIMS + 4 * i);
    if (!CF_REQUIRE(r, P64_TENSOR_RANK, rank_at, tensor->rank, CF_AT_LEAST, 1) ||
        !CF_REQUIRE(r, P64_TENSOR_RANK, rank_at, tensor->rank, CF_AT_MOST, P64_MAX_RANK))
        return false;
    for (size_t i = tensor->rank; i < P64_MAX_RANK; i++)
        if (!CF_REQUIRE(r, P64_TENSOR_UNUSED_DIMENSIONS,
                        cf_tensor_field(tensor, P64_ENTRY_DIMS + 4 * i, "a dimension past the rank"),
                        tensor->dims[i], CF_EQUAL_TO, 0))
            break;
    /* Ruling R15: a raw transcode keeps its source's order of dimensions. */
    cf_tensor_set_matrix(tensor, s->file->flags & P64_FLAG_RAW ? CF_LAST_DIM_FASTEST : CF_FIRST_DIM_FASTEST);
    return true;
}

/* What later upstream keeps in an entry's reserved bytes: a u16 dtype, a u16 mask of seven known
 * encodings, and the u32 offset of a second blob. */
static bool is_alternate_view(const p64_parser *s, cf_span reserved)
{
    const uint64_t mask = cf_load_u16(reserved.data + 2), offset = cf_load_u32(reserved.data + 4);

    return cf_parser_dtype(s->p, cf_load_u16(reserved.data)) && mask > 0 && mask < 0x80 &&
           offset >= p64_checksums_end(s) && offset < s->p->bytes.size;
}

/* §7: an entry ends in eight zeros. */
static void check_reserved(p64_parser *s, const cf_tensor *tensor)
{
    const cf_span reserved = p64_record_tail(s, tensor->record, P64_ENTRY_RESERVED);
    const cf_place at = cf_tensor_field(tensor, P64_ENTRY_RESERVED, "reserved");

    if (is_alternate_view(s, reserved)) {
        s->has_alternate_views = true;
        CF_RAISE(s->p->report, P64_TENSOR_ALTERNATE_VIEW, at,
                 "the reserved bytes describe an alternate view, which is newer than this spec and was not "
                 "checked");
        CF_RAISE(s->p->report, P64_TENSOR_ALTERNATE_UNCHECKED, at,
                 "it has an alternate view, which has no length or CRC, and so was not checked");
    } else {
        CF_CHECK(s->p->report, P64_TENSOR_RESERVED, at, cf_all_zero(reserved),
                 "entry bytes 56 to 63 are reserved, and must be zero");
    }
}

/* Step 12. §12 starts every blob on a page, but §7.4 packs those of one layer closer (R6). */
static void check_alignment(const p64_parser *s, const cf_tensor *tensor, size_t index, cf_place at)
{
    const p64_file *const file = s->file;
    const uint64_t alignment = p64_blob_alignment(file->flags, file->page_size, file->entries, index);

    if (alignment == file->page_size)
        CF_REQUIRE(s->p->report, P64_BLOB_ALIGNED, at, tensor->offset, CF_MULTIPLE_OF, alignment);
    else
        CF_REQUIRE(s->p->report, P64_BLOB_PACKED, at, tensor->offset, CF_MULTIPLE_OF, alignment);
}

/* Step 12. §12: blobs lie in the order of their entries, so one comparison also rules out overlap. */
static bool follows_earlier_blob(const entry_reader *e, const cf_tensor *tensor, cf_place at)
{
    const cf_parser *const p = e->s->p;

    /* Only findings that are kept need the other tensor's name. */
    if (tensor->offset < e->blob_end && p->report->raised[P64_BLOB_ORDERED] < CF_FINDINGS_PER_CLAUSE)
        at.field = cf_sprintf(p->scope, "blob_offset (after the blob of %.200s)", e->blob_owner);
    return CF_REQUIRE(p->report, P64_BLOB_ORDERED, at, tensor->offset, CF_AT_LEAST, e->blob_end);
}

/* Step 12. §12: a blob lies between the floor, which is the first page after the CRC table, and the file's
 * end. */
static void place_blob(entry_reader *e, cf_tensor *tensor, size_t index)
{
    p64_parser *const s = e->s;
    cf_report *const r = s->p->report;
    const cf_place offset_at = cf_tensor_field(tensor, P64_ENTRY_BLOB_OFFSET, "blob_offset");
    const uint64_t end = tensor->offset + tensor->payload.size;
    const uint64_t floor = cf_round_up(p64_checksums_end(s), s->has_page_size ? s->file->page_size : 1);

    if (s->has_page_size)
        check_alignment(s, tensor, index, offset_at);

    /* No blob may reach back into the metadata, or into the blob before it. */
    const bool is_in_order = CF_REQUIRE(r, P64_BLOB_FLOOR, offset_at, tensor->offset, CF_AT_LEAST, floor) &&
                             follows_earlier_blob(e, tensor, offset_at);
    /* Offset and size are both u32, so their sum cannot wrap in 64 bits (§3). */
    const bool is_in_file =
        CF_REQUIRE(r, P64_BLOB_IN_FILE, cf_tensor_field(tensor, P64_ENTRY_BLOB_SIZE, "the blob's end"), end,
                   CF_AT_MOST, s->p->bytes.size);

    s->blobs_are_in_place &= is_in_order && is_in_file;
    if (is_in_file) {
        e->blob_end = end;
        e->blob_owner = tensor->name;
        e->blob_bytes += tensor->payload.size;
    }
    /* Blobs that overlap have failed the file already, and must not multiply the work as well. */
    tensor->is_in_file = is_in_file && e->blob_bytes <= 2 * s->p->bytes.size;
    /* Legal (R18), but worth a finding. */
    CF_CHECK(r, P64_BLOB_EMPTY, cf_tensor_field(tensor, P64_ENTRY_BLOB_SIZE, "blob_size"),
             tensor->payload.size > 0, "the blob is empty");
}

/* §7:
 *    0  u32 name_offset         16  u32 dimensions[4]   40  u64 source_offset
 *    4  u16 role_id, u16 dtype  32  u32 blob_offset     48  u64 source_name_hash
 *    8  u32 manifold_idx, rank  36  u32 blob_size       56  8 reserved bytes */
static void read_entry(entry_reader *e, cf_tensor *tensor, size_t index)
{
    p64_parser *const s = e->s;
    p64_entry *const entry = &s->file->entries[index];

    tensor->record = s->tensors + P64_RECORD_SIZE * index;
    const uint8_t *const record = s->p->bytes.data + tensor->record;

    *entry =
        (p64_entry){cf_load_u16(record + P64_ENTRY_ROLE), cf_load_u32(record + P64_ENTRY_LAYER),
                    cf_load_u64(record + P64_ENTRY_SOURCE_OFFSET), cf_load_u64(record + P64_ENTRY_NAME_HASH)};
    tensor->dtype_id = cf_load_u16(record + P64_ENTRY_DTYPE);
    tensor->offset = cf_load_u32(record + P64_ENTRY_BLOB_OFFSET);
    /* §11: the table's first word is the metadata's, so this blob's comes one later. */
    tensor->checksum = cf_load_u32(s->p->bytes.data + s->checksums + 4 * (index + 1));
    tensor->payload.dtype = cf_parser_dtype(s->p, tensor->dtype_id);
    tensor->payload.size = cf_load_u32(record + P64_ENTRY_BLOB_SIZE);

    read_name(e, tensor, entry, cf_load_u32(record + P64_ENTRY_NAME));
    check_role(s, tensor, entry);
    check_reserved(s, tensor);
    /* §7.2 and §15: a dtype that we do not know may be carried along, but is never guessed at. */
    CF_CHECK(s->p->report, P64_TENSOR_UNKNOWN_DTYPE, cf_tensor_field(tensor, P64_ENTRY_DTYPE, "dtype"),
             tensor->payload.dtype, "dtype %" PRIu32 " is unknown, so its size and values were not checked",
             tensor->dtype_id);
    place_blob(e, tensor, index);
    /* §14 also recommends that the blob's size be held to its shape and dtype (R17). */
    if (read_shape(s, tensor, record) && tensor->is_in_file)
        cf_parser_check_payload(s->p, tensor, cf_tensor_field(tensor, 0, NULL));
}

/* The string table has no length: it ends where the manifold table starts (§8). */
void p64_read_entries(p64_parser *s)
{
    cf_parser *const p = s->p;
    cf_tensor *const tensors = cf_parser_add_tensors(p, s->tensor_count);
    entry_reader e = {.s = s, .strings = cf_slice(p->bytes, s->strings, s->manifold - s->strings)};
    const uint8_t *const last_nul = memrchr(e.strings.data, 0, e.strings.size);

    e.terminated = last_nul ? (size_t)(last_nul - e.strings.data) + 1 : 0;
    s->file->entries = CF_NEW(p->scope, p64_entry, s->tensor_count);
    s->blobs_are_in_place = true;
    /* §5 sets no least tensor_count, and §8 only describes the leading NUL, so these are mere remarks. */
    CF_CHECK(p->report, P64_TENSOR_NONE, cf_at(P64_HEADER_TENSOR_COUNT, "tensor_count"), s->tensor_count > 0,
             "the file holds no tensors");
    CF_CHECK(p->report, P64_NAME_LEADING_NUL, cf_at(s->strings, "string table"),
             cf_has_prefix(e.strings, "", 1), "the string table does not start with a NUL");
    for (size_t i = 0; i < s->tensor_count; i++)
        read_entry(&e, &tensors[i], i);
    cf_tensors_index(p->scope, &p->container->tensors);
}
