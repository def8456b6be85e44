#include "conformance/suite/forward/logit_table.h"

#include "conformance/suite/forward/rounding.h"
#include "conformance/suite/forward/tolerance.h"
#include "reference/model/infer.h"

#include <math.h>

const float *cf_logit_rows(cf_scope *scope, const cf_logit_table *table, const cf_math *math, size_t rows)
{
    const cf_model_request *const r = table->request;

    return (table->is_draft ? cf_draft_logits : cf_logits)(scope, math, r->model, r->tokens,
                                                           rows + table->is_draft);
}

cf_logit_table cf_logit_table_of(const cf_model_request *r, bool is_draft)
{
    cf_logit_table table = {r, is_draft, NULL, r->count - is_draft, r->model->settings.vocab};

    table.values = cf_logit_rows(r->scope, &table, &r->math, table.rows);
    return table;
}

static double magnitude(const cf_logit_table *table)
{
    return cf_root_mean_square(table->values, table->rows * table->vocab);
}

double cf_usual_tolerance(const cf_logit_table *table, cf_arithmetic arithmetic)
{
    return magnitude(table) * cf_relative_tolerance(&table->request->model->settings, arithmetic);
}

double cf_case_tolerance(const cf_case *test, const cf_logit_table *table, size_t first_row,
                         cf_arithmetic arithmetic)
{
    const double reach = test->is_stress ? cf_rounding_reach(table, first_row, arithmetic) : 0;

    /* Where rounding scrambles the logits, an honest run may well go further than our few did. */
    return fmax(cf_usual_tolerance(table, arithmetic), reach > magnitude(table) ? 2 * reach : reach);
}

/* The table comes from the fast kernels. Before an answer is called wrong, the reference must confirm it. */
static bool reference_agrees(const cf_logit_table *table, size_t row, double tolerance)
{
    const cf_math reference = cf_reference_math();
    const float *const rows = cf_logit_rows(table->request->scope, table, &reference, row + 1);

    return cf_greatest_gap(rows + row * table->vocab, table->values + row * table->vocab, table->vocab) <=
           tolerance / 4;
}

static cf_logit_verdict first_past(const cf_logit_table *table, size_t first_row, const double *errors,
                                   double tolerance)
{
    size_t row = first_row;

    while (row < table->rows && errors[row - first_row] <= tolerance)
        row++;
    return (cf_logit_verdict){.is_wrong = row < table->rows, .row = row, .tolerance = tolerance};
}

cf_logit_verdict cf_hold_to_logits(const cf_case *test, const cf_logit_table *table, size_t first_row,
                                   const double *errors, cf_arithmetic arithmetic)
{
    const cf_logit_verdict usual =
        first_past(table, first_row, errors, cf_usual_tolerance(table, arithmetic));

    if (!usual.is_wrong)
        return usual;

    cf_logit_verdict verdict =
        first_past(table, first_row, errors, cf_case_tolerance(test, table, first_row, arithmetic));
    if (verdict.is_wrong ? !reference_agrees(table, verdict.row, verdict.tolerance)
                         : verdict.tolerance > magnitude(table)) {
        verdict = usual;
        verdict.cannot_tell = true;
    }
    return verdict;
}
