#include "conformance/fuzz/mutator.h"

#include "base/json.h"
#include "base/text.h"

enum { MOST_VALUES = 4096 /* the rest of a large text is left alone */, MOST_SIBLINGS = 32 };

typedef struct {
    cJSON *parent, *value;
} member;

typedef struct {
    member *items;
    size_t count;
} members;

static void collect(cf_scope *scope, cJSON *parent, members *all)
{
    for (cJSON *value = parent->child; value && all->count < MOST_VALUES; value = value->next) {
        *CF_PUSH(scope, all->items, all->count) = (member){parent, value};
        collect(scope, value, all);
    }
}

static const char *awkward_json(cf_scope *scope, const cJSON *old, const cJSON *other, cf_random *random)
{
    static const char *const values[] = {"null",
                                         "true",
                                         "false",
                                         "0",
                                         "1",
                                         "2",
                                         "-1",
                                         "0.5",
                                         "1e999",
                                         "1e-9",
                                         "\"\"",
                                         "\"a.b\"",
                                         "\"\\u0000\"",
                                         "\"\\ud800\"",
                                         "[]",
                                         "{}",
                                         "[[0]]",
                                         "65536",
                                         "2147483648",
                                         "4294967295",
                                         "4294967296",
                                         "9007199254740993",
                                         "18446744073709551615",
                                         "18446744073709551616"};
    static const double steps[] = {-8, -1, 1, 1, 8, 32};
    const uint64_t choice = cf_random_below(random, 6);
    const bool keeps_type = choice >= 3; /* and so gets past a parser, to the rules about values */

    if (choice == 0)
        return cf_json_print(scope, other);
    if (keeps_type && cJSON_IsNumber(old))
        return cf_sprintf(scope, "%.17g", old->valuedouble + CF_PICK(random, steps));
    if (keeps_type && cJSON_IsString(old)) {
        const int kept = (int)cf_random_below(random, strlen(old->valuestring) + 1);
        cJSON *const shorter = cf_json_new_object(scope);

        cf_json_put_text(shorter, "text", cf_sprintf(scope, "%.*s", kept, old->valuestring));
        return cf_json_print(scope, shorter->child);
    }
    return CF_PICK(random, values);
}

/* Adds beside the member, even if that repeats a key. */
static void add_raw(member at, const char *key, const char *json)
{
    cf_json_append(at.parent, cJSON_IsObject(at.parent) ? key : NULL, cJSON_CreateRaw(json));
}

/* Half the time each object and array has the same chance, so that a small block is not lost beside `arch`.
 */
static member pick_member(members all, cf_random *random)
{
    const bool is_by_parent = cf_random_below(random, 2);
    member at;

    do
        at = all.items[cf_random_below(random, all.count)];
    while (is_by_parent &&
           cf_random_below(random, cf_min((uint64_t)cJSON_GetArraySize(at.parent), MOST_SIBLINGS)) != 0);
    return at;
}

static const char *change_member(cf_scope *scope, members all, cf_random *random)
{
    const uint64_t choice = cf_random_below(random, 8);
    const member at = pick_member(all, random);
    const cJSON *const other = all.items[cf_random_below(random, all.count)].value;
    const char *const key = cf_sprintf(scope, "%s", at.value->string ? at.value->string : "an item");
    const char *const json =
        choice == 1 ? cf_json_print(scope, at.value) : awkward_json(scope, at.value, other, random);

    if (choice == 1) {
        add_raw(at, key, json);
        return cf_sprintf(scope, "%s is repeated", key);
    }
    cJSON_Delete(cJSON_DetachItemViaPointer(at.parent, at.value));
    if (choice == 0)
        return cf_sprintf(scope, "%s is removed", key);
    add_raw(at, key, json);
    return cf_sprintf(scope, "%s is set to %.40s", key, json);
}

/* Another hash, well formed, in one of the members that hold one. NULL if there is none. */
static const char *change_hash(cf_scope *scope, members all, cf_random *random)
{
    const size_t start = cf_random_below(random, all.count);

    for (size_t i = 0; i < all.count; i++) {
        const member at = all.items[(start + i) % all.count];

        if (at.value->string && cf_ends_with(at.value->string, "_hash")) {
            const char *const key = cf_sprintf(scope, "%s", at.value->string);

            cf_json_put_text(at.parent, key, cf_sprintf(scope, "%016" PRIx64, cf_random_next(random)));
            return cf_sprintf(scope, "%s is another hash", key);
        }
    }
    return NULL;
}

/* The last member of the root, and all that it holds. That is where a case adds the record that it is about.
 */
static members last_record(members all, const cJSON *root)
{
    size_t first = all.count - 1;

    while (all.items[first].parent != root)
        first--;
    return (members){all.items + first, all.count - first};
}

/* As text, so that the spelling of everything else stays as it was. */
static cf_span add_unknown_key(cf_scope *scope, cf_span text, cf_random *random, cf_mutation *mutation)
{
    static const char *const values[] = {"null", "-1.5e3", "\"\\u00e9\\n\"", "[1,[2,{}]]", "{\"arch\":0}"};
    const unsigned name = (uint16_t)cf_random_next(random);
    cf_buffer longer = {.scope = scope};

    cf_buffer_printf(&longer, "{\"x_%04x\":%s,", name, CF_PICK(random, values));
    cf_buffer_append(&longer, cf_slice(text, 1, text.size - 1));
    *mutation = (cf_mutation){"an unknown key is added", true};
    return cf_buffer_span(&longer);
}

cf_span cf_mutate_json(cf_scope *scope, cf_span text, cf_random *random, cf_mutation *mutation)
{
    cf_json_fault fault;
    cJSON *const tree = cf_json_parse_keeping_digits(scope, text, &fault); /* which a genome's hash covers */
    members all = {0};

    if (tree)
        collect(scope, tree, &all);
    if (all.count == 0) {
        *mutation = (cf_mutation){.what = "it stays as it is"};
        return text;
    }
    if (cf_random_below(random, 8) == 0 && text.data[0] == '{')
        return add_unknown_key(scope, text, random, mutation);

    if (cf_random_below(random, 3) == 0)
        all = last_record(all, tree);

    const char *const what = cf_random_below(random, 6) == 0 ? change_hash(scope, all, random) : NULL;
    *mutation = (cf_mutation){.what = what ? what : change_member(scope, all, random)};
    return cf_span_of(cf_json_print(scope, tree));
}
