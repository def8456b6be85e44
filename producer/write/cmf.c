#include "producer/write/cmf.h"

#include "base/text.h"

cf_span cmf_write_header(cf_scope *scope, const cf_ops *ops, const cJSON *header, const cf_span *contents)
{
    cJSON *const copy = cf_json_copy(scope, header);
    cJSON *hashes = NULL;

    cJSON_DeleteItemFromObjectCaseSensitive(copy, "section_hashes");
    for (cmf_section section = CMF_MASKS; section < CMF_SECTION_COUNT; section++) {
        if (contents[section].size == 0)
            continue;
        if (!hashes)
            hashes = cf_json_put_object(copy, "section_hashes");
        cf_json_put_text(hashes, cmf_section_names[section],
                         cf_sprintf(scope, "%016" PRIx64, cf_hash64(ops, contents[section])));
    }
    return cf_span_of(cf_json_print(scope, copy));
}

cf_span cmf_write_directory(cf_scope *scope, const cf_tensor *placed, size_t count, uint64_t data_offset)
{
    const size_t pool = CMF_DIRECTORY_RECORDS + CMF_RECORD_SIZE * count;
    cf_buffer directory = {.scope = scope};

    cf_buffer_extend(&directory, pool);
    cf_store_u64(directory.data + CMF_DIRECTORY_COUNT, count);
    cf_store_u64(directory.data + CMF_DIRECTORY_POOL, pool);
    for (size_t i = 0; i < count; i++) {
        const cf_tensor *const tensor = &placed[i];
        const cf_span name = cf_text_to_bytes(scope, tensor->name);
        uint8_t *const record = directory.data + CMF_DIRECTORY_RECORDS + CMF_RECORD_SIZE * i;

        cf_store_u32(record + CMF_RECORD_NAME, (uint32_t)(directory.size - pool));
        cf_store_u16(record + CMF_RECORD_NAME_LENGTH, (uint16_t)name.size);
        record[CMF_RECORD_DTYPE] = (uint8_t)tensor->dtype_id;
        record[CMF_RECORD_RANK] = (uint8_t)tensor->rank;
        for (size_t d = 0; d < CF_MAX_RANK; d++)
            cf_store_u32(record + CMF_RECORD_DIMS + 4 * d, (uint32_t)tensor->dims[d]);
        cf_store_u64(record + CMF_RECORD_OFFSET, tensor->offset - data_offset);
        cf_store_u64(record + CMF_RECORD_NBYTES, tensor->payload.size);
        cf_store_u64(record + CMF_RECORD_HASH, tensor->checksum);
        cf_buffer_append(&directory, name);
    }
    return cf_buffer_span(&directory);
}

uint32_t cmf_features(const cJSON *header, const cf_tensor *tensors, size_t count, bool has_masks)
{
    uint32_t features = CMF_FEATURE_TENSOR_DIR | cmf_later_features_of(header);

    if (has_masks)
        features |= CMF_FEATURE_MASKS;
    if (has_masks && cf_json_uint(cf_json_get(header, "arch"), "num_loops", 1) > 1)
        features |= CMF_FEATURE_LOOP_MASKS;
    for (size_t i = 0; i < count; i++)
        if (tensors[i].dtype_id == CMF_VBIT || tensors[i].dtype_id == CMF_Q8_2F)
            features |= CMF_FEATURE_QUANT_2F;

    CF_EACH_JSON (skill, cf_json_get(header, "skills"))
        if (cf_json_get(skill, "base_dir_hash"))
            features |= CMF_FEATURE_SKILL_FILE;
    return features;
}

cf_span cmf_write_envelope(cf_scope *scope, const cf_ops *ops, uint32_t features, const cf_range *sections,
                           const cf_span *contents)
{
    uint8_t *const envelope = CF_NEW(scope, uint8_t, CMF_ENVELOPE_SIZE);

    cf_store_u32(envelope, cf_load_u32(CMF_MAGIC));
    cf_store_u32(envelope + CMF_ENVELOPE_VERSION, CMF_VERSION);
    cf_store_u32(envelope + CMF_ENVELOPE_FEATURES, features);
    for (size_t section = 0; section < CMF_SECTION_COUNT; section++) {
        cf_store_u64(envelope + CMF_ENVELOPE_OFFSET(section), sections[section].offset);
        cf_store_u64(envelope + CMF_ENVELOPE_LENGTH(section), sections[section].size);
    }
    cf_store_u64(envelope + CMF_ENVELOPE_HEADER_HASH, cf_hash64(ops, contents[CMF_HEADER]));
    cf_store_u64(envelope + CMF_ENVELOPE_DIRECTORY_HASH, cf_hash64(ops, contents[CMF_DIRECTORY]));
    return (cf_span){envelope, CMF_ENVELOPE_SIZE};
}

/* Places each tensor as it is written, and gives the blob's length. */
static uint64_t write_blob(cf_scope *scope, const cf_ops *ops, cf_output *out, const cmf_plan *plan,
                           cf_tensor *placed, uint64_t start)
{
    uint64_t end = start;

    for (size_t i = 0; i < plan->count; i++) {
        CF_SCRATCH(scratch, scope);
        const cf_span bytes = cf_payload_produce(scratch, plan->source, plan->tensors, i);
        const uint64_t gap = plan->gap_before_tensor ? plan->gap_before_tensor[i] : 0;

        placed[i].offset = cf_round_up(end + gap, CMF_TENSOR_ALIGNMENT);
        placed[i].payload.size = bytes.size;
        placed[i].checksum = cf_hash64(ops, bytes);
        cf_output_write(out, placed[i].offset, bytes);
        end = placed[i].offset + bytes.size;
    }
    return end - start;
}

void cmf_write(cf_scope *scope, const cf_ops *ops, cf_output *out, const cmf_plan *plan)
{
    CF_SCRATCH(writing, scope);
    cf_tensor *const placed = CF_NEW(writing, cf_tensor, plan->count);
    cf_span contents[CMF_SECTION_COUNT] = {
        [CMF_MASKS] = plan->masks, [CMF_VOCAB] = plan->vocab, [CMF_INDEX] = plan->index};
    cf_range sections[CMF_SECTION_COUNT] = {0};
    uint64_t cursor = CMF_ENVELOPE_SIZE;

    for (size_t i = 0; i < plan->count; i++)
        placed[i] = plan->tensors[i];
    contents[CMF_HEADER] =
        plan->header_text.data ? plan->header_text : cmf_write_header(writing, ops, plan->header, contents);
    /* A draft, for its length: that does not depend on where the tensors come to lie. */
    contents[CMF_DIRECTORY] = cmf_write_directory(writing, placed, plan->count, 0);

    for (size_t i = 0; i < CMF_SECTION_COUNT; i++) {
        const cmf_section section = plan->order ? plan->order[i] : (cmf_section)i;
        cf_range range = {cursor + plan->gap_before[section], contents[section].size};

        if (section >= CMF_MASKS && range.size == 0)
            continue;
        if (section == CMF_DATA) {
            range.offset = cf_round_up(range.offset, CMF_DATA_ALIGNMENT);
            range.size = write_blob(writing, ops, out, plan, placed, range.offset);
        }
        sections[section] = range;
        cursor = cf_range_end(range);
    }

    contents[CMF_DIRECTORY] = cmf_write_directory(writing, placed, plan->count, sections[CMF_DATA].offset);
    for (size_t section = 0; section < CMF_SECTION_COUNT; section++)
        cf_output_write(out, sections[section].offset, contents[section]);
    cf_output_pad(out, cursor);

    const uint32_t features = cmf_features(plan->header, placed, plan->count, plan->masks.size > 0);
    cf_output_write(out, 0, cmf_write_envelope(writing, ops, features, sections, contents));
}

void cmf_write_header_again(cf_scope *scope, const cf_ops *ops, cf_output *out, const cmf_plan *plan)
{
    const cf_span contents[CMF_SECTION_COUNT] = {
        [CMF_MASKS] = plan->masks, [CMF_VOCAB] = plan->vocab, [CMF_INDEX] = plan->index};
    const cf_span header = cmf_write_header(scope, ops, plan->header, contents);
    uint8_t hash[8];

    cf_store_u64(hash, cf_hash64(ops, header));
    cf_output_write(out, CMF_ENVELOPE_SIZE, header);
    cf_output_write(out, CMF_ENVELOPE_HEADER_HASH, (cf_span){hash, sizeof hash});
}

char *cmf_write_signature(cf_scope *scope, cf_span model, const uint8_t seed[CF_ED25519_KEY_SIZE])
{
    uint8_t digest[CF_SHA256_SIZE], key[CF_ED25519_KEY_SIZE], signature[CF_ED25519_SIGNATURE_SIZE];
    cJSON *const document = cf_json_new_object(scope);

    cf_sha256(model, digest);
    cf_ed25519_public_key(scope, seed, key);
    cf_ed25519_sign(scope, seed, (cf_span){digest, sizeof digest}, signature);
    cf_json_put_text(document, "alg", CMF_SIGNATURE_ALGORITHM);
    cf_json_put_text(document, "pubkey", cf_hex(scope, (cf_span){key, sizeof key}));
    cf_json_put_text(document, "sha256", cf_hex(scope, (cf_span){digest, sizeof digest}));
    cf_json_put_text(document, "sig", cf_hex(scope, (cf_span){signature, sizeof signature}));
    return cf_sprintf(scope, "%s\n", cf_json_print_indented(scope, document));
}
