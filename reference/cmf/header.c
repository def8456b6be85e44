/* §2 and §6.1: the JSON header. The spec shows an example and no schema, so C21 says which keys are
 * required. Keys that are not listed here are passed over (§1.1), and null means absent (C25). */
#include "base/limits.h"
#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"

/* C21: the seven sizes that every header has. Masks and skills cannot be laid out without them. */
static void read_sizes(const cf_parser *p, cmf_file *file)
{
    cmf_sizes *const sizes = &file->sizes;
    const struct {
        const char *key;
        uint64_t *size;
    } required[] = {{"hidden_size", &sizes->hidden},    {"intermediate_size", &sizes->intermediate},
                    {"num_layers", &sizes->layers},     {"num_attention_heads", &sizes->heads},
                    {"num_kv_heads", &sizes->kv_heads}, {"head_dim", &sizes->head_dim},
                    {"vocab_size", &sizes->vocab}};

    file->has_sizes = true;
    for (size_t i = 0; i < CF_COUNT(required); i++)
        file->has_sizes &=
            CF_CHECK(p->report, CMF_HEADER_ARCH, cmf_in(file, CMF_HEADER, required[i].key),
                     cf_json_as_uint(cf_json_get(file->arch, required[i].key), required[i].size),
                     "arch.%s is absent, or is not a whole number", required[i].key);
    sizes->loops = cf_max(1, cf_json_uint(file->arch, "num_loops", 1));
    sizes->experts = cf_json_uint(cf_json_get(file->arch, "moe"), "num_experts", 0);
}

/* §2, C24: one known tag for each layer. */
static void check_layer_types(const cf_parser *p, const cmf_file *file)
{
    static const char *const known[] = {
        "FullAttention", "LinearAttention", "SlidingAttention", "ShortConv", "Kda", "BoundedAttention", NULL};
    const cJSON *const types = cf_json_get(file->arch, "layer_types");
    uint64_t count = 0;

    if (!cJSON_IsArray(types) || !file->has_sizes)
        return;
    CF_EACH_JSON (type, types) {
        CF_CHECK(p->report, CMF_HEADER_LAYER_TYPES, cmf_in(file, CMF_HEADER, "layer_types"),
                 cmf_is_one_of(cJSON_GetStringValue(type), known),
                 "layer %" PRIu64 " has the type %.80s, which is unknown or newer than this spec", count,
                 cJSON_IsString(type) ? type->valuestring : "(no string)");
        count++;
    }
    CF_REQUIRE(p->report, CMF_HEADER_LAYER_TYPES, cmf_in(file, CMF_HEADER, "the length of layer_types"),
               count, CF_EQUAL_TO, file->sizes.layers);
}

/* §2, §2.1 and §2.2: the `arch` object and the blocks inside it. */
static void check_arch(const cf_parser *p, cmf_file *file)
{
    static const char *const styles[] = {"qwen", "gemma", NULL};
    const cJSON *const style = cf_json_get(file->arch, "norm_style");
    const cf_place style_at = cmf_in(file, CMF_HEADER, "norm_style");

    read_sizes(p, file);
    check_layer_types(p, file);
    /* §2, C22: whether a norm multiplies by w or by 1 + w. A wrong guess spoils every layer, silently. */
    if (CF_CHECK(p->report, CMF_HEADER_NORM_STYLE_ABSENT, style_at, style,
                 "arch has no norm_style, so qwen is assumed"))
        CF_CHECK(p->report, CMF_HEADER_NORM_STYLE, style_at,
                 cmf_is_one_of(cJSON_GetStringValue(style), styles),
                 "norm_style is %.80s, but must be \"qwen\" or \"gemma\"", cf_json_print(p->scope, style));
    /* §12 names one pipeline. Others are known by the recipe in their provenance. */
    file->is_pipeline =
        cmf_is_one_of(cf_json_text(file->arch, "arch_name"), (const char *[]){CMF_LUMINA_PIPELINE, NULL}) ||
        (cf_json_text(cf_json_get(file->header, "provenance"), "pipeline") &&
         cf_json_get(cf_json_get(file->header, "provenance"), "components"));
}

/* §2: the header's top level. Its format and version repeat the envelope's, and should agree with them. */
static void check_root(const cf_parser *p, const cmf_file *file)
{
    static const char *const quant_types[] = {"Q8_ROW", "Q4_BLOCK", "Q8_2F", "VBIT",
                                              "BF16",   "F16",      "F32",   NULL};
    const char *const format = cf_json_text(file->header, "format");
    const char *const quant_type = cf_json_text(file->header, "quant_type");
    const char *const repeated = cf_json_repeated_key(p->scope, file->header);

    CF_CHECK(p->report, CMF_HEADER_REPEATED_KEY, cmf_in(file, CMF_HEADER, "header"), !repeated,
             "the key \"%.80s\" is in one object twice", repeated);
    CF_CHECK(p->report, CMF_HEADER_IDENTITY, cmf_in(file, CMF_HEADER, "format"),
             !format || strcmp(format, "cmf") == 0, "format is \"%.80s\", but should be \"cmf\"", format);
    CF_REQUIRE(p->report, CMF_HEADER_IDENTITY, cmf_in(file, CMF_HEADER, "the header's version"),
               cf_json_uint(file->header, "version", CMF_VERSION), CF_EQUAL_TO, CMF_VERSION);
    /* C23: this is only a label, since each tensor has its own dtype; yet upstream refuses one that it
     * lacks. */
    CF_CHECK(p->report, CMF_HEADER_QUANT_TYPE, cmf_in(file, CMF_HEADER, "quant_type"),
             !quant_type || cmf_is_one_of(quant_type, quant_types),
             "upstream's reader does not know quant_type \"%.80s\"", quant_type);
}

/* §2, C25: the whole section is one JSON object, in UTF-8. NULL if it is not. */
static const cJSON *parse_header(const cf_parser *p, const cmf_file *file)
{
    const cf_span text = file->contents[CMF_HEADER];
    cf_json_fault fault = {0, "it is not an object"};

    cf_limit(text.size, CF_MAX_JSON_BYTES, "bytes of JSON header");

    const cJSON *const header = cf_json_parse(p->scope, text, &fault);
    const cf_place at = cf_at(file->sections[CMF_HEADER].offset + fault.offset, "header");

    if (cf_json_get(header, "genome")) /* whose hash tells 1 from 1.0 */
        return cf_json_parse_keeping_digits(p->scope, text, &fault);
    if (cJSON_IsObject(header))
        return header;
    /* The first is beyond the laxest JSON parser, so only that one is held against other readers. */
    if (CF_CHECK(p->report, CMF_HEADER_PRESENT, at,
                 fault.offset < text.size && memchr(text.data, '{', text.size),
                 "the header holds no whole JSON object: %s", fault.reason))
        CF_RAISE(p->report, CMF_HEADER_JSON, at, "the header is not a JSON object: %s", fault.reason);
    return NULL;
}

void cmf_read_header(cf_parser *p, cmf_file *file)
{
    /* A section that is out of bounds has been reported already. */
    if (file->contents[CMF_HEADER].size != file->sections[CMF_HEADER].size ||
        !(file->header = parse_header(p, file)))
        return;
    check_root(p, file);
    cmf_check_header_keys(p, file);
    file->arch = cf_json_get(file->header, "arch");
    if (CF_CHECK(p->report, CMF_HEADER_ARCH, cmf_in(file, CMF_HEADER, "arch"), cJSON_IsObject(file->arch),
                 "the header has no arch object"))
        check_arch(p, file);
}
