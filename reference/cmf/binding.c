/* Where CMF keeps a model's settings and tensors, and what it leaves to be assumed. */
#include "reference/cmf/members.h"
#include "reference/cmf/model.h"
#include "reference/model/binder.h"

/* §2 gives no defaults, so the user is told of each one that is taken. */
static void assume_arch_defaults(cf_binder *b, const cJSON *arch)
{
    static const char *const defaults[][2] = {{"rms_norm_eps", "1e-6"},
                                              {"norm_style", "qwen"},
                                              {"rope_theta", "10000"},
                                              {"layer_types", "FullAttention"}};
    const bool has_prism = b->file->cmf->features & CMF_FEATURE_PRISM; /* see model/prism.c */
    cmf_unknown_keys unknown = {0};

    for (size_t i = 0; i < CF_COUNT(defaults); i++)
        if (!cf_json_get(arch, defaults[i][0]))
            cf_assume(b, "%s is %s, as the header does not say", defaults[i][0], defaults[i][1]);
    cmf_list_unknown_keys(b->scope, arch, "", has_prism ? "prism_hadamard" : NULL, &unknown);
    for (size_t i = 0; i < unknown.count; i++)
        cf_assume(b, "arch.%s, an unknown key, does not change the maths", unknown.names[i]);
    if (b->model->settings.latent.kv_rank && b->model->settings.yarn.factor)
        cf_assume(b,
                  "YaRN slows RoPE in latent attention too, as in transformers, though upstream's does not");
    if (cf_json_get(cf_json_get(b->file->cmf->header, "provenance"), "o1_attn"))
        cf_assume(b, "attention is exact, though provenance.o1_attn makes upstream approximate it");
}

/* A pipeline never runs, but its text encoder is still bound, if its settings are given. `arch` has only the
 * sizes. */
static bool bind_pipeline(cf_binder *b)
{
    const char *const name = cf_json_text(b->file->cmf->arch, "arch_name");

    b->root = "te.";
    b->rules.is_encoder = true;
    CF_RAISE(b->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, "arch_name"),
             "arch_name is %.80s: running an image pipeline is unsupported", name ? name : "absent");
    if (b->options->given)
        b->model->settings = b->options->given->settings;
    return b->options->given != NULL;
}

/* C38: these answer by other means than logits. */
static bool has_logits(cf_binder *b)
{
    const cmf_file *const cmf = b->file->cmf;
    const char *other = cmf->features & CMF_FEATURE_DECISION ? "a decision model" : NULL;

    for (size_t i = 0; i < b->options->skill_count; i++) {
        const cmf_skill *const skill = cmf_find_skill(cmf, b->options->skills[i].id);

        if (skill && CMF_SAYS(skill->record, "kind", "lookup"))
            other = "a lookup skill";
    }
    return CF_CHECK(b->report, MODEL_UNSUPPORTED, cf_at(CF_NOWHERE, NULL), !other,
                    "running %s is unsupported", other);
}

/* Three kinds of valid file are not models that run: a standalone skill (§9.1), a lone shard (§10) and a
 * pipeline (§12). */
bool cmf_bind(cf_binder *b)
{
    const cmf_file *const cmf = b->file->cmf;
    const cf_place nowhere = cf_at(CF_NOWHERE, NULL);

    b->tensors = b->file->tensors;
    b->rules = (cf_binding_rules){.has_skills = true, .has_other_tensors = true};
    if (!CF_CHECK(b->report, CMF_MODEL_PARTIAL, nowhere, !cmf->is_skill_file,
                  "this is a standalone skill, which cannot run until it is applied to its base: "
                  "conform edit apply BASE SKILL -o OUT") ||
        !CF_CHECK(b->report, CMF_MODEL_PARTIAL, nowhere, cmf->shard_count <= cf_max(1, b->file->shard_count),
                  "this is shard %" PRIu64 " of %" PRIu64 ", which cannot run without the others",
                  cmf->shard_no, cmf->shard_count))
        return false;
    if (!has_logits(b))
        return false;
    if (cmf->is_pipeline)
        return bind_pipeline(b);
    b->model->settings = cf_settings_from_arch(b->scope, b->report, cmf->arch);
    assume_arch_defaults(b, cmf->arch);
    if (cmf->features & CMF_FEATURE_PRISM) /* and so the edition is one that checks the block */
        cf_read_prism(b, cf_json_get(cmf->arch, "prism_hadamard"));
    return cf_report_is_runnable(b->report);
}
