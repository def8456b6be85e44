#include "conformance/suite/files/records.h"

#include "base/buffer.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>

enum { MAX_FOLDER_DEPTH = 8 };

static const char blanks[] = " \t";

static const struct {
    const char *kind, *fields;
} kinds[] = {
    {"clause", "summary, section, level, binds, basis, severity, readers, class, ruling, symbol"},
    {"ruling", "title, conflict, choice"},
    {"case", "description, clause, expect, recipe, twin, operation, profile"},
    {"profile", "summary"},
    {"define", "text"},
    {"withdraw", "reason"},
};

static cf_record_line read_head(cf_scope *scope, const char *place, const char *line)
{
    size_t count;
    char **const words = cf_split(scope, line, blanks, &count);

    if (count != 2 || !CF_FIND_NAMED(kinds, CF_COUNT(kinds), kind, words[0]))
        cf_fail(CF_USAGE,
                "%s: a line at the margin must be a kind (clause, ruling, case, profile, define or withdraw) "
                "and an id; fields are indented, and comments start with #",
                place);
    return (cf_record_line){place, words[0], words[1]};
}

/* What a record holds is later printed as it stands. */
static const char *fit_to_print(cf_scope *scope, const char *place, const char *text)
{
    if (strcmp(cf_escape_terminal(scope, text), text) != 0)
        cf_fail(CF_USAGE, "%s: the line has a control character, or what a CI would take for a command",
                place);
    return text;
}

static void add_field(cf_record *record, const char *place, const char *line)
{
    cf_scope *const scope = record->scope;
    const char *const known = CF_FIND_NAMED(kinds, CF_COUNT(kinds), kind, record->head.name)->fields;
    const char *const colon = strchr(line, ':');

    if (!colon)
        cf_fail(CF_USAGE, "%s: expected \"NAME: VALUE\"; to continue the field above, indent further", place);

    const char *const name = cf_sprintf(scope, "%.*s", (int)(colon - line), line);
    if (strchr(name, ',') || !strstr(cf_sprintf(scope, " %s,", known), cf_sprintf(scope, " %s,", name)))
        cf_fail(CF_USAGE, "%s: a %s has no field \"%s\", only %s", place, record->head.name, name, known);
    if (cf_record_field(record, name))
        cf_fail(CF_USAGE, "%s: %s is given twice", place, name);
    *CF_PUSH(scope, record->fields, record->field_count) =
        (cf_record_line){place, name, fit_to_print(scope, place, colon + 1 + strspn(colon + 1, blanks))};
}

/* Without white space at its end. */
static char *clean_line(cf_scope *scope, const char *place, char *line)
{
    for (char *at = line; (at = strchr(at, '\t'));)
        *at = ' ';
    for (size_t end = strlen(line); end > 0 && line[end - 1] == ' ';)
        line[--end] = '\0';
    if (*line != '#')
        fit_to_print(scope, place, line);
    return line;
}

void cf_records_parse(cf_scope *scope, cf_records *records, const char *path, const char *text)
{
    /* Text that is copied from a page may have no-break spaces. */
    char *rest = cf_replace_all(scope, cf_replace_all(scope, text, "\r\n", "\n"), "\xc2\xa0", " ");
    cf_record *record = NULL;
    cf_buffer continued = {.scope = scope};
    size_t field_depth = 0;

    for (size_t number = 1; rest; number++) {
        const char *const place = cf_sprintf(scope, "%s:%zu", path, number);
        const char *const line = clean_line(scope, place, strsep(&rest, "\r\n"));
        const size_t depth = strspn(line, blanks);

        if (*line == '\0' || *line == '#')
            continue;
        if (depth == 0) {
            record = CF_PUSH(scope, records->items, records->count);
            *record = (cf_record){.scope = scope, .path = path, .head = read_head(scope, place, line)};
        } else if (!record) {
            cf_fail(CF_USAGE, "%s: the line is indented, but no record has begun", place);
        } else if (record->field_count == 0 || depth <= field_depth) {
            add_field(record, place, line + depth);
            field_depth = depth;
            continued = (cf_buffer){.scope = scope};
        } else {
            cf_record_line *const field = &record->fields[record->field_count - 1];

            cf_buffer_printf(&continued, "%s%s%s", continued.size > 0 ? "" : field->value,
                             *field->value ? " " : "", line + depth);
            field->value = cf_buffer_text(&continued);
        }
    }
}

/* Gives the number of files. */
static size_t read_folder(cf_scope *scope, cf_records *records, const char *folder, int depth)
{
    size_t count;
    size_t files = 0;
    char **const paths = cf_folder_list(scope, folder, &count);

    if (depth > MAX_FOLDER_DEPTH)
        cf_fail(CF_USAGE, "%s lies more than %d folders deep in the suite", folder, MAX_FOLDER_DEPTH);
    for (size_t i = 0; i < count; i++) {
        const char *const suffix = strrchr(paths[i], '.');

        if (cf_path_is_folder(paths[i])) {
            files += read_folder(scope, records, paths[i], depth + 1);
        } else if (suffix && strcasecmp(suffix, ".txt") == 0) {
            cf_records_parse(scope, records, paths[i], cf_file_read_text(scope, paths[i]));
            files++;
        }
    }
    return files;
}

void cf_records_read_folder(cf_scope *scope, cf_records *records, const char *folder)
{
    if (read_folder(scope, records, folder, 0) == 0)
        cf_fail(CF_USAGE, "the suite %s holds no .txt file", folder);
}

static int compare_names(const cf_record *a, const cf_record *b)
{
    const int order = strcmp(a->head.name, b->head.name);

    return order != 0 ? order : strcmp(a->head.value, b->head.value);
}

static int by_name_then_place(const void *left, const void *right)
{
    const cf_record *const a = *(const cf_record *const *)left;
    const cf_record *const b = *(const cf_record *const *)right;

    return compare_names(a, b) != 0 ? compare_names(a, b) : (a > b) - (a < b);
}

void cf_records_require_distinct(cf_scope *scope, const cf_records *records)
{
    const cf_record **const sorted = CF_NEW(scope, const cf_record *, records->count);

    for (size_t i = 0; i < records->count; i++)
        sorted[i] = &records->items[i];
    qsort(sorted, records->count, sizeof *sorted, by_name_then_place);
    for (size_t i = 1; i < records->count; i++) {
        const cf_record *const earlier = sorted[i - 1];
        const cf_record *const later = sorted[i];

        /* A definition holds only in its own file. */
        if (compare_names(earlier, later) == 0 &&
            (!cf_record_is(later, "define") || earlier->path == later->path))
            cf_fail(CF_USAGE, "%s: the %s %s is already given at %s", later->head.place, later->head.name,
                    later->head.value, earlier->head.place);
    }
}

bool cf_record_is(const cf_record *record, const char *kind)
{
    return strcmp(record->head.name, kind) == 0;
}

const cf_record_line *cf_record_field(const cf_record *record, const char *name)
{
    return CF_FIND_NAMED(record->fields, record->field_count, name, name);
}

const char *cf_record_text(const cf_record *record, const char *name, const char *fallback)
{
    const cf_record_line *const field = cf_record_field(record, name);

    if (field && !*field->value)
        cf_fail(CF_USAGE, "%s: %s has no value", field->place, name);
    if (!field && !fallback)
        cf_fail(CF_USAGE, "%s: the new %s %s needs the field %s", record->head.place, record->head.name,
                record->head.value, name);
    return field ? field->value : fallback;
}

size_t cf_record_choice(const cf_record *record, const char *name, const char *fallback,
                        const char *const *choices, size_t count)
{
    const char *const text = cf_record_text(record, name, fallback);
    const cf_record_line *const field = cf_record_field(record, name);
    cf_buffer listed = {.scope = record->scope};

    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, choices[i]) == 0)
            return i;
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(&listed, "%s\"%s\"", i > 0 ? ", " : "", choices[i]);
    cf_fail(CF_USAGE, "%s: %s is \"%s\", but must be one of %s", (field ? field : &record->head)->place, name,
            text, cf_buffer_text(&listed));
}
