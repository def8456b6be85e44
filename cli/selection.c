#include "cli/selection.h"

#include "base/buffer.h"
#include "base/text.h"

const cf_suite *cli_suite(cf_scope *scope, const cli_args *args)
{
    size_t count;
    const char **const folders = cli_values(scope, args, "--suite", &count);

    return cf_suite_load_with(scope, folders, count);
}

const char *cli_edition(cf_scope *scope, const cli_args *args)
{
    const char *const name = cli_value(args, "--edition");
    cf_buffer known = {.scope = scope};

    CF_EACH_TESTED_FORMAT (format) {
        const cf_format_row *const row = cf_format_row_of(format);

        if (!name || cf_edition_named(format, name))
            return name;
        for (size_t i = 0; i < row->edition_count; i++)
            cf_buffer_printf(&known, "%s%s (%s)", known.size ? ", " : "", row->editions[i].name, row->title);
    }
    cf_fail(CF_USAGE, "--edition takes one of %s, not \"%s\"", cf_buffer_text(&known), name);
}

cf_format cli_format(cf_scope *scope, const cli_args *args)
{
    return (cf_format)cli_choice(scope, args, "--format", CF_NO_FORMAT, cf_format_names, CF_TESTED_FORMATS);
}

cf_globs cli_globs(cf_scope *scope, const cli_args *args, const char *name)
{
    size_t list_count, count;
    const char **const lists = cli_values(scope, args, name, &list_count);
    cf_globs globs = {0};

    for (size_t i = 0; i < list_count; i++) {
        char **const words = cf_split(scope, lists[i], ",", &count);

        if (count == 0)
            cf_fail(CF_USAGE, "%s was given an empty value", name);
        for (size_t k = 0; k < count; k++)
            *CF_PUSH(scope, globs.items, globs.count) = words[k];
    }
    return globs;
}

cf_selection cli_selection(cf_scope *scope, const cli_args *args)
{
    return (cf_selection){.format = cli_format(scope, args),
                          .ids = cli_globs(scope, args, "--only"),
                          .skipped = cli_globs(scope, args, "--skip"),
                          .clauses = cli_globs(scope, args, "--clause"),
                          .profiles = cli_globs(scope, args, "--profile"),
                          .skips_huge = cli_flag(args, "--no-huge"),
                          .shard = 1,
                          .shard_count = 1};
}
