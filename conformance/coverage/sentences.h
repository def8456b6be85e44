/* Coverage that starts from a spec's text: what tests each of its normative sentences. */
#ifndef CF_CONFORMANCE_COVERAGE_SENTENCES_H
#define CF_CONFORMANCE_COVERAGE_SENTENCES_H

#include "conformance/gate/gate.h"

typedef struct {
    cf_passage passage;
    const char *state;  /* "tested", "informative", "no clause", "no case" or "changed" */
    const char *detail; /* its clauses, or what is lacking */
    bool is_gap;
} cf_sentence;

typedef struct {
    cf_locked_spec spec;
    cf_sentence *items; /* each unit with a normative keyword or a clause, in order */
    size_t count, gap_count;
} cf_sentences;

cf_sentences cf_sentences_find(cf_scope *scope, const cf_suite *suite, cf_locked_spec spec);
/* Adds "spec", "totals" and "sentences". */
void cf_sentences_describe(cf_scope *scope, const cf_sentences *sentences, cJSON *document);
/* One self-contained page: the spec as it was written, with each of these marked. */
cf_span cf_sentences_page(cf_scope *scope, const cf_sentences *sentences);

#endif
