#include "conformance/report/page.h"

#include "base/escape.h"
#include "base/text.h"
#include "conformance/coverage/coverage.h"

static const char style[] =
    "#clauses{--column:4.6rem} .clause>dl{margin:0 .8rem .6rem} dd>code{display:block}";

static const cf_term glossary[] = {
    {"clause", "One rule of a spec, with its section, its level, and whom it binds."},
    {"gap", "What a clause still lacks, such as a case that breaks it."},
    {"checks", "The places in conform's source that enforce the clause."},
    {"accepting, rejecting",
     "The cases whose file a reader must accept, and those whose file it must reject."},
    {"unscored", "The cases where a reader may do either."},
    {"golden", "Whether a stored report fixes what <code>conform check</code> says of the clause's cases."},
    {"mutants",
     "Copies of a check that were removed or put off by one: those that the cases notice, of all. Where only "
     "a program can break the clause, a <i>planted</i> mistake stands in."},
    {"lines run", "The checks that the tests reach, of all."},
    {"fuzzed", "Whether a fuzzer has made a file that breaks the clause."},
    {0},
};

/* The first four columns are lists. The others are measurements, and are left out if they were not made. */
enum { LISTS = 4, GOLDEN = LISTS, MUTANTS, LINES, FUZZED, COLUMNS };

static const struct {
    const char *key, *label;
} columns[COLUMNS] = {{"enforced_at", "Checks"},  {"accepting", "Accepting"}, {"rejecting", "Rejecting"},
                      {"unscored", "Unscored"},   {"golden", "Golden"},       {"mutants", "Mutants"},
                      {"lines_run", "Lines run"}, {"fuzzed", "Fuzzed"}};

static const char *text_of(const cf_buffer *out, const cJSON *object, const char *key)
{
    const char *const text = cf_json_text(object, key);
    return text ? cf_escape_markup(out->scope, text) : "";
}

static void put_card(cf_buffer *out, const char *title, uint64_t good, uint64_t all, const char *remark)
{
    cf_buffer_printf(out,
                     "<div class=card><h3>%s</h3>%" PRIu64 " of %" PRIu64 "<div class=bar><i class=good "
                     "style=flex:%" PRIu64 "></i>",
                     title, good, all, good);
    if (good < all)
        cf_buffer_printf(out, "<i class=bad style=flex:%" PRIu64 "></i>", all - good);
    cf_buffer_printf(out, "</div><small>%s</small></div>\n", remark);
}

static void put_cards(cf_buffer *out, const cJSON *totals)
{
    const uint64_t clauses = cf_json_uint(totals, "clauses", 0);
    const uint64_t equivalent = cf_json_uint(totals, "equivalent", 0);
    const uint64_t mutants = cf_json_uint(totals, "mutants", 0) - equivalent;

    cf_buffer_printf(out, "<div class=cards>\n");
    put_card(out, "Clauses without a gap", clauses - cf_json_uint(totals, "gaps", 0), clauses,
             cf_sprintf(out->scope,
                        "%" PRIu64 " have golden reports; %" PRIu64 " cannot be tested, and say why",
                        cf_json_uint(totals, "with_golden", 0), cf_json_uint(totals, "untestable", 0)));
    put_card(out, "Clauses with cases", cf_json_uint(totals, "with_cases", 0), clauses, "of every level");
    if (cf_json_uint(totals, "program_musts", 0) > 0)
        put_card(out, "Planted mistakes caught", cf_json_uint(totals, "planted", 0),
                 cf_json_uint(totals, "program_musts", 0), "one for each MUST that only a program can break");
    if (mutants > 0)
        put_card(
            out, "Mutants killed", mutants - cf_json_uint(totals, "survived", 0), mutants,
            cf_sprintf(out->scope, "%" PRIu64 " more are equivalent, each for a stated reason", equivalent));
    cf_buffer_printf(out, "</div>\n");
}

static const char *figure(cf_scope *scope, const cJSON *row, size_t column)
{
    switch (column) {
    case GOLDEN:
        return cf_json_get(row, "golden") ? "yes" : "no";
    case MUTANTS:
        return cf_coverage_mutants_text(scope, row);
    case LINES:
        return cf_coverage_lines_text(scope, row);
    case FUZZED:
        return cf_coverage_fuzzed_text(row);
    default:
        return cf_sprintf(scope, "%d", cf_coverage_count(row, columns[column].key));
    }
}

static void put_details(cf_buffer *out, const cJSON *row)
{
    const cJSON *const planted = cf_json_get(row, "planted");

    cf_buffer_printf(out, "<dl><dt>Binds<dd>%s", text_of(out, row, "binds"));
    for (size_t i = 0; i < LISTS; i++) {
        if (cf_coverage_count(row, columns[i].key) > 0)
            cf_buffer_printf(out, "<dt>%s<dd>", columns[i].label);
        CF_EACH_JSON (item, cf_json_get(row, columns[i].key))
            cf_buffer_printf(out, "<code>%s</code>", cf_escape_markup(out->scope, item->valuestring));
    }
    if (cf_json_get(row, "golden"))
        cf_buffer_printf(out, "<dt>Golden<dd><code>%s</code>", text_of(out, row, "golden"));
    if (planted)
        cf_buffer_printf(out, "<dt>Planted<dd><code>%s</code><small>%s</small>",
                         text_of(out, planted, "case"), text_of(out, planted, "mistake"));
    CF_EACH_JSON (mutant, cf_json_get(row, "mutants"))
        cf_buffer_printf(out, "<dt>Mutant<dd><code>%s %s: %s</code><small>%s</small>",
                         text_of(out, mutant, "at"), text_of(out, mutant, "change"),
                         text_of(out, mutant, "fate"), text_of(out, mutant, "why"));
    cf_buffer_printf(out, "</dl>");
}

static void put_row(cf_buffer *out, const cJSON *row, const bool is_shown[COLUMNS])
{
    static const char *const remarks[] = {"note", "untestable"};
    const char *const id = text_of(out, row, "id");
    const char *const gap = text_of(out, row, "gap");

    cf_buffer_printf(out,
                     "<details class=clause id=\"%s\" data-is=\"%.*s %s %s\"><summary class=row><span>"
                     "<code>%s</code> <span class=faint>%s, %s</span>",
                     id, (int)strcspn(id, "."), id, text_of(out, row, "level"), *gap ? "gap" : "", id,
                     text_of(out, row, "section"), text_of(out, row, "level"));
    if (*gap)
        cf_buffer_printf(out, " <span class=\"pill bad\">%s</span>", gap);
    cf_buffer_printf(out, "<small>%s</small>", text_of(out, row, "summary"));
    for (size_t i = 0; i < CF_COUNT(remarks); i++)
        if (cf_json_get(row, remarks[i]))
            cf_buffer_printf(out, "<span class=\"pill warn\">%s</span> %s ", remarks[i],
                             text_of(out, row, remarks[i]));
    cf_buffer_printf(out, "</span><span class=marks>");
    for (size_t i = 0; i < COLUMNS; i++)
        if (is_shown[i])
            cf_buffer_printf(out, "<span data-label=\"%s\">%s</span>", columns[i].label,
                             figure(out->scope, row, i));
    cf_buffer_printf(out, "</span></summary>");
    put_details(out, row);
    cf_buffer_printf(out, "</details>\n");
}

static const char *filter_lists(cf_scope *scope)
{
    cf_buffer lists = {.scope = scope};

    cf_buffer_printf(&lists,
                     "<select id=format autocomplete=off aria-label=Format><option value=\"\">All formats");
    CF_EACH_TESTED_FORMAT (format)
        cf_buffer_printf(&lists, "<option value=%s>%s", cf_format_names[format],
                         cf_format_row_of(format)->title);
    cf_buffer_printf(&lists,
                     "</select><select id=show autocomplete=off aria-label=Show><option value=\"\">All "
                     "clauses<option>MUST<option value=gap>With a gap</select>");
    return cf_buffer_text(&lists);
}

cf_span cf_coverage_page(cf_scope *scope, const cJSON *document, const char *glob)
{
    const cJSON *const rows = cf_json_get(document, "clauses");
    const char *labels[COLUMNS];
    bool is_shown[COLUMNS];
    cf_clause_list list = {.noun = "clause", .lists = filter_lists(scope), .labels = labels};
    cf_buffer out = {.scope = scope};

    for (size_t i = 0; i < COLUMNS; i++) {
        is_shown[i] = i < MUTANTS;
        CF_EACH_JSON (row, rows)
            is_shown[i] |= cf_json_get(row, columns[i].key) != NULL;
        if (is_shown[i])
            labels[list.label_count++] = columns[i].label;
    }
    cf_page_begin(&out, cf_sprintf(scope, "Coverage of %s", strcmp(glob, "*") == 0 ? "every clause" : glob),
                  style);
    put_cards(&out, cf_json_get(document, "totals"));
    cf_page_glossary(&out, glossary);
    cf_clause_list_begin(&out, &list);
    CF_EACH_JSON (row, rows)
        put_row(&out, row, is_shown);
    cf_clause_list_end(&out, &list);
    cf_page_end(&out);
    return cf_buffer_span(&out);
}
