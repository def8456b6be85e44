#include "conformance/report/documents.h"

#include "base/text.h"

size_t cf_result_facts(cf_scope *scope, const cf_result *result, cf_fact facts[CF_MAX_FACTS])
{
    const cf_fact all[CF_MAX_FACTS] = {
        {"expected",
         result->expected ? cf_sprintf(scope, "%s: %s", result->op->name, result->expected) : NULL, false},
        {"happened", result->happened, false},
        {"flaky", result->is_flaky ? "it passed when tried again in a fresh process" : NULL, false},
        {"likely", result->mistake, false},
        {"it said", result->message, true},
        {"file", result->file, true},
        {"by hand", result->direct, true},
        {"replay", result->replay, true},
    };
    size_t count = 0;

    for (size_t i = 0; i < CF_MAX_FACTS; i++)
        if (all[i].text)
            facts[count++] = all[i];
    return count;
}

char *cf_clause_source(cf_scope *scope, const cf_clause *clause)
{
    return cf_sprintf(scope, "%s, %s%s%s", clause->section, cf_level_names[clause->level],
                      *clause->ruling ? ", ruling " : "", clause->ruling);
}

bool cf_runs_have_profile(cf_runs runs, const cf_profile *profile)
{
    for (size_t i = 0; i < runs.count; i++)
        if (cf_tally_of(runs.items[i], profile).total > 0)
            return true;
    return false;
}
