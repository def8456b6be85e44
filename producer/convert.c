#include "producer/convert.h"

#include "reference/p64/layout.h"

const cf_converter cf_converters[] = {
    [CF_P64] = {cf_convert_to_p64, "--page-size", .least_page_size = P64_MIN_PAGE},
    [CF_CMF] = {cf_convert_to_cmf, .own_options = "--shard-size --shards --mean-bits"},
    [CF_GGUF] = {.own_options = ""},
    [CF_SAFETENSORS] = {.own_options = ""},
};
_Static_assert(CF_COUNT(cf_converters) == CF_NO_FORMAT, "each format needs a row");

cf_converted cf_convert(cf_scope *scope, const cf_ops *ops, const cf_source *source, cf_format format,
                        const char *path, const cf_conversion *conversion)
{
    if (format == CF_NO_FORMAT || !cf_converters[format].convert)
        cf_fail(CF_UNSUPPORTED, "converting to the format %s is unsupported", cf_format_names[format]);
    return cf_converters[format].convert(scope, ops, source, path, conversion);
}
