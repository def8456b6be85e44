/* All that two models hold besides their tensors. */
#include "base/buffer.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "reference/source/gguf_settings.h"
#include "reference/source/p64_origin.h"
#include "reference/source/settings_difference.h"
#include "reference/tokenizer/translate.h"
#include "validator/diff/diff.h"

#include <stdlib.h>

const char *const cf_aspect_names[] = {"settings", "tokenizer", "chat", "masks", "skills"};

enum { REAL = false, EXPLAINED = true };

CF_PRINTF(4) static void remark(cf_diff *diff, cf_aspect aspect, bool is_explained, const char *format, ...)
{
    cf_buffer message = {.scope = diff->scope};
    va_list args;

    va_start(args, format);
    cf_buffer_vprintf(&message, format, args);
    va_end(args);
    *CF_PUSH(diff->scope, diff->remarks, diff->remark_count) =
        (cf_remark){aspect, is_explained, (char *)message.data};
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

static void compare_hparams(cf_diff *diff)
{
    const p64_hparams a = hparams_of(diff->a), b = hparams_of(diff->b);
    const struct {
        const char *key;
        double a, b;
    } fields[] = {
        {"n_layer", a.n_layer, b.n_layer},
        {"n_embd", a.n_embd, b.n_embd},
        {"n_head", a.n_head, b.n_head},
        {"n_kv_head", a.n_kv_head ? a.n_kv_head : a.n_head, b.n_kv_head ? b.n_kv_head : b.n_head},
        {"vocab_size", a.vocab_size, b.vocab_size},
        {"rope_freq_base", a.rope_freq_base, b.rope_freq_base},
        {"rope_scale", rope_scale_of(diff->a, b.rope_scale), rope_scale_of(diff->b, a.rope_scale)},
    };

    for (size_t i = 0; i < CF_COUNT(fields); i++)
        if (!(fields[i].a == 0 && is_raw_p64(diff->a)) && !(fields[i].b == 0 && is_raw_p64(diff->b)))
            remark_on_numbers(diff, CF_SETTINGS, fields[i].key, fields[i].a, fields[i].b);
    remark(diff, CF_SETTINGS, EXPLAINED, "P64 holds only the sizes and the RoPE base and scale");
}

static void compare_all_settings(cf_diff *diff)
{
    const cf_settings *const a = &diff->a->settings, *const b = &diff->b->settings;
    const cf_error *const faults[] = {&diff->a->settings_fault, &diff->b->settings_fault};

    remark_on_pairs(diff, CF_SETTINGS, cf_settings_difference(diff->scope, a, b));
    /* With scaled RoPE, converters disagree on whether this is the length before the scaling or after. */
    if (a->max_positions && b->max_positions && a->yarn.factor == 0 && a->rope.divisors.count == 0)
        remark_on_numbers(diff, CF_SETTINGS, "max_position_embeddings", (double)a->max_positions,
                          (double)b->max_positions);
    for (size_t side = 0; side < 2; side++)
        if (faults[side]->status != CF_OK)
            remark(diff, CF_SETTINGS, faults[!side]->status != CF_OK, "%s has more than was compared: %s",
                   diff->labels[side], faults[side]->message);
}

/* The settings as the source spells them, less those that say only how it was saved. */
static const cJSON *stated_settings(cf_scope *scope, const cf_source *source)
{
    static const char *const incidental[] = {"_name_or_path", "transformers_version", "dtype", "torch_dtype",
                                             "use_cache"};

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

static void compare_settings(cf_diff *diff)
{
    const bool a_has_none = diff->a->extent == CF_NO_SETTINGS && diff->a->format != CF_P64;
    const bool b_has_none = diff->b->extent == CF_NO_SETTINGS && diff->b->format != CF_P64;

    if (are_foreign_alike(diff->a, diff->b))
        remark_on_json(diff, CF_SETTINGS, "", stated_settings(diff->scope, diff->a),
                       stated_settings(diff->scope, diff->b));
    else if (a_has_none || b_has_none)
        remark(diff, CF_SETTINGS, EXPLAINED, "not compared: %s states none that we can read",
               diff->labels[!a_has_none]);
    else if (diff->a->format == CF_P64 || diff->b->format == CF_P64)
        compare_hparams(diff);
    else
        compare_all_settings(diff);
}

/* Whether a file without the other's tokenizer or template has lost it. Loose weights never had one. */
static bool should_hold_text_parts(const cf_source *source)
{
    return source->format != CF_SAFETENSORS && !is_raw_p64(source);
}

/* A CMF file's tokenizer.json is no original if its provenance says that it was rebuilt from GGUF. */
static bool has_original_json(const cf_source *source)
{
    const cJSON *const provenance =
        source->format == CF_CMF ? cf_json_get(source->container->cmf->header, "provenance") : NULL;
    const char *const origin =
        cf_json_text(provenance, cf_json_get(provenance, "source_format") ? "source_format" : "tool");

    return source->tokenizer_json.size > 0 && !(origin && cf_ends_with(origin, "gguf"));
}

static void compare_vocabularies(cf_scope *scope, void *arg)
{
    cf_diff *const diff = arg;
    const cf_vocabulary *const a = cf_source_vocabulary(scope, diff->a), *const b = cf_source_vocabulary(
                                                                             scope, diff->b);
    const cf_source *const lacking = a ? diff->b : diff->a;

    if (!a != !b)
        remark(diff, CF_TOKENIZER,
               !should_hold_text_parts(lacking) || (lacking->gguf && diff->a->format != diff->b->format),
               "%s has none", diff->labels[!b]);
    if (!a || !b)
        return;

    const char *const tokens = cf_vocabulary_difference(scope, a, b);
    const char *const settings = cf_vocabulary_settings_difference(scope, a, b);
    const bool are_both_json = has_original_json(diff->a) && has_original_json(diff->b);
    const bool are_both_gguf = cf_source_is_gguf_style(diff->a) && diff->a->format == diff->b->format;
    if (tokens)
        remark(diff, CF_TOKENIZER, REAL, "%s", tokens);
    if (settings)
        remark(diff, CF_TOKENIZER, !are_both_json && !are_both_gguf, "%s", settings);
}

static void compare_tokenizers(cf_diff *diff)
{
    cf_error error;

    if (diff->a->tokenizer_json.size > 0 && cf_span_equal(diff->a->tokenizer_json, diff->b->tokenizer_json))
        return;
    if (cf_try_input(&error, compare_vocabularies, diff) != CF_OK)
        remark(diff, CF_TOKENIZER, REAL, "one cannot be read: %s", error.message);
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* How many of a's stop tokens b has too. */
static size_t shared_stops(cf_scope *scope, const cf_chat *a, const cf_chat *b)
{
    uint32_t *const sorted = CF_NEW(scope, uint32_t, b->stop_count);
    size_t shared = 0;

    for (size_t i = 0; i < b->stop_count; i++)
        sorted[i] = b->stops[i];
    qsort(sorted, b->stop_count, sizeof *sorted, compare_ids);
    for (size_t i = 0; i < a->stop_count; i++)
        shared += bsearch(&a->stops[i], sorted, b->stop_count, sizeof *sorted, compare_ids) != NULL;
    return shared;
}

static void compare_special_tokens(cf_diff *diff)
{
    const cf_chat *const a = &diff->a->chat, *const b = &diff->b->chat;
    const bool is_one_format = diff->a->format == diff->b->format;
    const size_t shared = shared_stops(diff->scope, a, b);

    if (a->bos != CF_NO_TOKEN && b->bos != CF_NO_TOKEN)
        remark_on_numbers(diff, CF_CHAT, "the BOS token", a->bos, b->bos);
    if (a->pad != CF_NO_TOKEN && b->pad != CF_NO_TOKEN && is_one_format)
        remark_on_numbers(diff, CF_CHAT, "the padding token", a->pad, b->pad);
    if (cf_source_is_gguf_style(diff->a) && cf_source_is_gguf_style(diff->b) && a->adds_bos != b->adds_bos &&
        (is_one_format ||
         gguf_find((diff->a->gguf ? diff->a : diff->b)->gguf, "tokenizer.ggml.add_bos_token")))
        remark(diff, CF_CHAT, REAL, "only %s starts a text with BOS", diff->labels[b->adds_bos]);
    if (a->stop_count == 0 || b->stop_count == 0)
        return;
    if (shared == 0)
        remark_on_numbers(diff, CF_CHAT, "the end-of-sequence token", a->stops[0], b->stops[0]);
    else if (shared < a->stop_count || shared_stops(diff->scope, b, a) < b->stop_count)
        remark(diff, CF_CHAT, !is_one_format, "only some of the stop tokens are the same");
}

static void compare_templates(cf_diff *diff)
{
    const char *const a = diff->a->chat.template, *const b = diff->b->chat.template;
    const cf_source *const lacking = a ? diff->b : diff->a;
    size_t same = 0;

    if (!a != !b)
        remark(diff, CF_CHAT, !should_hold_text_parts(lacking) || lacking->format == CF_P64,
               "%s has no template", diff->labels[!b]);
    if (!a || !b || strcmp(a, b) == 0)
        return;
    while (a[same] == b[same])
        same++;
    remark(diff, CF_CHAT, REAL, "the templates differ from byte %zu on", same);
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
    compare_tokenizers(diff);
    compare_special_tokens(diff);
    compare_templates(diff);
    remark_on_json(diff, CF_MASKS, "", masks_of(diff->scope, diff->a), masks_of(diff->scope, diff->b));
    remark_on_json(diff, CF_SKILLS, "", skills_of(diff->scope, diff->a), skills_of(diff->scope, diff->b));
}
