/* What `show` tells of a P64 file. */
#include "validator/outline.h"
#include "base/text.h"
#include "validator/p64/rows.h"

static void describe(cf_scope *scope, const cf_container *container, cJSON *header, cJSON *masks,
                     cJSON *skills)
{
    static const char *const flags[] = {"little-endian", "raw",        "ternary", "soa",
                                        "layer-major",   "layer-pack", "schedule"};
    const p64_file *const file = container->p64;
    const p64_hparams *const h = &file->hparams;
    const struct {
        const char *name;
        double value;
        bool is_in_spec;
    } fields[] = {{"page_size", file->page_size, true},
                  {"n_layer", h->n_layer, true},
                  {"n_embd", h->n_embd, true},
                  {"n_head", h->n_head, true},
                  {"n_kv_head", h->n_kv_head, true},
                  {"vocab_size", h->vocab_size, true},
                  {"rope_freq_base", h->rope_freq_base, true},
                  {"rope_scale", h->rope_scale, true},
                  {"head_dim", h->head_dim, false},
                  {"head_dim_swa", h->head_dim_swa, false},
                  {"sliding_window", h->sliding_window, false},
                  {"shared_kv_layers", h->shared_kv_layers, false},
                  {"logit_softcap", h->logit_softcap, false},
                  {"architecture", h->architecture, false},
                  {"arch_flags", h->arch_flags, false}};
    const q42t_tokenizer *const t = file->tokenizer;

    (void)masks;
    (void)skills;
    cf_json_put_uint(header, "version", file->version);
    cf_json_put_text(header, "flags", cf_outline_bits(scope, file->flags, flags, CF_COUNT(flags)));
    for (size_t i = 0; i < CF_COUNT(fields); i++)
        if (fields[i].is_in_spec || fields[i].value != 0)
            cf_json_put_number(header, fields[i].name, fields[i].value);
    if (t)
        cf_json_put_text(header, "tokenizer",
                         cf_sprintf(scope, "Q42T version %u, pre-tokenizer \"%s\"", t->version,
                                    cf_text_from_bytes(scope, t->pre_tokenizer)));
}

static void describe_tensor(const cf_container *file, size_t index, cJSON *entry)
{
    cf_json_put_uint(entry, "role", file->p64->entries[index].role);
    cf_json_put_uint(entry, "manifold_idx", file->p64->entries[index].layer);
}

const cf_outline_row p64_outline = {.describe = describe, .describe_tensor = describe_tensor};
