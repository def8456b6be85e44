#include "sources/tokenizer/families.h"

#include "base/json_literal.h"
#include "base/text.h"
#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/essence.h"
#include "sources/tokenizer/words.h"

#define DIGIT "\\p{N}"
#define TRIPLE "\\p{N}{1,3}"
#define ASCII_TRIPLE "[0-9][0-9][0-9]"
/* To llama.cpp, a letter beyond ASCII has both cases. */
#define ASCII_CASED(suffix, digits)                                                                          \
    CF_CASED_WORDS("(?:(?![a-z])[\\p{L}\\p{M}])", "(?:(?![A-Z])[\\p{L}\\p{M}])", suffix, digits)
#define CLAUSES " ?[^(\\s|.,!?…。，、।۔،)]+"
#define CODER_WORDS "[\r\n]", "\\s?\\p{L}+", "\\s?\\p{P}+"
#define CODER_SCRIPTS "[一-龥ࠀ-一가-퟿]"

typedef struct {
    const char *names; /* the first is the one that we write */
    const char *patterns[5];
    bool splits_as_gpt2; /* after the patterns */
    bool ignores_merges, adds_bos;
} family;

/* As llama.cpp runs them. Its other names are refused. */
static const family families[] = {
    {"gpt-2 phi-2 mpt olmo jais roberta-bpe jina-es jina-de jina-v1-en gigachat a.x-4.0 mellum exaone4 "
     "trillion granite-docling",
     .splits_as_gpt2 = true},
    {"smollm starcoder refact command-r codeshell exaone minerva-7b mellum2",
     {DIGIT},
     .splits_as_gpt2 = true},
    {"llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2",
     {CF_PLAIN_WORDS(TRIPLE)},
     .ignores_merges = true,
     .adds_bos = true},
    {"dbrx smaug-bpe chatglm-bpe", .patterns = {CF_PLAIN_WORDS(TRIPLE)}},
    {"glm4 glm5", {CF_PLAIN_WORDS(TRIPLE)}, .ignores_merges = true},
    {"qwen2 deepseek-r1-qwen stablelm2 hunyuan kormo f2llmv2 domyn-edge megrez solar-open grok-2 bailingmoe "
     "bailingmoe2 llada-moe",
     .patterns = {CF_PLAIN_WORDS(DIGIT)}},
    {"qwen35", .patterns = {CF_MARKED_WORDS}},
    {"laguna", .patterns = {"[^\\n]+|[\\n]+", CF_PLAIN_WORDS(DIGIT)}},
    {"minicpm5", {TRIPLE, CF_PLAIN_WORDS("\\p{N}+")}, .ignores_merges = true},
    {"seed-coder", .patterns = {CF_CONTRACTION "|" CF_WORD_LEAD
                                               "\\p{L}+|\\p{N}| ?[^\\s\\p{L}\\p{N}\\r\\n]+|" CF_SPACE_RUN}},
    {"tekken pixtral", {ASCII_CASED("", DIGIT)}, .ignores_merges = true, .adds_bos = true},
    {"gpt-4o llama4 kanana2 talkie minimax-m2", .patterns = {ASCII_CASED(CF_CONTRACTION "?", TRIPLE)}},
    {"deepseek-v3 hunyuan-dense joyai-llm hy_v4",
     .patterns = {TRIPLE, "[一-龥぀-ゟ゠-ヿ]+",
                  "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|"
                  "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|"
                  "\\s*[\r\n]+|\\s+(?!\\S)|\\s+"}},
    {"deepseek-coder", .patterns = {CODER_WORDS, ("(?:(?!\\s)" CODER_SCRIPTS ")+"), DIGIT}},
    {"falcon", .patterns = {"[\\p{P}$+<=>^~|`]+", CF_GPT2_WORDS, ASCII_TRIPLE}},
    {"bloom poro-chat gpt3-finnish", .patterns = {CLAUSES}},
    {"viking", .patterns = {CLAUSES, DIGIT}},
    {"default", .patterns = {"[\\p{P}$+<=>^~|]+", CF_GPT2_WORDS, "\\p{N}+", ASCII_TRIPLE}},
};

/* What the makers' own tokenizer.json says, where that is something else. */
static const family published[] = {
    {"tekken", {CF_UNICODE_CASED("", DIGIT)}, .ignores_merges = true},
    {"gpt-4o", {CF_UNICODE_CASED(CF_CONTRACTION "?", TRIPLE)}, .ignores_merges = true},
    {"deepseek-coder", .patterns = {CODER_WORDS, (CODER_SCRIPTS "+"), DIGIT}},
};

static cJSON *put_step(cJSON *parent, const char *key, const char *type)
{
    cJSON *const step = cf_json_put_object(parent, key);

    cf_json_put_text(step, "type", type);
    return step;
}

#define BYTE_LEVEL "'type':'ByteLevel','add_prefix_space':false,'trim_offsets':false"

/* Adds a step to a list, and gives it. */
static cJSON *add_step(cf_scope *scope, cJSON *steps, const char *members)
{
    return cf_json_put_literal(scope, cf_json_put_object(steps, NULL), members);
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

    for (size_t i = 0; i < CF_COUNT(f->patterns) && f->patterns[i]; i++) {
        cJSON *const split = put_step(steps, NULL, "Split");

        cf_json_put_text(cf_json_put_object(split, "pattern"), "Regex", f->patterns[i]);
        cf_json_put_literal(scope, split, "'behavior':'Isolated','invert':false");
    }
    cf_json_put_bool(add_step(scope, steps, BYTE_LEVEL), "use_regex", f->splits_as_gpt2);
    cf_json_put_literal(scope, settings, "'decoder':{" BYTE_LEVEL ",'use_regex':true}");
    return settings;
}

static const family *family_named(const char *pre)
{
    for (size_t i = 0; i < CF_COUNT(families); i++)
        if (cf_has_word(families[i].names, *pre ? pre : "default"))
            return &families[i];
    return NULL;
}

static const family *as_read(const family *f, cf_family_reading reading)
{
    for (size_t i = 0; i < CF_COUNT(published) && reading == CF_AS_PUBLISHED; i++)
        if (family_named(published[i].names) == f)
            return &published[i];
    return f;
}

cJSON *cf_byte_level_settings(cf_scope *scope, const char *pre, cf_family_reading reading)
{
    const family *const f = family_named(pre);
    return f ? settings_of(scope, as_read(f, reading)) : NULL;
}

bool cf_family_adds_bos(const char *pre)
{
    const family *const f = family_named(pre);
    return f && f->adds_bos;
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
        add_step(scope, normalizers,
                 "'type':'Replace','pattern':{'String':' '},'content':'" CF_METASPACE "'");
        add_step(scope, decoders, "'type':'Replace','pattern':{'String':'" CF_METASPACE "'},'content':' '");
    }
    put_step(decoders, NULL, "ByteFallback");
    put_step(decoders, NULL, "Fuse");
    if (adds_space_prefix)
        add_step(scope, decoders, "'type':'Strip','content':' ','start':1,'stop':0");
    return settings;
}

static bool cuts_as(cf_scope *scope, const char *words, const family *f)
{
    return strcmp(words, cf_essence_of(scope, settings_of(scope, f)).words) == 0 ||
           strcmp(words, cf_essence_of(scope, settings_of(scope, as_read(f, CF_AS_PUBLISHED))).words) == 0;
}

const char *cf_family_name(cf_scope *scope, const cJSON *settings)
{
    const cf_essence essence = cf_essence_of(scope, settings);
    const family *best = NULL;

    if (essence.falls_back)
        return "default";
    for (const family *f = families; f < families + CF_COUNT(families); f++)
        if (cuts_as(scope, essence.words, f) && (!best || (best->ignores_merges != essence.ignores_merges &&
                                                           f->ignores_merges == essence.ignores_merges)))
            best = f;
    return best ? cf_split(scope, best->names, " ", &(size_t){0})[0] : NULL;
}

bool cf_same_family(cf_scope *scope, const cJSON *a, const cJSON *b)
{
    const char *const first = cf_essence_of(scope, a).words;
    const char *const second = cf_essence_of(scope, b).words;

    for (size_t i = 0; i < CF_COUNT(families); i++)
        if (cuts_as(scope, first, &families[i]) && cuts_as(scope, second, &families[i]))
            return true;
    return false;
}
