#include "conformance/report/json.h"

#include "base/version.h"
#include "conformance/runner/verdict.h"

#include <math.h>

typedef struct {
    const char *key;
    size_t offset;
} member;

static const member text_members[] = {
    {"expected", offsetof(cf_result, expected)}, {"happened", offsetof(cf_result, happened)},
    {"message", offsetof(cf_result, message)},   {"mistake", offsetof(cf_result, mistake)},
    {"file", offsetof(cf_result, file)},         {"replay", offsetof(cf_result, replay)},
    {"direct", offsetof(cf_result, direct)},     {"requests", offsetof(cf_result, requests)},
    {"answer", offsetof(cf_result, answer)},     {"trace", offsetof(cf_result, trace)},
    {"after", offsetof(cf_result, after)},       {"altered", offsetof(cf_result, altered)},
};

static const member flag_members[] = {
    {"refused", offsetof(cf_result, is_refusal)},   {"traceback", offsetof(cf_result, has_traceback)},
    {"flaky", offsetof(cf_result, is_flaky)},       {"known", offsetof(cf_result, is_known)},
    {"stateful", offsetof(cf_result, is_stateful)}, {"strict", offsetof(cf_result, is_strict)},
    {"unjudged", offsetof(cf_result, is_unjudged)}, {"lost", offsetof(cf_result, is_lost)},
};

static const char **text_in(cf_result *result, const member *field)
{
    return (const char **)((char *)result + field->offset);
}

static bool *flag_in(cf_result *result, const member *field)
{
    return (bool *)((char *)result + field->offset);
}

static void put_seconds(cJSON *parent, double seconds)
{
    cf_json_put_number(parent, "seconds", round(seconds * 1e4) / 1e4);
}

static void put_result(cJSON *entry, cf_result result)
{
    cf_case_describe(result.test, entry);
    cf_json_put_text(entry, "op", result.op->name);
    cf_json_put_text(entry, "outcome", cf_outcome_names[result.outcome]);
    for (const member *field = text_members; field < text_members + CF_COUNT(text_members); field++)
        if (*text_in(&result, field))
            cf_json_put_text(entry, field->key, *text_in(&result, field));
    for (const member *field = flag_members; field < flag_members + CF_COUNT(flag_members); field++)
        if (*flag_in(&result, field))
            cf_json_put_bool(entry, field->key, true);
    cf_json_put_uint(entry, "size", result.size);
    put_seconds(entry, result.seconds);
    if (result.broken)
        cf_json_put_text(entry, "broken", result.broken->id);
}

static void put_tally(cJSON *object, const cf_tally *tally)
{
    cf_json_put_uint(object, "total", tally->total);
    for (size_t i = 0; i < CF_OUTCOME_COUNT; i++)
        cf_json_put_uint(object, cf_outcome_names[i], tally->outcomes[i]);
    cf_json_put_uint(object, "tracebacks", tally->tracebacks);
    cf_json_put_uint(object, "flaky", tally->flaky);
    cf_json_put_uint(object, "stateful", tally->stateful);
    cf_json_put_uint(object, "unjudged", tally->unjudged);
    cf_json_put_uint(object, "lost", tally->lost);
    cf_json_put_uint(object, "known", tally->known);
    cf_json_put_uint(object, "stale", tally->stale);
}

static void put_implementation(cJSON *object, const cf_run *run)
{
    cf_json_put_text(object, "name", run->name);
    cf_json_put_text(object, "version", run->version);
    cf_json_put_text(object, "command", run->command);
    cf_json_put_text(object, "mode", run->is_adapter ? "adapter" : "file");
    cf_json_put_text(object, "arithmetic", cf_arithmetic_names[run->arithmetic]);

    cJSON *const unread = cf_json_put_object(object, "unread");
    CF_EACH_TESTED_FORMAT (format)
        if (run->why_not_read[format])
            cf_json_put_text(unread, cf_format_names[format], run->why_not_read[format]);
}

static void put_profiles(cJSON *array, const cf_run *run)
{
    for (size_t i = 0; i < run->suite->profile_count; i++) {
        const cf_profile *const profile = run->suite->profiles[i];
        const cf_tally tally = cf_tally_of(run, profile);

        if (tally.total == 0)
            continue;

        cJSON *const entry = cf_json_put_object(array, NULL);
        cf_json_put_text(entry, "name", profile->name);
        cf_json_put_text(entry, "description", profile->description);
        cf_json_put_bool(entry, "required", cf_run_requires(run, profile));
        cf_json_put_text(entry, "status",
                         cf_profile_status_names[cf_profile_status_of(run, profile, &tally)]);
        put_tally(cf_json_put_object(entry, "summary"), &tally);
    }
}

void cf_run_to_json(const cf_run *run, cJSON *document)
{
    const cf_tally tally = cf_tally_of(run, NULL);

    put_implementation(cf_json_put_object(document, "implementation"), run);
    cf_json_put_text(document, "verdict", cf_conclusion_names[cf_run_verdict(run)]);
    put_tally(cf_json_put_object(document, "summary"), &tally);
    put_seconds(document, run->seconds);
    cf_json_put_uint(document, "shard", run->shard);
    cf_json_put_uint(document, "shards", run->shard_count);
    cf_json_put_bool(document, "allow_flaky", run->allows_flaky);
    cf_json_put_bool(document, "strict", run->is_strict);
    cf_json_put_bool(document, "baseline", run->has_baseline);

    cJSON *const required = cf_json_put_array(document, "require");
    for (const cf_profile *const *profile = run->required; *profile; profile++)
        cf_json_put_text(required, NULL, (*profile)->name);
    put_profiles(cf_json_put_array(document, "profiles"), run);

    cJSON *const cases = cf_json_put_array(document, "cases");
    for (size_t i = 0; i < run->count; i++)
        put_result(cf_json_put_object(cases, NULL), run->results[i]);
}

static const char *needed_text(const cJSON *object, const char *key, const char *path)
{
    const char *const text = cf_json_text(object, key);

    if (!text)
        cf_fail(CF_USAGE, "%s is not a report of conform run --json: it lacks \"%s\"", path, key);
    return text;
}

static size_t needed_choice(const cJSON *object, const char *key, const char *path, const char *const *names,
                            size_t count)
{
    const char *const text = needed_text(object, key, path);

    for (size_t i = 0; i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    cf_fail(CF_USAGE, "%s has the unknown %s \"%s\"", path, key, text);
}

static cf_result read_result(const cJSON *entry, const cf_case *test, const char *path)
{
    const cf_operation *const op = cf_operation_find(needed_text(entry, "op", path));
    cf_result result = {
        .test = test,
        .op = op ? op : test->op,
        .outcome = (cf_outcome)needed_choice(entry, "outcome", path, cf_outcome_names, CF_OUTCOME_COUNT),
        .size = cf_json_uint(entry, "size", 0),
        .seconds = cf_json_number(entry, "seconds", 0)};

    for (const member *field = text_members; field < text_members + CF_COUNT(text_members); field++)
        *text_in(&result, field) = cf_json_text(entry, field->key);
    for (const member *field = flag_members; field < flag_members + CF_COUNT(flag_members); field++)
        *flag_in(&result, field) = cJSON_IsTrue(cf_json_get(entry, field->key));
    if (cf_json_text(entry, "broken") && cf_clause_find(cf_json_text(entry, "broken")) != CF_NO_CLAUSE)
        result.broken = &cf_clauses[cf_clause_find(cf_json_text(entry, "broken"))];
    /* An earlier suite may have scored what this one leaves open. */
    if (result.outcome == CF_OUTCOME_PASS && test->expect == CF_EXPECT_EITHER && !result.is_strict)
        result.outcome = CF_OUTCOME_UNSCORED;
    return result;
}

static void read_implementation(cf_run *run, const cJSON *object, const char *path)
{
    run->name = needed_text(object, "name", path);
    run->version = cf_json_text(object, "version");
    run->command = needed_text(object, "command", path);
    run->is_adapter = strcmp(needed_text(object, "mode", path), "adapter") == 0;
    run->arithmetic = (cf_arithmetic)needed_choice(object, "arithmetic", path, cf_arithmetic_names,
                                                   CF_COUNT(cf_arithmetic_names));
    CF_EACH_TESTED_FORMAT (format)
        run->why_not_read[format] = cf_json_text(cf_json_get(object, "unread"), cf_format_names[format]);
}

static const cf_profile **read_required(cf_scope *scope, const cf_suite *suite, const cJSON *names)
{
    const cf_profile **const required = CF_NEW(scope, const cf_profile *, suite->profile_count + 1);
    size_t count = 0;

    for (size_t i = 0; i < suite->profile_count; i++)
        if (cf_json_lists(names, suite->profiles[i]->name))
            required[count++] = suite->profiles[i];
    return required;
}

static void sort_results(cf_run *run, const char *path)
{
    cf_run_sort(run);
    for (size_t i = 1; i < run->count; i++)
        if (run->results[i].test == run->results[i - 1].test)
            cf_fail(CF_USAGE, "%s has the case %s a second time", path, run->results[i].test->id);
}

cf_run *cf_run_read(cf_scope *scope, const cf_suite *suite, const char *path, cf_unknown_cases unknown)
{
    const cJSON *const document = cf_json_read_file(scope, path);
    cf_run *const run = CF_NEW(scope, cf_run, 1);

    *run = (cf_run){.suite = suite,
                    .required = read_required(scope, suite, cf_json_get(document, "require")),
                    .allows_flaky = cJSON_IsTrue(cf_json_get(document, "allow_flaky")),
                    .is_strict = cJSON_IsTrue(cf_json_get(document, "strict")),
                    .has_baseline = cJSON_IsTrue(cf_json_get(document, "baseline")),
                    .shard = cf_json_uint(document, "shard", 1),
                    .shard_count = cf_json_uint(document, "shards", 1),
                    .seconds = cf_json_number(document, "seconds", 0),
                    .results = CF_NEW(scope, cf_result, 0)};
    needed_text(document, "verdict", path);
    if (cf_json_uint(document, "schema", 0) != CF_SCHEMA)
        cf_fail(CF_USAGE, "%s does not have schema %d, the one that this conform reads", path, CF_SCHEMA);
    read_implementation(run, cf_json_get(document, "implementation"), path);
    CF_EACH_JSON (entry, cf_json_get(document, "cases")) {
        const cf_case *const test = cf_suite_find(suite, needed_text(entry, "id", path));

        if (test) {
            const cf_result result = read_result(entry, test, path);
            *CF_PUSH(scope, run->results, run->count) = result;
        } else if (unknown == CF_REFUSE_UNKNOWN_CASES) {
            cf_fail(CF_USAGE, "%s is from another version of the suite: there is no case \"%s\"", path,
                    cf_json_text(entry, "id"));
        }
    }
    sort_results(run, path);
    return run;
}

cf_run *cf_run_merge(cf_scope *scope, const cf_suite *suite, char *const *paths, size_t count)
{
    cf_run *const whole = cf_run_read(scope, suite, paths[0], CF_REFUSE_UNKNOWN_CASES);
    bool *const is_present = CF_NEW(scope, bool, count);

    if (whole->shard_count != count)
        cf_fail(CF_USAGE, "%s is one of %ju shards, and %zu were given", paths[0],
                (uintmax_t)whole->shard_count, count);
    for (size_t i = 0; i < count; i++) {
        const cf_run *const part = i ? cf_run_read(scope, suite, paths[i], CF_REFUSE_UNKNOWN_CASES) : whole;

        if (part->shard_count != count || part->shard - 1 >= count || part->is_strict != whole->is_strict ||
            strcmp(cf_run_title(scope, part), cf_run_title(scope, whole)) != 0)
            cf_fail(CF_USAGE, "%s and %s are not shards of one run", paths[0], paths[i]);
        if (is_present[part->shard - 1])
            cf_fail(CF_USAGE, "%s is shard %ju again, so another is missing", paths[i],
                    (uintmax_t)part->shard);
        is_present[part->shard - 1] = true;
        if (i == 0)
            continue;
        for (size_t k = 0; k < part->count; k++)
            *CF_PUSH(scope, whole->results, whole->count) = part->results[k];
        whole->seconds = fmax(whole->seconds, part->seconds);
    }
    sort_results(whole, "the set of shards");
    whole->shard = whole->shard_count = 1;
    return whole;
}
