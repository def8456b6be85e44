#include "sources/tokenizer/essence.h"

#include "base/text.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/settings.h"
#include "sources/tokenizer/words.h"

#define MARKED_SPACES "marked spaces; "

typedef struct {
    cf_scope *scope;
    cf_buffer normalizer, prefix, words;
} draft;

/* Members in the order of their keys, so that the file's order plays no part. */
static void put_as_it_is(cf_buffer *out, const cJSON *step)
{
    const char **const members = CF_NEW(out->scope, const char *, (size_t)cJSON_GetArraySize(step));
    size_t count = 0;

    CF_EACH_JSON (member, step)
        if (strcmp(member->string, "type") != 0)
            members[count++] =
                cf_sprintf(out->scope, " %s=%s", member->string, cf_json_print(out->scope, member));
    cf_texts_sort(members, count);
    cf_buffer_printf(out, "%s", cf_json_text(step, "type"));
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(out, "%s", members[i]);
    cf_buffer_printf(out, "; ");
}

static const char *usual_spelling(cf_scope *scope, const char *regex)
{
    static const char *const spellings[][2] = {
        {"\r", "\\r"},
        {"\n", "\\n"},
        {"\\p{N}{1}|", "\\p{N}|"},
        {"(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])", CF_CONTRACTION},
        {"'(?i:[sdmt]|ll|ve|re)", CF_CONTRACTION},
        {"|\\s*[\\r\\n]|", "|\\s*[\\r\\n]+|"},
    };
    for (size_t i = 0; i < CF_COUNT(spellings); i++)
        regex = cf_replace_all(scope, regex, spellings[i][0], spellings[i][1]);
    return regex;
}

static void put_isolating(draft *d, const char *regex)
{
    cf_buffer_printf(&d->words, "isolate %s; ", regex);
}

/* Keeping only the matches is the same as isolating them, if they leave no gaps. */
static bool leaves_no_gaps(const char *regex)
{
    static const char *const known[] = {CF_GPT2_WORDS, CF_PLAIN_WORDS("\\p{N}"),
                                        CF_PLAIN_WORDS("\\p{N}{1,3}"), CF_MARKED_WORDS,
                                        CF_UNICODE_CASED(CF_CONTRACTION "?", "\\p{N}{1,3}")};

    return cf_texts_index(known, CF_COUNT(known), regex) < CF_COUNT(known);
}

static void put_split(draft *d, const cJSON *step)
{
    const cJSON *const pattern = cf_json_get(step, "pattern");
    const char *const regex =
        cf_json_text(pattern, "Regex") ? usual_spelling(d->scope, cf_json_text(pattern, "Regex")) : NULL;
    const bool inverts = cf_setting_flag(step, "invert", false);

    if (regex && (cf_json_says(step, "behavior", "Isolated") ||
                  (inverts && cf_json_says(step, "behavior", "Removed") && leaves_no_gaps(regex))))
        put_isolating(d, regex);
    else if (inverts || !cf_json_says(pattern, "String", " ") ||
             strcmp(cf_buffer_text(&d->words), MARKED_SPACES) != 0)
        put_as_it_is(&d->words, step); /* or else there is no space left to cut at */
}

static void put_byte_level(draft *d, const cJSON *step)
{
    if (cf_setting_flag(step, "add_prefix_space", true))
        cf_buffer_printf(&d->words, "a space first; ");
    if (cf_setting_flag(step, "use_regex", true))
        put_isolating(d, CF_GPT2_WORDS);
    cf_buffer_printf(&d->words, "bytes; ");
}

static void put_metaspace(draft *d, const cJSON *step)
{
    static const char *const schemes[] = {[CF_PREPEND_ALWAYS] = "before each stretch that has none; ",
                                          [CF_PREPEND_FIRST] = "before a whole text that has none; ",
                                          [CF_PREPEND_NEVER] = ""};

    cf_buffer_printf(&d->prefix, "%s", schemes[cf_setting_prepend_scheme(step)]);
    cf_buffer_printf(&d->words, MARKED_SPACES "%s",
                     cf_setting_flag(step, "split", true) ? "cut at marks; " : "");
}

static void put_pre_tokenizer(draft *d, const cJSON *step)
{
    if (cf_json_says(step, "type", "Split"))
        put_split(d, step);
    else if (cf_json_says(step, "type", "ByteLevel"))
        put_byte_level(d, step);
    else if (cf_json_says(step, "type", "Digits"))
        put_isolating(d, cf_setting_flag(step, "individual_digits", false) ? "\\p{N}" : "\\p{N}+");
    else if (cf_json_says(step, "type", "Metaspace") && cf_json_says(step, "replacement", CF_METASPACE) &&
             d->words.size == 0)
        put_metaspace(d, step);
    else
        put_as_it_is(&d->words, step);
}

static bool marks_spaces(const cJSON *step)
{
    return cf_json_says(step, "type", "Replace") &&
           cf_json_says(cf_json_get(step, "pattern"), "String", " ") &&
           cf_json_says(step, "content", CF_METASPACE);
}

static void put_normalizers(draft *d, const cJSON *settings)
{
    size_t count;
    const cJSON **const steps = cf_settings_steps(d->scope, settings, CF_NORMALIZERS, &count);

    if (count > 0 && marks_spaces(steps[count - 1])) {
        cf_buffer_printf(&d->words, MARKED_SPACES);
        count--;
    }
    if (count > 0 && cf_json_says(steps[count - 1], "type", "Prepend") &&
        cf_json_says(steps[count - 1], "prepend", CF_METASPACE)) {
        cf_buffer_printf(&d->prefix, "before each stretch; ");
        count--;
    }
    for (size_t i = 0; i < count; i++)
        put_as_it_is(&d->normalizer, steps[i]);
}

/* A model that falls back on bytes, or is given them, meets no unknown character. */
static const char *model_text(cf_scope *scope, const cJSON *model, bool knows_all)
{
    static const char *const keys[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    const char *const type = cf_json_text(model, "type");
    cf_buffer text = {.scope = scope};

    if (type && strcmp(type, "BPE") != 0) {
        put_as_it_is(&text, model);
        return cf_buffer_text(&text);
    }
    cf_buffer_printf(&text, "dropout=%g", cf_json_number(model, "dropout", 0));
    for (size_t i = 0; i < CF_COUNT(keys); i++)
        if (cf_json_text(model, keys[i]) && *cf_json_text(model, keys[i]))
            cf_buffer_printf(&text, " %s=%s", keys[i], cf_json_text(model, keys[i]));
    if (!knows_all && cf_json_text(model, "unk_token"))
        cf_buffer_printf(&text, " unk_token=%s fuse_unk=%d", cf_json_text(model, "unk_token"),
                         cf_setting_flag(model, "fuse_unk", false));
    return cf_buffer_text(&text);
}

cf_essence cf_essence_of(cf_scope *scope, const cJSON *settings)
{
    draft d = {scope, {.scope = scope}, {.scope = scope}, {.scope = scope}};
    const cJSON *const model = cf_json_get(settings, "model");
    size_t count;
    const cJSON **const steps = cf_settings_steps(scope, settings, CF_PRE_TOKENIZERS, &count);

    put_normalizers(&d, settings);
    for (size_t i = 0; i < count; i++)
        put_pre_tokenizer(&d, steps[i]);

    const bool spells_bytes = count > 0 && cf_json_says(steps[count - 1], "type", "ByteLevel");
    const bool falls_back = !spells_bytes && cf_setting_flag(model, "byte_fallback", false);
    return (cf_essence){.normalizer = cf_buffer_text(&d.normalizer),
                        .prefix = cf_buffer_text(&d.prefix),
                        .words = cf_buffer_text(&d.words),
                        .model = model_text(scope, model, spells_bytes || falls_back),
                        .falls_back = falls_back,
                        .ignores_merges = cf_setting_flag(model, "ignore_merges", false)};
}
