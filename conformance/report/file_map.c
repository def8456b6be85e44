#include "conformance/report/file_map.h"

#include "base/escape.h"
#include "base/text.h"
#include "conformance/report/page.h"

#include <math.h>

enum { CELLS = 1000, RANGES_LISTED = 8, FLUSH_SIZE = 1 << 20 };

static const char style[] = {
#include "conformance/report/file_map.css.inc"
};

static void put_fact(cf_buffer *page, const char *label, const char *text)
{
    cf_buffer_printf(page, "<dt>%s<dd>%s\n", label, cf_escape_markup(page->scope, text));
}

static const char *range_text(cf_scope *scope, cf_range range)
{
    return cf_sprintf(scope, "bytes %" PRIu64 "-%" PRIu64, range.offset, cf_range_end(range) - 1);
}

static void put_verdict(cf_buffer *page, const cf_outline *outline, const cf_diagnosis *diagnosis)
{
    const uint64_t errors = outline->report->totals[CF_ERROR];

    cf_buffer_printf(page, "<section class=card><h3>%s, %s, %s <span class='pill %s'>%s</span></h3><dl>\n",
                     cf_format_row_of(outline->file->format)->title,
                     cf_size_text(page->scope, outline->file->bytes.size),
                     cf_counted(page->scope, outline->file->tensors.count, "tensor"),
                     errors            ? "bad"
                     : outline->ranges ? ""
                                       : "warn",
                     errors            ? cf_counted(page->scope, errors, "error")
                     : outline->ranges ? "no damage found"
                                       : "data not checked");
    if (diagnosis) {
        put_fact(page, "cause", diagnosis->cause);
        put_fact(page, "next", diagnosis->remedy);
    }
    for (size_t i = 0; diagnosis && i < cf_min(diagnosis->range_count, RANGES_LISTED); i++)
        put_fact(page, i ? "" : "affected", range_text(page->scope, diagnosis->ranges[i]));
    if (diagnosis && diagnosis->range_count > RANGES_LISTED)
        put_fact(page, "", "and more: conform check --json lists them all");
    if (errors)
        put_fact(page, "first error", cf_finding_text(page->scope, cf_report_worst(outline->report)));
    put_fact(page, "not checked",
             outline->ranges
                 ? "Its values, any other shards, and whether it can run: conform check judges those."
                 : "With --quick no tensor data is read, so damage in it does not show here. Run "
                   "conform check for a verdict.");
    cf_buffer_printf(page, "</dl></section>\n");
}

static void put_map(cf_buffer *page, const cf_outline *outline)
{
    cf_stretch cells[CELLS];
    const uint64_t extent = cf_outline_map(page->scope, outline, cells, CELLS);

    cf_buffer_printf(page, "<div class=map role=img aria-label='Map of the file'>");
    for (size_t start = 0, end = 1; end <= CELLS; end++)
        if (end == CELLS || cells[end] != cells[start]) {
            cf_buffer_printf(page,
                             "<span class=%s style='flex:%zu' title='%s: about bytes %.0f to %.0f'></span>",
                             cf_stretch_names[cells[start]], end - start, cf_stretch_names[cells[start]],
                             (double)extent * (double)start / CELLS, (double)extent * (double)end / CELLS);
            start = end;
        }
    cf_buffer_printf(page, "</div>\n<p class='key faint'>");
    for (cf_stretch kind = CF_LIES_NOTHING; kind <= CF_LIES_DAMAGE; kind++)
        cf_buffer_printf(page, "<i class=%s></i>%s ", cf_stretch_names[kind], cf_stretch_names[kind]);
    cf_buffer_printf(page, "</p>\n");
}

static void begin_row(cf_buffer *page, cf_scope *scratch, const char *name, cf_range range, cf_stretch state)
{
    cf_buffer_printf(page, "<tr><td><code>%s</code>", cf_escape_markup(scratch, name));
    if (state >= CF_LIES_MISSING)
        cf_buffer_printf(page, " <span class='pill bad'>%s</span> %s", cf_stretch_names[state],
                         range_text(scratch, range));
    cf_buffer_printf(page, "<td class=number>%" PRIu64 "<td class=number>%s", range.offset,
                     cf_size_text(scratch, range.size));
}

static void begin_table(cf_buffer *page, const char *title, const char *more_columns)
{
    cf_buffer_printf(page,
                     "<h2>%s</h2>\n<div class=scroll><table><thead><tr><th>Name<th class=number>Offset<th "
                     "class=number>Size%s</thead>\n",
                     title, more_columns);
}

static bool has_range(const cf_outline *outline, size_t index)
{
    return outline->ranges && outline->ranges[index].low <= outline->ranges[index].high &&
           !outline->file->tensors.items[index].is_damaged;
}

/* Percent along the axis, which is linear near zero and logarithmic beyond, so one outlier leaves the rest
 * readable. */
static double position(double value, double peak)
{
    return 50 + 50 * asinh(100 * value) / asinh(100 * peak);
}

static void put_tensor(cf_buffer *page, const cf_outline *outline, size_t index, double peak)
{
    CF_SCRATCH(scratch, page->scope);
    const cf_tensor *const tensor = &outline->file->tensors.items[index];

    begin_row(page, scratch, tensor->name, cf_tensor_range(tensor),
              cf_outline_state(outline, cf_tensor_range(tensor), tensor->is_damaged, CF_LIES_TENSORS));
    cf_buffer_printf(page, "<td>%s<td class=number>%s", cf_outline_dtype(scratch, tensor),
                     cf_tensor_shape_text(scratch, tensor));
    if (has_range(outline, index)) {
        const cf_value_range range = outline->ranges[index];

        cf_buffer_printf(page,
                         "<td class=number>%.3g to %.3g<td><div class=plot><i "
                         "style='left:%.1f%%;right:%.1f%%'></i></div>\n",
                         range.low, range.high, position(range.low, peak), 100 - position(range.high, peak));
    } else {
        cf_buffer_printf(page, "<td class='number faint'>not read<td>\n");
    }
}

void cf_write_file_map(cf_scope *scope, cf_output *out, const cf_outline *outline,
                       const cf_diagnosis *diagnosis)
{
    const cf_container *const file = outline->file;
    cf_buffer page = {.scope = scope};
    double peak = 0.01;

    for (size_t i = 0; i < file->tensors.count; i++)
        if (has_range(outline, i))
            peak = fmax(peak, fmaxf(-outline->ranges[i].low, outline->ranges[i].high));
    cf_page_begin(&page, cf_sprintf(scope, "Map of %s", file->path), style);
    put_verdict(&page, outline, diagnosis);
    put_map(&page, outline);
    begin_table(&page, "Sections", "");
    for (const cf_section *s = file->sections; s < file->sections + file->section_count; s++)
        begin_row(&page, scope, s->name, s->range,
                  cf_outline_state(outline, s->range, s->is_damaged, CF_LIES_METADATA));
    cf_buffer_printf(&page, "</table></div>\n");
    begin_table(
        &page, "Tensors",
        cf_sprintf(scope, "<th>dtype<th class=number>Shape<th class=number>Values<th>&plusmn;%.3g, log scale",
                   peak));
    for (size_t i = 0; i < file->tensors.count; i++) {
        put_tensor(&page, outline, i, peak);
        if (page.size >= FLUSH_SIZE) {
            cf_output_append(out, cf_buffer_span(&page));
            page.size = 0;
        }
    }
    cf_buffer_printf(&page, "</table></div>\n");
    cf_page_end(&page);
    cf_output_append(out, cf_buffer_span(&page));
}
