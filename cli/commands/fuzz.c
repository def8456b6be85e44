#include "base/escape.h"
#include "base/text.h"
#include "cli/implementation.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "conformance/fuzz/campaign.h"

#include <math.h>
#include <time.h>

static void show_progress(uint64_t tried, size_t findings, double seconds)
{
    cli_progress("%.0f s: %" PRIu64 " files, %.0f a second, %zu found", seconds, tried,
                 (double)tried / seconds, findings);
}

static cf_campaign_plan plan_of(cf_scope *scope, const cli_args *args)
{
    const char *const folder = cli_value(args, "-o");
    cf_campaign_plan plan = {
        .seed =
            cli_uint(args, "--seed", cli_value(args, "--shard") ? 0 : (uint64_t)time(NULL), 0, UINT64_MAX),
        .count = cli_uint(args, "--count", INT64_MAX, 1, INT64_MAX),
        .seconds = cli_number(args, "--seconds", cli_value(args, "--count") ? INFINITY : 60, 0.001, 1e9),
        .folder = folder && *folder ? folder : "conform-findings",
        .program = args->program,
        .replay_prefix = cf_sprintf(scope, "%s fuzz%s", cf_escape_shell(scope, args->program),
                                    cli_implementation_options_text(scope, args)),
        .progress = show_progress};

    cli_shard(scope, args, &plan.shard, &plan.shard_count);
    return plan;
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_suite *const suite = cf_suite_load(scope);
    const cf_command command = cli_implementation(scope, args);
    const cf_campaign_plan plan = plan_of(scope, args);
    cf_implementation *const implementation = cf_implementation_start(scope, suite, &command);

    cf_require_some_format(scope, implementation);
    cJSON *const report = cli_json_document(scope);

    if (cli_value(args, "--replay"))
        cf_campaign_replay(scope, suite, implementation, cli_value(args, "--replay"),
                           cli_flag(args, "--valid"), report);
    else
        cf_campaign(scope, suite, implementation, &plan, report);
    return cli_print_fuzz_report(scope, args, report);
}

const cli_command cli_command_fuzz = {
    .name = "fuzz",
    .operands = "[--] IMPL [ARG...]",
    .summary = "put mutated files and random models to an implementation and to the reference",
    .details =
        "IMPL is talked to as by `conform run`. Crashes, hangs, accepted files that must be rejected,\n"
        "refused valid files and differing values, logits and tokens are grouped by cause, shrunk and "
        "saved.\n"
        "A point on which the specs let readers differ is never reported.",
    .examples = "conform fuzz --seconds 600 -- cortiq verify\n"
                "conform fuzz --adapter --seed 7 --count 5000 -o findings -- ./my-adapter",
    .options =
        (const cli_option[]){
            {"--seconds", "N", "stop after this long (default 60, or none with --count)"},
            {"--count", "N", "stop after N files, among all shards"},
            {"--seed", "N", "the same seed gives the same files (default: the time; 0 for a shard)"},
            {"-o", "DIR", "where findings go (default conform-findings)"},
            {"--replay", "FILE", "try only this saved model file or requests.json"},
            {"--valid", NULL, "with --replay: the file must be accepted"},
            CLI_IMPLEMENTATION_OPTIONS,
            CLI_JSON_OPTION,
            {0}},
    .runs_a_program = true,
    .run = run,
};
