#include "validator/format.h"

static const cf_validator_row *const rows[] = {
    [CF_P64] = &p64_validator, [CF_CMF] = &cmf_validator, [CF_GGUF] = &gguf_validator};
CF_ASSERT_ROW_FOR_EACH_FORMAT(rows);

const cf_validator_row *cf_validator_row_of(cf_format format)
{
    if (!cf_format_is_tested(format))
        cf_fail(CF_UNSUPPORTED, "checking the format %s is unsupported", cf_format_names[format]);
    return rows[format];
}
