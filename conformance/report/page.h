/* The shell of each HTML page that we write: one file, light or dark, for any width. page.css has the
 * classes. Text from files and programs goes through cf_escape_markup. */
#ifndef CF_CONFORMANCE_REPORT_PAGE_H
#define CF_CONFORMANCE_REPORT_PAGE_H

#include "base/buffer.h"

/* Up to and with the heading. The title is escaped here. more_style is the page's own CSS, or "". */
void cf_page_begin(cf_buffer *out, const char *title, const char *more_style);
void cf_page_end(cf_buffer *out);

typedef struct {
    const char *words, *meaning; /* as markup */
} cf_term;

/* The list ends with {0}. */
void cf_page_glossary(cf_buffer *out, const cf_term *terms);

/* A list of clauses that can be searched. It is whole without its script, which only hides rows.
 * Each clause is a <details class=clause>. A row is that, or lies in it, and has tags in `data-is`. */
typedef struct {
    const char *noun;    /* what a row is */
    const char *lists;   /* a <select> for each kind of tag, with an id and autocomplete=off */
    const char **labels; /* of the columns in .marks, escaped */
    size_t label_count;
} cf_clause_list;

void cf_clause_list_begin(cf_buffer *out, const cf_clause_list *list);
void cf_clause_list_end(cf_buffer *out, const cf_clause_list *list);

#endif
