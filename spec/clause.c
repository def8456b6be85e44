#include "spec/clause.h"

#include "base/text.h"

#include <string.h>

#define CF_CLAUSE(symbol, id, section, level, binds, basis, severity, readers, ...)                          \
    {                                                                                                        \
        id,                                                                                                  \
        section,                                                                                             \
        CF_##level,                                                                                          \
        CF_BINDS_##binds,                                                                                    \
        CF_BASIS_##basis,                                                                                    \
        CF_##severity,                                                                                       \
        CF_READERS_##readers,                                                                                \
        __VA_ARGS__},

static const cf_clause built_in[CF_CLAUSE_COUNT] = {
#include "clauses.inc"
};

cf_clause cf_clauses[CF_MAX_CLAUSES] = {
#include "clauses.inc"
};

size_t cf_clause_count = CF_CLAUSE_COUNT;

const char *const cf_level_names[] = {"MUST", "SHOULD", "MAY"};
const char *const cf_binds_names[] = {"reader", "writer", "runtime"};
const char *const cf_basis_names[] = {"spec", "ruling", "upstream", "sanity"};
const char *const cf_severity_names[] = {"none", "note", "warning", "error"};
const char *const cf_readers_names[] = {"accept", "either", "reject on verify", "reject"};

const cf_clause *cf_clause_built_in(cf_clause_id clause)
{
    return clause < CF_CLAUSE_COUNT ? &built_in[clause] : NULL;
}

cf_clause_id cf_clause_find(const char *id)
{
    for (cf_clause_id clause = 0; clause < cf_clause_count; clause++)
        if (strcmp(cf_clauses[clause].id, id) == 0)
            return clause;
    return CF_NO_CLAUSE;
}

const char *cf_clause_hint(cf_scope *scope, const char *typed)
{
    cf_nearest nearest = {.typed = typed};

    for (cf_clause_id clause = 0; clause < cf_clause_count; clause++)
        cf_nearest_offer(&nearest, cf_clauses[clause].id);
    return cf_nearest_hint(scope, &nearest);
}
