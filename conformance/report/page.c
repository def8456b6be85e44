#include "conformance/report/page.h"

#include "base/escape.h"
#include "base/version.h"

static const char style[] =
#include "conformance/report/page.css.inc"
    ;
static const char filters[] =
#include "conformance/report/filters.js.inc"
    ;

void cf_page_begin(cf_buffer *out, const char *title, const char *more_style)
{
    const char *const escaped = cf_escape_markup(out->scope, title);

    cf_buffer_printf(out,
                     "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<title>%s</title>\n<style>\n%s%s</style>\n</head>\n<body>\n<main>\n<h1>%s</h1>\n",
                     escaped, style, more_style, escaped);
}

void cf_page_end(cf_buffer *out)
{
    cf_buffer_printf(out, "</main>\n<footer>Made by conform " CF_VERSION "</footer>\n</body>\n</html>\n");
}

void cf_page_glossary(cf_buffer *out, const cf_term *terms)
{
    cf_buffer_printf(out, "<details id=words><summary>What the words mean</summary><dl>\n");
    for (; terms->words; terms++)
        cf_buffer_printf(out, "<dt>%s<dd>%s\n", terms->words, terms->meaning);
    cf_buffer_printf(out, "</dl></details>\n");
}

void cf_clause_list_begin(cf_buffer *out, const cf_clause_list *list)
{
    cf_buffer_printf(out,
                     "<div class=filters><input id=search type=search autocomplete=off aria-label=Search "
                     "placeholder=\"Search: words, an id, p64.blob.* or &sect;7\">%s"
                     "<span id=count class=faint role=status data-noun=%s></span></div>\n"
                     "<div id=clauses style=--columns:%zu><div class=\"row head\"><span>Clause</span>"
                     "<span class=marks>",
                     list->lists, list->noun, list->label_count);
    for (size_t i = 0; i < list->label_count; i++)
        cf_buffer_printf(out, "<span>%s</span>", list->labels[i]);
    cf_buffer_printf(out, "</span></div>\n");
}

void cf_clause_list_end(cf_buffer *out, const cf_clause_list *list)
{
    cf_buffer_printf(out,
                     "<p id=nothing hidden>No %s fits these filters. <a id=elsewhere href=#></a></p></div>\n"
                     "<script>\n%s</script>\n",
                     list->noun, filters);
}
