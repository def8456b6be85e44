#include "reference/report.h"

#include "base/buffer.h"
#include "base/text.h"

cf_report *cf_report_new(cf_scope *scope, const char *path)
{
    cf_report *const report = CF_NEW(scope, cf_report, 1);

    report->scope = scope;
    report->path = path;
    return report;
}

static const char *keep(cf_report *report, const char *text)
{
    return text ? cf_sprintf(report->scope, "%s", text) : NULL;
}

bool cf_clause_set_has(cf_clause_set clauses, cf_clause_id clause)
{
    for (size_t i = 0; i < clauses.count; i++)
        if (clauses.ids[i] == clause)
            return true;
    return false;
}

/* Counts the breach. Gives a finding for the caller to fill in, or NULL if the clause is waived or has
 * enough. */
static cf_finding *record(cf_report *report, cf_clause_id clause, cf_place place)
{
    if (cf_clause_set_has(report->waived, clause))
        return NULL;
    report->totals[cf_clauses[clause].severity]++;
    if (++report->raised[clause] > CF_FINDINGS_PER_CLAUSE)
        return NULL;

    const cf_finding finding = {
        .clause = clause,
        .path = keep(report, report->path),
        .place = {place.offset, keep(report, place.field), keep(report, place.tensor)},
        .message = ""};
    cf_finding *const slot = CF_PUSH(report->scope, report->findings, report->finding_count);
    *slot = finding;
    return slot;
}

void cf_raise(cf_report *report, cf_clause_id clause, cf_place place, const char *format, ...)
{
    cf_finding *const finding = record(report, clause, place);

    if (finding)
        finding->message = CF_FORMATTED(report->scope, format);
}

static const char *number_text(cf_scope *scope, uint64_t value)
{
    return value == UINT64_MAX ? "2^64 - 1 or more" : cf_sprintf(scope, "%" PRIu64, value);
}

void cf_raise_bound(cf_report *report, cf_clause_id clause, cf_place place, cf_bound bound)
{
    static const char *const relations[] = {"", "at least ", "at most ", "below ", "a multiple of "};
    cf_finding *const finding = record(report, clause, place);

    if (!finding)
        return;
    finding->has_values = true;
    finding->found = bound.found;
    finding->relation = bound.relation;
    finding->allowed = bound.allowed;
    finding->message = cf_sprintf(
        report->scope, "%s is %s, but %s be %s%s", place.field ? place.field : "the value",
        number_text(report->scope, bound.found), cf_clauses[clause].level == CF_MUST ? "must" : "should",
        relations[bound.relation], number_text(report->scope, bound.allowed));
}

const cf_finding *cf_report_worst(const cf_report *report)
{
    const cf_finding *worst = NULL;

    for (size_t i = 0; i < report->finding_count; i++)
        if (!worst || cf_clauses[report->findings[i].clause].severity > cf_clauses[worst->clause].severity)
            worst = &report->findings[i];
    return worst;
}

bool cf_report_has_any(const cf_report *report, cf_clause_set clauses)
{
    for (size_t i = 0; i < clauses.count; i++)
        if (report->raised[clauses.ids[i]])
            return true;
    return false;
}

cf_readers cf_report_readers(const cf_report *report)
{
    cf_readers readers = CF_READERS_ACCEPT;

    for (size_t i = 0; i < report->finding_count; i++)
        readers = (cf_readers)cf_max(readers, cf_clauses[report->findings[i].clause].readers);
    return readers;
}

char *cf_finding_text(cf_scope *scope, const cf_finding *finding)
{
    cf_buffer text = {.scope = scope};

    if (finding->place.tensor && *finding->place.tensor)
        cf_buffer_printf(&text, "%.200s: ", finding->place.tensor);
    cf_buffer_printf(&text, "%s (%s", finding->message, cf_clauses[finding->clause].id);
    if (finding->place.offset != CF_NOWHERE)
        cf_buffer_printf(&text, ", at byte %" PRIu64, finding->place.offset);
    cf_buffer_printf(&text, ")");
    return cf_buffer_text(&text);
}

void cf_report_require_clean(const cf_report *report)
{
    if (report->totals[CF_ERROR] == 0)
        return;

    const cf_finding *const first = cf_report_worst(report);
    cf_fail(CF_INVALID, "%s: %s", first->path, cf_finding_text(report->scope, first));
}
