/* Container cases as data. A recipe names a base file, then changes it step by step:
 *
 *   {P64_TENSOR_RANK, "range", REJECT, "small; pick <first|last>; rank = <0|5>", "spare; pick $1; rank = 4"}
 *
 * Checksums are made good at the end, or at the step `seal`. A row stands for one case for each choice from
 * its <a|b|label=c|7..31> groups, and $N repeats the Nth choice. docs/cases.md lists the steps. */
#ifndef CF_CONFORMANCE_SUITE_CONTAINER_RECIPE_H
#define CF_CONFORMANCE_SUITE_CONTAINER_RECIPE_H

#include "conformance/suite/case.h"

#define ACCEPT .expect = CF_EXPECT_ACCEPT
#define REJECT .expect = CF_EXPECT_REJECT
#define EITHER .expect = CF_EXPECT_EITHER

typedef struct {
    cf_clause_id clause;
    const char *name; /* the case's id is the clause's, this, and the labels of its choices */
    cf_expectation expect;
    const char *recipe;
    const char *twin;  /* the nearest valid file; if NULL, an invalid file's twin is its base */
    const char *also;  /* ids of further clauses that the change cannot help breaking, or that it shows */
    const char *topic; /* stands for the clause in the id, which must stay when a case changes its clause */
} cf_recipe;

typedef struct {
    cf_format format;
    const cf_operation
        *op; /* NULL for open or verify, as the clause has it; dequantize gets the picked tensor */
    const cf_profile *profile; /* NULL for the container's */
    const char *usual_twin;    /* the id of the twin of each valid file that names none, or NULL */
} cf_recipe_kind;

void cf_recipes_add(cf_suite *suite, cf_recipe_kind kind, const cf_recipe *rows, size_t count);
/* Valid files that are then listed or decoded, as the kind's operation says. The rows need no clause. */
void cf_recipes_add_uses(cf_suite *suite, cf_recipe_kind kind, const cf_recipe *rows, size_t count);
/* Adds one case, whose recipe has no choices. */
void cf_recipe_add_case(cf_suite *suite, cf_case test, const char *recipe);

#endif
