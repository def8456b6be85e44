#include "spec/clause.h"
#include "spec/ruling.h"
#include "tests/support/test.h"

TEST(clause_ids_are_unique_and_rulings_exist)
{
    for (cf_clause_id id = 0; id < CF_CLAUSE_COUNT; id++) {
        const cf_clause *const clause = &cf_clauses[id];

        assert_int_equal(cf_clause_find(clause->id), id);
        if (*clause->ruling && !cf_ruling_find(clause->ruling))
            test_fail("%s cites the unknown ruling %s", clause->id, clause->ruling);
    }
}

TEST(readers_must_reject_only_errors)
{
    for (const cf_clause *c = cf_clauses; c < cf_clauses + CF_CLAUSE_COUNT; c++)
        if (c->readers > CF_READERS_EITHER && (c->severity == CF_NOTE || c->severity == CF_WARNING))
            test_fail("%s is a %s, yet readers must %s", c->id, cf_severity_names[c->severity],
                      cf_readers_names[c->readers]);
}
