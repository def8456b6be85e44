#include "validator/diff/text_parts.h"

#include "base/buffer.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "reference/tokenizer/translate.h"

#include <stdlib.h>

enum { REAL = false };

CF_PRINTF(4) static void say(cf_diff *diff, cf_aspect aspect, bool is_explained, const char *format, ...)
{
    cf_buffer message = {.scope = diff->scope};
    va_list args;

    va_start(args, format);
    cf_buffer_vprintf(&message, format, args);
    va_end(args);
    *CF_PUSH(diff->scope, diff->remarks, diff->remark_count) =
        (cf_remark){aspect, is_explained, (char *)message.data};
}

static void compare_id(cf_diff *diff, const char *role, uint32_t a, uint32_t b)
{
    if (a != b)
        say(diff, CF_CHAT, REAL, "%s is %" PRIu32 " in %s and %" PRIu32 " in %s", role, a, diff->labels[0], b,
            diff->labels[1]);
}

/* Whether a file without the other's tokenizer or template has lost it. Loose weights never had one. */
static bool should_hold_text_parts(const cf_source *source)
{
    return source->format != CF_SAFETENSORS && (source->format != CF_P64 || cf_source_is_gguf_style(source));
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
        say(diff, CF_TOKENIZER,
            !should_hold_text_parts(lacking) || (lacking->gguf && diff->a->format != diff->b->format),
            "%s has none", diff->labels[!b]);
    if (!a || !b)
        return;

    const char *const tokens = cf_vocabulary_difference(scope, a, b);
    const char *const settings = cf_vocabulary_settings_difference(scope, a, b);
    const bool are_both_json = has_original_json(diff->a) && has_original_json(diff->b);
    const bool are_both_gguf = cf_source_is_gguf_style(diff->a) && diff->a->format == diff->b->format;
    if (tokens)
        say(diff, CF_TOKENIZER, REAL, "%s", tokens);
    if (settings)
        say(diff, CF_TOKENIZER, !are_both_json && !are_both_gguf, "%s", settings);
}

static void compare_tokenizers(cf_diff *diff)
{
    cf_error error;

    if (diff->a->tokenizer_json.size > 0 && cf_span_equal(diff->a->tokenizer_json, diff->b->tokenizer_json))
        return;
    if (cf_try_input(&error, compare_vocabularies, diff) != CF_OK)
        say(diff, CF_TOKENIZER, REAL, "one cannot be read: %s", error.message);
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
        compare_id(diff, "the BOS token", a->bos, b->bos);
    if (a->pad != CF_NO_TOKEN && b->pad != CF_NO_TOKEN && is_one_format)
        compare_id(diff, "the padding token", a->pad, b->pad);
    if (cf_source_is_gguf_style(diff->a) && cf_source_is_gguf_style(diff->b) && a->adds_bos != b->adds_bos &&
        (is_one_format ||
         gguf_find((diff->a->gguf ? diff->a : diff->b)->gguf, "tokenizer.ggml.add_bos_token")))
        say(diff, CF_CHAT, REAL, "only %s starts a text with BOS", diff->labels[b->adds_bos]);
    if (a->stop_count == 0 || b->stop_count == 0)
        return;
    if (shared == 0)
        compare_id(diff, "the end-of-sequence token", a->stops[0], b->stops[0]);
    else if (shared < a->stop_count || shared_stops(diff->scope, b, a) < b->stop_count)
        say(diff, CF_CHAT, !is_one_format, "only some of the stop tokens are the same");
}

static void compare_templates(cf_diff *diff)
{
    const char *const a = diff->a->chat.template, *const b = diff->b->chat.template;
    const cf_source *const lacking = a ? diff->b : diff->a;
    size_t same = 0;

    if (!a != !b)
        say(diff, CF_CHAT, !should_hold_text_parts(lacking) || lacking->format == CF_P64,
            "%s has no template", diff->labels[!b]);
    if (!a || !b || strcmp(a, b) == 0)
        return;
    while (a[same] == b[same])
        same++;
    say(diff, CF_CHAT, REAL, "the templates differ from byte %zu on", same);
}

void cf_diff_text_parts(cf_diff *diff)
{
    compare_tokenizers(diff);
    compare_special_tokens(diff);
    compare_templates(diff);
}
