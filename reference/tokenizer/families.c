#include "reference/tokenizer/families.h"

#include "base/text.h"
#include "reference/tokenizer/characters.h"
#include "reference/tokenizer/settings.h"

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define PLAIN_WORDS(digits) CONTRACTION "|" LEAD "\\p{L}+|" digits "|" SYMBOLS "[\\r\\n]*|" SPACES
#define CASED_WORDS(suffix, digits)                                                                          \
    LEAD UPPER "*" LOWER "+" suffix "|" LEAD UPPER "+" LOWER "*" suffix "|" digits "|" SYMBOLS               \
               "[\\r\\n/]*|" SPACES

typedef struct {
    const char *names; /* the first is the one that we write */
    const char *patterns[3];
    bool splits_digits, splits_as_gpt2, ignores_merges;
} family;

static const family families[] = {
    {"gpt-2 phi-2 mpt olmo jais roberta-bpe default", .splits_as_gpt2 = true},
    {"smollm starcoder refact command-r codeshell exaone minerva-7b", .splits_digits = true,
     .splits_as_gpt2 = true},
    {"llama-bpe llama3 llama-v3 falcon3 lfm2", {PLAIN_WORDS("\\p{N}{1,3}")}, .ignores_merges = true},
    {"dbrx smaug-bpe chatglm-bpe", .patterns = {PLAIN_WORDS("\\p{N}{1,3}")}},
    {"qwen2 deepseek-r1-qwen stablelm2 hunyuan", .patterns = {PLAIN_WORDS("\\p{N}")}},
    {"qwen35", .patterns = {CONTRACTION
                            "|" LEAD "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" SPACES}},
    {"tekken", {CASED_WORDS("", "\\p{N}")}, .ignores_merges = true},
    {"gpt-4o llama4", {CASED_WORDS(CONTRACTION "?", "\\p{N}{1,3}")}, .ignores_merges = true},
    {"deepseek-v3", .patterns = {"\\p{N}{1,3}", "[一-龥぀-ゟ゠-ヿ]+",
                                 "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|"
                                 "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|"
                                 "\\s*[\r\n]+|\\s+(?!\\S)|\\s+"}},
};

static cJSON *put_step(cJSON *parent, const char *key, const char *type)
{
    cJSON *const step = cf_json_put_object(parent, key);

    cf_json_put_text(step, "type", type);
    return step;
}

static void put_byte_level(cJSON *parent, const char *key, bool splits)
{
    cJSON *const step = put_step(parent, key, "ByteLevel");

    cf_json_put_bool(step, "add_prefix_space", false);
    cf_json_put_bool(step, "trim_offsets", false);
    cf_json_put_bool(step, "use_regex", splits);
}

static void put_replace(cJSON *steps, const char *old, const char *new)
{
    cJSON *const step = put_step(steps, NULL, "Replace");

    cf_json_put_text(cf_json_put_object(step, "pattern"), "String", old);
    cf_json_put_text(step, "content", new);
}

static cJSON *new_settings(cf_scope *scope, bool falls_back, bool ignores_merges)
{
    cJSON *const settings = cf_json_new_object(scope);

    cf_json_put_text(settings, "version", "1.0");
    cJSON *const model = put_step(settings, "model", "BPE");
    cf_json_put_bool(model, "byte_fallback", falls_back);
    cf_json_put_bool(model, "fuse_unk", falls_back);
    cf_json_put_bool(model, "ignore_merges", ignores_merges);
    return settings;
}

static cJSON *settings_of(cf_scope *scope, const family *f)
{
    cJSON *const settings = new_settings(scope, false, f->ignores_merges);
    cJSON *const steps = cf_json_put_array(put_step(settings, "pre_tokenizer", "Sequence"), "pretokenizers");

    if (f->splits_digits)
        cf_json_put_bool(put_step(steps, NULL, "Digits"), "individual_digits", true);
    for (size_t i = 0; i < CF_COUNT(f->patterns) && f->patterns[i]; i++) {
        cJSON *const split = put_step(steps, NULL, "Split");

        cf_json_put_text(cf_json_put_object(split, "pattern"), "Regex", f->patterns[i]);
        cf_json_put_text(split, "behavior", "Isolated");
        cf_json_put_bool(split, "invert", false);
    }
    put_byte_level(steps, NULL, f->splits_as_gpt2);
    put_byte_level(settings, "decoder", true);
    return settings;
}

cJSON *cf_byte_level_settings(cf_scope *scope, const char *pre)
{
    const char *const word = cf_sprintf(scope, " %s ", *pre ? pre : "default");

    for (size_t i = 0; i < CF_COUNT(families); i++)
        if (strstr(cf_sprintf(scope, " %s ", families[i].names), word))
            return settings_of(scope, &families[i]);
    return NULL;
}

cJSON *cf_byte_fallback_settings(cf_scope *scope, bool has_metaspace, bool adds_space_prefix)
{
    cJSON *const settings = new_settings(scope, true, false);
    cJSON *const normalizers = cf_json_put_array(put_step(settings, "normalizer", "Sequence"), "normalizers");
    cJSON *const decoders = cf_json_put_array(put_step(settings, "decoder", "Sequence"), "decoders");

    if (adds_space_prefix)
        cf_json_put_text(put_step(normalizers, NULL, "Prepend"), "prepend",
                         has_metaspace ? CF_METASPACE : " ");
    if (has_metaspace) {
        put_replace(normalizers, " ", CF_METASPACE);
        put_replace(decoders, CF_METASPACE, " ");
    }
    put_step(decoders, NULL, "ByteFallback");
    put_step(decoders, NULL, "Fuse");
    if (adds_space_prefix) {
        cJSON *const strip = put_step(decoders, NULL, "Strip");

        cf_json_put_text(strip, "content", " ");
        cf_json_put_uint(strip, "start", 1);
        cf_json_put_uint(strip, "stop", 0);
    }
    return settings;
}

/* Without what only moves offsets, and with the default that older files leave out. */
static cJSON *essence_of(cf_scope *scope, const cJSON *step)
{
    cJSON *const copy = cf_json_copy(scope, step);

    cf_json_put_bool(copy, "trim_offsets", false);
    cf_json_put_bool(copy, "use_regex", cf_setting_flag(step, "use_regex", true));
    return copy;
}

bool cf_same_pre_tokenizer(cf_scope *scope, const cJSON *a, const cJSON *b)
{
    size_t count, other_count;
    const cJSON **const steps = cf_settings_steps(scope, a, CF_PRE_TOKENIZERS, &count);
    const cJSON **const other_steps = cf_settings_steps(scope, b, CF_PRE_TOKENIZERS, &other_count);
    bool is_same =
        count == other_count && cf_setting_flag(cf_json_get(a, "model"), "ignore_merges", false) ==
                                    cf_setting_flag(cf_json_get(b, "model"), "ignore_merges", false);

    for (size_t i = 0; i < count && is_same; i++)
        is_same = cJSON_Compare(essence_of(scope, steps[i]), essence_of(scope, other_steps[i]), true);
    return is_same;
}

const char *cf_family_name(cf_scope *scope, const cJSON *settings)
{
    if (cf_setting_flag(cf_json_get(settings, "model"), "byte_fallback", false))
        return "default";
    for (size_t i = 0; i < CF_COUNT(families); i++)
        if (cf_same_pre_tokenizer(scope, settings, settings_of(scope, &families[i])))
            return cf_split(scope, families[i].names, " ", &(size_t){0})[0];
    return NULL;
}
