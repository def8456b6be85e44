/* The masks section (§5) and its sparse index (§7). */
#include "producer/write/cmf.h"

enum { NEURONS_PER_GROUP = 32 };

static uint64_t blob_size(const cmf_mask *mask)
{
    return cmf_bits_size(mask->neurons) + cmf_bits_size(mask->heads) + cmf_bits_size(mask->gates) +
           cmf_bits_size(mask->experts);
}

static double sparsity(cmf_bits neurons)
{
    const uint64_t all = neurons.rows * neurons.width;
    uint64_t active = 0;

    for (uint64_t i = 0; i < cmf_bits_size(neurons); i++)
        active += (uint64_t)__builtin_popcount(neurons.data[i]);
    return active < all ? (double)(all - active) / (double)all : 0;
}

static cJSON *put_record(cJSON *records, const cmf_mask *mask)
{
    cJSON *const record =
        mask->meta ? cf_json_put_copy(records, NULL, mask->meta) : cf_json_put_object(records, NULL);

    cf_json_put_uint(record, "task_id", mask->task_id);
    cf_json_put_text(record, "name", mask->name);
    if (!mask->meta) {
        cf_json_put_text(record, "description", NULL);
        cf_json_put_text(record, "quality", NULL);
        cf_json_put_text(record, "parent", NULL);
        cf_json_put_bool(record, "has_hot_pack", false);
    }
    if (!cf_json_get(record, "sparsity"))
        cf_json_put_number(record, "sparsity", sparsity(mask->neurons));
    if (!cf_json_get(record, "priority"))
        cf_json_put_text(record, "priority", "Normal");
    if (mask->experts.rows > 0 || cf_json_get(record, "has_expert_fields"))
        cf_json_put_bool(record, "has_expert_fields", mask->experts.rows > 0);
    return record;
}

static cf_span meta_text(cf_scope *scope, const char *default_task, const cmf_mask *masks, size_t count,
                         uint64_t first_blob)
{
    cJSON *const meta = cf_json_new_object(scope);
    uint64_t offset = first_blob;

    cf_json_put_text(meta, "default_task", default_task);

    cJSON *const records = cf_json_put_array(meta, "masks");
    for (size_t i = 0; i < count; i++) {
        cJSON *const record = put_record(records, &masks[i]);

        cf_json_put_uint(record, "blob_off", offset);
        cf_json_put_uint(record, "blob_len", blob_size(&masks[i]));
        offset = cf_round_up(offset + blob_size(&masks[i]), CMF_MASK_ALIGNMENT);
    }
    return cf_span_of(cf_json_print(scope, meta));
}

static void pad_to(cf_buffer *section, uint64_t multiple)
{
    cf_buffer_extend(section, cf_round_up(section->size, multiple) - section->size);
}

cf_span cmf_write_masks(cf_scope *scope, const char *default_task, const cmf_mask *masks, size_t count)
{
    cf_buffer section = {.scope = scope};
    uint64_t first_blob;

    if (!default_task)
        default_task = count > 0 ? masks[0].name : "general";
    /* The meta holds the blobs' offsets, which depend on its length. It only ever grows. */
    do {
        CF_SCRATCH(scratch, scope);

        first_blob = section.size;
        const cf_span meta = meta_text(scratch, default_task, masks, count, first_blob);
        section.size = 0;
        cf_buffer_append_uint(&section, count, 4);
        cf_buffer_append_uint(&section, meta.size, 4);
        cf_buffer_append(&section, meta);
        pad_to(&section, CMF_MASK_ALIGNMENT);
    } while (section.size != first_blob);

    for (size_t i = 0; i < count; i++) {
        const cmf_bits areas[] = {masks[i].neurons, masks[i].heads, masks[i].gates, masks[i].experts};

        pad_to(&section, CMF_MASK_ALIGNMENT);
        for (size_t a = 0; a < CF_COUNT(areas); a++)
            cf_buffer_append(&section, (cf_span){areas[a].data, cmf_bits_size(areas[a])});
    }
    return cf_buffer_span(&section);
}

/* Lists each group of a row that has a bit set, and gives how many did. */
static uint32_t append_active(cf_buffer *section, cmf_bits bits, uint64_t row, uint64_t group_size,
                              size_t width)
{
    uint32_t count = 0;

    for (uint64_t column = 0; column < bits.width; column++)
        if (cmf_bit(bits, row, column)) {
            cf_buffer_append_uint(section, column / group_size, width);
            count++;
            column += group_size - 1 - column % group_size;
        }
    return count;
}

static void append_entry(cf_buffer *section, const cmf_mask *mask, uint64_t layer)
{
    const size_t start = section->size;
    uint32_t head[4] = {(uint32_t)mask->task_id, (uint32_t)layer};

    cf_buffer_extend(section, sizeof head);
    head[2] = append_active(section, mask->neurons, layer, NEURONS_PER_GROUP, 2);
    head[3] = append_active(section, mask->heads, layer, 1, 1);
    memcpy(section->data + start, head, sizeof head);
    pad_to(section, 4);
}

cf_span cmf_write_index(cf_scope *scope, const cmf_mask *masks, size_t count)
{
    cf_buffer section = {.scope = scope};
    uint32_t entries = 0;

    cf_buffer_extend(&section, CMF_INDEX_ENTRIES);
    for (size_t i = 0; i < count; i++)
        for (uint64_t layer = 0; layer < masks[i].gates.width; layer++)
            if (cmf_bit(masks[i].gates, 0, layer)) {
                append_entry(&section, &masks[i], layer);
                entries++;
            }
    cf_store_u32(section.data + CMF_INDEX_COUNT, entries);
    return cf_buffer_span(&section);
}
