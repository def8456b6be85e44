/* §5: the masks section, its metadata, and where each mask's rows lie.
 *   u32 n_masks, u32 meta_len, meta_len bytes of JSON (§5.1), and a blob of bits for each mask */
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/mask_bits.h"

#include <stdlib.h>

typedef struct {
    cf_parser *p;
    cmf_file *file;
    cf_span section;
    uint64_t offset, meta_end;
} mask_reader;

static cf_place in_meta(const mask_reader *m, const char *field)
{
    return cf_at(m->offset + CMF_MASKS_META, field);
}

/* NULL unless the JSON fits the section, and has a list of masks. */
static const cJSON *read_meta(mask_reader *m)
{
    cf_report *const r = m->p->report;
    cf_json_fault fault = {0, "it has no masks array"};

    if (!CF_REQUIRE(r, CMF_MASK_SECTION, cf_at(CMF_ENVELOPE_LENGTH(CMF_MASKS), "masks_len"), m->section.size,
                    CF_AT_LEAST, CMF_MASKS_META))
        return NULL;

    const uint64_t size = cf_load_u32(m->section.data + CMF_MASKS_META_LENGTH);
    if (!CF_REQUIRE(r, CMF_MASK_SECTION, cf_at(m->offset + CMF_MASKS_META_LENGTH, "meta_len"), size,
                    CF_AT_MOST, m->section.size - CMF_MASKS_META))
        return NULL;
    cf_limit(size, CF_MAX_JSON_BYTES, "bytes of mask metadata");
    m->meta_end = CMF_MASKS_META + size;

    const cJSON *const meta = cf_json_parse(m->p->scope, cf_slice(m->section, CMF_MASKS_META, size), &fault);
    if (!CF_CHECK(r, CMF_MASK_JSON, cf_at(m->offset + CMF_MASKS_META + fault.offset, "mask metadata"),
                  cJSON_IsArray(cf_json_get(meta, "masks")), "the mask metadata is unreadable: %s",
                  fault.reason))
        return NULL;

    const char *const repeated = cf_json_repeated_key(m->p->scope, meta);
    CF_CHECK(r, CMF_MASK_JSON, in_meta(m, "mask metadata"), !repeated,
             "the key \"%.80s\" is in one object twice", repeated);
    return meta;
}

static bool has_known_priority(const cJSON *record)
{
    static const char *const priorities[] = {"Fallback", "Normal", "Primary"};
    const char *const priority = cf_json_text(record, "priority");

    return priority && cf_texts_contain(priorities, CF_COUNT(priorities), priority);
}

/* §5.1: the keys that describe a mask, and do not locate it. */
static void read_description(const mask_reader *m, cmf_mask *mask)
{
    cf_report *const r = m->p->report;
    const cJSON *const quality = cf_json_get(mask->meta, "quality");

    mask->task_id = cf_json_uint(mask->meta, "task_id", UINT64_MAX);
    CF_CHECK(
        r, CMF_MASK_KEYS, in_meta(m, "masks"),
        mask->task_id <= UINT32_MAX && cJSON_IsNumber(cf_json_get(mask->meta, "sparsity")) &&
            has_known_priority(mask->meta),
        "mask %.80s should have a 32-bit task_id, a sparsity, and a priority of Fallback, Normal or Primary",
        mask->name);
    /* A quality is either a measurement or null. A bare claim is not allowed. */
    mask->is_measured = cf_json_text(quality, "metric") && cJSON_IsNumber(cf_json_get(quality, "value"));
    CF_CHECK(r, CMF_MASK_QUALITY, in_meta(m, "quality"), !quality || mask->is_measured,
             "the quality of mask %.80s must be null, or a measurement with a metric and a value",
             mask->name);
}

/* §5: a blob has no header. It is four arrays of bits, sized by `arch`, with each row padded to a byte:
 *   neurons   num_layers rows of intermediate_size
 *   heads     num_layers rows of num_attention_heads
 *   gates     one row of num_layers
 *   experts   num_layers rows of num_experts, if the mask has_expert_fields */
static bool lay_out_rows(const mask_reader *m, cmf_mask *mask, cf_range blob)
{
    cf_report *const r = m->p->report;
    const cmf_sizes *const sizes = &m->file->sizes;
    const bool has_experts = cJSON_IsTrue(cf_json_get(mask->meta, "has_expert_fields"));

    if (!CF_CHECK(r, CMF_MASK_EXPERT_FIELDS, in_meta(m, "has_expert_fields"),
                  !has_experts || sizes->experts > 0, "mask %.80s has expert fields, but arch has no experts",
                  mask->name))
        return false;
    mask->neurons = (cmf_bits){NULL, sizes->layers, sizes->intermediate};
    mask->heads = (cmf_bits){NULL, sizes->layers, sizes->heads};
    mask->gates = (cmf_bits){NULL, 1, sizes->layers};
    mask->experts = (cmf_bits){NULL, has_experts ? sizes->layers : 0, sizes->experts};

    const uint64_t rest =
        cf_add(cmf_bits_size(mask->heads), cf_add(cmf_bits_size(mask->gates), cmf_bits_size(mask->experts)));
    /* C6: in a looped model the neurons may have a row for each visit to a layer. Only the length tells. */
    if (blob.size != cf_add(cmf_bits_size(mask->neurons), rest))
        mask->neurons.rows = cf_mul(sizes->layers, sizes->loops);
    if (!CF_REQUIRE(r, CMF_MASK_BLOB_SIZE, in_meta(m, "a mask's blob_len"), blob.size, CF_EQUAL_TO,
                    cf_add(cmf_bits_size(mask->neurons), rest)))
        return false;
    CF_CHECK(r, CMF_FEATURES_LOOP_MASKS, cmf_features_field(),
             mask->neurons.rows == sizes->layers || m->file->features & CMF_FEATURE_LOOP_MASKS,
             "mask %.80s has a row for each visit, but feature bit 5 (LOOP_MASKS) is clear", mask->name);
    mask->neurons.data = m->section.data + blob.offset;
    mask->heads.data = mask->neurons.data + cmf_bits_size(mask->neurons);
    mask->gates.data = mask->heads.data + cmf_bits_size(mask->heads);
    mask->experts.data = mask->gates.data + cmf_bits_size(mask->gates);
    return true;
}

/* §5.1: blob_off counts from the start of the section. §5: it is a multiple of 8 (C29). False if the
 * mask's rows cannot be read. */
static bool read_mask(const mask_reader *m, const cJSON *record, cmf_mask *mask, cf_range *blob)
{
    cf_report *const r = m->p->report;

    *mask = (cmf_mask){.name = cf_json_text(record, "name"), .meta = record};
    if (!CF_CHECK(r, CMF_MASK_RECORD, in_meta(m, "masks"),
                  mask->name && cf_json_as_uint(cf_json_get(record, "blob_off"), &blob->offset) &&
                      cf_json_as_uint(cf_json_get(record, "blob_len"), &blob->size),
                  "a mask lacks a name, or a whole number for blob_off or blob_len"))
        return false;
    read_description(m, mask);
    CF_REQUIRE(r, CMF_MASK_BLOB_ALIGNED, in_meta(m, "a mask's blob_off"), blob->offset, CF_MULTIPLE_OF,
               CMF_MASK_ALIGNMENT);
    return CF_REQUIRE(r, CMF_MASK_BLOB_BOUNDS, in_meta(m, "a mask's blob_off + blob_len"),
                      cf_range_end(*blob), CF_AT_MOST, m->section.size) &&
           m->file->has_sizes && lay_out_rows(m, mask, *blob);
}

typedef struct {
    cf_range blob;
    const cmf_mask *mask;
} placed_mask;

static int compare_blobs(const void *left, const void *right)
{
    const placed_mask *const a = left;
    const placed_mask *const b = right;

    if (a->blob.offset != b->blob.offset)
        return a->blob.offset < b->blob.offset ? -1 : 1;
    return (a->mask > b->mask) - (a->mask < b->mask);
}

/* Blobs follow the metadata and each other without overlap. The bits of each distinct one are checked
 * once. */
static void check_blobs(const mask_reader *m, placed_mask *placed, size_t count)
{
    uint64_t reached = m->meta_end, read = 0;

    qsort(placed, count, sizeof *placed, compare_blobs);
    for (size_t i = 0; i < count; i++) {
        const placed_mask *const own = &placed[i];
        const placed_mask *const earlier = &placed[i - (i > 0)];

        CF_REQUIRE(m->p->report, CMF_MASK_BLOB_OVERLAP, in_meta(m, "a mask's blob_off"), own->blob.offset,
                   CF_AT_LEAST, reached);
        reached = cf_max(reached, cf_range_end(own->blob));
        if (own != earlier && own->mask->gates.data == earlier->mask->gates.data &&
            memcmp(&own->blob, &earlier->blob, sizeof own->blob) == 0)
            continue; /* the very same rows */
        cf_limit(read += own->blob.size, m->section.size + CF_MAX_SHARED_BYTES / 8,
                 "bytes of masks that overlap");
        cmf_check_mask_bits(m->p, own->mask);
    }
}

/* §5.1: a runtime picks a mask by name, the index (§7) by task_id, and default_task names one. */
static void check_names(const mask_reader *m, const cJSON *meta)
{
    cf_report *const r = m->p->report;
    cmf_file *const file = m->file;
    const char **const names = cmf_sorted_mask_names(m->p->scope, file);
    const cmf_mask **const by_task = cmf_masks_by_task(m->p->scope, file);
    const char *const repeated = cf_texts_repeat(names, file->mask_count);

    CF_CHECK(r, CMF_MASK_UNIQUE, in_meta(m, "name"), !repeated,
             "two masks are named %.80s; the first is used", repeated);
    for (size_t i = 1; i < file->mask_count; i++)
        CF_CHECK(r, CMF_MASK_UNIQUE, in_meta(m, "task_id"), by_task[i - 1]->task_id != by_task[i]->task_id,
                 "masks %.80s and %.80s have the same task_id", by_task[i - 1]->name, by_task[i]->name);
    file->default_task = cf_json_text(meta, "default_task");
    if (CF_CHECK(r, CMF_MASK_KEYS, in_meta(m, "default_task"), file->default_task,
                 "the mask metadata has no default_task"))
        CF_CHECK(r, CMF_MASK_DEFAULT_TASK, in_meta(m, "default_task"),
                 cf_texts_contain(names, file->mask_count, file->default_task),
                 "default_task is \"%.80s\", but no mask has that name", file->default_task);
}

/* §5: the metadata first, as it alone locates the blobs. Names are compared only if every mask could be
 * read. */
void cmf_read_masks(cf_parser *p, cmf_file *file)
{
    mask_reader m = {p, file, file->contents[CMF_MASKS], file->sections[CMF_MASKS].offset, 0};
    const cJSON *const meta = m.section.size > 0 ? read_meta(&m) : NULL;

    if (!meta)
        return;

    const cJSON *const records = cf_json_get(meta, "masks");
    const size_t count = (size_t)cJSON_GetArraySize(records);
    /* The number of masks is stored twice: in binary, and as the length of the list. */
    if (!CF_REQUIRE(p->report, CMF_MASK_COUNT, cf_at(m.offset + CMF_MASKS_COUNT, "n_masks"),
                    cf_load_u32(m.section.data + CMF_MASKS_COUNT), CF_EQUAL_TO, count))
        return;
    cf_limit(count, CF_MAX_RECORDS, "masks");

    placed_mask *const placed = CF_NEW(p->scope, placed_mask, count);
    file->masks = CF_NEW(p->scope, cmf_mask, count);
    CF_EACH_JSON (record, records) {
        placed[file->mask_count].mask = &file->masks[file->mask_count];
        file->mask_count +=
            read_mask(&m, record, &file->masks[file->mask_count], &placed[file->mask_count].blob);
    }
    check_blobs(&m, placed, file->mask_count);
    if (file->mask_count == count)
        check_names(&m, meta);
}
