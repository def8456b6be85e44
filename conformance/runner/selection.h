/* Which cases a run or an export takes. */
#ifndef CF_CONFORMANCE_RUNNER_SELECTION_H
#define CF_CONFORMANCE_RUNNER_SELECTION_H

#include "conformance/suite/case.h"

typedef struct {
    const char **items;
    size_t count;
} cf_globs;

/* A case must match each list that is not empty, and nothing in `skipped`. */
typedef struct {
    cf_format format; /* or CF_NO_FORMAT */
    cf_globs ids, skipped, clauses, profiles;
    bool skips_huge;
    uint64_t shard, shard_count; /* from 1 */
} cf_selection;

bool cf_globs_match(cf_globs globs, const char *name);

/* A flag for each case of the suite, before sharding. Fails, with the nearest name, if a glob matches
 * nothing, and if no case is left. */
bool *cf_select(cf_scope *scope, const cf_suite *suite, const cf_selection *selection);
/* Clears the flags of the other shards' cases. */
void cf_select_shard(const cf_suite *suite, const cf_selection *selection, bool *is_selected);
/* The profiles that the globs name, ending with NULL. Fails if a glob has no selected case; one of
 * `if_run` need have none. */
const cf_profile **cf_select_required(cf_scope *scope, const cf_suite *suite, cf_globs globs, cf_globs if_run,
                                      const bool *is_selected);

#endif
