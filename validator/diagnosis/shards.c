/* Sets whose shards are not all there, or do not belong together. */
#include "base/buffer.h"
#include "base/file.h"
#include "validator/diagnosis/evidence.h"

static bool conclude_missing(const cf_evidence *e, const cf_report *report, uint64_t count,
                             cf_clause_id clause)
{
    const uint64_t missing = report->raised[clause];
    cf_buffer names = {.scope = e->scope};

    for (size_t i = 0; i < report->finding_count; i++)
        if (report->findings[i].clause == clause)
            cf_buffer_printf(&names, "%s%s", names.size ? ", " : "", cf_path_name(report->findings[i].path));
    return cf_conclude(
        e, "missing-shards", CF_BLAME_TRANSFER,
        "Download the missing files into the same folder. To check this file by itself, use --alone.",
        "%" PRIu64 " of the model's %" PRIu64 " shards %s missing: %s%s.", missing, count,
        missing == 1 ? "is" : "are", cf_buffer_text(&names), missing > CF_FINDINGS_PER_CLAUSE ? ", ..." : "");
}

bool cf_suspect_shards(const cf_evidence *e, const cf_report *report, uint64_t count, cf_clause_id missing,
                       cf_clause_id renamed, cf_clause_set mixed)
{
    if (report->raised[missing])
        return conclude_missing(e, report, count, missing);
    if (report->raised[renamed])
        return cf_conclude(e, "renamed-shard", CF_BLAME_MISTAKE,
                           "Give it its name back, beside the others, or check it with --alone.",
                           "The file is one shard of a model, under another name.");
    return cf_report_has_any(report, mixed) &&
           cf_conclude(e, "mixed-shards", CF_BLAME_MISTAKE,
                       "Remove the set, and download all its shards from one revision.",
                       "The shards are not all of one set: some are probably left over from another build.");
}
