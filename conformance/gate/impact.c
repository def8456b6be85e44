#include "conformance/gate/impact.h"

#include "base/text.h"
#include "conformance/coverage/sites.h"

const cf_impact *cf_clause_impacts(cf_scope *scope, const cf_suite *suite)
{
    cf_impact *const impacts = CF_NEW(scope, cf_impact, cf_clause_count);

    for (const cf_site *site = cf_sites; site->file; site++) {
        cf_impact *const impact = &impacts[site->clause];
        *CF_PUSH(scope, impact->checks, impact->check_count) =
            cf_sprintf(scope, "%s:%u", site->file, site->line);
    }
    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++)
        for (size_t i = 0; i < test->clause_count; i++) {
            cf_impact *const impact = &impacts[test->clauses[i]];
            *CF_PUSH(scope, impact->cases, impact->case_count) = test->id;
        }
    return impacts;
}
