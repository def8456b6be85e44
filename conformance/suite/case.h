/* Cases are listed as data, and their files are built only when they run.
 *
 * A family of cases is one file, suite/KIND/cases/NAME.c, which the build finds by itself.
 * It defines cf_family_NAME, which must be quick: it builds no bytes.
 *
 *   static void build(cf_trial *trial)
 *   {
 *       cf_trial_put_file(trial, "model.p64", make_file(trial->scope, trial->test->data));
 *   }
 *
 *   void cf_family_pages(cf_suite *suite)
 *   {
 *       cf_suite_add(suite, &(cf_case){.id = "p64/page-size/128", .description = "the page size is 128",
 *                                      .format = CF_P64, .op = &cf_operation_open, CF_CLAUSES(P64_PAGE_SIZE),
 *                                      .expect = CF_EXPECT_REJECT, .twin_id = "p64/page-size/256",
 *                                      .build = build, .data = &rows[0]});
 *   }
 */
#ifndef CF_CONFORMANCE_SUITE_CASE_H
#define CF_CONFORMANCE_SUITE_CASE_H

#include "conformance/suite/operation.h"
#include "reference/container.h"

/* EITHER is unscored: run and shown, and failed only by a crash or a hang. */
typedef enum { CF_EXPECT_ACCEPT, CF_EXPECT_REJECT, CF_EXPECT_EITHER } cf_expectation;

extern const char *const cf_expectation_names[];

typedef struct {
    const char *name; /* "cmf.container", "cmf.dtype.q8_row", "p64.forward" */
    const char *description;
    bool is_container; /* always required */
} cf_profile;

enum { CF_MAX_CASE_CLAUSES = 6 };

struct cf_case {
    const char *id;          /* "FORMAT/topic/variant", of [a-z0-9._+-] and slashes; never changes */
    const char *description; /* what is special about the file, as a lower-case phrase */
    cf_format format;
    /* That it was written for. NULL stands for the oldest in which its first clause is in force. */
    const cf_edition *edition;
    /* A container case is listed once: under open, or under verify if only a checksum that open may skip
     * tells. The runner asks it by whichever of the two an implementation has. */
    const cf_operation *op;
    const cf_profile *profile; /* NULL stands for the format's container profile */
    cf_clause_id
        clauses[CF_MAX_CASE_CLAUSES]; /* a failure is shown under the first; set both with CF_CLAUSES */
    size_t clause_count;
    cf_expectation expect;
    const char *error_classes; /* only where the spec names one; several that are right: "Bounds Parse" */
    /* The nearest valid case; a rejection needs one. In an optional profile, refusing to open a valid file
     * means "unsupported", unless its twin (the plainest case with the same feature) passed. */
    const char *twin_id;
    /* With ACCEPT: a wrong answer fails, but a refusal does not. It is a pass if the twin passed, and
     * otherwise "unsupported". To those outside, the case expects "either". */
    bool may_refuse;
    /* With ACCEPT: the operation needs a dtype, a part of a model or a kind of tokenizer that one may lack.
     * Rejecting the request then means the same as refusing to open the file. */
    bool needs_feature;
    bool is_huge; /* has a sparse file of gigabytes, or thousands of tokens: gets more time, and runs alone */
    /* Its model is large or badly conditioned, so how far rounding moves its answer is measured. */
    bool is_stress;
    bool
        needs_disk; /* it is built or judged by code that cannot see held files, or that writes beside them */
    bool has_earlier; /* see cf_trial */
    /* Runs on any thread, and gives the same bytes on every machine. */
    void (*build)(cf_trial *trial);
    /* Or NULL. Cases with the same key have the same files and prompt; build_request builds all the rest. */
    const void *files_key;
    void (*build_request)(cf_trial *trial);
    const void *data;   /* for build and the operation: static, or from the suite's scope */
    const char *recipe; /* if it has one */
    /* If it is from a text file: the record's id, and its file and line. */
    const char *row_id, *place;
    bool is_from_folder; /* and not built in */

    /* Set by the suite. */
    size_t index;
    const cf_case *twin;
};

#define CF_CLAUSES(...)                                                                                      \
    .clauses = {__VA_ARGS__}, .clause_count = CF_COUNT(((const cf_clause_id[]){__VA_ARGS__}))

typedef struct {
    cf_scope *scope;
    cf_case *cases; /* once loaded: in order of id */
    size_t count;
    const cf_profile **profiles; /* once loaded: the container profiles, then the rest by name */
    size_t profile_count;
    const cf_case *plain[CF_TESTED_FORMATS]; /* the file that shows whether a format is read at all */
} cf_suite;

#define CF_ITEM(name) void cf_family_##name(cf_suite *suite);
#include "families.inc"
#undef CF_ITEM

/* Copies the case. Its strings must last as long as the suite's scope. */
void cf_suite_add(cf_suite *suite, const cf_case *test);
/* The optional profile of this name, which the first call makes. */
const cf_profile *cf_suite_profile(cf_suite *suite, const char *name, const char *description);

/* Every family. Fails if an id is used twice, or a twin is missing or not valid. */
const cf_suite *cf_suite_load(cf_scope *scope);
/* With the text files of these folders too, each overriding what came before. Their clauses and rulings go
 * into the process's tables, so the scope must last for as long as any of those is used. */
const cf_suite *cf_suite_load_with(cf_scope *scope, const char *const *folders, size_t count);
/* NULL if there is none. */
const cf_case *cf_suite_find(const cf_suite *suite, const char *id);

/* For messages: its file and line, or "built in". */
const char *cf_case_place(const cf_case *test);
bool cf_case_tests(const cf_case *test, cf_clause_id clause);
/* "accept", "reject" or "either". */
const char *cf_case_expects(const cf_case *test);
/* {"id", "format", "op", "profile", "clauses", "expect", "description"}, and "classes" and "twin" if any. */
void cf_case_describe(const cf_case *test, cJSON *entry);

#endif
