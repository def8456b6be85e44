#include "cli/edition.h"

#include "base/buffer.h"
#include "reference/format.h"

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
