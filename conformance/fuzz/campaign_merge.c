#include "conformance/fuzz/campaign.h"

static void merge_finding(cJSON *findings, const cJSON *finding)
{
    cJSON *const same = cf_json_find(findings, "cause", cf_json_text(finding, "cause"));

    if (same && cf_json_uint(same, "size", 0) <= cf_json_uint(finding, "size", 0)) {
        cf_finding_count_files(same, cf_json_uint(finding, "count", 0));
        return;
    }
    cf_finding_count_files(cf_json_put_copy(findings, NULL, finding), cf_json_uint(same, "count", 0));
    cJSON_Delete(cJSON_DetachItemViaPointer(findings, same));
}

static const cJSON *read_report(cf_scope *scope, const char *path)
{
    const cJSON *const report = cf_json_read_file(scope, path);
    bool is_sound = cf_json_text(report, "implementation") && cJSON_IsArray(cf_json_get(report, "findings"));

    CF_EACH_JSON (finding, cf_json_get(report, "findings"))
        is_sound &= cf_json_text(finding, "cause") != NULL;
    if (!is_sound)
        cf_fail(CF_USAGE, "%s is not a report of `conform fuzz --json`", path);
    return report;
}

static bool is_sibling(const cJSON *a, const cJSON *b)
{
    return cf_json_uint(a, "seed", 0) == cf_json_uint(b, "seed", 0) &&
           cf_json_uint(a, "shard_count", 1) == cf_json_uint(b, "shard_count", 1);
}

/* A shard that never reported must not pass for one that found nothing. */
static void require_whole(const cJSON *const *reports, char *const *paths, size_t count, size_t at)
{
    const uint64_t shard_count = cf_json_uint(reports[at], "shard_count", 1);
    uint64_t siblings = 0;

    if (strcmp(cf_json_text(reports[at], "implementation"), cf_json_text(reports[0], "implementation")) != 0)
        cf_fail(CF_USAGE, "%s and %s are about different implementations", paths[0], paths[at]);
    for (size_t i = 0; i < count; i++) {
        if (!is_sibling(reports[i], reports[at]))
            continue;
        if (i != at && cf_json_uint(reports[i], "shard", 1) == cf_json_uint(reports[at], "shard", 1))
            cf_fail(CF_USAGE, "%s and %s are the same shard", paths[at], paths[i]);
        siblings++;
    }
    if (siblings != shard_count)
        cf_fail(CF_USAGE, "%s is one of %" PRIu64 " shards, and %" PRIu64 " with its seed were given",
                paths[at], shard_count, siblings);
}

void cf_campaign_merge(cf_scope *scope, char *const *paths, size_t count, cJSON *report)
{
    const cJSON **const reports = CF_NEW(scope, const cJSON *, count);
    cJSON *const findings = cf_json_put_array(report, "findings");
    double files = 0;
    double seconds = 0;

    for (size_t i = 0; i < count; i++)
        reports[i] = read_report(scope, paths[i]);
    for (size_t i = 0; i < count; i++) {
        require_whole(reports, paths, count, i);
        files += cf_json_number(reports[i], "files", 0);
        seconds += cf_json_number(reports[i], "seconds", 0);
        CF_EACH_JSON (finding, cf_json_get(reports[i], "findings"))
            merge_finding(findings, finding);
    }
    cf_json_put_text(report, "implementation", cf_json_text(reports[0], "implementation"));
    cf_json_put_number(report, "files", files);
    cf_json_put_number(report, "seconds", seconds);
}
