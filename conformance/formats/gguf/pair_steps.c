/* Steps that change the plan's key-value pairs. Each picks the pair that it makes. */
#include "base/text.h"
#include "conformance/formats/gguf/parts.h"

#include <stdlib.h>

enum { MOST_PAIRS = 1 << 17, DEEPEST = 1 << 17 };

static const char *const type_names[GGUF_TYPE_COUNT] = {"u8",   "i8",     "u16",   "i16", "u32", "i32", "f32",
                                                        "bool", "string", "array", "u64", "i64", "f64"};

static gguf_plan *plan_of(const cf_draft *draft)
{
    return draft->plan;
}

static gguf_value *picked(cf_draft *draft)
{
    if (plan_of(draft)->picked_pair >= plan_of(draft)->file.value_count)
        cf_draft_fail(draft, "has picked no pair of", draft->file_name);
    return &plan_of(draft)->file.values[plan_of(draft)->picked_pair];
}

static gguf_value *picked_array(cf_draft *draft)
{
    if (!picked(draft)->is_array)
        cf_draft_fail(draft, "needs an array, not", picked(draft)->key);
    return picked(draft);
}

static gguf_type type_named(cf_draft *draft, const char *name)
{
    const size_t known = cf_texts_index(type_names, GGUF_TYPE_COUNT, name);

    return (gguf_type)(known < GGUF_TYPE_COUNT ? known : cf_draft_value(draft, name));
}

/* Any other type gets no bytes. */
static void append_item(cf_draft *draft, cf_buffer *items, gguf_type type, const char *text)
{
    const double wide = strtod(text, NULL);
    const float narrow = (float)wide;

    if (type == GGUF_STRING) {
        const cf_span bytes = cf_draft_unescape(draft, text);

        cf_buffer_append_uint(items, bytes.size, 8);
        cf_buffer_append(items, bytes);
    } else if (type == GGUF_F32 || type == GGUF_F64) {
        cf_buffer_append(items,
                         (cf_span){type == GGUF_F32 ? (const void *)&narrow : &wide, gguf_type_sizes[type]});
    } else if (type < GGUF_TYPE_COUNT && type != GGUF_ARRAY) {
        cf_buffer_append_uint(items, cf_draft_value(draft, text), gguf_type_sizes[type]);
    }
}

static gguf_value array_of(cf_draft *draft, const char *type, const char *list)
{
    gguf_value array = {.type = type_named(draft, type), .is_array = true};
    cf_buffer items = {.scope = draft->scope};
    size_t count;
    char **const texts = cf_split(draft->scope, list, ",", &count);

    for (size_t i = 0; i < count; i++)
        append_item(draft, &items, array.type, texts[i]);
    array.count = count;
    array.items = cf_buffer_span(&items);
    return array;
}

/* value_count if there is none. */
static size_t index_of(const gguf_file *file, const char *key)
{
    const gguf_value *const found = CF_FIND_NAMED(file->values, file->value_count, key, key);

    return found ? (size_t)(found - file->values) : file->value_count;
}

static void set(cf_draft *draft, const char *key, gguf_value value)
{
    gguf_plan *const plan = plan_of(draft);

    value.key = cf_draft_name(draft, key);
    plan->picked_pair = index_of(&plan->file, value.key);
    if (plan->picked_pair == plan->file.value_count)
        gguf_add_value(draft->scope, &plan->file, value);
    else
        *picked(draft) = value;
}

static void step_key(cf_draft *draft, char *const *arguments)
{
    const gguf_type type = type_named(draft, arguments[1]);
    cf_buffer item = {.scope = draft->scope};

    append_item(draft, &item, type, arguments[2]);
    set(draft, arguments[0], (gguf_value){.type = type, .count = 1, .items = cf_buffer_span(&item)});
}

static void step_array(cf_draft *draft, char *const *arguments)
{
    set(draft, arguments[0], array_of(draft, arguments[1], arguments[2]));
}

/* About as small as pairs with keys of their own can be. */
static void step_keys(cf_draft *draft, char *const *arguments)
{
    const uint64_t count = cf_draft_value(draft, arguments[0]);

    if (count > MOST_PAIRS)
        cf_draft_fail(draft, "adds too many pairs to", draft->file_name);
    for (uint64_t i = 0; i < count; i++) {
        plan_of(draft)->picked_pair = plan_of(draft)->file.value_count;
        gguf_add_integer(draft->scope, &plan_of(draft)->file, cf_sprintf(draft->scope, "k.%" PRIu64, i),
                         GGUF_U8, i);
    }
}

static void step_pair(cf_draft *draft, char *const *arguments)
{
    gguf_plan *const plan = plan_of(draft);

    plan->picked_pair = strcmp(arguments[0], "first") == 0    ? 0
                        : strcmp(arguments[0], "middle") == 0 ? plan->file.value_count / 2
                        : strcmp(arguments[0], "last") == 0   ? plan->file.value_count - 1
                                                              : index_of(&plan->file, arguments[0]);
    if (plan->picked_pair >= plan->file.value_count)
        cf_draft_fail(draft, "does not find the pair", arguments[0]);
}

static void step_rekey(cf_draft *draft, char *const *arguments)
{
    picked(draft)->key = cf_draft_name(draft, arguments[0]);
}

static void step_unset(cf_draft *draft, char *const *arguments)
{
    gguf_plan *const plan = plan_of(draft);

    step_pair(draft, arguments);

    gguf_value *const pair = picked(draft);
    memmove(pair, pair + 1, (--plan->file.value_count - plan->picked_pair) * sizeof *pair);
}

static void step_hoist(cf_draft *draft, char *const *arguments)
{
    gguf_plan *const plan = plan_of(draft);
    const gguf_value moved = *picked(draft);

    (void)arguments;
    memmove(plan->file.values + 1, plan->file.values, plan->picked_pair * sizeof moved);
    plan->file.values[plan->picked_pair = 0] = moved;
}

static void step_repeat(cf_draft *draft, char *const *arguments)
{
    gguf_value *const array = picked_array(draft);
    const uint64_t times = cf_draft_value(draft, arguments[0]);
    cf_buffer items = {.scope = draft->scope};

    if (cf_mul(times, cf_max(array->items.size, 1)) > CF_MAX_DRAFT_SIZE)
        cf_draft_fail(draft, "makes too long an array of", array->key);
    for (uint64_t i = 0; i < times; i++)
        cf_buffer_append(&items, array->items);
    array->count *= times;
    array->items = cf_buffer_span(&items);
}

static void append_head(cf_buffer *items, gguf_type type, uint64_t count)
{
    cf_buffer_append_uint(items, type, 4);
    cf_buffer_append_uint(items, count, 8);
}

static void step_nest(cf_draft *draft, char *const *arguments)
{
    gguf_value *const array = picked_array(draft);
    const uint64_t levels = cf_draft_value(draft, arguments[0]);
    cf_buffer items = {.scope = draft->scope};

    if (levels == 0 || levels > DEEPEST)
        cf_draft_fail(draft, "cannot nest an array so deep", arguments[0]);
    for (uint64_t i = 1; i < levels; i++)
        append_head(&items, GGUF_ARRAY, 1);
    append_head(&items, array->type, array->count);
    cf_buffer_append(&items, array->items);
    *array = (gguf_value){
        .key = array->key, .type = GGUF_ARRAY, .is_array = true, .count = 1, .items = cf_buffer_span(&items)};
}

static void step_sibling(cf_draft *draft, char *const *arguments)
{
    gguf_value *const outer = picked_array(draft);
    const gguf_value inner = array_of(draft, arguments[0], arguments[1]);
    cf_buffer items = cf_buffer_of(draft->scope, outer->items);

    append_head(&items, inner.type, inner.count);
    cf_buffer_append(&items, inner.items);
    outer->count++;
    outer->items = cf_buffer_span(&items);
}

const cf_recipe_step gguf_pair_steps[] = {
    {"key", 3, "the key \"1 is the $2 \"3", step_key, true},
    {"key", 2, .phrase = "the key \"1 is of type $2, and empty"},
    {"array", 3, "the key \"1 is an array of $2: \"3", step_array, true},
    {"array", 2, .phrase = "the key \"1 is an empty array of $2"},
    {"keys", 1, "#1 pairs are added", step_keys, true},
    {"pair", 1, "for pair $1", step_pair, false},
    {"rekey", 1, "its key becomes \"1", step_rekey, true},
    {"rekey", 0, .phrase = "its key becomes empty"},
    {"unset", 1, "the key $1 is absent", step_unset, true},
    {"hoist", 0, "it is the first pair", step_hoist, true},
    {"repeat", 1, "its elements come #1 times", step_repeat, true},
    {"nest", 1, "it lies inside #1 more arrays", step_nest, true},
    {"sibling", 2, "the outer array also holds the $1 \"2", step_sibling, true},
    {"sibling", 1, .phrase = "the outer array also holds an empty array of $1"},
    {0},
};
