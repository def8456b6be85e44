#include "conformance/report/page.h"

#include "base/escape.h"
#include "base/version.h"

static const char style[] =
#include "conformance/report/page.css.inc"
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

void cf_page_end(cf_buffer *out, const char *script)
{
    cf_buffer_printf(out, "</main>\n<footer>Made by conform " CF_VERSION "</footer>\n");
    if (*script)
        cf_buffer_printf(out, "<script>\n%s</script>\n", script);
    cf_buffer_printf(out, "</body>\n</html>\n");
}
