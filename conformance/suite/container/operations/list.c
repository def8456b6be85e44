/* Each tensor's name, dtype id and dimensions, all as stored. */
#include "base/text.h"
#include "conformance/suite/operation.h"

static void put_tensors(cJSON *parent, const cf_tensors *tensors)
{
    cJSON *const list = cf_json_put_array(parent, "tensors");

    for (const cf_tensor *tensor = tensors->items; tensor < tensors->items + tensors->count; tensor++) {
        cJSON *const entry = cf_json_put_object(list, NULL);

        cf_json_put_text(entry, "name", tensor->name);
        cf_json_put_uint(entry, "dtype", tensor->dtype_id);

        cJSON *const shape = cf_json_put_array(entry, "shape");
        for (uint32_t i = 0; i < tensor->rank; i++)
            cf_json_put_uint(shape, NULL, tensor->dims[i]);
    }
}

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    put_tensors(reply, &cf_request_container(scope, ops, request, reply, CF_DEPTH_OPEN)->tensors);
}

/* Ways in which a list can differ from what is stored, and still be recognised. */
typedef enum { EXACTLY, DIMS_REVERSED, IN_ANY_ORDER, ANY_DTYPE } leeway;

/* P64 stores four dimensions whatever the rank, so zeros may follow. */
static bool has_shape(const cJSON *shape, const cf_tensor *tensor, bool is_reversed)
{
    uint64_t i = 0;
    uint64_t dim;

    CF_EACH_JSON (item, shape) {
        const uint64_t stored = i < tensor->rank ? tensor->dims[is_reversed ? tensor->rank - 1 - i : i] : 0;

        if (!cf_json_as_uint(item, &dim) || dim != stored)
            return false;
        i++;
    }
    return cJSON_IsArray(shape) && i >= tensor->rank;
}

static bool describes(const cJSON *entry, const cf_tensor *tensor, leeway allowed)
{
    const char *const name = cf_json_text(entry, "name");

    return tensor && name && strcmp(name, tensor->name) == 0 &&
           (allowed == ANY_DTYPE || cf_json_uint(entry, "dtype", UINT64_MAX) == tensor->dtype_id) &&
           has_shape(cf_json_get(entry, "shape"), tensor, allowed == DIMS_REVERSED);
}

/* The index of the first entry that is wrong, missing or surplus; SIZE_MAX if there is none. */
static size_t first_wrong(const cJSON *list, const cf_tensors *tensors, leeway allowed)
{
    size_t i = 0;

    CF_EACH_JSON (entry, list) {
        const char *const name = cf_json_text(entry, "name");

        if (i == tensors->count ||
            !describes(entry,
                       allowed == IN_ANY_ORDER && name ? cf_tensors_find(tensors, name) : &tensors->items[i],
                       allowed))
            return i;
        i++;
    }
    return i == tensors->count ? SIZE_MAX : i;
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_tensors *const tensors = trial->expected;
    const cJSON *const list = cf_json_get(reply->body, "tensors");

    if (!cJSON_IsArray(list))
        cf_fail(CF_INVALID, "its reply has no array named `tensors`");

    const size_t at = first_wrong(list, tensors, EXACTLY);
    if (at == SIZE_MAX)
        return true;

    const cf_tensor *const tensor = &tensors->items[at];
    const cJSON *const entry = cJSON_GetArrayItem(list, (int)at);
    mismatch->expected =
        at == tensors->count
            ? cf_sprintf(trial->scope, "%zu tensors", at)
            : cf_sprintf(trial->scope, "tensor %zu is %.200s, of dtype %u and shape %s", at, tensor->name,
                         tensor->dtype_id, cf_tensor_shape_text(trial->scope, tensor));
    mismatch->happened =
        entry ? cf_sprintf(trial->scope, "tensor %zu is %.300s", at, cf_json_print(trial->scope, entry))
              : cf_sprintf(trial->scope, "it lists %zu tensors of %zu", at, tensors->count);
    return false;
}

static const char *name_mistake(cf_trial *trial, const cf_reply *reply)
{
    static const char *const phrases[] = {
        [DIMS_REVERSED] = "the dimensions are reversed, but they must be given as stored",
        [IN_ANY_ORDER] = "the tensors are in another order than they are stored in",
        [ANY_DTYPE] = "a dtype is not given as the number that the file stores",
    };

    for (leeway allowed = DIMS_REVERSED; allowed <= ANY_DTYPE; allowed++)
        if (first_wrong(cf_json_get(reply->body, "tensors"), trial->expected, allowed) == SIZE_MAX)
            return phrases[allowed];
    return NULL;
}

static void export(cf_trial *trial, cJSON *entry)
{
    put_tensors(cf_json_put_object(entry, "expected"), trial->expected);
}

const cf_operation cf_operation_list = {
    .name = "list", .serve = serve, .judge = judge, .name_mistake = name_mistake, .export = export};
