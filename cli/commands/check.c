#include "base/escape.h"
#include "base/file.h"
#include "cli/command.h"
#include "cli/reports.h"
#include "cli/selection.h"
#include "cli/terminal.h"
#include "validator/key.h"

#include <stdio.h>

typedef struct {
    cf_scope *scope;
    cf_check_options options;
    bool is_verbose;
    cJSON *files; /* NULL for text */
    const char *path;
    bool has_fault, lacks_verdict;

    /* The latest verdict is kept, as the paths that follow may be other shards of its set. */
    cf_scope *latest_scope;
    cf_verdict latest;
    const cJSON *latest_entry;
    size_t next_shard;
} checker;

static bool is_covered(checker *c)
{
    const cf_container *const set = c->latest.container;

    while (set && c->next_shard < set->shard_count && strcmp(set->shards[c->next_shard]->path, c->path) < 0)
        c->next_shard++;
    return set && c->next_shard < set->shard_count && strcmp(set->shards[c->next_shard]->path, c->path) == 0;
}

static void refer_to_latest(cf_scope *scope, const checker *c)
{
    static const char *const shared[] = {"format", "verdict", "answers", "findings"};

    if (!c->files) {
        printf("%s: checked with its set, above\n", cf_escape_terminal(scope, c->path));
        return;
    }

    cJSON *const entry = cf_json_put_object(c->files, NULL);
    cf_json_put_text(entry, "path", c->path);
    cf_json_put_text(entry, "checked_with", c->latest.path);
    for (size_t i = 0; i < CF_COUNT(shared); i++)
        cf_json_put_copy(entry, shared[i], cf_json_get(c->latest_entry, shared[i]));
}

static void check_one(cf_scope *scope, void *arg)
{
    checker *const c = arg;

    if (is_covered(c)) {
        refer_to_latest(scope, c);
        return;
    }
    cf_scope_free(c->latest_scope);
    c->latest_scope = NULL;
    c->latest = (cf_verdict){0};
    c->next_shard = 0;
    c->latest_scope = cf_scope_new(c->scope);
    cli_progress("checking %.60s", cf_escape_terminal(scope, cf_path_name(c->path)));

    const cf_verdict verdict = cf_check_file(c->latest_scope, c->path, &c->options);
    cli_progress_end();
    if (c->files) {
        cJSON *const entry = cf_json_new_object(c->latest_scope);

        cf_verdict_describe(&verdict, entry);
        c->latest_entry = cf_json_put_copy(c->files, NULL, entry);
    } else {
        cli_print_verdict(scope, &verdict, c->is_verbose);
    }
    c->latest = verdict;
    c->has_fault |= verdict.has_failed;
    c->lacks_verdict |= !verdict.has_passed;
}

static void give_up(checker *c, const char *path, const char *reason)
{
    const bool names_it = strstr(reason, path);

    c->lacks_verdict = true;
    cli_complain(c->scope, "%s%s%s", names_it ? "" : path, names_it ? "" : ": ", reason);
    if (!c->files)
        return;

    cJSON *const entry = cf_json_put_object(c->files, NULL);
    cf_json_put_text(entry, "path", path);
    cf_json_put_text(entry, "format", cf_format_names[CF_NO_FORMAT]);
    cf_json_put_text(entry, "verdict", "none");
    cf_json_put_text(entry, "error", reason);
    cf_json_put_array(entry, "findings");
}

static void attempt(checker *c, const char *path, cf_job *job)
{
    cf_error error;

    c->path = path;
    if (cf_try(&error, job, c) == CF_OK)
        return;
    c->has_fault |= error.status == CF_INVALID; /* the source or the base */
    give_up(c, path, error.message);
}

static void check_folder(cf_scope *scope, void *arg)
{
    checker *const c = arg;
    size_t count;
    char **const paths = cf_models_in_folder(c->scope, c->path, &count);

    (void)scope;
    if (count == 0)
        cf_fail(CF_USAGE, "%s holds no P64, CMF or GGUF file", c->path);
    for (size_t i = 0; i < count; i++)
        attempt(c, paths[i], check_one);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_ops ops = cli_ops(scope, args);
    cJSON *const document = cli_flag(args, "--json") ? cli_json_document(scope) : NULL;
    uint8_t key[CF_ED25519_KEY_SIZE];
    checker c = {.scope = scope,
                 .options = {&ops, cli_flag(args, "--strict"), cli_flag(args, "--alone"),
                             cli_value(args, "--source"), cli_value(args, "--base"),
                             cli_flag(args, "--key") ? key : NULL, cli_edition(scope, args)},
                 .is_verbose = cli_flag(args, "--verbose"),
                 .files = document ? cf_json_put_array(document, "files") : NULL};

    if (c.options.key)
        cf_public_key_read(scope, cli_value(args, "--key"), key);
    for (size_t i = 0; i < args->operand_count; i++)
        attempt(&c, args->operands[i], cf_path_is_folder(args->operands[i]) ? check_folder : check_one);
    if (document)
        cli_print_json(scope, document);
    return c.has_fault ? CLI_AT_FAULT : c.lacks_verdict ? CLI_NO_VERDICT : CLI_ALL_WELL;
}

const cli_command cli_command_check = {
    .name = "check",
    .operands = "FILE...",
    .summary = "say whether model files are intact, conforming, sane and runnable",
    .details =
        "Verifies every checksum and scans every value. Given any shard, it checks the whole set;\n"
        "given a folder, every model in it. GGUF has no checksums, so only some damage to it can be seen.",
    .examples = "conform check model.cmf\n"
                "conform check model-00001-of-00003.gguf\n"
                "conform check --strict --source model.gguf model.p64\n"
                "conform check --json ~/models",
    .options =
        (const cli_option[]){
            {"--strict", NULL, "count warnings as errors"},
            {"--alone", NULL, "check a shard without its siblings"},
            {"--source", "MODEL", "prove parity with the model that it was converted from"},
            {"--base", "MODEL", "check a skill file against its base"},
            {"--key", "PUBKEY", "require a signature by this key (hex digits, or a file)"},
            {"--edition", "NAME", "judge by this edition, such as 0.5.63 (default: the newest)"},
            {"--verbose", NULL, "fold nothing, and list every damaged tensor"},
            CLI_JSON_OPTION,
            CLI_THREADS_OPTION,
            CLI_ENGINE_OPTION,
            {0}},
    .run = run,
};
