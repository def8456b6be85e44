#ifndef CF_VALIDATOR_TOKENIZER_CHECK_H
#define CF_VALIDATOR_TOKENIZER_CHECK_H

#include "sources/tokenizer/tokenizer.h"

/* A tokenizer that is built while other threads sum the file's tensors. */
typedef struct {
    cf_scope *scope;                 /* which nothing else uses meanwhile */
    const cf_container *file;        /* not yet accepted */
    const cf_vocabulary *vocabulary; /* NULL, unless it has proved to make a tokenizer */
    cf_special_ids ids;
} cf_early_tokenizer;

/* Never fails: cf_check_tokenizer meets the same fault again, and reports it. */
void cf_build_tokenizer_early(cf_early_tokenizer *early);

/* Holds an accepted file's tokenizer, special ids and chat bundle against each other and the model.
 * embedding_rows is 0 if unknown, and early may be NULL. A section that the parser has called malformed
 * is passed over. */
void cf_check_tokenizer(cf_scope *scope, cf_report *report, const cf_container *file, uint64_t embedding_rows,
                        const cf_early_tokenizer *early);

#endif
