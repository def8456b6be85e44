#include "base/buffer.h"
#include "base/text.h"
#include "sources/tokenizer/tokenizer.h"
#include "validator/format.h"
#include "validator/outline.h"

enum { STOPS_SHOWN = 16, TOKEN_BYTES_SHOWN = 80 };

const char *cf_outline_bits(cf_scope *scope, uint32_t bits, const char *const *names, size_t count)
{
    cf_buffer text = {.scope = scope};

    cf_buffer_printf(&text, "0x%02" PRIx32, bits);
    for (size_t bit = 0; bit < count; bit++)
        if (bits >> bit & 1)
            cf_buffer_printf(&text, " %s", names[bit]);
    return cf_buffer_text(&text);
}

static const char *token_text(cf_scope *scope, const cf_vocabulary *vocabulary, uint64_t id)
{
    const cf_span text = cf_vocabulary_text(vocabulary, id);

    if (!text.data)
        return cf_sprintf(scope, "%" PRIu64 " (no such token)", id);
    return cf_sprintf(scope, "%" PRIu64 " \"%s\"", id,
                      cf_text_from_bytes(scope, cf_slice(text, 0, cf_min(text.size, TOKEN_BYTES_SHOWN))));
}

typedef struct {
    const cf_container *file;
    cJSON *header;
} description;

/* Nothing ties the three sizes together, and only its text shows that a special id is the wrong one. */
static void describe_vocabulary(cf_scope *scope, void *arg)
{
    const cf_container *const file = ((const description *)arg)->file;
    const cf_vocabulary *const vocabulary = cf_vocabulary_as_stored(scope, file);

    if (!vocabulary)
        return;

    const cf_model_claims claims = cf_validator_row_of(file->format)->claims(file);
    const cf_special_ids ids = cf_special_ids_of(scope, file, vocabulary);
    cJSON *const block = cf_json_put_object(((const description *)arg)->header, "vocabulary");
    cf_buffer stops = {.scope = scope};

    cf_json_put_uint(block, "token_ids", vocabulary->id_count);
    cf_json_put_uint(block, "vocab_size", claims.vocab_size);
    if (claims.embedding_rows > 0)
        cf_json_put_uint(block, "embedding_rows", claims.embedding_rows);
    cf_json_put_uint(block, "merges", vocabulary->merge_count);
    if (ids.bos != CF_NO_TOKEN)
        cf_json_put_text(block, "bos", token_text(scope, vocabulary, ids.bos));
    if (ids.pad != CF_NO_TOKEN)
        cf_json_put_text(block, "padding", token_text(scope, vocabulary, ids.pad));
    for (size_t i = 0; i < cf_min(ids.stop_count, STOPS_SHOWN); i++)
        cf_buffer_printf(&stops, "%s%s", i ? ", " : "", token_text(scope, vocabulary, ids.stops[i]));
    if (ids.stop_count > 0)
        cf_json_put_text(block, "stops", cf_buffer_text(&stops));
}

static void put_place(const cf_outline *outline, cJSON *entry, cf_range range, bool is_damaged)
{
    const cf_stretch state = cf_outline_state(outline, range, is_damaged, CF_LIES_NOTHING);

    cf_json_put_uint(entry, "offset", range.offset);
    cf_json_put_uint(entry, "size", range.size);
    if (state != CF_LIES_NOTHING)
        cf_json_put_text(entry, "state", cf_stretch_names[state]);
}

void cf_outline_describe(cf_scope *scope, const cf_outline *outline, cJSON *document)
{
    const cf_container *const file = outline->file;

    cf_json_put_text(document, "path", file->path);
    cf_json_put_text(document, "format", cf_format_names[file->format]);
    cf_json_put_uint(document, "size", file->bytes.size);
    cf_json_put_uint(document, "errors", outline->report->totals[CF_ERROR]);

    cJSON *const header = cf_json_put_object(document, "header");
    cJSON *const sections = cf_json_put_array(document, "sections");
    cJSON *const masks = cf_json_put_array(document, "masks");
    cJSON *const skills = cf_json_put_array(document, "skills");

    for (size_t i = 0; i < file->section_count; i++) {
        cJSON *const entry = cf_json_put_object(sections, NULL);

        cf_json_put_text(entry, "name", file->sections[i].name);
        put_place(outline, entry, file->sections[i].range, file->sections[i].is_damaged);
    }
    if (!cf_format_is_tested(file->format))
        return;
    cf_validator_row_of(file->format)->outline->describe(scope, file, header, masks, skills);
    /* A malformed tokenizer is for `check` to report. */
    cf_try_input(CF_NEW(scope, cf_error, 1), describe_vocabulary, &(description){file, header});
}

void cf_outline_describe_tensor(const cf_outline *outline, size_t index, cJSON *entry)
{
    const cf_tensor *const tensor = &outline->file->tensors.items[index];
    const cf_outline_row *const row = cf_validator_row_of(outline->file->format)->outline;

    cf_json_put_text(entry, "name", tensor->name);
    cf_json_put_text(entry, "dtype", tensor->payload.dtype ? tensor->payload.dtype->name : NULL);
    cf_json_put_uint(entry, "dtype_id", tensor->dtype_id);

    cJSON *const shape = cf_json_put_array(entry, "shape");
    for (uint32_t i = 0; i < cf_min(tensor->rank, CF_MAX_RANK); i++)
        cf_json_put_uint(shape, NULL, tensor->dims[i]);
    put_place(outline, entry, cf_tensor_range(tensor), tensor->is_damaged);
    if (row->describe_tensor)
        row->describe_tensor(outline->file, index, entry);
}
