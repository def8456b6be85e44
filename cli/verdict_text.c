#include "cli/reports.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/terminal.h"

#include <stdio.h>

enum { SHOWN_PER_CLAUSE = 3, CONSEQUENCES_SHOWN = 3, DIAGNOSES_SHOWN = 10 };

static void print_line(cf_scope *scope, cli_style style, const char *label, const char *text)
{
    printf("  %s%-8s%s %s\n", cli_styled(style), label, cli_styled(CLI_PLAIN),
           cf_escape_terminal(scope, text));
}

/* Names the shard, in a verdict on a set. */
static const char *in_file(cf_scope *scope, const cf_verdict *v, const char *path)
{
    return v->container->shard_count > 0 ? cf_sprintf(scope, "%s: ", cf_path_name(path)) : "";
}

static void print_heading(cf_scope *scope, const cf_verdict *v)
{
    const cf_container *const c = v->container;
    uint64_t size = 0;

    for (size_t i = 0; i < cf_container_file_count(c); i++)
        size += cf_container_file(c, i)->bytes.size;
    printf("%s%s%s: %s%s%s (", cli_styled(CLI_BOLD), cf_escape_terminal(scope, v->path),
           cli_styled(CLI_PLAIN),
           cli_styled(v->has_passed   ? CLI_GREEN
                      : v->has_failed ? CLI_RED
                                      : CLI_YELLOW),
           v->has_passed   ? "OK"
           : v->has_failed ? "FAILED"
                           : "CANNOT TELL",
           cli_styled(CLI_PLAIN));
    if (cf_format_is_tested(c->format))
        printf("%s, ", cf_format_row_of(c->format)->title);
    if (c->shard_count > 0)
        printf("%s, ", cf_counted(scope, c->shard_count, "shard"));
    if (c->tensors.count > 0)
        printf("%s, ", cf_counted(scope, c->tensors.count, "tensor"));
    printf("%s)\n", cf_size_text(scope, size));
}

static void print_finding(cf_scope *scope, const cf_verdict *v, const cf_finding *f, uint64_t more)
{
    static const cli_style styles[] = {[CF_NOTE] = CLI_DIM, [CF_WARNING] = CLI_YELLOW, [CF_ERROR] = CLI_RED};
    const cf_clause *const clause = &cf_clauses[f->clause];
    const cf_severity severity = cf_verdict_severity(v, f->clause);
    const char *const tensor =
        f->place.tensor && *f->place.tensor ? cf_sprintf(scope, "%.200s: ", f->place.tensor) : "";

    print_line(scope, styles[severity], cf_severity_names[severity],
               cf_sprintf(scope, "%s%s%s%s", in_file(scope, v, f->path), tensor, f->message,
                          more ? cf_sprintf(scope, " (and %" PRIu64 " more)", more) : ""));
    if (severity == CF_NOTE)
        return;
    printf("           %s%s, %s", cli_styled(CLI_DIM), clause->id, clause->section);
    if (f->place.offset != CF_NOWHERE)
        printf(", byte %" PRIu64 " (0x%" PRIx64 ")", f->place.offset, f->place.offset);
    if (f->place.field && !f->has_values)
        printf(", %s", cf_escape_terminal(scope, f->place.field));
    printf("%s\n", cli_styled(CLI_PLAIN));
}

/* Prints findings of one severity, up to a number for each clause and a number of clauses. Gives how many it
 * left. */
static uint64_t print_findings(cf_scope *scope, const cf_verdict *v, cf_severity severity, uint64_t each,
                               uint64_t clauses)
{
    uint64_t shown[CF_CLAUSE_COUNT] = {0}, left = v->report->totals[severity];

    for (size_t i = 0; i < v->report->finding_count; i++) {
        const cf_finding *const f = &v->report->findings[i];
        const uint64_t raised = v->report->raised[f->clause];

        if (cf_clauses[f->clause].severity != severity || f->clause == FILE_DIAGNOSIS ||
            shown[f->clause] == each || (shown[f->clause] == 0 && clauses == 0))
            continue;
        if (shown[f->clause]++ == 0) {
            clauses--;
            left -= raised;
        }
        print_finding(scope, v, f, shown[f->clause] == each ? raised - each : 0);
    }
    return left;
}

static void print_answers(const cf_verdict *v)
{
    static const cli_style styles[] = {
        [CF_NOT_CHECKED] = CLI_DIM, [CF_YES] = CLI_GREEN,    [CF_NO] = CLI_RED,
        [CF_DOUBTFUL] = CLI_YELLOW, [CF_NEWER] = CLI_YELLOW, [CF_NOT_APPLICABLE] = CLI_DIM};

    for (cf_trait q = 0; q < CF_TRAIT_COUNT; q++)
        printf("  %s%s: %s%s%s", q ? " " : "", cf_trait_names[q], cli_styled(styles[v->answers[q]]),
               cf_answer_names[v->answers[q]], cli_styled(CLI_PLAIN));
    putchar('\n');
    for (size_t i = 0; i < v->unchecked_count; i++)
        printf("%s%s%s", i ? "; " : "  not checked: ", v->unchecked[i],
               i + 1 == v->unchecked_count ? "\n" : "");
}

static void print_own_verdict(cf_scope *scope, const cf_verdict *v)
{
    for (size_t i = 0; v->has_failed && i < v->container->shard_count; i++)
        if (strcmp(v->container->shards[i]->path, v->path) == 0)
            print_line(scope, CLI_PLAIN, "alone",
                       v->container->shards[i]->is_accepted ? "this shard is a sound container"
                                                            : "this shard fails too");
}

void cli_print_verdict(cf_scope *scope, const cf_verdict *v, bool is_verbose)
{
    const bool folds = !is_verbose && v->answers[CF_ASK_INTACT] == CF_NO && v->diagnosis_count > 0;

    print_heading(scope, v);
    for (size_t i = 0; i < cf_min(v->diagnosis_count, is_verbose ? SIZE_MAX : DIAGNOSES_SHOWN); i++) {
        const cf_diagnosis *const d = &v->diagnoses[i];

        print_line(scope, CLI_BOLD, "cause", cf_sprintf(scope, "%s%s", in_file(scope, v, d->path), d->cause));
        print_line(scope, CLI_BOLD, "next", d->remedy);
    }
    if (folds) {
        const uint64_t left = print_findings(scope, v, CF_ERROR, 1, CONSEQUENCES_SHOWN);

        if (left > 0)
            print_line(scope, CLI_DIM, "",
                       cf_sprintf(scope,
                                  "%" PRIu64 " more errors probably follow from this (--verbose shows them)",
                                  left));
    }
    for (cf_severity severity = CF_ERROR; !folds && severity > CF_SILENT; severity--)
        print_findings(scope, v, severity,
                       is_verbose || (severity == CF_NOTE && v->is_parity_undecided) ? CF_FINDINGS_PER_CLAUSE
                       : severity == CF_NOTE                                         ? 1
                                                                                     : SHOWN_PER_CLAUSE,
                       UINT64_MAX);
    for (size_t i = 0; is_verbose && i < v->container->tensors.count; i++) {
        const cf_tensor *const t = &v->container->tensors.items[i];

        if (t->is_damaged)
            print_line(scope, CLI_RED, "damaged",
                       cf_sprintf(scope, "%s: bytes %" PRIu64 "-%" PRIu64, t->name, t->offset,
                                  t->offset + t->payload.size - 1));
    }
    if (v->running_release)
        print_line(
            scope, CLI_PLAIN, "needs",
            cf_sprintf(scope,
                       "release %s or later, for %s; %s opens the file, but runs it wrongly or not at all",
                       v->running_release, v->running_reason, v->oldest_release));
    else if (v->oldest_release)
        print_line(
            scope, CLI_PLAIN, "needs",
            v->release_reason
                ? cf_sprintf(scope, "release %s or later, for %s", v->oldest_release, v->release_reason)
                : cf_sprintf(scope, "no release later than %s, to be opened", v->oldest_release));
    print_own_verdict(scope, v);
    print_answers(v);
}
