/* Holds `convert` to the answers that golden/sweep_tokenizers.py recorded. */
#include "base/text.h"
#include "sources/tokenizer/pattern.h"
#include "sources/tokenizer/tokenizer.h"
#include "tests/support/subject.h"
#include "tests/support/text_sources.h"

static const cJSON *sweep(cf_scope *scope)
{
    return cf_json_read_file(scope, "golden/tokenizer-sweep.json");
}

static bool has_same_stops(cf_special_ids special, const cJSON *expected)
{
    size_t found = 0;

    CF_EACH_JSON (id, expected)
        for (size_t i = 0; i < special.stop_count; i++)
            found += special.stops[i] == (uint64_t)id->valueint;
    return found == special.stop_count && found == (size_t)cJSON_GetArraySize(expected);
}

typedef struct {
    const cJSON *golden, *row;
    const char *path;
} trial;

static void require_answers(cf_scope *scope, void *arg)
{
    const trial *const t = arg;
    const cf_container *const file = test_load(scope, t->path);
    const cf_tokenizer *const tokenizer = cf_tokenizer_of(scope, file);
    const cf_special_ids special = cf_special_ids_of(scope, file, cf_tokenizer_vocabulary(tokenizer));
    const cJSON *prompt = cf_json_get(t->golden, "prompts")->child;

    for (const cJSON *place = cf_json_get(t->row, "answers")->child; place;
         place = place->next, prompt = prompt->next) {
        const cJSON *const expected = cJSON_GetArrayItem(cf_json_get(t->golden, "answers"), place->valueint);
        size_t count;
        const uint32_t *const bare =
            cf_tokenizer_encode(scope, tokenizer, cf_span_of(prompt->valuestring), &count);
        const uint32_t *const ids = cf_frame_around(scope, special.frame, bare, &count);
        size_t same = 0;

        for (const cJSON *id = expected->child; id && same < count && ids[same] == (uint32_t)id->valueint;
             id = id->next)
            same++;
        if (same != count || count != (size_t)cJSON_GetArraySize(expected))
            cf_fail(CF_INVALID, "the ids part from answer %d at %zu", place->valueint, same);
    }
    if (!has_same_stops(special, cf_json_get(t->row, "stops")))
        cf_fail(CF_INVALID, "it has other stops");
}

/* NULL if `convert` listed none but those that every P64 file has. */
static const char *loss_of_text(const cJSON *report)
{
    CF_EACH_JSON (loss, cf_json_get(report, "lost"))
        if (strstr(cf_json_text(loss, "what"), "token") || strstr(cf_json_text(loss, "what"), "transformers"))
            return cf_json_text(loss, "value");
    return NULL;
}

/* NULL if all is well. */
static const char *fault_of(cf_scope *scope, const cJSON *golden, const cJSON *row, const char *source,
                            const char *format)
{
    const char *const path = test_fresh_path(scope, cf_sprintf(scope, "m.%s", format));
    const test_result converted = test_conform(scope, "convert", source, "-o", path, "--json");
    cf_error error;

    if (converted.status != 0)
        return converted.err;

    const char *const loss = loss_of_text(test_parse_json(scope, converted.out));
    if (loss)
        return strstr(cf_json_print(scope, cf_json_get(row, "may_lose")), format) ? NULL : loss;
    if (cf_try(&error, require_answers, &(trial){golden, row, path}) != CF_OK)
        return cf_sprintf(scope, "%s, and no loss was listed", error.message);

    const test_result checked = test_conform(scope, "check", path, "--source", source);
    return checked.status == 0 ? NULL : checked.out;
}

TEST(ids_and_stops_are_those_of_the_sources_own_software_or_the_loss_is_listed)
{
    static const char *const formats[] = {"cmf", "p64"};
    const cJSON *const golden = sweep(scope);
    size_t faults = 0;

    assert_true(cJSON_GetArraySize(cf_json_get(golden, "rows")) > 100);
    CF_EACH_JSON (row, cf_json_get(golden, "rows")) {
        CF_SCRATCH(scratch, scope);
        const char *const source = test_text_source(scratch, row);

        for (size_t i = 0; i < CF_COUNT(formats); i++) {
            const char *const fault = fault_of(scratch, golden, row, source, formats[i]);

            if (fault)
                print_error("%s, to %s: %s\n", cf_json_text(row, "name"), formats[i], fault);
            faults += fault != NULL;
        }
    }
    assert_int_equal(faults, 0);
}

TEST(patterns_match_what_oniguruma_matches)
{
    const cJSON *const golden = sweep(scope);

    CF_EACH_JSON (row, cf_json_get(golden, "patterns")) {
        cf_buffer replaced = {.scope = scope};

        cf_pattern_replace(cf_pattern_regex(scope, cf_json_text(row, "pattern")), &replaced,
                           cf_span_of(cf_json_text(golden, "pattern_text")), cf_span_of("|"));
        if (strcmp(cf_buffer_text(&replaced), cf_json_text(row, "replaced")) != 0)
            test_fail("%s leaves %s", cf_json_print(scope, row), cf_buffer_text(&replaced));
    }
}

static void compile(cf_scope *scope, void *regex)
{
    cf_pattern_regex(scope, regex);
}

TEST(patterns_that_pcre2_reads_in_another_way_are_refused)
{
    cf_error error;

    CF_EACH_JSON (regex, cf_json_get(sweep(scope), "refused_patterns"))
        if (cf_try(&error, compile, regex->valuestring) != CF_UNSUPPORTED)
            test_fail("%s was let through", regex->valuestring);
}
