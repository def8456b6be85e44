#include "sources/hf/safetensors.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "reference/shard_name.h"
#include "sources/hf/folder.h"
#include "sources/source.h"

#include <ctype.h>

enum { LENGTH_SIZE = 8 };

/* Those that GGML has too are P64's rows. The rest are here so that their sizes can be checked. */
static const struct {
    cf_dtype dtype;
    uint64_t bits;
} types[] = {
    {{.name = "F32"}, 32},    {{.name = "F16"}, 16},    {{.name = "BF16"}, 16},   {{.name = "F64"}, 64},
    {{.name = "I64"}, 64},    {{.name = "U64"}, 64},    {{.name = "C64"}, 64},    {{.name = "I32"}, 32},
    {{.name = "U32"}, 32},    {{.name = "I16"}, 16},    {{.name = "U16"}, 16},    {{.name = "I8"}, 8},
    {{.name = "U8"}, 8},      {{.name = "BOOL"}, 8},    {{.name = "F8_E4M3"}, 8}, {{.name = "F8_E5M2"}, 8},
    {{.name = "F8_E8M0"}, 8}, {{.name = "F6_E2M3"}, 6}, {{.name = "F6_E3M2"}, 6}, {{.name = "F4"}, 4},
};

/* Sets the tensor's dtype, and gives an element's size in bits. */
static uint64_t read_dtype(const char *path, const char *name, cf_tensor *tensor)
{
    for (size_t i = 0; i < CF_COUNT(types); i++)
        if (strcmp(name, types[i].dtype.name) == 0) {
            const cf_dtype *const shared = cf_dtype_by_name(CF_DTYPES_P64, name);

            tensor->payload.dtype = shared ? shared : &types[i].dtype;
            tensor->dtype_id = shared ? shared->id : UINT32_MAX;
            return types[i].bits;
        }
    cf_fail(CF_UNSUPPORTED, "%s: %s has the dtype %s, which we do not know", path, tensor->name, name);
}

static bool read_counts(cf_report *report, const cJSON *entry, const char *key, uint64_t counts[CF_MAX_RANK],
                        uint32_t *length)
{
    const cf_place place = {CF_NOWHERE, key, entry->string};
    const cJSON *const array = cf_json_get(entry, key);

    if (!CF_CHECK(report, SAFETENSORS_TENSOR_ENTRY, place, cJSON_IsArray(array), "it has no %s", key))
        return false;
    CF_EACH_JSON (item, array) {
        if (*length == CF_MAX_RANK)
            cf_fail(CF_UNSUPPORTED, "%s: the %s of %s has more than six items", report->path, key,
                    entry->string);
        if (!CF_CHECK(report, SAFETENSORS_TENSOR_ENTRY, place, cf_json_as_uint(item, &counts[(*length)++]),
                      "its %s holds something that is no count", key))
            return false;
    }
    return true;
}

static bool read_entry(cf_report *report, const cJSON *entry, cf_tensor *tensor, uint64_t data_size)
{
    const cf_place place = {CF_NOWHERE, NULL, tensor->name};
    const char *const dtype = cf_json_text(entry, "dtype");
    uint64_t extent[CF_MAX_RANK] = {0};
    uint32_t extent_length = 0;

    if (!CF_CHECK(report, SAFETENSORS_TENSOR_ENTRY, place, dtype != NULL, "it has no dtype"))
        return false;

    const uint64_t bits = read_dtype(report->path, dtype, tensor);
    if (!read_counts(report, entry, "shape", tensor->dims, &tensor->rank) ||
        !read_counts(report, entry, "data_offsets", extent, &extent_length) ||
        !CF_CHECK(report, SAFETENSORS_TENSOR_ENTRY, place, extent_length == 2 && extent[0] <= extent[1],
                  "its data_offsets are not a start and an end"))
        return false;
    cf_tensor_set_matrix(tensor, CF_LAST_DIM_FASTEST);
    tensor->offset = extent[0];
    tensor->payload.size = extent[1] - extent[0];
    return CF_CHECK(report, SAFETENSORS_TENSOR_SIZE, place,
                    cf_mul(tensor->payload.size, 8) == cf_mul(cf_tensor_elements(tensor), bits),
                    "its %" PRIu64 " bytes do not fit its shape and dtype", tensor->payload.size) &&
           CF_CHECK(report, SAFETENSORS_TENSOR_IN_FILE, place, extent[1] <= data_size,
                    "it ends %" PRIu64 " bytes past the end of the file, which is probably cut short",
                    extent[1] - data_size);
}

/* NULL if it is malformed. */
static const cJSON *read_header(cf_scope *scope, cf_report *report, cf_span bytes, cf_span *data)
{
    const cf_place place = cf_at(LENGTH_SIZE, "header");
    cf_json_fault fault;

    if (!CF_CHECK(report, SAFETENSORS_HEADER_BOUNDS, cf_at(0, "length"),
                  bytes.size >= LENGTH_SIZE && cf_load_u64(bytes.data) <= bytes.size - LENGTH_SIZE,
                  "the file is too short to hold its safetensors header"))
        return NULL;

    const cf_span text = cf_slice(bytes, LENGTH_SIZE, cf_load_u64(bytes.data));
    cf_limit(text.size, CF_MAX_JSON_BYTES, "bytes of JSON header");
    *data = cf_slice(bytes, LENGTH_SIZE + text.size, bytes.size - LENGTH_SIZE - text.size);

    const cJSON *const header = cf_json_parse(scope, text, &fault);
    if (!header) {
        CF_RAISE(report, SAFETENSORS_HEADER_JSON, cf_at(LENGTH_SIZE + fault.offset, "header"),
                 "the header is not JSON: %s", fault.reason);
        return NULL;
    }
    if (!CF_CHECK(report, SAFETENSORS_HEADER_JSON, place, cJSON_IsObject(header),
                  "the header is not a JSON object"))
        return NULL;

    const char *const repeated = cf_json_repeated_key(scope, header);
    return CF_CHECK(report, SAFETENSORS_KEY_UNIQUE, place, !repeated, "the header holds the key %.200s twice",
                    repeated)
               ? header
               : NULL;
}

/* Puts the tensors in the order of their bytes, with the empty ones last. The format allows no gaps. */
static bool arrange(cf_scope *scope, cf_report *report, const cf_tensors *listed, uint64_t data_size,
                    cf_tensors *tensors)
{
    cf_tensor **const by_offset = cf_tensors_by_offset(scope, listed, &tensors->count);
    const cf_place nowhere = cf_at(CF_NOWHERE, NULL);
    uint64_t used = 0;

    for (size_t i = 1; i < tensors->count; i++)
        if (!CF_CHECK(report, SAFETENSORS_TENSOR_OVERLAP, nowhere,
                      by_offset[i]->offset >= cf_range_end(cf_tensor_range(by_offset[i - 1])),
                      "%.200s and %.200s share bytes", by_offset[i - 1]->name, by_offset[i]->name))
            return false;
    tensors->items = CF_NEW(scope, cf_tensor, listed->count);
    for (size_t i = 0; i < tensors->count; i++) {
        tensors->items[i] = *by_offset[i];
        used += by_offset[i]->payload.size;
    }
    for (size_t i = 0; i < listed->count; i++)
        if (listed->items[i].payload.size == 0)
            tensors->items[tensors->count++] = listed->items[i];
    cf_tensors_index(scope, tensors);
    return CF_CHECK(report, SAFETENSORS_DATA_COVERED, nowhere, used == data_size,
                    "%" PRIu64 " bytes of its data belong to no tensor", data_size - used);
}

bool safetensors_parse(cf_scope *scope, cf_report *report, cf_span bytes, cf_tensors *tensors)
{
    CF_SCRATCH(scratch, scope);
    cf_span data = {0};
    const cJSON *const header = read_header(scratch, report, bytes, &data);
    cf_tensors listed = {0};

    CF_EACH_JSON (entry, header)
        if (strcmp(entry->string, "__metadata__") != 0) {
            cf_tensor *const tensor = CF_PUSH(scratch, listed.items, listed.count);

            *tensor = (cf_tensor){.name = cf_sprintf(scope, "%s", entry->string), .record = LENGTH_SIZE};
            if (!read_entry(report, entry, tensor, data.size))
                return false;
            tensor->is_in_file = true;
            tensor->payload.data = data.data + tensor->offset;
            if (tensor->payload.dtype->decode)
                cf_payload_index(scope, &tensor->payload);
        }

    return header && arrange(scope, report, &listed, data.size, tensors);
}

cf_tensors safetensors_read(cf_scope *scope, const char *path, cf_span bytes)
{
    cf_report *const report = cf_report_new(scope, path);
    cf_tensors tensors = {0};

    if (!safetensors_parse(scope, report, bytes, &tensors))
        cf_report_require_clean(report);
    return tensors;
}

/* The files that an index names, sorted, some more than once. */
static const char **files_of_index(cf_scope *scope, const char *path, const cJSON *map, size_t *count)
{
    const char **files = CF_NEW(scope, const char *, 0);

    *count = 0;
    if (!cJSON_IsObject(map) || !map->child)
        cf_refuse(path, "the index has no weight_map");
    CF_EACH_JSON (entry, map) {
        const char *const file = cJSON_GetStringValue(entry);

        if (!file || strchr(file, '/') || !cf_ends_with(file, ".safetensors"))
            cf_refuse(path, "%s must be mapped to a .safetensors file in the same folder", entry->string);
        *CF_PUSH(scope, files, *count) = file;
    }
    cf_texts_sort(files, *count);
    return files;
}

/* The paths are sorted, and some may come more than once. */
static cf_tensors join_files(cf_scope *scope, const char *source, const char *const *paths, size_t count)
{
    cf_tensors all = {0};

    for (size_t i = 0; i < count; i++) {
        if (i > 0 && strcmp(paths[i - 1], paths[i]) == 0)
            continue;

        const cf_tensors part = safetensors_read(scope, paths[i], cf_file_map(scope, paths[i]));
        cf_limit(all.count + part.count, CF_MAX_TENSORS, "tensors");
        for (size_t t = 0; t < part.count; t++)
            *CF_PUSH(scope, all.items, all.count) = part.items[t];
    }
    cf_tensors_index(scope, &all);
    for (size_t i = 1; i < all.count; i++)
        if (strcmp(all.by_name[i - 1]->name, all.by_name[i]->name) == 0)
            cf_refuse(source, "two tensors are named %s", all.by_name[i]->name);
    return all;
}

/* The folder's safetensors files, if they are STEM-00001-of-0000N and all that follow it; else NULL. */
static const char **numbered_set(cf_scope *scope, const char *folder, size_t *count)
{
    size_t entry_count;
    char **const entries = cf_folder_list(scope, folder, &entry_count);
    const char **paths = NULL;

    *count = 0;
    for (size_t i = 0; i < entry_count; i++)
        if (cf_ends_with(entries[i], ".safetensors"))
            *CF_PUSH(scope, paths, *count) = entries[i];
    for (size_t i = 0; i < *count; i++) {
        const char *const ending = cf_shard_path(scope, CF_SAFETENSORS, "", i + 1, *count);

        if (!cf_ends_with(paths[i], ending) || strlen(paths[i]) != strlen(paths[0]) ||
            strncmp(paths[i], paths[0], strlen(paths[i]) - strlen(ending)) != 0)
            return NULL;
    }
    return paths;
}

static cf_tensors open_index(cf_scope *scope, const char *path)
{
    const cJSON *const map = cf_json_get(cf_json_read_as_python(scope, path), "weight_map");
    const char *const folder = cf_path_folder(scope, path);
    const char *absent = NULL;
    size_t count, present = 0;
    const char **const paths = files_of_index(scope, path, map, &count);

    for (size_t i = 0; i < count; i++) {
        const char *const name = paths[i];

        paths[i] = cf_path_in(scope, folder, name);
        present += paths[i] != NULL;
        absent = absent || paths[i] ? absent : name;
    }

    /* An index left over from an earlier build names none of the files, but the same tensors. */
    const char **const files = present == 0 ? numbered_set(scope, folder, &count) : paths;
    if (!files || (absent && present > 0))
        cf_fail(CF_USAGE, "%s: the index names %s, which is not beside it: %s", path, absent,
                present > 0 ? "the download is incomplete, or the index is another build's"
                            : "if the index is another build's, remove it");

    const cf_tensors all = join_files(scope, path, files, count);
    CF_EACH_JSON (entry, map)
        if (!cf_tensors_find(&all, entry->string))
            cf_refuse(path,
                      absent ? "the index is another build's: neither %s nor its %s is here"
                             : "%s does not hold %s, as the index says",
                      entry->valuestring, entry->string);
    return all;
}

/* transformers' own names first, in its order of preference; else the only candidate. NULL for a numbered
 * set that has no index. */
static const char *weights_in(cf_scope *scope, const char *folder)
{
    static const char *const endings[] = {"/model.safetensors", "/model.safetensors.index.json",
                                          ".safetensors.index.json", ".safetensors"};
    size_t count;
    char **const paths = cf_folder_list(scope, folder, &count);

    for (size_t e = 0; e < CF_COUNT(endings); e++) {
        const char *found = NULL;

        if (e == CF_COUNT(endings) - 1 && numbered_set(scope, folder, &(size_t){0}))
            return NULL;
        for (size_t i = 0; i < count; i++) {
            if (found && cf_ends_with(paths[i], endings[e]))
                cf_fail(CF_USAGE, "%s holds both %s and %s, and no index joins them: name one", folder,
                        cf_path_name(found), cf_path_name(paths[i]));
            if (cf_ends_with(paths[i], endings[e]))
                found = paths[i];
        }
        if (found)
            return found;
    }
    cf_fail(CF_USAGE, "%s holds no .safetensors file", folder);
}

cf_tensors safetensors_open(cf_scope *scope, const char *path)
{
    const char *const file = cf_path_is_folder(path) ? weights_in(scope, path) : path;

    if (!file) {
        size_t count;
        const char **const set = numbered_set(scope, path, &count);

        return join_files(scope, path, set, count);
    }
    return cf_ends_with(file, ".index.json") ? open_index(scope, file)
                                             : safetensors_read(scope, file, cf_file_map(scope, file));
}

cf_span safetensors_write(cf_scope *scope, const cf_tensor *tensors, size_t count)
{
    cJSON *const header = cf_json_new_object(scope);
    cf_buffer out = {.scope = scope};
    uint64_t offset = 0;

    cf_json_put_text(cf_json_put_object(header, "__metadata__"), "format", "pt");
    for (size_t i = 0; i < count; i++) {
        cJSON *const entry = cf_json_append(header, tensors[i].name, cJSON_CreateObject());
        char *const dtype = cf_sprintf(scope, "%s", tensors[i].payload.dtype->name);

        for (char *letter = dtype; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        cf_json_put_text(entry, "dtype", dtype);

        cJSON *const shape = cf_json_put_array(entry, "shape");
        cJSON *const extent = cf_json_put_array(entry, "data_offsets");
        for (uint32_t d = 0; d < tensors[i].rank; d++)
            cf_json_put_uint(shape, NULL, tensors[i].dims[d]);
        cf_json_put_uint(extent, NULL, offset);
        offset += tensors[i].payload.size;
        cf_json_put_uint(extent, NULL, offset);
    }

    const char *const text = cf_json_print(scope, header);
    const uint64_t length = cf_round_up(strlen(text), LENGTH_SIZE);
    cf_buffer_append_uint(&out, length, LENGTH_SIZE);
    cf_buffer_printf(&out, "%-*s", (int)length, text);
    for (size_t i = 0; i < count; i++)
        cf_buffer_append(&out, cf_tensor_bytes(&tensors[i]));
    return cf_buffer_span(&out);
}
