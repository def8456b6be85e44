/* A ruling records where a spec contradicts itself or is silent, what its authors' code does, and our choice.
 * Clauses name the ruling that they rest on. */
#ifndef CF_SPEC_RULING_H
#define CF_SPEC_RULING_H

#include <stddef.h>

typedef struct {
    const char *id; /* R for P64, C for CMF */
    const char *title, *conflict, *choice;
} cf_ruling;

/* Those of spec/rulings.txt, and any that --suite adds. */
extern const cf_ruling *cf_rulings;
extern size_t cf_ruling_count;

/* NULL if there is none. */
const cf_ruling *cf_ruling_find(const char *id);

#endif
