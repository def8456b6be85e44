/* What the reference holds a mutated file's readers to. In any doubt, nothing. */
#ifndef CF_CONFORMANCE_FUZZ_ORACLE_H
#define CF_CONFORMANCE_FUZZ_ORACLE_H

#include "reference/container.h"

typedef struct {
    const cf_container *file; /* NULL if it is past a limit */
    cf_readers readers;
    const cf_finding *reason; /* why it must be rejected; else its gravest finding, or NULL */
} cf_oracle;

/* edition is that of the reader; NULL for the newest. */
cf_oracle cf_oracle_of(cf_scope *scope, const cf_ops *ops, cf_format format, const cf_edition *edition,
                       cf_span bytes);
/* Whether the specs fix the payload's values, so that correct decoders agree on them. */
bool cf_has_settled_values(const cf_payload *payload);

#endif
