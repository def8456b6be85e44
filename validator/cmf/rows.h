/* The parts of CMF's row, each in a file of its own. */
#ifndef CF_VALIDATOR_CMF_ROWS_H
#define CF_VALIDATOR_CMF_ROWS_H

#include "reference/cmf/file.h"
#include "validator/format.h"

extern const cf_outline_row cmf_outline;
extern const cf_comparison_row cmf_comparison;
extern const cf_diagnosis_row cmf_diagnosis;

void cmf_find_oldest_release(cf_verdict *verdict);

#endif
