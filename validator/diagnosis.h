/* What probably happened to a file: one cause, where its findings would list hundreds of consequences. */
#ifndef CF_VALIDATOR_DIAGNOSIS_H
#define CF_VALIDATOR_DIAGNOSIS_H

#include "reference/container.h"

typedef enum {
    CF_BLAME_NOTHING,  /* an oddity that does no harm */
    CF_BLAME_TRANSFER, /* the bytes are not those that were written */
    CF_BLAME_WRITER,
    CF_BLAME_AGE,     /* the file is newer than the spec */
    CF_BLAME_MISTAKE, /* it is some other file than the model */
} cf_blame;

typedef struct {
    const char *kind; /* stable, for programs: "cut-short", "lfs-pointer"... */
    cf_blame blame;
    const char *path, *cause, *remedy;
    cf_range *ranges; /* to fetch again */
    size_t range_count;
} cf_diagnosis;

/* For one file that was read to CF_DEPTH_VERIFY. false if there is nothing to say. */
bool cf_diagnose_file(cf_scope *scope, const cf_ops *ops, const cf_container *file, cf_diagnosis *diagnosis);
/* For what lies between files: shards, signatures. false if the report has no such error. */
bool cf_diagnose_set(cf_scope *scope, const cf_report *report, const cf_container *set,
                     cf_diagnosis *diagnosis);

#endif
