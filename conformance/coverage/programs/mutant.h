/* The mutant build includes this before each source that has checks. Every check becomes a site whose
 * behaviour can be changed at run time, so that one build serves all mutants. The shipped binary has none of
 * it.
 *
 * With CONFORM_MUTANT set to a clause's id, that clause is not checked at all. */
#ifndef CF_CONFORMANCE_COVERAGE_PROGRAMS_MUTANT_H
#define CF_CONFORMANCE_COVERAGE_PROGRAMS_MUTANT_H

#define CF_MUTANT_SITE(clause, is_constant)                                                                  \
    __extension__({                                                                                          \
        static cf_mutant_site cf_here = {__FILE__, __LINE__, __COUNTER__, clause, is_constant, 0, 0, 0};     \
        __attribute__((section("cf_mutant_sites"), used)) static cf_mutant_site *const cf_listed = &cf_here; \
        &cf_here;                                                                                            \
    })
#define CF_SITE_BOUND(clause, bound) cf_mutant_bound(CF_MUTANT_SITE(clause, false), bound)
#define CF_SITE_HOLDS(clause, holds)                                                                         \
    cf_mutant_holds(CF_MUTANT_SITE(clause, __builtin_constant_p(holds)), holds)

#include "reference/report.h"

typedef enum {
    CF_UNCHANGED,
    CF_SWITCHED_OFF,
    CF_LOOSENED,  /* by one; for an equality, upwards; for a multiple, by half */
    CF_LOWERED,   /* an equality, loosened downwards */
    CF_TIGHTENED, /* by one; for a multiple, twofold; an equality or a condition never holds */
    CF_MUTANT_KINDS
} cf_mutant_kind;

typedef struct {
    const char *file;
    unsigned line, serial;
    cf_clause_id clause;
    bool is_constant; /* a CF_RAISE */
    cf_mutant_kind change;

    /* Learned as it runs. */
    bool is_bound, can_be_lowered;
} cf_mutant_site;

/* Every site that was linked, in no order. */
cf_mutant_site *const *cf_mutant_sites(size_t *count);

cf_bound cf_mutant_bound(cf_mutant_site *site, cf_bound bound);
bool cf_mutant_holds(const cf_mutant_site *site, bool holds);

#endif
