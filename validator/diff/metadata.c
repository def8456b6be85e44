/* All that two models hold besides their tensors. */
#include "base/buffer.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "sources/gguf/settings.h"
#include "sources/p64/origin.h"
#include "sources/settings_difference.h"
#include "validator/diff/diff.h"
#include "validator/diff/text_parts.h"

const char *const cf_aspect_names[] = {"settings", "tokenizer", "chat", "masks", "skills"};

#define REAL CF_DIFFERENT
#define EXPLAINED CF_EXPLAINED
#define UNDECIDED CF_UNDECIDED

CF_PRINTF(4) static void remark(cf_diff *diff, cf_aspect aspect, cf_bearing bearing, const char *format, ...)
{
    cf_buffer message = {.scope = diff->scope};
    va_list args;

    va_start(args, format);
    cf_buffer_vprintf(&message, format, args);
    va_end(args);
    *CF_PUSH(diff->scope, diff->remarks, diff->remark_count) =
        (cf_remark){aspect, bearing, (char *)message.data};
}

static void remark_on_pairs(cf_diff *diff, cf_aspect aspect, cf_setting_pairs pairs)
{
    for (const cf_setting_pair *pair = pairs.items; pair && pair < pairs.items + pairs.count; pair++) {
        const bool a_lacks_it = strcmp(pair->a, "null") == 0;

        if (aspect >= CF_MASKS && (a_lacks_it || strcmp(pair->b, "null") == 0))
            remark(diff, aspect, REAL, "only %s has %s", diff->labels[a_lacks_it], pair->key);
        else
            remark(diff, aspect, REAL, "%s is %s in %s and %s in %s", pair->key, pair->a, diff->labels[0],
                   pair->b, diff->labels[1]);
    }
}

static void remark_on_json(cf_diff *diff, cf_aspect aspect, const char *key, const cJSON *a, const cJSON *b)
{
    cf_setting_pairs pairs = {0};

    cf_json_difference(diff->scope, &pairs, key, a, b);
    remark_on_pairs(diff, aspect, pairs);
}

static void remark_on_numbers(cf_diff *diff, cf_aspect aspect, const char *key, double a, double b)
{
    remark_on_json(diff, aspect, key, &(cJSON){.type = cJSON_Number, .valuedouble = a},
                   &(cJSON){.type = cJSON_Number, .valuedouble = b});
}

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

/* Cuts the two sizes of vocabulary down to the rows that both are meant to have. */
static void explain_spare_rows(cf_diff *diff, uint64_t *a, uint64_t *b)
{
    const uint64_t x = cf_vocab_in_common(diff->a, diff->b);
    const uint64_t y = cf_vocab_in_common(diff->b, diff->a);

    if (x == diff->a->settings.vocab && y == diff->b->settings.vocab)
        return;
    *a = x;
    *b = y;
    remark(diff, CF_SETTINGS, EXPLAINED, "GGUF leaves out the embedding's rows past its %" PRIu64 " tokens",
           x);
}

static void compare_hparams(cf_diff *diff)
{
    const p64_hparams a = hparams_of(diff->a), b = hparams_of(diff->b);
    uint64_t vocabs[] = {a.vocab_size, b.vocab_size};

    explain_spare_rows(diff, &vocabs[0], &vocabs[1]);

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
            remark_on_numbers(diff, CF_SETTINGS, fields[i].key, fields[i].a, fields[i].b);
    remark(diff, CF_SETTINGS, EXPLAINED, "P64 holds only the sizes and the RoPE base and scale");
}

/* A CMF header is read to its end, whatever it holds that we cannot run. */
static bool is_read_in_full(const cf_source *source)
{
    return source->settings_fault.status == CF_OK || source->format == CF_CMF;
}

static void compare_all_settings(cf_diff *diff)
{
    cf_settings a = diff->a->settings, b = diff->b->settings;

    explain_spare_rows(diff, &a.vocab, &b.vocab);
    remark_on_pairs(diff, CF_SETTINGS, cf_settings_difference(diff->scope, &a, &b));
    /* With scaled RoPE, converters disagree on whether this is the length before the scaling or after. */
    if (a.max_positions && b.max_positions && a.yarn.factor == 0 && a.rope.divisors.count == 0)
        remark_on_numbers(diff, CF_SETTINGS, "max_position_embeddings", (double)a.max_positions,
                          (double)b.max_positions);
}

static void remark_on_faults(cf_diff *diff)
{
    const cf_source *const sides[] = {diff->a, diff->b};

    for (size_t side = 0; side < 2; side++)
        if (sides[side]->settings_fault.status != CF_OK)
            remark(diff, CF_SETTINGS, UNDECIDED, "%s has more than was compared: %s", diff->labels[side],
                   sides[side]->settings_fault.message);
}

/* The settings as the source spells them, less those that say only how it was saved. */
static const cJSON *stated_settings(cf_scope *scope, const cf_source *source)
{
    static const char *const incidental[] = {
        "_name_or_path", "transformers_version", "dtype",        "torch_dtype",
        "use_cache",     "initializer_range",    "architectures"};

    if (source->gguf)
        return gguf_stated_settings(scope, source->gguf);
    if (source->format == CF_CMF)
        return source->container->cmf->arch;

    cJSON *const config = cf_json_copy(scope, source->config);
    for (size_t i = 0; i < CF_COUNT(incidental); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(config, incidental[i]);
    return config;
}

/* Whether both say more than we can describe, in the same terms. */
static bool are_foreign_alike(const cf_source *a, const cf_source *b)
{
    return a->format == b->format && a->format != CF_P64 && a->settings_fault.status != CF_OK &&
           b->settings_fault.status != CF_OK;
}

/* A key that only one config or GGUF file states may be at a default that we do not know. */
static void compare_stated_settings(cf_diff *diff)
{
    cf_setting_pairs pairs = {0};

    cf_json_difference(diff->scope, &pairs, "", stated_settings(diff->scope, diff->a),
                       stated_settings(diff->scope, diff->b));
    remark_on_pairs(diff, CF_SETTINGS, pairs);
    for (size_t i = 0; i < pairs.count && diff->a->format != CF_CMF; i++)
        if (strcmp(pairs.items[i].a, "null") == 0 || strcmp(pairs.items[i].b, "null") == 0)
            diff->remarks[diff->remark_count - pairs.count + i].bearing = UNDECIDED;
}

/* Of a config that we cannot read in full, the sizes and the RoPE base are only our guess. */
static void compare_with_p64(cf_diff *diff)
{
    const cf_source *const other = diff->a->format == CF_P64 ? diff->b : diff->a;
    const size_t first = diff->remark_count;

    compare_hparams(diff);
    for (size_t i = first; i < diff->remark_count && other->config && !is_read_in_full(other); i++)
        if (diff->remarks[i].bearing == REAL)
            diff->remarks[i].bearing = UNDECIDED;
}

/* Whether it states settings at all, be they readable or not. */
static bool states_settings(const cf_source *source)
{
    return source->format == CF_P64 ? hparams_of(source).n_embd > 0
                                    : source->format != CF_SAFETENSORS || source->config;
}

static void compare_settings(cf_diff *diff)
{
    const bool a_has_none = diff->a->extent == CF_NO_SETTINGS && diff->a->format != CF_P64;
    const bool b_has_none = diff->b->extent == CF_NO_SETTINGS && diff->b->format != CF_P64;

    if (are_foreign_alike(diff->a, diff->b)) {
        compare_stated_settings(diff);
    } else if (a_has_none || b_has_none) {
        remark(diff, CF_SETTINGS,
               states_settings(diff->a) && states_settings(diff->b) ? UNDECIDED : EXPLAINED,
               "not compared: %s states none that we can read", diff->labels[!a_has_none]);
    } else if (diff->a->format == CF_P64 || diff->b->format == CF_P64) {
        compare_with_p64(diff);
    } else {
        if (is_read_in_full(diff->a) && is_read_in_full(diff->b))
            compare_all_settings(diff);
        remark_on_faults(diff);
    }
}

static void put_bits(cf_scope *scope, cJSON *record, const char *key, cmf_bits bits)
{
    cf_json_put_text(record, key, cf_hex(scope, (cf_span){bits.data, cmf_bits_size(bits)}));
}

/* By name, without what depends only on where they lie. */
static const cJSON *masks_of(cf_scope *scope, const cf_source *source)
{
    const cmf_file *const file = source->format == CF_CMF ? source->container->cmf : NULL;
    cJSON *const masks = cf_json_new_object(scope);

    for (size_t i = 0; file && i < file->mask_count; i++) {
        const cmf_mask *const mask = &file->masks[i];
        cJSON *const record = cf_json_append(masks, mask->name, cJSON_CreateObject());

        cf_json_put_copy(record, "priority", cf_json_get(mask->meta, "priority"));
        put_bits(scope, record, "neurons", mask->neurons);
        put_bits(scope, record, "heads", mask->heads);
        put_bits(scope, record, "layers", mask->gates);
        put_bits(scope, record, "experts", mask->experts);
    }
    return masks;
}

/* By id, and only what bears on running them. */
static const cJSON *skills_of(cf_scope *scope, const cf_source *source)
{
    const cmf_file *const file = source->format == CF_CMF ? source->container->cmf : NULL;
    cJSON *const skills = cf_json_new_object(scope);

    for (size_t i = 0; file && i < file->skill_count; i++) {
        const cmf_skill *const skill = &file->skills[i];
        const cJSON *const selection = cf_json_get(skill->record, "selection");

        /* Applying a skill file leaves a record that does nothing. */
        if (!selection && !skill->input_mask_task && !skill->base_dir_hash)
            continue;

        cJSON *const record = cf_json_append(skills, skill->id, cJSON_CreateObject());
        cf_json_put_copy(record, "selection", selection);
        cf_json_put_text(record, "input_mask_task", skill->input_mask_task);
        cf_json_put_text(record, "base_dir_hash", skill->base_dir_hash);
    }
    return skills;
}

void cf_diff_metadata(cf_diff *diff)
{
    compare_settings(diff);
    cf_diff_text_parts(diff);
    remark_on_json(diff, CF_MASKS, "", masks_of(diff->scope, diff->a), masks_of(diff->scope, diff->b));
    remark_on_json(diff, CF_SKILLS, "", skills_of(diff->scope, diff->a), skills_of(diff->scope, diff->b));
}
