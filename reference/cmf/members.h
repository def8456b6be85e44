/* Tables that say what an object of the header holds. */
#ifndef CF_REFERENCE_CMF_MEMBERS_H
#define CF_REFERENCE_CMF_MEMBERS_H

#include "base/json.h"

typedef enum { TEXT, WHOLE, WHOLE32, NUMBER, TRUTH, OBJECT, LIST, WHOLES, WHOLES32, TEXTS } cmf_member_kind;

typedef struct {
    const char *key; /* NULL ends a table */
    cmf_member_kind kind;
    bool is_expected;
} cmf_member;

extern const char *const cmf_member_kind_names[];

bool cmf_is_of_kind(const cJSON *value, cmf_member_kind wanted);
/* choices ends with NULL. */
bool cmf_is_one_of(const char *text, const char *const *choices);
/* Whether the member is a string, and one of those given. */
#define CMF_SAYS(object, key, ...)                                                                           \
    cmf_is_one_of(cf_json_text(object, key), (const char *const[]){__VA_ARGS__, NULL})
/* Whether the member is a string that is not empty. */
bool cmf_has_text(const cJSON *object, const char *key);
/* The strings of an array, sorted. */
const char **cmf_sorted_texts(cf_scope *scope, const cJSON *list, size_t *count);
/* Whether every item is a whole number from least to most. */
bool cmf_all_within(const cJSON *list, uint64_t least, uint64_t most);
bool cmf_has_repeated_number(cf_scope *scope, const cJSON *list);

/* A fault is a phrase that says what is wrong, or NULL. This gives that of the first unsound member. */
const char *cmf_member_fault(cf_scope *scope, const cJSON *object, const cmf_member *members);

typedef struct {
    bool holds;
    const char *fault;
} cmf_rule;

const char *cmf_first_fault(const cmf_rule *rules, size_t count);

#endif
