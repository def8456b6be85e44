/* §12: pipeline containers, which hold several networks. Each has a prefix for its tensors' names, and its
 * configuration as JSON in a u8 tensor (C1). */
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/parse.h"

static const char *const components[] = {"te.", "dit.", "vae."};

static bool is_in_a_component(const char *name)
{
    for (size_t i = 0; i < CF_COUNT(components); i++)
        if (cf_after_prefix(name, components[i]))
            return true;
    return false;
}

static bool holds_json(const cf_tensor *tensor)
{
    cf_json_fault fault;

    if (!tensor || tensor->dtype_id != CMF_U8)
        return false;
    cf_limit(tensor->payload.size, CF_MAX_JSON_BYTES, "bytes of a component's configuration");
    return cf_json_check(cf_tensor_bytes(tensor), &fault);
}

/* §12 lets a reader validate a pipeline without running it, so only its packaging is checked. */
void cmf_check_pipeline(cf_scope *scope, cf_report *report, const cf_container *model)
{
    const cmf_file *const file = model->cmf;
    const cJSON *const provenance = cf_json_get(file->header, "provenance");
    const char *const name = cf_json_text(file->arch, "arch_name");

    CF_RAISE(report, CMF_PIPELINE_INSPECTABLE, cmf_in(file, CMF_HEADER, "arch_name"),
             "this is a pipeline container: its networks were not checked against their configurations");
    /* The spec lists the components of one pipeline only. */
    if (!name || strcmp(name, CMF_LUMINA_PIPELINE) != 0)
        return;
    /* Each tensor belongs to the text encoder, the denoiser or the VAE, and each of those brings its
     * settings. */
    for (size_t i = 0; i < model->tensors.count; i++)
        CF_CHECK(report, CMF_PIPELINE_NAMESPACES,
                 cf_tensor_field(&model->tensors.items[i], CMF_RECORD_NAME, "name"),
                 is_in_a_component(model->tensors.items[i].name), "it is in none of te., dit. and vae.");
    for (size_t i = 0; i < CF_COUNT(components); i++) {
        const char *const config = cf_sprintf(scope, "%sconfig_json", components[i]);

        CF_CHECK(report, CMF_PIPELINE_CONFIGS, cmf_in(file, CMF_DIRECTORY, config),
                 holds_json(cf_tensors_find(&model->tensors, config)),
                 "%s is absent, or is not JSON in a u8 tensor", config);
    }
    CF_CHECK(report, CMF_PIPELINE_RECIPE, cmf_in(file, CMF_HEADER, "provenance"),
             cf_json_get(provenance, "pipeline") && cf_json_get(provenance, "components") &&
                 file->sections[CMF_VOCAB].size > 0,
             "provenance.pipeline, provenance.components or the text encoder's tokenizer is absent");
}
