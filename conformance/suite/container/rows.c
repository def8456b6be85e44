/* From rows to cases: one for each combination of a row's choices, with its twin. */
#include "base/text.h"
#include "conformance/formats/format.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_GROUPS = 4, MAX_CASES = 2000 };

typedef struct {
    const char *label, *text;
} choice;

typedef struct {
    cf_suite *suite;
    cf_scope *scratch;
    cf_recipe_kind kind;
    const cf_recipe *row;
    size_t first_case;
    choice chosen[MAX_GROUPS];
} expansion;

static const char *place_of(const expansion *e)
{
    return e->row->place ? e->row->place : e->row->name;
}

static void build(cf_trial *trial)
{
    cf_draft *const draft = cf_draft_new(trial);

    cf_draft_follow(draft, trial->test->recipe);
    cf_draft_finish(draft);
}

void cf_recipe_add_case(cf_suite *suite, cf_case test, const char *recipe)
{
    test.is_huge = strstr(recipe, "sparse") != NULL;
    test.build = build;
    test.recipe = recipe;
    cf_suite_add(suite, &test);
}

/* "2^31" gives "2p31", and "a,b" gives "a-b". */
static choice read_choice(cf_scope *scope, const char *text)
{
    const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
    char *const label = cf_sprintf(scope, "%s", text);

    if (text[length] == '=') {
        label[length] = '\0';
        return (choice){label, text + length + 1};
    }
    for (char *c = label; *c; c++)
        *c = (char)(*c == '^' ? 'p' : *c == '*' ? 'x' : isalnum(*c) || strchr("._+", *c) ? tolower(*c) : '-');
    return (choice){label, text};
}

/* The group that the $N at this mark names. */
static size_t group_at(const expansion *e, const char *mark)
{
    if (mark[1] < '1' || mark[1] > '0' + MAX_GROUPS || !e->chosen[mark[1] - '1'].text)
        cf_fail(CF_USAGE, "%s: %.2s names no group of choices; in text, write $ as %%24", place_of(e), mark);
    return (size_t)(mark[1] - '1');
}

/* The text with each $N filled in. The labels of those choices are added to id, unless that is NULL. */
static const char *fill_in(const expansion *e, const char *text, cf_buffer *id)
{
    cf_buffer filled = {.scope = e->scratch};
    bool is_used[MAX_GROUPS] = {false};

    for (const char *mark; (mark = strchr(text, '$')); text = mark + 2) {
        cf_buffer_printf(&filled, "%.*s%s", (int)(mark - text), text, e->chosen[group_at(e, mark)].text);
        is_used[group_at(e, mark)] = true;
    }
    for (size_t i = 0; id && i < MAX_GROUPS; i++)
        if (is_used[i])
            cf_buffer_printf(id, "/%s", e->chosen[i].label);
    return cf_sprintf(e->suite->scope, "%s%s", cf_buffer_text(&filled), text);
}

/* "p64.tensor.rank" and "range" give "p64/tensor.rank/range". */
static cf_buffer row_id(const expansion *e)
{
    const char *const format = cf_format_names[e->kind.format];
    const char *const clause = cf_clauses[e->row->clause].id;
    const char *const topic = cf_after_prefix(clause, format) ? clause + strlen(format) + 1 : clause;
    cf_buffer id = {.scope = e->scratch};

    if (e->row->id)
        cf_buffer_printf(&id, "%s", e->row->id);
    else
        cf_buffer_printf(&id, "%s/%s/%s", format, topic, e->row->name);
    return id;
}

/* An id becomes a path in `conform export`. */
static const char *checked_id(const expansion *e, const char *id)
{
    if (id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789._+-/")] || strstr(id, "//") || strstr(id, "/.") ||
        cf_ends_with(id, "/"))
        cf_fail(
            CF_USAGE,
            "%s: \"%s\" cannot be an id, whose parts are of a-z, 0-9 and ._+- and do not start with a dot",
            place_of(e), id);
    return cf_sprintf(e->suite->scope, "%s", id);
}

static const char *own_description(const expansion *e)
{
    const char *text = e->row->description;

    for (size_t i = 0; i < MAX_GROUPS && e->chosen[i].label; i++)
        text = cf_replace_all(e->scratch, text, cf_sprintf(e->scratch, "$%zu", i + 1), e->chosen[i].label);
    return cf_sprintf(e->suite->scope, "%s", text);
}

static cf_case case_of(const expansion *e, cf_buffer *id, const char *recipe)
{
    return (cf_case){.id = checked_id(e, cf_buffer_text(id)),
                     .row_id = e->row->id,
                     .place = e->row->place,
                     .is_from_folder = e->row->is_from_folder,
                     .description = cf_sprintf(e->suite->scope, "%s",
                                               cf_recipe_describe(e->scratch, e->kind.format, recipe)),
                     .format = e->kind.format,
                     .op = e->kind.op ? e->kind.op : &cf_operation_open,
                     .profile = e->kind.profile,
                     .twin_id = e->kind.usual_twin,
                     CF_CLAUSES(e->row->clause)};
}

/* Gives the twin's id. A twin that is just a base is listed already. */
static const char *add_twin(const expansion *e, const char *recipe)
{
    const char *const own = e->row->twin ? e->row->twin : recipe;
    cf_buffer id = row_id(e);

    if (!e->row->twin || !strpbrk(own, ";$"))
        return cf_sprintf(e->suite->scope, "%s/%.*s", cf_format_names[e->kind.format], (int)strcspn(own, ";"),
                          own);
    cf_buffer_printf(&id, "/twin");

    const char *const twin_recipe = fill_in(e, own, &id);
    const cf_case twin = case_of(e, &id, twin_recipe);
    for (size_t i = e->first_case; i < e->suite->count; i++)
        if (strcmp(e->suite->cases[i].id, twin.id) == 0)
            return twin.id;
    cf_recipe_add_case(e->suite, twin, twin_recipe);
    return twin.id;
}

cf_clause_id cf_recipe_clause(cf_scope *scope, const char *place, const char *id)
{
    const cf_clause_id clause = cf_clause_find(id);

    if (clause == CF_NO_CLAUSE)
        cf_fail(CF_USAGE, "%s: there is no clause \"%s\"%s", place, id, cf_clause_hint(scope, id));
    return clause;
}

static void add_further_clauses(const expansion *e, cf_case *test)
{
    size_t count;
    char **const also = cf_split(e->scratch, e->row->also ? e->row->also : "", " ,", &count);

    if (count >= CF_MAX_CASE_CLAUSES)
        cf_fail(CF_USAGE, "%s: a case has at most %d clauses", place_of(e), CF_MAX_CASE_CLAUSES);
    for (size_t i = 0; i < count; i++)
        test->clauses[test->clause_count++] = cf_recipe_clause(e->scratch, place_of(e), also[i]);
}

static void add_combination(const expansion *e, const char *text, size_t group_count)
{
    const cf_clause *const clause = &cf_clauses[e->row->clause];
    const char *const recipe = fill_in(e, text, NULL);
    cf_buffer id = row_id(e);

    for (size_t i = 0; i < group_count; i++)
        cf_buffer_printf(&id, "/%s", e->chosen[i].label);

    cf_case test = case_of(e, &id, recipe);
    if (e->suite->count - e->first_case >= MAX_CASES)
        cf_fail(CF_LIMIT, "%s: its choices come to more than %d cases", place_of(e), MAX_CASES);
    if (e->row->description)
        test.description = own_description(e);
    test.expect = e->row->expect;
    add_further_clauses(e, &test);
    if (!e->kind.op && test.expect == CF_EXPECT_REJECT && clause->readers == CF_READERS_REJECT_ON_VERIFY)
        test.op = &cf_operation_verify;
    /* Ruling C19: only a file with a single fault has one right class. */
    if (test.expect == CF_EXPECT_REJECT && *clause->error_class && !e->row->also)
        test.error_classes = clause->error_class;
    if (test.expect != CF_EXPECT_ACCEPT || e->row->twin)
        test.twin_id = add_twin(e, recipe);
    cf_recipe_add_case(e->suite, test, recipe);
}

static void expand(expansion *e, const char *text, size_t group)
{
    const char *const open = strchr(text, '<');
    const char *const close = open ? strchr(open, '>') : NULL;
    size_t count;

    if (close && group == MAX_GROUPS)
        cf_fail(CF_USAGE, "%s: a recipe has at most %d groups of choices", place_of(e), MAX_GROUPS);
    if (!close) {
        add_combination(e, text, group);
        return;
    }

    const char *const rest =
        cf_sprintf(e->scratch, "%.*s$%zu%s", (int)(open - text), text, group + 1, close + 1);
    char **const options =
        cf_split(e->scratch, cf_sprintf(e->scratch, "%.*s", (int)(close - open - 1), open + 1), "|", &count);

    if (count == 0)
        cf_fail(CF_USAGE, "%s: a group of choices is empty", place_of(e));
    for (size_t i = 0; i < count; i++) {
        char *dots;
        const long low = strtol(options[i], &dots, 10);
        const bool is_range = cf_after_prefix(dots, "..");
        const long high = is_range ? strtol(dots + 2, NULL, 10) : low;

        if (is_range && (low < 0 || high < low))
            cf_fail(CF_USAGE, "%s: the range %s must rise, from 0 or more", place_of(e), options[i]);
        for (long n = 0; n <= high - low; n++) {
            e->chosen[group] =
                read_choice(e->scratch, is_range ? cf_sprintf(e->scratch, "%ld", low + n) : options[i]);
            expand(e, rest, group + 1);
        }
    }
}

void cf_recipes_add(cf_suite *suite, cf_recipe_kind kind, const cf_recipe *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        expansion e = {suite, cf_scope_new(suite->scope), kind, &rows[i], suite->count, {{0}}};

        expand(&e, rows[i].recipe, 0);
        cf_scope_free(e.scratch);
    }
}

void cf_recipes_add_uses(cf_suite *suite, cf_recipe_kind kind, const cf_use *rows, size_t count)
{
    const cf_suite_format *const format = cf_suite_format_of(kind.format);
    const cf_clause_id clause = kind.op == &cf_operation_list ? format->clauses.list : format->clauses.decode;

    for (const cf_use *row = rows; row < rows + count; row++)
        if (row->formats >> kind.format & 1)
            cf_recipes_add(suite, kind, &(cf_recipe){clause, row->name, .recipe = row->recipe}, 1);
}
