#ifndef CF_VALIDATOR_GGUF_ROWS_H
#define CF_VALIDATOR_GGUF_ROWS_H

#include "reference/gguf/file.h"
#include "validator/format.h"

extern const cf_outline_row gguf_outline;
extern const cf_diagnosis_row gguf_diagnosis;

#endif
