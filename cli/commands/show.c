#include "base/escape.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "conformance/report/file_map.h"
#include "validator/diagnosis.h"

#include <stdio.h>

enum { MAP_WIDTH = 72, VALUE_WIDTH = 100 };

static void print_title(const char *title)
{
    printf("\n%s%s%s\n", cli_styled(CLI_BOLD), title, cli_styled(CLI_PLAIN));
}

static void print_map(cf_scope *scope, const cf_outline *outline)
{
    static const char marks[] = ".=m?X";
    static const cli_style styles[] = {CLI_DIM, CLI_BLUE, CLI_GREEN, CLI_YELLOW, CLI_RED};
    cf_stretch cells[MAP_WIDTH];
    const uint64_t extent = cf_outline_map(scope, outline, cells, MAP_WIDTH);

    printf("  [");
    for (size_t i = 0; i < MAP_WIDTH; i++)
        printf("%s%c%s", cli_styled(styles[cells[i]]), marks[cells[i]], cli_styled(CLI_PLAIN));
    printf("] %s\n", cf_size_text(scope, extent));
    for (cf_stretch kind = CF_LIES_NOTHING; kind <= CF_LIES_DAMAGE; kind++)
        printf("   %s%c%s %s", cli_styled(styles[kind]), marks[kind], cli_styled(CLI_PLAIN),
               cf_stretch_names[kind]);
    putchar('\n');
}

static const char *value_text(cf_scope *scope, const cJSON *value)
{
    const char *const text = cJSON_IsString(value) ? value->valuestring : cf_json_print(scope, value);

    return cf_escape_terminal(
        scope, cf_sprintf(scope, "%.*s%s", VALUE_WIDTH, text, strlen(text) > VALUE_WIDTH ? "..." : ""));
}

static void print_members(cf_scope *scope, const cJSON *object, int depth)
{
    CF_EACH_JSON (member, object) {
        CF_SCRATCH(scratch, scope);
        const char *const key = cf_escape_terminal(scratch, member->string);

        if (cJSON_IsObject(member) && depth < 3) {
            printf("%*s%s\n", 2 * depth, "", key);
            print_members(scratch, member, depth + 1);
        } else if (!cJSON_IsNull(member)) {
            printf("%*s%-*s %s\n", 2 * depth, "", 30 - 2 * depth, key, value_text(scratch, member));
        }
    }
}

/* A line for each record: its first member, then the others by name. */
static void print_records(cf_scope *scope, const char *title, const cJSON *records)
{
    if (records->child)
        print_title(title);
    CF_EACH_JSON (record, records) {
        CF_SCRATCH(scratch, scope);

        printf("  %-14s", value_text(scratch, record->child));
        for (const cJSON *member = record->child->next; member; member = member->next)
            printf(" %s %-*s", member->string, member->next ? 11 : 0, value_text(scratch, member));
        putchar('\n');
    }
}

static void print_tensor(cf_scope *scope, const cf_outline *outline, size_t index)
{
    const cf_tensor *const t = &outline->file->tensors.items[index];
    const cf_stretch state = cf_outline_state(outline, cf_tensor_range(t), t->is_damaged, CF_LIES_TENSORS);

    printf("  %12" PRIu64 " %12" PRIu64 "  %-8s  %-16s  %s", t->offset, t->payload.size,
           cf_outline_dtype(scope, t), cf_tensor_shape_text(scope, t), cf_escape_terminal(scope, t->name));
    if (state != CF_LIES_TENSORS)
        printf("  %s(%s)%s", cli_styled(CLI_RED), cf_stretch_names[state], cli_styled(CLI_PLAIN));
    putchar('\n');
}

static void print_tensor_json(cf_scope *scope, const cf_outline *outline, size_t index)
{
    cJSON *const entry = cf_json_new_object(scope);

    cf_outline_describe_tensor(outline, index, entry);
    printf("%s%s", index > 0 ? "," : "", cli_json_text(scope, entry));
}

/* One at a time, as there may be millions. */
static void print_tensors(cf_scope *scope, const cf_outline *outline,
                          void (*print)(cf_scope *, const cf_outline *, size_t))
{
    for (size_t i = 0; i < outline->file->tensors.count; i++) {
        CF_SCRATCH(scratch, scope);

        print(scratch, outline, i);
    }
}

static void print_text(cf_scope *scope, const cf_outline *outline, const cJSON *facts)
{
    const cf_container *const file = outline->file;

    printf("%s%s%s: %s, %s, %s\n", cli_styled(CLI_BOLD), cf_escape_terminal(scope, file->path),
           cli_styled(CLI_PLAIN), cf_format_row_of(file->format)->title,
           cf_counted(scope, file->tensors.count, "tensor"), cf_size_text(scope, file->bytes.size));
    print_map(scope, outline);
    print_title("Header");
    print_members(scope, cf_json_get(facts, "header"), 1);
    print_records(scope, "Sections", cf_json_get(facts, "sections"));
    print_records(scope, "Masks (active/all)", cf_json_get(facts, "masks"));
    print_records(scope, "Skills", cf_json_get(facts, "skills"));
    if (file->tensors.count > 0) {
        print_title("Tensors");
        printf("  %12s %12s  %-8s  %-16s  name\n", "offset", "size", "dtype", "shape");
    }
    print_tensors(scope, outline, print_tensor);
}

static void print_json(cf_scope *scope, const cf_outline *outline, const cJSON *facts)
{
    const char *const text = cli_json_text(scope, facts);

    fwrite(text, 1, strlen(text) - 1, stdout);
    printf(",\"tensors\":[");
    print_tensors(scope, outline, print_tensor_json);
    puts("]}");
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_ops ops = cli_ops(scope, args);
    const char *const page = cli_value(args, "--html");
    const cf_outline_depth depth = cli_flag(args, "--quick") ? CF_OUTLINE_LAYOUT
                                   : page                    ? CF_OUTLINE_VALUES
                                                             : CF_OUTLINE_CHECKSUMS;
    const cf_outline outline = cf_outline_read(scope, &ops, args->operands[0], depth);
    const bool is_container = cf_format_is_tested(outline.file->format);
    cJSON *const facts = cli_json_document(scope);
    cf_diagnosis diagnosis;
    const bool is_diagnosed = outline.report->totals[CF_ERROR] > 0 && depth != CF_OUTLINE_LAYOUT &&
                              cf_diagnose_file(scope, &ops, outline.file, &diagnosis);

    cf_outline_describe(scope, &outline, facts);
    if (page && is_container) {
        const cf_format_row *const row = cf_format_row_of(outline.file->format);

        if (row->guard_neighbours)
            row->guard_neighbours(scope, outline.file);

        cf_output *const out = cf_output_file(scope, page);

        cf_write_file_map(scope, out, &outline, is_diagnosed ? &diagnosis : NULL);
        cf_output_commit(out);
    }
    if (cli_flag(args, "--json"))
        print_json(scope, &outline, facts);
    else if (!page && is_container)
        print_text(scope, &outline, facts);
    if (outline.report->totals[CF_ERROR] == 0)
        return CLI_ALL_WELL;
    if (is_diagnosed)
        cf_fail(CF_INVALID, "%s: %s See conform check.", outline.file->path, diagnosis.cause);
    cf_report_require_clean(outline.report);
    return CLI_AT_FAULT;
}

const cli_command cli_command_show = {
    .name = "show",
    .operands = "FILE",
    .summary = "print a file's map, header, sections, masks, skills and tensors",
    .details = "A damaged file is shown as far as it can be read, with the damage marked.",
    .examples = "conform show model.cmf\n"
                "conform show --html map.html model.p64",
    .options = (const cli_option[]){{"--quick", NULL, "read no tensor data, and so mark no damage in it"},
                                    {"--html", "PAGE",
                                     "write the map as a page, with each tensor's range of values"},
                                    CLI_JSON_OPTION,
                                    CLI_THREADS_OPTION,
                                    {0}},
    .run = run,
};
