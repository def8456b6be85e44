#include "producer/convert.h"

typedef cf_converted converter(cf_scope *scope, const cf_ops *ops, const cf_source *source, const char *path,
                               const cf_conversion *conversion);

/* NULL for a format that we only read. */
static converter *const converters[] = {
    [CF_P64] = cf_convert_to_p64, [CF_CMF] = cf_convert_to_cmf, [CF_GGUF] = NULL};
CF_ASSERT_ROW_FOR_EACH_FORMAT(converters);

cf_converted cf_convert(cf_scope *scope, const cf_ops *ops, const cf_source *source, cf_format format,
                        const char *path, const cf_conversion *conversion)
{
    if (!cf_format_is_tested(format) || !converters[format])
        cf_fail(CF_UNSUPPORTED, "converting to the format %s is unsupported", cf_format_names[format]);
    return converters[format](scope, ops, source, path, conversion);
}
