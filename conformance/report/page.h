/* The shell of each HTML page that we write: one file, light or dark, for any width. page.css has the
 * classes. Text from files and programs goes through cf_escape_markup. */
#ifndef CF_CONFORMANCE_REPORT_PAGE_H
#define CF_CONFORMANCE_REPORT_PAGE_H

#include "base/buffer.h"

/* Up to and with the heading. The title is escaped here. more_style is the page's own CSS, or "". */
void cf_page_begin(cf_buffer *out, const char *title, const char *more_style);
/* script is the page's own JavaScript, or "". */
void cf_page_end(cf_buffer *out, const char *script);

#endif
