#include "base/text.h"
#include "conformance/formats/format.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_LENGTH = 1000, MAX_EXPONENT = 64 };

typedef struct {
    uint64_t number;
    cf_range field; /* where an assignment goes; empty if nowhere */
} value;

static value sum(cf_draft *draft, const char **text);

static value evaluate(cf_draft *draft, const char *expression)
{
    const char *rest = expression;

    if (strlen(expression) > MAX_LENGTH)
        cf_draft_fail(draft, "has too long an expression", expression);

    const value result = sum(draft, &rest);

    if (*rest)
        cf_draft_fail(draft, "cannot read the expression", expression);
    return result;
}

static value load(cf_draft *draft, cf_range field)
{
    value result = {0, field};

    memcpy(&result.number, cf_draft_bytes(draft, field.offset, field.size), field.size);
    return result;
}

static value of_neighbour(cf_draft *draft, const char *name, int step)
{
    draft->picked += (uint64_t)step;
    const value result = evaluate(draft, name);
    draft->picked -= (uint64_t)step;
    return result;
}

/* REGION.end, and REGION.hash for its hash64. */
static value of_region(cf_draft *draft, const char *name)
{
    const char *const dot = strrchr(name, '.');
    const char *const region = cf_sprintf(draft->scope, "%.*s", dot ? (int)(dot - name) : 0, name);

    if (cf_ends_with(name, ".end"))
        return evaluate(draft, cf_sprintf(draft->scope, "%s+%s.size", region, region));
    if (!cf_ends_with(name, ".hash"))
        cf_draft_fail(draft, "does not know the name", name);

    const cf_range range = cf_draft_region(draft, region);
    const cf_span bytes = {cf_draft_bytes(draft, range.offset, range.size), range.size};
    return (value){.number = cf_hash64(draft->trial->ops, bytes)};
}

static value of_name(cf_draft *draft, const char *name)
{
    const char *rest;
    uint64_t located;

    if (draft->row->locate && draft->row->locate(draft, name, &located))
        return (value){.number = located};
    for (const cf_name *known = draft->row->names; known->name; known++)
        if (strcmp(known->name, name) == 0)
            return evaluate(draft, known->meaning);
    if ((rest = cf_after_prefix(name, "previous.")))
        return of_neighbour(draft, rest, -1);
    if ((rest = cf_after_prefix(name, "next.")))
        return of_neighbour(draft, rest, +1);
    if (strcmp(name, "picked") == 0)
        return (value){.number = draft->picked};
    if (strcmp(name, "found") == 0)
        return (value){.number = draft->found};
    if (strcmp(name, "name.length") == 0)
        return (value){.number = strlen(cf_draft_picked(draft)->tensor.name)};
    if (strcmp(name, "file.size") != 0)
        return of_region(draft, name);
    cf_draft_bytes(draft, 0, 0);
    return (value){.number = draft->bytes.size};
}

static value literal(const cf_draft *draft, const char *word)
{
    char *end;

    errno = 0;
    const value result = {.number = strtoull(word, &end, cf_after_prefix(word, "0x") ? 16 : 10)};
    if (*end || errno)
        cf_draft_fail(draft, "cannot read the number", word);
    return result;
}

static value atom(cf_draft *draft, const char **text)
{
    static const char *const widths[] = {"u8", "u16", "u32", "u64"};
    const char *const start = *text;

    if (*start == '(') {
        ++*text;
        const value inner = sum(draft, text);
        if (*(*text)++ != ')')
            cf_draft_fail(draft, "does not close the bracket of", start);
        return inner;
    }
    *text += strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789_.");

    const char *const word = cf_sprintf(draft->scope, "%.*s", (int)(*text - start), start);
    if (**text == '@') {
        const size_t width = (size_t)1 << cf_draft_choice(draft, word, widths, CF_COUNT(widths));

        ++*text;
        return load(draft, (cf_range){atom(draft, text).number, width});
    }
    return *word >= '0' && *word <= '9' ? literal(draft, word) : of_name(draft, word);
}

static value power(cf_draft *draft, const char **text)
{
    const value base = atom(draft, text);
    value result = {.number = 1};

    if (**text != '^')
        return base;
    ++*text;

    const uint64_t exponent = atom(draft, text).number;
    if (exponent > MAX_EXPONENT)
        cf_draft_fail(draft, "has too high a power", "^ takes at most 64");
    for (uint64_t i = 0; i < exponent; i++)
        result.number *= base.number;
    return result;
}

static value product(cf_draft *draft, const char **text)
{
    value result = power(draft, text);

    while (**text == '*' || **text == '/') {
        const bool divides = *(*text)++ == '/';
        const uint64_t operand = power(draft, text).number;

        result = (value){.number = divides ? result.number / cf_max(operand, 1) : result.number * operand};
    }
    return result;
}

static value sum(cf_draft *draft, const char **text)
{
    value result = product(draft, text);

    while (**text == '+' || **text == '-') {
        const bool adds = *(*text)++ == '+';
        const value term = product(draft, text);

        result.number += adds ? term.number : -term.number;
        if (adds && term.field.size > 0)
            result.field = term.field;
    }
    return result;
}

uint64_t cf_draft_value(cf_draft *draft, const char *expression)
{
    return evaluate(draft, expression).number;
}

void cf_draft_assign(cf_draft *draft, const char *expression, uint64_t number)
{
    const value old = evaluate(draft, expression);

    if (old.field.size == 0)
        cf_draft_fail(draft, "cannot assign to", expression);

    const uint64_t stored = load(draft, old.field).number + (number - old.number);
    memcpy(cf_draft_bytes(draft, old.field.offset, old.field.size), &stored, old.field.size);
}

cf_range cf_draft_region(cf_draft *draft, const char *name)
{
    const uint64_t offset = cf_draft_value(draft, name);
    return (cf_range){offset, cf_draft_value(draft, cf_sprintf(draft->scope, "%s.size", name))};
}
