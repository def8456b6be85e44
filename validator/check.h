/* The whole verdict on a file, or on the shard set that it belongs to. */
#ifndef CF_VALIDATOR_CHECK_H
#define CF_VALIDATOR_CHECK_H

#include "base/json.h"
#include "validator/diagnosis.h"

typedef struct {
    const cf_ops *ops;
    bool is_strict;            /* warnings count as errors */
    bool is_alone;             /* leave a shard's siblings aside */
    const char *source, *base; /* paths to compare with, or NULL */
    const uint8_t *key;        /* the signer's public key, or NULL */
    const char *edition;       /* for the format that has one of this name; NULL for the newest */
} cf_check_options;

typedef enum {
    CF_ASK_INTACT,
    CF_ASK_CONFORMING,
    CF_ASK_VALUES_SANE,
    CF_ASK_RUNNABLE,
    CF_TRAIT_COUNT
} cf_trait;
typedef enum { CF_NOT_CHECKED, CF_YES, CF_NO, CF_DOUBTFUL, CF_NEWER, CF_NOT_APPLICABLE } cf_answer;

extern const char *const cf_trait_names[], *const cf_answer_names[];

typedef struct {
    const char *path;
    const cf_container *container;
    cf_report *report;
    bool is_strict;
    bool has_passed, has_failed; /* neither, if the only obstacle is that: */
    bool is_parity_undecided;
    cf_answer answers[CF_TRAIT_COUNT];
    cf_diagnosis *diagnoses;
    size_t diagnosis_count;
    const char **unchecked; /* what the verdict does not cover, as phrases */
    size_t unchecked_count;
    /* The oldest release that knows all that the file uses, and what keeps the one before from opening it. */
    const char *oldest_release; /* NULL if that cannot be told */
    const char *release_reason; /* NULL if we know of no older release */
    /* A later release that it takes to run the model rightly, and for what; or NULL. */
    const char *running_release, *running_reason;
} cf_verdict;

/* Fails only where the file or its source cannot be read. */
cf_verdict cf_check_file(cf_scope *scope, const char *path, const cf_check_options *options);
/* One file alone, with no neighbours to look at. */
cf_verdict cf_check_bytes(cf_scope *scope, const char *name, cf_span bytes, const cf_check_options *options);

cf_severity cf_verdict_severity(const cf_verdict *verdict, cf_clause_id clause);
/* If is_unchecked, adds the phrase to those that say what the verdict does not cover. */
void cf_verdict_leave_unchecked(cf_verdict *verdict, bool is_unchecked, const char *phrase);
/* Fills one entry of the "files" array. */
void cf_verdict_describe(const cf_verdict *verdict, cJSON *entry);

/* The files in a folder, at any depth, that are models or are named as models. */
char **cf_models_in_folder(cf_scope *scope, const char *folder, size_t *count);

#endif
