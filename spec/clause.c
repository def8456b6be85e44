#include "spec/clause.h"

#include <string.h>

const cf_clause cf_clauses[CF_CLAUSE_COUNT] = {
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
#include "clauses.inc"
#undef CF_CLAUSE
};

const char *const cf_level_names[] = {"MUST", "SHOULD", "MAY"};
const char *const cf_binds_names[] = {"reader", "writer", "runtime"};
const char *const cf_basis_names[] = {"spec", "ruling", "upstream", "sanity"};
const char *const cf_severity_names[] = {"none", "note", "warning", "error"};
const char *const cf_readers_names[] = {"accept", "either", "reject on verify", "reject"};

cf_clause_id cf_clause_find(const char *id)
{
    cf_clause_id clause = 0;

    while (clause < CF_CLAUSE_COUNT && strcmp(cf_clauses[clause].id, id) != 0)
        clause++;
    return clause;
}
