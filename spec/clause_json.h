#ifndef CF_SPEC_CLAUSE_JSON_H
#define CF_SPEC_CLAUSE_JSON_H

#include "base/json.h"
#include "spec/clause.h"

/* Every field of the clause's row. */
void cf_clause_describe(const cf_clause *clause, cJSON *entry);

#endif
