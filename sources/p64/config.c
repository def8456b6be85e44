#include "sources/p64/config.h"

#include "sources/layout.h"
#include "sources/operators.h"

static void check_config_agrees(const cf_container *file, const cf_settings *s)
{
    const p64_hparams *const h = &file->p64->hparams;
    const struct {
        const char *name;
        uint64_t stored, given;
    } sizes[] = {{"n_layer", h->n_layer, s->layers},
                 {"n_embd", h->n_embd, s->hidden},
                 {"n_head", h->n_head, s->heads},
                 {"n_kv_head", h->n_kv_head, s->kv_heads}};

    for (size_t i = 0; i < CF_COUNT(sizes); i++)
        if (sizes[i].stored && sizes[i].stored != sizes[i].given)
            cf_fail(CF_USAGE, "the configuration is another model's: %s has %s %" PRIu64 ", not %" PRIu64,
                    file->path, sizes[i].name, sizes[i].stored, sizes[i].given);
}

static void require_operators(cf_scope *scope, const cf_container *file, const cf_config *config)
{
    const cf_source source = {.format = CF_P64,
                              .path = file->path,
                              .tensors = file->tensors,
                              .container = file,
                              .settings = config->settings,
                              .layout = config->layout};
    const cf_views views = cf_source_views(scope, &source, NULL);

    cf_check_operators(config, &views);
    cf_require_runnable(config->report);
}

const cf_given_settings *p64_given_settings(cf_scope *scope, const cf_container *file, const cJSON *json)
{
    if (!json)
        return NULL;

    cf_given_settings *const given = CF_NEW(scope, cf_given_settings, 1);
    cf_report *const faults = cf_report_new(scope, "the configuration");

    /* A config that was written by hand for P64's own profile need not name it. */
    if (cJSON_IsObject(json) && !cf_json_get(json, "model_type") && !cf_json_get(json, "architectures") &&
        !cf_json_get(json, "text_config")) {
        cJSON *const named = cf_json_copy(scope, json);

        cf_json_put_text(named, "model_type", cf_settings_default().name);
        given->assumption = "the model is a Llama, as the configuration has no model_type";
        json = named;
    }

    const cf_config config = cf_config_read(scope, faults, json);
    if (cf_obstacle_status(faults) == CF_INVALID) /* no fault of the model's file */
        cf_fail(CF_USAGE, "the configuration: %s", cf_obstacles_text(faults));
    cf_require_runnable(faults);
    check_config_agrees(file, &config.settings);
    if (cf_layout_changes_values(&config.layout, &config.settings))
        cf_fail(CF_UNSUPPORTED,
                "%s: to run this %s, its tensors must be reordered, scaled or copied, which is unsupported "
                "in P64: "
                "convert its source to CMF",
                file->path, config.settings.name);
    if (!given->assumption)
        require_operators(scope, file, &config);

    /* On its way through GGUF, a llama has its q and k rows reordered, and every model the norms' one added.
     */
    given->settings = config.settings;
    if (!(file->p64->flags & P64_FLAG_RAW)) {
        given->settings.norm_style = CF_NORM_PLAIN;
        if (cf_family_has(config.settings.name, CF_GGUF_PERMUTES_HEADS))
            given->settings.rope.pairing = CF_ROPE_ADJACENT;
    }
    return given;
}
