/* A GGUF file as a model to run: its settings, and its tensors under transformers' names, with no copy. */
#include "sources/gguf/meaning.h"

#include "base/text.h"
#include "sources/family.h"
#include "sources/gguf/file.h"

typedef struct {
    cf_scope *scope;
    const cf_container *file;
    cf_given_settings *given;
} job;

static cf_tensor tensor_of(cf_scope *scope, const cf_ops *ops, const cf_view *view)
{
    cf_tensor tensor = *view->stored;

    tensor.name = view->name;
    if (cf_view_has_values(view))
        tensor.payload = cf_view_payload(scope, ops, view);
    tensor.payload.rows = view->rows;
    tensor.payload.cols = view->cols;
    return tensor;
}

/* The forward pass applies whichever norms it finds, but llama.cpp goes by the architecture. */
static void require_its_norms(cf_scope *scope, const cf_container *file, const cf_settings *settings)
{
    static const struct {
        const char *name;
        unsigned trait;
    } norms[] = {
        {"attn_q_norm", CF_HEAD_NORMS}, {"attn_k_norm", CF_HEAD_NORMS}, {"post_ffw_norm", CF_OUTPUT_NORMS}};

    for (uint64_t layer = 0; layer < settings->layers; layer++)
        for (size_t i = 0; i < CF_COUNT(norms) && cf_layer_kind_of(settings, layer) != CF_LINEAR_ATTENTION;
             i++) {
            const char *const name = cf_sprintf(scope, "blk.%" PRIu64 ".%s.weight", layer, norms[i].name);
            const bool is_there = cf_tensors_find(&file->tensors, name) != NULL;

            if (is_there != cf_family_has(settings->name, norms[i].trait))
                cf_fail(CF_INVALID, "the architecture %s %s %s, so llama.cpp will not load the file",
                        gguf_text(scope, file->gguf, "general.architecture"),
                        is_there ? "has no" : "needs the missing", name);
        }
}

static void describe(cf_scope *unused, void *arg)
{
    const job *const j = arg;
    cf_given_settings *const given = j->given;
    const cf_source *const source = cf_source_of_container(j->scope, j->file);

    (void)unused;
    if (j->file->gguf->shard_count > j->file->shard_count || j->file->tensors.count == 0 ||
        !gguf_describes_a_model(j->file->gguf))
        cf_fail(CF_UNSUPPORTED,
                "the file is no whole model, but one shard, a vocabulary, an adapter or the like");
    /* Another architecture's keys may mean anything, so no fault is found with them. */
    if (source->is_foreign)
        cf_fail(CF_UNSUPPORTED, "running the architecture %.200s is unsupported",
                cf_text_from_bytes(j->scope, gguf_string(j->file->gguf, "general.architecture")));
    if (source->settings_fault.status != CF_OK)
        cf_rethrow(&source->settings_fault);
    require_its_norms(j->scope, j->file, &source->settings);
    given->settings = source->settings;
    if (cf_family_has(source->settings.name, CF_GGUF_PERMUTES_HEADS))
        given->settings.rope.pairing = CF_ROPE_ADJACENT;

    const cf_views views = cf_source_views_to_run(j->scope, source);
    cf_ops *const ops = CF_NEW(j->scope, cf_ops, 1);
    *ops = cf_reference_ops();
    given->tensors = (cf_tensors){CF_NEW(j->scope, cf_tensor, views.count), views.count, NULL};
    given->origins = CF_NEW(j->scope, const cf_tensor *, views.count);
    for (size_t i = 0; i < views.count; i++) {
        given->tensors.items[i] = tensor_of(j->scope, ops, &views.items[i]);
        given->origins[i] = views.items[i].stored;
    }
    cf_tensors_index(j->scope, &given->tensors);
}

const cf_given_settings *gguf_given_settings(cf_scope *scope, const cf_container *file, const cJSON *config)
{
    cf_given_settings *const given = CF_NEW(scope, cf_given_settings, 1);

    if (config)
        cf_fail(CF_USAGE, "a GGUF file states its own settings: a config.json is for P64");
    cf_try_input(&given->fault, describe, &(job){scope, file, given});

    /* A finding names its file already. */
    const char *const rest = cf_after_prefix(given->fault.message, cf_sprintf(scope, "%s: ", file->path));
    if (rest)
        memmove(given->fault.message, rest, strlen(rest) + 1);
    return given;
}
