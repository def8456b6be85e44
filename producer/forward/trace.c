#include "producer/forward/trace.h"

#include "base/file.h"
#include "base/npy.h"
#include "base/text.h"

#include <stdlib.h>
#include <sys/resource.h>

enum { STEP_COUNT = CF_STEP_LOGITS + 1 };

static const char *const step_names[STEP_COUNT] = {
    [CF_STEP_EMBEDDING] = "embed",
    [CF_STEP_MIXER_NORM] = "01-input_norm",
    [CF_STEP_Q_LATENT] = "01a-q_latent",
    [CF_STEP_KV_LATENT] = "01b-kv_latent",
    [CF_STEP_Q] = "02-q_proj",
    [CF_STEP_K] = "03-k_proj",
    [CF_STEP_V] = "04-v_proj",
    [CF_STEP_V_NORM] = "04a-v_norm",
    [CF_STEP_Q_NORM] = "05-q_norm",
    [CF_STEP_K_NORM] = "06-k_norm",
    [CF_STEP_Q_ROPE] = "07-q_rope",
    [CF_STEP_K_ROPE] = "08-k_rope",
    [CF_STEP_LATE_Q_NORM] = "08a-q_norm",
    [CF_STEP_LATE_K_NORM] = "08b-k_norm",
    [CF_STEP_LINEAR_QKV] = "09-in_proj_qkv",
    [CF_STEP_CONVOLUTION] = "10-conv",
    [CF_STEP_ATTENTION] = "11-attention",
    [CF_STEP_GATED] = "12-attention_gated",
    [CF_STEP_MIXER] = "13-o_proj",
    [CF_STEP_MIXER_RESIDUAL] = "14-residual",
    [CF_STEP_FFN_NORM] = "15-ffn_norm",
    [CF_STEP_EXPERT_SHARES] = "16-expert_weights",
    [CF_STEP_NEURONS] = "17-ffn_neurons",
    [CF_STEP_FFN] = "18-ffn",
    [CF_STEP_LAYER_OUTPUT] = "20-output",
    [CF_STEP_FINAL_NORM] = "output.1-norm",
    [CF_STEP_LOGITS] = "output.2-logits",
};

typedef struct {
    cf_scope *scope;
    cf_output *out;
} step_file;

struct cf_trace {
    cf_scope *scope;
    const char *folder;
    size_t tokens;
    int digits;
    step_file *files; /* [visit][STEP_COUNT] */
};

static char *file_name(cf_scope *scope, cf_step_kind kind, int digits, size_t visit)
{
    if (kind == CF_STEP_EMBEDDING || kind > CF_STEP_LAYER_OUTPUT)
        return cf_sprintf(scope, "%s.npy", step_names[kind]);
    return cf_sprintf(scope, "layer-%0*zu.%s.npy", digits, visit, step_names[kind]);
}

static bool is_step_file(cf_scope *scope, const char *name)
{
    const char *const number = cf_after_prefix(name, "layer-");
    const int digits = number ? (int)strspn(number, "0123456789") : 0;

    for (cf_step_kind kind = 0; kind < (cf_step_kind)STEP_COUNT; kind++)
        if (strcmp(name, file_name(scope, kind, digits, digits ? strtoull(number, NULL, 10) : 0)) == 0)
            return true;
    return false;
}

cf_trace *cf_trace_new(cf_scope *scope, const char *folder, const cf_model *model, size_t tokens)
{
    const size_t visits = cf_max(1, model->settings.layers * model->settings.loops);
    cf_trace *const trace = CF_NEW(scope, cf_trace, 1);
    struct rlimit files;
    size_t count;

    cf_folder_make(scope, folder);
    char **const paths = cf_folder_list(scope, folder, &count);
    for (size_t i = 0; i < count; i++)
        if (is_step_file(scope, cf_path_name(paths[i])))
            cf_file_remove(paths[i]);

    /* A prompt that is not run as one batch has every step's file open at once. */
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    *trace = (cf_trace){scope, folder, tokens, (int)cf_max(4, strlen(cf_sprintf(scope, "%zu", visits - 1))),
                        CF_NEW(scope, step_file, visits * STEP_COUNT)};
    return trace;
}

void cf_trace_record(cf_trace *trace, const cf_step_rows *step)
{
    if (step->kind > CF_STEP_LOGITS)
        return;

    step_file *const file = &trace->files[step->visit * STEP_COUNT + step->kind];
    if (step->position == 0) {
        file->scope = cf_scope_new(trace->scope);
        file->out = cf_array_begin(file->scope,
                                   cf_sprintf(file->scope, "%s/%s", trace->folder,
                                              file_name(file->scope, step->kind, trace->digits, step->visit)),
                                   (uint64_t[]){trace->tokens, step->width}, 2);
    }
    cf_output_append(file->out, cf_step_bytes(step));
    if (step->position + step->rows == trace->tokens) {
        cf_output_commit_unsynced(file->out);
        cf_scope_free(file->scope);
    }
}
