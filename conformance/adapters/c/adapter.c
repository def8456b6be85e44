/* An adapter for `conform run --adapter`, on libconform. To test a reader of your own, replace the calls.
 *
 *   cc adapter.c $(pkg-config --cflags --libs conform libcjson) -o adapter
 */
#include <cjson/cJSON.h>
#include <conform.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *text(const cJSON *request, const char *key)
{
    const char *const value = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(request, key));
    return value ? value : "";
}

static void hello(cJSON *reply)
{
    cJSON_AddStringToObject(reply, "name", "libconform");
    cJSON_AddStringToObject(reply, "version", conform_version());
    cJSON_AddRawToObject(reply, "formats", "[\"p64\",\"cmf\",\"gguf\"]");
    cJSON_AddRawToObject(reply, "ops", "[\"open\",\"verify\",\"list\",\"dequantize\"]");
}

static void list(const conform_file *file, cJSON *reply)
{
    cJSON *const entries = cJSON_AddArrayToObject(reply, "tensors");
    size_t count;
    const conform_tensor *const tensors = conform_tensors(file, &count);

    for (size_t i = 0; i < count; i++) {
        cJSON *const entry = cJSON_CreateObject(), *const shape = cJSON_AddArrayToObject(entry, "shape");

        cJSON_AddStringToObject(entry, "name", tensors[i].name);
        cJSON_AddNumberToObject(entry, "dtype", tensors[i].dtype_id);
        for (uint32_t d = 0; d < tensors[i].rank; d++)
            cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)tensors[i].dims[d]));
        cJSON_AddItemToArray(entries, entry);
    }
}

static conform_status dequantize(const conform_file *file, const cJSON *request, conform_error *error)
{
    enum { PIECE = 4096 };
    const conform_tensor *const tensor = conform_find_tensor(file, text(request, "tensor"));
    FILE *const out = tensor ? fopen(text(request, "out"), "wb") : NULL;
    conform_status status = out ? CONFORM_OK : CONFORM_IO;
    float values[PIECE];

    for (uint64_t first = 0; status == CONFORM_OK && first < tensor->elements; first += PIECE) {
        const size_t count = tensor->elements - first < PIECE ? tensor->elements - first : PIECE;

        status = conform_decode(file, tensor, first, count, values, error);
        if (status == CONFORM_OK && fwrite(values, sizeof *values, count, out) != count)
            status = CONFORM_IO;
    }
    return out && fclose(out) != 0 ? CONFORM_IO : status;
}

static conform_status answer(const cJSON *request, cJSON *reply, conform_error *error)
{
    const char *const op = text(request, "op");
    const char *const name = text(request, "format");
    const unsigned format = strcmp(name, "p64") == 0   ? CONFORM_AS_P64
                            : strcmp(name, "cmf") == 0 ? CONFORM_AS_CMF
                                                       : CONFORM_AS_GGUF;
    conform_file *file;

    if (strcmp(op, "hello") == 0) {
        hello(reply);
        return CONFORM_OK;
    }

    conform_status status = conform_open(
        text(request, "file"), format | (strcmp(op, "verify") == 0 ? CONFORM_VERIFY : 0), &file, error);
    if (status == CONFORM_OK && strcmp(op, "list") == 0)
        list(file, reply);
    if (status == CONFORM_OK && strcmp(op, "dequantize") == 0)
        status = dequantize(file, request, error);
    conform_close(file);
    return status;
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;

    while (getline(&line, &capacity, stdin) > 0) {
        cJSON *const request = cJSON_Parse(line), *const reply = cJSON_CreateObject();
        conform_error error = {0};
        const conform_status status = answer(request, reply, &error);

        cJSON_AddItemToObject(reply, "id", cJSON_DetachItemFromObjectCaseSensitive(request, "id"));
        cJSON_AddStringToObject(reply, "status",
                                status == CONFORM_OK            ? "ok"
                                : status == CONFORM_INVALID     ? "reject"
                                : status == CONFORM_UNSUPPORTED ? "unsupported"
                                                                : "error");
        cJSON_AddStringToObject(reply, "message", error.message);
        if (error.error_class)
            cJSON_AddStringToObject(reply, "class", error.error_class);

        char *const printed = cJSON_PrintUnformatted(reply);
        puts(printed);
        fflush(stdout);
        free(printed);
        cJSON_Delete(request);
        cJSON_Delete(reply);
    }
    free(line);
    return 0;
}
