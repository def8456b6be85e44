/* What the mutations of all formats share. */
#ifndef CF_CONFORMANCE_FUZZ_MUTATOR_H
#define CF_CONFORMANCE_FUZZ_MUTATOR_H

#include "base/random.h"
#include "conformance/fuzz/mutate.h"

typedef struct {
    cf_scope *scope;
    cf_buffer *file;
    cf_random random;
} cf_mutator;

typedef struct {
    const char *name;
    uint32_t offset, width;
} cf_file_field;

typedef struct {
    unsigned weight;
    cf_mutation (*apply)(cf_mutator *m);
} cf_mutation_kind;

#define CF_PICK(random, array) ((array)[cf_random_below(random, CF_COUNT(array))])

/* Past the end of the file, fields read as zero and writes are lost. */
uint64_t cf_peek(const cf_buffer *file, uint64_t offset, size_t width);
void cf_poke(cf_buffer *file, uint64_t offset, size_t width, uint64_t value);
/* The part of a range that the file holds. */
cf_range cf_range_within(const cf_buffer *file, uint64_t offset, uint64_t size);

/* The first, the last or any of the records that the file holds. */
uint64_t cf_pick_record(cf_mutator *m, uint64_t table, uint64_t count, uint64_t record_size);
/* Sets the field to a value near its own, near a bound, or made to wrap. owner names the record. */
cf_mutation cf_mutate_field(cf_mutator *m, uint64_t record, const char *owner, cf_file_field field);
/* Does so to any byte, or aligned word, of the range. */
cf_mutation cf_mutate_range(cf_mutator *m, cf_range range, const char *owner);
/* Copies one record of a table over another, or swaps the two. */
cf_mutation cf_mutate_order(cf_mutator *m, uint64_t table, uint64_t count, uint64_t record_size);
/* Random bytes over part of a tensor's payload. */
cf_mutation cf_mutate_payload(cf_mutator *m, cf_range payload, uint64_t tensor);

#endif
