#include "sources/gguf/meaning.h"

#include "base/text.h"
#include "sources/tokenizer/names.h"
#include "sources/tokenizer/translate.h"

/* The ids that llama.cpp takes where a file names none. */
enum { PIECES_UNKNOWN = 0, PIECES_BOS = 1, PIECES_EOS = 2, BYTES_BOS_AND_EOS = 11 };

typedef struct {
    cf_scope *scope;
    const gguf_file *file;
    const cf_span *tokens;
    size_t count;
    uint32_t *named; /* the few ids whose names llama.cpp knows, in order */
    size_t named_count;
    const char *model, *pre;
    bool is_sentencepiece;
} reading;

static reading reading_of(cf_scope *scope, const gguf_file *file)
{
    reading r = {.scope = scope,
                 .file = file,
                 .model = gguf_text(scope, file, "tokenizer.ggml.model"),
                 .pre = gguf_text(scope, file, "tokenizer.ggml.pre")};

    r.tokens = gguf_texts(scope, file, "tokenizer.ggml.tokens", &r.count);
    for (uint32_t id = 0; id < r.count; id++)
        if (cf_use_of_name(r.tokens[id]) != CF_UNKNOWN_NAME)
            *CF_PUSH(scope, r.named, r.named_count) = id;
    r.is_sentencepiece = r.model && strcmp(r.model, "llama") == 0;
    return r;
}

/* An id that has no token counts as absent. */
static uint32_t token_of(const reading *r, const char *role, uint32_t fallback)
{
    const uint32_t id =
        gguf_uint(r->file, cf_sprintf(r->scope, "tokenizer.ggml.%s_token_id", role), CF_NO_TOKEN);

    if (id < r->count || r->count == 0)
        return id;
    return fallback < r->count ? fallback : CF_NO_TOKEN;
}

static uint32_t eos_of(const reading *r)
{
    return token_of(r, "eos", r->is_sentencepiece ? PIECES_EOS : BYTES_BOS_AND_EOS);
}

static cf_frame frame_of(const reading *r)
{
    const bool usually = r->is_sentencepiece || (r->pre && cf_family_adds_bos(r->pre));
    const uint32_t bos = token_of(r, "bos", r->is_sentencepiece ? PIECES_BOS : BYTES_BOS_AND_EOS);

    return cf_frame_between(gguf_uint(r->file, "tokenizer.ggml.add_bos_token", usually) ? bos : CF_NO_TOKEN,
                            gguf_uint(r->file, "tokenizer.ggml.add_eos_token", false) ? eos_of(r)
                                                                                      : CF_NO_TOKEN);
}

/* The name must be one that cf_use_of_name knows. */
static uint32_t id_named(const reading *r, const char *name)
{
    for (size_t i = 0; i < r->named_count; i++)
        if (cf_span_equal(r->tokens[r->named[i]], cf_span_of(name)))
            return r->named[i];
    return CF_NO_TOKEN;
}

static bool has_token(const reading *r, const char *name)
{
    return id_named(r, name) != CF_NO_TOKEN;
}

/* In OpenAI's harmony format and its like, <|end|> closes only a part of the reply. */
static uint32_t false_end(const reading *r)
{
    const bool is_harmony = (has_token(r, "<|call|>") || has_token(r, "<|calls|>")) &&
                            (has_token(r, "<|return|>") || has_token(r, "<|flush|>"));

    return is_harmony ? id_named(r, "<|end|>") : CF_NO_TOKEN;
}

/* In Gemma 4, </s> is HTML. */
static uint32_t false_eos(const reading *r)
{
    return has_token(r, "<|tool_response>") ? id_named(r, "</s>") : CF_NO_TOKEN;
}

/* The token that a key gives this role to; CF_NO_TOKEN leaves that to the names. */
static uint32_t stated_for(const reading *r, cf_name_use use)
{
    static const char *const keys[][2] = {
        [CF_FILL_PREFIX] = {"fim_pre", "prefix"}, [CF_FILL_SUFFIX] = {"fim_suf", "suffix"},
        [CF_FILL_MIDDLE] = {"fim_mid", "middle"}, [CF_FILL_PAD] = {"fim_pad"},
        [CF_FILL_REPOSITORY] = {"fim_rep"},       [CF_FILL_FILE] = {"fim_sep"},
    };
    uint32_t id = CF_NO_TOKEN;

    for (size_t i = 0; use < CF_COUNT(keys) && i < 2 && keys[use][i]; i++)
        id = token_of(r, keys[use][i], id);
    return id;
}

static cf_name_use use_of(const reading *r, uint32_t id)
{
    const cf_name_use use = cf_use_of_name(r->tokens[id]);
    return use != CF_UNKNOWN_NAME && stated_for(r, use) == CF_NO_TOKEN ? use : CF_UNKNOWN_NAME;
}

static const int32_t *types_of(const reading *r)
{
    int32_t *const stated = gguf_words(r->scope, r->file, "tokenizer.ggml.token_type", false, r->count);
    int32_t *const types = stated ? stated : CF_NEW(r->scope, int32_t, r->count);
    const uint32_t plain = false_eos(r);

    for (size_t i = 0; i < r->named_count; i++) {
        const uint32_t id = r->named[i];

        if (id == plain)
            types[id] = GGUF_NORMAL;
        else if (use_of(r, id) != CF_UNKNOWN_NAME)
            types[id] = use_of(r, id) == CF_MARKUP ? GGUF_USER_DEFINED : GGUF_CONTROL;
    }
    return types;
}

static const float *scores_of(const reading *r)
{
    static const char key[] = "tokenizer.ggml.scores";
    const gguf_value *const value = gguf_find(r->file, key);

    if (!value || value->type != GGUF_I32)
        return gguf_words(r->scope, r->file, key, true, r->count);

    const int32_t *const whole = gguf_words(r->scope, r->file, key, false, r->count);
    float *const scores = CF_NEW(r->scope, float, r->count);
    for (size_t id = 0; id < r->count; id++)
        scores[id] = (float)whole[id];
    return scores;
}

/* GGUF has no flags for added tokens, so llama.cpp goes by the model's name. */
static void strip_as_phi3(const reading *r, cf_vocabulary *vocabulary)
{
    const char *const name = gguf_text(r->scope, r->file, "general.name");

    if (!name || !(strcasestr(name, "phi-3") || strcasestr(name, "phi3")))
        return;
    for (size_t i = 0; i < vocabulary->added_count; i++) {
        const cf_span text = vocabulary->added[i].token.text;

        vocabulary->added[i].rstrip = !cf_span_equal(text, cf_span_of("<unk>")) &&
                                      !cf_span_equal(text, cf_span_of("<s>")) &&
                                      !cf_span_equal(text, cf_span_of("<|endoftext|>"));
    }
}

/* Keys that change how llama.cpp runs a byte-level tokenizer, and that no converter of such a model writes.
 */
static bool has_rare_keys(const reading *r)
{
    const char *const scheme = gguf_text(r->scope, r->file, "tokenizer.ggml.metaspace.prepend_scheme");
    return !r->is_sentencepiece && scheme && strcmp(scheme, "never") != 0;
}

cf_vocabulary *gguf_vocabulary(cf_scope *scope, const gguf_file *file)
{
    const reading r = reading_of(scope, file);

    if (r.count == 0)
        return NULL;

    cf_gguf_vocabulary keys = {
        .model = r.model,
        .pre = r.pre,
        .tokens = r.tokens,
        .token_count = r.count,
        .scores = scores_of(&r),
        .types = types_of(&r),
        .unknown = token_of(&r, "unknown", PIECES_UNKNOWN),
        .frame = frame_of(&r),
        .add_space_prefix = gguf_uint(file, "tokenizer.ggml.add_space_prefix", true),
    };
    keys.merges = gguf_texts(scope, file, "tokenizer.ggml.merges", &keys.merge_count);

    cf_vocabulary *const vocabulary = cf_vocabulary_from_gguf(scope, &keys);
    strip_as_phi3(&r, vocabulary);
    if (has_rare_keys(&r))
        vocabulary->unsupported = "tokenizer.ggml.metaspace.prepend_scheme is not supported";
    return vocabulary;
}

const char *gguf_family_name(cf_scope *scope, const gguf_file *file)
{
    const reading r = reading_of(scope, file);

    if (r.is_sentencepiece)
        return "default";
    if (!r.model || strcmp(r.model, "gpt2") != 0 || has_rare_keys(&r))
        return "unknown";
    return r.pre ? r.pre : "default";
}

static void add_stops(const reading *r, cf_roles *roles)
{
    const uint32_t end = false_end(r);
    const uint32_t plain = false_eos(r);
    cf_roles all = {0};

    cf_add_stop(r->scope, &all, token_of(r, "eos", CF_NO_TOKEN), CF_STATED_STOP);
    cf_add_stop(r->scope, &all, token_of(r, "eot", CF_NO_TOKEN), CF_STATED_STOP);
    cf_add_stop(r->scope, &all, token_of(r, "eom", CF_NO_TOKEN), CF_STATED_STOP);
    cf_add_stop(r->scope, &all, eos_of(r), CF_IMPLIED_STOP);
    /* Ends of turn come first, since Q42T has room for only a few. */
    for (cf_name_use use = CF_ENDS_TURN; use >= CF_FILL_PAD; use--) {
        cf_add_stop(r->scope, &all, stated_for(r, use), CF_IMPLIED_STOP);
        for (size_t i = 0; i < r->named_count; i++)
            if (use_of(r, r->named[i]) == use)
                cf_add_stop(r->scope, &all, r->named[i], CF_IMPLIED_STOP);
    }
    for (size_t i = 0; i < all.stop_count; i++)
        if (all.stops[i].id != end && all.stops[i].id != plain)
            cf_add_stop(r->scope, roles, all.stops[i].id, all.stops[i].kind);
}

cf_roles gguf_roles(cf_scope *scope, const gguf_file *file)
{
    const reading r = reading_of(scope, file);
    cf_roles roles = {.pad = token_of(&r, "padding", CF_NO_TOKEN), .frame = frame_of(&r)};

    roles.bos = roles.config_bos = roles.frame.before ? roles.frame.ids[0] : token_of(&r, "bos", CF_NO_TOKEN);
    add_stops(&r, &roles);
    return roles;
}
