/* rule = ("keep" | "drop") AREA LIST ["in" "layers" LIST] ["in" "passes" LIST]
 * Case, plurals, commas and spaces are free, and # starts a comment. */
#include "base/text.h"
#include "producer/edit/mask_choice.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    cf_scope *scope;
    const char *origin, *at;
    size_t line;
} reader;

typedef struct {
    uint64_t first, last;
} interval;

typedef struct {
    interval *items; /* none stands for all */
    size_t count;
} list;

typedef struct {
    bool keeps;
    cf_mask_area area;
    list units, layers, passes;
} rule;

static _Noreturn void refuse(const reader *r, const char *reason)
{
    cf_fail(CF_USAGE, "%s:%zu: %s", r->origin, r->line, reason);
}

static _Noreturn void expected(const reader *r, const char *what)
{
    const int rest = (int)cf_min(40, strcspn(r->at, "#\r\n"));

    refuse(r, rest ? cf_sprintf(r->scope, "expected %s, not \"%.*s\"", what, rest, r->at)
                   : cf_sprintf(r->scope, "expected %s before the end of the line", what));
}

static bool take(reader *r, const char *text)
{
    const bool found = strncasecmp(r->at, text, strlen(text)) == 0;

    r->at += found ? strlen(text) : 0;
    return found;
}

static void skip_space(reader *r)
{
    while (take(r, " ") || take(r, "\t") || take(r, "\xc2\xa0"))
        continue;
}

static bool take_word(reader *r, const char *word)
{
    skip_space(r);
    if (!take(r, word))
        return false;
    if (!take(r, "es"))
        take(r, "s");
    return true;
}

static uint64_t read_number(reader *r)
{
    char *end;

    skip_space(r);
    if (!isdigit((unsigned char)*r->at))
        expected(r, "a number");

    const uint64_t number = strtoull(r->at, &end, 10);
    r->at = end;
    skip_space(r);
    return number;
}

static list read_list(reader *r)
{
    list numbers = {0};

    if (take_word(r, "all"))
        return numbers;
    do {
        interval *const range = CF_PUSH(r->scope, numbers.items, numbers.count);

        range->first = read_number(r);
        range->last =
            take(r, "-") || take(r, "..") || take(r, "\xe2\x80\x93") ? read_number(r) : range->first;
        if (range->last < range->first)
            refuse(r, "a range ends before it starts");
        take(r, ",");
        skip_space(r);
    } while (isdigit((unsigned char)*r->at));
    return numbers;
}

static rule read_rule(reader *r)
{
    rule parsed = {.keeps = take_word(r, "keep")};

    if (!parsed.keeps && !take_word(r, "drop"))
        expected(r, "keep or drop");
    while (!take_word(r, cf_mask_area_names[parsed.area]))
        if (++parsed.area == CF_AREA_COUNT)
            expected(r, "neurons, heads, layers or experts");
    parsed.units = read_list(r);
    while (take_word(r, "in")) {
        if (parsed.area != CF_LAYERS && !parsed.layers.count && take_word(r, "layer"))
            parsed.layers = read_list(r);
        else if (parsed.area == CF_NEURONS && !parsed.passes.count && take_word(r, "pass"))
            parsed.passes = read_list(r);
        else
            expected(r, "\"in layers LIST\" or, for neurons, \"in passes LIST\"");
    }
    return parsed;
}

/* Holds the list below a count, and spells out "all". */
static list bounded(const reader *r, list numbers, uint64_t count, const char *what, const char *owner)
{
    for (size_t i = 0; i < numbers.count; i++)
        if (numbers.items[i].last >= count)
            refuse(r, cf_sprintf(r->scope, "there is no %s %" PRIu64 ": %s has %" PRIu64 ", numbered from 0",
                                 what, numbers.items[i].last, owner, count));
    if (numbers.count == 0 && count > 0)
        *CF_PUSH(r->scope, numbers.items, numbers.count) = (interval){0, count - 1};
    return numbers;
}

/* Gives whether the layer has any such units. */
static bool apply_to_layer(const reader *r, cf_mask_choice *choice, const rule *parsed, uint64_t layer)
{
    const uint64_t count = cf_layer_units(choice->model, parsed->area, layer);
    const char *const owner =
        parsed->area == CF_LAYERS ? "the model" : cf_sprintf(r->scope, "layer %" PRIu64, layer);

    if (count == 0)
        return false;

    const list units = bounded(r, parsed->units, count, cf_mask_area_names[parsed->area], owner);
    for (const interval *passes = parsed->passes.items; passes < parsed->passes.items + parsed->passes.count;
         passes++)
        for (uint64_t pass = passes->first; pass <= passes->last; pass++)
            for (size_t i = 0; i < units.count; i++)
                cf_mask_choose(choice, parsed->area, pass * choice->model->cmf->sizes.layers + layer,
                               units.items[i].first, units.items[i].last, parsed->keeps);
    return true;
}

static void apply(const reader *r, cf_mask_choice *choice, rule parsed)
{
    const cmf_sizes *const sizes = &choice->model->cmf->sizes;
    const list layers =
        bounded(r, parsed.layers, parsed.area == CF_LAYERS ? 1 : sizes->layers, "layer", "the model");
    bool has_effect = false;

    parsed.passes =
        bounded(r, parsed.passes, parsed.area == CF_NEURONS ? sizes->loops : 1, "pass", "the model");
    for (size_t i = 0; i < layers.count; i++)
        for (uint64_t layer = layers.items[i].first; layer <= layers.items[i].last; layer++)
            has_effect |= apply_to_layer(r, choice, &parsed, layer);
    if (!has_effect)
        refuse(r, cf_sprintf(r->scope, "none of those layers has %ss that a mask can reach",
                             cf_mask_area_names[parsed.area]));
}

static bool is_line_end(reader *r)
{
    skip_space(r);
    return strchr("#\r\n", *r->at) != NULL;
}

void cf_mask_choose_by_rules(cf_mask_choice *choice, const char *origin, const char *text)
{
    reader r = {.origin = origin, .at = text};
    size_t rules = 0;

    for (r.line = 1; *r.at; r.line++) {
        r.scope = cf_scope_new(choice->scope);
        if (!is_line_end(&r)) {
            const rule parsed = read_rule(&r);

            if (!is_line_end(&r))
                expected(&r, "the end of the rule");
            apply(&r, choice, parsed);
            rules++;
        }
        r.at += strcspn(r.at, "\r\n");
        take(&r, "\r");
        take(&r, "\n");
        cf_scope_free(r.scope);
    }
    if (rules == 0)
        cf_fail(CF_USAGE, "%s holds no rule, such as \"drop heads 0-3 in layer 2\"", origin);
}
