/* Settings from P64's record. The spec leaves execution out: this is the llama profile that upstream runs. */
#include "reference/p64/model.h"

#include <math.h>

enum { FLAG_QK_NORM = 1 << 3 }; /* the tensors tell as much */

static const char *architecture_name(uint32_t architecture)
{
    static const char *const names[] = {"unknown",   "llama",          "gemma",   "gemma2", "gemma3",
                                        "gemma4",    "qwen2",          "glm4",    "phi",    "deepseek",
                                        "qwen35moe", "granite-hybrid", "qwen4exp"};

    return architecture < CF_COUNT(names) ? names[architecture] : "other";
}

/* §6 reserves these bytes. Upstream's fields there change the maths in ways that no text describes (R8). */
static void refuse_extensions(cf_report *report, const p64_hparams *h)
{
    const struct {
        const char *field;
        bool is_set;
    } extensions[] = {
        {"head_dim_swa", h->head_dim_swa != 0},
        {"sliding_window", h->sliding_window != 0},
        {"shared_kv_layers", h->shared_kv_layers != 0},
        {"logit_softcap", h->logit_softcap != 0},
        {"arch_flags", (h->arch_flags & ~(uint32_t)FLAG_QK_NORM) != 0},
    };

    CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "architecture"),
             p64_is_plain_architecture(h->architecture),
             "architecture %" PRIu32 " (%s) is unsupported without the model's config.json", h->architecture,
             architecture_name(h->architecture));
    for (size_t i = 0; i < CF_COUNT(extensions); i++)
        CF_CHECK(report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, extensions[i].field), !extensions[i].is_set,
                 "the hyperparameter %s is set, which is unsupported without the model's config.json",
                 extensions[i].field);
}

/* §6 gives five sizes and two RoPE constants. The head size follows from them, and the rest is upstream's
 * habit. */
cf_settings cf_settings_from_hparams(cf_report *report, const p64_hparams *h)
{
    const bool is_qwen = h->architecture == P64_ARCHITECTURE_QWEN;
    cf_settings s = cf_settings_default();

    if (h->architecture != P64_ARCHITECTURE_UNKNOWN)
        s.name = architecture_name(h->architecture);
    s.layers = h->n_layer;
    s.hidden = h->n_embd;
    s.vocab = h->vocab_size;
    s.heads = h->n_head;
    s.kv_heads = h->n_kv_head ? h->n_kv_head : h->n_head;
    s.head_dim = h->head_dim || !h->n_head ? h->head_dim : h->n_embd / h->n_head;
    s.ties_embeddings = true;
    s.rms_eps = is_qwen ? 1e-6 : 1e-5;
    s.rope.pairing = is_qwen ? CF_ROPE_HALF : CF_ROPE_ADJACENT;
    s.rope.theta = h->rope_freq_base;
    s.rope.position_scale = h->rope_scale > 0 && isfinite(h->rope_scale) ? h->rope_scale : 1;

    refuse_extensions(report, h);
    /* §6: a raw transcode may leave these zero, and then cannot run unless they come from elsewhere. */
    CF_CHECK(report, P64_MODEL_SETTINGS_ABSENT, cf_at(CF_NOWHERE, NULL),
             s.hidden && s.heads && s.vocab && s.rope.theta > 0 && isfinite(s.rope.theta),
             "the hyperparameters lack n_embd, n_head, vocab_size or rope_freq_base; `conform forward` takes "
             "them from the model's config.json, with --config");
    return s;
}
