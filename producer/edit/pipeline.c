#include "producer/edit/pipeline.h"

#include "base/file.h"
#include "base/text.h"
#include "reference/model/settings.h"
#include "sources/cmf/arch.h"
#include "sources/hf/config.h"
#include "sources/hf/safetensors.h"
#include "sources/tokenizer/vocabulary.h"

#define DENOISER_CLASS "Lumina2Transformer2DModel"

typedef struct {
    const char *prefix, *folder, *description;
    const char *stripped;           /* from the front of a name */
    const char *unused[2];          /* what text-to-image never reads */
    const char *quantised[2];       /* patterns for the large matrices */
    const char *kept_at_eight_bits; /* and for those that four bits would harm */
} component;

static const component components[] = {
    {"te",
     "text_encoder",
     "gemma-2 encoder",
     "model.",
     {"lm_head.*"},
     {"*_proj.weight"},
     "embed_tokens.weight"},
    {"dit", "transformer", "next-dit", "", {0}, {"*.attn.to_*", "*.feed_forward.*"}, "*.norm1.linear.weight"},
    {"vae", "vae", "flux-vae decoder", "", {"encoder.*", "quant_conv.*"}, {0}, NULL},
};

static bool matches(const char *const *globs, size_t most, const char *name)
{
    cf_tensor_choice choice = {(const char **)globs, 0};

    while (choice.count < most && globs[choice.count])
        choice.count++;
    return choice.count > 0 && cf_tensor_is_chosen(choice, name);
}

static const cf_dtype *dtype_for(const cf_edit *edit, const component *part, const cf_view *view,
                                 const cf_dtype *wanted)
{
    if (wanted && view->rank == 2 && matches(part->quantised, CF_COUNT(part->quantised), view->name))
        return cf_cmf_dtype_for(view, wanted);
    if (wanted && matches(&part->kept_at_eight_bits, 1, view->name))
        return cf_cmf_dtype_for(view, wanted->is_quantised ? &cmf_q8_row : wanted);
    return cf_cmf_dtype_chosen(edit->ops, view, NULL);
}

static const char *config_path(cf_scope *scope, const char *root, const component *part)
{
    return cf_sprintf(scope, "%s/%s/config.json", root, part->folder);
}

static void add_config(cf_scope *scope, cf_new_file *draft, const char *root, const component *part)
{
    const cf_span text = cf_span_of(cf_file_read_text(scope, config_path(scope, root, part)));
    cf_tensor *const tensor = CF_NEW(scope, cf_tensor, 1);

    if (!cJSON_IsObject(cf_json_read_file(scope, config_path(scope, root, part))))
        cf_fail(CF_INVALID, "%s is not a JSON object", config_path(scope, root, part));
    *tensor = (cf_tensor){.name = cf_sprintf(scope, "%s.config_json", part->prefix),
                          .rank = 1,
                          .dims = {text.size},
                          .payload = {.dtype = &cmf_u8, .data = text.data, .size = text.size}};
    cf_tensor_set_matrix(tensor, CF_LAST_DIM_FASTEST);
    *CF_PUSH(scope, draft->tensors, draft->count) = cf_copy_of(tensor);
}

static void add_weights(cf_edit *edit, cf_new_file *draft, const char *root, const component *part,
                        const cf_dtype *dtype)
{
    const cf_tensors stored =
        safetensors_open(edit->scope, cf_sprintf(edit->scope, "%s/%s", root, part->folder));
    size_t unused = 0;

    for (size_t i = 0; i < stored.count; i++) {
        cf_new_tensor tensor = {.view = cf_view_of(&stored.items[i])};
        const char *const stripped = cf_after_prefix(tensor.view.name, part->stripped);

        if (stripped && !cf_tensors_find(&stored, stripped))
            tensor.view.name = stripped;
        if (matches(part->unused, CF_COUNT(part->unused), tensor.view.name)) {
            unused++;
            continue;
        }
        tensor.dtype = dtype_for(edit, part, &tensor.view, dtype);
        tensor.view.name = cf_sprintf(edit->scope, "%s.%s", part->prefix, tensor.view.name);
        *CF_PUSH(edit->scope, draft->tensors, draft->count) = tensor;
    }
    if (unused > 0)
        cf_edit_remark(edit, "left out %zu tensors of %s that text-to-image never reads", unused,
                       part->folder);
}

static void require_lumina(cf_scope *scope, const char *root)
{
    const char *const class =
        cf_json_text(cf_json_read_file(scope, config_path(scope, root, &components[1])), "_class_name");

    if (class && strcmp(class, DENOISER_CLASS) != 0)
        cf_fail(CF_UNSUPPORTED, "the denoiser is a %s, and CMF §12 defines only " DENOISER_CLASS, class);
}

/* `arch` describes the text encoder. */
static cJSON *new_header(cf_scope *scope, const char *root)
{
    const char *const path = config_path(scope, root, &components[0]);
    cf_report *const report = cf_report_new(scope, path);
    cf_settings settings = cf_settings_from_config(scope, report, cf_json_read_file(scope, path));
    cJSON *const header = cf_json_new_object(scope);

    cf_require_runnable(report);
    settings.name = "lumina2-image";
    cf_json_put_text(header, "format", "cmf");
    cf_json_put_uint(header, "version", CMF_VERSION);
    cf_json_put_copy(header, "arch", cf_settings_to_arch(scope, &settings));

    cJSON *const provenance = cf_json_put_object(header, "provenance");
    cf_json_put_text(provenance, "pipeline", "lumina-image-2.0");
    for (size_t i = 0; i < CF_COUNT(components); i++)
        cf_json_put_text(cf_object_member(provenance, "components"), components[i].prefix,
                         components[i].description);
    return header;
}

void cf_edit_pack_pipeline(cf_edit *edit, const char *folder, const cf_dtype *dtype)
{
    cf_scope *const scope = edit->scope;

    require_lumina(scope, folder);
    cf_new_file draft = {.header = new_header(scope, folder),
                         .vocab =
                             cf_file_map(scope, cf_sprintf(scope, "%s/tokenizer/tokenizer.json", folder))};
    cf_vocabulary_from_json(scope, draft.vocab); /* refuses what is no tokenizer */
    for (size_t i = 0; i < CF_COUNT(components); i++) {
        add_config(scope, &draft, folder, &components[i]);
        add_weights(edit, &draft, folder, &components[i], dtype);
    }
    cf_edit_write(edit, &draft);
}
