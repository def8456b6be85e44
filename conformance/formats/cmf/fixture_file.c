/* The writers' fixture as a CMF file. */
#include "conformance/formats/cmf/parts.h"
#include "reference/model/settings.h"
#include "sources/cmf/arch.h"
#include "sources/hf/config.h"

static cf_span masks_of(cf_scope *scope, const cf_fixture *fixture)
{
    cmf_mask masks[2] = {{.name = "general"}, {.name = CF_FIXTURE_TASK, .task_id = 1}};

    for (size_t i = 0; i < CF_COUNT(masks); i++) {
        masks[i].neurons = cmf_make_bits(scope, CF_FIXTURE_LAYERS, CF_FIXTURE_NEURONS,
                                         i && !fixture->has_experts ? cf_fixture_keeps_neuron : NULL, NULL);
        masks[i].heads = cmf_make_bits(scope, CF_FIXTURE_LAYERS, CF_FIXTURE_HEADS, NULL, NULL);
        masks[i].gates = cmf_make_bits(scope, 1, CF_FIXTURE_LAYERS, NULL, NULL);
        if (i && fixture->has_experts)
            masks[i].experts =
                cmf_make_bits(scope, CF_FIXTURE_LAYERS, CF_FIXTURE_EXPERTS, cf_fixture_keeps_expert, NULL);
    }
    return cmf_write_masks(scope, NULL, masks, CF_COUNT(masks));
}

static cJSON *header_of(cf_scope *scope, const cf_fixture *fixture)
{
    const cf_settings settings = cf_settings_from_config(scope, cf_report_new(scope, "config.json"),
                                                         cf_fixture_config(scope, fixture));
    cJSON *const header = cf_json_new_object(scope);

    cf_json_put_text(header, "format", "cmf");
    cf_json_put_uint(header, "version", CMF_VERSION);
    cf_json_put_copy(header, "arch", cf_settings_to_arch(scope, &settings));
    cf_json_put_text(header, "quant_type", "F32");
    if (fixture->chat_template) {
        cJSON *const bundle = cf_json_put_object(header, "tokenizer_config");

        cf_json_put_text(bundle, "chat_template", fixture->chat_template);
        cf_json_put_uint(cf_json_put_array(bundle, "eos_token_ids"), NULL,
                         cf_fixture_end_of_turn(scope, fixture));
    }
    if (fixture->holds_skill || fixture->base_key) {
        cJSON *const record = cf_json_put_object(cf_json_put_array(header, "skills"), NULL);

        cf_json_put_text(record, "id", CF_FIXTURE_SKILL);
        cf_json_put_uint(cf_json_put_array(record, "layers"), NULL, 1);
        if (fixture->base_key) {
            cf_json_put_text(record, "base_dir_hash", fixture->base_key);
            cf_json_put_text(record, "base_arch", settings.name);
        }
    }
    return header;
}

void cmf_write_fixture(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_output *out)
{
    const cf_tensors tensors = cf_fixture_tensors(scope, ops, fixture);
    uint64_t *const gaps = CF_NEW(scope, uint64_t, tensors.count);

    gaps[tensors.count - 1] = fixture->dead_bytes;
    cmf_write(scope, ops, out,
              &(cmf_plan){.header = header_of(scope, fixture),
                          .tensors = tensors.items,
                          .count = tensors.count,
                          .masks = fixture->has_masks ? masks_of(scope, fixture) : (cf_span){0},
                          .vocab = fixture->base_key ? (cf_span){0} : fixture->tokenizer,
                          .gap_before_tensor = gaps});
}
