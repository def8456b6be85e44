/* cJSON, held to RFC 8259 and to our limits. Strings follow text.h, so an inner NUL survives. */
#ifndef CF_BASE_JSON_H
#define CF_BASE_JSON_H

#include "base/bytes.h"
#include "base/scope.h"

#include <cjson/cJSON.h>

typedef struct {
    size_t offset;
    const char *reason;
} cf_json_fault;

/* Whether text is JSON, without building a tree. Too many values or levels fail with CF_LIMIT. */
bool cf_json_check(cf_span text, cf_json_fault *fault);
/* Whether the first byte that is not white space is a brace. */
bool cf_json_opens_object(cf_span text);
/* NULL if text is not JSON. The scope owns the tree. */
cJSON *cf_json_parse(cf_scope *scope, cf_span text, cf_json_fault *fault);
/* Likewise, but each number has its text in valuestring, and is printed as it was read. */
cJSON *cf_json_parse_keeping_digits(cf_scope *scope, cf_span text, cf_json_fault *fault);
/* A file that a person may have edited. Fails with its line and the reason. */
cJSON *cf_json_read_file(cf_scope *scope, const char *path);
/* Likewise, as Python's json module reads it: a repeated key has its last value, and NaN, Infinity and
 * -Infinity are allowed. Those become strings, so that none is taken for a setting's number. */
cJSON *cf_json_read_as_python(cf_scope *scope, const char *path);
/* A key that some object in the tree holds twice, or NULL. */
const char *cf_json_repeated_key(cf_scope *scope, const cJSON *tree);

/* Whatever the order of members, and taking a null member for an absent one. */
bool cf_json_equal(cf_scope *scope, const cJSON *a, const cJSON *b);

/* Case-sensitive. NULL if object is no object, or the member is absent or null. */
const cJSON *cf_json_get(const cJSON *object, const char *key);
/* NULL unless the member is a string. */
const char *cf_json_text(const cJSON *object, const char *key);
/* Whether the member is this string. */
bool cf_json_says(const cJSON *object, const char *key, const char *text);
/* The first object in the array whose member is this string, or NULL. */
cJSON *cf_json_find(const cJSON *array, const char *key, const char *text);
/* Whether the array holds this string. */
bool cf_json_lists(const cJSON *names, const char *name);
/* Whether value is a whole number, zero or more. From 2^53 up it is rounded, and it sticks at UINT64_MAX. */
bool cf_json_as_uint(const cJSON *value, uint64_t *out);
uint64_t cf_json_uint(const cJSON *object, const char *key, uint64_t fallback);
double cf_json_number(const cJSON *object, const char *key, double fallback);

/* Roots, which the scope owns. */
cJSON *cf_json_new_object(cf_scope *scope);
cJSON *cf_json_copy(cf_scope *scope, const cJSON *tree);

/* These add to an object (first removing any member of that name), or to an array when key is NULL. */
cJSON *cf_json_put_object(cJSON *parent, const char *key);
cJSON *cf_json_put_array(cJSON *parent, const char *key);
cJSON *cf_json_put_copy(cJSON *parent, const char *key, const cJSON *tree);
void cf_json_put_text(cJSON *parent, const char *key, const char *text); /* NULL gives null */
void cf_json_put_texts(cJSON *parent, const char *key, const char *const *texts, size_t count);
void cf_json_put_number(cJSON *parent, const char *key, double number);
void cf_json_put_uint(cJSON *parent, const char *key, uint64_t number);
void cf_json_put_bool(cJSON *parent, const char *key, bool truth);
/* For large objects: adds without looking for the key first. Takes over item, which is from cJSON_Create. */
cJSON *cf_json_append(cJSON *parent, const char *key, cJSON *item);

/* An object's members by key, or an array's elements, and then NULL. */
const cJSON **cf_json_sorted_children(cf_scope *scope, const cJSON *parent);

/* One line of valid UTF-8, or indented. */
char *cf_json_print(cf_scope *scope, const cJSON *tree);
char *cf_json_print_indented(cf_scope *scope, const cJSON *tree);

/* Declares item as each element of an array, or each member of an object. NULL has none. */
/* NOLINTBEGIN(bugprone-macro-parentheses): item is a name that is being declared */
#define CF_EACH_JSON(item, list)                                                                             \
    for (const cJSON *item = cJSON_GetArrayItem(list, 0); item; item = item->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
