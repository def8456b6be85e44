/* One case, built in a folder of its own or in memory: its files, and the request that goes with them. */
#ifndef CF_CONFORMANCE_SUITE_TRIAL_H
#define CF_CONFORMANCE_SUITE_TRIAL_H

#include "base/json.h"
#include "base/output.h"
#include "reference/container.h"
#include "spec/clause.h"

typedef struct cf_case cf_case;

typedef struct cf_trial {
    cf_scope *scope;
    const cf_case *test;
    const cf_ops *ops; /* fast, on one thread: for the writers' checksums */
    const char *folder;
    const char *file; /* the path of the first file that was put, unless build sets another */
    const char *out;  /* a fresh path, if the operation has an out_name */
    /* build adds the operation's own arguments; "op", "format", "file" and "out" are added after it. */
    cJSON *request;
    /* Whole requests that go to the same process just before that one, or NULL. Any answer will do. */
    cJSON *earlier;
    void *expected;          /* whatever build leaves for the operation's judge */
    const cf_clause *broken; /* set by a judge that has found which clause the answer breaks */
    struct cf_trial *first;  /* if it was built beside another, which is judged after it */

    /* What cf_trial_open_file has begun. */
    cf_output **outputs;
    size_t output_count;

    bool is_held; /* its files are in memory (see held_file.h), and its folder does not exist */
    const char **held_paths;
    size_t held_count;
} cf_trial;

/* An empty folder under parent, from any thread, whose name does not tell which case it holds. It goes with
 * the scope. */
const char *cf_numbered_folder(cf_scope *scope, const char *parent);
/* Makes the folder, and builds the case in it. */
cf_trial *cf_trial_build(cf_scope *scope, const cf_case *test, const char *folder);
/* Whether the case can be built and judged with its files in memory. */
bool cf_trial_can_be_held(const cf_case *test);
/* Builds it so. Only this thread sees the files. */
cf_trial *cf_trial_build_held(cf_scope *scope, const cf_case *test, const char *folder);

/* Another case with the files of that trial, whose files_key it has. */
cf_trial *cf_trial_build_beside(cf_scope *scope, const cf_case *test, cf_trial *first);

/* For build. A name follows the spec's pattern ("model.cmf", "model.cmf.sig", "source/config.json"), and
 * never gives the answer away. A path in the request must come from one of these. */
const char *cf_trial_path(const cf_trial *trial, const char *name);
const char *cf_trial_put_file(cf_trial *trial, const char *name, cf_span bytes);
/* A file for a writer, committed when build returns. What is never written stays a hole. */
cf_output *cf_trial_open_file(cf_trial *trial, const char *name);
/* Commits those files now, for a build that goes on to read them. */
void cf_trial_commit_files(cf_trial *trial);

/* What the parser finds in the trial's file, alone, by the rules of this edition. */
const cf_report *cf_trial_parse(const cf_trial *trial, const cf_edition *edition, cf_depth depth);

/* For judges: the implementation's `out`. Fails with CF_INVALID unless that holds just so many values. */
const float *cf_trial_read_floats(const cf_trial *trial, size_t count);
/* For export: writes the values to expected.f32, and names that file in the entry's "expected". */
void cf_trial_export_floats(cf_trial *trial, cJSON *entry, const float *values, size_t count);

#endif
