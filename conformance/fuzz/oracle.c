#include "conformance/fuzz/oracle.h"

#include "base/half.h"
#include "validator/values.h"

#include <math.h>

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    cf_format format;
    const cf_edition *edition;
    cf_span bytes;
    cf_report *report;
    const cf_container *file;
} reading;

static void read_file(cf_scope *unused, void *arg)
{
    reading *const r = arg;
    const cf_tensor_visitor scan = cf_value_scan(r->scope, r->report, r->ops);
    cf_reading how = {.ops = r->ops, .depth = CF_DEPTH_VERIFY, .visitor = &scan};

    (void)unused;
    how.editions[r->format] = r->edition;
    r->file = cf_container_read(r->scope, r->report, r->format, r->bytes, &how);
}

/* After an error that readers may take either way, they may also see the rest of the file another way. */
static const cf_finding *firm_reason(const cf_report *report, cf_readers readers)
{
    for (size_t i = 0; i < report->finding_count; i++) {
        const cf_clause *const clause = &cf_clauses[report->findings[i].clause];

        if (clause->readers == readers)
            return &report->findings[i];
        if (clause->readers == CF_READERS_EITHER && clause->severity == CF_ERROR)
            break;
    }
    return NULL;
}

cf_oracle cf_oracle_of(cf_scope *scope, const cf_ops *ops, cf_format format, const cf_edition *edition,
                       cf_span bytes)
{
    reading r = {scope, ops, format, edition, bytes, cf_report_new(scope, "the file"), NULL};
    cf_error error;

    if (cf_try(&error, read_file, &r) != CF_OK && error.status != CF_LIMIT)
        cf_rethrow(&error);

    const cf_readers readers = cf_report_readers(r.report);
    const cf_finding *const reason = readers > CF_READERS_EITHER ? firm_reason(r.report, readers) : NULL;
    const bool is_faultless =
        readers == CF_READERS_ACCEPT && r.report->totals[CF_ERROR] + r.report->totals[CF_WARNING] == 0;

    return (cf_oracle){r.file, reason || is_faultless ? readers : CF_READERS_EITHER,
                       reason ? reason : cf_report_worst(r.report)};
}

/* A ladder that leaves f32's range gives other rungs by its formula than by repeated multiplication. */
static bool is_wild_ladder(const cf_payload *payload, cf_half_run run)
{
    const float limit = run.kind == CF_HALF_LADDER_BASE   ? 40
                        : run.kind == CF_HALF_LADDER_STEP ? 2.5f
                                                          : INFINITY;

    for (uint64_t i = 0; i < run.count; i++)
        if (fabsf(cf_load_f16(payload->data + run.offset + i * run.stride)) > limit)
            return true;
    return false;
}

bool cf_has_settled_values(const cf_payload *payload)
{
    const uint64_t count = cf_mul(payload->rows, payload->cols);

    if (!payload->is_decodable || payload->dtype->is_raw || count == 0)
        return false;

    const cf_halves halves = payload->dtype->halves(payload, 0, count);
    return !is_wild_ladder(payload, halves.runs[0]) && !is_wild_ladder(payload, halves.runs[1]);
}
