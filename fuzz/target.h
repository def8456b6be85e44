/* A fuzz target is one file, fuzz/targets/NAME.c, that defines `const fuzz_target fuzz_target_NAME`. */
#ifndef CF_FUZZ_TARGET_H
#define CF_FUZZ_TARGET_H

#include "conformance/fuzz/mutate.h"

enum { FUZZ_LARGEST_INPUT = 48 << 10 };

/* An engine's own mutator, as LLVMFuzzerMutate. */
typedef size_t fuzz_byte_mutator(uint8_t *data, size_t size, size_t max_size);

typedef struct {
    cf_scope *scope;
    cf_random random;
    fuzz_byte_mutator *mutate_bytes; /* or NULL */
} fuzz_mutator;

/* One file of a generated case. */
typedef struct {
    const char *path;
    cf_span bytes;
    const cf_container *container; /* NULL unless its format is tested; may be rejected */
} fuzz_sample;

/* Where one target's seeds go. */
typedef struct {
    cf_scope *scope;
    const char *folder;
    size_t largest;
} fuzz_seeds;

/* Leaves out a seed that is empty or too large. */
void fuzz_add_seed(const fuzz_seeds *seeds, cf_span seed);

typedef struct {
    const char *name;
    size_t largest;  /* input, since small ones run fast; 0 for FUZZ_LARGEST_INPUT */
    bool may_refuse; /* the code under test fails the job on bad input, and does not report to a sink */
    /* input fills a heap buffer exactly. A property that does not hold ends the process. */
    void (*run)(cf_scope *scope, cf_span input);
    void (*mutate)(fuzz_mutator *m, cf_buffer *input);
    unsigned formats; /* a bit for each cf_format whose samples are seeds as they stand */
    /* Adds whatever other seeds it can draw from the sample. May be NULL. */
    void (*seed)(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds);
} fuzz_target;

enum { FUZZ_EVERY_FORMAT = (1 << CF_TESTED_FORMATS) - 1 };

#define CF_ITEM(name) extern const fuzz_target fuzz_target_##name;
#include "base/random.h"
#include "reference/cmf/file.h"
#include "targets.inc"
#undef CF_ITEM

#define FUZZ_ASSERT(property) ((property) ? (void)0 : fuzz_broken(__FILE__, #property))
_Noreturn void fuzz_broken(const char *file, const char *property);

/* Notes the clauses that were raised, for `replay clauses`. */
void fuzz_note_clauses(const cf_report *report);

void fuzz_mutate_bytes(fuzz_mutator *m, cf_buffer *input);
void fuzz_mutate_json(fuzz_mutator *m, cf_buffer *input);
void fuzz_mutate_container(fuzz_mutator *m, cf_buffer *input);
/* Of a CMF file, only this section changes. */
void fuzz_mutate_section(fuzz_mutator *m, cf_buffer *input, cmf_section section);

#endif
