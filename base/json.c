#include "base/json.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/json_scanner.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void delete_tree(void *tree)
{
    cJSON_Delete(tree);
}

static cJSON *own(cf_scope *scope, cJSON *tree)
{
    if (!tree)
        cf_fail_memory();
    cf_defer(scope, delete_tree, tree);
    return tree;
}

bool cf_json_check(cf_span text, cf_json_fault *fault)
{
    return cf_json_scan(text, NULL, fault);
}

/* A long number keeps its digits in valuestring, which cJSON copies and frees. */
static void keep_digits(cJSON *value, size_t *ordinal, cf_json_repairs *repairs)
{
    if (++*ordinal == repairs->numbers->ordinal) {
        const cf_span digits = repairs->numbers++->digits;

        repairs->number_count--;
        value->valuestring = cJSON_malloc(digits.size + 1);
        if (!value->valuestring)
            cf_fail_memory();
        *(char *)mempcpy(value->valuestring, digits.data, digits.size) = '\0';
    }
    for (cJSON *child = value->child; child && repairs->number_count > 0; child = child->next)
        keep_digits(child, ordinal, repairs);
}

static cJSON *parse(cf_scope *scope, cf_span text, cf_json_repairs repairs, cf_json_fault *fault)
{
    repairs.respelled.scope = scope;
    if (!cf_json_scan(text, &repairs, fault))
        return NULL;
    if (repairs.respelled.size > 0)
        text = cf_buffer_span(&repairs.respelled);

    cJSON *const tree = own(scope, cJSON_ParseWithLength((const char *)text.data, text.size));
    if (repairs.number_count > 0)
        keep_digits(tree, &(size_t){0}, &repairs);
    return tree;
}

cJSON *cf_json_parse(cf_scope *scope, cf_span text, cf_json_fault *fault)
{
    return parse(scope, text, (cf_json_repairs){0}, fault);
}

cJSON *cf_json_parse_keeping_digits(cf_scope *scope, cf_span text, cf_json_fault *fault)
{
    return parse(scope, text, (cf_json_repairs){.keeps_all_digits = true}, fault);
}

static cJSON *read_file(cf_scope *scope, const char *path, bool allows_non_finite)
{
    const char *const text = cf_file_read_text(scope, path);
    cf_json_fault fault;
    cJSON *const tree =
        parse(scope, cf_span_of(text), (cf_json_repairs){.allows_non_finite = allows_non_finite}, &fault);
    size_t line = 1;

    if (tree)
        return tree;
    for (size_t i = 0; i < fault.offset; i++)
        line += text[i] == '\n';
    cf_fail(CF_USAGE, "%s:%zu: not JSON: %s", path, line, fault.reason);
}

cJSON *cf_json_read_file(cf_scope *scope, const char *path)
{
    return read_file(scope, path, false);
}

typedef struct {
    cJSON *member;
    size_t place;
} placed_member;

static int compare_placed(const void *left, const void *right)
{
    const placed_member *const a = left;
    const placed_member *const b = right;
    const int order = strcmp(a->member->string, b->member->string);

    return order ? order : (a->place > b->place) - (a->place < b->place);
}

static void keep_last_members(cf_scope *scope, cJSON *tree)
{
    for (cJSON *child = tree->child; child; child = child->next)
        keep_last_members(scope, child);
    if (!cJSON_IsObject(tree))
        return;

    CF_SCRATCH(scratch, scope);
    placed_member *const members = CF_NEW(scratch, placed_member, (size_t)cJSON_GetArraySize(tree));
    size_t count = 0;

    for (cJSON *child = tree->child; child; child = child->next, count++)
        members[count] = (placed_member){child, count};
    qsort(members, count, sizeof *members, compare_placed);
    for (size_t i = 1; i < count; i++)
        if (strcmp(members[i - 1].member->string, members[i].member->string) == 0)
            cJSON_Delete(cJSON_DetachItemViaPointer(tree, members[i - 1].member));
}

cJSON *cf_json_read_as_python(cf_scope *scope, const char *path)
{
    cJSON *const tree = read_file(scope, path, true);

    keep_last_members(scope, tree);
    return tree;
}

static const char *repeated_key(cf_scope *scope, const cJSON *tree, const char ***keys)
{
    size_t count = 0;

    if (cJSON_IsObject(tree))
        CF_EACH_JSON (member, tree)
            *CF_PUSH(scope, *keys, count) = member->string;
    cf_texts_sort(*keys, count);

    const char *found = cf_texts_repeat(*keys, count);
    for (const cJSON *member = tree->child; member && !found; member = member->next)
        found = repeated_key(scope, member, keys);
    return found;
}

const char *cf_json_repeated_key(cf_scope *scope, const cJSON *tree)
{
    const char **keys = NULL;
    return repeated_key(scope, tree, &keys);
}

static int compare_members(const void *a, const void *b)
{
    return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

const cJSON **cf_json_sorted_children(cf_scope *scope, const cJSON *parent)
{
    const cJSON **const children = CF_NEW(scope, const cJSON *, (size_t)cJSON_GetArraySize(parent) + 1);
    size_t count = 0;

    CF_EACH_JSON (child, parent)
        children[count++] = child;
    if (cJSON_IsObject(parent))
        qsort(children, count, sizeof *children, compare_members);
    return children;
}

/* A member that is null counts as absent. */
static const cJSON **skip_absent(const cJSON *parent, const cJSON **child)
{
    while (cJSON_IsObject(parent) && cJSON_IsNull(*child))
        child++;
    return child;
}

/* cJSON_Compare takes quadratic time over a wide object, and exponential time over a deep one. */
bool cf_json_equal(cf_scope *scope, const cJSON *a, const cJSON *b)
{
    if (!a || !b || a->type != b->type || !(cJSON_IsObject(a) || cJSON_IsArray(a)))
        return a == b || cJSON_Compare(a, b, true);

    CF_SCRATCH(scratch, scope);
    const cJSON **left = skip_absent(a, cf_json_sorted_children(scratch, a));
    const cJSON **right = skip_absent(b, cf_json_sorted_children(scratch, b));

    for (; *left && *right; left = skip_absent(a, left + 1), right = skip_absent(b, right + 1))
        if ((cJSON_IsObject(a) && compare_members(left, right) != 0) ||
            !cf_json_equal(scratch, *left, *right))
            return false;
    return !*left && !*right;
}

const cJSON *cf_json_get(const cJSON *object, const char *key)
{
    const cJSON *const value = cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
    return cJSON_IsNull(value) ? NULL : value;
}

const char *cf_json_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cf_json_get(object, key));
}

bool cf_json_says(const cJSON *object, const char *key, const char *text)
{
    const char *const said = cf_json_text(object, key);
    return said && strcmp(said, text) == 0;
}

cJSON *cf_json_find(const cJSON *array, const char *key, const char *text)
{
    cJSON *item = cJSON_GetArrayItem(array, 0);

    while (item && !cf_json_says(item, key, text))
        item = item->next;
    return item;
}

bool cf_json_lists(const cJSON *names, const char *name)
{
    CF_EACH_JSON (item, names)
        if (cJSON_IsString(item) && strcmp(item->valuestring, name) == 0)
            return true;
    return false;
}

bool cf_json_as_uint(const cJSON *value, uint64_t *out)
{
    if (!cJSON_IsNumber(value) || value->valuedouble < 0 || isinf(value->valuedouble) ||
        value->valuedouble != floor(value->valuedouble))
        return false;
    *out = value->valuedouble >= 0x1p64 ? UINT64_MAX : (uint64_t)value->valuedouble;
    return true;
}

uint64_t cf_json_uint(const cJSON *object, const char *key, uint64_t fallback)
{
    cf_json_as_uint(cf_json_get(object, key), &fallback);
    return fallback;
}

double cf_json_number(const cJSON *object, const char *key, double fallback)
{
    const cJSON *const value = cf_json_get(object, key);
    return cJSON_IsNumber(value) ? value->valuedouble : fallback;
}

cJSON *cf_json_new_object(cf_scope *scope)
{
    return own(scope, cJSON_CreateObject());
}

cJSON *cf_json_copy(cf_scope *scope, const cJSON *tree)
{
    return own(scope, cJSON_Duplicate(tree, true));
}

cJSON *cf_json_append(cJSON *parent, const char *key, cJSON *item)
{
    if (item && (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item)))
        return item;
    cJSON_Delete(item);
    cf_fail_memory();
}

static cJSON *put(cJSON *parent, const char *key, cJSON *item)
{
    if (key)
        cJSON_DeleteItemFromObjectCaseSensitive(parent, key);
    return cf_json_append(parent, key, item);
}

cJSON *cf_json_put_object(cJSON *parent, const char *key)
{
    return put(parent, key, cJSON_CreateObject());
}

cJSON *cf_json_put_array(cJSON *parent, const char *key)
{
    return put(parent, key, cJSON_CreateArray());
}

cJSON *cf_json_put_copy(cJSON *parent, const char *key, const cJSON *tree)
{
    return put(parent, key, tree ? cJSON_Duplicate(tree, true) : cJSON_CreateNull());
}

void cf_json_put_text(cJSON *parent, const char *key, const char *text)
{
    put(parent, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void cf_json_put_texts(cJSON *parent, const char *key, const char *const *texts, size_t count)
{
    cJSON *const array = cf_json_put_array(parent, key);

    for (size_t i = 0; i < count; i++)
        cf_json_put_text(array, NULL, texts[i]);
}

void cf_json_put_number(cJSON *parent, const char *key, double number)
{
    put(parent, key, cJSON_CreateNumber(number));
}

void cf_json_put_uint(cJSON *parent, const char *key, uint64_t number)
{
    char digits[24];

    if (number < 1000000000000000) { /* cJSON would write larger ones with an exponent */
        cf_json_put_number(parent, key, (double)number);
        return;
    }
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    put(parent, key, cJSON_CreateRaw(digits));
}

void cf_json_put_bool(cJSON *parent, const char *key, bool truth)
{
    put(parent, key, cJSON_CreateBool(truth));
}

static char *finish_printing(cf_scope *scope, char *printed)
{
    cf_buffer out = {.scope = scope};

    if (!printed)
        cf_fail_memory();
    cf_defer(scope, free, printed);
    if (printed[cf_utf8_prefix(cf_span_of(printed))] == '\0')
        return printed;

    /* After the repair, CF_INNER_NUL's first byte occurs only where a NUL was stored. */
    const char *rest = cf_repair_utf8(scope, printed);
    for (const char *nul; (nul = strchr(rest, CF_INNER_NUL[0])); rest = nul + 2)
        cf_buffer_printf(&out, "%.*s\\u0000", (int)(nul - rest), rest);
    cf_buffer_append(&out, cf_span_of(rest));
    return cf_buffer_text(&out);
}

static bool keeps_digits(const cJSON *tree)
{
    for (const cJSON *child = tree->child; child; child = child->next)
        if (keeps_digits(child))
            return true;
    return cJSON_IsNumber(tree) && tree->valuestring;
}

static cJSON *expose_digits(cJSON *tree)
{
    for (cJSON *child = tree->child; child; child = child->next)
        expose_digits(child);
    if (cJSON_IsNumber(tree) && tree->valuestring)
        tree->type = cJSON_Raw;
    return tree;
}

static const cJSON *printable(cf_scope *scope, const cJSON *tree)
{
    return keeps_digits(tree) ? expose_digits(cf_json_copy(scope, tree)) : tree;
}

char *cf_json_print(cf_scope *scope, const cJSON *tree)
{
    return finish_printing(scope, cJSON_PrintUnformatted(printable(scope, tree)));
}

char *cf_json_print_indented(cf_scope *scope, const cJSON *tree)
{
    return finish_printing(scope, cJSON_Print(printable(scope, tree)));
}
