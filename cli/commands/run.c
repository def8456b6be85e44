#include "base/escape.h"
#include "base/text.h"
#include "cli/implementation.h"
#include "cli/run_report.h"
#include "cli/terminal.h"
#include "conformance/run/keep.h"
#include "conformance/run/known.h"

static void show_progress(size_t done, size_t total, size_t failures)
{
    cli_progress("%zu of %zu cases, %zu failed", done, total, failures);
}

typedef struct {
    cf_scope *scope;
    cf_run *run;
    const cf_command *command;
    const char *folder;
} keeping;

static void keep(cf_scope *unused, void *arg)
{
    const keeping *const job = arg;

    (void)unused;
    cf_keep_failures(job->scope, job->run, job->command, job->folder);
}

/* A folder that cannot be written must not cost the verdict. */
static void keep_failures(cf_scope *scope, const cli_args *args, cf_run *run, const cf_command *command)
{
    const char *const folder = cli_value(args, "--keep");
    keeping job = {scope, run, command, folder && *folder ? folder : "conform-failures"};
    cf_error error;

    if (!cli_flag(args, "--no-keep") && cf_try(&error, keep, &job) != CF_OK)
        cli_complain(scope, "the failing files are not all kept: %s (see --keep)", error.message);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_suite *const suite = cf_suite_load(scope);
    const char *const known = cli_value(args, "--known-failures");
    const cf_run *const earlier = cli_earlier_run(scope, args, suite);
    cf_run_plan plan = {.command = cli_implementation(scope, args),
                        .selection = cli_selection(scope, args),
                        .required = cli_globs(scope, args, "--require"),
                        .is_known = known ? cf_known_read(scope, suite, known) : NULL,
                        .allows_flaky = cli_flag(args, "--allow-flaky"),
                        .progress = show_progress};

    cli_shard(scope, args, &plan.selection.shard, &plan.selection.shard_count);
    cli_check_outputs(scope, args);

    cf_run *const result = cf_run_suite(scope, suite, &plan);
    cli_progress_end();
    cf_add_replay_commands(scope, result,
                           cf_sprintf(scope, "%s run%s", cf_escape_shell(scope, args->program),
                                      cli_implementation_options_text(scope, args)));
    keep_failures(scope, args, result, &plan.command);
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
        "and can be asked for values too. Failures are shown by clause, each with its smallest file.",
    .examples = "conform run -- cortiq verify\n"
                "conform run --reject-exit 1,3 -- python3 reader.py --model {file}\n"
                "conform run --adapter --require 'cmf.dtype.*' --html report.html -- ./my-adapter\n"
                "conform run --known-failures known.txt --junit junit.xml -- ./my-reader",
    .options =
        (const cli_option[]){
            CLI_IMPLEMENTATION_OPTIONS,
            CLI_SELECTION_OPTIONS,
            {"--require", "PROFILE", "fail unless this optional profile is met (a glob; may be repeated)"},
            {"--known-failures", "FILE", "cases that are known to fail; one that passes is an error"},
            {"--allow-flaky", NULL, "forgive a failure that a fresh process does not repeat"},
            {"--keep", "DIR", "where failing files go (default conform-failures)"},
            {"--no-keep", NULL, "keep no files"},
            {"--name", "TEXT", "what reports call the implementation"},
            CLI_RUN_REPORT_OPTIONS,
            {0}},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .runs_a_program = true,
    .run = run,
};
