/* GGUF as a source, which means what llama.cpp takes it to mean. */
#include "sources/format.h"

#include "base/file.h"
#include "sources/gguf/settings.h"
#include "sources/gguf/text.h"

cf_source *cf_source_of_gguf(cf_scope *scope, const gguf_file *file)
{
    cf_source *const source = cf_source_new(scope, CF_GGUF, file->path, file->tensors);

    if (gguf_uint(file, "split.count", 1) > 1)
        cf_fail(CF_UNSUPPORTED,
                "%s is one part of a split GGUF: join the parts with llama-gguf-split --merge", file->path);
    source->gguf = file;
    cf_source_try_settings(scope, source);
    source->is_foreign = !gguf_family_is_known(scope, file);
    source->chat_template = gguf_text(scope, file, "tokenizer.chat_template");
    return source;
}

static cf_source *open_source(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    (void)ops;
    (void)depth;
    return cf_source_of_gguf(scope, gguf_read(scope, path, cf_file_map(scope, path)));
}

static void read_settings(cf_scope *scope, cf_report *unused, cf_source *source)
{
    (void)unused;
    gguf_read_settings(scope, source->gguf, &source->settings);
}

static const cJSON *stated_settings(cf_scope *scope, const cf_source *source)
{
    return gguf_stated_settings(scope, source->gguf);
}

static cf_vocabulary *vocabulary(cf_scope *scope, const cf_source *source)
{
    return gguf_vocabulary(scope, source->gguf);
}

static cf_roles roles(cf_scope *scope, const cf_source *source, const cf_vocabulary *unused)
{
    (void)unused;
    return gguf_roles(scope, source->gguf);
}

static bool is_gguf_style(const cf_source *unused)
{
    (void)unused;
    return true;
}

const cf_source_row gguf_source = {
    .open = open_source,
    .read_settings = read_settings,
    .extent = CF_ALL_SETTINGS,
    .stated_settings = stated_settings,
    .vocabulary = vocabulary,
    .roles = roles,
    .holds_tokenizer = true,
    .holds_template = true,
    .is_gguf_style = is_gguf_style,
};
