/* What the validator needs to know of each tested format. A row is in its format's folder. */
#ifndef CF_VALIDATOR_FORMAT_H
#define CF_VALIDATOR_FORMAT_H

#include "validator/check.h"
#include "validator/diagnosis/evidence.h"
#include "validator/diff/diff.h"
#include "validator/parity.h"
#include "validator/tokenizer_check.h"

/* What a file says of its model, before any binding. */
typedef struct {
    uint64_t layers, vocab_size;
    uint64_t embedding_rows; /* 0 if there is no embedding */
    uint64_t tokenizer_offset;
    bool has_model_tensors; /* some, or it says that they are elsewhere */
    bool is_other_kind;     /* the whole is no language model */
    bool is_later_shard;    /* so the tokenizer is in another file */
} cf_model_claims;

/* Here and below, a function is NULL only where its comment allows. */
typedef struct {
    /* Fills in the "header" object, and the lists "masks" and "skills". */
    void (*describe)(cf_scope *scope, const cf_container *file, cJSON *header, cJSON *masks, cJSON *skills);
    /* Adds the fields that only this format has. May be NULL. */
    void (*describe_tensor)(const cf_container *file, size_t index, cJSON *entry);
} cf_outline_row;

typedef struct {
    /* A check's clause must be literal, so each format raises its own. */
    void (*raise)(cf_report *report, cf_parity_fault fault, cf_place place, const char *message);
    /* Holds diff->b to the format's own rules for a converter, once the metadata has been compared. NULL if
     * it has none. */
    cf_parity_progress (*check_parity)(cf_report *report, const cf_ops *ops, cf_diff *diff);
    /* For a format that holds only some settings, and so is compared on those. NULL for the rest. */
    void (*compare_settings)(cf_diff *diff);
    /* Puts what is to be compared of each mask and skill under its name. NULL if the format has neither. */
    void (*list_additions)(cf_scope *scope, const cf_container *file, cJSON *masks, cJSON *skills);
} cf_comparison_row;

enum { CF_OPENING_SIZE = 6 };

typedef struct {
    const char
        *opening; /* CF_OPENING_SIZE bytes of magic and version: too many to turn up in weights by chance */
    uint32_t version, swapped_version;
    cf_clause_id surplus; /* raised for bytes past the file's contents */
    /* Whether all but the magic of these CF_LONGEST_HEADER bytes are as the format has them. */
    bool (*resembles)(const uint8_t *start);
    /* Fills in the evidence's second group of fields. `needed` is already the end of the last section. */
    void (*gather)(cf_evidence *evidence);
    /* For what lies between files. NULL if the format has neither shards nor signatures. */
    bool (*diagnose_set)(const cf_evidence *evidence, const cf_report *report);
} cf_diagnosis_row;

typedef struct {
    cf_clause_set lost_bytes;    /* whatever the diagnosis, the file is not intact */
    cf_clause_set out_of_bounds; /* it may have been cut short */
    /* Whether some bytes have no checksum to vouch for them. NULL if none ever lack one. */
    bool (*has_unhashed_section)(const cf_verdict *verdict);
    /* Calls cf_verdict_leave_unchecked. May be NULL. */
    void (*list_unchecked)(cf_verdict *verdict, const cf_check_options *options);
    /* Sets oldest_release and release_reason. May be NULL. */
    void (*find_oldest_release)(cf_verdict *verdict);
    /* Of one file of a set. key may be NULL. NULL if the format has no signatures. */
    void (*check_signature)(cf_scope *scope, cf_report *report, const cf_container *file, const uint8_t *key);

    /* For a file whose tensors have been listed. */
    cf_model_claims (*claims)(const cf_container *file);
    cf_clause_set tokenizer_faults; /* its own, that keep text from being run */
    /* Whether a tokenizer that cannot be read is at least well formed. NULL if the parser has judged that. */
    bool (*check_tokenizer_syntax)(cf_report *report, const cf_container *file);
    /* NULL if it has no place for a chat template. */
    void (*check_chat)(cf_report *report, const cf_container *file, bool has_tokenizer, size_t stop_count);

    const cf_outline_row *outline;
    const cf_comparison_row *comparison;
    const cf_diagnosis_row *diagnosis;
} cf_validator_row;

extern const cf_validator_row p64_validator, cmf_validator, gguf_validator;

/* Fails with CF_UNSUPPORTED unless the format is tested. */
const cf_validator_row *cf_validator_row_of(cf_format format);

#endif
