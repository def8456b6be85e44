/* GGUF as a source, which means what llama.cpp takes it to mean. */
#include "sources/format.h"

#include "sources/gguf/meaning.h"

cf_source *cf_source_of_gguf(cf_scope *scope, const gguf_file *file)
{
    cf_source *const source = cf_source_new(scope, CF_GGUF, file->path, file->tensors);

    source->gguf = file;
    cf_source_try_settings(scope, source);
    source->is_foreign = !gguf_family_is_known(scope, file);
    source->chat_template = gguf_text(scope, file, "tokenizer.chat_template");
    return source;
}

/* Converters copy a tensor's bytes, so they must know how many there are, and in what order. */
static cf_source *open_source(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth)
{
    const cf_container *const file = gguf_load_set(scope, ops, path, cf_max(depth, CF_DEPTH_OPEN));

    for (const cf_tensor *t = file->tensors.items; t < file->tensors.items + file->tensors.count; t++) {
        if (!t->payload.dtype)
            cf_fail(CF_UNSUPPORTED, "%s: %s has GGML type %" PRIu32 ", whose size we do not know", path,
                    t->name, t->dtype_id);
        if (file->gguf->is_big_endian)
            cf_payload_require_decodable(&t->payload, t->name);
    }
    return cf_source_of_container(scope, file);
}

static cf_vocabulary *stored_vocabulary(cf_scope *scope, const cf_container *file, bool is_to_run)
{
    (void)is_to_run;
    return gguf_vocabulary(scope, file->gguf);
}

static cf_special_ids special_ids(cf_scope *scope, const cf_container *file, const cf_vocabulary *unused)
{
    const cf_roles roles = gguf_roles(scope, file->gguf);
    cf_special_ids ids = {.bos = roles.bos, .pad = roles.pad, .frame = roles.frame};

    (void)unused;
    for (size_t i = 0; i < roles.stop_count; i++)
        *CF_PUSH(scope, ids.stops, ids.stop_count) = roles.stops[i].id;
    return ids;
}

static void read_settings(cf_scope *scope, cf_report *unused, cf_source *source)
{
    (void)unused;
    gguf_read_settings(scope, source->gguf, &source->settings);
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
    .container = {stored_vocabulary, special_ids, gguf_given_settings, NULL},
    .read_settings = read_settings,
    .extent = CF_ALL_SETTINGS,
    .stated_settings = gguf_stated_settings,
    .vocabulary = vocabulary,
    .roles = roles,
    .holds_tokenizer = true,
    .holds_template = true,
    .is_gguf_style = is_gguf_style,
};
