#ifndef CF_CONFORMANCE_CASE_CLAUSES_H
#define CF_CONFORMANCE_CASE_CLAUSES_H

#include "conformance/case.h"

static inline bool cf_case_tests(const cf_case *test, cf_clause_id clause)
{
    for (size_t i = 0; i < test->clause_count; i++)
        if (test->clauses[i] == clause)
            return true;
    return false;
}

#endif
