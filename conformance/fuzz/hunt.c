#include "conformance/fuzz/hunt.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/fuzz/shrink.h"
#include "conformance/parallel.h"

#include <math.h>

/* Files are tried in batches and their symptoms taken in order, so that threads change no result. */
enum { BATCH_PER_JOB = 16 };
static const double least_shrinking_seconds = 2, most_shrinking_seconds = 30;

/* Several causes lead to one finding if their files shrink to the same one. */
typedef struct {
    const char *cause;
    cJSON *finding;
} known_cause;

typedef struct {
    cf_scope *scope;
    uint64_t index;
    cf_attempt attempt;
    bool was_tried;
} turn;

typedef struct {
    cf_scope *scope;
    cf_implementation *implementation;
    const cf_hunt_plan *plan;
    cf_base_files bases;
    double started;
    turn *batch;
    uint64_t tried;
    cJSON *findings;
    known_cause *causes;
    size_t cause_count;
} hunt;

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
    /* Whoever may read it may run it. Where a file system has no modes, `sh` still can. */
    if (stat(path, &info) == 0)
        chmod(path, info.st_mode | (info.st_mode & 0444) >> 2);
}

static cJSON *save(hunt *h, cf_scope *scratch, const cf_attempt *attempt, bool repeats)
{
    const cf_format format = attempt->variant.base.test->format;
    const char *const folder =
        cf_sprintf(scratch, "%s/%s-%.8s", h->plan->folder, cf_symptom_names[attempt->symptom.kind],
                   cf_sha256_hex(scratch, attempt->bytes));
    const char *const path = cf_sprintf(scratch, "%s/model.%s", folder, cf_format_names[format]);
    const char *const replay =
        cf_sprintf(scratch, "%s --replay %s%s -- %s", h->plan->replay_prefix, cf_escape_shell(scratch, path),
                   attempt->symptom.kind == CF_SYMPTOM_REFUSES ? " --valid" : "",
                   cf_command_text(scratch, &h->implementation->command, NULL));
    cJSON *const finding =
        describe(scratch, h->findings, format, &attempt->symptom, path, attempt->bytes.size);
    cJSON *const steps = cf_json_put_array(finding, "mutations");

    for (size_t i = 0; i < attempt->variant.count; i++)
        cf_json_put_text(steps, NULL, attempt->steps[i]);
    cf_json_put_text(finding, "base", attempt->variant.base.test->id);
    cf_json_put_bool(finding, "repeats", repeats);
    cf_json_put_text(finding, "replay", replay);

    cf_folder_make(scratch, folder);
    cf_file_write(scratch, path, attempt->bytes);
    write_script(scratch, cf_sprintf(scratch, "%s/replay.sh", folder), replay);
    return finding;
}

static cJSON *finding_for(const hunt *h, const char *cause)
{
    for (size_t i = 0; i < h->cause_count; i++)
        if (strcmp(h->causes[i].cause, cause) == 0)
            return h->causes[i].finding;
    return NULL;
}

static void remember(hunt *h, const char *cause, cJSON *finding)
{
    *CF_PUSH(h->scope, h->causes, h->cause_count) = (known_cause){cf_sprintf(h->scope, "%s", cause), finding};
}

static bool has_time(const hunt *h)
{
    return cf_seconds() - h->started < h->plan->seconds;
}

/* NULL for a hang that a fresh process does not repeat: the machine was busy. */
static cJSON *follow_up(hunt *h, cf_scope *scratch, cf_attempt attempt)
{
    const double allowed = fmin(fmax(h->plan->seconds / 10, least_shrinking_seconds), most_shrinking_seconds);
    const bool repeats = cf_variant_try(scratch, h->implementation, attempt.variant, true).symptom.kind ==
                         attempt.symptom.kind;

    if (!repeats && attempt.symptom.kind == CF_SYMPTOM_HANG)
        return NULL;
    if (repeats)
        attempt = cf_shrink(scratch, h->implementation, &h->bases, attempt, cf_seconds() + allowed);

    const char *const cause = cause_of(scratch, attempt.variant.base.test->format, &attempt.symptom);
    if (!finding_for(h, cause))
        remember(h, cause, save(h, scratch, &attempt, repeats));
    return finding_for(h, cause);
}

void cf_finding_count_files(cJSON *finding, uint64_t more)
{
    cf_json_put_number(finding, "count", (double)(cf_json_uint(finding, "count", 0) + more));
}

static void take_symptom(hunt *h, const turn *t)
{
    const char *const cause = cause_of(t->scope, t->attempt.variant.base.test->format, &t->attempt.symptom);
    cJSON *finding = finding_for(h, cause);

    /* Each hang takes whole time-outs to confirm and shrink. */
    if (!finding && t->attempt.symptom.kind == CF_SYMPTOM_HANG && !has_time(h) && h->findings->child)
        return;
    if (!finding && (finding = follow_up(h, t->scope, t->attempt)))
        remember(h, cause, finding);
    if (finding)
        cf_finding_count_files(finding, 1);
}

static void try_one(cf_scope *unused, void *arg, size_t position)
{
    const hunt *const h = arg;
    turn *const t = &h->batch[position];

    (void)unused;
    t->was_tried = t->index < h->plan->count && has_time(h);
    if (t->was_tried)
        t->attempt = cf_variant_try(t->scope, h->implementation,
                                    cf_variant_draw(&h->bases, h->plan->seed, t->index), false);
}

static void search(cf_scope *scope, void *arg)
{
    hunt *const h = arg;
    const size_t jobs = h->implementation->command.jobs, size = BATCH_PER_JOB * jobs;

    for (uint64_t next = h->plan->shard - 1; next < h->plan->count && has_time(h);) {
        cf_scope *const round = cf_scope_new(scope);

        h->batch = CF_NEW(round, turn, size);
        for (size_t i = 0; i < size; i++, next += h->plan->shard_count)
            h->batch[i] = (turn){.scope = cf_scope_new(round), .index = next};
        cf_parallel(round, jobs, size, try_one, h);
        for (const turn *t = h->batch; t < h->batch + size; t++) {
            h->tried += t->was_tried;
            if (t->attempt.symptom.kind != CF_SYMPTOM_NONE)
                take_symptom(h, t);
        }
        h->plan->progress(h->tried, (size_t)cJSON_GetArraySize(h->findings), cf_seconds() - h->started);
        cf_scope_free(round);
    }
}

void cf_hunt(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
             const cf_hunt_plan *plan, cJSON *report)
{
    hunt h = {scope, implementation, plan, cf_base_files_load(scope, suite, implementation),
              .started = cf_seconds()};
    cf_error error;

    if (!cf_implementation_has(implementation, &cf_operation_open) &&
        !cf_implementation_has(implementation, &cf_operation_verify))
        cf_fail(CF_USAGE, "the adapter lists neither open nor verify, so there is nothing to fuzz");
    cf_json_put_text(report, "implementation", implementation->name);
    cf_json_put_uint(report, "seed", plan->seed);
    cf_json_put_uint(report, "shard", plan->shard);
    cf_json_put_uint(report, "shard_count", plan->shard_count);
    h.findings = cf_json_put_array(report, "findings");
    if (cf_try(&error, search, &h) != CF_OK && !cf_is_interrupted())
        cf_rethrow(&error);
    cf_json_put_number(report, "files", (double)h.tried);
    cf_json_put_number(report, "seconds", round(10 * (cf_seconds() - h.started)) / 10);
}

void cf_hunt_replay(cf_scope *scope, cf_implementation *implementation, const char *path, bool is_valid,
                    cJSON *report)
{
    /* Its magic may be what was changed, so the name that we gave it tells the format. */
    const cf_span bytes = cf_file_map(scope, path);
    const cf_format format = cf_ends_with(path, ".p64")   ? CF_P64
                             : cf_ends_with(path, ".cmf") ? CF_CMF
                                                          : cf_format_of(bytes);
    cJSON *const findings = cf_json_put_array(report, "findings");

    if (format > CF_CMF || !implementation->reads[format])
        cf_fail(CF_USAGE, "%s is in no format that the implementation reads", path);

    const cf_symptom symptom =
        cf_examine(scope, implementation, (cf_suspect){format, bytes, is_valid, false});
    if (symptom.kind != CF_SYMPTOM_NONE)
        cf_finding_count_files(describe(scope, findings, format, &symptom, path, bytes.size), 1);
    cf_json_put_text(report, "implementation", implementation->name);
    cf_json_put_number(report, "files", 1);
}
