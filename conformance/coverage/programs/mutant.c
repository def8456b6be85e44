#include "conformance/coverage/programs/mutant.h"

#include <stdlib.h>

/* The linker defines these symbols at the two ends of the section. */
extern cf_mutant_site *const first_site[] __asm__("__start_cf_mutant_sites");
extern cf_mutant_site *const end_of_sites[] __asm__("__stop_cf_mutant_sites");

cf_mutant_site *const *cf_mutant_sites(size_t *count)
{
    *count = (size_t)(end_of_sites - first_site);
    return first_site;
}

__attribute__((constructor)) static void obey_the_environment(void)
{
    const char *const id = getenv("CONFORM_MUTANT");

    for (cf_mutant_site *const *site = first_site; id && site < end_of_sites; site++)
        if (strcmp(cf_clauses[(*site)->clause].id, id) == 0)
            (*site)->change = CF_SWITCHED_OFF;
}

/* step is 1 to loosen, and -1 to tighten. */
static cf_bound moved(cf_bound bound, int step)
{
    const uint64_t more = cf_add(bound.allowed, 1);
    const uint64_t less = bound.allowed - (bound.allowed > 0);

    if (bound.relation == CF_MULTIPLE_OF)
        bound.allowed = step > 0 ? cf_max(bound.allowed / 2, 1) : cf_mul(bound.allowed, 2);
    else if (bound.relation == CF_AT_LEAST)
        bound.allowed = step > 0 ? less : more;
    else if (bound.relation != CF_EQUAL_TO)
        bound.allowed = step > 0 ? more : less;
    else if (step < 0 || bound.found == more)
        bound.allowed = more;
    return bound;
}

cf_bound cf_mutant_bound(cf_mutant_site *site, cf_bound bound)
{
    const cf_bound always = {0, CF_EQUAL_TO, 0};

    site->is_bound = true;
    site->can_be_lowered |= bound.relation == CF_EQUAL_TO && bound.allowed > 0;
    switch (site->change) {
    case CF_SWITCHED_OFF:
        return always;
    case CF_LOOSENED:
        return moved(bound, 1);
    case CF_LOWERED:
        return bound.found + 1 == bound.allowed ? always : bound;
    case CF_TIGHTENED:
        return moved(bound, -1);
    default:
        return bound;
    }
}

bool cf_mutant_holds(const cf_mutant_site *site, bool holds)
{
    return site->change == CF_UNCHANGED ? holds : site->change == CF_SWITCHED_OFF;
}
