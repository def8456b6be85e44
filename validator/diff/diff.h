/* Whether two files, in any formats, hold the same model. Values decide, never stored hashes. */
#ifndef CF_VALIDATOR_DIFF_DIFF_H
#define CF_VALIDATOR_DIFF_DIFF_H

#include "sources/source.h"
#include "validator/diff/errors.h"

typedef enum {
    CF_SAME_VALUES,
    CF_WITHIN_BOUND, /* as close as the dtypes allow */
    CF_LEFT_OUT,     /* in one file only, and converters leave it out of the other's format */
    CF_NOT_COMPARED, /* the dtypes differ, and we cannot decode one */
    CF_IN_DOUBT,     /* further apart than encoders are known to leave them, but not beyond what one could */
    CF_OTHER_BYTES,  /* of one dtype that we cannot decode */
    CF_OTHER_VALUES,
    CF_OTHER_SHAPE,
    CF_ONLY_IN_A,
    CF_ONLY_IN_B,
} cf_tensor_verdict;

extern const char *const cf_tensor_verdict_names[];

/* What is known of how two tensors came about, which decides what may explain their difference. */
typedef enum {
    CF_ANY_KIN,     /* either was made from the other, or both from a third */
    CF_A_FROM_B,    /* so only A's quantisation counts */
    CF_B_FROM_A,    /* so only B's quantisation counts */
    CF_ONE_ENCODER, /* so neither's does */
} cf_kinship;

/* Under three bits a weight: what keeps two tensors from being the same. */
typedef struct {
    bool is_of_size;      /* the size of the whole; or else: */
    uint64_t rows, first; /* how many rows, and the element at which the worst begins to show it */
} cf_misfit;

typedef struct {
    const char *name;
    const cf_view *a, *b; /* NULL where a file lacks it */
    cf_kinship kinship;
    bool is_weighted[2]; /* whether each file says that its encoder cared more for some columns */
    cf_tensor_verdict verdict;
    cf_errors errors;
    cf_misfit misfit;
    const char *pattern;     /* "permuted-rows", "transposed", "offset", "swapped-bytes", "factor"; or NULL */
    double factor;           /* b over a, where that is the pattern and is known; or 0 */
    const char *description; /* of any verdict from CF_NOT_COMPARED on */
} cf_tensor_pair;

typedef enum { CF_SETTINGS, CF_TOKENIZER, CF_CHAT, CF_MASKS, CF_SKILLS } cf_aspect;

extern const char *const cf_aspect_names[];

/* What a finding says to the question whether two files hold the same model. */
typedef enum {
    CF_DIFFERENT,
    CF_EXPLAINED, /* by what the formats or the dtypes can hold */
    CF_UNDECIDED, /* we cannot read, decode or resolve it, so it supports neither yes nor no */
} cf_bearing;

typedef struct {
    cf_aspect aspect;
    cf_bearing bearing;
    const char *message;
    const char *key; /* of the setting that differs; or NULL */
} cf_remark;

typedef struct {
    cf_scope *scope;
    const cf_source *a, *b;
    const char *labels[2]; /* what messages call the two */
    cf_kinship kinship;
    void (*progress)(size_t done, size_t total); /* of the tensors; or NULL */

    cf_remark *remarks;
    size_t remark_count;
    cf_tensor_pair *tensors;
    size_t tensor_count;
} cf_diff;

/* These fill in a diff whose first group of fields is set. */
void cf_diff_metadata(cf_diff *diff);
void cf_diff_tensors(cf_diff *diff, const cf_ops *ops);
/* After both: withholds differences of constant factors, if those cancel. */
void cf_diff_folded_factors(cf_diff *diff);

/* For those that compare the parts. */
void cf_diff_remark(cf_diff *diff, cf_aspect aspect, cf_bearing bearing, const char *format, ...)
    CF_PRINTF(4);
void cf_diff_numbers(cf_diff *diff, cf_aspect aspect, const char *key, double a, double b);
/* Cuts the two sizes of vocabulary down to the rows that both are meant to have. */
void cf_diff_spare_rows(cf_diff *diff, uint64_t *a, uint64_t *b);

static inline bool cf_is_difference(cf_tensor_verdict verdict)
{
    return verdict > CF_IN_DOUBT;
}

static inline cf_bearing cf_bearing_of(cf_tensor_verdict verdict)
{
    return cf_is_difference(verdict) ? CF_DIFFERENT : verdict > CF_LEFT_OUT ? CF_UNDECIDED : CF_EXPLAINED;
}

#endif
