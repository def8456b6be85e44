/* A recipe names a base file, then changes it step by step: "small; pick <first|last>; rank = <0|5>".
 * A row stands for one case for each choice from its groups. docs/suite-files.md has the notation.
 * Most rows come from spec/cases/; those in C are the ones that serve several formats or operations. */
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
    const char *twin; /* the nearest valid file; if NULL, an invalid file's twin is its base */
    const char *also; /* ids of further clauses that the change cannot help breaking, or that it shows */
    /* From a text file. */
    const char *id;          /* in place of the clause and the name */
    const char *description; /* $N is a choice's label; if NULL, the steps are put into words */
    const char *place;
    bool is_from_folder;
} cf_recipe;

typedef struct {
    cf_format format;
    const cf_operation
        *op; /* NULL for open or verify, as the clause has it; dequantize gets the picked tensor */
    const cf_profile *profile; /* NULL for the container's */
    const char *usual_twin;    /* the id of the twin of each valid file that names none, or NULL */
} cf_recipe_kind;

void cf_recipes_add(cf_suite *suite, cf_recipe_kind kind, const cf_recipe *rows, size_t count);

/* The formats of a cf_use. */
enum {
    P64 = 1 << CF_P64,
    CMF = 1 << CF_CMF,
    GGUF = 1 << CF_GGUF,
    EVERY_FORMAT = (1 << CF_TESTED_FORMATS) - 1
};

/* A valid file that is then listed or decoded. It needs no clause. */
typedef struct {
    unsigned formats;
    const char *name, *recipe;
} cf_use;

/* Adds the rows that are for the kind's format, under its operation. */
void cf_recipes_add_uses(cf_suite *suite, cf_recipe_kind kind, const cf_use *rows, size_t count);

/* Adds one case, whose recipe has no choices. */
void cf_recipe_add_case(cf_suite *suite, cf_case test, const char *recipe);

/* Fails, naming the place, if there is no such clause. */
cf_clause_id cf_recipe_clause(cf_scope *scope, const char *place, const char *id);
/* What a recipe without choices does, as a lower-case phrase. */
const char *cf_recipe_describe(cf_scope *scope, cf_format format, const char *recipe);

#endif
