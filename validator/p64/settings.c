/* Two models' settings, where one is P64: only what its record holds can be compared. */
#include "sources/p64/origin.h"
#include "validator/p64/rows.h"

static bool is_raw_p64(const cf_source *source)
{
    return source->format == CF_P64 && !cf_source_is_gguf_style(source);
}

static p64_hparams hparams_of(const cf_source *source)
{
    return source->format == CF_P64 ? source->container->p64->hparams : p64_hparams_for(&source->settings);
}

/* CMF spells a position scale as equal divisors, and upstream copies even YaRN's factor into rope_scale. */
static float rope_scale_of(const cf_source *source, float others)
{
    const cf_numbers divisors = source->settings.rope.divisors;

    if (divisors.count > 0 && divisors.items[0] == divisors.items[divisors.count - 1])
        return (float)(divisors.items[0] * source->settings.rope.position_scale);
    return others != 0 && (float)source->settings.yarn.factor == others ? others
                                                                        : hparams_of(source).rope_scale;
}

/* GGUF counts a draft head's blocks among the layers, and a P64 writer may copy that count. */
static uint32_t layers_of(const cf_source *source, uint32_t others)
{
    const uint32_t layers = hparams_of(source).n_layer;

    return layers + source->settings.mtp.layers == others ? others : layers;
}

static void compare_hparams(cf_diff *diff)
{
    const p64_hparams a = hparams_of(diff->a);
    const p64_hparams b = hparams_of(diff->b);
    uint64_t vocabs[] = {a.vocab_size, b.vocab_size};

    cf_diff_spare_rows(diff, &vocabs[0], &vocabs[1]);

    const struct {
        const char *key;
        double a, b;
    } fields[] = {
        {"n_layer", layers_of(diff->a, b.n_layer), layers_of(diff->b, a.n_layer)},
        {"n_embd", a.n_embd, b.n_embd},
        {"n_head", a.n_head, b.n_head},
        {"n_kv_head", a.n_kv_head ? a.n_kv_head : a.n_head, b.n_kv_head ? b.n_kv_head : b.n_head},
        {"vocab_size", (double)vocabs[0], (double)vocabs[1]},
        {"rope_freq_base", a.rope_freq_base, b.rope_freq_base},
        {"rope_scale", rope_scale_of(diff->a, b.rope_scale), rope_scale_of(diff->b, a.rope_scale)},
    };

    for (size_t i = 0; i < CF_COUNT(fields); i++)
        if (!(fields[i].a == 0 && is_raw_p64(diff->a)) && !(fields[i].b == 0 && is_raw_p64(diff->b)))
            cf_diff_numbers(diff, CF_SETTINGS, fields[i].key, fields[i].a, fields[i].b);
    cf_diff_remark(diff, CF_SETTINGS, CF_EXPLAINED, "P64 holds only the sizes and the RoPE base and scale");
}

/* Of a config that we cannot read in full, the sizes and the RoPE base are only our guess. */
void p64_compare_settings(cf_diff *diff)
{
    const cf_source *const other = diff->a->format == CF_P64 ? diff->b : diff->a;
    const size_t first = diff->remark_count;

    compare_hparams(diff);
    for (size_t i = first; i < diff->remark_count && other->config && other->settings_fault.status != CF_OK;
         i++)
        if (diff->remarks[i].bearing == CF_DIFFERENT)
            diff->remarks[i].bearing = CF_UNDECIDED;
}
