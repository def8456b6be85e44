#include "cli/reports.h"

#include "base/buffer.h"
#include "base/escape.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "conformance/gate/impact.h"

#include <stdio.h>

enum { NAMES_SHOWN = 3 };

static void print_json(cf_scope *scope, const cf_gate_report *report, const cf_impact *impacts)
{
    cJSON *const document = cli_json_document(scope);

    cf_json_put_text(document, "spec", report->spec_path);
    cf_json_put_text(document, "edition", report->lock->edition);
    cf_json_put_text(document, "lock", report->lock->path);
    cf_json_put_uint(document, "units", report->unit_count);

    cJSON *const findings = cf_json_put_array(document, "findings");
    for (const cf_spec_finding *f = report->findings; f < report->findings + report->finding_count; f++) {
        cJSON *const entry = cf_json_put_object(findings, NULL);

        cf_json_put_text(entry, "kind", f->kind);
        cf_json_put_uint(entry, "line", f->line);
        cf_json_put_uint(entry, "last_line", f->last_line);
        cf_json_put_text(entry, "section", f->section);
        cf_json_put_text(entry, "text", f->text);
        cf_json_put_text(entry, "old_text", f->old_text);
        cf_json_put_texts(entry, "remarks", f->remarks, f->remark_count);

        cJSON *const clauses = cf_json_put_array(entry, "clauses");
        for (size_t i = 0; i < f->clause_count; i++) {
            const cf_impact *const impact = &impacts[f->clauses[i]];
            cJSON *const clause = cf_json_put_object(clauses, NULL);

            cf_json_put_text(clause, "id", cf_clauses[f->clauses[i]].id);
            cf_json_put_texts(clause, "checks", impact->checks, impact->check_count);
            cf_json_put_texts(clause, "cases", impact->cases, impact->case_count);
        }
    }
    cli_print_json(scope, document);
}

static void add_names(cf_buffer *text, const char *label, const char *const *names, size_t count)
{
    for (size_t i = 0; i < cf_min(count, NAMES_SHOWN); i++)
        cf_buffer_printf(text, "%s%s", i == 0 ? label : ", ", names[i]);
    if (count > NAMES_SHOWN)
        cf_buffer_printf(text, " and %zu more", count - NAMES_SHOWN);
    if (count > 0)
        cf_buffer_printf(text, "\n");
}

static const char *headline(cf_scope *scope, const cf_spec_finding *finding)
{
    cf_buffer text = {.scope = scope};

    cf_buffer_printf(&text, "%s", finding->kind);
    if (strcmp(finding->section, "-") != 0)
        cf_buffer_printf(&text, " in §%s", finding->section);
    for (size_t i = 0; i < finding->remark_count; i++)
        cf_buffer_printf(&text, "%s %s", i == 0 ? ":" : ";", finding->remarks[i]);
    return cf_escape_terminal(scope, cf_buffer_text(&text));
}

/* A clause's checks and cases are given where it is first named. */
static const char *details(cf_scope *scope, const cf_gate_report *report, const cf_spec_finding *finding,
                           const cf_impact *impacts, bool *is_named)
{
    cf_buffer text = {.scope = scope};

    if (finding->old_text)
        cf_buffer_printf(&text, "  - %s\n", cf_escape_terminal(scope, finding->old_text));
    if (finding->text)
        cf_buffer_printf(&text, "  + %s\n", cf_escape_terminal(scope, finding->text));
    if (finding->lock_line > 0 && (finding->clause_count == 0 || !finding->is_an_edit) && report->lock->path)
        cf_buffer_printf(&text, "  locked at %s:%zu\n", cf_escape_terminal(scope, report->lock->path),
                         finding->lock_line);
    for (size_t i = 0; i < finding->clause_count; i++) {
        const cf_clause_id clause = finding->clauses[i];

        cf_buffer_printf(&text, "  clause %s (%s)\n", cf_clauses[clause].id,
                         cf_level_names[cf_clauses[clause].level]);
        if (is_named[clause])
            continue;
        is_named[clause] = true;
        add_names(&text, "    checks: ", impacts[clause].checks, impacts[clause].check_count);
        add_names(&text, "    cases:  ", impacts[clause].cases, impacts[clause].case_count);
    }
    return cf_buffer_text(&text);
}

/* GitHub's workflow commands percent-encode what would end a value. */
static void print_encoded(const char *text, const char *special)
{
    for (; *text; text++)
        if (strchr(special, *text))
            printf("%%%02X", *text);
        else
            putchar(*text);
}

static void print_annotation(const char *path, const cf_spec_finding *finding, const char *title,
                             const char *body)
{
    printf("::error file=");
    print_encoded(path, "%\r\n:,");
    printf(",line=%zu,endLine=%zu,title=", finding->line, finding->last_line);
    print_encoded(title, "%\r\n:,");
    printf("::");
    print_encoded(*body ? body : title, "%\r\n");
    putchar('\n');
}

static void print_text(cf_scope *scope, const cf_gate_report *report, const cf_impact *impacts,
                       bool annotates)
{
    const char *const path = cf_escape_terminal(scope, report->spec_path);
    const char *const lock = report->lock->path
                                 ? cf_escape_terminal(scope, report->lock->path)
                                 : cf_sprintf(scope, "the built-in lock %s", report->lock->edition);
    bool is_named[CF_MAX_CLAUSES] = {false};

    for (const cf_spec_finding *f = report->findings; f < report->findings + report->finding_count; f++) {
        const char *const title = headline(scope, f);
        const char *const body = details(scope, report, f, impacts, is_named);

        if (annotates)
            print_annotation(path, f, title, body);
        else
            printf("%s%s:%zu: %s%s\n%s\n", cli_styled(CLI_BOLD), path, f->line, title, cli_styled(CLI_PLAIN),
                   body);
    }
    if (report->finding_count == 0)
        printf("%s: all %zu units match %s, and are classified\n", path, report->unit_count, lock);
    else
        printf("%s: %s in %zu units, against %s\n", path, cf_counted(scope, report->finding_count, "finding"),
               report->unit_count, lock);
}

static bool has_finding(const cf_gate_report *report, const char *kind)
{
    for (size_t i = 0; i < report->finding_count; i++)
        if (kind ? strcmp(report->findings[i].kind, kind) == 0 : report->findings[i].is_an_edit)
            return true;
    return false;
}

void cli_print_gate_advice(cf_scope *scope, const cf_gate_report *report)
{
    static const struct {
        const char *kind; /* NULL for any edit */
        const char *advice;
    } steps[] = {
        {NULL,
         "make the clauses and cases agree with the new text, then record it with `conform spec accept`"},
        {"unclassified", "give each unclassified unit its clauses, or call it informative: edit the lock, or "
                         "use `conform spec accept --as`"},
        {"misclassified",
         "map each misclassified unit to a clause that binds readers, or change its clause so "
         "that it does"},
        {"untested", "write the cases that the untested clauses lack"},
        {"unconfirmed", "change each unconfirmed clause and its cases, or if they are still right, use "
                        "`conform spec accept --confirm CLAUSE`"},
    };

    for (size_t i = 0; i < CF_COUNT(steps); i++)
        if (has_finding(report, steps[i].kind))
            cli_complain(scope, "to do: %s", steps[i].advice);
    cli_complain(scope,
                 "your own clauses and cases go in a folder, for --suite DIR: see docs/spec-editors.md");
}

int cli_print_gate_report(cf_scope *scope, const cli_args *args, const cf_gate_report *report, bool annotates)
{
    const cf_impact *const impacts =
        report->finding_count > 0 ? cf_clause_impacts(scope, report->suite) : NULL;

    if (cli_flag(args, "--json"))
        print_json(scope, report, impacts);
    else
        print_text(scope, report, impacts, annotates);
    return report->finding_count > 0 ? CLI_AT_FAULT : CLI_ALL_WELL;
}
