/* The oldest release of cortiq that opens a file, and that runs it. */
#include "base/text.h"
#include "validator/cmf/rows.h"

static void need(cf_verdict *v, const char *release, const char *reason)
{
    if (strverscmp(release, v->oldest_release) > 0) {
        v->oldest_release = release;
        v->release_reason = reason;
    }
}

static bool is_known_to_some_release(const cf_container *file)
{
    const cf_edition *const newest = cf_newest_edition(CF_CMF);

    for (size_t i = 0; i < file->tensors.count; i++)
        if (file->tensors.items[i].dtype_id > newest->last_dtype)
            return false;
    return file->cmf->version == CMF_VERSION && (file->cmf->features & ~newest->features) == 0;
}

/* These are only warnings, as the spec allows such a header. */
static bool has_header_that_upstream_refuses(const cf_report *report)
{
    return report->raised[CMF_HEADER_KEYS] || report->raised[CMF_HEADER_TYPES] ||
           report->raised[CMF_HEADER_QUANT_TYPE] || report->raised[CMF_SKILL_SELECTION_RANK];
}

void cmf_find_oldest_release(cf_verdict *v)
{
    static const char *const dtype_releases[] = {[CMF_U32] = "0.8.1",
                                                 [CMF_U64] = "0.8.1",
                                                 [CMF_BLR] = "0.8.20",
                                                 [CMF_Q1G] = "0.8.20",
                                                 [CMF_MXFP4] = "0.8.25"};
    const cf_container *const file = v->container;
    const char *const anchor = cf_json_text(cf_json_get(file->cmf->arch, "anchor_core"), "kind");
    cf_scope *const scope = v->report->scope;
    bool is_used[CF_COUNT(dtype_releases)] = {false};

    if (!is_known_to_some_release(file) || has_header_that_upstream_refuses(v->report))
        return;
    v->oldest_release = cmf_format.editions[0].name;
    for (unsigned bit = 0; bit < CF_COUNT(cmf_later_features); bit++)
        if (file->cmf->features >> bit & 1 && cmf_later_features[bit].release)
            need(v, cmf_later_features[bit].release,
                 cf_sprintf(scope, "feature bit %u (%s)", bit, cmf_later_features[bit].name));
    for (size_t i = 0; i < file->tensors.count; i++)
        is_used[file->tensors.items[i].dtype_id] = true;
    for (uint32_t id = 0; id < CF_COUNT(dtype_releases); id++)
        if (is_used[id] && dtype_releases[id])
            need(v, dtype_releases[id],
                 cf_sprintf(scope, "the dtype %s", cf_dtype_by_id(CF_DTYPES_CMF, id)->name));
    if (anchor && strcmp(anchor, "swa_sink_v2") == 0)
        need(v, "0.8.51", "anchor_core's kind swa_sink_v2");

    const cmf_feature later = cmf_unannounced_feature(file->cmf->arch, &file->tensors);
    if (later.name && strverscmp(later.release, v->oldest_release) > 0) {
        v->running_release = later.release;
        v->running_reason = later.name;
    }
}
