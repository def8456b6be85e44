/* What `show` tells of a CMF file. */
#include "validator/outline.h"
#include "base/text.h"
#include "validator/cmf/rows.h"

static void describe_header(cf_scope *scope, const cmf_file *file, cJSON *header)
{
    static const char *const features[] = {"TENSOR_DIR", "BINARY_MASKS", "QUANT_2F",  "DELTA_MASKS",
                                           "HOT_PACKS",  "LOOP_MASKS",   "SKILL_FILE"};
    static const char *const blocks[] = {"quant_type", "shard", "arch", "tokenizer_config", "provenance"};

    cf_json_put_uint(header, "version", file->version);
    cf_json_put_text(header, "required_features",
                     cf_outline_bits(scope, file->features, features, CF_COUNT(features)));
    if (file->default_task)
        cf_json_put_text(header, "default_task", file->default_task);
    for (size_t i = 0; i < CF_COUNT(blocks); i++) {
        const cJSON *const block = cf_json_get(file->header, blocks[i]);

        if (cJSON_IsObject(block))
            cf_json_append(header, blocks[i], cJSON_CreateObjectReference(block->child));
        else if (block)
            cf_json_put_copy(header, blocks[i], block);
    }
}

static void put_active(cJSON *entry, const char *key, cf_scope *scope, cmf_bits bits)
{
    uint64_t active = 0;

    for (uint64_t i = 0; i < cmf_bits_size(bits); i++)
        active += (uint64_t)__builtin_popcount(bits.data[i]);
    if (bits.rows > 0)
        cf_json_put_text(entry, key,
                         cf_sprintf(scope, "%" PRIu64 "/%" PRIu64, active, bits.rows * bits.width));
}

static void describe_masks(cf_scope *scope, const cmf_file *file, cJSON *list)
{
    uint64_t counted = 0; /* masks that share their rows must not multiply the work */

    for (size_t i = 0; i < file->mask_count; i++) {
        const cmf_mask *const mask = &file->masks[i];
        cJSON *const entry = cf_json_put_object(list, NULL);

        cf_json_put_text(entry, "name", mask->name);
        cf_json_put_uint(entry, "task_id", mask->task_id);
        cf_json_put_bool(entry, "measured", mask->is_measured);
        counted += (uint64_t)(mask->experts.data - mask->neurons.data) + cmf_bits_size(mask->experts);
        if (counted > 2 * file->contents[CMF_MASKS].size)
            continue;
        put_active(entry, "neurons", scope, mask->neurons);
        put_active(entry, "heads", scope, mask->heads);
        put_active(entry, "layers", scope, mask->gates);
        put_active(entry, "experts", scope, mask->experts);
    }
}

static void describe_skills(cf_scope *scope, const cf_container *file, cJSON *list)
{
    for (size_t i = 0; i < file->cmf->skill_count; i++) {
        const cmf_skill *const skill = &file->cmf->skills[i];
        cJSON *const entry = cf_json_put_object(list, NULL);

        cf_json_put_text(entry, "id", skill->id);
        /* In ASCII, '/' is the character after '.'. */
        cf_json_put_uint(
            entry, "tensors",
            file->cmf->is_skill_file
                ? file->tensors.count
                : cf_tensors_lower_bound(&file->tensors, cf_sprintf(scope, "skill.%s/", skill->id)) -
                      cf_tensors_lower_bound(&file->tensors, cf_sprintf(scope, "skill.%s.", skill->id)));
        cf_json_put_bool(entry, "routable", skill->is_routable);
        if (skill->input_mask_task)
            cf_json_put_text(entry, "input_mask_task", skill->input_mask_task);
        if (skill->base_dir_hash)
            cf_json_put_text(entry, "base_dir_hash", skill->base_dir_hash);
    }
}

static void describe(cf_scope *scope, const cf_container *file, cJSON *header, cJSON *masks, cJSON *skills)
{
    describe_header(scope, file->cmf, header);
    describe_masks(scope, file->cmf, masks);
    describe_skills(scope, file, skills);
}

const cf_outline_row cmf_outline = {.describe = describe};
