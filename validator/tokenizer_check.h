#ifndef CF_VALIDATOR_TOKENIZER_CHECK_H
#define CF_VALIDATOR_TOKENIZER_CHECK_H

#include "reference/container.h"

/* Holds an accepted file's tokenizer, special ids and chat bundle against each other and the model.
 * embedding_rows is 0 if unknown. A Q42T section that the parser has called malformed is passed over. */
void cf_check_tokenizer(cf_scope *scope, cf_report *report, const cf_container *file,
                        uint64_t embedding_rows);

#endif
