/* The right logits for a request, and how an answer is held to them. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_LOGIT_TABLE_H
#define CF_CONFORMANCE_SUITE_FORWARD_LOGIT_TABLE_H

#include "conformance/suite/case.h"
#include "conformance/suite/forward/request.h"

typedef struct {
    const cf_model_request *request;
    bool is_draft; /* the MTP head's, and not the model's own */
    const float *values;
    size_t rows, vocab;
} cf_logit_table;

cf_logit_table cf_logit_table_of(const cf_model_request *request, bool is_draft);
/* Its first rows again, by other arithmetic. */
const float *cf_logit_rows(cf_scope *scope, const cf_logit_table *table, const cf_math *math, size_t rows);

/* How far a logit may be off, by the formula alone, and then with what is measured of a stress case. */
double cf_usual_tolerance(const cf_logit_table *table, cf_arithmetic arithmetic);
double cf_case_tolerance(const cf_case *test, const cf_logit_table *table, size_t first_row,
                         cf_arithmetic arithmetic);

typedef struct {
    bool is_wrong;
    bool cannot_tell; /* rounding alone may change every logit, or the kernels cannot be trusted here */
    size_t row;       /* the first that is wrong */
    double tolerance;
} cf_logit_verdict;

/* errors has, for each row from first_row on, the least that the answer's logits can be off by. */
cf_logit_verdict cf_hold_to_logits(const cf_case *test, const cf_logit_table *table, size_t first_row,
                                   const double *errors, cf_arithmetic arithmetic);

#endif
