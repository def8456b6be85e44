#include "conformance/report/rulings_page.h"
#include "conformance/suite/case.h"

#include "base/buffer.h"
#include "spec/ruling.h"

/* Of the cases that are mainly about a clause, one that raises it in preference to a valid twin. */
static const cf_case *telling_case(const cf_suite *suite, cf_clause_id clause)
{
    const cf_case *best = NULL;
    int best_score = 0;

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        const int score = 1 + 2 * (test->clauses[0] == clause) + (test->expect != CF_EXPECT_ACCEPT);

        if (cf_case_tests(test, clause) && score > best_score) {
            best = test;
            best_score = score;
        }
    }
    return best;
}

static void put_ruling(cf_buffer *page, const cf_suite *suite, const cf_ruling *ruling)
{
    const char *table_head = "\n| Clause | `check` | Readers | Shown by |\n|---|---|---|---|\n";

    cf_buffer_printf(page, "\n### %s. %s\n\n%s\n\n**Ruling.** %s\n", ruling->id, ruling->title,
                     ruling->conflict, ruling->choice);
    for (cf_clause_id id = 0; id < cf_clause_count; id++) {
        const cf_clause *const clause = &cf_clauses[id];

        if (strcmp(clause->ruling, ruling->id) != 0)
            continue;

        const cf_case *const test = telling_case(suite, id);
        cf_buffer_printf(page, "%s| `%s` | %s | %s | ", table_head, clause->id,
                         cf_severity_names[clause->severity], cf_readers_names[clause->readers]);
        cf_buffer_printf(page, test ? "`%s` |\n" : "%s |\n", test ? test->id : "no case");
        table_head = "";
    }
}

char *cf_rulings_page(cf_scope *scope, const cf_suite *suite)
{
    cf_buffer page = {.scope = scope};

    cf_buffer_printf(&page, "# Rulings\n\n"
                            "Where a spec contradicts itself or is silent, and what `conform` does about it. "
                            "This page is the output of\n"
                            "`conform explain rulings`; edit `spec/rulings.txt`, then run `make rulings`.\n\n"
                            "\"Readers\" is what other implementations are held to: \"either\" is not "
                            "scored. `conform explain CASE`\n"
                            "describes a case, and `conform export --only CASE DIR` writes its file.\n");
    for (size_t i = 0; i < cf_ruling_count; i++) {
        if (i == 0 || cf_rulings[i].id[0] != cf_rulings[i - 1].id[0])
            cf_buffer_printf(&page, "\n## %s\n",
                             cf_rulings[i].id[0] == 'R'   ? "P64"
                             : cf_rulings[i].id[0] == 'G' ? "GGUF"
                                                          : "CMF");
        put_ruling(&page, suite, &cf_rulings[i]);
    }
    return cf_buffer_text(&page);
}
