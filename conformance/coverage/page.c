#include "conformance/report/page.h"

#include "base/escape.h"
#include "base/text.h"
#include "conformance/coverage/coverage.h"

static const char script[] =
#include "conformance/coverage/page.js.inc"
    ;

static const char style[] = "main,footer{max-width:100rem} .cards{margin-bottom:1.2rem} "
                            "td:first-child{min-width:18rem} td{white-space:nowrap} "
                            "td:first-child,details[open]{white-space:normal} details code{display:block}";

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

static void put_list(cf_buffer *out, const cJSON *row, const char *key)
{
    const cJSON *const list = cf_json_get(row, key);

    if (cf_coverage_count(row, key) == 0) {
        cf_buffer_printf(out, "<td class=faint>0");
        return;
    }
    cf_buffer_printf(out, "<td><details><summary>%d</summary>", cf_coverage_count(row, key));
    CF_EACH_JSON (item, list)
        cf_buffer_printf(out, "<code>%s</code>", cf_escape_markup(out->scope, item->valuestring));
    cf_buffer_printf(out, "</details>");
}

static void put_mutants(cf_buffer *out, const cJSON *row)
{
    const cJSON *const planted = cf_json_get(row, "planted");

    if (planted) {
        cf_buffer_printf(out,
                         "<td><details><summary>planted</summary><code>%s</code><small>%s</small></details>",
                         text_of(out, planted, "case"), text_of(out, planted, "mistake"));
        return;
    }
    if (cf_coverage_count(row, "mutants") == 0) {
        cf_buffer_printf(out, "<td class=faint>-");
        return;
    }
    cf_buffer_printf(out, "<td><details><summary>%s</summary>", cf_coverage_mutants_text(out->scope, row));
    CF_EACH_JSON (mutant, cf_json_get(row, "mutants"))
        cf_buffer_printf(out, "<code>%s %s: %s</code><small>%s</small>", text_of(out, mutant, "at"),
                         text_of(out, mutant, "change"), text_of(out, mutant, "fate"),
                         text_of(out, mutant, "why"));
    cf_buffer_printf(out, "</details>");
}

static void put_row(cf_buffer *out, const cJSON *row)
{
    static const char *const lists[] = {"enforced_at", "accepting", "rejecting", "unscored"};
    const char *const id = text_of(out, row, "id");
    const char *const gap = text_of(out, row, "gap");

    cf_buffer_printf(out, "<tr id=\"%s\" data-kinds=\"%.3s %s %s\"><td><code>%s</code>", id, id,
                     text_of(out, row, "level"), *gap ? "gap" : "", id);
    if (*gap)
        cf_buffer_printf(out, " <span class=\"pill bad\">%s</span>", gap);
    cf_buffer_printf(out, "<small>%s</small>", text_of(out, row, "summary"));
    if (cf_json_get(row, "note"))
        cf_buffer_printf(out, "<span class=\"pill warn\">note</span> %s", text_of(out, row, "note"));
    if (cf_json_get(row, "untestable"))
        cf_buffer_printf(out, "<span class=\"pill warn\">untestable</span> %s",
                         text_of(out, row, "untestable"));
    cf_buffer_printf(out, "<td>%s<td><span class=pill>%s</span><td>%s", text_of(out, row, "section"),
                     text_of(out, row, "level"), text_of(out, row, "binds"));
    for (size_t i = 0; i < CF_COUNT(lists); i++)
        put_list(out, row, lists[i]);
    cf_buffer_printf(out, "<td title=\"%s\">%s", text_of(out, row, "golden"),
                     cf_json_get(row, "golden") ? "yes" : "-");
    put_mutants(out, row);
    cf_buffer_printf(out, "<td>%s<td>%s\n", cf_coverage_lines_text(out->scope, row),
                     cf_coverage_fuzzed_text(row));
}

cf_span cf_coverage_page(cf_scope *scope, const cJSON *document)
{
    cf_buffer out = {.scope = scope};

    cf_page_begin(&out, "Coverage of the P64 and CMF clauses", style);
    put_cards(&out, cf_json_get(document, "totals"));
    cf_buffer_printf(
        &out, "<div class=filters><input type=search id=search aria-label=Search "
              "placeholder=\"Search clauses, cases and source files\"><select id=kind aria-label=Show>"
              "<option value=\"\">All clauses<option value=p64>P64<option value=cmf>CMF"
              "<option value=MUST>MUST<option value=gap>With a gap</select></div>\n"
              "<div class=scroll><table><thead><tr><th>Clause<th>Section<th>Level<th>Binds<th>Checks"
              "<th>Accepting<th>Rejecting<th>Unscored<th>Golden<th>Mutants<th>Lines run<th>Fuzzed<tbody>\n");
    CF_EACH_JSON (row, cf_json_get(document, "clauses"))
        put_row(&out, row);
    cf_buffer_printf(&out, "</table></div>\n");
    cf_page_end(&out, script);
    return cf_buffer_span(&out);
}
