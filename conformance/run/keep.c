#include "conformance/run/keep.h"

#include "base/escape.h"
#include "base/text.h"
#include "conformance/run/verdict.h"

void cf_add_replay_commands(cf_scope *scope, cf_run *run, const char *prefix)
{
    for (cf_result *result = run->results; result < run->results + run->count; result++) {
        const cf_case *const test = result->test;
        const bool needs_require = !run->is_adapter && test->op->suits_file_mode;

        if (cf_is_failure(result))
            result->replay = cf_sprintf(
                scope, "%s%s%s --only %s -- %s", prefix, needs_require ? " --require " : "",
                needs_require ? test->profile->name : "", cf_escape_shell(scope, test->id), run->command);
    }
}

void cf_keep_failures(cf_scope *scope, cf_run *run, const cf_command *command, const char *folder)
{
    size_t count;
    const cf_clause_group *const groups = cf_group_by_clause(scope, run, cf_is_new_failure, &count);

    for (const cf_clause_group *group = groups; group < groups + count; group++)
        for (size_t i = 0; i < group->count && (i == 0 || !group->results[i]->test->is_huge); i++) {
            cf_result *const result = &run->results[group->results[i] - run->results];
            cf_scope *const building = cf_scope_new(scope);
            const char *const home = cf_sprintf(building, "%s/%s", folder, result->test->id);

            result->file = cf_sprintf(scope, "%s", cf_trial_build(building, result->test, home)->file);
            if (!command->is_adapter)
                result->direct = cf_command_text(scope, command, result->file);
            cf_scope_free(building);
        }
}
