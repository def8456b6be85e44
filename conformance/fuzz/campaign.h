/* Differential fuzzing of an implementation against the reference. */
#ifndef CF_CONFORMANCE_FUZZ_CAMPAIGN_H
#define CF_CONFORMANCE_FUZZ_CAMPAIGN_H

#include "conformance/runner/driver/implementation.h"

typedef struct {
    uint64_t seed, count;        /* files 0 to count - 1 of the seed's sequence, */
    uint64_t shard, shard_count; /* or every shard_count-th of them, for a shard from 1 */
    double seconds;
    const char *folder;        /* for what is found */
    const char *program;       /* how conform was called */
    const char *replay_prefix; /* "conform fuzz --adapter" */
    void (*progress)(uint64_t tried, size_t findings, double seconds);
} cf_campaign_plan;

/* Fills in a report (see docs/fuzzing.md). Ctrl-C ends the campaign early, and the report stands. */
void cf_campaign(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
                 const cf_campaign_plan *plan, cJSON *report);
/* The same for one file, or one list of requests, that an earlier campaign saved. */
void cf_campaign_replay(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
                        const char *path, bool is_valid, cJSON *report);
/* Joins reports: findings with one cause become one, with the smallest file. */
void cf_campaign_merge(cf_scope *scope, char *const *paths, size_t count, cJSON *report);

/* Adds to the number of files that showed a finding. */
void cf_finding_count_files(cJSON *finding, uint64_t more);

#endif
