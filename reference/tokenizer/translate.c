#include "reference/tokenizer/translate.h"

#include "base/text.h"
#include "reference/tokenizer/families.h"
#include "reference/tokenizer/settings.h"

static bool has_space(cf_span text)
{
    return memchr(text.data, ' ', text.size) != NULL;
}

static void put_added(cf_scope *scope, cJSON *list, const cf_added_token *added)
{
    cJSON *const entry = cf_json_put_object(list, NULL);

    cf_json_put_uint(entry, "id", added->token.id);
    cf_json_put_text(entry, "content", cf_text_from_bytes(scope, added->token.text));
    cf_json_put_bool(entry, "single_word", added->single_word);
    cf_json_put_bool(entry, "lstrip", added->lstrip);
    cf_json_put_bool(entry, "rstrip", added->rstrip);
    cf_json_put_bool(entry, "normalized", added->normalized);
    cf_json_put_bool(entry, "special", added->special);
}

/* Every reader knows "left right", so pairs are kept for tokens that hold a space. */
static void put_merges(cf_scope *scope, cJSON *list, const cf_vocabulary *vocabulary)
{
    bool needs_pairs = false;

    for (size_t i = 0; i < vocabulary->merge_count; i++)
        needs_pairs |= has_space(vocabulary->merges[i].left) || has_space(vocabulary->merges[i].right) ||
                       cf_has_prefix(vocabulary->merges[i].left, "#version", 8);
    for (size_t i = 0; i < vocabulary->merge_count; i++) {
        cf_scope *const scratch = cf_scope_new(scope);
        const char *const left = cf_text_from_bytes(scratch, vocabulary->merges[i].left);
        const char *const right = cf_text_from_bytes(scratch, vocabulary->merges[i].right);

        if (needs_pairs)
            cf_json_append(list, NULL, cJSON_CreateStringArray((const char *const[]){left, right}, 2));
        else
            cf_json_put_text(list, NULL, cf_sprintf(scratch, "%s %s", left, right));
        cf_scope_free(scratch);
    }
}

cf_span cf_vocabulary_json(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    if (vocabulary->unsupported)
        cf_fail(CF_UNSUPPORTED, "%s", vocabulary->unsupported);

    cf_scope *const scratch = cf_scope_new(scope);
    cJSON *const root = cf_json_copy(scratch, vocabulary->settings);
    cJSON *const model = cJSON_GetObjectItemCaseSensitive(root, "model");
    cJSON *const added = cf_json_put_array(root, "added_tokens"), *const tokens =
                                                                      cf_json_put_object(model, "vocab");

    for (size_t i = 0; i < vocabulary->added_count; i++)
        put_added(scratch, added, &vocabulary->added[i]);
    for (size_t i = 0; i < vocabulary->token_count; i++) {
        const cf_token token = vocabulary->tokens[i];
        const char *const text = cf_text_from_bytes(scratch, token.text);

        if (cf_vocabulary_find(vocabulary, token.text) == token.id) /* an object holds each text once */
            cf_json_append(tokens, text, cJSON_CreateNumber(token.id));
    }
    put_merges(scratch, cf_json_put_array(model, "merges"), vocabulary);

    const cf_span text = cf_span_of(cf_json_print(scope, root));
    cf_scope_free(scratch);
    return text;
}

/* llama.cpp's name for an id that only fills a row of the embedding. */
static cf_span padding_token(cf_scope *scope, uint64_t id)
{
    return cf_span_of(cf_sprintf(scope, "[PAD%" PRIu64 "]", id));
}

static void add_stops(q42t_tokenizer *section)
{
    static const char *const ends_of_turn[] = {"<|im_end|>", "<|eot_id|>",    "<|eom_id|>",
                                               "<|end|>",    "<end_of_turn>", "<|endoftext|>"};

    section->stops[section->stop_count++] = section->eos;
    for (uint32_t id = 0; id < section->token_count; id++)
        for (size_t i = 0; i < CF_COUNT(ends_of_turn); i++)
            if (id != section->eos && section->stop_count < Q42T_MAX_STOPS &&
                cf_span_equal(section->tokens[id], cf_span_of(ends_of_turn[i])))
                section->stops[section->stop_count++] = id;
}

q42t_tokenizer cf_vocabulary_q42t(cf_scope *scope, const cf_vocabulary *vocabulary, const char *pre,
                                  uint32_t bos, uint32_t eos, bool add_bos)
{
    if (vocabulary->id_count > Q42T_MAX_TOKENS || vocabulary->merge_count > Q42T_MAX_MERGES)
        cf_fail(CF_UNSUPPORTED, "P64 holds at most %d tokens and %d merges", Q42T_MAX_TOKENS,
                Q42T_MAX_MERGES);
    if (!pre && !vocabulary->unsupported)
        pre = cf_family_name(scope, vocabulary->settings);

    /* The section must name both ids, so one stands in for the other. */
    const uint32_t known = eos != CF_NO_TOKEN ? eos : bos != CF_NO_TOKEN ? bos : 0;
    q42t_tokenizer section = {.version = 2,
                              .bos = bos != CF_NO_TOKEN ? bos : known,
                              .eos = known,
                              .add_bos = add_bos && bos != CF_NO_TOKEN,
                              .pre_tokenizer = cf_span_of(pre ? pre : "unknown"),
                              .tokens = CF_NEW(scope, cf_span, vocabulary->id_count),
                              .token_count = vocabulary->id_count,
                              .merges = CF_NEW(scope, cf_span, 2 * vocabulary->merge_count),
                              .merge_count = vocabulary->merge_count};

    for (size_t id = 0; id < section.token_count; id++) {
        const cf_span text = cf_vocabulary_text(vocabulary, id);

        section.tokens[id] = text.data && cf_utf8_prefix(text) == text.size ? text : padding_token(scope, id);
    }
    for (size_t i = 0; i < section.merge_count; i++) {
        section.merges[2 * i] = vocabulary->merges[i].left;
        section.merges[2 * i + 1] = vocabulary->merges[i].right;
    }
    add_stops(&section);
    return section;
}

static bool is_padding(cf_span text)
{
    return !text.data || cf_has_prefix(text, "[PAD", 4);
}

static const char *quoted(cf_scope *scope, cf_span text)
{
    return text.data ? cf_sprintf(scope, "\"%s\"", cf_text_from_bytes(scope, text)) : "nothing";
}

/* Compares the two at each id that `listed` has. */
static const char *token_difference(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b,
                                    const cf_vocabulary *listed)
{
    for (size_t i = 0; i < listed->token_count + listed->added_count; i++) {
        const uint32_t id =
            i < listed->token_count ? listed->tokens[i].id : listed->added[i - listed->token_count].token.id;
        const cf_span x = cf_vocabulary_text(a, id), y = cf_vocabulary_text(b, id);

        if (!cf_span_equal(x, y) && !(is_padding(x) && is_padding(y)))
            return cf_sprintf(scope, "token %" PRIu32 " is %s against %s", id, quoted(scope, x),
                              quoted(scope, y));
    }
    return NULL;
}

static const char *merge_difference(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    if (a->merge_count != b->merge_count)
        return cf_sprintf(scope, "%zu merges against %zu", a->merge_count, b->merge_count);
    for (size_t i = 0; i < a->merge_count; i++) {
        const cf_merge x = a->merges[i], y = b->merges[i];

        if (!cf_span_equal(x.left, y.left) || !cf_span_equal(x.right, y.right))
            return cf_sprintf(scope, "merge %zu joins %s and %s against %s and %s", i, quoted(scope, x.left),
                              quoted(scope, x.right), quoted(scope, y.left), quoted(scope, y.right));
    }
    return NULL;
}

const char *cf_vocabulary_difference(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    const char *difference = token_difference(scope, a, b, a);

    if (!difference)
        difference = token_difference(scope, a, b, b);
    if (!difference && !a->has_derived_merges && !b->has_derived_merges)
        difference = merge_difference(scope, a, b);
    return difference;
}

static const char *normalizer_text(cf_scope *scope, const cf_vocabulary *vocabulary)
{
    size_t count;
    const cJSON **const steps = cf_settings_steps(scope, vocabulary->settings, CF_NORMALIZERS, &count);
    cf_buffer text = {.scope = scope};

    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(&text, "%s%s", i ? ", " : "", cf_json_print(scope, steps[i]));
    return count ? cf_buffer_text(&text) : "none";
}

const char *cf_vocabulary_settings_difference(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    const char *const first = normalizer_text(scope, a), *const second = normalizer_text(scope, b);

    if (!cf_same_pre_tokenizer(scope, a->settings, b->settings))
        return "they cut text into words differently";
    return strcmp(first, second) ? cf_sprintf(scope, "the normalizer is %s against %s", first, second) : NULL;
}
