#include "producer/write/p64.h"

typedef struct {
    uint64_t start[P64_PART_COUNT];
    cf_span strings;
    uint32_t *name_offsets;
    cf_tensor *tensors; /* the plan's, with their offsets */
    uint64_t size;
} p64_layout;

static void pool_names(cf_scope *scope, const p64_plan *plan, p64_layout *layout)
{
    cf_buffer pool = {.scope = scope};

    layout->name_offsets = CF_NEW(scope, uint32_t, plan->count);
    cf_buffer_extend(&pool, plan->no_leading_nul ? 0 : 1);
    for (size_t i = 0; i < plan->count; i++) {
        layout->name_offsets[i] = (uint32_t)pool.size;
        cf_buffer_append(&pool, cf_span_of(plan->tensors[i].name));
        cf_buffer_extend(&pool, 1);
    }
    layout->strings = cf_buffer_span(&pool);
}

static void place_parts(const p64_plan *plan, p64_layout *layout)
{
    const uint64_t layers = plan->hparams.n_layer;
    const bool has_schedule = plan->flags & P64_FLAG_SCHEDULE;
    const struct {
        uint64_t alignment, size;
    } parts[P64_PART_COUNT] = {
        [P64_PART_HPARAMS] = {1, P64_RECORD_SIZE},
        [P64_PART_SCHEDULE] = {has_schedule ? P64_RECORD_SIZE : 1,
                               has_schedule ? P64_RECORD_SIZE * layers : 0},
        [P64_PART_TENSORS] = {1, P64_RECORD_SIZE * plan->count},
        [P64_PART_STRINGS] = {1, layout->strings.size},
        [P64_PART_MANIFOLD] = {P64_RECORD_SIZE, P64_RECORD_SIZE * (layers + 1)},
        [P64_PART_TOKENIZER] = {1, plan->tokenizer.size},
        [P64_PART_CHECKSUMS] = {P64_RECORD_SIZE, 4 * (plan->count + 1)},
        [P64_PART_BLOBS] = {plan->page_size, 0},
    };
    uint64_t cursor = P64_RECORD_SIZE;

    for (size_t part = 0; part < P64_PART_COUNT; part++) {
        layout->start[part] = cf_round_up(cursor + plan->gap_before[part], parts[part].alignment);
        cursor = layout->start[part] + parts[part].size;
    }
    if (plan->tokenizer.size == 0)
        layout->start[P64_PART_TOKENIZER] = layout->start[P64_PART_CHECKSUMS];
}

static p64_layout lay_out(cf_scope *scope, const p64_plan *plan)
{
    p64_layout layout = {.tensors = CF_NEW(scope, cf_tensor, plan->count)};

    pool_names(scope, plan, &layout);
    place_parts(plan, &layout);

    uint64_t cursor = layout.start[P64_PART_BLOBS];
    for (size_t i = 0; i < plan->count; i++) {
        const uint64_t alignment = plan->every_blob_on_a_page
                                       ? plan->page_size
                                       : p64_blob_alignment(plan->flags, plan->page_size, plan->entries, i);

        layout.tensors[i] = plan->tensors[i];
        layout.tensors[i].offset = cf_round_up(cursor, alignment);
        cursor = cf_add(layout.tensors[i].offset, plan->tensors[i].payload.size);
    }
    layout.size = cf_round_up(cursor, plan->end_alignment ? plan->end_alignment : P64_RECORD_SIZE);
    return layout;
}

uint64_t p64_planned_size(cf_scope *scope, const p64_plan *plan)
{
    CF_SCRATCH(scratch, scope);
    return lay_out(scratch, plan).size;
}

static void fill_header(uint8_t *header, const p64_plan *plan, const p64_layout *layout)
{
    static const uint8_t fields[] = {
        [P64_PART_HPARAMS] = P64_HEADER_HPARAMS,     [P64_PART_SCHEDULE] = P64_HEADER_SCHEDULE,
        [P64_PART_TENSORS] = P64_HEADER_TENSORS,     [P64_PART_STRINGS] = P64_HEADER_STRINGS,
        [P64_PART_MANIFOLD] = P64_HEADER_MANIFOLD,   [P64_PART_TOKENIZER] = P64_HEADER_TOKENIZER,
        [P64_PART_CHECKSUMS] = P64_HEADER_CHECKSUMS,
    };

    memcpy(header, P64_MAGIC, sizeof P64_MAGIC);
    cf_store_u16(header + P64_HEADER_VERSION, P64_VERSION);
    cf_store_u16(header + P64_HEADER_FLAGS, plan->flags);
    for (size_t part = 0; part < CF_COUNT(fields); part++)
        cf_store_u32(header + fields[part], (uint32_t)layout->start[part]);
    if (!(plan->flags & P64_FLAG_SCHEDULE) && !plan->stray_schedule_offset)
        cf_store_u32(header + P64_HEADER_SCHEDULE, 0);
    cf_store_u32(header + P64_HEADER_TENSOR_COUNT, (uint32_t)plan->count);
    cf_store_u32(header + P64_HEADER_PAGE_SIZE, plan->page_size);
}

static void fill_entry(uint8_t *record, const cf_tensor *tensor, const p64_entry *entry, uint32_t name_offset)
{
    cf_store_u32(record + P64_ENTRY_NAME, name_offset);
    cf_store_u16(record + P64_ENTRY_ROLE, entry->role);
    cf_store_u16(record + P64_ENTRY_DTYPE, (uint16_t)tensor->dtype_id);
    cf_store_u32(record + P64_ENTRY_LAYER, entry->layer);
    cf_store_u32(record + P64_ENTRY_RANK, tensor->rank);
    for (size_t d = 0; d < P64_MAX_RANK; d++)
        cf_store_u32(record + P64_ENTRY_DIMS + 4 * d, (uint32_t)tensor->dims[d]);
    cf_store_u32(record + P64_ENTRY_BLOB_OFFSET, (uint32_t)tensor->offset);
    cf_store_u32(record + P64_ENTRY_BLOB_SIZE, (uint32_t)tensor->payload.size);
    cf_store_u64(record + P64_ENTRY_SOURCE_OFFSET, entry->source_offset);
    cf_store_u64(record + P64_ENTRY_NAME_HASH, entry->name_hash);
}

static void fill_manifold(uint8_t *table, uint32_t n_layer)
{
    for (uint64_t layer = 0; layer <= n_layer; layer++) {
        float point[P64_MANIFOLD_DIMENSIONS];

        p64_manifold_point(point, (uint32_t)layer, n_layer);
        memcpy(table + P64_RECORD_SIZE * layer, point, sizeof point);
    }
}

/* All that the metadata checksum covers. */
static cf_span build_metadata(cf_scope *scope, const p64_plan *plan, const p64_layout *layout)
{
    const uint64_t *const start = layout->start;
    cf_buffer metadata = {.scope = scope};
    uint8_t *const bytes = cf_buffer_extend(&metadata, start[P64_PART_CHECKSUMS]);
    cf_output *const out = cf_output_memory(&metadata);

    fill_header(bytes, plan, layout);
    memcpy(bytes + start[P64_PART_HPARAMS], &plan->hparams, sizeof plan->hparams);
    for (size_t i = 0; i < plan->count; i++)
        fill_entry(bytes + start[P64_PART_TENSORS] + P64_RECORD_SIZE * i, &layout->tensors[i],
                   &plan->entries[i], layout->name_offsets[i]);
    if (!plan->zero_manifold)
        fill_manifold(bytes + start[P64_PART_MANIFOLD], plan->hparams.n_layer);
    if (plan->flags & P64_FLAG_SCHEDULE && !plan->zero_schedule)
        cf_output_write(
            out, start[P64_PART_SCHEDULE],
            p64_schedule(scope, plan->hparams.n_layer, layout->tensors, plan->entries, plan->count));
    cf_output_write(out, start[P64_PART_STRINGS], layout->strings);
    cf_output_write(out, start[P64_PART_TOKENIZER], plan->tokenizer);
    return cf_buffer_span(&metadata);
}

void p64_write(cf_scope *scope, const cf_ops *ops, cf_output *out, const p64_plan *plan)
{
    CF_SCRATCH(writing, scope);
    const p64_layout layout = lay_out(writing, plan);
    const cf_span metadata = build_metadata(writing, plan, &layout);
    cf_buffer checksums = {.scope = writing};

    cf_output_write(out, 0, metadata);
    cf_buffer_append_uint(&checksums, cf_crc32c(ops, metadata), 4);
    for (size_t i = 0; i < plan->count; i++) {
        CF_SCRATCH(scratch, writing);
        const cf_span blob = cf_payload_produce(scratch, plan->source, plan->tensors, i);

        cf_buffer_append_uint(&checksums, cf_crc32c(ops, blob), 4);
        cf_output_write(out, layout.tensors[i].offset, blob);
    }
    cf_output_write(out, layout.start[P64_PART_CHECKSUMS], cf_buffer_span(&checksums));
    cf_output_pad(out, layout.size);
}

static void append_string(cf_buffer *section, cf_span text)
{
    cf_buffer_append_uint(section, text.size, 4);
    cf_buffer_append(section, text);
}

cf_span q42t_write(cf_scope *scope, const q42t_tokenizer *tokenizer)
{
    cf_buffer section = cf_buffer_of(scope, cf_span_of(Q42T_MAGIC));

    cf_buffer_append_uint(&section, tokenizer->version, 4); /* and no flags */
    cf_buffer_append_uint(&section, tokenizer->bos, 4);
    cf_buffer_append_uint(&section, tokenizer->eos, 4);
    cf_buffer_append_uint(&section, tokenizer->add_bos, 4);
    append_string(&section, tokenizer->pre_tokenizer);
    cf_buffer_append_uint(&section, tokenizer->token_count, 4);
    for (size_t i = 0; i < tokenizer->token_count; i++)
        append_string(&section, tokenizer->tokens[i]);
    cf_buffer_append_uint(&section, tokenizer->merge_count, 4);
    for (size_t i = 0; i < 2 * tokenizer->merge_count; i++)
        append_string(&section, tokenizer->merges[i]);
    if (tokenizer->version >= 2) {
        cf_buffer_append_uint(&section, tokenizer->stop_count, 4);
        for (size_t i = 0; i < Q42T_MAX_STOPS; i++)
            cf_buffer_append_uint(&section, tokenizer->stops[i], 4);
    }
    return cf_buffer_span(&section);
}
