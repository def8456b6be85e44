#include "conformance/report/changed_bytes.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"

enum { ROW = 16, ROWS_PER_SECTION = 4, MOST_ROWS = 16 };

static bool differs_at(cf_span a, cf_span b, size_t at)
{
    return (at < a.size) != (at < b.size) || (at < a.size && a.data[at] != b.data[at]);
}

static void write_row(cf_buffer *out, const char *label, const char *tag, cf_span file, cf_span other,
                      size_t row)
{
    cf_buffer text = {.scope = out->scope};

    cf_buffer_printf(out, "%s %06zx ", label, row);
    for (size_t at = row; at < row + ROW; at++) {
        if (at >= file.size) {
            cf_buffer_printf(out, "   ");
            continue;
        }

        const uint8_t byte = file.data[at];
        const char letter[] = {(char)byte, '\0'};
        const char *const shown = byte >= ' ' && byte <= '~' ? cf_escape_markup(out->scope, letter) : ".";
        if (differs_at(file, other, at)) {
            cf_buffer_printf(out, " <%s>%02x</%s>", tag, byte, tag);
            cf_buffer_printf(&text, "<%s>%s</%s>", tag, shown, tag);
        } else {
            cf_buffer_printf(out, " %02x", byte);
            cf_buffer_printf(&text, "%s", shown);
        }
    }
    cf_buffer_printf(out, "  %s\n", cf_buffer_text(&text));
}

static const char *section_at(const cf_container *container, size_t at)
{
    for (const cf_section *s = container->sections; s < container->sections + container->section_count; s++)
        if (at >= s->range.offset && at < cf_range_end(s->range))
            return s->name;
    return "outside every section";
}

static void write_rows(cf_buffer *out, cf_span file, const cf_container *twin)
{
    const char *section = NULL;
    size_t changed = 0;
    size_t rows = 0;
    size_t rows_of_section = 0;
    size_t next_row = 0;

    for (size_t at = 0; at < cf_max(file.size, twin->bytes.size); at++) {
        if (!differs_at(file, twin->bytes, at))
            continue;
        changed++;
        if (at < next_row || rows == MOST_ROWS)
            continue;
        next_row = at - at % ROW + ROW;
        if (section != section_at(twin, at)) {
            section = section_at(twin, at);
            rows_of_section = 0;
            cf_buffer_printf(out, "<b>%s</b>\n", section);
        }
        if (rows_of_section++ < ROWS_PER_SECTION) {
            write_row(out, "twin", "del", twin->bytes, file, next_row - ROW);
            write_row(out, "case", "ins", file, twin->bytes, next_row - ROW);
            rows++;
        } else if (rows_of_section == ROWS_PER_SECTION + 1) {
            cf_buffer_printf(out, "...\n");
        }
    }
    cf_buffer_printf(out, "%s changed, checksums included. The twin has %zu bytes, the case %zu.",
                     cf_counted(out->scope, changed, "byte"), twin->bytes.size, file.size);
}

void cf_write_changed_bytes(cf_buffer *out, const cf_case *test, const char *folder)
{
    if (test->is_huge || test->twin->is_huge) {
        cf_buffer_printf(out, "Sparse files of several GiB are not compared.");
        return;
    }

    CF_SCRATCH(scope, out->scope);
    const char *const home = cf_sprintf(scope, "%s/pair", folder);
    const cf_trial *const trial = cf_trial_build(scope, test, cf_sprintf(scope, "%s/case", home));
    const cf_trial *const twin = cf_trial_build(scope, test->twin, cf_sprintf(scope, "%s/twin", home));
    cf_buffer rows = {.scope = scope};

    if (!cf_path_is_folder(trial->file) && !cf_path_is_folder(twin->file)) {
        const cf_reading reading = {.ops = twin->ops, .depth = CF_DEPTH_LAYOUT};
        const cf_container *const layout = cf_container_read(
            scope, cf_report_new(scope, twin->file), test->format, cf_file_map(scope, twin->file), &reading);
        write_rows(&rows, cf_file_map(scope, trial->file), layout);
    }
    cf_buffer_append(out, cf_buffer_span(&rows));
    cf_folder_remove(home);
}
