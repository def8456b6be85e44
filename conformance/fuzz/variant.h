/* A mutated file, as the steps that make it, and how one that shows a fault is shrunk. */
#ifndef CF_CONFORMANCE_FUZZ_VARIANT_H
#define CF_CONFORMANCE_FUZZ_VARIANT_H

#include "conformance/fuzz/examine.h"

enum { CF_MOST_MUTATIONS = 3 };

/* The file of a valid case. */
typedef struct {
    const cf_case *test;
    cf_span bytes;
    uint64_t kin; /* how many of the files are cases of its clause */
} cf_base_file;

typedef struct {
    cf_base_file *files[CF_TESTED_FORMATS]; /* by format, the smallest first */
    size_t counts[CF_TESTED_FORMATS];
} cf_base_files;

typedef struct {
    cf_base_file base;
    uint64_t seeds[CF_MOST_MUTATIONS];
    size_t count;
} cf_variant;

typedef struct {
    cf_variant variant;
    cf_span bytes;
    const char *steps[CF_MOST_MUTATIONS];
    bool is_harmless; /* each step is one that the spec allows */
    cf_symptom symptom;
} cf_file_attempt;

/* Of the formats that the implementation reads. */
cf_base_files cf_base_files_load(cf_scope *scope, const cf_suite *suite,
                                 const cf_implementation *implementation);
/* Depends on nothing but the arguments. */
cf_variant cf_variant_draw(const cf_base_files *bases, uint64_t seed, uint64_t index);
/* Gives all of an attempt but its symptom. */
cf_file_attempt cf_variant_make(cf_scope *scope, cf_variant variant);
/* Makes the file and examines it. From any thread. */
cf_file_attempt cf_variant_try(cf_scope *scope, cf_implementation *implementation, cf_variant variant,
                               bool needs_fresh_process);

/* The same symptom from the fewest mutations of the smallest valid file, as far as the deadline allows. */
cf_file_attempt cf_shrink(cf_scope *scope, cf_implementation *implementation, const cf_base_files *bases,
                          cf_file_attempt attempt, double deadline);

#endif
