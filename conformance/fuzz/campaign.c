#include "conformance/fuzz/campaign.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/fuzz/model_attempt.h"
#include "conformance/fuzz/variant.h"
#include "conformance/runner/trace_command.h"

#include <math.h>

/* Files are tried in batches and their symptoms taken in order, so that threads change no result. */
enum { BATCH_PER_JOB = 16 };
/* A model takes longer than a mutated file. The number is prime, so that shards get their share of each. */
enum { MODELS = 4, MODELS_AMONG = 7 };
static const double least_shrinking_seconds = 2, most_shrinking_seconds = 30;

/* Several causes lead to one finding if their files shrink to the same one. */
typedef struct {
    const char *cause;
    cJSON *finding;
    cf_random_model model; /* shrunk; it has no base if the finding is a mutated file */
    cf_symptom_kind kind;
} known_cause;

typedef struct {
    cf_scope *scope;
    cf_scope *work; /* its child, for the attempt */
    uint64_t index;
    cf_file_attempt attempt;
    cf_model_attempt model;
    bool was_tried;
} iteration;

typedef struct {
    cf_scope *scope;
    cf_implementation *implementation;
    const cf_campaign_plan *plan;
    cf_base_files bases;
    const cf_model_pool *models; /* or NULL */
    cf_executor *executor;
    bool opens_files;
    double started;
    iteration *batch;
    uint64_t tried;
    cJSON *findings;
    known_cause *causes;
    size_t cause_count;
} campaign;

/* All that a fresh process does not repeat have this signature: their own files are not the cause. */
static const char not_repeated[] = "only after other requests";

/* A program that ends without a word is told apart by how it ended, and by what is wrong with the file. */
static const char *cause_of(cf_scope *scope, cf_format format, const cf_symptom *symptom)
{
    const char *const kind =
        cf_sprintf(scope, "%s %s", cf_format_names[format], cf_symptom_names[symptom->kind]);

    if (*symptom->signature)
        return cf_sprintf(scope, "%s: %s", kind, symptom->signature);
    if (symptom->kind == CF_SYMPTOM_CRASH)
        return cf_sprintf(scope, "%s: %s, on %s", kind, symptom->happened,
                          symptom->clause ? symptom->clause : "a valid file");
    return symptom->clause ? cf_sprintf(scope, "%s: on %s", kind, symptom->clause) : kind;
}

static cJSON *describe(cf_scope *scope, cJSON *findings, cf_format format, const cf_symptom *symptom,
                       const char *path, size_t size)
{
    cJSON *const finding = cf_json_put_object(findings, NULL);

    cf_json_put_text(finding, "kind", cf_symptom_names[symptom->kind]);
    cf_json_put_text(finding, "cause", cause_of(scope, format, symptom));
    cf_json_put_text(finding, "format", cf_format_names[format]);
    cf_json_put_text(finding, "op", symptom->op);
    cf_json_put_text(finding, "clause", symptom->clause);
    cf_json_put_text(finding, "reference", symptom->expected);
    cf_json_put_text(finding, "happened", symptom->happened);
    cf_json_put_text(finding, "message", symptom->message);
    cf_json_put_text(finding, "file", path);
    cf_json_put_uint(finding, "size", size);
    return finding;
}

static void write_script(cf_scope *scratch, const char *path, const char *command)
{
    struct stat info;

    cf_file_write(
        scratch, path,
        cf_span_of(cf_sprintf(
            scratch, "#!/bin/sh\n# Run this from the folder where `conform fuzz` was run.\n%s\n", command)));
    /* The script is executable by all who can read it. Where a file system has no modes, `sh` can still run
     * it. */
    if (stat(path, &info) == 0)
        chmod(path, info.st_mode | (info.st_mode & 0444) >> 2);
}

static const char *folder_for(const campaign *c, cf_scope *scratch, const cf_symptom *symptom,
                              cf_span identity)
{
    return cf_sprintf(scratch, "%s/%s-%.8s", c->plan->folder, cf_symptom_names[symptom->kind],
                      cf_sha256_hex(scratch, identity));
}

/* path is what --replay takes, and lies in the finding's folder. */
static void add_replay(const campaign *c, cf_scope *scratch, cJSON *finding, const char *path, bool is_valid,
                       bool repeats)
{
    const char *const replay =
        cf_sprintf(scratch, "%s --replay %s%s -- %s", c->plan->replay_prefix, cf_escape_shell(scratch, path),
                   is_valid ? " --valid" : "", cf_command_text(scratch, &c->implementation->command, NULL));

    cf_json_put_bool(finding, "repeats", repeats);
    cf_json_put_text(finding, "replay", replay);
    write_script(scratch, cf_sprintf(scratch, "%s/replay.sh", cf_path_folder(scratch, path)), replay);
}

static cJSON *save(campaign *c, cf_scope *scratch, const cf_file_attempt *attempt, bool repeats)
{
    const cf_format format = attempt->variant.base.test->format;
    const char *const folder = folder_for(c, scratch, &attempt->symptom, attempt->bytes);
    const char *const path = cf_sprintf(scratch, "%s/%s", folder, cf_model_file_name(scratch, format));
    cJSON *const finding =
        describe(scratch, c->findings, format, &attempt->symptom, path, attempt->bytes.size);
    cf_json_put_texts(finding, "mutations", attempt->steps, attempt->variant.count);

    cf_json_put_text(finding, "base", attempt->variant.base.test->id);
    cf_folder_make(scratch, folder);
    cf_file_write(scratch, path, attempt->bytes);
    add_replay(c, scratch, finding, path, attempt->symptom.kind == CF_SYMPTOM_REFUSES, repeats);
    return finding;
}

static cJSON *save_model(campaign *c, cf_scope *scratch, const cf_model_attempt *attempt, bool repeats)
{
    const cf_case *const base = attempt->model.base;
    cJSON *const phrases = cf_json_put_array(cf_json_new_object(scratch), "mutations");

    cf_random_model_describe(scratch, &attempt->model, phrases);

    const char *const identity = cf_sprintf(scratch, "%s %" PRIu32 " %s", base->id, attempt->model.seed,
                                            cf_json_print(scratch, phrases));
    cf_trial *const trial = cf_model_save(scratch, &attempt->model,
                                          folder_for(c, scratch, &attempt->symptom, cf_span_of(identity)));
    cJSON *const finding = describe(scratch, c->findings, base->format, &attempt->symptom, trial->file,
                                    cf_file_map(scratch, trial->file).size);
    cf_json_put_copy(finding, "mutations", phrases);
    cf_json_put_text(finding, "base", base->id);
    cf_json_put_text(finding, "trace", cf_trace_command(trial, trial->request, c->plan->program));
    add_replay(c, scratch, finding, cf_trial_path(trial, CF_SAVED_REQUESTS), false, repeats);
    return finding;
}

static cJSON *finding_for(const campaign *c, const char *cause)
{
    const known_cause *const known = CF_FIND_NAMED(c->causes, c->cause_count, cause, cause);
    return known ? known->finding : NULL;
}

static known_cause *remember(campaign *c, const char *cause, cJSON *finding)
{
    known_cause *const known = CF_PUSH(c->scope, c->causes, c->cause_count);

    *known = (known_cause){cf_sprintf(c->scope, "%s", cause), .finding = finding};
    return known;
}

static bool has_time(const campaign *c)
{
    return cf_seconds() - c->started < c->plan->seconds;
}

static double shrinking_deadline(const campaign *c)
{
    return cf_seconds() + fmin(fmax(c->plan->seconds / 10, least_shrinking_seconds), most_shrinking_seconds);
}

/* NULL for a hang that a fresh process does not repeat: the machine was busy. */
static cJSON *confirm_and_save(campaign *c, cf_scope *scratch, cf_file_attempt attempt)
{
    const bool repeats = cf_variant_try(scratch, c->implementation, attempt.variant, true).symptom.kind ==
                         attempt.symptom.kind;

    if (!repeats && attempt.symptom.kind == CF_SYMPTOM_HANG)
        return NULL;
    if (repeats)
        attempt = cf_shrink(scratch, c->implementation, &c->bases, attempt, shrinking_deadline(c));
    else
        attempt.symptom.signature = not_repeated;

    const char *const cause = cause_of(scratch, attempt.variant.base.test->format, &attempt.symptom);
    if (!finding_for(c, cause))
        remember(c, cause, save(c, scratch, &attempt, repeats));
    return finding_for(c, cause);
}

void cf_finding_count_files(cJSON *finding, uint64_t more)
{
    cf_json_put_number(finding, "count", (double)(cf_json_uint(finding, "count", 0) + more));
}

static cJSON *follow_up_file(campaign *c, cf_scope *scratch, const cf_file_attempt *attempt)
{
    const char *const cause = cause_of(scratch, attempt->variant.base.test->format, &attempt->symptom);
    cJSON *finding = finding_for(c, cause);

    /* Each hang takes whole time-outs to confirm and shrink. */
    if (!finding && attempt->symptom.kind == CF_SYMPTOM_HANG && !has_time(c) && c->findings->child)
        return NULL;
    if (!finding && (finding = confirm_and_save(c, scratch, *attempt)))
        remember(c, cause, finding);
    return finding;
}

/* Two faults can be told apart only after shrinking, which is slow. So a model that has every feature of an
 * earlier finding is counted under it. Failures that do not repeat share one finding too. */
static cJSON *follow_up_model(campaign *c, cf_scope *scratch, cf_model_attempt attempt)
{
    for (const known_cause *known = c->causes; known < c->causes + c->cause_count; known++)
        if (known->kind == attempt.symptom.kind && cf_model_includes(&attempt.model, &known->model))
            return known->finding;
    if (!has_time(c) && c->findings->child)
        return NULL;

    const bool repeats =
        cf_model_try(scratch, c->executor, attempt.model, true).symptom.kind == attempt.symptom.kind;
    if (!repeats && attempt.symptom.kind == CF_SYMPTOM_HANG)
        return NULL;
    if (repeats)
        attempt = cf_model_shrink(scratch, c->executor, attempt, shrinking_deadline(c));
    else
        attempt.symptom.signature = not_repeated;

    const char *const cause = cause_of(scratch, attempt.model.base->format, &attempt.symptom);
    cJSON *const finding =
        finding_for(c, cause) ? finding_for(c, cause) : save_model(c, scratch, &attempt, repeats);
    known_cause *const known = remember(c, cause, finding);
    known->model = attempt.model;
    known->kind = attempt.symptom.kind;
    return finding;
}

/* An iteration that is cut short, as by Ctrl-C, may hold the process for which another thread is waiting. */
static void abandon_unless_tried(void *arg)
{
    const iteration *const t = arg;

    if (!t->was_tried)
        cf_scope_free(t->work);
}

static void try_one(cf_scope *scratch, void *arg, size_t position)
{
    const campaign *const c = arg;
    iteration *const t = &c->batch[position];
    const uint64_t model_number =
        c->opens_files ? t->index / MODELS_AMONG * MODELS + t->index % MODELS_AMONG : t->index;

    if (t->index >= c->plan->count || !has_time(c))
        return;
    t->work = cf_scope_new(t->scope);
    cf_defer(scratch, abandon_unless_tried, t);
    if (c->opens_files && !(c->models && t->index % MODELS_AMONG < MODELS))
        t->attempt = cf_variant_try(t->work, c->implementation,
                                    cf_variant_draw(&c->bases, c->plan->seed, t->index), false);
    else
        for (uint64_t seed = c->plan->seed; !t->model.was_asked; seed = cf_fmix64(seed + 1))
            t->model = cf_model_try(t->work, c->executor,
                                    cf_random_model_draw(t->work, c->models, seed, model_number), false);
    t->was_tried = true;
}

static void search(cf_scope *scope, void *arg)
{
    campaign *const c = arg;
    const size_t jobs = c->implementation->command.jobs;
    const size_t size = BATCH_PER_JOB * jobs;

    for (uint64_t next = c->plan->shard - 1; next < c->plan->count && has_time(c);) {
        CF_SCRATCH(round, scope);

        c->batch = CF_NEW(round, iteration, size);
        for (size_t i = 0; i < size; i++, next += c->plan->shard_count)
            c->batch[i] = (iteration){.scope = cf_scope_new(round), .index = next};
        /* While one thread waits for an answer, another makes the next file. */
        cf_parallel(round, jobs + 1, size, try_one, c);
        for (const iteration *t = c->batch; t < c->batch + size; t++) {
            cJSON *const finding = t->attempt.symptom.kind ? follow_up_file(c, t->scope, &t->attempt)
                                   : t->model.symptom.kind ? follow_up_model(c, t->scope, t->model)
                                                           : NULL;

            c->tried += t->was_tried;
            if (finding)
                cf_finding_count_files(finding, 1);
        }
        c->plan->progress(c->tried, (size_t)cJSON_GetArraySize(c->findings), cf_seconds() - c->started);
    }
}

void cf_campaign(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
                 const cf_campaign_plan *plan, cJSON *report)
{
    campaign c = {scope,
                  implementation,
                  plan,
                  cf_base_files_load(scope, suite, implementation),
                  .models = cf_model_pool_of(scope, suite, implementation),
                  .executor = cf_model_executor(scope, implementation),
                  .opens_files = cf_implementation_has(implementation, &cf_operation_open) ||
                                 cf_implementation_has(implementation, &cf_operation_verify),
                  .started = cf_seconds()};
    cf_error error;

    if (!c.opens_files && !c.models)
        cf_fail(CF_USAGE,
                "the adapter lists none of open, verify, forward and generate, so there is nothing to fuzz");
    cf_json_put_text(report, "implementation", implementation->name);
    cf_json_put_uint(report, "seed", plan->seed);
    cf_json_put_uint(report, "shard", plan->shard);
    cf_json_put_uint(report, "shard_count", plan->shard_count);
    c.findings = cf_json_put_array(report, "findings");
    if (cf_try(&error, search, &c) != CF_OK && !cf_is_interrupted())
        cf_rethrow(&error);
    cf_json_put_number(report, "files", (double)c.tried);
    cf_json_put_number(report, "seconds", round(10 * (cf_seconds() - c.started)) / 10);
}

static cf_symptom replay_file(cf_scope *scope, cf_implementation *implementation, const char *path,
                              bool is_valid, cf_format *format)
{
    /* Its magic may be what was changed, so the name that we gave it tells the format. */
    const char *const dot = strrchr(path, '.');
    const cf_span bytes = cf_file_map(scope, path);

    *format = dot ? cf_format_named(dot + 1) : CF_NO_FORMAT;
    if (*format == CF_NO_FORMAT)
        *format = cf_format_of(bytes);
    if (!cf_format_is_tested(*format) || !implementation->reads[*format])
        cf_fail(CF_USAGE, "%s is in no format that the implementation reads", path);
    return cf_examine(scope, implementation, (cf_fuzz_input){*format, bytes, is_valid, false});
}

void cf_campaign_replay(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
                        const char *path, bool is_valid, cJSON *report)
{
    cJSON *const findings = cf_json_put_array(report, "findings");
    cf_format format;
    const cf_symptom symptom =
        cf_ends_with(path, ".json")
            ? cf_model_replay(scope, cf_model_executor(scope, implementation), suite, path, &format)
            : replay_file(scope, implementation, path, is_valid, &format);

    if (symptom.kind != CF_SYMPTOM_NONE)
        cf_finding_count_files(
            describe(scope, findings, format, &symptom, path, cf_file_map(scope, path).size), 1);
    cf_json_put_text(report, "implementation", implementation->name);
    cf_json_put_number(report, "files", 1);
}
