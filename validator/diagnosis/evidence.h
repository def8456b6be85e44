/* The facts that diagnoses are drawn from, and the suspects, each of which fills in the diagnosis if it fits.
 */
#ifndef CF_VALIDATOR_DIAGNOSIS_EVIDENCE_H
#define CF_VALIDATOR_DIAGNOSIS_EVIDENCE_H

#include "validator/diagnosis.h"

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    const cf_container *file;
    cf_diagnosis *diagnosis;
    size_t lost;            /* tensors that end past the file */
    cf_tensor **by_offset;  /* those in the file */
    size_t present, broken; /* how many those are, and how many fail their checksums */
    cf_range *damage;       /* in order, neighbours joined */
    size_t damage_count;
    bool has_no_checksums; /* so no tensor is known to be sound */

    /* From the format's row; all zero for a file of no tested format. */
    uint64_t needed;       /* where the file's contents end, by its own account */
    uint64_t written_size; /* and with the padding that its writer adds */
    bool knows_its_size;   /* enough of it is there for those two to be final */
    uint64_t longest_size; /* that has no surplus */
    uint32_t version;
    bool has_wrong_version;
    bool has_newer_dtype, has_newer_feature;
    bool has_broken_tables;   /* the header or the directory fails its checksum, so neither can be believed */
    bool has_broken_start;    /* a checksum that covers the file's first bytes fails */
    bool has_unvouched_fault; /* in bytes that no checksum covers, or that kept the checksums from being read
                               */
    bool has_coherent_layout; /* its offsets and lengths would fit a longer file */
    const char *damaged_metadata; /* "the header and the directory"; or "" */
    /* These stand in for checksums. */
    cf_span random_bytes;     /* quantised weights, in which any pair of bytes turns up by chance */
    uint64_t zeroed_metadata; /* a byte in a long run of zeros that spoiled the reading; or 0 */
} cf_evidence;

enum { CF_SHORTEST_HEADER = 64, CF_LONGEST_HEADER = 128 }; /* among the tested formats */

cf_evidence cf_gather_evidence(cf_scope *scope, const cf_ops *ops, const cf_container *file);

bool cf_has_raised_any(const cf_container *file, cf_clause_set clauses);

/* Always true. */
bool cf_conclude(const cf_evidence *e, const char *kind, cf_blame blame, const char *remedy,
                 const char *format, ...) CF_PRINTF(5);
/* "4096-8191, 12288-16383 and 3 more", with inclusive ends as HTTP has them. */
const char *cf_ranges_text(cf_scope *scope, const cf_range *ranges, size_t count);
/* Where a file of a tested format starts in bytes, at from or after; or bytes.size. */
size_t cf_find_container(cf_span bytes, size_t from);

/* Whether the tensors just past the first damage have already moved by the whole change in the file's length.
 */
bool cf_has_moved_as_one(const cf_evidence *e);

#define CF_DOWNLOAD_AGAIN "Download or copy the whole file again."

typedef bool cf_suspect(const cf_evidence *e);
cf_suspect cf_suspect_impostor;
cf_suspect cf_suspect_text_mode, cf_suspect_join, cf_suspect_shift, cf_suspect_cut, cf_suspect_zeros,
    cf_suspect_damage;
cf_suspect cf_suspect_surplus, cf_suspect_insertion, cf_suspect_zeroed_metadata;
/* For a set that should have count shards, by the format's clauses. */
bool cf_suspect_shards(const cf_evidence *e, const cf_report *report, uint64_t count, cf_clause_id missing,
                       cf_clause_id renamed, cf_clause_set mixed);

#endif
