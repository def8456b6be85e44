#include "conformance/report/file_map.h"

#include "base/escape.h"
#include "base/text.h"
#include "conformance/report/page.h"

#include <math.h>

enum { CELLS = 1000, FLUSH_SIZE = 1 << 20 };

static const char style[] = {
#include "conformance/report/file_map.css.inc"
};

static void put_map(cf_buffer *page, const cf_outline *outline)
{
    cf_stretch cells[CELLS];
    const uint64_t extent = cf_outline_map(page->scope, outline, cells, CELLS);
    const cf_finding *const worst = cf_report_worst(outline->report);

    cf_buffer_printf(page, "<p>%s, %s, %zu tensors. ", cf_format_row_of(outline->file->format)->title,
                     cf_size_text(page->scope, outline->file->bytes.size), outline->file->tensors.count);
    if (outline->report->totals[CF_ERROR] > 0)
        cf_buffer_printf(page, "<span class='pill bad'>errors: %" PRIu64 "</span> The first: %s",
                         outline->report->totals[CF_ERROR],
                         cf_escape_markup(page->scope, cf_finding_text(page->scope, worst)));
    cf_buffer_printf(page, "</p>\n<div class=map role=img aria-label='Map of the file'>");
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
        cf_buffer_printf(page, " <span class='pill bad'>%s</span>", cf_stretch_names[state]);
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
    cf_scope *const scratch = cf_scope_new(page->scope);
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
    cf_scope_free(scratch);
}

void cf_write_file_map(cf_scope *scope, cf_output *out, const cf_outline *outline)
{
    const cf_container *const file = outline->file;
    cf_buffer page = {.scope = scope};
    double peak = 0.01;

    for (size_t i = 0; i < file->tensors.count; i++)
        if (has_range(outline, i))
            peak = fmax(peak, fmaxf(-outline->ranges[i].low, outline->ranges[i].high));
    cf_page_begin(&page, file->path, style);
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
    cf_page_end(&page, "");
    cf_output_append(out, cf_buffer_span(&page));
}
