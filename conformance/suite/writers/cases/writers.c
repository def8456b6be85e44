/* Writers: each is handed a source or a model, and what it writes is judged. */
#include "base/random.h"
#include "base/text.h"
#include "conformance/suite/case.h"
#include "conformance/suite/dtypes/probe.h"
#include "conformance/suite/text/golden.h"
#include "conformance/suite/writers/fixture.h"
#include "conformance/suite/writers/output.h"
#include "producer/encode/encode.h"
#include "validator/cmf/skill_base.h"

#include <string.h>

#define TEMPLATE "{% for m in messages %}{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}"

enum { DEAD_BYTES = 256 << 10 };

typedef struct {
    const char *name, *description;
    cf_fixture fixture; /* the source; or what an edit should end with, unless its build says otherwise */
    /* Of a skill file that need not be applied: the base that comes with it, and what that breaks. */
    cf_fixture other;
    cf_expectation expect;
    cf_clause_id broken;

    cf_format format, source; /* of a conversion */
    const cf_dtype *stored, *wanted;

} row;

typedef struct {
    row row;
    const cJSON *tokenizers;
} writer_case;

static const row *row_of(const cf_trial *trial)
{
    return &((const writer_case *)trial->test->data)->row;
}

static cf_fixture completed(const cf_trial *trial, cf_fixture fixture)
{
    const writer_case *const c = trial->test->data;

    fixture.tokenizer =
        cf_golden_tokenizer(trial->scope, c->tokenizers, fixture.is_qwen ? "qwen2" : "llama3");
    fixture.pre_tokenizer = fixture.is_qwen ? "qwen2" : "llama-bpe";
    fixture.chat_template = TEMPLATE;
    return fixture;
}

static cf_span cmf_of(const cf_trial *trial, cf_fixture fixture)
{
    fixture = completed(trial, fixture);
    return cf_fixture_file(trial->scope, trial->ops, &fixture, CF_CMF);
}

static void put_edit(cf_trial *trial, cf_fixture input, cf_fixture result)
{
    const cf_edit_answer answer = {cmf_of(trial, input), cmf_of(trial, result)};

    trial->expected = CF_COPY(trial->scope, &answer);
    cf_trial_put_file(trial, "model.cmf", answer.input);
}

static void put_argument(cf_trial *trial, const char *key, const char *name, cf_span bytes)
{
    cf_json_put_text(trial->request, key, cf_trial_put_file(trial, name, bytes));
}

static cf_fixture base_of(cf_fixture specialist)
{
    return (cf_fixture){.dtype = specialist.dtype};
}

static void build_apply(cf_trial *trial)
{
    const row *const r = row_of(trial);
    const cf_span base = cmf_of(trial, r->expect == CF_EXPECT_ACCEPT ? base_of(r->fixture) : r->other);
    const cf_span keyed = r->expect == CF_EXPECT_REJECT ? cmf_of(trial, base_of(r->fixture)) : base;
    cf_fixture skill = r->fixture;

    skill.base_key = cf_skill_base_key(
        trial->scope, trial->ops, cf_container_load_bytes(trial->scope, trial->ops, keyed, CF_DEPTH_OPEN));
    put_edit(trial, skill, r->fixture);
    put_argument(trial, "base", "base.cmf", base);
}

static void build_export(cf_trial *trial)
{
    const cf_fixture specialist = row_of(trial)->fixture;

    put_edit(trial, specialist, specialist);
    put_argument(trial, "base", "base.cmf", cmf_of(trial, base_of(specialist)));
    cf_json_put_text(trial->request, "skill", CF_FIXTURE_SKILL);
}

static void build_append(cf_trial *trial)
{
    const cf_fixture grown = row_of(trial)->fixture;
    cf_fixture backbone = grown;
    cf_fixture donor = grown;

    backbone.holds_skill = donor.holds_skill = false;
    backbone.tuning = CF_UNTUNED;
    put_edit(trial, backbone, grown);
    put_argument(trial, "donor", "donor.cmf", cmf_of(trial, donor));
    cf_json_put_text(trial->request, "skill", CF_FIXTURE_SKILL);
}

static void build_compact(cf_trial *trial)
{
    cf_fixture loose = row_of(trial)->fixture;

    loose.dead_bytes = DEAD_BYTES;
    put_edit(trial, loose, row_of(trial)->fixture);
}

static void build_split(cf_trial *trial)
{
    put_edit(trial, row_of(trial)->fixture, row_of(trial)->fixture);
    cf_json_put_uint(trial->request, "count", 3);
}

static void build_defrag(cf_trial *trial)
{
    cf_fixture whole = row_of(trial)->fixture;

    whole.is_pruned = false;
    whole.has_masks = !whole.has_experts;
    put_edit(trial, whole, row_of(trial)->fixture);
    if (whole.has_masks) {
        cf_json_put_text(trial->request, "task", CF_FIXTURE_TASK);
    } else {
        put_argument(trial, "counts", "counts.json", cf_fixture_counts());
        cf_json_put_number(trial->request, "cover", CF_FIXTURE_COVER);
    }
}

static void build_sign(cf_trial *trial)
{
    uint8_t seed[CF_ED25519_KEY_SIZE];

    cf_random_fill(&(cf_random){1}, seed, sizeof seed);
    put_edit(trial, row_of(trial)->fixture, row_of(trial)->fixture);
    put_argument(trial, "key", "signing.key", cf_span_of(cf_hex(trial->scope, (cf_span){seed, sizeof seed})));
}

static void build_convert(cf_trial *trial)
{
    const row *const r = row_of(trial);
    const cf_fixture fixture = completed(trial, r->fixture);
    cJSON *const chat = cf_json_new_object(trial->scope);

    trial->out = cf_trial_path(trial, cf_sprintf(trial->scope, "out.%s", cf_format_names[r->format]));
    cf_json_put_text(trial->request, "source_format", cf_format_names[r->source]);
    if (r->wanted)
        cf_json_put_text(trial->request, "dtype", r->wanted->name);

    const char *const source = cf_fixture_put_source(trial, &fixture, r->source, r->stored);
    if (r->source != CF_SAFETENSORS)
        return;
    cf_json_put_text(trial->request, "folder", source);
    cf_json_put_text(chat, "chat_template", fixture.chat_template);
    cf_json_put_text(chat, "eos_token", "<|im_end|>");
    cf_trial_put_file(trial, "source/tokenizer_config.json", cf_span_of(cf_json_print(trial->scope, chat)));
}

static void add_row(cf_suite *suite, const cJSON *tokenizers, cf_case test, const row *r)
{
    const char *const topic = cf_sprintf(suite->scope, "%s/%s", cf_format_names[test.format],
                                         cf_replace_all(suite->scope, test.op->name, "_", "-"));

    test.id = cf_sprintf(suite->scope, "%s/%s", topic, r->name);
    test.description = r->description;
    test.data = CF_COPY(suite->scope, &(writer_case){*r, tokenizers});
    test.expect = r->expect;
    test.needs_disk = true;
    if (r->expect == CF_EXPECT_REJECT)
        test.twin_id = cf_sprintf(suite->scope, "%s/plain", topic);
    cf_suite_add(suite, &test);
}

/* clang-format off */
#define ROWS(...) (const row[]){__VA_ARGS__, {0}}

static const struct {
    const cf_operation *op;
    void (*build)(cf_trial *);
    cf_clause_id clause;
    const char *description; /* of its profile */
    const row *rows;
} edits[] = {
    {&cf_operation_apply, build_apply, CMF_WRITE_APPLY, "laying a skill file over its base", ROWS(
        {"plain", "the skill replaces two tensors", .fixture = {.tuning = CF_TUNED}},
        {"other-dtype", "the skill is f16, and the base q8_row", .fixture = {.tuning = CF_TUNED_AS_F16, .dtype = &cmf_q8_row}},
        {"masks", "the skill brings masks", .fixture = {.tuning = CF_TUNED, .has_masks = true}},
        {"same-hash", "a tensor has the hash64 of the one it replaces", .fixture = {.tuning = CF_ROWS_SWAPPED}},
        {"other-weight", "the base differs from the skill's own in one weight", {.tuning = CF_TUNED}, {.tuning = CF_ONE_WEIGHT}, .expect = CF_EXPECT_REJECT, CMF_BASE_KEY},
        {"other-order", "the base has the right tensors in another order", {.tuning = CF_TUNED}, {.is_reversed = true}, .expect = CF_EXPECT_REJECT, CMF_BASE_KEY},
        {"other-arch", "the key fits, but base_arch does not", {.tuning = CF_TUNED}, {.is_qwen = true}, .expect = CF_EXPECT_EITHER, CMF_BASE_ARCH},
        {"stray-tensor", "the base lacks one of its tensors", {.tuning = CF_TUNED}, {.has_experts = true}, .expect = CF_EXPECT_EITHER, CMF_BASE_TENSOR},
        {"other-shape", "its up_proj is narrower than the base's", {.tuning = CF_TUNED, .is_pruned = true}, .expect = CF_EXPECT_EITHER, CMF_BASE_SHAPE})},
    {&cf_operation_export_skill, build_export, CMF_WRITE_EXPORT, "cutting a skill file from a specialist", ROWS(
        {"plain", "two tensors differ from the base's", .fixture = {.tuning = CF_TUNED}},
        {"one-weight", "one weight differs from the base's", .fixture = {.tuning = CF_ONE_WEIGHT}},
        {"masks", "the specialist has masks", .fixture = {.tuning = CF_TUNED, .has_masks = true}},
        {"same-hash", "a tensor's rows have changed places, which keeps its hash64", .fixture = {.tuning = CF_ROWS_SWAPPED}})},
    {&cf_operation_append, build_append, CMF_WRITE_APPEND, "adding a skill by append-only growth", ROWS(
        {"plain", "the donor differs in two tensors", .fixture = {.tuning = CF_TUNED, .holds_skill = true}},
        {"masks", "masks follow the weights", .fixture = {.tuning = CF_TUNED, .holds_skill = true, .has_masks = true}},
        {"dead-space", "a rewrite would close a gap", .fixture = {.tuning = CF_TUNED, .holds_skill = true, .dead_bytes = 8192}})},
    {&cf_operation_compact, build_compact, CMF_WRITE_COMPACT, "rewriting a file without its dead space", ROWS(
        {"plain", "a quantised model with dead space", .fixture = {.dtype = &cmf_q4_tiled}},
        {"everything", "it has masks and a skill", .fixture = {.tuning = CF_TUNED, .holds_skill = true, .has_masks = true}})},
    {&cf_operation_split, build_split, CMF_WRITE_SPLIT, "splitting a model into shards", ROWS(
        {"plain", "only some shards need feature bit 2", .fixture = {.dtype = &cmf_q8_2f}},
        {"everything", "it has masks and a skill", .fixture = {.tuning = CF_TUNED, .holds_skill = true, .has_masks = true}})},
    {&cf_operation_defrag, build_defrag, CMF_WRITE_DEFRAG, "cutting out a mask's idle neurons", ROWS(
        {"plain", "the layers keep 64 and 40 of 96 neurons", .fixture = {.is_pruned = true}})},
    {&cf_operation_expert_defrag, build_defrag, CMF_WRITE_EXPERT_DEFRAG, "cutting out seldom-used experts", ROWS(
        {"plain", "the layers keep three experts and one", .fixture = {.is_pruned = true, .has_experts = true}},
        {"quantised", "the experts are q4_tiled", .fixture = {.is_pruned = true, .has_experts = true, .dtype = &cmf_q4_tiled}})},
    {&cf_operation_sign, build_sign, CMF_WRITE_SIGN, "making a detached signature", ROWS(
        {"plain", "a model and a key", .fixture = {.is_qwen = true}})},
};

static const row conversions[] = {
    {"llama", "a Llama in bf16", .format = CF_CMF, CF_SAFETENSORS, &p64_bf16, &cmf_f16},
    {"biases", "a Qwen2, with biases and a tied head", {.is_qwen = true}, .format = CF_CMF, CF_SAFETENSORS, &p64_f32, &cmf_f16},
    {"experts", "a mixture of experts", {.has_experts = true}, .format = CF_CMF, CF_SAFETENSORS, &p64_f16, &cmf_f16},
    {"gguf-llama", "a GGUF whose q and k rows are interleaved", .format = CF_CMF, CF_GGUF, &p64_f16, &cmf_f16},
    {"gguf-biases", "a Qwen2 GGUF in Q8_0, whose rows are not", {.is_qwen = true}, .format = CF_CMF, CF_GGUF, &p64_q8_0, &cmf_f16},
    {"gguf", "a Llama GGUF in Q8_0", .format = CF_P64, CF_GGUF, &p64_q8_0},
    {"gguf-unknown-roles", "a GGUF with biases, which have no role", {.is_qwen = true}, .format = CF_P64, CF_GGUF, &p64_q4_0},
    {"gguf-alignment", "a GGUF whose general.alignment is 1024", {.gguf_alignment = 1024}, .format = CF_P64, CF_GGUF, &p64_f16},
    {"dtype-q4_0", "the FFN becomes Q4_0", .format = CF_P64, CF_GGUF, &p64_f16, &p64_q4_0},
    {"dtype-ternary", "the FFN becomes ternary", .format = CF_P64, CF_GGUF, &p64_f16, &p64_ternary},
    {"safetensors", "a Llama in bf16", .format = CF_P64, CF_SAFETENSORS, &p64_bf16},
    {"safetensors-biases", "biases, whose names start like their weights'", {.is_qwen = true}, .format = CF_P64, CF_SAFETENSORS, &p64_f32},
};
/* clang-format on */

static void add_conversion(cf_suite *suite, const cJSON *tokenizers, const row *r)
{
    /* By format, and by whether it quantises. The fifth is for q4tp alone. */
    static const cf_clause_id clauses[][2][5] = {
        [CF_P64] = {{P64_PARITY_BYTES, P64_PARITY_TENSORS, P64_PARITY_IDENTITY, P64_PARITY_ROLE},
                    {P64_PARITY_VALUES, P64_PARITY_SHAPE, P64_PARITY_SETTINGS, P64_PARITY_TOKENIZER}},
        [CF_CMF] = {{CMF_PARITY_TENSORS, CMF_PARITY_VALUES, CMF_PARITY_SETTINGS, CMF_PARITY_TOKENIZER},
                    {CMF_PARITY_VALUES, CMF_PARITY_SHAPE, CMF_PARITY_TENSORS, CMF_PARITY_VERBATIM,
                     CMF_LADDER_ROUNDING}},
    };
    const bool is_quantising = r->wanted && r->wanted->is_quantised;
    const bool is_newer = r->wanted && !cf_dtype_is_in_spec(r->wanted) && r->format == CF_CMF;
    const char *const format = cf_format_names[r->format];
    const char *const kind = is_quantising ? "quantised" : cf_format_names[r->source];
    cf_case test = {.format = r->format,
                    .op = &cf_operation_convert,
                    .profile = cf_suite_profile(suite, cf_sprintf(suite->scope, "%s.write.%s", format, kind),
                                                is_quantising
                                                    ? "converting, within each dtype's error bound"
                                                    : cf_sprintf(suite->scope, "converting from %s", kind)),
                    .clause_count = r->wanted == &cmf_q4tp ? 5 : 4,
                    .may_refuse = is_newer,
                    .twin_id = is_newer ? "cmf/convert/llama" : NULL,
                    .build = build_convert};

    memcpy(test.clauses, clauses[r->format][is_quantising], sizeof clauses[0][0]);
    add_row(suite, tokenizers, test, r);
}

/* No spec asks a converter to know a family, only not to write another model in its name. */
static void add_family(cf_suite *suite, const cJSON *tokenizers, const cf_fixture_family *family)
{
    add_row(suite, tokenizers,
            (cf_case){.format = CF_CMF,
                      .op = &cf_operation_convert,
                      .profile =
                          cf_suite_profile(suite, "cmf.write.families",
                                           "converting other families than Llama rightly, or refusing them"),
                      CF_CLAUSES(CMF_PARITY_SETTINGS, CMF_PARITY_TENSORS, CMF_PARITY_VALUES),
                      .twin_id = "cmf/convert/llama",
                      .may_refuse = true,
                      .build = build_convert},
            &(row){cf_sprintf(suite->scope, "family/%s", family->name),
                   family->description,
                   {.family = family},
                   .format = CF_CMF,
                   CF_SAFETENSORS,
                   &p64_bf16,
                   &cmf_f16});
}

void cf_family_writers(cf_suite *suite)
{
    const cJSON *const tokenizers = cf_tokenize_golden(suite->scope);
    const cf_dtype *dtype;

    for (size_t i = 0; i < CF_COUNT(edits); i++) {
        const char *const profile = cf_sprintf(suite->scope, "cmf.write.%s",
                                               cf_replace_all(suite->scope, edits[i].op->name, "_", "-"));

        for (const row *r = edits[i].rows; r->name; r++)
            add_row(suite, tokenizers,
                    (cf_case){.format = CF_CMF,
                              .op = edits[i].op,
                              .profile = cf_suite_profile(suite, profile, edits[i].description),
                              /* The second is apply's alone, whose bases have the right arch. */
                              .clauses = {r->expect == CF_EXPECT_ACCEPT ? edits[i].clause : r->broken,
                                          CMF_BASE_ARCH},
                              .clause_count =
                                  r->expect == CF_EXPECT_ACCEPT && edits[i].op == &cf_operation_apply ? 2 : 1,
                              .build = edits[i].build},
                    r);
    }
    for (size_t i = 0; i < CF_COUNT(conversions); i++)
        add_conversion(suite, tokenizers, &conversions[i]);
    for (const cf_fixture_family *family = cf_fixture_families; family->name; family++)
        add_family(suite, tokenizers, family);
    /* Converters give q2tp to some matrices only, and the fixture is too narrow for q1g. */
    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++)
        if (dtype->family == CF_DTYPES_CMF && dtype->is_quantised && cf_has_encoder(dtype) &&
            dtype != &cmf_q2tp && dtype != &cmf_q1g)
            add_conversion(suite, tokenizers,
                           &(row){cf_sprintf(suite->scope, "dtype-%s", dtype->name),
                                  cf_sprintf(suite->scope, "the matrices become %s", dtype->name),
                                  {.is_qwen = true},
                                  .format = CF_CMF,
                                  CF_SAFETENSORS,
                                  &p64_bf16,
                                  dtype});
}
