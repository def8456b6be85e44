#include "producer/convert.h"
#include "base/limits.h"
#include "base/text.h"
#include "producer/text_parts.h"
#include "producer/write/p64.h"
#include "sources/layout.h"
#include "sources/p64/origin.h"
#include "sources/settings_difference.h"

#include <stdlib.h>

static const char use_config[] = "--config config.json";

typedef struct {
    const cf_tensor *source;
    p64_entry entry;
} placement;

typedef struct {
    const cf_ops *ops;
    cf_new_tensor *tensors;
    cf_progress *progress;
    uint64_t done, total;
} p64_job;

/* §7.3: layer by layer, then the globals, then the tensors without a role. */
static int compare_layer_major(const void *left, const void *right)
{
    const placement *const a = left;
    const placement *const b = right;
    const uint64_t keys[][2] = {
        {a->entry.layer, b->entry.layer},
        {a->entry.role == P64_ROLE_UNKNOWN, b->entry.role == P64_ROLE_UNKNOWN},
        {(uint64_t)p64_role_order(a->entry.role), (uint64_t)p64_role_order(b->entry.role)},
        {a->entry.source_offset, b->entry.source_offset},
    };

    for (size_t i = 0; i < CF_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return (a->source > b->source) - (a->source < b->source);
}

static p64_hparams hparams_of(cf_scope *scope, const cf_source *source)
{
    p64_hparams hparams = {0};

    if (source->extent == CF_ALL_SETTINGS)
        return p64_hparams_for(&source->settings);
    for (size_t i = 0; i < source->tensors.count; i++) {
        const p64_entry entry =
            p64_entry_for(scope, &source->tensors.items[i], !source->gguf, CF_MAX_RECORDS);

        if (entry.role < P64_ROLE_TOKEN_EMBD)
            hparams.n_layer = (uint32_t)cf_max(hparams.n_layer, entry.layer + 1);
    }
    return hparams;
}

static placement *place_tensors(cf_scope *scope, const cf_source *source, uint32_t n_layer)
{
    placement *const order = CF_NEW(scope, placement, source->tensors.count);

    for (size_t i = 0; i < source->tensors.count; i++) {
        const cf_tensor *const tensor = &source->tensors.items[i];

        if (tensor->dtype_id > UINT16_MAX)
            cf_fail(CF_UNSUPPORTED, "P64 has no dtype for %s, which is %s", tensor->name,
                    tensor->payload.dtype->name);
        if (tensor->rank > P64_MAX_RANK || tensor->payload.rows > UINT32_MAX ||
            tensor->payload.cols > UINT32_MAX)
            cf_fail(CF_UNSUPPORTED, "P64 cannot hold the shape of %s, %s", tensor->name,
                    cf_tensor_shape_text(scope, tensor));
        order[i] = (placement){tensor, p64_entry_for(scope, tensor, !source->gguf, n_layer)};
    }
    if (source->gguf)
        qsort(order, source->tensors.count, sizeof *order, compare_layer_major);
    return order;
}

/* §13.2 gives the coarse dtypes to the FFN alone. */
static const cf_dtype *choose_dtype(const placement *tensor, const cf_dtype *wanted)
{
    const uint16_t role = tensor->entry.role;
    const bool is_chosen =
        wanted == &p64_ternary || wanted == &p64_q4_0 ? p64_is_ffn(role) : wanted && role < P64_ROLE_COUNT;

    return is_chosen && tensor->source->rank >= 2 ? cf_dtype_for(wanted, &tensor->source->payload)
                                                  : tensor->source->payload.dtype;
}

static cf_span produce(cf_scope *scratch, void *arg, size_t index)
{
    p64_job *const job = arg;

    if (job->progress)
        job->progress(job->done, job->total);
    job->done += cf_view_elements(&job->tensors[index].view);
    return cf_recode(scratch, job->ops, &job->tensors[index]);
}

static void plan_tensors(cf_scope *scope, p64_plan *plan, p64_job *job, const placement *order,
                         const cf_dtype *wanted)
{
    cf_tensor *const tensors = CF_NEW(scope, cf_tensor, plan->count);
    p64_entry *const entries = CF_NEW(scope, p64_entry, plan->count);

    job->tensors = CF_NEW(scope, cf_new_tensor, plan->count);
    for (size_t i = 0; i < plan->count; i++) {
        const cf_dtype *const dtype = choose_dtype(&order[i], wanted);

        job->tensors[i] = (cf_new_tensor){.view = cf_view_of(order[i].source), .dtype = dtype};
        job->total += cf_tensor_elements(order[i].source);
        entries[i] = order[i].entry;
        tensors[i] = cf_new_tensor_describe(&job->tensors[i]);
        if (tensors[i].rank == 0) /* P64 has no scalars */
            tensors[i].dims[tensors[i].rank++] = 1;
        plan->flags |= dtype == &p64_ternary ? P64_FLAG_TERNARY : dtype == &p64_q4_k_soa ? P64_FLAG_SOA : 0;
    }
    plan->tensors = tensors;
    plan->entries = entries;
}

/* Gives whether the maths changes with what is lost, beyond the two settings that P64 never holds. */
static bool list_lost_settings(cf_scope *scope, const cf_source *source, p64_hparams hparams,
                               cf_converted *converted)
{
    const cf_settings *const settings = &source->settings;

    hparams.architecture = 0; /* a hint, which other readers need not know */
    cf_settings kept = cf_settings_from_hparams(cf_report_new(scope, source->path), &hparams);
    kept.intermediate = settings->intermediate;
    kept.rms_eps = settings->rms_eps;

    const char *const epsilon = cf_sprintf(scope, "%.9g", settings->rms_eps);
    const char *const pairing =
        source->gguf && cf_family_has(settings->name, CF_GGUF_PERMUTES_HEADS) ? "adjacent" : "half";
    cf_note_loss(scope, converted,
                 (cf_loss){"rms_norm_eps", epsilon, cf_sprintf(scope, "--rms-eps %s", epsilon)});
    cf_note_loss(scope, converted,
                 (cf_loss){"RoPE pairing", pairing, cf_sprintf(scope, "--rope %s", pairing)});

    const cf_setting_pairs lost = cf_settings_difference(scope, settings, &kept);
    const size_t usual_losses = converted->loss_count;
    for (size_t i = 0; i < lost.count; i++)
        if (!source->gguf ||
            !cf_after_prefix(lost.items[i].key, "rope_freq_factors")) /* a tensor holds them */
            cf_note_loss(scope, converted, (cf_loss){lost.items[i].key, lost.items[i].a, use_config});
    return converted->loss_count > usual_losses || source->settings_fault.status != CF_OK ||
           cf_layout_changes_values(&source->layout, settings);
}

static void list_losses(cf_scope *scope, const cf_source *source, p64_hparams *hparams,
                        cf_converted *converted)
{
    if (source->extent != CF_ALL_SETTINGS)
        cf_note_loss(scope, converted,
                     (cf_loss){"all settings", "the source states none that we can read", use_config});
    else if (list_lost_settings(scope, source, *hparams, converted) &&
             (hparams->architecture == P64_ARCHITECTURE_UNKNOWN ||
              hparams->architecture == P64_ARCHITECTURE_QWEN))
        hparams->architecture = P64_OTHER_ARCHITECTURE; /* so that no runtime takes it for the plain kind */
    if (source->settings.max_positions > 0)
        cf_note_loss(scope, converted,
                     (cf_loss){.what = "max_position_embeddings",
                               .value = cf_sprintf(scope, "%" PRIu64, source->settings.max_positions)});
    if (source->settings_fault.status != CF_OK)
        cf_note_loss(scope, converted,
                     (cf_loss){.what = "other settings", .value = source->settings_fault.message});
    if (source->chat_template)
        cf_note_loss(scope, converted, (cf_loss){.what = "chat template"});
}

/* P64 keeps the source's tensors as they are, and `forward` neither takes one apart nor renames it. */
static bool has_foreign_layout(cf_scope *scope, const cf_source *source)
{
    CF_SCRATCH(scratch, scope);
    const cf_views views = cf_source_views(scratch, source, NULL);
    bool found = cf_layout_changes_values(&source->layout, &source->settings);

    for (const cf_view *view = views.items; view < views.items + views.count && !found; view++)
        found = view->rows != view->stored->payload.rows ||
                (source->gguf ? strstr(view->name, ".linear_attn.") || strstr(view->name, ".experts.")
                              : strcmp(view->name, view->stored->name) != 0 &&
                                    !cf_after_prefix(view->name, "model.mtp."));
    return found;
}

static const char *remark_on(cf_scope *scope, const p64_plan *plan, const cf_dtype *wanted)
{
    for (size_t i = 0; wanted && i < plan->count; i++)
        if (plan->tensors[i].payload.dtype == wanted)
            return NULL;
    return wanted ? cf_sprintf(scope, "no tensor could become %s, which needs %s", wanted->name,
                               wanted == &p64_q4_k_soa ? "Q4_K matrices"
                                                       : "matrices with a role and rows of whole blocks")
                  : NULL;
}

cf_converted cf_convert_to_p64(cf_scope *scope, const cf_ops *ops, const cf_source *source, const char *path,
                               const cf_conversion *conversion)
{
    if (source->container)
        cf_fail(CF_USAGE, "P64 is made from GGUF or safetensors, and %s is neither", source->path);

    const cf_dtype *const wanted =
        conversion->dtype ? cf_dtype_named(scope, CF_DTYPES_P64, conversion->dtype) : NULL;
    cf_converted converted = {0};
    p64_job job = {.ops = ops, .progress = conversion->progress};
    p64_plan plan = {
        .flags =
            P64_FLAG_LITTLE_ENDIAN |
            (source->gguf ? P64_FLAG_LAYER_MAJOR | P64_FLAG_LAYER_PACK | P64_FLAG_SCHEDULE : P64_FLAG_RAW),
        .page_size = conversion->page_size ? conversion->page_size : P64_DEFAULT_PAGE,
        .hparams = hparams_of(scope, source),
        .count = source->tensors.count,
        .source = {produce, &job},
    };

    plan_tensors(scope, &plan, &job, place_tensors(scope, source, plan.hparams.n_layer), wanted);
    list_losses(scope, source, &plan.hparams, &converted);
    if (has_foreign_layout(scope, source)) {
        for (size_t i = 0; i < converted.loss_count; i++)
            converted.losses[i].remedy = NULL;
        cf_note_loss(scope, &converted,
                     (cf_loss){.what = "a layout of tensors that `forward` can run",
                               .value = "convert to CMF for that"});
    }
    plan.tokenizer = cf_tokenizer_for_p64(scope, source, &converted);

    const uint64_t size = p64_planned_size(scope, &plan);
    if (size >= P64_SIZE_LIMIT)
        cf_fail(CF_LIMIT,
                "the file would take %s, and P64 must stay under 4 GiB: choose a smaller dtype or page size, "
                "or CMF",
                cf_size_text(scope, size));

    cf_output *const out = cf_output_file(scope, path);
    p64_write(scope, ops, out, &plan);
    cf_output_commit(out);

    converted.written = (cf_written){CF_COPY(scope, &path), 1, size};
    converted.tensors = plan.tensors;
    converted.tensor_count = plan.count;
    converted.remark = remark_on(scope, &plan, wanted);
    return converted;
}
