/* Holds the reading of sources to golden/sources/, which golden/make_sources.py makes and explains. */
#include "base/file.h"
#include "base/text.h"
#include "producer/convert.h"
#include "reference/model/infer.h"
#include "sources/cmf/arch.h"
#include "sources/hf/config.h"
#include "sources/hf/folder.h"
#include "sources/hf/safetensors.h"
#include "sources/settings_difference.h"
#include "tests/support/sources.h"
#include "validator/diff/diff.h"

#include <math.h>

/* The answers have four decimals, and transformers sums in f32. */
static const double tolerance = 3e-4;

/* The edits that transformers runs and we refuse, with a word that the refusal must hold. */
static const struct {
    const char *models, *edit, *word; /* the first two are prefixes */
    const char *but;                  /* a model that must not be refused */
} refusals[] = {
    {"", "is_causal=false", .word = "is_causal"},
    {"gemma", "use_bidirectional_attention=true", .word = "use_bidirectional_attention"},
    {"", "mlp_bias=true", .word = "mlp_bias"},
    {"laguna", "moe_router_logit_softcapping", .word = "moe_router_logit_softcapping"},
    {"qwen3_", "hidden_act=\"gelu", .word = "in linear attention"},
    {"", "rope_scaling dynamic", .word = "dynamic"},
    {"", "rope_scaling yarn untruncated", .word = "truncate"},
    {"", "scaled sliding layers", .word = "layer"},
    {"", "nested", .word = "rope_parameters for each layer type"},
    {"", "sliding_window=0", .word = "sliding_window is 0"},
    {"", "called", .word = "no such tensor"},
    {"", "inner gemma2", .word = "this tensor"},
    {"", "inner gemma2", .word = "no such tensor"},
    {"hunyuan", "called", .word = "no use for this tensor"},
    {"lfm", "use_", .word = "the key that switches it off"},
    {"lfm2", "conv_bias", .word = "conv_bias"},
    {"", "per_layer_config", .word = "per_layer_config", .but = "gemma4_text"},
    {"gemma4", "per_layer_config:{1:{head_dim:12,num_key_value_heads:1},3", .word = "per_layer_config"},
    {"gemma4", "use_bidirectional_attention:all", .word = "use_bidirectional_attention"},
    {"gemma4", "nested", .word = "names the scaling"},
    {"gemma4", "rope_parameters:", .word = "proportional RoPE is unsupported with a factor"},
    {"gemma4-irregular", "", .word = "no fixed period"},
    {"", "n_group:2,topk_group:1,topk_method:group", .word = "topk_group"},
    {"", "n_group:2,topk_group:1,topk_method:greedy", .word = "topk_group", .but = "deepseek_v2"},
    {"", "repeated key", .word = "latent norms"},
    {"smollm3", "no_rope_layers:", .word = "layers without RoPE"},
    {"smollm3", "no_rope_layer_interval:2", .word = "layers without RoPE"},
    {"", "without q norms", .word = "q_norm.weight"},
    {"qwen2_moe", "qkv_bias=false", .word = "qkv_bias"},
    {"", "biases switched off", .word = "attention_bias"},
};

typedef struct {
    cf_scope *scope;
    const char *name, *folder;
    const cJSON *record;
    cf_tensors tensors;
    uint32_t *tokens;
    size_t token_count;
} subject;

static const cJSON *golden(cf_scope *scope, const char *name)
{
    return cf_json_read_file(scope, cf_sprintf(scope, "golden/sources/%s.json", name));
}

static void add_seeded(subject *s, const char *name, const cJSON *shape)
{
    cf_tensor *const tensor = CF_PUSH(s->scope, s->tensors.items, s->tensors.count);
    cf_random random = {cf_fnv1a(cf_span_of(name))};
    uint64_t count = 1;

    *tensor = (cf_tensor){.name = name};
    for (const cJSON *dim = shape->child; dim; dim = dim->next)
        count *= tensor->dims[tensor->rank++] = (uint64_t)dim->valueint;

    float *const values = CF_NEW(s->scope, float, count);
    for (uint64_t i = 0; i < count; i++)
        values[i] =
            (float)(cf_random_next(&random) >> 58) / 64 + (cf_ends_with(name, "norm.weight") ? 0.5f : -0.5f);
    tensor->payload = cf_payload_of_floats(values, 1, count);
    tensor->payload.dtype = &p64_f32;
}

static subject subject_of(cf_scope *scope, const cJSON *index, const char *name)
{
    subject s = {scope, name, cf_folder_temporary(scope), .record = golden(scope, name)};

    CF_EACH_JSON (item, cf_json_get(index, "tokens"))
        *CF_PUSH(scope, s.tokens, s.token_count) = (uint32_t)item->valueint;
    CF_EACH_JSON (item, cf_json_get(s.record, "tensors")) {
        const char *const mark = strchr(item->string, '#');

        if (!mark)
            add_seeded(&s, item->string, item->child);
        for (const cJSON *layer = item->child->next; mark && layer; layer = layer->next)
            add_seeded(&s,
                       cf_sprintf(scope, "%.*s%d%s", (int)(mark - item->string), item->string,
                                  layer->valueint, mark + 1),
                       item->child);
    }
    return s;
}

/* As text, since an edit may repeat a key or hold NaN. */
static const char *edited(cf_scope *scope, const cJSON *config, const cJSON *edit)
{
    const cJSON *const inner = cf_json_get(config, "text_config");
    const cJSON *const own = !inner || cf_json_get(edit, "outer") ? edit : NULL;
    const char *const added = cf_json_text(own, "add");
    cJSON *const kept = cf_json_copy(scope, config);

    cJSON_DeleteItemFromObjectCaseSensitive(kept, "text_config");
    CF_EACH_JSON (key, cf_json_get(own, "drop"))
        cJSON_DeleteItemFromObjectCaseSensitive(kept, key->valuestring);

    const char *const text = cf_json_print(scope, kept);
    return cf_sprintf(scope, "%.*s%s%s%s%s}", (int)strlen(text) - 1, text, inner ? ",\"text_config\":" : "",
                      inner ? edited(scope, inner, own ? NULL : edit) : "", added && *added ? "," : "",
                      added ? added : "");
}

static bool is_named_by(const cf_tensor *tensor, const cJSON *edit, const char *key)
{
    return cf_json_text(edit, key) && cf_ends_with(tensor->name, cf_json_text(edit, key));
}

static void write_folder(cf_scope *scope, const subject *s, const cJSON *edit)
{
    cf_tensors kept = {0};

    for (const cf_tensor *tensor = s->tensors.items; tensor < s->tensors.items + s->tensors.count; tensor++) {
        if (is_named_by(tensor, edit, "omit"))
            continue;
        *CF_PUSH(scope, kept.items, kept.count) = *tensor;
        if (is_named_by(tensor, edit, "zero"))
            kept.items[kept.count - 1].payload.data = CF_NEW(scope, uint8_t, tensor->payload.size);
    }
    test_put_bytes(scope, s->folder, "model.safetensors", safetensors_write(scope, kept.items, kept.count));
    test_put_file(scope, s->folder, "config.json", edited(scope, cf_json_get(s->record, "config"), edit));
}

typedef struct {
    const subject *subject;
    const char *source;
    const cJSON *logits;
    cf_format format;
    double gap;
} conversion;

static void require_the_same(cf_scope *scope, const cf_ops *ops, const char *a, const char *b)
{
    cf_diff diff = {.scope = scope, .labels = {a, b}};

    diff.a = cf_source_open(scope, ops, a, CF_DEPTH_OPEN);
    diff.b = cf_source_open(scope, ops, b, CF_DEPTH_OPEN);
    cf_diff_metadata(&diff);
    cf_diff_tensors(&diff, ops);
    for (size_t i = 0; i < diff.remark_count; i++)
        if (diff.remarks[i].bearing != CF_EXPLAINED)
            test_fail("%s", diff.remarks[i].message);
    for (size_t i = 0; i < diff.tensor_count; i++)
        if (cf_bearing_of(diff.tensors[i].verdict) != CF_EXPLAINED)
            test_fail("%s: %s: %s", b, diff.tensors[i].name, diff.tensors[i].description);
}

static void convert_and_run(cf_scope *scope, void *arg)
{
    conversion *const job = arg;
    const cf_math math = cf_reference_math();
    const char *const folder = job->subject->folder;
    const char *const path = job->format == CF_GGUF
                                 ? job->source
                                 : cf_sprintf(scope, "%s/out.%s", folder, cf_format_names[job->format]);
    const cf_inference inference = {.tokens = job->subject->tokens, .count = job->subject->token_count};
    const cf_source *const source = cf_source_open(scope, &test_reference_ops, job->source, CF_DEPTH_OPEN);
    const cJSON *config = NULL;

    if (job->format == CF_CMF)
        cf_convert_to_cmf(scope, &test_reference_ops, source, path, &(cf_conversion){0});
    if (job->format == CF_P64) {
        const cf_converted converted =
            cf_convert_to_p64(scope, &test_reference_ops, source, path, &(cf_conversion){0});

        config = cf_json_in(scope, folder, "config.json");
        for (size_t i = 0; i < converted.loss_count; i++)
            if (strstr(converted.losses[i].what, "a layout of tensors"))
                return;
    }

    const cf_container *const file = cf_container_load(scope, &test_reference_ops, path, CF_DEPTH_OPEN);
    const cf_model *const model =
        cf_model_load(scope, file, &(cf_model_options){.given = cf_given_settings_for(scope, file, config)});
    const float *got = cf_infer(scope, &math, model, &inference).last_logits;
    for (const cJSON *logit = job->logits->child; logit; logit = logit->next, got++)
        job->gap = isnan(*got) ? INFINITY : fmax(job->gap, fabs(*got - logit->valuedouble));
    if (job->gap <= tolerance)
        require_the_same(scope, &test_reference_ops, job->source, path);
}

static bool is_excused(const subject *s, cf_format format, const char *edit, const char *message)
{
    if (format == CF_CMF && cf_ends_with(s->name, "-biases") && !strstr(edit, "output biases") &&
        strstr(message, "o_proj.bias, which is not zero"))
        return true;
    for (size_t i = 0; i < CF_COUNT(refusals); i++)
        if (cf_after_prefix(s->name, refusals[i].models) && cf_after_prefix(edit, refusals[i].edit) &&
            strstr(message, refusals[i].word) && !(refusals[i].but && strcmp(s->name, refusals[i].but) == 0))
            return true;
    return false;
}

/* Prints each fault, so that one run shows them all. */
static bool is_read_rightly(const subject *s, const char *source, cf_format format, const char *title,
                            const cJSON *logits)
{
    conversion job = {s, source, logits, format, 0};
    cf_error error;

    if (cf_try(&error, convert_and_run, &job) != CF_OK) {
        if (is_excused(s, format, title, error.message))
            return true;
        print_error("%s, %s, to %s: refused: %s\n", s->name, title, cf_format_names[format], error.message);
        return false;
    }
    if (job.gap > tolerance)
        print_error("%s, %s, to %s: misread: the logits are off by %g\n", s->name, title,
                    cf_format_names[format], job.gap);
    return job.gap <= tolerance;
}

/* All that the result of a conversion depends on; NULL if the settings are refused. */
static const char *reading_of(cf_scope *scope, const subject *s, const cJSON *edit)
{
    const cf_source *const source = cf_source_open(scope, &test_reference_ops, s->folder, CF_DEPTH_OPEN);
    cJSON *const reading = cf_json_new_object(scope);

    if (source->settings_fault.status != CF_OK)
        return NULL;
    cf_json_put_copy(reading, "arch", cf_settings_to_arch(scope, &source->settings));
    cf_json_put_copy(reading, "omit", cf_json_get(edit, "omit"));
    cf_json_put_copy(reading, "zero", cf_json_get(edit, "zero"));
    return cf_json_print(scope, reading);
}

/* An answer is logits, then the edits that give them. Each conversion syncs a file, so an edit that is read
 * just as the first was is not converted again. P64 runs by the same reading, so it gets only the edits that
 * take something out or give the tensors another family. */
static size_t count_wrong(const subject *s, const cJSON *edits, const cJSON *answer)
{
    const char *first = NULL;
    size_t wrong = 0;

    for (const cJSON *title = answer->child->next; title; title = title->next) {
        const cJSON *const edit = cf_json_get(edits, title->valuestring);
        CF_SCRATCH(turn, s->scope);

        assert_non_null(edit);
        write_folder(turn, s, edit);

        const char *const reading = reading_of(turn, s, edit);
        if (!first || !reading || strcmp(reading, first) != 0)
            wrong += !is_read_rightly(s, s->folder, CF_CMF, title->valuestring, answer->child);
        if (reading ? !first && !*cf_json_text(edit, "add")
                    : cf_after_prefix(title->valuestring, "called") != NULL)
            wrong += !is_read_rightly(s, s->folder, CF_P64, title->valuestring, answer->child);
        if (!first && reading)
            first = cf_sprintf(s->scope, "%s", reading);
    }
    return wrong;
}

TEST(an_edited_folder_gives_the_logits_of_transformers_or_is_refused_by_name)
{
    const cJSON *const index = golden(scope, "index");
    const cJSON *const edits = golden(scope, "edits");
    size_t tried = 0, wrong = 0;

    CF_EACH_JSON (name, cf_json_get(index, "models")) {
        const subject s = subject_of(scope, index, name->valuestring);

        CF_EACH_JSON (answer, cf_json_get(s.record, "answers")) {
            wrong += count_wrong(&s, edits, answer);
            tried += (size_t)cJSON_GetArraySize(answer) - 1;
        }
    }
    assert_int_equal(wrong, 0);
    assert_true(tried > 2400);
}

TEST(a_gguf_from_the_converter_is_the_same_model_as_its_folder)
{
    const cJSON *const index = golden(scope, "index");
    size_t tried = 0;

    CF_EACH_JSON (name, cf_json_get(index, "models")) {
        const subject s = subject_of(scope, index, name->valuestring);

        write_folder(scope, &s, NULL);
        CF_EACH_JSON (file, cf_json_get(s.record, "ggufs")) {
            const char *const path = cf_sprintf(scope, "golden/sources/%s", file->valuestring);
            const cJSON *const logits = cf_json_get(s.record, "answers")->child->child;

            require_the_same(scope, &test_reference_ops, s.folder, path);
            assert_true(is_read_rightly(&s, path, CF_GGUF, path, logits));
            assert_check(scope, path, s.folder, 0, "");
            assert_true(is_read_rightly(&s, path, CF_CMF, path, logits));
            assert_true(is_read_rightly(&s, path, CF_P64, path, logits));
            assert_check(scope, test_convert(scope, path, "m.p64", NULL), path, 0, "");
            tried++;
        }
    }
    assert_true(tried > 15);
}

TEST(an_absent_key_has_the_default_of_transformers)
{
    size_t tried = 0;

    CF_EACH_JSON (name, cf_json_get(golden(scope, "index"), "models")) {
        const cJSON *const defaults = cf_json_get(golden(scope, name->valuestring), "defaults");
        cf_report *const reports[] = {cf_report_new(scope, ""), cf_report_new(scope, "")};
        cJSON *const bare = cf_json_new_object(scope);

        if (!defaults)
            continue;
        cf_json_put_text(bare, "model_type", name->valuestring);

        const cf_settings stated = cf_settings_from_config(scope, reports[0], defaults);
        const cf_settings implied = cf_settings_from_config(scope, reports[1], bare);
        const cf_setting_pairs pairs = cf_settings_difference(scope, &stated, &implied);
        /* Some families' defaults ask for what we refuse. */
        assert_int_not_equal(cf_obstacle_status(reports[0]), CF_INVALID);
        assert_string_equal(cf_obstacles_text(reports[0]), cf_obstacles_text(reports[1]));
        if (pairs.count > 0)
            test_fail("%s: %s is %s, not %s", name->valuestring, pairs.items->key, pairs.items->b,
                      pairs.items->a);
        assert_int_equal(implied.max_positions, stated.max_positions);
        assert_int_equal(implied.ties_embeddings, stated.ties_embeddings);
        assert_int_equal(implied.intermediate, stated.intermediate);
        assert_int_equal(implied.moe.shared_intermediate, stated.moe.shared_intermediate);
        tried++;
    }
    assert_true(tried > 15);
}
