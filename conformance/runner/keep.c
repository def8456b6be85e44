#include "conformance/runner/keep.h"

#include "base/escape.h"
#include "base/text.h"
#include "conformance/runner/causes.h"
#include "conformance/runner/driver/adapter.h"
#include "conformance/runner/snapshot.h"
#include "conformance/runner/trace_command.h"

enum { EARLIER_CASES_KEPT = 4 };

/* after is the text of any --after options. */
static const char *replay_command(cf_scope *scope, const cf_run *run, const cf_keep_options *keep,
                                  const cf_case *test, const char *after)
{
    cf_buffer command = {.scope = scope};

    cf_buffer_printf(&command, "%s run%s%s", cf_escape_shell(scope, keep->program), keep->options,
                     run->is_strict ? " --strict" : "");
    if (!run->is_adapter && test->op->suits_file_mode)
        cf_buffer_printf(&command, " --require %s", test->profile->name);
    cf_buffer_printf(&command, "%s --only %s -- %s", after, cf_escape_shell(scope, test->id), run->command);
    return cf_buffer_text(&command);
}

/* A state bug whose earlier requests were not found has no replay but the whole run. */
void cf_add_replay_commands(cf_scope *scope, cf_run *run, const cf_keep_options *keep)
{
    for (cf_result *result = run->results; result < run->results + run->count; result++)
        if (cf_is_failure(result) && cf_is_explained(result))
            result->replay = replay_command(
                scope, run, keep, result->test,
                result->after ? cf_sprintf(scope, " --after %s", cf_escape_shell(scope, result->after)) : "");
}

/* The lines of a conversation with an adapter. */
typedef struct {
    cf_buffer text;
    uint64_t count;
    bool has_earlier_cases;
} script;

static void add_line(script *lines, const cJSON *request)
{
    cf_buffer_printf(&lines->text, "{\"id\":%" PRIu64 ",%s\n", lines->count++,
                     cf_json_print(lines->text.scope, request) + 1);
}

/* sent is as in cf_result. Gives the requests. */
static const cJSON *add_lines(script *lines, const char *sent, const char *folder)
{
    cf_scope *const scope = lines->text.scope;
    const cJSON *const requests = cf_with_paths_moved(
        scope, cf_json_parse(scope, cf_span_of(sent), &(cf_json_fault){0}), CF_CASE_FOLDER, folder);

    CF_EACH_JSON (request, requests)
        add_line(lines, request);
    return requests;
}

/* A state bug's earlier cases go in after/, if they are few. Otherwise only its replay command's list does.
 */
static void keep_earlier_cases(const cf_run *run, const cf_keep_options *keep, cf_trial *trial,
                               cf_result *result, script *lines)
{
    cf_scope *const scope = trial->scope;
    size_t count;
    char **const ids = cf_split(scope, result->after, ",", &count);

    if (count > EARLIER_CASES_KEPT) {
        const char *const options =
            cf_sprintf(scope, "--after %s\n", cf_replace_all(scope, result->after, ",", "\n--after "));
        const char *const path = cf_trial_put_file(trial, "after.txt", cf_span_of(options));

        result->replay = replay_command(scope, run, keep, result->test,
                                        cf_sprintf(scope, " $(cat %s)", cf_escape_shell(scope, path)));
        return;
    }
    lines->has_earlier_cases = true;
    for (size_t i = 0; i < count; i++) {
        const char *const folder = cf_trial_path(trial, cf_sprintf(scope, "after/%zu", i + 1));

        cf_trial_build(scope, cf_suite_find(run->suite, ids[i]), folder);
        add_lines(lines, result->sent_before[i], folder);
    }
}

/* Gives the request that went wrong. */
static const cJSON *keep_requests(const cf_run *run, const cf_keep_options *keep, cf_trial *trial,
                                  cf_result *result)
{
    cf_scope *const scope = trial->scope;
    script lines = {.text.scope = scope};
    const cJSON *failed = NULL;

    add_line(&lines, cf_hello_request(scope));
    if (result->after)
        keep_earlier_cases(run, keep, trial, result, &lines);

    const cJSON *const sent = add_lines(&lines, result->sent, trial->folder);
    CF_EACH_JSON (request, sent)
        if (strcmp(cf_request_text(request, "op"), result->op->name) == 0)
            failed = request;
    result->requests = cf_trial_put_file(trial, "requests.jsonl", cf_buffer_span(&lines.text));
    if (result->after ? lines.has_earlier_cases : cf_is_explained(result))
        result->direct = cf_sprintf(scope, "%s < %s", run->command, cf_escape_shell(scope, result->requests));
    return failed;
}

/* As `conform export` gives it: a file, or members of the reply, and the tolerance. */
static const char *keep_answer(cf_trial *trial)
{
    cJSON *const entry = cf_json_new_object(trial->scope);

    trial->test->op->export(trial, entry);

    const char *const path = cf_trial_put_file(
        trial, "expected.json",
        cf_span_of(cf_sprintf(trial->scope, "%s\n", cf_json_print_indented(trial->scope, entry))));
    return cf_json_text(entry, "expected") ? cf_json_text(entry, "expected") : path;
}

static void keep_failure(cf_scope *scope, const cf_run *run, const cf_keep_options *keep, cf_result *result)
{
    CF_SCRATCH(building, scope);
    const cf_case *const test = result->test;
    cf_trial *const trial =
        cf_trial_build(building, test, cf_sprintf(building, "%s/%s", keep->folder, test->id));
    cf_result kept = *result;
    const cJSON *const request = run->is_adapter && kept.sent ? keep_requests(run, keep, trial, &kept) : NULL;

    kept.file = trial->file;
    if (!run->is_adapter)
        kept.direct = cf_command_text(building, keep->command, kept.file);
    if (request && test->expect == CF_EXPECT_ACCEPT) {
        kept.answer = test->op->export ? keep_answer(trial) : NULL;
        kept.trace = cf_trace_command(trial, request, keep->program);
    }

    const char **const texts[] = {&kept.file,   &kept.requests, &kept.answer,
                                  &kept.replay, &kept.direct,   &kept.trace};
    for (size_t i = 0; i < CF_COUNT(texts); i++)
        *texts[i] = *texts[i] ? cf_sprintf(scope, "%s", *texts[i]) : NULL;
    *result = kept;
}

void cf_keep_failures(cf_scope *scope, cf_run *run, const cf_keep_options *keep)
{
    size_t count;
    const cf_cause *const causes = cf_group_by_cause(scope, run, false, &count);

    for (const cf_cause *cause = causes; cause < causes + count; cause++)
        for (size_t i = 0; i < cause->count; i++)
            if (i == 0 || !cause->results[i]->test->is_huge)
                keep_failure(scope, run, keep, &run->results[cause->results[i] - run->results]);
}
