/* What a lock keeps of a unit in place of its text: enough to find it again, and to say how it changed. */
#ifndef CF_CONFORMANCE_GATE_FINGERPRINT_H
#define CF_CONFORMANCE_GATE_FINGERPRINT_H

#include "conformance/gate/text.h"

typedef struct {
    uint64_t hash;
    size_t words;
    uint64_t sketch;      /* sixteen min-hashes of four bits: similar wording shares most of them */
    const char *keywords; /* in English and in order: "MUST,SHOULD-NOT"; or "-" */
    const char *numbers;  /* a digest of each, in order: "9c1e,04b7"; or "-" */
} cf_fingerprint;

cf_fingerprint cf_fingerprint_of(cf_scope *scope, const cf_spec_text *text, cf_passage passage);
bool cf_fingerprint_is_normative(const cf_fingerprint *print);
bool cf_fingerprint_has_must(const cf_fingerprint *print);
/* How many of the sixteen min-hashes agree. Unrelated units share about one. */
int cf_fingerprint_likeness(const cf_fingerprint *a, const cf_fingerprint *b);

/* "MUST became SHOULD", or NULL if the keywords are the same. */
const char *cf_keyword_change(cf_scope *scope, const cf_fingerprint *before, const cf_fingerprint *now);
/* "the number 256 became 512", or NULL. Without the old text, only new numbers can be named. */
const char *cf_number_change(cf_scope *scope, const cf_fingerprint *before, const char *old_text,
                             const cf_fingerprint *now, const char *new_text);

#endif
