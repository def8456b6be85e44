#include "producer/convert.h"
#include "base/text.h"
#include "base/version.h"
#include "producer/text_parts.h"
#include "reference/model/model.h"
#include "sources/cmf/arch.h"
#include "sources/format.h"

static void require_settings(const cf_source *source)
{
    if (cf_source_row_of(source->format)->extent != CF_ALL_SETTINGS)
        cf_fail(CF_USAGE, "%s is %s, which lacks settings that CMF needs: convert its source instead",
                source->path, cf_format_row_of(source->format)->title);
    if (source->settings_fault.status != CF_OK)
        cf_rethrow(&source->settings_fault);
    if (source->extent == CF_NO_SETTINGS)
        cf_fail(CF_USAGE,
                "CMF needs the model's settings, and there is no config.json beside the weights of %s",
                source->path);
}

/* The tensors of a source in another format. */
static cf_new_file draft_of(cf_scope *scope, const cf_source *source, cf_converted *converted)
{
    cf_new_file draft = {.tensors = CF_NEW(scope, cf_new_tensor, 0)};
    size_t left_out = 0, drafts = 0;

    const cf_views views = cf_source_views(scope, source, NULL);
    for (size_t i = 0; i < views.count; i++)
        if (cf_is_other_modality(views.items[i].name))
            left_out++;
        else if (cf_is_foreign_draft(source, views.items[i].name))
            drafts++;
        else if (cf_ends_with(views.items[i].name, ".self_attn.o_proj.bias"))
            cf_fail(
                CF_UNSUPPORTED,
                "%s: attention_bias gives the model %s, which is not zero. CMF has biases only for q, k and "
                "v, so its runtimes would run another model: convert to P64",
                source->path, views.items[i].name);
        else
            CF_PUSH(scope, draft.tensors, draft.count)->view = views.items[i];
    if (left_out > 0)
        cf_note_loss(scope, converted,
                     (cf_loss){.what = "image and sound encoders",
                               .value = cf_sprintf(scope, "%zu tensors", left_out)});
    if (drafts > 0)
        cf_note_loss(scope, converted,
                     (cf_loss){.what = "a draft head", .value = cf_sprintf(scope, "%zu tensors", drafts)});
    return draft;
}

/* cortiq finds the layers with other heads by sliding_window_pattern alone, whatever layer_types says. */
static void require_regular_layers(const cf_source *source, const cJSON *arch)
{
    const cf_settings *const s = &source->settings;
    const uint64_t period = cf_json_uint(arch, "sliding_window_pattern", 1);

    for (uint64_t i = 0; i < s->layers && s->global.head_dim; i++)
        if ((cf_layer_kind_of(s, i) == CF_FULL_ATTENTION) != ((i + 1) % period == 0))
            cf_fail(CF_UNSUPPORTED,
                    "%s: layer_types gives the layers without a window no fixed period, which is "
                    "unsupported beside global_head_dim",
                    source->path);
}

static cJSON *new_header(cf_scope *scope, const cf_source *source, const cf_tensors *tensors)
{
    cJSON *const header = cf_json_new_object(scope);
    cf_settings settings = source->settings;

    /* A config may name a draft head that its checkpoint was saved without, or be silent about one. */
    settings.mtp.layers =
        cf_tensors_find(tensors, "model.mtp.eh_proj.weight") ? cf_max(settings.mtp.layers, 1) : 0;
    cf_respell_yarn(scope, &settings);
    cf_json_put_text(header, "format", "cmf");
    cf_json_put_uint(header, "version", CMF_VERSION);
    require_regular_layers(source, cf_json_put_copy(header, "arch", cf_settings_to_arch(scope, &settings)));

    cJSON *const provenance = cf_json_put_object(header, "provenance");
    cf_json_put_text(provenance, "tool", "conform " CF_VERSION);
    cf_json_put_text(provenance, "source_format", cf_format_names[source->format]);
    return header;
}

/* A tensor that no runtime would use, or a missing one, would make the file another model than its source. */
static void require_runnable(cf_scope *scope, const char *path, const cJSON *header,
                             const cf_tensors *tensors)
{
    CF_SCRATCH(binding, scope);
    cf_report *const report = cf_report_new(binding, path);
    cmf_file file = {.header = header, .arch = cf_json_get(header, "arch"), .has_sizes = true};
    const cf_container draft = {
        .format = CF_CMF, .path = path, .is_accepted = true, .tensors = *tensors, .cmf = &file};

    cf_model_bind(binding, report, &draft, &(cf_model_options){0});
    cf_require_runnable(report);
}

static const char *remark_on(cf_scope *scope, cmf_feature later)
{
    return later.name ? cf_sprintf(scope,
                                   "cortiq 0.5.63 does not know %s, and no feature bit tells it so: run this "
                                   "file in %s or later",
                                   later.name, later.release)
                      : NULL;
}

cf_converted cf_convert_to_cmf(cf_scope *scope, const cf_ops *ops, const cf_source *source, const char *path,
                               const cf_conversion *conversion)
{
    const cf_dtype *const wanted = conversion->dtype ? cf_cmf_dtype_named(scope, conversion->dtype) : NULL;
    const bool is_cmf = source->format == CF_CMF;
    cf_converted converted = {0};

    if (is_cmf)
        cf_require_changeable(source->container, CF_CHANGES_WEIGHTS);
    else
        require_settings(source);

    cf_new_file draft =
        is_cmf ? cf_new_file_of(scope, source->container) : draft_of(scope, source, &converted);
    cf_sort_for_cmf(scope, draft.tensors, draft.count);
    cf_tensors described = {CF_NEW(scope, cf_tensor, draft.count), draft.count, NULL};
    for (size_t i = 0; i < draft.count; i++) {
        draft.tensors[i].dtype = cf_cmf_dtype_chosen(ops, &draft.tensors[i].view, wanted);
        draft.tensors[i].encoding.mean_bits = conversion->mean_bits;
        described.items[i] = cf_new_tensor_describe(&draft.tensors[i]);
        described.items[i].payload.is_decodable = true;
    }
    cf_tensors_index(scope, &described);
    converted.tensors = described.items;
    converted.tensor_count = described.count;

    if (!is_cmf) {
        draft.header = new_header(scope, source, &described);
        require_runnable(scope, source->path, draft.header, &described);
        draft.vocab = cf_tokenizer_for_cmf(scope, source, draft.header, &converted);
    }
    converted.remark =
        remark_on(scope, cmf_unannounced_feature(cf_json_get(draft.header, "arch"), &described));
    draft.shard_size = conversion->shard_size;
    draft.shard_count = conversion->shard_count;
    converted.written = cf_rewrite_cmf(scope, ops, path, &draft, conversion->progress);
    return converted;
}
