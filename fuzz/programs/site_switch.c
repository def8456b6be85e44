/* For the mutant fuzzer: $FUZZ_SITE switches off the check at FILE:LINE, or is "list". */
#include "conformance/coverage/programs/mutant.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void switch_off_site(void)
{
    const char *const chosen = getenv("FUZZ_SITE");
    const bool lists = chosen && strcmp(chosen, "list") == 0;
    size_t count;
    cf_mutant_site *const *const sites = cf_mutant_sites(&count);

    for (size_t i = 0; chosen && i < count; i++) {
        char place[256];

        snprintf(place, sizeof place, "%s:%u", sites[i]->file, sites[i]->line);
        if (lists)
            printf("%s %s\n", cf_clauses[sites[i]->clause].id, place);
        if (strcmp(place, chosen) == 0)
            sites[i]->change = CF_SWITCHED_OFF;
    }
    if (lists)
        exit(0);
}
