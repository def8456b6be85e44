/* What is compared between a CMF file and its source, or another model, besides settings and tensors. */
#include "base/text.h"
#include "validator/cmf/rows.h"
#include "validator/diff/text_parts.h"

static void raise_fault(cf_report *report, cf_parity_fault fault, cf_place place, const char *message)
{
    switch (fault) {
    case CF_PARITY_TENSORS:
        CF_RAISE(report, CMF_PARITY_TENSORS, place, "%s", message);
        break;
    case CF_PARITY_SHAPE:
        CF_RAISE(report, CMF_PARITY_SHAPE, place, "%s", message);
        break;
    case CF_PARITY_VALUES:
        CF_RAISE(report, CMF_PARITY_VALUES, place, "%s", message);
        break;
    case CF_PARITY_SETTINGS:
        CF_RAISE(report, CMF_PARITY_SETTINGS, place, "%s", message);
        break;
    case CF_PARITY_TOKENIZER:
        CF_RAISE(report, CMF_PARITY_TOKENIZER, place, "%s", message);
        break;
    case CF_PARITY_UNCHECKED:
        CF_RAISE(report, CMF_PARITY_UNCHECKED, place, "%s", message);
        break;
    }
}

static cf_parity_progress check_parity(cf_report *report, const cf_ops *unused, cf_diff *diff)
{
    (void)unused;
    if (cf_has_whole_tokenizer_json(diff->a) && diff->b->tokenizer_json.size > 0)
        CF_CHECK(report, CMF_PARITY_VERBATIM,
                 cf_at(diff->b->container->cmf->sections[CMF_VOCAB].offset, "vocab"),
                 cf_span_equal(diff->a->tokenizer_json, diff->b->tokenizer_json),
                 "the section is not the source's tokenizer.json, byte for byte");
    return CF_TENSORS_PENDING;
}

static void put_bits(cf_scope *scope, cJSON *record, const char *key, cmf_bits bits)
{
    cf_json_put_text(record, key, cf_hex(scope, (cf_span){bits.data, cmf_bits_size(bits)}));
}

/* By name, without what depends only on where they lie. */
static void list_masks(cf_scope *scope, const cmf_file *file, cJSON *masks)
{
    for (size_t i = 0; i < file->mask_count; i++) {
        const cmf_mask *const mask = &file->masks[i];
        cJSON *const record = cf_json_append(masks, mask->name, cJSON_CreateObject());

        cf_json_put_copy(record, "priority", cf_json_get(mask->meta, "priority"));
        put_bits(scope, record, "neurons", mask->neurons);
        put_bits(scope, record, "heads", mask->heads);
        put_bits(scope, record, "layers", mask->gates);
        put_bits(scope, record, "experts", mask->experts);
    }
}

/* By id, and only what bears on running them. */
static void list_skills(const cmf_file *file, cJSON *skills)
{
    for (size_t i = 0; i < file->skill_count; i++) {
        const cmf_skill *const skill = &file->skills[i];
        const cJSON *const selection = cf_json_get(skill->record, "selection");

        /* Applying a skill file leaves a record that does nothing. */
        if (!selection && !skill->input_mask_task && !skill->base_dir_hash)
            continue;

        cJSON *const record = cf_json_append(skills, skill->id, cJSON_CreateObject());
        cf_json_put_copy(record, "selection", selection);
        cf_json_put_text(record, "input_mask_task", skill->input_mask_task);
        cf_json_put_text(record, "base_dir_hash", skill->base_dir_hash);
    }
}

static void list_additions(cf_scope *scope, const cf_container *file, cJSON *masks, cJSON *skills)
{
    list_masks(scope, file->cmf, masks);
    list_skills(file->cmf, skills);
}

const cf_comparison_row cmf_comparison = {
    .raise = raise_fault, .check_parity = check_parity, .list_additions = list_additions};
