/* How keys are spelled, and the spec's "Standardized key-value pairs". */
#include "base/text.h"
#include "reference/gguf/parse.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

static cf_place place_of(const gguf_parser *s, const char *key)
{
    return gguf_place_of(s->p->container, gguf_find(s->file, key), key);
}

/* "Required", G5: a uint32 that is a multiple of 8, wherever it stands among the pairs, or else 32. */
bool gguf_read_alignment(const gguf_parser *s)
{
    static const char key[] = "general.alignment";
    cf_report *const r = s->p->report;
    const gguf_value *const value = gguf_find_one(s->file, key, GGUF_U32);
    const uint32_t alignment = value ? (uint32_t)gguf_load(s->file, value->items) : GGUF_DEFAULT_ALIGNMENT;
    const cf_place place = place_of(s, key);

    if (!CF_CHECK(r, GGUF_ALIGNMENT_TYPE, place, value || !gguf_find(s->file, key), "%s is not a uint32",
                  key) ||
        !CF_CHECK(r, GGUF_ALIGNMENT_POSITIVE, place, alignment > 0, "%s is 0", key) || alignment == 0)
        return false;
    if (CF_REQUIRE(r, GGUF_ALIGNMENT_MULTIPLE, place, alignment, CF_MULTIPLE_OF, 8))
        CF_CHECK(r, GGUF_ALIGNMENT_POWER_OF_TWO, place, (alignment & (alignment - 1)) == 0,
                 "%s is %" PRIu32 ", which is valid, but llama.cpp loads only a power of two", key,
                 alignment);
    s->file->alignment = alignment;
    return true;
}

/* "Required", G11, G12. NULL if the file has none. */
static const char *read_architecture(const gguf_parser *s)
{
    static const char key[] = "general.architecture";
    cf_report *const r = s->p->report;
    const cf_span bytes = gguf_string(s->file, key);
    const bool is_there = gguf_find_one(s->file, key, GGUF_STRING) != NULL;
    const bool needs_none =
        s->file->shard_no > 1 || cf_span_equal(gguf_string(s->file, "general.type"), cf_span_of("imatrix"));

    CF_CHECK(r, GGUF_ARCHITECTURE_PRESENT, place_of(s, key), is_there || needs_none, "%s is %s", key,
             gguf_find(s->file, key) ? "not a string" : "missing");
    if (!is_there)
        return NULL;

    const char *const name =
        cf_text_from_bytes(s->p->scope, cf_slice(bytes, 0, cf_min(bytes.size, GGUF_MAX_KEY)));
    if (CF_CHECK(r, GGUF_ARCHITECTURE_NAME, place_of(s, key),
                 *name && !name[strspn(name, LETTERS_AND_DIGITS "-_")],
                 "the architecture \"%.200s\" is not made of lower-case letters and digits", name))
        CF_CHECK(
            r, GGUF_ARCHITECTURE_PUNCTUATION, place_of(s, key), !strpbrk(name, "-_"),
            "the architecture %.200s has a - or _, as many of llama.cpp's do, but the spec allows neither",
            name);
    return name;
}

/* gguf_metadata_kv_t: segments in lower_snake_case, joined by dots. The first may be the architecture,
 * however that is spelled (G11). */
static bool is_well_formed(const char *key, const char *architecture)
{
    const char *rest = architecture && *architecture ? cf_after_prefix(key, architecture) : NULL;

    for (rest = rest && *rest == '.' ? rest + 1 : key;; rest++) {
        const size_t length = strspn(rest, LETTERS_AND_DIGITS "_");

        rest += length;
        if (length == 0 || *rest != '.')
            return length > 0 && *rest == '\0';
    }
}

#define SIZES "context_length embedding_length block_count "
#define HEADS "attention.head_count attention.layer_norm_epsilon "

/* "Models", G12. */
static void check_required_keys(const gguf_parser *s, const char *architecture)
{
    static const char *const lists[][2] = {
        {"llama", SIZES "feed_forward_length rope.dimension_count attention.head_count "
                        "attention.layer_norm_rms_epsilon"},
        {"mpt", SIZES HEADS "attention.alibi_bias_max attention.clip_kqv"},
        {"gptneox", SIZES HEADS "use_parallel_residual rope.dimension_count"},
        {"gptj", SIZES HEADS "rope.dimension_count"},
        {"gpt2", SIZES HEADS},
        {"bloom", SIZES HEADS "feed_forward_length"},
        {"falcon", SIZES HEADS "attention.head_count_kv attention.use_norm"},
        {"mamba", SIZES "ssm.conv_kernel ssm.inner_size ssm.state_size ssm.time_step_rank "
                        "attention.layer_norm_rms_epsilon"},
        {"rwkv", SIZES "architecture_version feed_forward_length"},
        {"whisper", "encoder.context_length encoder.embedding_length encoder.block_count encoder.mels_count "
                    "encoder.attention.head_count decoder.context_length decoder.embedding_length "
                    "decoder.block_count decoder.attention.head_count"},
    };

    for (size_t i = 0; i < CF_COUNT(lists); i++) {
        size_t count = 0;
        char **const suffixes =
            strcmp(lists[i][0], architecture) == 0 ? cf_split(s->p->scope, lists[i][1], " ", &count) : NULL;

        for (size_t k = 0; k < count; k++) {
            const char *const key = cf_sprintf(s->p->scope, "%s.%s", architecture, suffixes[k]);

            CF_CHECK(s->p->report, GGUF_ARCHITECTURE_KEYS, cf_at(CF_NOWHERE, key),
                     gguf_find(s->file, key) != NULL,
                     "%s is missing, and the spec requires it of this architecture", key);
        }
    }
}

/* G12: the spec makes counts uint64, but llama.cpp's loader takes each of these in one type alone. Some
 * counts may also be arrays, with an item for each layer. */
static void check_key_types(const gguf_parser *s, const char *architecture)
{
    static const struct {
        const char *prefix; /* NULL for the architecture */
        gguf_type type;
        const char *suffixes;
    } lists[] = {
        {NULL, GGUF_U32,
         SIZES "feed_forward_length expert_count expert_used_count attention.head_count "
               "attention.head_count_kv attention.key_length attention.value_length rope.dimension_count"},
        {NULL, GGUF_F32, "attention.layer_norm_rms_epsilon rope.freq_base rope.scaling.factor"},
        {"tokenizer.ggml", GGUF_U32, "bos_token_id eos_token_id unknown_token_id padding_token_id"},
        {"tokenizer.ggml", GGUF_BOOL, "add_bos_token add_eos_token"},
        {"tokenizer.ggml", GGUF_STRING, "model pre"},
    };

    for (size_t i = 0; i < CF_COUNT(lists); i++) {
        size_t count;
        char **const suffixes = cf_split(s->p->scope, lists[i].suffixes, " ", &count);

        for (size_t k = 0; k < count; k++) {
            const char *const key = cf_sprintf(s->p->scope, "%s.%s",
                                               lists[i].prefix ? lists[i].prefix : architecture, suffixes[k]);
            const gguf_value *const value = gguf_find(s->file, key);

            if (value && !value->is_array)
                CF_CHECK(
                    s->p->report, GGUF_KEY_TYPE, place_of(s, key), value->type == lists[i].type,
                    "%.200s is of type %s, and llama.cpp will not load the model unless it is of type %s",
                    key, gguf_type_names[value->type], gguf_type_names[lists[i].type]);
        }
    }
}

/* "Tokenizer": a score and a type, if there are any, for each token. */
static void check_token_lists(const gguf_parser *s)
{
    static const char *const keys[] = {"tokenizer.ggml.scores", "tokenizer.ggml.token_type"};
    const gguf_value *const tokens = gguf_find(s->file, "tokenizer.ggml.tokens");

    for (size_t i = 0; tokens && i < CF_COUNT(keys); i++) {
        const gguf_value *const list = gguf_find(s->file, keys[i]);

        if (list)
            CF_CHECK(s->p->report, GGUF_TOKENIZER_LENGTHS, place_of(s, keys[i]),
                     list->is_array && list->count == tokens->count,
                     "%s is not an array with an item for each of the %" PRIu64 " tokens", keys[i],
                     tokens->count);
    }
}

void gguf_check_keys(const gguf_parser *s)
{
    const gguf_file *const file = s->file;
    const char *const architecture = read_architecture(s);

    for (const gguf_value *value = file->values; value < file->values + file->value_count; value++)
        CF_CHECK(s->p->report, GGUF_KEY_FORM, gguf_place_of(s->p->container, value, NULL),
                 is_well_formed(value->key, architecture),
                 "the key \"%.200s\" is not made of lower_snake_case words joined by dots", value->key);
    check_token_lists(s);
    if (architecture && gguf_describes_a_model(file)) {
        check_required_keys(s, architecture);
        check_key_types(s, architecture);
    }
}

/* "Required", G12. A set's first shard states it for all. */
void gguf_check_quantization_version(cf_report *report, const cf_container *model)
{
    static const char key[] = "general.quantization_version";
    bool is_quantised = false;

    for (const cf_tensor *t = model->tensors.items; t < model->tensors.items + model->tensors.count; t++)
        is_quantised |= t->payload.dtype && t->payload.dtype->is_quantised;
    CF_CHECK(report, GGUF_QUANTIZATION_VERSION, cf_at(CF_NOWHERE, key),
             !is_quantised || gguf_find_one(model->gguf, key, GGUF_U32),
             "some tensors are quantised, but there is no uint32 %s", key);
}
