/* Each format's base files, as the cases FORMAT/NAME. */
#include "base/text.h"
#include "conformance/formats/format.h"

void cf_family_bases(cf_suite *suite)
{
    CF_EACH_TESTED_FORMAT (format)
        for (const cf_base *base = cf_suite_format_of(format)->bases; base->name; base++)
            cf_recipe_add_case(
                suite,
                (cf_case){.id = cf_sprintf(suite->scope, "%s/%s", cf_format_names[format], base->name),
                          .description = base->description,
                          .format = format,
                          .op = &cf_operation_open,
                          CF_CLAUSES(base->clause)},
                base->recipe);
}
