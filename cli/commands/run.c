#include "base/text.h"
#include "cli/implementation.h"
#include "cli/run_report.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "conformance/runner/keep.h"
#include "conformance/runner/known.h"

static void show_progress(size_t done, size_t total, size_t failures)
{
    cli_progress("%zu of %zu cases, %zu failed", done, total, failures);
}

typedef struct {
    cf_scope *scope;
    const cli_args *args;
    cf_run *run;
    cf_keep_options keep;
} aftermath;

static void keep(cf_scope *unused, void *arg)
{
    const aftermath *const job = arg;

    (void)unused;
    cf_keep_failures(job->scope, job->run, &job->keep);
}

/* The verdict is still printed if the --keep folder cannot be written. */
static void keep_failures(aftermath *job, cf_run *run)
{
    cf_error error;

    job->run = run;
    cf_add_replay_commands(job->scope, run, &job->keep);
    if (!cli_flag(job->args, "--no-keep") && cf_try(&error, keep, job) != CF_OK)
        cli_complain(job->scope, "the failing files are not all kept: %s (see --keep)", error.message);
}

static void explain_refusal(void *arg, cf_run *run)
{
    aftermath *const job = arg;

    keep_failures(job, run);
    for (const cf_result *result = run->results; result < run->results + run->count; result++) {
        cli_complain(job->scope, "it does not accept %s, a plain valid file", result->test->id);
        /* Only a wrong hash is explained by a ruling. Otherwise it would bury the command's own message. */
        for (const cf_fact *fact = cf_result_facts(job->scope, result); fact->label; fact++)
            if (result->mistake || strcmp(fact->label, "ruling") != 0)
                cli_complain(job->scope, "  %-9s %s", fact->label,
                             cf_replace_all(job->scope, fact->text, "\n", " "));
    }
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_suite *const suite = cli_suite(scope, args);
    const char *const known = cli_value(args, "--known-failures");
    const char *const kept = cli_value(args, "--keep");
    const cf_run *const earlier = cli_earlier_run(scope, args, suite);
    aftermath job = {.scope = scope, .args = args};
    cf_run_plan plan = {.command = cli_implementation(scope, args),
                        .selection = cli_selection(scope, args),
                        .required = cli_globs(scope, args, "--require"),
                        .known = known ? cf_known_read(scope, suite, known) : NULL,
                        .after = cli_globs(scope, args, "--after"),
                        .allows_flaky = cli_flag(args, "--allow-flaky"),
                        .is_strict = cli_flag(args, "--strict"),
                        .explain_refusal = explain_refusal,
                        .arg = &job,
                        .progress = show_progress};

    job.keep = (cf_keep_options){.program = args->program,
                                 .options = cli_implementation_options_text(scope, args),
                                 .command = &plan.command,
                                 .folder = kept && *kept ? kept : "conform-failures"};
    if (plan.after.count > 0 && (!plan.command.is_adapter || plan.command.jobs > 1))
        cf_fail(CF_USAGE, "--after is for one process: it needs --adapter, and one job");
    if (plan.after.count > 0)
        plan.command.parallel_jobs = 0;
    if (plan.command.is_adapter && kept && kept[cf_utf8_prefix(cf_span_of(kept))])
        cf_fail(CF_USAGE, "--keep %s is not UTF-8, so the saved requests could not name their files", kept);
    cli_shard(scope, args, &plan.selection.shard, &plan.selection.shard_count);
    cli_check_outputs(scope, args);
    cf_keep_freed_memory();

    cf_run *const result = cf_run_suite(scope, suite, &plan);
    cli_progress_end();
    keep_failures(&job, result);
    if (cli_value(args, "--name")) {
        result->name = cli_value(args, "--name");
        result->version = NULL;
    }
    return cli_report_run(scope, args, result, earlier);
}

const cli_command cli_command_run = {
    .name = "run",
    .operands = "[--] IMPL [ARG...]",
    .summary = "test an implementation against the suite",
    .details =
        "IMPL is started for each file, whose path replaces {file} or is appended. Exit status 0 accepts\n"
        "the file, 1 rejects it, and any other end is a crash. With --adapter, IMPL answers JSON lines,\n"
        "and can be asked for values too. Failures are shown by cause, each with its smallest file.",
    .examples = "conform run -- cortiq verify\n"
                "conform run --reject-exit 1,3 -- python3 reader.py --model {file}\n"
                "conform run --adapter --require 'cmf.dtype.*' --html report.html -- ./my-adapter\n"
                "conform run --known-failures known.txt --junit junit.xml -- ./my-reader",
    .options =
        (const cli_option[]){
            CLI_IMPLEMENTATION_OPTIONS,
            CLI_SELECTION_OPTIONS,
            CLI_SUITE_OPTION,
            {"--require", "PROFILE", "fail unless this optional profile is met (a glob; may be repeated)"},
            {"--known-failures", "FILE", "cases that are known to fail; one that passes is an error"},
            {"--strict", NULL, "also require a refusal of each file in which check finds an error"},
            {"--after", "CASE", "first send this case's requests to the same adapter (may be repeated)"},
            {"--allow-flaky", NULL, "forgive a failure that does not repeat"},
            {"--keep", "DIR", "where failing files go (default conform-failures)"},
            {"--no-keep", NULL, "keep no files"},
            {"--name", "TEXT", "what reports call the implementation"},
            CLI_RUN_REPORT_OPTIONS,
            {0}},
    .runs_a_program = true,
    .run = run,
};
