#include "conformance/formats/format.h"

#include "base/text.h"

extern const cf_suite_format p64_suite_format, cmf_suite_format, gguf_suite_format;

static const cf_suite_format *const rows[] = {
    [CF_P64] = &p64_suite_format, [CF_CMF] = &cmf_suite_format, [CF_GGUF] = &gguf_suite_format};
CF_ASSERT_ROW_FOR_EACH_FORMAT(rows);

const cf_suite_format *cf_suite_format_of(cf_format format)
{
    return rows[format];
}

cf_format cf_format_named(const char *name)
{
    CF_EACH_TESTED_FORMAT (format)
        if (strcmp(name, cf_format_names[format]) == 0)
            return format;
    return CF_NO_FORMAT;
}

cf_format cf_format_of_id(const char *id)
{
    CF_EACH_TESTED_FORMAT (format)
        if (cf_after_prefix(id, cf_format_names[format]))
            return format;
    return CF_NO_FORMAT;
}

const cf_dtype *cf_format_dtype(cf_format format, const char *name)
{
    return cf_dtype_by_name(cf_format_row_of(format)->dtypes, name);
}

bool cf_format_lists_dtype(cf_format format, const cf_dtype *dtype)
{
    const cf_dtype *const *unlisted = rows[format]->unlisted_dtypes;

    while (*unlisted && *unlisted != dtype)
        unlisted++;
    return dtype->family == cf_format_row_of(format)->dtypes && dtype->decode && !*unlisted;
}

const char *cf_model_file_name(cf_scope *scope, cf_format format)
{
    return cf_sprintf(scope, "model.%s", cf_format_names[format]);
}

cf_remake cf_remake_of(cf_scope *scope, const cf_container *file, size_t first, size_t count)
{
    cf_remake remake = {.file = file, .first = first, .kept = count};

    for (size_t i = first; i < first + count; i++)
        *CF_PUSH(scope, remake.tensors, remake.count) = file->tensors.items[i];
    return remake;
}

cf_span cf_remake_bytes(cf_scope *scope, const cf_ops *ops, const cf_remake *remake)
{
    cf_buffer bytes = {.scope = scope};

    rows[remake->file->format]->remake(scope, ops, remake, cf_output_memory(&bytes));
    return cf_buffer_span(&bytes);
}
