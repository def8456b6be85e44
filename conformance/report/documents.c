#include "conformance/report/documents.h"

#include "base/text.h"
#include "spec/ruling.h"

enum { EARLIER_CASES_NAMED = 4 };

static const char *state_text(cf_scope *scope, const cf_result *result)
{
    size_t count;

    if (!result->after && result->test->has_earlier)
        return "it passes in a fresh process, and fails after the case's own earlier requests";
    if (!result->after)
        return "it passes in a fresh process, and fails again after the same earlier requests";

    char **const ids = cf_split(scope, result->after, ",", &count);
    return cf_sprintf(
        scope, "it passes in a fresh process, and fails after %s",
        count <= EARLIER_CASES_NAMED
            ? cf_sprintf(scope, "the requests of %s", cf_replace_all(scope, result->after, ",", ", then "))
            : cf_sprintf(scope, "%zu cases, from %s to %s", count, ids[0], ids[count - 1]));
}

/* The ruling that its mistake cites, or else its clause's. */
static const char *ruling_text(cf_scope *scope, const cf_result *result)
{
    static const char citation[] = "(ruling ";
    const char *const cited = result->mistake ? strstr(result->mistake, citation) : NULL;
    const char *const id = cited ? cited + strlen(citation) : cf_clauses[cf_result_clause(result)].ruling;
    const cf_ruling *const ruling = cf_ruling_find(cf_sprintf(scope, "%.*s", (int)strcspn(id, ")"), id));

    return ruling ? cf_sprintf(scope, "%s: %s\n%s", ruling->id, ruling->conflict, ruling->choice) : NULL;
}

const cf_fact *cf_result_facts(cf_scope *scope, const cf_result *result)
{
    const cf_fact all[] = {
        {"expected",
         result->expected ? cf_sprintf(scope, "%s: %s", result->op->name, result->expected) : NULL, false},
        {"happened", result->happened, false},
        {"flaky", result->is_flaky ? "it did not repeat, alone or after the same requests" : NULL, false},
        {"state bug", result->is_stateful ? state_text(scope, result) : NULL, false},
        {"altered",
         result->altered ? cf_sprintf(scope, "it changed or removed its input %s", result->altered) : NULL,
         false},
        {"likely", result->mistake, false},
        {"it said", result->message, true},
        {"ruling", result->is_stateful ? NULL : ruling_text(scope, result), false},
        {"file", result->file, true},
        {"requests", result->requests, true},
        {"answer", result->answer, true},
        {"trace", result->trace, true},
        {"by hand", result->direct, true},
        {"replay", result->replay, true},
    };
    cf_fact *const facts = CF_NEW(scope, cf_fact, CF_COUNT(all) + 1);

    for (size_t i = 0, count = 0; i < CF_COUNT(all); i++)
        if (all[i].text)
            facts[count++] = all[i];
    return facts;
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
