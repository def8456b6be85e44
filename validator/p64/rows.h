/* The parts of P64's row, each in a file of its own. */
#ifndef CF_VALIDATOR_P64_ROWS_H
#define CF_VALIDATOR_P64_ROWS_H

#include "reference/p64/file.h"
#include "validator/format.h"

extern const cf_outline_row p64_outline;
extern const cf_comparison_row p64_comparison;
extern const cf_diagnosis_row p64_diagnosis;

void p64_compare_settings(cf_diff *diff);

#endif
