/* Where P64 keeps a model's settings and tensors, and what it leaves to be assumed. */
#include "reference/model/binder.h"
#include "reference/p64/model.h"

/* A runtime finds each weight by its role and layer (§7.1), so no pair may be claimed twice. It may pass
 * over the role 0xfffe, but any other that we lack stands for maths that we do not do. */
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

/* §1 leaves execution out of the standard, so whatever §6's record does not settle is assumed, and said. */
bool p64_bind(cf_binder *b)
{
    const p64_file *const p64 = b->file->p64;
    const bool is_raw = p64->flags & P64_FLAG_RAW;
    const char *const basis = b->options->given           ? "the configuration"
                              : p64->hparams.architecture ? "the architecture field"
                                                          : "the default";
    cf_settings *const s = &b->model->settings;

    b->tensors = p64_hf_tensors(b->scope, b->file);
    b->rules =
        (cf_binding_rules){.has_gguf_spelling = !is_raw, .has_output_bias = true, .has_rope_tensor = true};
    /* A raw file keeps a checkpoint's draft head under names that only conversion to CMF translates. */
    b->rules.ignored_prefix = "mtp.";
    *s = b->options->given ? b->options->given->settings : cf_settings_from_hparams(b->report, &p64->hparams);
    if (b->options->given && b->options->given->assumption)
        cf_assume(b, "%s", b->options->given->assumption);
    /* §13.3: a raw transcode keeps its checkpoint's order of rows, which pairs RoPE's halves. */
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
    if (!b->options->given && s->rope.position_scale != 1)
        cf_assume(b, "rope_scale %g is linear scaling (--config can say otherwise)", s->rope.position_scale);
    return cf_report_is_runnable(b->report);
}
