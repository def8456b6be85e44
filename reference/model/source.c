/* Where each format keeps a model's settings and tensors, and what it leaves to be assumed. */
#include "reference/model/binder.h"

#include "base/limits.h"
#include "base/text.h"
#include "reference/model/names.h"
#include "sources/operators.h"

enum { UNKNOWN_KEYS_SHOWN = 10 };

/* Gives how many more may be shown. Known blocks, such as moe, are searched too. */
static size_t assume_keys_are_harmless(cf_binder *b, const cJSON *block, const char *prefix, size_t allowed)
{
    for (const cJSON *item = block->child; item && allowed > 0; item = item->next) {
        const char *const key =
            cJSON_IsNull(item) ? NULL : cf_sprintf(b->scope, "%s%.80s", prefix, item->string);

        if (key && !cf_arch_key_is_known(key)) {
            cf_assume(b, "arch.%s, an unknown key, does not change the maths", key);
            allowed--;
        } else if (cJSON_IsObject(item)) {
            allowed = assume_keys_are_harmless(b, item, cf_sprintf(b->scope, "%s.", key), allowed);
        }
    }
    return allowed;
}

static void assume_arch_defaults(cf_binder *b, const cJSON *arch)
{
    static const char *const defaults[][2] = {{"rms_norm_eps", "1e-6"},
                                              {"norm_style", "qwen"},
                                              {"rope_theta", "10000"},
                                              {"layer_types", "FullAttention"}};

    for (size_t i = 0; i < CF_COUNT(defaults); i++)
        if (!cf_json_get(arch, defaults[i][0]))
            cf_assume(b, "%s is %s, as the header does not say", defaults[i][0], defaults[i][1]);
    assume_keys_are_harmless(b, arch, "", UNKNOWN_KEYS_SHOWN);
    if (cf_json_get(cf_json_get(b->file->cmf->header, "provenance"), "o1_attn"))
        cf_assume(b, "attention is exact, though provenance.o1_attn makes upstream approximate it");
}

/* A pipeline's `arch` gives only its text encoder's sizes. The maths is in the encoder's own config. */
static bool read_pipeline(cf_binder *b)
{
    const cf_tensor *const stored = cf_tensors_find(&b->tensors, "te.config_json");
    const char *const name = cf_json_text(b->file->cmf->arch, "arch_name");
    const cJSON *config = NULL;
    cf_json_fault fault;

    if (stored) {
        cf_limit(stored->payload.size, CF_MAX_JSON_BYTES, "bytes in te.config_json");
        config = cf_json_parse(b->scope, cf_tensor_bytes(stored), &fault);
    }
    if (config) {
        cf_report *const unheard = cf_report_new(b->scope, b->report->path);

        b->model->settings = cf_settings_from_config(b->scope, unheard, config);
        config = cf_report_is_runnable(unheard) ? config : NULL;
    }
    b->root = "te.";
    CF_RAISE(b->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "arch_name"),
             "arch_name is %.80s: running an image pipeline is unsupported", name ? name : "absent");
    return config != NULL;
}

static bool read_cmf(cf_binder *b)
{
    const cmf_file *const cmf = b->file->cmf;
    const cf_place nowhere = cf_at(CF_NOWHERE, NULL);

    if (b->options->config)
        cf_fail(CF_USAGE, "a CMF file states its own settings: a config.json is for P64");
    b->tensors = b->file->tensors;
    if (!CF_CHECK(b->report, CMF_MODEL_PARTIAL, nowhere, !cmf->is_skill_file,
                  "this is a standalone skill, which cannot run until it is applied to its base: "
                  "conform edit apply BASE SKILL -o OUT") ||
        !CF_CHECK(b->report, CMF_MODEL_PARTIAL, nowhere, cmf->shard_count <= cf_max(1, b->file->shard_count),
                  "this is shard %" PRIu64 " of %" PRIu64 ", which cannot run without the others",
                  cmf->shard_no, cmf->shard_count))
        return false;
    if (cmf->is_pipeline)
        return read_pipeline(b);
    b->model->settings = cf_settings_from_arch(b->scope, b->report, cmf->arch);
    assume_arch_defaults(b, cmf->arch);
    return cf_report_is_runnable(b->report);
}

static void check_roles(cf_binder *b)
{
    const p64_file *const p64 = b->file->p64;
    uint16_t *const seen =
        CF_NEW(b->scope, uint16_t, p64->hparams.n_layer + (size_t)1); /* the manifold bounds it */

    for (size_t i = 0; i < b->tensors.count; i++) {
        const p64_entry *const entry = &p64->entries[i];
        const cf_place place = cf_tensor_field(&b->file->tensors.items[i], P64_ENTRY_ROLE, "role");

        if (entry->role >= P64_ROLE_COUNT) {
            CF_CHECK(b->report, MODEL_UNSUPPORTED, place,
                     entry->role == P64_ROLE_UNKNOWN || b->options->ignores_unused_tensors,
                     "its role, %#x, belongs to an operator that is unsupported", entry->role);
            continue;
        }
        CF_CHECK(b->report, MODEL_SETTING, place, !(seen[entry->layer] >> entry->role & 1),
                 "the model cannot run: an earlier tensor of its layer also claims to be %s",
                 p64_role_stem(entry->role));
        seen[entry->layer] |= (uint16_t)(1u << entry->role);
    }
}

static void check_config_agrees(cf_binder *b, const p64_hparams *h, const cf_settings *s)
{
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
                    b->report->path, sizes[i].name, sizes[i].stored, sizes[i].given);
}

/* A config that was written by hand for P64's own profile need not name it. */
static const cJSON *with_family(cf_binder *b, const cJSON *config)
{
    if (!cJSON_IsObject(config) || cf_json_get(config, "model_type") ||
        cf_json_get(config, "architectures") || cf_json_get(config, "text_config"))
        return config;

    cJSON *const named = cf_json_copy(b->scope, config);
    cf_json_put_text(named, "model_type", "llama");
    cf_assume(b, "the model is a Llama, as the configuration has no model_type");
    return named;
}

static void require_operators(cf_binder *b, const cf_config *config)
{
    const cf_source source = {.format = CF_P64,
                              .path = b->file->path,
                              .tensors = b->file->tensors,
                              .container = b->file,
                              .settings = config->settings};
    const cf_views views = cf_source_views(b->scope, &source, NULL);

    cf_check_operators(config, &views);
    cf_require_runnable(config->report);
}

/* On its way through GGUF, a llama has its q and k rows reordered, and every model the norms' one added. */
static void read_p64_config(cf_binder *b, bool is_raw)
{
    cf_report *const faults = cf_report_new(b->scope, "the configuration");
    cf_settings *const s = &b->model->settings;
    const cJSON *const json = with_family(b, b->options->config);
    const cf_config config = cf_config_read(b->scope, faults, json);

    *s = config.settings;
    if (cf_obstacle_status(faults) == CF_INVALID) /* no fault of the model's file */
        cf_fail(CF_USAGE, "the configuration: %s", cf_obstacles_text(faults));
    cf_require_runnable(faults);
    check_config_agrees(b, &b->file->p64->hparams, s);
    if (json == b->options->config) /* it names its family */
        require_operators(b, &config);
    if (!is_raw && cf_family_has(s->name, CF_GGUF_PERMUTES_HEADS))
        s->rope.pairing = CF_ROPE_ADJACENT;
    if (!is_raw)
        s->norm_style = CF_NORM_PLAIN;
}

static bool read_p64(cf_binder *b)
{
    const p64_file *const p64 = b->file->p64;
    const bool is_raw = p64->flags & P64_FLAG_RAW;
    const char *const basis = b->options->config          ? "the configuration"
                              : p64->hparams.architecture ? "the architecture field"
                                                          : "the default";
    cf_settings *const s = &b->model->settings;

    b->tensors = cf_p64_hf_tensors(b->scope, b->file);
    if (b->options->config)
        read_p64_config(b, is_raw);
    else
        *s = cf_settings_from_hparams(b->report, &p64->hparams);
    if (is_raw)
        s->rope.pairing = CF_ROPE_HALF;
    CF_CHECK(b->report, MODEL_UNSUPPORTED, cf_at(P64_HEADER_RESERVED, NULL), !p64->has_extension,
             "the extension record holds model settings, and is unsupported");
    if (!cf_report_is_runnable(b->report))
        return false;

    check_roles(b);
    if (!b->options->rms_eps)
        cf_assume(b, "the RMS epsilon is %g (from %s; --rms-eps sets it)", s->rms_eps, basis);
    if (!b->options->rope)
        cf_assume(b, "the RoPE pairing is %s (from %s; --rope sets it)",
                  s->rope.pairing == CF_ROPE_HALF ? "half" : "adjacent",
                  is_raw ? "the safetensors source" : basis);
    if (!b->options->config && s->rope.position_scale != 1)
        cf_assume(b, "rope_scale %g is linear scaling (--config can say otherwise)", s->rope.position_scale);
    return cf_report_is_runnable(b->report);
}

bool cf_bind_source(cf_binder *b)
{
    cf_settings *const s = &b->model->settings;

    b->root = "model.";
    if (!(b->file->p64 ? read_p64(b) : read_cmf(b)))
        return false;
    if (b->options->rms_eps)
        s->rms_eps = *b->options->rms_eps;
    if (b->options->rope)
        s->rope.pairing = *b->options->rope;
    return cf_settings_check(b->report, s);
}
